"""Ollama. It alone also pulls models, marks cloud models and may answer without having been chosen."""

from rag.vendors import SMALL, Vendor

VENDOR = Vendor(
    "ollama",
    "Ollama",
    SMALL,
    adapter="rag.models.providers.ollama_chat",
    takes_key=False,
    preferred=("qwen3:4b-instruct",),
    free=True,
    place=10,
)
