"""A document's figures, each with its row, its column, its year and its place in a passage."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from rag.figures.words import ASIDE, key_of, words_of, years_of
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.captions import find_scale
from rag.reading.tables.model import TableRow, ends_group, is_a_result
from rag.reading.tables.rows import has_cells, kind_of
from rag.reading.tables.totals import is_named_a_total
from rag.reading.tables.values import decimal_comma, number
from storage.passages import PassageRecord

MOST_ROWS = 120  # a longer table is a list of records, which the table route queries
_WHOLE_YEAR = re.compile(
    r"(?:for the |as of ?/ ?)?(?:fiscal )?years? end\w{0,3} (?:\w{1,9},? ){0,2}\d{4}", re.IGNORECASE
)
_UNIT = re.compile(r"(?<=\d) (?:[$€£¥] ?(?:['’]?000s?|k|m|bn)?|['’]000s?|Number|No\.)$")
FEW_TABLES = 3  # in a document, whose text is then about them
_RULE = re.compile(r"^\| ?:?--", re.MULTILINE)
_FOOTNOTE = re.compile(r"(?<=[\d)%]) ?\(\d\)$")


@dataclass(frozen=True, eq=False)
class Heading:
    """Of a row or a column."""

    text: str
    group: str = ""

    @cached_property
    def key(self) -> tuple[str, ...]:
        return key_of(ASIDE.sub(" ", self.text)) or key_of(self.text)

    @cached_property
    def extras(self) -> frozenset[str]:
        """Words that may be said of it, and need not be."""
        return frozenset(key_of(f"{self.group} {self.text}")) - set(self.key)

    @cached_property
    def years(self) -> list[int]:
        return years_of(words_of(self.text))

    @property
    def shown(self) -> str:
        needs_group = len(self.key) <= 2 and not set(self.key).issuperset(key_of(self.group))
        return f"{self.group} › {self.text}" if needs_group else self.text


@dataclass(frozen=True, eq=False)
class Entry:
    row: Heading
    column: Heading
    year: int | None
    value: Decimal | None  # None for a dash
    is_percent: bool
    passage: PassageRecord
    span: tuple[int, int]
    is_size: bool = False  # it is printed as negative, and `value` is without that sign

    @property
    def period(self) -> str:
        name = " ".join(ASIDE.sub(lambda x: "" if find_scale(x[0]) else x[0], self.column.text).split())
        name = _UNIT.sub("", name) if self.year else name
        if self.year and _WHOLE_YEAR.fullmatch(name):
            return str(self.year)
        is_said = not self.year or self.year in years_of(words_of(f"{name} {self.row.text}"))
        return name if is_said else f"{name} {self.year}".strip()


@dataclass(eq=False)
class Grid:
    about: str  # its section, its caption and its corner
    around: str = ""  # the text near it
    entries: list[Entry] = field(default_factory=list)
    is_series: bool = False  # it is printed with a row for each year

    @cached_property
    def rows(self) -> list[Heading]:
        return list(dict.fromkeys(each.row for each in self.entries))

    @cached_property
    def columns(self) -> list[Heading]:
        return list(dict.fromkeys(each.column for each in self.entries))

    @cached_property
    def passages(self) -> list[PassageRecord]:
        return list({each.passage.id: each.passage for each in self.entries}.values())

    @cached_property
    def context(self) -> frozenset[str]:
        return frozenset(key_of(f"{self.about} {self.around}"))

    @cached_property
    def title(self) -> frozenset[str]:
        return frozenset(key_of(self.about))

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return self.title.union(*(each.extras | {*each.key} for each in (*self.rows, *self.columns)))

    def whole_of(self, part: Entry) -> tuple[Entry, list[Entry]] | None:
        """The first row below it that is the sum of a run of rows with it, and those rows."""
        column = [each for each in self.entries if (each.column, each.year) == (part.column, part.year)]
        at = column.index(part)
        for end in range(at + 1, len(column)):
            if not (whole := column[end].value):
                continue
            rounding = Decimal(1).scaleb(int(whole.as_tuple().exponent))
            slack = rounding * is_named_a_total(column[end].row.text)
            for start in range(min(at, end - 2), -1, -1):
                if abs(whole - sum(each.value for each in column[start:end] if each.value)) <= slack:
                    return column[end], column[start:end]
        return None


def grids_in(passages: Sequence[PassageRecord]) -> list[Grid]:
    """A table that fills several passages is joined."""
    grids = [_grid(rows, about) for rows, about in _tables(passages) if len(rows) <= MOST_ROWS]
    grids = [grid for grid in grids if grid.entries]
    for grid in grids if len(grids) <= FEW_TABLES else ():
        first, last = (passages.index(grid.passages[at]) for at in (0, -1))
        lines = (line for each in passages[max(first - 2, 0) : last + 3] for line in each.text.split("\n"))
        grid.around = " ".join(line for line in lines if not has_cells(line))
    return grids


def grids_of(texts: Sequence[str]) -> list[Grid]:
    """Of passages that are only text. An entry's `passage.id` is the index of its text."""
    return [
        grid
        for at, text in enumerate(texts)
        if " | " in text
        for grid in grids_in([PassageRecord(at, 0, at, 0, len(text), [], "", "", text)])
    ]


