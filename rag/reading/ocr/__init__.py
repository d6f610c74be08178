"""Reads scanned pages and pictures."""
