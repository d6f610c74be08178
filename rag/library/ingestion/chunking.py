"""The chunking settings, and the strategies and overlap that they choose."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

from rag.library.ingestion.chunker import Chunk, CountTokens, Strategy, chunk, index_text
from rag.reading.blocks import Reading
from rag.settings import Settings

_WORD_START = re.compile(r"(?<=\s)\S")


@dataclass(frozen=True)
class Chunking:
    strategy: Strategy
    size: int  # characters, the overlap included
    overlap: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.chunk_strategy, settings.chunk_size, settings.chunk_overlap)

    def cut(self, reading: Reading, count_tokens: CountTokens, max_tokens: int) -> list[Chunk]:
        own = self.size - self.overlap
        chunks = chunk(reading, count_tokens, max(8, max_tokens * own // self.size), own, self.strategy)
        if not self.overlap:
            return chunks
        text = reading.text
        longer = chunks[:1] + [self._reaching_back(text, *pair) for pair in pairwise(chunks)]
        counts = count_tokens([index_text(each) for each in longer])
        return [
            long if tokens <= max_tokens else short
            for long, short, tokens in zip(longer, chunks, counts, strict=True)
        ]

    def _reaching_back(self, text: str, before: Chunk, each: Chunk) -> Chunk:
        """By whole words, and within its page. Rows get their table's header instead."""
        if each.header or each.pages != before.pages:
            return each
        earliest = max(before.start + 1, each.start - self.overlap)
        word = _WORD_START.search(text, earliest, each.start)
        start = word.start() if word else min(earliest, each.start)
        return replace(each, start=start, text=text[start : each.end])
