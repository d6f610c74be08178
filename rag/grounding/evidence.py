"""Cuts passages into sentences and rows, and finds those that hold a claim's words."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

from rag.grounding.mentions import Mention
from rag.reading.tables.model import DocumentTable, tables_in
from rag.reading.tables.rows import has_cells, split_cells
from rag.text.sentences import trimmed, whole_sentence_spans
from rag.text.words import content_stems, tokens
from rag.types import Verdict


class Span(NamedTuple):
    passage: int  # index among the passages given
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.passage == other.passage and self.start < other.end and other.start < self.end


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    score: float | None = None
    reason: str | None = None  # for the user, unless it is supported or makes no claim
    evidence: tuple[Span, ...] = ()  # the fewest sentences or rows that support it, or else the nearest
    overlap: float = 0.0  # the share of its content words that the evidence holds
    working: tuple[str, ...] = ()


_LINE = re.compile(r"[^\n]+")
# A long line that stops in mid-sentence. The first line may be a title, which is short or has a "›".
_WRAPPED = re.compile(r"^[^\n|›]{40,}[\w,]\n(?=[a-z]+\b[^\n|]*$)", re.MULTILINE)
# After a colon: it has a bullet or a letter, goes on in lower case, or has no full stop.
_ITEM = re.compile(r"^(?:[-•●▪*–a-z]|\(?\w{1,3}\) |\d{1,2}\. )|[^.!?。]$")
_LONGEST_TITLE = 200
_LONGEST_PIECE = 700  # characters; text without stops is cut, or the model would not read its end
_CONTEXT_WORTH = 0.5
_CITED_BONUS = 1.1
_LEAST_GAIN = 0.12  # of the claim's weight, for one more sentence to count as evidence


@dataclass(frozen=True, eq=False)
class EvidencePiece:
    """A sentence or a table row."""

    span: Span
    text: str
    words: list[str]
    stems: frozenset[str]
    title: "EvidencePiece | None" = None  # the passage's first line, if that names the file and section
    header: "EvidencePiece | None" = None  # of a row's table
    lead: "EvidencePiece | None" = None  # of a list's item, such as "These are not refunded:"
    is_context: bool = False
    cells: Sequence[tuple[str, str]] = ()  # of a row, each after its column's name

    def prose(self) -> str:
        if not self.header:
            return self.text
        (name, subject), *rest = self.cells
        facts = ", ".join(f"{name} is {value}" if name else value for name, value in rest if value)
        return f"{name} {subject}: {facts}.".strip()

    def context_stems(self) -> frozenset[str]:
        return frozenset().union(*(piece.stems for piece in (self.title, self.header, self.lead) if piece))


class ClaimSearch:
    """One claim against some passages. A word weighs more the fewer sentences hold it."""

    def __init__(self, claim: str, passages: Sequence[str], cited: Collection[int] = ()) -> None:
        self.pieces = [piece for index, text in enumerate(passages) for piece in _pieces(index, text)]
        self.cited = cited
        self._look_for(claim)

    def for_words(self, text: str) -> "ClaimSearch":
        """In the same passages."""
        other = copy(self)
        other._look_for(text)
        return other

    def _look_for(self, claim: str) -> None:
        self.words = tokens(claim)
        self.stems = frozenset(content_stems(self.words))
        holders = Counter(stem for piece in self.pieces for stem in piece.stems & self.stems)
        self.weights = {
            stem: math.log(1 + (len(self.pieces) + 1) / (holders[stem] + 1)) for stem in sorted(self.stems)
        }

    def held(self, pieces: Iterable[EvidencePiece]) -> frozenset[str]:
        return self.stems & frozenset().union(*(piece.stems | piece.context_stems() for piece in pieces))

    def overlap(self, pieces: Iterable[EvidencePiece]) -> float:
        return len(self.held(pieces)) / max(len(self.stems), 1)

    def share(self, stems: Iterable[str]) -> float:
        """Of the claim's weight."""
        return math.fsum(self.weights[stem] for stem in stems) / (sum(self.weights.values()) or 1)

    def ranked(self) -> list[EvidencePiece]:
        return sorted(self.pieces, key=lambda piece: -self._worth(piece, self.stems))

    def cover(self, most: int = 3, least_gain: float = _LEAST_GAIN) -> list[EvidencePiece]:
        """Few sentences that hold the claim's words between them, the best first."""
        chosen: list[EvidencePiece] = []
        wanted = self.stems
        while len(chosen) < most:
            useful = [piece for piece in self.pieces if piece.stems & wanted]
            if chosen:  # One word in common does not make another passage evidence.
                used = {piece.span.passage for piece in chosen}
                useful = [p for p in useful if p.span.passage in used or len(p.stems & self.stems) > 1]
            if not useful:
                break
            best = max(useful, key=lambda piece: self._worth(piece, wanted, chosen))
            if chosen and self.share(best.stems & wanted) < least_gain:
                break
            chosen.append(best)
            wanted -= self.held([best])
        return self.fewest(chosen)

    def fewest(self, pieces: Iterable[EvidencePiece]) -> list[EvidencePiece]:
        """Without those that hold none of the claim's words but what the others do."""
        chosen = list(dict.fromkeys(pieces))
        for piece in chosen[::-1]:
            others = [other for other in chosen if other is not piece]
            if others and self.held(others) == self.held(chosen):
                chosen = others
        return chosen

    def _worth(
        self, piece: EvidencePiece, wanted: frozenset[str], chosen: Sequence[EvidencePiece] = ()
    ) -> float:
        own = piece.stems & wanted
        if not own:
            return 0.0
        worth = self.share(own) + _CONTEXT_WORTH * self.share(piece.context_stems() & wanted - own)
        if chosen:  # A sentence on the same subject is likelier to go on with it.
            worth += 0.2 * self.share(piece.stems & self.stems - own)
        if piece.span.passage in self.cited or any(piece.span.passage == c.span.passage for c in chosen):
            worth *= _CITED_BONUS
        return worth * (_CONTEXT_WORTH if piece.is_context else 1) - 1e-5 * len(piece.stems)


