"""Which reports a question's figures should come from, and where their statements have them."""

import re
from collections.abc import Sequence

from rag.retrieval.glossary import Line
from rag.retrieval.search import LARGEST_OUTLINED
from rag.retrieval.statements import FinancialStatement, statements_in
from rag.tools.base import ToolContext
from rag.tools.focus.naming import years_in
from storage.documents import DocumentRecord
from storage.passages import PassageRecord

_PART_OF_A_YEAR = re.compile(r"(?<![^\W\d])(?:[QH][1-4]|quarter\w*|half)(?![^\W\d])", re.IGNORECASE)


def statements_of(context: ToolContext, record: DocumentRecord) -> dict[str, FinancialStatement]:
    search = context.kit.search
    if record.passages > LARGEST_OUTLINED:
        return {}
    return search.remembered(
        ("statements", record.served_id), lambda: statements_in(search.passages_of(record))
    )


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
    """Of one company's reports, the best for each year that is asked about, or else the latest."""
    abouts = {record.id: context.kit.library.about(record) for record in records}
    asked, is_part = years_in(question), bool(_PART_OF_A_YEAR.search(question))

    def year(record: DocumentRecord) -> int:
        about = abouts[record.id]
        return max(years_in(about.period or about.date or record.name), default=0)

    def fit(record: DocumentRecord) -> tuple[bool, bool, int, int]:
        period = abouts[record.id].period or ""
        covers = bool(period) and bool(_PART_OF_A_YEAR.search(period)) == is_part
        return year(record) in asked, covers, year(record), record.passages

    chosen: list[DocumentRecord] = []
    for record in sorted(records, key=fit, reverse=True):
        names = {name.casefold().split()[0] for name in abouts[record.id].names if name.strip()}
        better = [
            x
            for x in chosen
            if any(name.casefold().split()[:1] == [n] for name in abouts[x.id].names for n in names)
        ]
        if not better or (year(record) in asked and year(record) not in map(year, better)):
            chosen.append(record)
    return chosen
