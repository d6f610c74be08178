"""Summaries and outlines: what is asked for, which text that is, and how it is shortened."""
