"""Fits and measures the checker."""
