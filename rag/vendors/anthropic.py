"""Anthropic."""

from rag.vendors import EVERY_MODEL, LARGE, Vendor

VENDOR = Vendor(
    "anthropic",
    "Anthropic",
    LARGE,
    adapter="rag.models.providers.anthropic_chat",
    base_url="https://api.anthropic.com",
    key_url="https://console.anthropic.com/settings/keys",
    key_headers=lambda key: {"x-api-key": key, "anthropic-version": "2023-06-01"},
    models_path="v1/models?limit=1000",
    preferred=("claude-sonnet-5-6", "claude-sonnet-5-5"),
    capabilities={"tools": EVERY_MODEL, "schema": EVERY_MODEL, "images": EVERY_MODEL},
    windows={EVERY_MODEL: (200_000, None)},
    place=40,
)
