"""The tables of a document that has been read, with a type for each column."""

import re
import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import chain, islice, pairwise, repeat, zip_longest

from rag.reading.blocks import Reading
from rag.reading.tables.captions import currency_of, holds_for, scale_of
from rag.reading.tables.model import SAMPLE_ROWS, DocumentTable, tables_of
from rag.reading.tables.totals import Amounts, Totals, find_totals, is_named_a_total
from rag.reading.tables.values import CURRENCY, Typed, decimal_comma, typed, value_of
from rag.text.language import word_set
from rag.text.wording import count
from rag.tools.tables import words

MOST_NAMED = 4  # rows, in a note
GROUP = "Group"  # the column that sub-headings, or a pivot table's groups, become
LONGEST_VALUE = 120  # characters; a longer cell is prose, which nobody names in a question
PROSE = 60  # characters a cell, on average
IDENTIFYING = word_set("id no nr number num code name key ref")
_LABELS = IDENTIFYING | word_set("year season month quarter week rank position place zip postcode phone sku")
BRACKETS = re.compile(r"\(.{0,300}?\)|\[.{0,300}?\]")
_YEAR = re.compile(r"(?:19|20)\d\d")
_LIST_MARK = re.compile(r"[,;/()]")


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    name: str  # in SQL
    cells: Typed
    scale: str = ""  # such as "million"

    @property
    def sql(self) -> str:
        return f'"{self.name}"'

    @cached_property
    def words(self) -> list[str]:
        return words.name_words(BRACKETS.sub(" ", self.title)) or words.name_words(self.title)

    @cached_property
    def is_measure(self) -> bool:
        """Whether it holds amounts, rather than numbers that name something."""
        return self.cells.kind == "number" and names_amounts(self.words)

    @property
    def is_money(self) -> bool:
        return self.is_measure and bool(CURRENCY.search(f"{self.cells.unit} {self.title}"))

    @cached_property
    def is_unique(self) -> bool:
        filled = [value for value in self.cells.values if value]
        return len(set(filled)) == len(filled)

    @property
    def is_key(self) -> bool:
        """Whether a number in it names one row."""
        return self.cells.kind == "number" and self.is_unique

    @cached_property
    def has_lists(self) -> bool:
        return any(value and re.search(r"[,;&]| and ", value) for value in self.cells.values)

    @cached_property
    def has_full_names(self) -> bool:
        values = [value for value in self.cells.values[:SAMPLE_ROWS] if value]
        return bool(values) and all(1 < len(each.split()) < 4 and each.istitle() for each in values)

    @cached_property
    def index(self) -> dict[str, list[str]]:
        """The text values by their words, and by each item of a list such as "Lyon, France"."""
        index = defaultdict(list)
        for value in dict.fromkeys(self.cells.values) if self.cells.kind == "text" else ():
            if value and len(value) <= LONGEST_VALUE:
                for key in {words.key(part) for part in {value, *_LIST_MARK.split(value)}}:
                    index[key].append(value)
        return dict(index)

    @property
    def notes(self) -> list[str]:
        notes = [f"“{self.title}” {self.cells.assumed}"] if self.cells.assumed else []
        if skipped := self.cells.unreadable:
            notes.append(
                f"Skipped {count(len(skipped), 'cell')} of “{self.title}” that could not be read as a "
                f"{self.cells.kind}, such as “{skipped[0][:40]}”."
            )
        return notes


@dataclass(frozen=True, eq=False)
class Sheet:
    title: str  # of the worksheet and the table; empty for most CSV files
    columns: list[Column]
    rows: int
    totals: list[str]  # the labels of the rows that were left out
    doubtful: dict[int, str]  # rows that were kept though they may be totals, by their place
    table: DocumentTable
    kept: Sequence[int]  # where each row is in `table`

    @property
    def is_statement(self) -> bool:
        """Whether its columns are periods. Its rows are then different measures, and not items of a list."""
        return any(_YEAR.search(column.title) for column in self.columns if column.cells.kind == "number")

    @cached_property
    def has_prose(self) -> bool:
        samples = (each.cells.values[:SAMPLE_ROWS] for each in self.columns)
        return any(sum(len(cell or "") for cell in cells) > PROSE * len(cells) for cells in samples)

    @property
    def notes(self) -> list[str]:
        if not self.totals:
            return []
        names = ", ".join(
            f"“{label}”" if label else "one without a label" for label in self.totals[:MOST_NAMED]
        )
        more = " and others" if self.totals[MOST_NAMED:] else ""
        return [f"Left out {count(len(self.totals), 'summary row')}: {names}{more}."]


class Sheets:
    """A document's tables. Each is typed when it is first needed, since a report has a hundred."""

    def __init__(self, reading: Reading) -> None:
        self._tables = tables_of(reading)
        self._typed = cache(partial(to_sheet, usual_comma=reading.decimal_comma))
        self._typing = threading.Lock()  # a question that is asked again must not begin the work again
        self.cell_count = sum(map(_most_cells, self._tables))

    @property
    def is_typed(self) -> bool:
        return self._typed.cache_info().currsize == len(self._tables)

    def all(self) -> list[Sheet]:
        return self._with_rows(self._tables)

    def overlapping(self, start: int, end: int) -> list[Sheet]:
        """Those with a part in this span of the document's text."""
        return self._with_rows(
            each for each in self._tables if each.start < end and start < each.rows[-1].end
        )

    def _with_rows(self, tables: Iterable[DocumentTable]) -> list[Sheet]:
        with self._typing:
            return [sheet for sheet in map(self._typed, tables) if sheet.rows]


