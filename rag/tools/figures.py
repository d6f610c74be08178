"""Which reports a question's figures should come from, and where their statements have them."""

import re
from collections.abc import Sequence

from rag.retrieval.glossary import Line
from rag.retrieval.search import LARGEST_OUTLINED
from rag.retrieval.statements import FinancialStatement, statements_in
from rag.tools.base import ToolContext
from rag.tools.focus.naming import years_in
from rag.tools.focus.profiles import Words, profile_of
from storage.documents import DocumentRecord
from storage.passages import PassageRecord

_PART_OF_A_YEAR = re.compile(r"(?<![^\W\d])(?:[QH][1-4]|quarter\w*|half)(?![^\W\d])", re.IGNORECASE)
_QUARTER = re.compile(r"(?<![^\W\d])([QH])([1-4])(?![^\W\d])", re.IGNORECASE)
_ORDINALS = ("first", "second", "third", "fourth")


def statements_of(context: ToolContext, record: DocumentRecord) -> dict[str, FinancialStatement]:
    search = context.kit.search
    if record.passages > LARGEST_OUTLINED:
        return {}
    return search.of_text("statements", record.served_id, lambda: statements_in(search.passages_of(record)))


def rows_for(context: ToolContext, record: DocumentRecord, lines: Sequence[Line]) -> list[PassageRecord]:
    """The passages with these lines. A statement that lacks its line comes whole, as it has another label."""
    statements, found = statements_of(context, record), list[PassageRecord]()
    for line in lines:
        if statement := statements.get(line.statement):
            is_vague = not any(other.name for other in lines if other.statement == line.statement)
            found += statement.passages if is_vague else statement.holding(line)[:2]
    return list({passage.id: passage for passage in found}.values())


def for_period(
    context: ToolContext, records: Sequence[DocumentRecord], question: str
) -> list[DocumentRecord]:
    """Of one company's reports, the best for each period that is asked about, or else the latest."""
    abouts = {record.id: context.kit.library.about(record) for record in records}
    years, quarters = years_in(question), _quarters(question)
    is_part = bool(_PART_OF_A_YEAR.search(question))

    def period(record: DocumentRecord) -> tuple[int, int]:
        """Its year, and its quarter if that is asked about."""
        about = abouts[record.id]
        year = max(years_in(about.period or about.date or record.name), default=0)
        return year, max(_quarters(about.period or "") & quarters, default=0)

    def fit(record: DocumentRecord) -> tuple[bool, bool, bool, int, int, int]:
        (year, quarter), own = period(record), abouts[record.id].period or ""
        covers = bool(own) and bool(_PART_OF_A_YEAR.search(own)) == is_part
        return year in years, bool(quarter), covers, year, max(_quarters(own), default=0), record.passages

    def names(record: DocumentRecord) -> frozenset[Words]:
        return profile_of(record.name, abouts[record.id]).names

    chosen: list[DocumentRecord] = []
    for record in sorted(records, key=fit, reverse=True):
        better = [period(each) for each in chosen if names(each) & names(record)]
        year, quarter = period(record)
        is_other_year = year in years and year not in dict(better)
        is_other_quarter = (
            quarter and (year, quarter) not in better and (year in years or year in dict(better))
        )
        if not better or is_other_year or is_other_quarter:
            chosen.append(record)
    return chosen


def _quarters(text: str) -> set[int]:
    """The last of a half-year stands for it."""
    found = {int(number) * (2 if kind in "hH" else 1) for kind, number in _QUARTER.findall(text)}
    return found | {n for n, word in enumerate(_ORDINALS, start=1) if f"{word} quarter" in text.lower()}
