"""Reads PDFs."""

from rag.reading.pdf.reader import read_pdf

__all__ = ["read_pdf"]
