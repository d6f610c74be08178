"""Ties each sentence of an answer to its source."""
