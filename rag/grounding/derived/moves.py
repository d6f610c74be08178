"""Holds "rose", "fell" and "improved" against the figures that a claim gives, or against its row."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from rag.figures.words import key_of
from rag.grounding import directions
from rag.grounding.derived import values
from rag.grounding.derived.case import Case, Given
from rag.grounding.derived.clauses import Clause
from rag.grounding.derived.from_cells import joined, periods
from rag.grounding.derived.from_text import ends
from rag.grounding.derived.series import Series
from rag.grounding.derived.values import Value
from rag.grounding.findings import Finding
from rag.text.signs import is_outflow
from rag.text.words import content_stems, stems, stems_of, tokens

_WORD = re.compile(r"[a-z]+", re.IGNORECASE)
_NO_MOVE = re.compile(
    r"(?:\b(?:not|never|no|made|makes?|will|would|may|could|to|if)|n['’]t)(?: \w+)? $", re.IGNORECASE
)
_NOT_VERBS = frozenset(["more", "less", "fewer", "above", "below", "growth", "gain"])
_CAUSE = re.compile(r"[,;:]| (?:because|due to|driven by|owing to|thanks to|while|but|and|as(?! a )) ")
_EVERY = ("every", "each", "steadily", "consistently")
_NEAR = 4  # words between a row's name and its verb

Pair = tuple[Value, Value]


def move_findings(case: Case) -> Iterator[Finding]:
    for clause in case.clauses:
        words = [x for x in _WORD.finditer(case.claim, clause.start, clause.end) if _is_move(x)]
        for word, after in zip(words, [*words[1:], None], strict=False):
            way = directions.way_in(clause.text, [word[0].lower()])
            if way and not _NO_MOVE.search(case.claim[max(word.start() - 30, 0) : word.start()]):
                yield from _findings(case, clause, word, after.start() if after else clause.end, way)


def _is_move(word: re.Match[str]) -> bool:
    is_limit = word.string.startswith("up to", word.start())
    return word[0].lower() in directions.MOVES - _NOT_VERBS and not is_limit


def _findings(case: Case, clause: Clause, word: re.Match[str], end: int, way: int) -> Iterator[Finding]:
    """`end` is where the next such word stands."""
    givens = case.givens(clause)
    own = [each for each in givens if word.end() <= each.figure.said.start < end]
    is_sure = not (word[0].lower() in directions.BETTER | directions.WORSE and is_outflow(clause.text))
    stop = _CAUSE.search(case.claim, word.end(), end)
    if pairs := [(a, b) for a, b in ends(givens) if a in own or b in own][:1]:
        old, new = pairs[0]
        # A loss or a figure in brackets may be told without its sign.
        is_signed = clause.has(directions.NEGATIVE) or any(_is_negative(each) for each in (old, new))
        is_sure = is_sure and not is_signed and bool(old.figure.side or new.figure.side)
        readings = [(old.value, new.value)]
    elif levels := [each for each in own[:2] if each.figure.side and each.rows][:1]:
        readings = list(_beside(levels[0], case.years(clause)))
    elif any(
        not stop or each.said.start < stop.start() for each in clause.figures if each.said.start > word.end()
    ):
        return
    else:
        readings = list(_of_its_subject(case, clause, word))
        said = stems_of(case.claim[clause.start : stop.start() if stop else end])
        said -= case.idle.union(content_stems(tokens(word[0])))
        is_sure = is_sure and any(said <= _explained(clause, each) for each in readings)
    ways = {values.way_of(*each) for each in readings}
    if len(ways) > 1 and clause.has(_EVERY) and len({x[0].spans for x in readings}) == 1:
        readings, ways = [x for x in readings if values.way_of(*x) != way], {-way}
    if len(ways) != 1 or ways == {0} or set(key_of(word[0])) <= set(key_of(readings[0][1].name)):
        return
    old_value, new_value = readings[0]
    spans = tuple(dict.fromkeys([*old_value.spans, *new_value.spans]))
    span = f"from {old_value.shown} to {new_value.shown}"
    if not (pairs or levels) and old_value.count > 1:
        span = f"from {old_value.result} to {new_value.result}"
    if ways == {way}:
        explained = _explained(clause, readings[0]) | stems_of(word[0])
        prose = f"{new_value.name or 'It'} {'rose' if way > 0 else 'fell'} {span}."
        working = None if pairs else span.capitalize()
        yield Finding(word.start(), word.end(), "supported", spans, None, working, explained, prose)
    elif is_sure:
        reason = f"The source shows a {'fall' if way > 0 else 'rise'}, {span}."
        yield Finding(word.start(), word.end(), "contradicted", spans, reason)


def _is_negative(given: Given) -> bool:
    in_table = any(row.values[year].number < 0 for row, year in given.rows)
    return given.figure.is_bracketed or (in_table and given.value.number > 0)


def _explained(clause: Clause, pair: Pair) -> frozenset[str]:
    return clause.explained(
        pair[0].stems.union(pair[1].stems, stems([*_EVERY, "since"])), pair[0].years | pair[1].years
    )


def _beside(level: Given, years: Sequence[int]) -> Iterator[Pair]:
    """Unless the claim names the other year, it means the nearest."""
    is_end = level.figure.side == "to"
    for row, year in level.rows:
        others = {x for x in row.values if x and year and x != year and (x < year) == is_end}
        if others := others.intersection(years) or others:
            other = row.values[max(others) if is_end else min(others)]
            yield (other, row.values[year]) if is_end else (row.values[year], other)


def _of_its_subject(case: Case, clause: Clause, word: re.Match[str]) -> Iterator[Pair]:
    place = clause.place(word.start())
    named = [x for x in case.tables.named(clause.words) if x.is_whole and not x.is_bare]
    near: list[Series] = [x for x in named if 0 < place - max(x.places) <= _NEAR]
    near = near or [x for x in named if 0 < min(x.places) - place <= 2]  # "a fall in sales"
    near = [case.tables.by_size(x) for x in near if x.places == near[-1].places]
    if clause.has(["share", "percent", "proportion"]):
        wholes = [x for x in named if near and min(x.places) > max(near[0].places)]
        near = [joined([a, b], lambda x: values.share(*x)) for a in near for b in wholes if a.grid is b.grid]
    for series in [x for x in near if x.column] or near:
        for first, last in periods(series, case.years(clause))[:1]:
            yield series.values[first], series.values[last]
            steps = [x for x in range(first, last + 1) if x in series.values and clause.has(_EVERY)]
            yield from ((series.values[a], series.values[b]) for a, b in pairwise(steps))
