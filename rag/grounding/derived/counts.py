"""Holds a count, as in "three modules", against the list that the text or a source gives."""

import re
from collections.abc import Iterator

from rag.grounding.derived.case import Case
from rag.grounding.evidence import Span
from rag.grounding.findings import Finding
from rag.grounding.mentions import Quantity
from rag.reading.tables.model import tables_in
from rag.reading.tables.totals import is_named_a_total
from rag.text.words import stems, stems_of, tokens

MOST_COUNTED = 30
_COUNTED = re.compile(
    r"(?P<part> (?:out )?of (?:the |its |their )?\w{1,9})?"
    r" (?:[\w-]{1,20} ){0,2}?(?P<things>[A-Za-z-]{2,30}s)\b"
)
_OPENS = re.compile(r": | \(|—| [-–] |, namely | (?:are|were|namely) ")
_ANNOUNCES = re.compile(r"[^,;:\d]{0,40}: ")
_ASIDE = re.compile(r"\([^()]{0,200}\)")
_ITEM = re.compile(r"(?:[-*•▪◦]|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)]) ")


def count_findings(case: Case) -> Iterator[Finding]:
    for said in case.mentions:
        is_small = (
            isinstance(said, Quantity)
            and not said.unit
            and said.scale == 1
            and said.written in range(2, MOST_COUNTED)
        )
        if not (
            isinstance(said, Quantity) and is_small and (counted := _COUNTED.match(case.claim, said.end))
        ):
            continue
        if any(each.said == said and case.repeats_lead_in(each) for each in case.figures):
            continue
        stated = case.finding_on(said)
        things = stems([counted["things"].lower()])[0]
        if stated and any(things in stems(tokens(case.text_at(each))) for each in stated.evidence):
            continue  # the source counts them itself
        lists: list[tuple[int, tuple[Span, ...]]] = [(count, ()) for count in _own_lists(case, counted)]
        is_announced = bool(lists) and (
            bool(case.context.items) or bool(_ANNOUNCES.match(case.claim, counted.end()))
        )
        if not (counted["part"] or is_announced):
            lists += _source_lists(case, things)
        if spans := [spans for count, spans in lists if count == said.written]:
            words = stems_of(said.text)
            working, prose = f"{said.written:g} are listed", f"There are {said.text} {counted['things']}."
            yield Finding(said.start, said.end, "supported", max(spans, key=len), None, working, words, prose)
        elif is_announced or (len(lists) == 1 and _is_all_there(case, lists[0][1])):
            reason = f"The list has {lists[0][0]}, not {said.text}."
            yield Finding(said.start, said.end, "unsupported", lists[0][1], reason)


def _is_all_there(case: Case, spans: tuple[Span, ...]) -> bool:
    """Whether a source's list is the one that the claim speaks of."""
    return case.search.stems - case.idle <= set(stems(tokens(" ".join(map(case.text_at, spans)))))


def _lengths(listing: str) -> list[int]:
    """Its last item follows "and", and others may have an "and" of their own."""
    listing = _ASIDE.sub("", listing).partition(")")[0]
    parts = re.split("; " if "; " in listing else r"(?<!\d), |, (?!\d)", listing)
    last = [at for at, part in enumerate(parts) if re.search(r"\b(?:and|or) ", part)]
    return [at + 1 + (not parts[at].startswith(("and ", "or "))) for at in last[::-1]]


def _own_lists(case: Case, counted: re.Match[str]) -> list[int]:
    """Each of whose items is checked in its turn."""
    if case.context.items:
        return [len(case.context.items)]
    if opening := _OPENS.search(case.claim, counted.end()):
        return _lengths(case.claim[opening.end() :])
    return [count for each in case.context.after[:1] for count in _lengths(each) if count > 2]


def _source_lists(case: Case, things: str) -> Iterator[tuple[int, tuple[Span, ...]]]:
    """In a sentence that has the word, below it, or in a column of that name."""
    for piece in [each for each in case.search.ranked() if things in each.stems][:4]:
        at, start, end = piece.span
        text = case.passages[at]
        if piece.is_context and "|" in piece.text:
            for table in (each for each in tables_in(text) if each.start == start):
                rows = [row for row in table.rows if not is_named_a_total(row.cells[0])]
                yield len(rows), (Span(at, start, table.rows[-1].end),)
        elif (opening := _OPENS.search(piece.text)) and things in stems(
            tokens(piece.text[: opening.start()])[-3:]
        ):
            yield from ((count, (piece.span,)) for count in _lengths(piece.text[opening.end() :]))
        lines = text[end:].lstrip("\n").split("\n")
        count = next((n for n, line in enumerate(lines) if not _ITEM.match(line)), len(lines))
        if count > 1:
            yield count, (Span(at, start, text.index(lines[count - 1], end) + len(lines[count - 1])),)
