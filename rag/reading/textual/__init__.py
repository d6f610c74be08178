"""Formats that are text. Each reader takes the decoded text."""
