"""Groq."""

from rag.vendors import EVERY_MODEL, Limits, Vendor

VENDOR = Vendor(
    "groq",
    "Groq",
    Limits(prompt_tokens=1850, answer_tokens=800, passages=5),
    adapter="rag.models.providers.groq_chat",
    base_url="https://api.groq.com/openai/v1",
    key_url="https://console.groq.com/keys",
    preferred=("openai/gpt-oss-120b", "openai/gpt-oss-20b"),
    capabilities={"tools": EVERY_MODEL, "schema": r"gpt-oss|qwen3\.8", "images": r"qwen3\.8"},
    window=8000,  # the free tier's, requested output included
    free_day=200_000,
    free=True,
    place=20,
)
