"""Mends an answer's citations, whatever the model wrote."""

import re
from collections.abc import Sequence

from rag.grounding.marks import CODE, find_marks, without_marks
from rag.sentences import sentence_spans
from rag.types import Sentence, Source

SUPPORT = 0.5  # the share of a sentence's words that a source must hold for an unmarked sentence to cite it


def cite(answer: str, sources: Sequence[Source]) -> tuple[str, list[Sentence]]:
    """The answer with a plain [n] after each sentence that has a source, and its sentences."""
    marks, removed = [], 0
    for mark in find_marks(answer):
        marks.append((mark.start - removed, mark.numbers))
        removed += mark.end - mark.start
    text = without_marks(answer)
    code = [match.span() for match in CODE.finditer(text) if match[1]]
    words = {source.n: _words(source.text) for source in sources}
    pieces, sentences, position = [], [], 0
    for start, end in sentence_spans(text):
        if any(first <= start < last for first, last in code):
            continue
        cited = sorted({n for at, numbers in marks if start < at <= end for n in numbers if n in words})
        mine = _words(text[start:end])
        if not cited and words and mine:
            best = max(words, key=lambda n: len(mine & words[n]))
            cited = [best] if len(mine & words[best]) >= SUPPORT * len(mine) else []
        pieces.append(text[position:end] + (" " if cited else "") + "".join(f"[{n}]" for n in cited))
        sentences.append(Sentence(text=text[start:end], citations=cited))
        position = end
    return "".join(pieces) + text[position:], sentences


def _words(text: str) -> set[str]:
    return set(re.findall(r"\d[\d.,]*\d|\w{3,}", text.casefold()))
