"""Reads scanned pages and pictures."""

from rag.reading.ocr.reader import recognize

__all__ = ["recognize"]
