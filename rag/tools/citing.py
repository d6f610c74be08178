"""Gives a sentence's sources their numbers in an answer."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from rag.errors import NotFound
from rag.tools.base import EvidenceList, ToolContext
from rag.types import Evidence, Passage, Segment, Sentence


class Citing:
    """It remembers transcripts, so it serves one answer."""

    def __init__(self, context: ToolContext) -> None:
        self._context = context
        self._segments = cache(self._transcript)

    def numbered(self, sentence: Sentence, passages: Sequence[Passage], sources: EvidenceList) -> Sentence:
        """The numbers that `sentence` comes with are places in `passages`, from 1."""
        sentence, numbers = sentence.model_copy(deep=True), {}
        quotes = sentence.evidence
        for n in dict.fromkeys([*sentence.citations, *(each.n for each in quotes)]):
            own = [each for each in quotes if each.n == n]
            passage = self._spoken(passages[n - 1], own)
            numbers[n], shift = sources.add(passage).n, passage.start - passages[n - 1].start
            for each in own:
                each.start, each.end = each.start - shift, each.end - shift
        for each in quotes:
            each.n = numbers[each.n]
        sentence.citations = sorted({numbers[n] for n in sentence.citations})
        return sentence

    def _spoken(self, passage: Passage, quotes: Sequence[Evidence]) -> Passage:
        """Of a recording, only the quoted sentences, so that the time that is cited is theirs."""
        if not (passage.seconds and quotes):
            return passage
        first, last = passage.start + min(x.start for x in quotes), passage.start + max(x.end for x in quotes)
        held = [x for x in self._segments(passage.document_id) if x.start < last and first < x.end]
        if not held or not all(x.text in passage.text or passage.text in x.text for x in held):
            return passage  # it has been read anew
        start, end = max(min(held[0].start, first), passage.start), min(max(held[-1].end, last), passage.end)
        text = passage.text[start - passage.start : end - passage.start]
        seconds = [held[0].seconds[0], held[-1].seconds[1]]
        return passage.model_copy(update={"start": start, "end": end, "text": text, "seconds": seconds})

    def _transcript(self, document_id: str) -> list[Segment]:
        with suppress(NotFound):  # deleted meanwhile
            return self._context.kit.library.segments(self._context.user, document_id)
        return []
