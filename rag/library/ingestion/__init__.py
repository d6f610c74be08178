"""Blocks become passages and vectors, in a background queue."""
