"""Checks a sentence that states what a calculation or a query has found.

An entailment model can neither round nor read a formula. So figures are compared exactly, and the model is
given only the clauses that say more than the result does.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from rag.figures.words import ASIDE
from rag.grounding import directions
from rag.grounding.evidence import ClaimSearch, Judgement, Span, is_named
from rag.grounding.mentions import Date, Mention, Name, Quantity, mentions
from rag.grounding.results import (
    YEAR,
    Fact,
    figures_of,
    operands_of,
    results_of,
    unsourced_in,
    with_operands,
    worth,
)
from rag.text.language import word_set
from rag.text.units import currencies_in
from rag.text.words import content_stems, stems, tokens
from rag.types import Source, Verdict

NO_RESULT = "is neither the result nor one of its figures."
_NOT = word_set("not no never neither nor none t")
# The words in which a result is told. They add no claim of their own.
_TELLING = frozenset(
    stems(
        [
            *directions.WORDS,
            *word_set(
                "total sum average mean ratio rate share percent percentage point change changed difference "
                "compared versus vs divided multiplied times plus calculated computed result equal gives "
                "amount figure value approximately roughly about around nearly rounded fiscal fy year annual "
                "quarter period ended end prior previous earlier later latest respectively overall combined "
                "therefore thus means comes came stood represents using based usd company date day"
            ),
        ]
    )
)
_MOST_NEW_WORDS = 3  # in a clause with a result, for it to say no more than that
_CLAUSE = re.compile(
    r"(?:[;:]| [-–—]|(?<!\d),|,(?! ?\d)) |—"
    r"| (?=(?:because|due to|driven by|owing to|thanks to|reflecting|which|while|whereas|but|although) )"
)
_PERIOD_NAME = re.compile(r"\b(?:Q[1-4]|H[12]|10-[KQ])\b")
_SHORT_YEAR = re.compile(r"\bFY ?'?(?=\d\d\b)")
_ITS_YEAR = re.compile(r"\)? (?:in|for|\() ?(?:fiscal (?:year )?|FY ?)?((?:19|20)\d\d)\b")
_OWNS = re.compile(r"'s | (?:had|has|reported|generated|earned) ")  # after a first word that is a name
_EARLY_END = re.compile(r"\b(?:Jan|Feb|Mar)")  # such a year is often named for the one before


class ComputedCheck:
    """One claim against the computed sources that it may state. Spans are in the sources' own text."""

    def __init__(
        self, claim: str, computed: Sequence[Source], sources: Sequence[Source], question: str
    ) -> None:
        self._claim = _SHORT_YEAR.sub("FY20", _PERIOD_NAME.sub("", claim.replace("‑", "-").replace("–", "-")))
        self._sources, self._question = list(sources), question
        numbers = with_operands((each.n for each in computed), sources)
        self._used = [each for each in sources if each.n in numbers]
        self._computed = [each for each in self._used if each.calculation or each in computed]
        self._results = [fact for each in self._computed for fact in results_of(each)]
        self._operands = [fact for each in self._computed for fact in operands_of(each, sources)]
        self._stems = _stems(self._claim)
        self._workings = " ".join(_working(each) for each in self._computed)
        self._known = _stems(" ".join([question, *(f"{x.document} {x.section}" for x in self._used)]))
        self._own = _stems(" ".join(each.text for each in self._computed)) - _TELLING
        self._own |= _stems(" ".join(each.month for each in self._results))
        self._said = [each for each in figures_of(self._claim) if not _is_incidental(each)]
        self._stated = {said: fact for said in self._said if (fact := self._fact_for(said))}

    def judge(self, check: Callable[[str], Judgement]) -> Judgement | None:
        """None if the claim states no result. `check` judges a clause against the passages."""
        results = [fact for fact in self._stated.values() if fact in self._results] or self._rows_named()
        if not results:
            return None
        if fault := next(self._faults(results), None):
            return self._judgement(*fault, results)
        further: list[Span] = []
        for start, end in _clauses(self._claim):
            if self._says_more(start, end):
                judgement = check(self._claim[start:end])
                if judgement.verdict not in ("supported", "no_claim"):
                    verdict: Verdict = "unchecked" if judgement.verdict == "unchecked" else "unsupported"
                    reason = (
                        f"The figure agrees, but “{self._claim[start:end].strip(' .')}” is not confirmed."
                    )
                    return self._judgement(verdict, reason, results)
                further += judgement.evidence
        evidence = [*results, *self._stated.values()]
        holders = {fact.source.n: fact.source for fact in evidence}.values()
        if unsourced := dict.fromkeys(x for each in holders for x in unsourced_in(each, self._sources)):
            reason = f"The arithmetic is right, but no source gives {' or '.join(unsourced)}."
            return self._judgement("unchecked", reason, evidence)
        judgement = self._judgement("supported", None, evidence)
        return replace(judgement, evidence=tuple(dict.fromkeys([*judgement.evidence, *further])))

    def other_figure(self) -> Judgement | None:
        """For a claim that states no result: the one that it puts another figure for."""
        unstated = [said for said in self._said if said not in self._stated]
        for said in self._strays(0, len(self._claim)) or ([] if self._stated else unstated):
            if rivals := [fact for fact in self._candidates() if _is_rival(said, fact)]:
                return self._judgement("contradicted", _correction(said, rivals), rivals[:1])
        return None

    @property
    def names_result(self) -> bool:
        """Whether it speaks of what was calculated, by its whole label."""
        labels = (_stems(each.calculation.label) for each in self._computed if each.calculation)
        return any(label and label <= self._stems for label in labels)

    @property
    def is_telling(self) -> bool:
        """Whether it has a result that it would hardly have by chance, as it might a 5."""
        results = (said for said, fact in self._stated.items() if fact in self._results)
        return any(sum(map(str.isdigit, said.text.strip("0.,"))) > 1 for said in results)

    def _fact_for(self, said: Mention) -> Fact | None:
        """An operand as it is written goes before a result that only rounds to it."""
        exact = (x for x in self._operands if x.figure and worth(x.figure) == worth(said) is not None)
        fitting = [*exact, *self._candidates(said), *self._operands]
        fitting.sort(key=lambda fact: fact.operand is not None and fact.source.calculation is not None)
        return next((fact for fact in fitting if fact.bears_out(said, self._claim)), None)

    def _candidates(self, said: Mention | None = None) -> list[Fact]:
        """Of a query's rows, those that are named, and next to the figure if several are."""
        named = self._named(self._claim)
        if said and len({fact.start for fact in named}) > 1:
            parts = re.finditer(r"(?:(?! and |[,;] ).)+", self._claim)
            near = next((self._named(part[0]) for part in parts if part.end() >= said.end), [])
            named = near if near and "respectively" not in self._claim else named
        rows = {(fact.source.n, fact.start) for fact in named}
        queries = {n for n, _ in rows}
        results = reversed(self._results)  # the last step of a calculation is the likeliest
        return [x for x in results if x.source.n not in queries or (x.source.n, x.start) in rows]

    def _named(self, text: str) -> list[Fact]:
        """The words and years of the rows that have most of them in the text."""
        words = _stems(text)
        keys = (x for x in self._results if x.source.is_query and (not x.figure or _is_incidental(x.figure)))
        named = [fact for fact in keys if fact.stems and fact.stems <= words]
        if not any(isinstance(each, Date) for each in figures_of(text)):
            named += [x for x in self._results if x.month and re.search(rf"\b{x.month}\b", text)]
        held = {fact: set[str]().union(*(x.stems for x in named if x.start == fact.start)) for fact in named}
        return [fact for fact in named if not any(held[fact] < other for other in held.values())]

    def _rows_named(self) -> list[Fact]:
        """A claim without figures states a query's result if it names just the rows that were picked out."""
        named = self._named(self._claim)
        is_all = {(x.source.n, x.start) for x in named} == {(x.source.n, x.start) for x in self._results}
        is_picked = re.search(r"\b(?:WHERE|HAVING|LIMIT)\b", self._workings, re.IGNORECASE)
        return (
            named if is_all and is_picked and not self._said and _NOT.isdisjoint(tokens(self._claim)) else []
        )

    def _strays(self, start: int, end: int) -> list[Mention]:
        """The figures that are no result, operand, subtotal, constant or number of rows."""
        given = figures_of(self._workings)
        worked = ((each, each.calculation.subtotals) for each in self._computed if each.calculation)
        subtotals = [
            Fact(x, 0, 0, text, one) for x, texts in worked for text in texts for one in figures_of(text)
        ]
        rows = {
            len({x.start for x in self._results if x.source is each}) for each in self._used if each.is_query
        }
        return [
            said
            for said in self._said
            if start <= said.start < end
            and said not in self._stated
            and not (self._stated and any(each.bears_out(said) for each in subtotals))
            and not any(worth(said) == worth(each) and said.fits(each) for each in given)
            and not (isinstance(said, Quantity) and not said.unit and worth(said) in rows)
            and not (isinstance(said, Date) and any(map(said.fits, figures_of(self._periods))))
        ]

    @property
    def _periods(self) -> str:
        named = (fact.operand.period for fact in self._operands if fact.operand)
        return " | ".join([*named, self._question])

    def _faults(self, results: Sequence[Fact]) -> Iterator[tuple[Verdict, str]]:
        for start, end in _clauses(self._claim):
            stated = {said: fact for said, fact in self._stated.items() if start <= said.start < end}
            for said in self._strays(start, end) if stated else ():
                if not self._is_given_elsewhere(said):
                    yield "unsupported", f"{said.text} {NO_RESULT}"
            for said, fact in stated.items():
                if reason := directions.wrong_way(self._claim, said, fact, start, end) or self._wrong_year(
                    said, fact
                ):
                    yield "contradicted", reason
                if _NOT.intersection(tokens(self._claim[start : said.start])[-2:]) and not _hedge(said):
                    yield "contradicted", f"The result is {fact.text}."
        reason = directions.wrong_order(self._claim, self._stated)
        reason = reason or directions.wrong_comparison(self._claim, self._stated, self._results)
        if reason := reason or directions.wrong_rank(self._claim, results, self._results):
            yield "contradicted", reason
        yield from self._wrong_subject()

    def _is_given_elsewhere(self, said: Mention) -> bool:
        """In the question, or where the sources speak of the same thing. Not in an operand's other years."""
        if any(map(said.fits, figures_of(self._question))):
            return True
        search = ClaimSearch(self._claim, ["" if x in self._computed else x.text for x in self._sources])
        own = {self._span(fact)[:2] for fact in self._operands}
        return any(
            piece.stems & self._stems - _stems(said.text) - _TELLING
            and not (piece.header and any((piece.span.passage, at) in own for at in range(*piece.span[1:])))
            and any(map(said.fits, figures_of(piece.text)))
            for piece in search.ranked()[:10]
        )

    def _wrong_year(self, said: Mention, fact: Fact) -> str | None:
        """As in "$5 million in 2025". The same figure may stand in two years."""
        if not (named := _ITS_YEAR.match(self._claim, said.end)):
            return None
        years: set[int] = set()
        for twin in (each for each in (*self._operands, *self._results) if each.bears_out(said)):
            is_cell = twin.operand and not twin.source.calculation
            periods = [twin.operand.period] if is_cell and twin.operand else self._periods_of([twin.source])
            if not (periods and all(map(_years, periods))):
                return None
            years |= _years(" ".join(periods))
        if min(years) <= int(named[1]) <= max(years):
            return None
        return f"{fact.text} is the figure for {max(years)}, not for {named[1]}."

    def _periods_of(self, computed: Sequence[Source]) -> list[str]:
        """The column of each figure that they rest on."""
        numbers = with_operands((each.n for each in computed), self._sources)
        worked = {each.n: each.calculation for each in self._used if each.calculation and each.n in numbers}
        return [x.period for each in worked.values() for x in each.operands if x.n and x.n not in worked]

    def _wrong_subject(self) -> Iterator[tuple[Verdict, str]]:
        held = self._known | self._own | _TELLING | _stems(" ".join(each.text for each in self._sources))
        for name in mentions(self._claim):
            is_name = isinstance(name, Name) and (name.start or _OWNS.match(self._claim, name.end))
            if is_name and name.text[1:] and not _stems(name.text) <= held:
                yield "unsupported", f"The sources do not mention {name.text}."
        # Another row of an operand's table, as "net income" for a change in revenue.
        passages = [each.text for each in self._used if each not in self._computed]
        search = ClaimSearch(self._claim, passages)
        for piece in search.pieces if not self._strays(0, len(self._claim)) and not self.names_result else ():
            row = piece.cells[0][1] if piece.cells else ""
            if row and is_named(piece, search) and _stems(row) - self._own - _TELLING:
                yield "unsupported", f"The calculation does not use “{row}”."
        for label in (each.calculation.label for each in self._computed if each.calculation):
            if not self.names_result and (other := self._other_kind(label)):
                yield "unsupported", f"The calculation is of “{label}”, not of “{other}”."
        periods = self._periods_of(self._computed)
        is_dated = bool(periods) and all(map(_years, periods))
        around = (f"{each.document} {each.section} {each.text}" for each in self._used)
        years = _years(" ".join(periods if is_dated else [*around, self._question]))
        for start, end in _clauses(self._claim):
            if any(start <= said.start < end for said in self._stated):
                for year in map(int, YEAR.findall(self._claim[start:end])):
                    is_figure = any(str(year) in said.text for said in self._stated)
                    if not is_figure and not min(years, default=0) <= year <= max(years, default=0):
                        yield "unsupported", f"The result is not for {year}."

    def _other_kind(self, label: str) -> str | None:
        """Such as "gross margin", where the operating margin was calculated."""
        head = [word for word in tokens(re.split(r"[,(]", label)[0]) if word.isalpha()][-2:]
        kinds = {stems([noun])[0]: _stems(kind) for kind, noun in pairwise(head)}
        for kind, noun in pairwise(tokens(self._claim)):
            own = kinds.get(stems([noun])[0])
            is_new = kind.isalpha() and _stems(kind) - self._own - self._known - _TELLING
            if own and is_new and own.isdisjoint(self._stems):
                return f"{kind} {noun}"
        return None

    def _says_more(self, start: int, end: int) -> bool:
        new = {x for x in _stems(self._claim[start:end]) - self._known - self._own - _TELLING if x.isalpha()}
        stated = [said for said in self._stated if start <= said.start < end]
        if not stated and not self._named(self._claim[start:end]):
            return len(new) > 1 or bool(self._strays(start, end))
        new -= _stems(" ".join([*(said.text for said in stated), *(each.text for each in self._used)]))
        return len(new) > _MOST_NEW_WORDS

    def _span(self, fact: Fact) -> Span:
        return Span([each.n for each in self._sources].index(fact.source.n), fact.start, fact.end)

    def _judgement(self, verdict: Verdict, reason: str | None, facts: Sequence[Fact]) -> Judgement:
        score = None if verdict == "unchecked" else float(verdict == "supported")
        return Judgement(verdict, score, reason, tuple(dict.fromkeys(map(self._span, facts))), overlap=1.0)


