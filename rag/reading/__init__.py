"""A file becomes blocks of text, each with its page and section."""

# Raise it when any reader gives other blocks for the same bytes, so that stored readings are redone.
READER_VERSION: int = 4
