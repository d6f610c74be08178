"""Groq."""

from rag.vendors import EVERY_MODEL, Limits, Vendor

VENDOR = Vendor(
    "groq",
    "Groq",
    # The free tier allows 8,000 tokens a minute, requested output included: three full turns fit.
    Limits(prompt_tokens=1850, answer_tokens=800, passages=5),
    adapter="rag.models.providers.groq_chat",
    base_url="https://api.groq.com/openai/v1",
    key_url="https://console.groq.com/keys",
    preferred=("openai/gpt-oss-120b", "openai/gpt-oss-20b"),
    capabilities={"tools": EVERY_MODEL, "schema": r"gpt-oss|qwen3\.8", "images": r"qwen3\.8"},
    window=8000,
    free=True,
    place=20,
)
