"""Sentences, words, languages, tokens and Markdown. Nothing here knows of documents or models."""
