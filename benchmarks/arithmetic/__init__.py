"""Arithmetic without a language model: its measurement, and the fitting of its classifier."""
