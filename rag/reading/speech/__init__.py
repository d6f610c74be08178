"""Recordings: their sound, the speech in it, and its words. All but `transcriber.py` runs in a worker."""
