"""The requests that rag/retrieval/intents is fitted to and measured on."""
