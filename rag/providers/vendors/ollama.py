"""Ollama. It alone also pulls models, marks cloud models and may answer without having been chosen."""

from rag.providers.vendor import SMALL, Vendor

VENDOR = Vendor(
    "ollama",
    "Ollama",
    SMALL,
    adapter="rag.providers.ollama_chat",
    takes_key=False,
    preferred=("qwen3:4b-instruct",),
    free=True,
    place=10,
)