def with_leads(pieces: Iterable[EvidencePiece]) -> list[EvidencePiece]:
    """An item says nothing without its list's opening, which may deny it."""
    given = list(pieces)
    return list(dict.fromkeys([*given, *(piece.lead for piece in given if piece.lead)]))


def spans_of(pieces: Iterable[EvidencePiece]) -> tuple[Span, ...]:
    return tuple(piece.span for piece in pieces)


def _pieces(index: int, passage: str) -> Iterator[EvidencePiece]:
    def piece(start: int, end: int, is_context: bool = False, **of_row: Any) -> EvidencePiece:
        words = tokens(text := passage[start:end])
        span, stems = Span(index, start, end), frozenset(content_stems(words))
        return EvidencePiece(span, text, words, stems, title, lead=lead, is_context=is_context, **of_row)

    def rows_of(table: DocumentTable) -> Iterator[EvidencePiece]:
        header = piece(table.start, table.header.end if table.header else table.start, True)  # or a blank one
        yield from [header] if table.header else []
        for row in sorted([*table.rows, *table.sub_headings], key=lambda row: row.start):
            yield piece(row.start, row.end, header=header, cells=table.named_cells(row))

    passage = _WRAPPED.sub(lambda wrap: wrap[0].replace("\n", " "), passage)
    title = lead = None
    tables = tables_in(passage)
    lines = [span for line in _LINE.finditer(passage) for span in trimmed(passage, *line.span())]
    for number, (start, end) in enumerate(lines):
        line = passage[start:end]
        has_more = number + 1 < len(lines)
        lead = lead if _ITEM.search(line) and not has_cells(line) else None
        if has_cells(line):
            while tables and tables[0].start < end:
                yield from rows_of(tables.pop(0))
            continue
        if number == 0 and has_more and len(line) < _LONGEST_TITLE and line[-1] not in '.!?。"”:':
            yield (title := piece(start, end, True))
            continue
        for first, last in whole_sentence_spans(line):
            while last - first > _LONGEST_PIECE:
                limit = first + _LONGEST_PIECE
                cuts = (line.rfind(mark, first + _LONGEST_PIECE // 2, limit) + 1 for mark in ";, ")
                cut = next(filter(None, cuts), limit)
                yield piece(start + first, start + cut)
                first = cut + (line[cut] == " ")
            yield (latest := piece(start + first, start + last))
        if line.endswith((":", "：")):
            lead = latest


def column(row: EvidencePiece, mention: Mention) -> int:
    return len(split_cells(row.text[: mention.start])) - 1


def is_named(row: EvidencePiece, claim: ClaimSearch) -> bool:
    """Whether the claim speaks of this row of a table."""
    label = _label(row)
    if _is_numbered(label):  # "Pier 70 is 75 m long" does not name Pier 75
        return f" {' '.join(label)} " in f" {' '.join(content_stems(claim.words))} "
    return bool(label) and claim.stems.issuperset(label)


def _label(row: EvidencePiece) -> list[str]:
    return content_stems(tokens(row.cells[0][1]))


def _is_numbered(label: list[str]) -> bool:
    return len(label) == 2 and label[0].isalpha() and label[1].isdigit()
