"""A figure where a source states it, in a cell or in a sentence, with what is said of it there."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from rag.grounding.mentions import Date, Mention
from rag.grounding.stated.phrases import Figure, Period
from rag.grounding.stated.vocabulary import Words, naming, quarters, synonyms

_DATELINE = re.compile(r"(?:^|[,;·] )(?:Date|Sent):? (?:\w{3,9}, )?$")


@dataclass(frozen=True, eq=False)
class Cell:
    table: int  # where it begins in the passage
    column: int
    name: str  # its row and sub-heading
    heading: str  # of its column
    label: Words  # those that a claim must say, to be speaking of this cell
    years: frozenset[int]  # of the whole table
    scale: float | None  # None if its table does not say
    is_rate: bool | None
    is_bracketed: bool


@dataclass(frozen=True, eq=False)
class Place:
    mention: Mention
    passage: str
    span: tuple[int, int]  # of its row or sentence
    text: str
    words: Words = frozenset()  # its row and column, or its own part of the sentence
    near: Words = frozenset()  # its table's caption, or its whole sentence
    title: Words = frozenset()
    periods: tuple[Period, ...] = ()
    quarters: frozenset[int] = frozenset()
    lines: dict[str, Words] = field(default_factory=dict)  # of the glossary
    cell: Cell | None = None
    # As a `Figure` has them:
    loose: Words = frozenset()
    per: Words = frozenset()
    rate: Words = frozenset()
    side: str | None = None
    move: str | None = None
    is_label: bool = False

    @property
    def is_negative(self) -> bool:
        return getattr(self.mention, "negative", False) or bool(self.cell and self.cell.is_bracketed)

    @property
    def is_dateline(self) -> bool:
        """The date of a mail or an article, which is that of all it says."""
        if self.cell or not (isinstance(self.mention, Date) and self.mention.year):
            return False
        is_alone = self.mention.start == 0 and len(self.words) < 3 and "|" not in self.text
        return is_alone or bool(_DATELINE.search(self.text[: self.mention.start][-30:]))

    def is_beside(self, other: "Place") -> bool:
        """In one row or sentence."""
        return self.span == other.span and self.passage is other.passage

    def shares_table(self, other: "Place") -> bool:
        is_same = bool(self.cell and other.cell and self.cell.table == other.cell.table)
        return is_same and self.passage is other.passage


def in_prose(
    figures: Iterable[Figure], passage: str, span: tuple[int, int], around: str, title: Words
) -> list[Place]:
    return [
        Place(
            each.mention,
            passage,
            span,
            passage[slice(*span)].replace("\n", " "),
            each.words,
            naming(around),
            title,
            each.periods,
            quarters(each.text),
            synonyms(each.text),
            loose=each.loose,
            per=each.per,
            rate=each.rate,
            side=each.side,
            move=each.move,
            is_label=each.role == "label",
        )
        for each in figures
    ]
