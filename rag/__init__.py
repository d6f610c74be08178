"""Footnote: answers from your own documents."""
