"""Ollama. It alone also pulls models, marks cloud models and may answer without having been chosen."""

from rag.vendors import EVERY_MODEL, SMALL, Vendor

VENDOR = Vendor(
    "ollama",
    "Ollama",
    SMALL,
    adapter="rag.models.providers.ollama_chat",
    takes_key=False,
    preferred=("qwen3:4b-instruct",),
    download_bytes=2_500_000_000,
    capabilities={"tools": EVERY_MODEL, "schema": EVERY_MODEL},  # it refuses tools that a model lacks
    free=True,
    place=10,
)
