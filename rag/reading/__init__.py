"""A file becomes blocks of text, each with its page and section."""
