"""Checks a text or a file that the user brings, against their library. Nothing of it is stored."""
