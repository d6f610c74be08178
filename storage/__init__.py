"""The catalog, the original files and the search index."""
