"""`rag users`."""
