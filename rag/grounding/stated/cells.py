"""A table's figures as places: each with its row, sub-heading, column, period and scale."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rag.figures.words import ASIDE
from rag.grounding.mentions import Mention, Quantity
from rag.grounding.stated.phrases import figures_in, periods_in, values_in
from rag.grounding.stated.places import Cell, Place, in_prose
from rag.grounding.stated.vocabulary import CHANGE, MOVES, Words, naming, quarters, synonyms, union
from rag.reading.tables.captions import holds_for, scale_of
from rag.reading.tables.model import DocumentTable, TableRow
from rag.reading.tables.rows import kind_of
from rag.text.units import SCALES, currencies_in

_OWNERS = re.compile(r"attributable to (?!non|minor|redeem).*", re.IGNORECASE)  # which people leave unsaid
_COUPON = re.compile(r"\d ?%")  # "4.5% notes" are amounts
_LONGEST_CELL = 3  # words beside its figure; a longer one is read as a sentence
_CAPTION = 300  # characters above a table


class Table:
    def __init__(self, table: DocumentTable, passage: str, heading: str, foreign: bool) -> None:
        self._start, self._passage, self._title, self._foreign = (
            table.start,
            passage,
            naming(heading),
            foreign,
        )
        above = passage[max(table.start - _CAPTION, 0) : table.start].rstrip().split("\n")[-3:]
        caption = " ".join(line.rpartition(". ")[2] for line in above if "|" not in line)
        self._near = naming(" ".join([caption, *table.columns[:1]]))
        self._lines, self._unit = synonyms(f"{heading} {caption}"), table.unit or " ".join(above)
        self._rows = dict(_named_rows(table))
        self._labels = Counter(cells[0][1] for cells in self._rows.values())
        names = {name for cells in self._rows.values() for name, _ in cells}
        self._of_column = {name: periods_in(name) for name in names}
        self._of_row = {row: periods_in(x[0][1]) or periods_in(row.group) for row, x in self._rows.items()}
        dated = self._of_column.values() if any(self._of_column.values()) else self._of_row.values()
        self._years = frozenset(period.year for periods in dated for period in periods)

    def places(self) -> Iterator[Place]:
        for row, cells in self._rows.items():
            label, span = cells[0][1].rstrip(":"), (row.start, row.end)
            words = naming(" ".join([row.group, label, *(x for _, x in cells[1:] if x[:1].isalpha())]))
            for at, (name, text) in enumerate(cells):
                found = values_in(text, self._foreign) if at or any(map(str.isdigit, text)) else []
                beside = text[: found[0].start] + text[found[0].end :] if found else ""
                if at and len(found) == 1 and len(beside.split()) <= _LONGEST_CELL:
                    yield self._place(row, at, found[0], words | naming(beside))
                elif found:
                    figures = figures_in(text, label, self._foreign)
                    yield from in_prose(figures, self._passage, span, f"{row.text} {name}", self._title)

    def _place(self, row: TableRow, at: int, mention: Mention, words: Words) -> Place:
        name = self._rows[row][at][0]
        words |= naming(name) | self._column_words(name)
        if self._of_column[name]:
            words |= {str(each.year) for each in self._of_row[row]}  # as in "Notes due 2026"
            if isinstance(mention, Quantity) and mention.is_year:
                mention = replace(mention, text=f"{mention.written:,.0f}")  # it only looks like a year
        place = Place(mention, self._passage, (row.start, row.end), row.text, words, self._near, self._title)
        periods = self._of_column[name] or self._of_row[row]
        named = synonyms(self._label(row))  # "Purchases of property and equipment" is of the first line alone
        lines = self._lines | synonyms(row.group) | dict.fromkeys(list(named)[:1], union(named.values()))
        return replace(
            place,
            periods=periods,
            quarters=quarters(name),
            lines=lines | synonyms(name),
            cell=self._cell(row, at),
        )

    def _cell(self, row: TableRow, at: int) -> Cell:
        label, (name, text) = self._label(row), self._rows[row][at]
        key = naming(_OWNERS.sub("", ASIDE.sub(" ", label))) or naming(label)
        key = frozenset() if label.isdigit() else key
        if self._labels[label] > 1 or not key:
            key |= naming(ASIDE.sub(" ", row.group))
        heads = _COUPON.sub("", f"{row.group} {label}")
        # A figure per share has no scale. The shares that it is computed from have.
        is_scaled = holds_for(self._unit, name) and (holds_for("", heads) or "shares" in label.lower())
        scale = scale_of(name) or scale_of(label) or (is_scaled and scale_of(self._unit))
        is_rate = "%" in f"{text} {heads} {name}" or "percent" in f"{label} {name}".lower()
        needs_group = len(label.split()) < 3 and not naming(row.group) <= naming(label)
        return Cell(
            table=self._start,
            column=at,
            name=(label.rstrip(":") or "Total") + f" ({row.group})" * needs_group,
            heading=name,
            label=key | self._column_words(name),
            years=self._years,
            scale=SCALES[scale] if scale else None if is_scaled else 1.0,
            is_rate=is_rate or (False if currencies_in(text) else None),
            is_bracketed=text.lstrip("$€£¥ ").startswith("("),
        )

    def _label(self, row: TableRow) -> str:
        """A record's running number does not name it."""
        first, *rest = (cell for _, cell in self._rows[row])
        return next((x for x in rest[:1] if x[:1].isalpha()), first) if kind_of(first) == "number" else first

    def _column_words(self, name: str) -> Words:
        words = naming(ASIDE.sub(" ", name))
        words = frozenset(word for word in words if not (self._of_column[name] and word.isdigit()))
        return words - MOVES | {CHANGE} if words & MOVES else words


def _named_rows(table: DocumentTable) -> Iterator[tuple[TableRow, list[tuple[str, str]]]]:
    """A first row of years names the columns too."""
    years: list[str] = []
    for row in table.rows:
        cells = table.named_cells(row)
        filled = [cell for _, cell in cells[1:] if cell]
        if row is table.rows[0] and len(filled) > 1 and all(kind_of(cell) == "year" for cell in filled):
            years = row.cells
            continue
        if len(years) == len(cells):
            cells = [
                (f"{name} {year}".strip(), cell) for (name, cell), year in zip(cells, years, strict=True)
            ]
        yield row, cells
