"""An answer or a conversation as a Word file, with real footnotes and comments."""
