"""What a reader looks for in a contract, a company's report or a paper, and the sentences that say it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from rag.retrieval.glossary import glossary, load
from rag.text.keywords import terms
from rag.tools.base import ToolContext
from rag.tools.focus.naming import years_in
from rag.tools.quotes import Quote
from rag.tools.quotes.clauses import (
    Sought,
    best_of,
    clauses,
    has_one,
    ranked,
    sentences_of,
    spaced,
    with_its_list,
)
from rag.tools.quotes.statement_rows import row_of
from rag.tools.summaries.extracting import standalone
from rag.types import About, Passage
from storage.documents import DocumentRecord

FEWEST_POINTS = 3  # with fewer, the document is not built as its kind usually is
LEAST_CLOSENESS = 0.15
SAME = 0.6  # the share of a sentence's words that an earlier one has
_PLANS = {"contract": "contract", "paper": "paper"} | dict.fromkeys(
    ["annual report", "quarterly report", "earnings release"], "report"
)


@dataclass(frozen=True)
class Point(Sought):
    """summaries.toml describes the fields."""

    wording: str = ""
    rank: int = 0
    most: int = 1
    clauses: Sequence[str] = ()
    lines: Sequence[str] = ()
    under: Sequence[str] = ("",)
    outside: str = ""
    within: float = 1.0
    within_first: int | None = None
    is_headline: bool = False
    is_current: bool = False


@cache
def _plans() -> dict[str, list[Point]]:
    return {kind: [Point(**each) for each in points] for kind, points in load("summaries.toml").items()}


def points_of(
    context: ToolContext, record: DocumentRecord, about: About, passages: Sequence[Passage]
) -> list[tuple[Point, list[Quote]]]:
    """Empty for any other kind or language. The quotes' sources are not numbered yet."""
    if about.kind not in _PLANS or about.language not in ("en", None):
        return []
    # A contract's sentences are long, and often begin with a letter in brackets.
    sentences = sentences_of(passages) if about.kind == "contract" else standalone(passages)
    found, said = [], list[set[str]]()
    for point in _plans()[_PLANS[about.kind]]:
        if point.lines:
            rows = (row_of(context, record, glossary().lines[name]) for name in point.lines)
            quotes = list(filter(None, rows))
        elif point.clauses:
            likely = (best_of(context, clauses()[name], sentences) for name in point.clauses)
            quotes = _new(list(filter(None, likely)), said, len(point.clauses))
        else:
            pool = _pool(point, sentences, about)
            close = [
                with_its_list(each)
                for score, each in ranked(context, point, pool)
                if score > LEAST_CLOSENESS or point.within_first
            ]
            quotes = sorted(_new(close, said, point.most), key=lambda each: (each.source.start, each.start))
        found += [(point, quotes)] if quotes else []
    return found if len(found) >= FEWEST_POINTS or any(point.lines for point, _ in found) else []


def _pool(point: Point, sentences: Sequence[Quote], about: About) -> list[Quote]:
    year = max(years_in(about.period or ""), default=0)
    early = sentences[: max(int(point.within * len(sentences)), 12)]
    sections = {section: spaced(section) for section in {each.source.section for each in early}}
    for group in point.under:
        pool = [
            each
            for each in early
            if (not group or has_one(sections[each.source.section], group))
            and not has_one(sections[each.source.section], point.outside)
            and not each.said
            and not each.text[0].islower()
            and point.admits(each.text)
            and (not point.is_headline or _is_headline(each))
            and (not point.is_current or _is_of(year, each))
        ]
        if pool:
            return pool[: point.within_first]
    return []


def _is_headline(quote: Quote) -> bool:
    before, after = quote.source.text[: quote.start].rpartition("\n")[2], quote.source.text[quote.end :]
    return before.strip() in ("*", "•", "·") or (not before and after.startswith("\n"))


def _is_of(year: int, quote: Quote) -> bool:
    """A report also goes through the years before. A sentence that names none is taken for its heading's."""
    return max(years_in(quote.text) or years_in(quote.source.section) or [year]) == year or not year


def _new(quotes: Sequence[Quote], said: list[set[str]], most: int) -> list[Quote]:
    """Adds their words to `said`."""
    new: list[Quote] = []
    for quote in quotes:
        words = set(terms(quote.text))
        if len(new) < most and all(len(words & each) <= SAME * len(words) for each in said):
            new.append(quote)
            said.append(words)
    return new
