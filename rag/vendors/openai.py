"""OpenAI."""

from rag.vendors import LARGE, Vendor

VENDOR = Vendor(
    "openai",
    "OpenAI",
    LARGE,
    base_url="https://api.openai.com/v1",
    key_url="https://platform.openai.com/api-keys",
    preferred=("gpt-5.4-mini", "gpt-5-mini"),
    not_for_chat=r"audio|realtime|image|search|codex|instruct|davinci|babbage|computer-use|-pro\b",
    place=30,
)
