"""The figures that passages state, in cells and in sentences, each with what is said of it there."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from rag.figures.words import ASIDE
from rag.grounding.evidence import ClaimSearch
from rag.grounding.mentions import Mention, Quantity, stated_scale
from rag.grounding.stated.phrases import Period, figures_in, periods_in, values_in
from rag.grounding.stated.vocabulary import MOVES, Words, naming, quarters, synonyms, union
from rag.library.remembering import until_a_deletion
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.captions import holds_for, scale_of
from rag.reading.tables.model import DocumentTable, TableRow, tables_in
from rag.reading.tables.rows import kind_of
from rag.text.figures import is_foreign
from rag.text.units import SCALES, currencies_in

_is_foreign = until_a_deletion(is_foreign, 1)
_OWNERS = re.compile(r"attributable to (?!non|minor|redeem).*", re.IGNORECASE)  # which people leave unsaid
_LONGEST_CELL = 3  # words beside its figure; a longer one is read as a sentence
_CAPTION = 300  # characters above a table


@dataclass(frozen=True, eq=False)
class Cell:
    table: int  # where it begins in the passage
    column: int
    name: str  # its row and sub-heading
    heading: str  # of its column
    label: Words  # those that a claim must say, to be speaking of this cell
    lines: dict[str, Words]  # of the glossary
    years: frozenset[int]  # of the whole table
    scale: float | None  # as its table states it
    is_rate: bool | None
    is_bracketed: bool


@dataclass(frozen=True, eq=False)
class Place:
    mention: Mention
    passage: str
    span: tuple[int, int]  # of its row or sentence
    text: str
    words: Words  # its row and column, or its own part of the sentence
    near: Words  # its table's caption, or its whole sentence
    title: Words
    periods: tuple[Period, ...] = ()
    side: str | None = None
    cell: Cell | None = None
    is_label: bool = False
    loose: Words = frozenset()
    per: Words = frozenset()
    quarters: frozenset[int] = frozenset()

    @property
    def is_negative(self) -> bool:
        return getattr(self.mention, "negative", False) or bool(self.cell and self.cell.is_bracketed)

    def shares_table(self, other: "Place") -> bool:
        return (
            bool(self.cell and other.cell and self.cell.table == other.cell.table)
            and self.passage is other.passage
        )

    def is_beside(self, other: "Place") -> bool:
        """In one row or sentence."""
        return self.span == other.span and self.passage is other.passage


@dataclass(frozen=True)
class Page:
    """What is read from one passage."""

    document: str
    scale: float
    currencies: set[str]
    places: list[Place] = field(default_factory=list)


@partial(until_a_deletion, most=128)  # an answer's sentences are checked against the same passages
def page_of(passage: str) -> Page:
    pieces = ClaimSearch("", [passage]).pieces
    heading = next((piece.title.text for piece in pieces if piece.title), "")
    document = heading.partition(SECTION_SEPARATOR)[0] if SECTION_SEPARATOR in heading else ""
    page, title = Page(document, stated_scale(passage), currencies_in(passage)), naming(heading)
    read: set[int] = set()
    for table in tables_in(passage):
        for place in _cells(table, passage, title):
            page.places.append(place)
            read.add(place.span[0])
    before = ""  # a sentence with no figure, which the next may go on from, or one that opens a list
    for piece in pieces:
        if piece.span.start not in read:
            places = _in_prose(piece.text, passage, piece.span[1:], f"{before} {piece.text}", title)
            page.places.extend(places)
            is_told = any(not each.is_label for each in places) and not piece.text.endswith(":")
            before = piece.text if not is_told else before if before.endswith(":") else ""
    return page


def _in_prose(
    text: str, passage: str, span: tuple[int, int], around: str, title: Words, names: str = ""
) -> list[Place]:
    figures = figures_in(text, names, _is_foreign(passage) or None)
    near = naming(around) if figures else frozenset()
    return [
        Place(
            each.mention,
            passage,
            span,
            text,
            each.words,
            near,
            title,
            each.periods,
            side=each.side,
            is_label=each.role == "label",
            loose=each.loose,
            per=each.per,
            quarters=quarters(each.text),
        )
        for each in figures
    ]


def _cells(table: DocumentTable, passage: str, title: Words) -> Iterator[Place]:
    above = passage[max(table.start - _CAPTION, 0) : table.start].rstrip().split("\n")[-3:]
    caption = " ".join(line.rpartition(". ")[2] for line in above if "|" not in line)
    named = list(_named_rows(table))
    names = {name for _, cells in named for name, _ in cells}
    periods = {name: periods_in(name) for name in names}
    words = {name: _column_words(name, bool(periods[name])) for name in names}
    dated = {row: periods_in(cells[0][1]) or periods_in(row.group) for row, cells in named}
    years = frozenset(x.year for some in (periods if any(periods.values()) else dated).values() for x in some)
    labels = Counter(cells[0][1] for _, cells in named)
    corner = table.columns[0] if table.columns else ""
    near, captioned = naming(f"{caption} {corner}"), synonyms(f"{passage.partition(chr(10))[0]} {caption}")
    foreign = _is_foreign(passage)
    unit = table.unit or " ".join(above)
    for row, cells in named:
        span, label = (row.start, row.end), cells[0][1].rstrip(":")
        texts = " ".join(cell for _, cell in cells[1:] if cell[:1].isalpha())
        said = f"{row.group} {label} {texts}"
        own, key = (
            naming(said),
            naming(_OWNERS.sub("", ASIDE.sub(" ", label))) or naming(label) or naming(row.group),
        )
        if labels[label] > 1:
            key |= naming(ASIDE.sub(" ", row.group))
        named_lines = synonyms(label)  # "Purchases of property and equipment" is of the first alone
        lines = captioned | synonyms(row.group)
        lines |= dict.fromkeys(list(named_lines)[:1], union(named_lines.values()))
        for at, (name, text) in enumerate(cells):
            if not any(map(str.isdigit, text)) and (not at or len(text) < 3):
                continue
            found = values_in(text, foreign)
            if not at or len(found) != 1 or len(text.replace(found[0].text, "").split()) > _LONGEST_CELL:
                for place in (
                    _in_prose(text, passage, span, f"{row.text} {name}", title, label) if found else ()
                ):
                    yield replace(place, text=row.text)
                continue
            mention, heads = found[0], f"{label} {name}"
            if isinstance(mention, Quantity) and mention.is_year and periods[name]:
                mention = replace(mention, text=f"{mention.written:,.0f}")  # an amount that looks like a year
            is_scaled = holds_for(unit, name) and not _is_unscaled(unit, row, label)
            scale = scale_of(name) or scale_of(label) or (is_scaled and scale_of(unit))
            is_rate = "%" in f"{text} {heads} {row.group}" or "percent" in heads.lower()
            of_group = row.group if len(label.split()) < 3 and not naming(row.group) <= naming(label) else ""
            cell = Cell(
                table=table.start,
                column=at,
                name=" ".join(filter(None, [label or "Total", of_group and f"({of_group})"])),
                heading=name,
                label=key | words[name],
                lines=lines | synonyms(name),
                years=years,
                scale=SCALES[scale] if scale else None if is_scaled else 1.0,
                is_rate=is_rate or (False if currencies_in(text) else None),
                is_bracketed=text.lstrip("$€£¥ ").startswith("("),
            )
            when = periods[name] or dated[row]
            in_label = {str(each.year) for each in dated[row] if periods[name]}
            all_words = (
                own
                | naming(name)
                | naming(text[: mention.start] + text[mention.end :])
                | words[name]
                | in_label
            )
            yield Place(
                mention,
                passage,
                span,
                row.text,
                all_words,
                near,
                title,
                when,
                cell=cell,
                quarters=quarters(name),
            )


def _is_unscaled(unit: str, row: TableRow, label: str) -> bool:
    """As a figure per share is. The shares that it is computed from are not."""
    is_of_shares = "shares" in label.lower()
    return not is_of_shares and not (holds_for("", label) and holds_for("", row.group))


def _column_words(name: str, is_dated: bool) -> Words:
    words = naming(ASIDE.sub(" ", name))
    words = frozenset(word for word in words if not (is_dated and word.isdigit()))
    return words - MOVES | {"change"} if words & MOVES else words


def _named_rows(table: DocumentTable) -> Iterator[tuple[TableRow, list[tuple[str, str]]]]:
    """A row of years names the columns below it."""
    years: list[str] = []
    for row in table.rows:
        cells = table.named_cells(row)
        filled = [cell for _, cell in cells[1:] if cell]
        if len(filled) > 1 and all(kind_of(cell) == "year" for cell in filled) and row is table.rows[0]:
            years = [cell for _, cell in cells]
        elif len(years) == len(cells):
            yield (
                row,
                [(f"{name} {year}".strip(), cell) for (name, cell), year in zip(cells, years, strict=True)],
            )
        else:
            yield row, cells
