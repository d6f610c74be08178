"""Workbooks and delimited text, as tables."""
