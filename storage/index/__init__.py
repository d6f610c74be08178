"""The search index: ids, vectors and filter keys, never text."""