Placed = tuple[TableRow, PassageRecord]


def _tables(passages: Sequence[PassageRecord]) -> Iterator[tuple[list[Placed], str]]:
    """The rows of each, with its headings and the sentence above it."""
    rows: list[Placed] = []
    above, section = "", ""
    for passage in passages:
        is_top = True
        for row in _lines(passage.text):
            line = row.text
            if rows and is_top and line == rows[0][0].text and passage.section == section:
                continue  # the header, repeated
            if rows and (is_top or not has_cells(line)) and not _goes_on(rows, row, passage, is_top):
                yield rows, _about(section, above)
                rows, above = [], ""
            above, section, is_top = above * (section == passage.section), passage.section, False
            if has_cells(line):
                rows.append((row, passage))
            elif line.strip():
                above = f"{above} {line}" if len(line) < 60 and find_scale(line) else line.rpartition(". ")[2]
    if rows:
        yield rows, _about(section, above)


def _lines(text: str) -> Iterator[TableRow]:
    """A table in Markdown loses its rule and its outer bars."""
    start, is_markdown = 0, bool(_RULE.search(text))
    for line in text.split("\n"):
        if not (is_markdown and line.startswith("|") and line.endswith("|")):
            yield TableRow(start, line)
        elif line.strip("|-: "):
            inner = line[1:-1]
            yield TableRow(start + 1 + len(inner) - len(inner.lstrip()), inner.strip())
        start += len(line) + 1


def _about(section: str, above: str) -> str:
    return " ".join([*section.split(SECTION_SEPARATOR)[-2:], above[-300:]])


def _goes_on(rows: Sequence[Placed], row: TableRow, passage: PassageRecord, is_top: bool) -> bool:
    first, its = rows[0]
    is_alike = has_cells(row.text) and len(row.cells) == len(first.cells) and passage.section == its.section
    return is_top and is_alike and passage.pages == rows[-1][1].pages


def _grid(rows: Sequence[Placed], about: str) -> Grid:
    width = max(len(row.cells) for row, _ in rows)
    comma = bool(decimal_comma(cell for row, _ in rows for cell in row.cells[1:]))
    grid, header, columns = Grid(about), list[list[str]](), list[Heading]()
    group, group_year = "", None
    for row, passage in rows:
        label, *cells = row.cells
        label, cells = label.rstrip(":"), [_FOOTNOTE.sub("", cell) for cell in cells]
        if not any(cells):
            years = years_of(words_of(label))
            group_year = years[0] if len(years) == 1 else group_year
            group = "" if find_scale(label) else label
            grid.about += f" {label}" * (not grid.entries)
        elif _is_header(label, cells, bool(columns)):
            if columns:
                header, columns, group = [], [], ""
            header.append(([""] * width + cells)[1 - width :] if label == "" else row.cells[1 - width :])
            grid.about += f" {label}"
        elif len(cells) == width - 1:
            columns = columns or _columns(header, width - 1)
            group = "" if is_a_result(label) and not group_year and "share" not in group.lower() else group
            heading = Heading(label or "Total", group)
            for at, (column, cell) in enumerate(zip(columns, cells, strict=True), start=1):
                value = number(cell, comma)
                if value is None and cell.strip("$€£ ") not in ("-", "–", "—", "―"):
                    continue
                years = column.years or heading.years
                is_percent = "%" in cell or "percent" in column.key
                year = group_year if not years else years[0] if len(years) == 1 else None
                grid.entries.append(Entry(heading, column, year, value, is_percent, passage, row.span(at)))
            group = "" if not label or ends_group(row.text) else group
    return _upright(grid)


def _is_header(label: str, cells: Sequence[str], is_below_figures: bool) -> bool:
    kinds = [kind_of(cell) for cell in cells]
    if "number" in kinds or not any(kinds):
        return False
    return not (is_below_figures and label) or bool(years_of(words_of(" ".join(cells))))


def _columns(header: Sequence[Sequence[str]], width: int) -> list[Heading]:
    lines = [_spread(line) if at < len(header) - 1 else line for at, line in enumerate(header)]
    lines = [line for line in lines if len(line) == width]
    return [Heading(" ".join(filter(None, (line[at] for line in lines)))) for at in range(width)]


def _spread(line: Sequence[str]) -> list[str]:
    """A name over several columns stands in the first of them, or in their middle."""
    filled = [at for at, cell in enumerate(line) if cell]
    if not filled:
        return list(line)
    size, rest = divmod(len(line), len(filled))
    if not rest and all(at // size == place for place, at in enumerate(filled)):
        return [line[filled[at // size]] for at in range(len(line))]
    return [next((line[x] for x in filled[::-1] if x <= at), "") for at in range(len(line))]


def _upright(grid: Grid) -> Grid:
    """Where the rows are years, the columns name what is measured."""
    dated = [row for row in grid.rows if row.years and set(row.key) <= {"fy", "fiscal"}]
    if len(dated) < 2 or any(column.years for column in grid.columns):
        return grid
    entries = [
        Entry(x.column, x.row, x.year, x.value, x.is_percent, x.passage, x.span)
        for x in grid.entries
        if x.row in dated
    ]
    return Grid(grid.about, entries=entries, is_series=True)
