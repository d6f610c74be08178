"""Finds a report's financial statements, by their titles and the labels of their rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.rows import has_cells, split_cells
from rag.retrieval.glossary import Line, Phrase, glossary, holds, phrase_of
from storage.passages import PassageRecord

LEAST_LINES, LEAST_UNTITLED = 3, 7
TITLE_WORTH = 8  # lines: a summary of five years or the quarters may have as many as the statement itself
LONGEST_TITLE = 14  # words
LEAST_ROWS, MOST_ROWS = 5, 2000  # anything longer is a sheet of data
EXTRACTS = frozenset(phrase_of("data selected summary highlights parent"))  # in a title, before any bracket


@dataclass(frozen=True)
class FinancialStatement:
    passages: Sequence[PassageRecord]
    rows: Sequence[tuple[Phrase, PassageRecord]]  # each label, with the passage that has it

    def holding(self, line: Line) -> list[PassageRecord]:
        """The passages with a row of that line, the closest label first."""
        found = [(len(label), passage) for label, passage in self.rows if _is_labelled(label, line)]
        return list({each.id: each for _, each in sorted(found, key=lambda pair: pair[0])}.values())


def statements_in(passages: Sequence[PassageRecord]) -> dict[str, FinancialStatement]:
    """By name. A statement is a page, or a section where there are no pages, and may run on to the next."""
    pages = [_page(list(run)) for _, run in groupby(passages, key=lambda each: each.pages or each.section)]
    found = {}
    for name, titles in glossary().titles.items():
        lines = [line for line in glossary().lines.values() if line.statement == name]
        held = [{line for line in lines if page.holding(line)} for page in pages]
        worths = [_worth(page, len(some), titles) for page, some in zip(pages, held, strict=True)]
        if not any(worths):
            continue
        best = worths.index(max(worths))
        first = last = best
        if best + 1 < len(pages) and _completes(held[best + 1], held[best]):
            last += 1
        elif best and worths[best - 1] and _completes(held[best - 1], held[best]):
            first -= 1
        found[name] = FinancialStatement(
            [passage for page in pages[first : last + 1] for passage in page.passages],
            [row for page in pages[first : last + 1] for row in page.rows],
        )
    return found


def _page(passages: Sequence[PassageRecord]) -> FinancialStatement:
    rows = [(line, each) for each in passages for line in each.text.split("\n") if has_cells(line)]
    if not LEAST_ROWS <= len(rows) <= MOST_ROWS:
        return FinancialStatement(passages, [])
    return FinancialStatement(passages, [(phrase_of(split_cells(line)[0]), each) for line, each in rows])


def _worth(page: FinancialStatement, lines: int, titles: Sequence[Phrase]) -> int:
    if lines < LEAST_LINES:
        return 0
    headings = {line for each in page.passages for line in each.text.split("\n") if not has_cells(line)}
    headings |= {part for each in page.passages for part in each.section.split(SECTION_SEPARATOR)[-2:]}
    short = [
        phrase_of(heading.partition("(")[0]) for heading in headings if len(heading.split()) <= LONGEST_TITLE
    ]
    if any(holds(each, title) for each in short if EXTRACTS.isdisjoint(each) for title in titles):
        return lines + TITLE_WORTH
    return lines if lines >= LEAST_UNTITLED else 0


def _completes(other: set[Line], own: set[Line]) -> bool:
    return len(other - own) >= 2 and len(other - own) > len(other & own)


def _is_labelled(label: Phrase, line: Line) -> bool:
    return any(holds(label, phrase) for phrase in line.labels)
