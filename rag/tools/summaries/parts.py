"""Divides a long text into the parts that a summary goes through, so that none of it is passed over."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rag.reading.blocks import SECTION_SEPARATOR
from rag.types import Passage

SHORT = 6000  # characters; such a text is one part
STRETCHES = 6  # of a long text that its headings do not divide
MOST_SECTIONS = 16
CRUMB = 0.015  # of the text: a title page, say, which joins the section after it


@dataclass(frozen=True)
class Part:
    title: str
    passages: Sequence[Passage]

    @property
    def size(self) -> int:
        return size_of(self.passages)


def size_of(passages: Sequence[Passage]) -> int:
    return sum(len(passage.text) for passage in passages)


def pages_of(passages: Sequence[Passage]) -> str:
    """Such as "pages 3–9"; empty for a format without pages."""
    pages = [page for passage in passages for page in passage.pages]
    if not pages:
        return ""
    return f"page {pages[0]}" if pages[0] == pages[-1] else f"pages {pages[0]}–{pages[-1]}"


def divide(passages: Sequence[Passage]) -> list[Part]:
    """By its outermost headings. A section that is much of the text is divided again, in equal stretches."""
    total = size_of(passages)
    if total <= SHORT:
        return [Part("", passages)]
    usual = max(total / STRETCHES, SHORT / 2)
    parts = []
    for section in _sections(passages, total):
        stretches = _stretches(section.passages, max(1, math.floor(section.size / usual + 0.01)))
        for place, stretch in enumerate(stretches, start=1):
            counted = f"part {place} of {len(stretches)}" if len(stretches) > 1 else ""
            where = pages_of(stretch) or counted
            title = f"{section.title} ({where})" if section.title and where else section.title
            parts.append(Part(title or where.capitalize(), stretch))
    return parts


def _sections(passages: Sequence[Passage], total: int) -> list[Part]:
    for depth in (1, 2, 3):
        sections: list[Part] = []
        waiting: list[Passage] = []
        for path, run in groupby(passages, key=lambda each: each.section.split(SECTION_SEPARATOR)[:depth]):
            waiting += run
            if size_of(waiting) >= CRUMB * total:
                sections.append(Part(path[-1], waiting))
                waiting = []
        if len(sections) > MOST_SECTIONS:
            break
        if len(sections) > 1:
            return [*sections[:-1], Part(sections[-1].title, [*sections[-1].passages, *waiting])]
    return [Part("", passages)]


def _stretches(passages: Sequence[Passage], count: int) -> list[list[Passage]]:
    """Of about equal length, and ending where pages do."""
    total, before = size_of(passages), 0
    stretches: dict[int, list[Passage]] = {}
    for _, run in groupby(passages, key=lambda each: each.pages or each.start):
        page = list(run)
        stretches.setdefault((2 * before + size_of(page)) * count // (2 * total), []).extend(page)
        before += size_of(page)
    return list(stretches.values())
