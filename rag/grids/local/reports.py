"""Cells from a company's report: its figures for its own period, its auditor and its headcount."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from rag.errors import InvalidInput
from rag.grids.local.document import Document
from rag.grids.local.fields import Field
from rag.grids.local.outcomes import filled
from rag.grids.local.picking import Picked
from rag.grids.local.statements import Statement
from rag.grids.types import Cell
from rag.grids.values import Amount, normalised, values_in
from rag.library.documents import to_passage
from rag.tools.arithmetic import Uncertain, problem_of, solve
from rag.tools.arithmetic.sources import grids_for
from rag.tools.base import EvidenceList
from rag.tools.figures import statements_of
from rag.tools.focus.naming import years_in
from rag.tools.quotes import Quote, quotes_in
from rag.tools.quotes.clauses import has_one, spaced
from rag.types import Column, Source

REPORTS = ("annual report", "quarterly report", "earnings release")
MOST_COUNTED = 5  # statements, by the reader

_OWN_PERIOD = re.compile(
    r" (?:for|in|at|during|as of|as at) (?:the |this )?(?:end of (?:the )?)?"
    r"(?:(?:latest|current|most recent|fiscal|financial|reporting) ){0,2}(?:year|period)(?:[ -]end)?$"
)
_COSTS = "expense, cost, purchase, repurchase, paid, expenditure"
_EITHER_WAY = "income, benefit, gain, earnings, loss, proceeds, accrued, prepaid, deferred, change"
_NOT_OURS = "noncontrolling, non controlling, minority, received, tax, subsidiar"


def own_year(document: Document) -> int | None:
    return max(years_in(document.about.period or ""), default=None) if is_a_report(document) else None


def is_a_report(document: Document) -> bool:
    return document.about.kind in REPORTS


def is_current(document: Document, question: str, statement: Statement) -> bool:
    """A report also goes through the years before."""
    year, said = own_year(document), years_in(statement.text)
    return not (year and said) or bool(years_in(question)) or max(said) >= year


def of_its_period(document: Document, question: str) -> str:
    if document.about.kind != "annual report" or years_in(question) or not (year := own_year(document)):
        return question
    return f"{_OWN_PERIOD.sub('', question.rstrip('?. '))} in {year}?"


def as_a_size(value: str, row: Statement) -> str:
    """Some statements print their costs in brackets, and others do not."""
    label = spaced(row.text.partition(" — ")[0].rpartition(" › ")[2])
    return value.removeprefix("-") if has_one(label, _COSTS) and not has_one(label, _EITHER_WAY) else value


def computed(document: Document, column: Column, question: str) -> Cell | None:
    """Such as a margin or growth."""
    context = replace(document.context, evidence=EvidenceList())
    with suppress(Uncertain, InvalidInput):
        result = solve(context, problem) if (problem := problem_of(context, question)) else None
        worked = [each.calculation for each in result.sources if each.calculation] if result else []
        if result and (working := next((each for each in worked if each.result == result.value), None)):
            sources = {each.n: each for each in result.sources if not each.calculation}
            rows = [_line_at(sources[x.n], x.start) for x in working.operands if x.n in sources]
            reason = re.sub(r" ?\[\d+\]", "", working.line)
            cell = filled(normalised(column, working.result), rows) if rows else None
            return cell and cell.model_copy(update={"reason": reason})
    return None


def period_end(document: Document) -> Picked | None:
    """The date of a report that is no filing may be that of its publication."""
    for passage in document.passages:
        for found in values_in(Column(type="date"), passage.text) if "ended" in passage.text.lower() else ():
            before = passage.text[max(found.start - 12, 0) : found.start].lower()
            if "ended" in before and found.value == document.about.date:
                return Picked(found.value, _line_at(Source(**dict(passage), n=0), found.start))
    return None


def repeated_name(document: Document, field: Field) -> Picked | None:
    found = [
        (match, passage)
        for passage in document.passages
        for match in re.finditer(field.pattern, passage.text)
        if has_one(spaced(f"{passage.section} {passage.text}"), field.has)
    ]
    counts = Counter(match[0].casefold() for match, _ in found).most_common()
    if not counts:
        return None
    name, most = counts[0]
    match, passage = min((x for x in found if x[0][0].casefold() == name), key=lambda x: x[0][0].isupper())
    rivals = (
        other for other, times in counts if name not in other and other not in name and 3 * times > most
    )
    doubt = next((f"It may be {other.upper()} instead." for other in rivals), None)
    return Picked(match[0], _line_at(Source(**dict(passage), n=0), match.start()), doubt)


def whole_count(document: Document, field: Field) -> Picked | None:
    """The largest that the reader takes for an answer, since the others are those of parts."""
    if not (reader := document.context.kit.encoders.reader()):
        return None
    near = (each.statement for each in document.nearest(field.wording) if not each.statement.quote.said)
    likely = [x for x in near if has_one(spaced(x.text), field.has) and is_current(document, "", x)]
    counts = []
    for statement in likely[:MOST_COUNTED]:
        found = [(x, Amount.stored(x.value)) for x in values_in(Column(type="number"), statement.text)]
        margins = reader.margins(field.count, statement.text, [(x.start, x.end) for x, _ in found])
        counts += [
            (amount.number, margin, Picked(each.value, statement))
            for (each, amount), margin in zip(found, margins, strict=True)
            if amount and not amount.unit and margin > 0
        ]
    if not counts:
        return None
    largest, likeliest = (max(counts, key=lambda each: each[by])[2] for by in (0, 1))
    is_sure = largest.value == likeliest.value or largest.statement is likeliest.statement
    return largest._replace(doubt=None if is_sure else f"It may be {likeliest.value} instead.")


def cash_flow(document: Document, field: Field) -> Picked | None:
    """A row with a figure for the report's own year."""
    context, record = document.context, document.record
    flows = [
        x for name, each in statements_of(context, record).items() if "cash" in name for x in each.passages
    ]
    for entry in (each for grid in grids_for(context, record, ())[0] for each in grid.entries):
        if entry.value and entry.year == own_year(document) and entry.passage in flows:
            words = spaced(entry.row.text)
            if all(has_one(words, group) for group in field.row) and not has_one(words, _NOT_OURS):
                source = Source(**dict(to_passage(entry.passage, record)), n=0)
                return Picked("yes", _line_at(source, entry.span[0]))
    return None


def _line_at(source: Source, place: int) -> Statement:
    """The sentence or row, or else the line."""
    own = next((each for each in quotes_in(source) if each.start <= place < each.end), None)
    end = f"{source.text}\n".index("\n", place)
    return Statement(own or Quote(source, source.text.rfind("\n", 0, place) + 1, end))
