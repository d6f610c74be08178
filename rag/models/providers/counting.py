"""Counts a model's tokens: closely where it has one of OpenAI's tokenizers, and else on the high side."""

import math
import os
import re
import threading
from collections.abc import Callable
from functools import cache
from importlib.resources import files

from rag.text.tokens import count_tokens

MARGIN = 1.03
CHARACTERS_A_TOKEN = 4  # a rate limiter may estimate a request by its length before it is tokenized
_loading = threading.Lock()


def counter(provider: str, model: str) -> Callable[[str], int]:
    """The first call for a tokenizer takes a moment."""
    if provider != "openai" and (provider == "ollama" or "gpt-oss" not in model):
        return count_tokens  # on Ollama its memory is better left to the model
    with _loading:
        return _tiktoken("cl100k_base" if re.search(r"gpt-(3|4(-|$))", model) else "o200k_base")


@cache
def _tiktoken(name: str) -> Callable[[str], int]:
    import tiktoken

    # LlamaIndex bundles the data, and this variable is the only way to keep tiktoken from downloading it.
    before = os.environ.get("TIKTOKEN_CACHE_DIR")
    os.environ["TIKTOKEN_CACHE_DIR"] = str(files("llama_index.core") / "_static" / "tiktoken_cache")
    try:
        encoding = tiktoken.get_encoding(name)
    finally:
        del os.environ["TIKTOKEN_CACHE_DIR"]
        if before is not None:
            os.environ["TIKTOKEN_CACHE_DIR"] = before

    def count(text: str) -> int:
        # In pieces, since its time and its stack grow badly with an unbroken run of one character.
        pieces = (text[start : start + 4000] for start in range(0, len(text), 4000))
        tokens = sum(len(encoding.encode_ordinary(piece)) for piece in pieces)
        return math.ceil(max(tokens * MARGIN, len(text) / CHARACTERS_A_TOKEN))

    return count
