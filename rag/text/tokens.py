"""Counts tokens without the model's tokenizer, erring on the high side."""

import re

MESSAGE_OVERHEAD = 8  # a chat template's role markers

# About a syllable, which is more than most tokenizers spend; some give each digit a token of its own.
_PIECE = re.compile(
    r"[A-Z]?[b-df-hj-np-tv-z]{0,2}[aeiouy]{1,2}[b-df-hj-np-tv-z]{0,2}|[A-Z][b-df-hj-np-tv-z]?"
    r"| (?![A-Za-z\u0080-\U0010ffff])|[^ ]"
)


def count_tokens(text: str) -> int:
    # Small vocabularies spell rarer scripts byte by byte.
    wide = 0 if text.isascii() else sum(len(char.encode()) - 2 for char in text if char >= "\u0800")
    return len(_PIECE.findall(text)) + wide


def cut_to_tokens(text: str, limit: int) -> str:
    while text and (count := count_tokens(text)) > limit:
        text = text[: max(0, len(text) * limit // count - 1)]
    return text
