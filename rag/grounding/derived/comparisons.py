"""Holds "higher than", "more than 20%" and "the largest" against the figures and the rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from rag.figures.words import words_of, years_of
from rag.grounding import directions
from rag.grounding.derived.case import Case, value_of
from rag.grounding.derived.clauses import Clause, quantities_in
from rag.grounding.derived.from_cells import periods
from rag.grounding.derived.series import Series, is_a_total
from rag.grounding.derived.values import Value, dimension, growth, is_like
from rag.grounding.findings import Finding
from rag.grounding.mentions import Name
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.totals import is_named_a_total
from rag.text.words import content_stems, stems_of, tokens

_THAN = re.compile(
    r"\b(?:(?P<over>faster|higher|larger|greater|bigger|more(?! slowly))"
    r"|slower|slowly|lower|smaller|less|fewer)\b(?=[^,;]{0,60}? than )"
    r"|\b(?:(?P<above>exceeded|exceeds|above)|below)\b"
)
_RANK = re.compile(
    r"(?<!at )\b(?:(?P<most>largest|biggest|highest|(?<=the )most|best|peak(?:ed)?)"
    r"|smallest|lowest|least|fewest)\b"
)
_QUALIFIED = re.compile(
    r"\b(?:not|second|third|next|two|three|one of|among|after|except|excluding|apart|growth|grow\w{0,3}"
    r"|increase|decrease|decline|change|drop|rise|gain|margin|per)\b|n['’]t"
)


_SAID = 0.7  # of a claim's words
_NEXT = re.compile(r"\b(?:next|second)[ -]$")
_FOLLOWS = re.compile(
    r"\b(?:next|second|follow(?:s|ed)|behind|ahead|compar\w{1,4}|contrast|against|versus|only|while)\b"
)


def comparison_findings(case: Case) -> Iterator[Finding]:
    yield from _between_figures(case)
    yield from _bounds_of_a_list(case)
    if word := _RANK.search(case.claim):
        yield from _ranked_in_text(case, word)
    for clause in case.clauses:
        if not clause.figures and (word := _THAN.search(case.claim, clause.start, clause.end)):
            yield from _between_rows(case, clause, word)
        if (word := _RANK.search(case.claim, clause.start, clause.end)) and not _QUALIFIED.search(
            clause.text
        ):
            yield from _ranked(case, clause, word)


def _verdict(
    clause: Clause, word: re.Match[str], pair: Sequence[Value], holds: bool, is_sure: bool
) -> Iterator[Finding]:
    """`pair` are the subject and what it is compared with."""
    one, other = pair
    spans = tuple(dict.fromkeys([*one.spans, *other.spans]))
    shown = [each.shown if each.count < 2 else each.result for each in pair]
    if one.scale != other.scale and one.scale and other.scale:
        shown = [replace(each, scale=1.0).result for each in pair]
    sign = ">" if one.number > other.number else "<" if one.number < other.number else "="
    if holds:
        explained = _explained(clause, pair) | stems_of(f"{word[0]} more spent") & set(
            content_stems(tokens(clause.text))
        )
        prose = (
            f"{one.name or 'That'} is {'higher' if sign == '>' else 'lower'} than {other.name or shown[1]}."
        )
        if word.re is _RANK:
            prose = f"{one.name or 'It'} is the {word[0]}."
        yield Finding(*word.span(), "supported", spans, None, f" {sign} ".join(shown), explained, prose)
    else:
        named = [
            f"{text} ({each.name})" if one.name != other.name and each.name else text
            for each, text in zip(pair, shown, strict=True)
        ]
        reason = f"The figures show otherwise: {named[0]} {sign} {named[1]}."
        yield Finding(*word.span(), "contradicted" if is_sure else "unsupported", spans, reason)


def _explained(clause: Clause, values: Sequence[Value]) -> frozenset[str]:
    years = frozenset().union(*(each.years for each in values))
    return clause.explained(frozenset().union(*(each.stems for each in values)), years)


def _is_all_said(case: Case, clause: Clause, word: re.Match[str], values: Sequence[Value]) -> bool:
    own = case.idle | stems_of(f"{word[0]} more spent")
    return stems_of(clause.text) - own <= _explained(clause, values)


def _between_figures(case: Case) -> Iterator[Finding]:
    """As in "£3,894, which is under its limit of £4,000"."""
    for word in directions.COMPARED.finditer(case.claim):
        before = [x for x in case.givens() if x.figure.said.end <= word.start()][-1:]
        after = [x for x in case.givens() if x.figure.said.start >= word.end()][:1]
        if not (before and after) or before[0].figure.is_change or after[0].figure.is_change:
            continue
        one, other = before[0], after[0]
        link, gap = (
            case.claim[min(one.figure.end, word.start()) : word.start()],
            case.claim[word.end() : other.figure.said.start],
        )
        is_alike = dimension(one.figure.said) == dimension(other.figure.said)
        if (
            is_alike
            and directions.LINK.fullmatch(link)
            and directions.names_a_bound(gap)
            and (link.strip() or "than" in word[0])
        ):
            holds = directions.holds(word, one.value.number, other.value.number)
            yield from _verdict(one.figure.clause, word, [one.value, other.value], holds, "than" in word[0])


def _between_rows(case: Case, clause: Clause, word: re.Match[str]) -> Iterator[Finding]:
    """Two rows in one year, or one row in two."""
    if re.search(r"\bnot\b|n['’]t", clause.text):
        return
    cut = clause.text.find(" than ") + clause.start if " than " in clause.text else word.end()
    named = [case.tables.by_size(x) for x in case.tables.named(clause.words) if x.is_whole and not x.is_bare]
    place, years = clause.place(cut), case.years(clause)
    if word[0] in ("faster", "slower", "slowly"):
        named = [
            replace(x, values={b: growth(x.values[a], x.values[b]) for a, b in periods(x, years)[:1]})
            for x in named
        ]
    left = [x for x in named if max(x.places) < place or 0 <= max(x.column, default=-1) < place]
    right = [x for x in named if max(x.places | x.column) >= place]
    own, theirs = (
        years_of(words_of(x)) for x in (case.claim[clause.start : cut], case.claim[cut : clause.end])
    )
    owners = _of_two_owners(case, clause, cut, named)
    if not (right or owners) and len(theirs) == 1:
        found = [(x.values.get(own[0] if own else theirs[0] + 1), x.values.get(theirs[0])) for x in left]
    elif owners:
        found = [(_in(a, own or years), _in(b, theirs or years)) for a, b in owners]
    else:
        found = [(_in(a, years), _in(b, years)) for a in left for b in right if a.stands_with(b)]
    pairs = [(a, b) for a, b in found if a and b and is_like(a, b) and min(a.number, b.number) >= 0]
    is_over = bool(word["over"] or word["above"])
    if len(holds := {a.number != b.number and (a.number > b.number) == is_over for a, b in pairs}) == 1:
        is_sure = _is_all_said(case, clause, word, pairs[0])
        if is_sure or True in holds:
            yield from _verdict(clause, word, pairs[0], True in holds, is_sure)


def _of_two_owners(
    case: Case, clause: Clause, cut: int, named: Sequence[Series]
) -> list[tuple[Series, Series]]:
    """One line in the accounts of two firms, of which one is named on each side of `cut`."""
    names = [x for x in case.mentions if isinstance(x, Name) and clause.start <= x.start < clause.end]
    sides = [{stem for x in names if (x.start < cut) == first for stem in x.stems} for first in (True, False)]
    titles = {
        x: stems_of(case.passages[x.entries[0].passage.id].partition("\n")[0].partition(SECTION_SEPARATOR)[0])
        for x in named
        if x.entries and all(each.scale for each in x.values.values())
    }
    return [
        (a, b)
        for a, b in permutations(titles, 2)
        if a.places == b.places and sides[0] & (titles[a] - titles[b]) and sides[1] & (titles[b] - titles[a])
    ]


def _in(series: Series, years: Sequence[int]) -> Value | None:
    """In the year that is named, or else its latest."""
    year = max(years or filter(None, series.values), default=None)
    return series.values.get(year) or series.values.get(None)


def _ranked(case: Case, clause: Clause, word: re.Match[str]) -> Iterator[Finding]:
    """Against the other parts of its total, the other columns of its row, or its other years."""
    if any(word[0] in x.words and case.search.overlap([x]) > _SAID for x in case.search.cover()):
        return  # the source ranks them itself
    years, places = case.years(clause), frozenset[int]()
    readings: list[tuple[Value, Value, bool]] = []
    quoted = [row for given in case.givens(clause)[:1] for row, _ in given.rows]
    named = [x for x in case.tables.named(clause.words) if x.is_whole and not x.is_bare]
    for series in quoted or named:
        if (own := _in(series, years)) and (others := _rivals(case, series, years, word)):
            if readings and series.places != places:  # the first is the subject
                break
            places = series.places
            pick = max if word["most"] else min
            best = pick((x for x in others if is_like(x, own)), key=lambda x: abs(x.number), default=own)
            readings.append((own, best, pick(abs(own.number), abs(best.number)) == abs(own.number)))
    if len({holds for *_, holds in readings}) == 1:
        own, best, holds = readings[0]
        is_sure = _is_all_said(case, clause, word, [own, best])
        yield from _verdict(clause, word, [own, best], holds, is_sure)


def _ranked_in_text(case: Case, word: re.Match[str]) -> Iterator[Finding]:
    """Among the things that the text goes on to name, or after the one before. Each has its own verdict."""
    if not (own := [each for each in case.givens() if not each.figure.is_change][:1]):
        return
    said, is_next = own[0].figure.said, bool(_NEXT.search(case.claim[: word.start()]))
    texts = case.context.before[-1:] if is_next else case.context.items or case.context.after
    if not is_next and not (texts and (case.context.items or _FOLLOWS.search(texts[0]))):
        return
    others = [
        value_of(x)
        for text in texts
        for x in quantities_in(text)
        if dimension(x) == dimension(said) and x.text != said.text
    ]
    if others and (is_next or not _QUALIFIED.search(case.claim[: word.end()])):
        pick = max if bool(word["most"]) != is_next else min
        mine, best = (
            replace(own[0].value, number=value_of(said).number),
            pick(others, key=lambda each: each.number),
        )
        holds = pick(mine.number, best.number) == mine.number
        for finding in _verdict(own[0].figure.clause, word, [mine, best], holds, False):
            yield replace(finding, explained=finding.explained | {"next", "second"} & case.search.stems)


def _rivals(case: Case, series: Series, years: Sequence[int], word: re.Match[str]) -> list[Value]:
    if (
        re.match(r"(?: level| point)? in (?:fiscal |FY ?)?\d", case.claim[word.end() :])
        and series.values.keys() - {None, *years}
        and not _parts(case, series)
    ):
        return [replace(x, name=f"{year}") for year, x in series.values.items() if year not in years]
    if not series.grid:
        return []
    first = series.entries[0]
    if series.column and not is_a_total(first.column):
        beside = case.tables.of_rows(series.grid, [first.row])
        others = [x for x in beside if first not in x.entries and not is_a_total(x.entries[0].column)]
        if others and not _parts(case, series):
            return [
                replace(x, name=each.entries[0].column.text) for each in others if (x := _in(each, years))
            ]
    return [value for each in _parts(case, series) if (value := _in(each, years))]


def _parts(case: Case, series: Series) -> list[Series]:
    """The rows that add up to a total with it. In a table without one, all others."""
    if not (grid := series.grid) or is_named_a_total((first := series.entries[0]).row.text):
        return []
    if (whole := grid.whole_of(first)) and is_named_a_total(whole[0].row.text):
        rows = [each.row for each in whole[1]]
    elif first.year is None:
        rows = [row for row in grid.rows if not is_named_a_total(row.text)]
    else:
        return []
    found = case.tables.of_rows(grid, [row for row in rows if row is not first.row])
    return [x for x in found if any(each.column is first.column for each in x.entries)]


def _bounds_of_a_list(case: Case) -> Iterator[Finding]:
    """As in "Each made up more than 20%:". Every item has its own verdict."""
    if not case.context.items:
        return
    for figure in case.figures:
        said = figure.said
        if said.hedge not in ("least", "most") or not said.unit or figure in case.results:
            continue
        items = [
            [x for x in quantities_in(text) if dimension(x) == dimension(said) and x.text != said.text]
            for text in case.context.items
        ]
        if all(len(each) == 1 for each in items):
            bound, sign = value_of(said).number, ">" if said.hedge == "least" else "<"
            if all((value_of(x).number > bound) == (sign == ">") for (x,) in items):
                working = f"{', '.join(x.text for (x,) in items)} {sign} {said.text}"
                words = frozenset(
                    content_stems(tokens(f"each {figure.clause.claim[max(said.start - 10, 0) : said.end]}"))
                )
                spans = tuple(x for given in case.givens() for x in given.value.spans)
                yield Finding(
                    said.start,
                    said.end,
                    "supported",
                    spans,
                    None,
                    working,
                    words | figure.clause.explained(()),
                )
