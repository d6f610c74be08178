"""OpenAI."""

from rag.vendors import EVERY_MODEL, LARGE, Vendor

VENDOR = Vendor(
    "openai",
    "OpenAI",
    LARGE,
    base_url="https://api.openai.com/v1",
    key_url="https://platform.openai.com/api-keys",
    preferred=("gpt-5.4-mini", "gpt-6-luna", "gpt-5.6-luna"),
    not_for_chat=r"audio|realtime|image|search|codex|instruct|davinci|babbage|computer-use|-pro\b",
    capabilities={
        "tools": EVERY_MODEL,
        "schema": r"^(?!gpt-3|gpt-4(-|$)|gpt-4o-2024-05)",
        "images": r"^(?!gpt-3|gpt-4(-\d|$)|o[13]-mini)",
    },
    windows={
        r"gpt-3": (16_385, 4096),
        r"gpt-4-32k": (32_768, None),
        r"gpt-4(-0314|-0613|$)": (8192, None),
        r"gpt-4-|gpt-4o-2024-05": (128_000, 4096),
        EVERY_MODEL: (128_000, None),
    },
    place=30,
)
