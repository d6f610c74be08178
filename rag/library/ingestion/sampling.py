"""Which passages are worth a vector: all, except most of those of a large table of figures.

An embedder cannot tell one row of figures from the next. Keywords find any of them, and SQL adds them up.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile

from rag.reading.tables.rows import has_cells
from rag.text.language import IDEOGRAPH
from storage.passages import PassageRecord, Vector

SAMPLE = 100  # passages of each table: its first so many, and at most as many again that bring a new label
FIGURES = 1 / 3  # of the cells, from which on they are rows of figures
PHRASE, PROSE = 3, 8  # words in a cell. A phrase is embedded where it first comes, and prose wherever it does

Batch = list[tuple[PassageRecord, Vector | None]]

_WORD = re.compile(r"[^\W\d_]{2,}")
_DIGIT = re.compile(r"\d")


def to_embed(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Of one content, in reading order. A passage that has a vector stays, so that a stale one is redone."""
    sampler = Sampler()
    for batch in batches:
        if taken := [(passage, vector) for passage, vector in batch if sampler.takes(passage) or vector]:
            yield taken


class Sampler:
    """For one content's passages, in reading order. The same passages always give the same choice."""

    def __init__(self) -> None:
        self._taken: Counter[tuple[str, ...]] = Counter()  # by table
        self._known: set[str] = set()
        self._before: list[str] = []

    def takes(self, passage: PassageRecord) -> bool:
        if passage.pages or not has_cells(passage.text):
            return True
        lines = passage.text.split("\n")
        # A table's caption and header begin each of its passages.
        pairs = takewhile(lambda pair: pair[0] == pair[1], zip(lines[:-1], self._before, strict=False))
        lead, self._before = [line for line, _ in pairs], lines
        rows = [[cell for cell in line.split("|") if cell.strip()] for line in lines[len(lead) :]]
        cells = [cell for row in rows for cell in row]
        new = {" ".join(_WORD.findall(cell)) for cell in cells} - self._known
        self._known |= {each for each in new if _length(each) < PROSE}
        longest, table = max(map(_length, new), default=0), (passage.section, *lead[:1])
        if longest >= PHRASE or not _are_figures(cells) or not (lead or _are_figures(rows[0])):
            return True
        if self._taken[table] >= (2 * SAMPLE if longest else SAMPLE):
            return False
        self._taken[table] += 1
        return True


def _are_figures(cells: list[str]) -> bool:
    return sum(bool(_DIGIT.search(cell)) for cell in cells) >= FIGURES * len(cells)


def _length(wording: str) -> int:
    return max(len(wording.split()), len(IDEOGRAPH.findall(wording)) // 2)
