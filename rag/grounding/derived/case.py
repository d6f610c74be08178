"""A claim with what may be worked from: its sources, and the figures of the text that they bear out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rag.figures.words import key_of, words_of, years_of
from rag.grounding.derived.clauses import Clause, Figure, clauses_of, quantities_in
from rag.grounding.derived.series import Series, Tables
from rag.grounding.derived.values import SCALES, Value, dimension
from rag.grounding.evidence import ClaimSearch, Span
from rag.grounding.findings import Context, Finding
from rag.grounding.mentions import Mention, Quantity, mentions
from rag.text.words import stems_of

MOST_FIGURES = 20  # a claim with more is a list, and its pairs would take long


@dataclass(frozen=True, eq=False)
class Given:
    """A figure of the text that is borne out."""

    figure: Figure
    value: Value
    rows: Sequence[tuple[Series, int | None]] = ()  # that have it, and in which year


class Case:
    def __init__(
        self,
        claim: str,
        search: ClaimSearch,
        passages: Sequence[str],
        context: Context,
        stated: Sequence[Finding],
        tables: Tables,
        solve: Callable[[str], "Case"],
    ) -> None:
        """`solve` checks another claim of the text against the same passages."""
        self.claim, self.search, self.passages, self.context = claim, search, passages, context
        self.stated, self.tables, self.solve = stated, tables, solve
        self.mentions = mentions(claim)
        self.clauses = list(clauses_of(claim)) if len(quantities_in(claim)) <= MOST_FIGURES else []
        self.figures = [figure for clause in self.clauses for figure in clause.figures]
        self.results: dict[Figure, Given] = {}  # the figures that have been recomputed

    def finding_on(self, said: Mention) -> Finding | None:
        return next((x for x in self.stated if x.start < said.end and said.start < x.end), None)

    def is_stated(self, said: Mention) -> bool:
        return bool((found := self.finding_on(said)) and found.verdict == "supported" and found.evidence)

    @cached_property
    def _quoted(self) -> dict[Figure, Given]:
        found = ((each, self.finding_on(each.said)) for each in self.figures if self.is_stated(each.said))
        quoted = {figure: self._given(figure, finding.evidence) for figure, finding in found if finding}
        # The "four" of "four payments" is left to the entailment model.
        counts = (x for x in self.figures if x.said.text.isalpha() and not self.finding_on(x.said))
        return {
            each: Given(each, value_of(each.said)) for each in counts if each.next_words[:1] != ["times"]
        } | quoted

    def repeats_lead_in(self, figure: Figure) -> bool:
        """An item's claim begins with its lead-in, which has a verdict of its own."""
        leads = (each.rstrip(".") for each in self.context.before)
        return any(
            self.claim.startswith(each) and figure.said.end <= len(each) < len(self.claim) - 1
            for each in leads
        )

    def open_figures(self) -> list[Figure]:
        return [x for x in self.figures if x not in self.results and not self.is_stated(x.said)]

    def add_result(self, figure: Figure, result: Value) -> None:
        """It becomes an operand, as the text writes it."""
        own = value_of(figure.said)
        is_exact = abs(own.number) / 2 < abs(result.number) < 2 * abs(own.number)  # in the same scale
        number = math.copysign(result.number, own.number) if is_exact else own.number
        self.results[figure] = Given(
            figure,
            replace(
                result,
                number=number,
                rounded=own.rounded,
                shown=own.shown,
                unit=own.unit,
                scale=own.scale,
                count=1,
                way=None,
            ),
        )

    def givens(self, clause: Clause | None = None) -> list[Given]:
        known = self._quoted | self.results
        return [known[each] for each in (clause.figures if clause else self.figures) if each in known]

    @cached_property
    def neighbours(self) -> list["Case"]:
        """The claims that may hold operands, the likeliest first. A list's lead-in is among them."""
        before, after = self.context.before, self.context.after
        lead_in = [each for each in before if quantities_in(each) and not _is_alike(each, self.claim)][-1:]
        texts = dict.fromkeys([*after[:1], *before[-1:], *lead_in, *before[-2:-1], self.context.question])
        return [self.solve(each) for each in texts if quantities_in(each)]

    @cached_property
    def idle(self) -> frozenset[str]:
        """The stems of its figures, and of the name of its document."""
        texts = [*self.context.subject, *(each.said.text for each in self.figures)]
        return stems_of(" ".join(texts))

    def years(self, clause: Clause) -> list[int]:
        """Of which it speaks, if only by what stands before it."""
        texts = (clause.text, self.claim, *self.context.before[-1:], self.context.question)
        years = sorted(next(filter(None, (years_of(words_of(each)) for each in texts)), []))
        if len(years) == 1 and f"since {years[0]}" in " ".join(clause.words).replace(" fy ", " "):
            held = (entry.year for grid in self.tables.grids for entry in grid.entries if entry.year)
            years = sorted({*years, max(held, default=years[0])})
        return years

    def text_at(self, span: Span) -> str:
        return self.passages[span.passage][span.start : span.end]

    def _given(self, figure: Figure, spans: tuple[Span, ...]) -> Given:
        said, texts = figure.said, [self.text_at(each) for each in spans]
        value = value_of(said, spans, " ".join(texts))
        exact = (unrounded(said, each.written * each.scale) for text in texts for each in quantities_in(text))
        if number := min(filter(None, exact), key=lambda x: abs(x - said.written * said.scale), default=None):
            value = replace(
                value, number=math.copysign(number * (said.unit.size if said.unit else 1), value.number)
            )
        rows = [
            (self.tables.by_size(series), entry.year)
            for entry, grid in (self.tables.at(spans) if any("|" in each for each in texts) else ())
            if unrounded(said, abs(float(entry.value or 0))) and figure.year in (None, entry.year)
            for series in self.tables.of_rows(grid, [entry.row])
            if entry in series.entries
        ]
        if rows:
            cell = rows[0][0].values[rows[0][1]]
            value = replace(value, name=cell.name, stems=cell.stems, years=cell.years)
            if said.scale == 1 and abs(value.number) * (cell.scale or 1) == abs(
                cell.number
            ):  # as it is printed
                number = math.copysign(cell.number, value.number)
                value = replace(
                    value, number=number, rounded=value.rounded * (cell.scale or 1), scale=cell.scale
                )
        return Given(figure, replace(value, years=frozenset([figure.year])) if figure.year else value, rows)


def _is_alike(one: str, other: str) -> bool:
    """As two rows of a table are."""
    return one.split()[:1] == other.split()[:1]


def value_of(said: Quantity, spans: tuple[Span, ...] = (), source: str = "") -> Value:
    size = said.unit.size if said.unit else 1.0
    number = said.written * said.scale * size * (-1 if said.negative else 1)
    return Value(
        number, number, said.text, dimension(said), said.scale * size, "", spans, frozenset(key_of(source))
    )


def unrounded(said: Quantity, printed: float) -> float | None:
    """The source's figure in ones, if the claim's is that one."""
    near = (printed * scale for scale in SCALES)
    return next((x for x in near if abs(x / said.scale - said.written) <= said.step / 2 + 1e-9), None)