def _most_cells(table: DocumentTable) -> int:
    """Of its sheet, which is as wide as its widest row and may gain the column of groups."""
    widest = max(row.text.count("|") + 1 for row in table.rows)
    return len(table.rows) * (max(widest, len(table.columns)) + 1)


def vocabulary(reading: Reading) -> tuple[frozenset[str], frozenset[str]]:
    """The words of the titles and headers, and those of the first rows. It types nothing, so it is quick."""
    named: set[str] = set()
    held: set[str] = set()
    for table in tables_of(reading):
        named.update(words.name_words(" ".join([table.title, *table.columns])))
        rows = [*table.sub_headings, *table.rows[:SAMPLE_ROWS]]
        held.update(words.key(" ".join(row.text for row in rows)[:10_000]).split())
    return frozenset(named), frozenset(word for word in held if word.isalpha())


def sql_name(title: str, taken: set[str], otherwise: str, copies: int = 1) -> str:
    """Adds it to `taken`. `copies` is the number to begin with, if the lower ones are known to be taken."""
    base = "_".join(re.findall(r"[^\W_]+", title.lower().replace("%", " percent")))[:40] or otherwise
    base = f"{otherwise}_{base}" if base[0].isdigit() else base
    name = f"{base}_{copies}" if copies > 1 else base
    while name in taken:
        copies += 1
        name = f"{base}_{copies}"
    taken.add(name)
    return name


def names_amounts(title: Sequence[str]) -> bool:
    return bool(title) and (title[-1] not in _LABELS or bool({"per", "of"} & set(title)))


def to_sheet(table: DocumentTable, usual_comma: bool = False) -> Sheet:
    """Without its totals. `usual_comma` is how to read 45.000, if none of its figures tells."""
    cells = [row.cells for row in table.rows]
    width = max(len(table.columns), *map(len, cells))
    names = chain(table.columns, repeat(""))
    titles = [name or f"Column {place}" for place, name in zip(range(1, width + 1), names, strict=False)]
    shown, stored = _by_column(cells, width), _by_column([row.values for row in table.rows], width)
    typed_in = (
        cell
        for each in zip(shown, stored, strict=True)
        for cell, value in islice(zip(*each, strict=True), SAMPLE_ROWS)
        if not value
    )
    comma = decimal_comma(typed_in)
    comma = comma if comma is not None else usual_comma or None

    def column(place: int, rows: Sequence[int]) -> Typed:
        return typed(
            [shown[place][at] for at in rows], comma, [stored[place][at] for at in rows], titles[place]
        )

    every = range(len(cells))
    sample = [at for at in every[:SAMPLE_ROWS] if not any(map(is_named_a_total, cells[at]))] or every
    kinds = [column(place, sample) for place in range(width)]
    amounts = [
        at
        for at in range(width)
        if kinds[at].kind == "number" and names_amounts(words.name_words(titles[at]))
    ]
    lines = _lines(table, shown, stored, amounts, bool(comma)) if amounts else []
    totals = find_totals(lines) if amounts else Totals()
    kept = [at for at in every if at not in totals.certain]
    taken = {"rowid"}
    columns = [_column(title, column(place, kept), table, taken) for place, title in enumerate(titles)]
    groups = [totals.groups.get(at, table.rows[at].group) for at in kept]
    if any(groups):
        columns.append(Column(GROUP, sql_name(GROUP, taken, "column"), typed(groups)))
    doubtful = {bisect_left(kept, at): lines[at].label for at in totals.doubtful}
    left_out = [lines[at].label for at in sorted(totals.certain)]
    return Sheet(table.title, columns, len(kept), left_out, doubtful, table, kept)


def _by_column(rows: Sequence[Sequence[str]], width: int) -> list[Sequence[str]]:
    columns: list[Sequence[str]] = list(zip_longest(*rows, fillvalue=""))
    return columns + [[""] * len(rows)] * (width - len(columns))


def _lines(
    table: DocumentTable,
    shown: Sequence[Sequence[str]],
    stored: Sequence[Sequence[str]],
    amounts: Sequence[int],
    comma: bool,
) -> list[Amounts]:
    @cache
    def figure(cell: str, value: str) -> float | None:
        return None if (found := value_of(cell, value, comma)) is None else float(found)

    figures = zip(*(map(figure, shown[place], stored[place]) for place in amounts), strict=True)
    # "Total" may stand in a first column of numbers.
    labels = [cells for place, cells in enumerate(shown) if place not in amounts] or [
        [cell if is_named_a_total(cell) else "0" for cell in shown[0]]
    ]
    starts = [True, *(row.group != above.group for above, row in pairwise(table.rows))]
    summaries = (row.is_summary for row in table.rows)
    return list(map(Amounts, zip(*labels, strict=True), figures, summaries, starts))


def _column(title: str, cells: Typed, table: DocumentTable, taken: set[str]) -> Column:
    is_scaled = cells.kind == "number" and cells.unit != "%" and not cells.is_rescaled and "%" not in title
    is_inherited = is_scaled and bool(table.unit) and not scale_of(title) and holds_for(table.unit, title)
    if is_inherited:
        # Only the author knows which columns a caption speaks of, unless they are periods.
        assumed = "" if _YEAR.search(title) else f"was taken to be in the table's unit, “{table.unit}”."
        cells = replace(cells, unit=cells.unit or currency_of(table.unit), assumed=cells.assumed or assumed)
    scale = table.scale if is_inherited else scale_of(title) if is_scaled else ""
    return Column(title, sql_name(title, taken, "column"), cells, scale)