def _stems(text: str) -> set[str]:
    return set(content_stems(tokens(text.replace("_", " "))))


def _clauses(claim: str) -> list[tuple[int, int]]:
    masked = ASIDE.sub(lambda aside: "_" * len(aside[0]), claim)
    edges = [0, *(edge for gap in _CLAUSE.finditer(masked) for edge in gap.span()), len(claim)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def _working(source: Source) -> str:
    if source.calculation:
        return re.sub(r"\[\d+\]", "", source.calculation.formula)
    return source.text[: source.result_start]


def _is_incidental(mention: Mention) -> bool:
    return isinstance(mention, Quantity) and (mention.is_year or mention.vague)


def _hedge(mention: Mention) -> str | None:
    return mention.hedge if isinstance(mention, Quantity) else None


def _years(text: str) -> set[int]:
    years = set(map(int, YEAR.findall(text)))
    return years | {year - 1 for year in years if _EARLY_END.search(text)}


def _is_rival(said: Mention, fact: Fact) -> bool:
    """A query's bare figure may be money, but is no rival of a share or a length of time."""
    is_bare = not fact.source.calculation and isinstance(fact.figure, Quantity) and not fact.figure.unit
    if is_bare and isinstance(said, Quantity) and said.unit and not currencies_in(said.text):
        return False
    return fact.figure is not None and type(said) is type(fact.figure) and not _is_incidental(fact.figure)


def _correction(said: Mention, rivals: Sequence[Fact]) -> str:
    """Any cell of a query's row may be the one that was meant."""
    first = rivals[0]
    row = [x for x in rivals[::-1] if x.source is first.source and x.start == first.start]
    given = " and ".join(f"{x.text} for “{x.heading}”" for x in row) if row[1:] else first.text
    return f"The {'calculation' if first.source.calculation else 'query'} gives {given}, not {said.text}."
