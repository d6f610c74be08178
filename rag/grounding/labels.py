"""Holds what a heading or a header adds to an item against the place where the item was found."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rag.grounding.evidence import ClaimSearch, EvidencePiece, Span
from rag.grounding.lead_ins import is_general
from rag.grounding.numerals import Numerals, amounts_in
from rag.text.words import FUNCTION_WORDS, content_stems, stems, tokens

_YEAR = re.compile(r"(?<![\d,.$])(?:19|20)\d\d(?!\d)")
_OPPOSITES = [
    (re.compile(rf"\b(?:{one})\b", re.IGNORECASE), re.compile(rf"\b(?:{other})\b", re.IGNORECASE))
    for pair in (
        ("higher", "lower"),
        ("minimum|at least|not? less than", "maximum|at most|not? more than|up to|not to exceed"),
        ("monthly|(?:every|each|per) month", "quarterly|(?:every|each|per) quarter"),
        ("advantages?|pros", "disadvantages?|cons"),
    )
    for one, other in (pair, pair[::-1])
]
_MOST_OF_IT = 0.6  # of an item's words, for a sentence to be its place
_MOST_PLACES = 20
_LOOKED_BACK = 12  # sentences and rows, for a lead-in


def misplaced(
    claim: str, item: str, question: str, evidence: Sequence[Span], passages: Sequence[str]
) -> tuple[str, EvidencePiece] | None:
    """The reason, if every sentence or row that has the item stands under another label than the claim's."""
    search = ClaimSearch(item, passages)
    holders = _holders(item, search)[:_MOST_PLACES]
    found = [each for each in holders if any(map(each.span.overlaps, evidence))]
    if not found:
        return None
    label = _Label(claim, item, question, search.pieces)
    if reason := label.other_row(found[0], holders):
        return reason, found[0]
    reasons = {each: label.against(each) for each in holders}
    return (reason, found[0]) if all(reasons.values()) and (reason := reasons[found[0]]) else None


def _holders(item: str, search: ClaimSearch) -> list[EvidencePiece]:
    words = {stem for stem in search.stems if stem.isalpha()}
    amounts = amounts_in(item)
    pieces = [x for x in search.ranked() if not x.is_context]
    if amounts:
        pieces = [x for x in pieces if Numerals([x.text]).holding(amounts[0])]
        most = max((len(words & x.stems) for x in pieces), default=0)
        return [x for x in pieces if len(words & x.stems) >= _MOST_OF_IT * most]
    return [x for x in pieces if words and len(words & x.stems) >= _MOST_OF_IT * len(words)]


class _Label:
    def __init__(self, claim: str, item: str, question: str, pieces: Sequence[EvidencePiece]) -> None:
        self._claim, self._item, self._pieces = claim, item, pieces
        self._claimed = set(stems(tokens(claim)))
        # The question's words need not be the source's.
        self._given = set(stems(tokens(f"{item} {question}")))

    def against(self, piece: EvidencePiece) -> str | None:
        place = self._place(piece)
        text = " ".join(each.text for each in place)
        years = set(_YEAR.findall(self._claim)) - set(_YEAR.findall(self._item))
        own = _YEAR.findall(piece.text)
        titled = f"{text} {piece.title.text if piece.title else ''}"
        if years and own and not piece.header and years.isdisjoint(_YEAR.findall(titled)):
            return f"The source seems to say this of {own[0]}, not {min(years)}."
        for one, other in _OPPOSITES:
            said = one.search(self._claim)
            if said and not (one.search(self._item) or other.search(self._claim)):
                nearest = next((x.text for x in place if one.search(x.text) or other.search(x.text)), "")
                if (theirs := other.search(nearest)) and not one.search(nearest):
                    return f"The source says “{theirs[0]}” here, not “{said[0]}”."
        held = set(stems(tokens(titled)))
        return self._other_kind(place, held)

    def other_row(self, row: EvidencePiece, holders: Sequence[EvidencePiece]) -> str | None:
        """Under "Adjusted results", "Net income" means the row "Adjusted net income"."""
        if not row.header or not (own := _row_name(row)):
            return None
        # A table may go on in the next passage.
        near = (x for x in self._pieces if abs(x.span.passage - row.span.passage) <= 1)
        for other in (x for x in near if x.cells and x not in holders):
            name = _row_name(other)
            if own < name <= self._claimed and self._given.isdisjoint(name - own):
                return f"The source gives this for {row.cells[0][1]}, not for {other.cells[0][1]}."
        return None

    def _is_known(self, pair: tuple[str, str]) -> bool:
        first, second = stems(list(pair))
        return any((first, second) in pairwise(stems(x.words)) for x in self._pieces if first in x.stems)

    def _place(self, piece: EvidencePiece) -> list[EvidencePiece]:
        """With its header, its neighbours and its lead-in, the nearest first."""
        at = self._pieces.index(piece)
        above = [
            x for x in self._pieces[max(at - _LOOKED_BACK, 0) : at] if x.span.passage == piece.span.passage
        ]
        if piece.header:
            rows = [x for x in self._pieces if x.header is piece.header and x is not piece]
            caption = [x for x in above if not x.header and x is not piece.header][:-4:-1]
            last = next((n for n, x in enumerate(caption) if x.text.endswith(":")), len(caption))
            return [piece, piece.header, *caption[: last + 1], *rows]
        # A sentence with a figure of its own is another item.
        before = [x for x in above[-1:] if not amounts_in(x.text)]
        return [piece, *before, *[x for x in above if x.text.endswith(":")][-1:]]

    def _other_kind(self, place: Sequence[EvidencePiece], held: set[str]) -> str | None:
        """The sources have "licence revenue", but this place speaks of "service revenue"."""
        for kind, noun in _pairs(tokens(self._claim)):
            pair = stems([kind, noun])
            if pair[0] in held | self._given or is_general(kind):
                continue
            if not self._is_known((kind, noun)):
                continue
            for other, same in (each for piece in place for each in _pairs(piece.words)):
                if stems([same]) == pair[1:] and self._claimed.isdisjoint(content_stems([other])):
                    return f"The source seems to say this of {other} {same}, not {kind} {noun}."
        return None


def _row_name(row: EvidencePiece) -> set[str]:
    return set(content_stems(re.findall(r"[a-z]+", row.cells[0][1].lower()))) if row.cells else set()


def _pairs(words: Sequence[str]) -> list[tuple[str, str]]:
    return [x for x in pairwise(words) if all(word.isalpha() and word not in FUNCTION_WORDS for word in x)]
