"""Documents: adding, indexing, syncing, viewing, deleting and backing up."""
