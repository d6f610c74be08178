"""Finds the cells that a question asks for as they stand, if all of its words are accounted for."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

from rag.figures.cells import Entry, Grid, Heading
from rag.figures.measures import aliases, lines
from rag.figures.naming import Mention, mentions
from rag.figures.request import Request
from rag.figures.words import ASIDE, MONTHS, has_split_year, is_of_a_day, is_year, key_of
from rag.reading.tables.model import ends_group
from rag.retrieval.glossary import load
from rag.text.words import FUNCTION_WORDS, stems

MOST_ALIKE = 4  # cells that fit equally, as the basic and the diluted earnings a share do
_NOT_FOR_A_FIGURE = {"why", "who", "whom", "when", "where", "which", "or", "than"}
_AMOUNT = re.compile(r"[$€£¥] ?[1-9]|\d\.\d")
_PLAIN = frozenset(key_of("total net expense consolidated end period year"))
_CHANGES = frozenset(key_of("change increase decrease variance"))
# They ask for a figure, and say nothing of which.
_IDLE = frozenset(
    key_of(
        "much many big large high amount value figure number balance level total consolidated please "
        "tell give show get find look pull need want know list put side compare versus vs each all "
        "respectively respective report make made earn generate post book record bring brought spend "
        "spent pay paid hold held carry come came stand stood up out fiscal fy financial year annual "
        "full period end during latest past last most recent company usd dollars thousands millions "
        "billions according statement exactly"
    )
)


@dataclass(frozen=True)
class Stated:
    entries: Sequence[Entry]
    missing: Sequence[int]  # years that were asked for, and that the rows lack
    score: float
    told_by: frozenset[str]  # the stems of the other words, which say which table or column is meant


def is_idle(word: str) -> bool:
    return word in FUNCTION_WORDS or is_year(word) or stems([word])[0] in _IDLE


def asks_for_a_figure(request: Request) -> bool:
    words = request.words
    how = [words[at + 1 : at + 2] for at, word in enumerate(words) if word == "how"]
    is_how_much = all(
        each in (("much",), ("many",), ("big",), ("large",), ("high",), ("about",)) for each in how
    )
    return is_how_much and "many years" not in " ".join(words) and _NOT_FOR_A_FIGURE.isdisjoint(words)


def stated(request: Request, grids: Sequence[Grid], own: Collection[str] = ()) -> Stated | None:
    """Each row comes from the first of the grids that has it. `own` are the stems of the report's name."""
    words, stemmed = request.words, stems(list(request.words))
    grid_of = {row: grid for grid in grids for row in grid.rows}
    named = [
        each
        for each in mentions(words, grid_of, aliases=_names, only_whole=True)
        if each.is_whole and not all(is_idle(words[at]) for at in each.places if stemmed[at] != "total")
    ] or [each for each in mentions(words, grid_of) if each.is_whole and each.headings[0].key == ("total",)]
    named = _asked_for(sorted(named, key=lambda each: min(each.places)), words, grid_of)
    places = {at for each in named for at in each.places}
    left = {
        stemmed[at]
        for at, word in enumerate(words)
        if not (at in places or is_idle(word) or is_of_a_day(words, at) or stemmed[at] in own)
        and not (request.count and words[at + 1 : at + 2] == ("years",))
    }
    entries, missing, explained = list[Entry](), list[int](), set[str]()
    for each in named:
        grid = grid_of[each.headings[0]]
        cells = [x for x in grid.entries if x.row in each.headings and x.year]
        if not cells:
            return None
        for year in _years(request, cells):
            found = _best([x for x in cells if x.year == year], words, left)
            if len(found) > MOST_ALIKE or any(_is_another(x, request) for x in found):
                return None
            entries += [_as_spoken_of(x) for x in found]
            missing += [year] * (not found)
            explained |= _title(grid).union(*(x.row.extras | {*x.column.key} for x in found))
    if not named or left - explained:
        return None
    return Stated(entries, list(dict.fromkeys(missing)), sum(each.score for each in named), frozenset(left))


def _names(row: Heading) -> list[tuple[str, ...]]:
    """With its sub-heading, as "Diluted" needs, and without a "total" or a "net" that says little."""
    grouped = [Heading(f"{row.text} {row.group}")] if row.group else []
    names = [*aliases(row), *(key for each in grouped for key in (*aliases(each), each.key))]
    names += [short for name in names for short in _short_names().get(name, ())]
    bare = tuple(stem for stem in row.key if stem not in _PLAIN)
    return names + [bare] * bool(bare and bare != row.key and row.key[0] != "net")


@cache
def _short_names() -> dict[tuple[str, ...], list[tuple[str, ...]]]:
    spoken = load("finance.toml")["spoken"]
    return {key_of(label): [key_of(each) for each in names.split(",")] for label, names in spoken.items()}


def _as_spoken_of(entry: Entry) -> Entry:
    """What was spent is no negative amount, though it is printed as one."""
    names = {
        key
        for each in ("share repurchases", "dividends paid", "capital expenditure")
        for key in lines()[each]
    }
    return replace(entry, is_size=True) if names.intersection(aliases(entry.row)) else entry


def _title(grid: Grid) -> frozenset[str]:
    """Without "(in millions, except per share)". A sentence with a figure of its own is no caption."""
    about = ASIDE.sub(" ", grid.about)
    return frozenset(key_of(grid.passages[0].section if _AMOUNT.search(about) else about))


def _asked_for(named: list[Mention], words: Sequence[str], grid_of: dict[Heading, Grid]) -> list[Mention]:
    """Several rows are a list. Otherwise all but one only tell which table is meant."""
    if not named[1:] or {"and", "vs", "versus"} & {*words[max(named[-2].places) : min(named[-1].places)]}:
        return named

    def explains_the_rest(one: Mention) -> bool:
        around = _title(grid_of[one.headings[0]]).union(*(row.extras for row in one.headings))
        return all(around.issuperset(key_of(words[at])) for x in named if x is not one for at in x.places)

    return sorted(filter(explains_the_rest, named), key=lambda each: -each.score)[:1]


def _years(request: Request, cells: Sequence[Entry]) -> Sequence[int]:
    if request.is_span:
        return range(min(request.years), max(request.years) + 1)
    last = max(each.year or 0 for each in cells) - request.back
    return request.years or range(last, last - (request.count or 1), -1)


def _best(found: list[Entry], words: Sequence[str], left: set[str]) -> list[Entry]:
    """Those of whose sub-heading and column most is said; then amounts; then the total."""
    months = MONTHS.intersection(words)
    found = [
        x
        for x in found
        if not (months and (printed := MONTHS.intersection(x.column.text.lower().split())))
        or {each[:3] for each in months} & {each[:3] for each in printed}
    ]
    for worth in (
        lambda x: len(left & (x.row.extras | {*x.column.key})),
        lambda x: not x.is_percent,
        lambda x: _CHANGES.isdisjoint(x.column.key),
        lambda x: "total" in x.column.key or "consolid" in x.column.key,
    ):
        best = max(map(worth, found), default=0)
        found = [each for each in found if worth(each) == best]
    return list({each.value: each for each in reversed(found)}.values())[::-1]


def _is_another(entry: Entry, request: Request) -> bool:
    """2024 is in both 2023/24 and 2024/25, and a cash flow's "Inventories" is only their change."""
    is_split = bool(request.years) and has_split_year(entry.column.text) and not request.is_split
    is_change = entry.row.group.lower().startswith("change") and not ends_group(entry.row.text)
    return is_split or (is_change and "change" not in request.words)
