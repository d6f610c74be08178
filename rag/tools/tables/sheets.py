"""The tables of a document that has been read, with a type for each column."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import groupby

from rag.reading.blocks import SECTION_SEPARATOR, Reading, split_cells
from rag.text.language import word_set
from rag.text.wording import count
from rag.tools.tables import words
from rag.tools.tables.values import CURRENCY, Typed, decimal_comma, number, typed

_WORDS = (
    r"(?:grand |overall |sub-? ?)?totals?|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|"
    r"totale|totaal|итого|合计|合計"
)
_BARE = re.compile(rf"\W*(?:{_WORDS}|average|mean)\W*", re.IGNORECASE)
_WITHIN = re.compile(rf"\W*(?:{_WORDS})\b.{{0,40}}|.{{0,40}}\b(?:{_WORDS})\W*", re.IGNORECASE)
MOST_CHECKS = 20
ROUNDING = Decimal("0.0005")  # a total of exact values differs a little from the sum of displayed ones


def label_of(row: Sequence[str]) -> str:
    return next((cell for cell in row if _WITHIN.fullmatch(cell) or _BARE.fullmatch(cell)), "")


def find_totals(
    rows: Sequence[Sequence[str]], figures: Sequence[int], comma: bool
) -> tuple[set[int], list[str]]:
    """The places of the totals, and the labels of rows that only sound like one, such as a firm's name.

    `figures` are the places of the columns that hold amounts.
    """
    others = [place for place in range(len(rows[0])) if place not in figures]
    totals: set[int] = set()
    doubtful: list[str] = []
    since = 0

    def adds_up(index: int) -> bool:
        """Whether a figure of the row is the sum since the last total, or of all above, or of all below."""
        spans = [range(since, index)]
        # Adding up all other rows for each would take n² steps.
        if index in (0, len(rows) - 1) or len(totals) + len(doubtful) < MOST_CHECKS:
            spans += [range(index), range(index + 1, len(rows))]
        for span in spans:
            parts = [rows[at] for at in span if at not in totals]
            for place in figures if len(parts) >= 2 else ():
                if own := number(rows[index][place], comma):
                    whole = sum(number(part[place], comma) or 0 for part in parts)
                    if abs(whole - own) <= ROUNDING * abs(own):
                        return True
        return False

    for index, row in enumerate(rows):
        words = [row[place] for place in others if row[place].strip("-–—")]
        label = label_of(words) or label_of([cell for cell in row[:1] if cell])
        is_last = index == len(rows) - 1
        if label:
            stands_alone = set(words) <= {label}
            is_total = (
                bool(_BARE.fullmatch(label) and stands_alone)
                or (stands_alone and len(others) > 2)
                or (len(doubtful) < MOST_CHECKS and adds_up(index))
            )
        else:
            is_total = is_last and bool(others) and not words and adds_up(index)
        if is_total:
            totals.add(index)
            since = index + 1
        elif label:
            doubtful.append(label)
    return totals, doubtful


SAMPLE_ROWS = 300
LONGEST_VALUE = 120  # characters; a longer cell is prose, which nobody names in a question
PROSE = 60  # characters a cell, on average
IDENTIFYING = word_set("id no nr number num code name key ref")
_LABELS = IDENTIFYING | word_set("year season month quarter week rank position place zip postcode phone sku")
BRACKETS = re.compile(r"\(.{0,300}?\)|\[.{0,300}?\]")
_LIST_MARK = re.compile(r"[,;/()]")


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    name: str  # in SQL
    cells: Typed

    @property
    def sql(self) -> str:
        return f'"{self.name}"'

    @cached_property
    def words(self) -> list[str]:
        return words.name_words(BRACKETS.sub(" ", self.title)) or words.name_words(self.title)

    @cached_property
    def is_measure(self) -> bool:
        """Whether it holds amounts, rather than numbers that name something."""
        return self.cells.kind == "number" and _names_amounts(self.words)

    @property
    def is_money(self) -> bool:
        return self.is_measure and bool(CURRENCY.search(f"{self.cells.unit} {self.title}"))

    @cached_property
    def is_unique(self) -> bool:
        filled = [value for value in self.cells.values if value]
        return len(set(filled)) == len(filled)

    @cached_property
    def has_lists(self) -> bool:
        return any(value and re.search(r"[,;&]| and ", value) for value in self.cells.values)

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
    doubtful: list[str]

    @cached_property
    def has_prose(self) -> bool:
        samples = (each.cells.values[:SAMPLE_ROWS] for each in self.columns)
        return any(sum(len(cell or "") for cell in cells) > PROSE * len(cells) for cells in samples)

    @property
    def notes(self) -> list[str]:
        notes = [f"Left out {count(len(self.totals), 'totals row')}."] if self.totals else []
        if self.doubtful:
            notes.append(
                f"Kept {count(len(self.doubtful), 'row')} such as “{self.doubtful[0]}”, "
                "whose figures are not the sum of the rows above."
            )
        return notes


def read_sheets(reading: Reading) -> list[Sheet]:
    return [_sheet(title, header, list(map(split_cells, rows))) for title, header, rows in _tables(reading)]


def vocabulary(reading: Reading) -> tuple[frozenset[str], frozenset[str]]:
    """The words of the titles and headers, and those of the first rows. It types nothing, so it is quick."""
    named: set[str] = set()
    held: set[str] = set()
    for title, header, rows in _tables(reading):
        named.update(words.name_words(" ".join([title, *header])))
        held.update(words.key(" ".join(rows[:SAMPLE_ROWS])[:10_000]).split())
    return frozenset(named), frozenset(word for word in held if word.isalpha())


def sql_name(title: str, taken: set[str], otherwise: str) -> str:
    """Adds it to `taken`."""
    base = "_".join(re.findall(r"[^\W_]+", title.lower().replace("%", " percent")))[:40] or otherwise
    name = base = f"{otherwise}_{base}" if base[0].isdigit() else base
    copies = 1
    while name in taken:
        copies += 1
        name = f"{base}_{copies}"
    taken.add(name)
    return name


def _tables(reading: Reading) -> Iterator[tuple[str, list[str], list[str]]]:
    runs = groupby(reading.blocks, lambda block: (block.kind, block.section, block.header))
    for (kind, section, header), blocks in runs:
        lines = header.splitlines()
        if kind == "row" and (rows := [block.text for block in blocks if block.text not in lines]):
            yield SECTION_SEPARATOR.join(section), lines, rows


def _names_amounts(title: Sequence[str]) -> bool:
    return bool(title) and (title[-1] not in _LABELS or bool({"per", "of"} & set(title)))


def _titles(header: Sequence[str], width: int) -> list[str]:
    """A label in an upper line also stands over the empty cells to its right."""
    lines = [(split_cells(line) + [""] * width)[:width] for line in header]
    for line in lines[:-1]:
        for place in range(1, width):
            line[place] = line[place] or (line[place - 1] if lines[-1][place] else "")
    titles = (" ".join(dict.fromkeys(line[at] for line in lines if line[at])) for at in range(width))
    return [title or f"Column {place}" for place, title in enumerate(titles, 1)]


def _sheet(title: str, header: Sequence[str], ragged: list[list[str]]) -> Sheet:
    width = max(map(len, ragged))
    rows = [row + [""] * (width - len(row)) for row in ragged]
    titles = _titles(header, width)
    sample = [row for row in rows[:SAMPLE_ROWS] if not label_of(row)] or rows[:SAMPLE_ROWS]
    comma = decimal_comma(cell for row in sample for cell in row)
    figures = [
        place
        for place, cells in enumerate(zip(*sample, strict=True))
        if _names_amounts(words.name_words(titles[place])) and typed(cells, comma).kind == "number"
    ]
    totals, doubtful = find_totals(rows, figures, bool(comma)) if figures else (set(), [])
    kept = [row for index, row in enumerate(rows) if index not in totals]
    taken = {"rowid"}
    columns = [
        Column(name, sql_name(name, taken, "column"), typed([row[place] for row in kept], comma))
        for place, name in enumerate(titles)
    ]
    return Sheet(title, columns, len(kept), [label_of(rows[index]) for index in sorted(totals)], doubtful)
