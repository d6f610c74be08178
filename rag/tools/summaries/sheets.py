"""Says what a sheet holds: its size and columns, and the range or the usual values of each."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from rag.text.wording import count
from rag.tools.quotes import Quote
from rag.tools.tables.sheets import Column, Sheet
from rag.types import Passage, Source

MOST_COLUMNS, MOST_VALUES, FEW_ROWS = 12, 5, 8


def describe(sheet: Sheet, passages: Sequence[Passage]) -> list[Quote]:
    """Worked out from every row, and cited to the first. A short table or a statement is quoted."""
    table = sheet.table

    def said_at(place: int, text: str) -> Quote:
        row = table.rows[place]
        passage = next((each for each in passages if each.start <= row.start < each.end), passages[0])
        start = max(passage.text.find(row.text), 0)
        return Quote(Source(**dict(passage), n=0), start, min(start + len(row.text), len(passage.text)), text)

    names = ", ".join(column.title for column in sheet.columns)
    size = said_at(0, f"{count(sheet.rows, 'row')}, with the columns {names}.")
    if len(table.rows) <= FEW_ROWS or sheet.is_statement:
        totals = [at for at, row in enumerate(table.rows) if at not in sheet.kept and table.rows[FEW_ROWS:]]
        places = (totals or range(len(table.rows)))[:FEW_ROWS]
        return [size, *(said_at(at, table.say(table.rows[at])) for at in places)]
    lines = ((column.title, _range_of(column)) for column in sheet.columns[:MOST_COLUMNS])
    return [size, *(said_at(0, f"{title}: {text}.") for title, text in lines if text)]


def _range_of(column: Column) -> str:
    """No sum is given, as that of prices or ages means nothing."""
    cells = column.cells
    values = [value for value in cells.values if value]
    if not values:
        return ""
    if column.is_measure and not cells.is_rescaled:
        low, high = (f"{pick(map(Decimal, values)):,f}" for pick in (min, max))
        return " ".join(filter(None, [f"from {low} to {high}", column.scale, cells.unit]))
    if cells.kind == "date":
        return f"from {min(values)} to {max(values)}"
    usual = Counter(values).most_common()
    if cells.kind != "text" or column.is_unique:
        return ""
    named = ", ".join(f"{value[:60]} ({count(times, 'row')})" for value, times in usual[:MOST_VALUES])
    return named + (f" and {len(usual) - MOST_VALUES:,} more" if usual[MOST_VALUES:] else "")
