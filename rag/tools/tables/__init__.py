"""Sheets as typed tables, and questions about them as SQL."""
