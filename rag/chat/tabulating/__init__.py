"""Answers with a table: a row for each document, filled by the code that fills a review grid."""
