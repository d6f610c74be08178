"""What a reader looks for in a contract, a company's report or a paper, and the sentences that say it."""

from collections.abc import Iterator, Sequence, Set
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
    is_a_tail,
    ranked,
    sentences_of,
    spaced,
    with_its_list,
)
from rag.tools.quotes.statement_rows import row_of
from rag.tools.summaries.extracting import standalone
from rag.tools.summaries.headings import headings_of
from rag.types import About, Passage
from storage.documents import DocumentRecord

FEWEST_POINTS = 3  # with fewer, the document is not built as its kind usually is
LEAST_CLOSENESS = 0.15
SAME = 0.6  # the share of a sentence's words that an earlier one has
_PLANS = {kind: kind for kind in ("contract", "paper", "filing", "court filing")} | dict.fromkeys(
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
    context: ToolContext,
    record: DocumentRecord,
    about: About,
    passages: Sequence[Passage],
    plan: Sequence[Point] = (),
) -> list[tuple[Point, list[Quote]]]:
    """Every point of its kind or of `plan`, some without quotes. Empty for another kind or language."""
    if about.kind not in _PLANS or about.language not in ("en", None):
        return []
    # A contract's sentences are long, and often begin with a letter in brackets.
    sentences = sentences_of(passages) if about.kind in ("contract", "filing") else standalone(passages)
    titles = {each.title for each in headings_of(context.kit.library.reading(context.user, record.id))}
    placed = [(each, spaced(_section_of(each, titles))) for each in sentences]
    found, said = [], list[set[str]]()
    for point in (plan := plan or _plans()[_PLANS[about.kind]]):
        quotes: list[Quote] = []
        if point.lines:
            rows = (row_of(context, record, glossary().lines[name]) for name in point.lines)
            quotes = list(filter(None, rows))
        elif point.clauses:
            likely = (best_of(context, clauses()[name], sentences) for name in point.clauses)
            quotes = _new(list(filter(None, likely)), said, len(point.clauses))
        if not quotes and (point.has or not (point.lines or point.clauses)):
            chosen = (
                _new(_likely(context, point, pool), said, point.most) for pool in _pools(point, placed, about)
            )
            quotes = sorted(next(filter(None, chosen), []), key=lambda each: (each.source.start, each.start))
        found.append((point, quotes))
    filled = [point for point, quotes in found if quotes]
    is_usual = len(filled) >= min(FEWEST_POINTS, len(plan)) or any(point.lines for point in filled)
    return found if is_usual else []


def _likely(context: ToolContext, point: Point, pool: Sequence[Quote]) -> list[Quote]:
    if point.wording:
        pool = [each for score, each in ranked(context, point, pool) if score > LEAST_CLOSENESS]
    return list(map(with_its_list, pool))


def _pools(point: Point, placed: Sequence[tuple[Quote, str]], about: About) -> Iterator[list[Quote]]:
    year = max(years_in(about.period or ""), default=0)
    early = placed[: max(int(point.within * len(placed)), 12)]
    for group in point.under:
        pool = [
            each
            for each, section in early
            if (not group or has_one(section, group))
            and not has_one(section, point.outside)
            and not each.said
            and not is_a_tail(each)
            and point.admits(each.text)
            and (not point.is_headline or _is_headline(each))
            and (not point.is_current or _is_of(year, each))
        ]
        yield pool[: point.within_first]


def _section_of(quote: Quote, titles: Set[str]) -> str:
    """A passage may run over several short sections, and is filed under the first."""
    inner = [line for line in quote.source.text[: quote.start].split("\n") if line in titles]
    return " ".join([quote.source.section, *inner[-1:]])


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
