"""Finds the passages that best fit a query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

from rag.errors import InvalidInput
from rag.library.documents import to_passage
from rag.retrieval.glossary import Line, needs_of
from rag.retrieval.merging import joined
from rag.retrieval.ranking import Parts
from rag.retrieval.search import ALL_PARTS, DEFAULT_SIZE, MAX_SIZE, ROOM_EACH, Found, check_question
from rag.text.keywords import terms
from rag.tools.base import ToolContext, ToolResult
from rag.tools.figures import for_period, rows_for, statements_of
from rag.tools.focus import focused, has_kind, without_names
from rag.types import ScoredPassage, SearchMode, Turn
from storage.records import with_ids

MOST_REPORTS = 12  # that are opened for their statements
FROM_STATEMENT = "In a financial statement"


@dataclass(frozen=True, kw_only=True)
class SearchResults(ToolResult):
    found: Found


def search(
    context: ToolContext,
    query: str,
    size: int = DEFAULT_SIZE,
    mode: SearchMode = "mix",
    history: Sequence[Turn] = (),
    wordings: Sequence[str] = (),
) -> SearchResults:
    """The best first, by keyword and by meaning. `wordings` are searched too."""
    found = find(context, query, size, mode, history, wordings)
    sources = [context.evidence.add(passage) for passage in (*found.passages, *found.further)]
    return SearchResults(sources, notices=found.notices, trace=found.trace, found=found)


def find(
    context: ToolContext,
    query: str,
    size: int = DEFAULT_SIZE,
    mode: SearchMode = "mix",
    history: Sequence[Turn] = (),
    wordings: Sequence[str] = (),
    parts: Parts = ALL_PARTS,
) -> Found:
    """As `search`, without numbering. `mix` keeps to the documents that are named, and uses the glossary."""
    if not 1 <= size <= MAX_SIZE:
        raise InvalidInput(f"The size must be from 1 to {MAX_SIZE}.")
    if mode not in get_args(SearchMode):
        raise InvalidInput(f"The mode must be one of {', '.join(get_args(SearchMode))}.")
    query = check_question(query)
    with context.progress.timed("retrieval"):
        if mode != "mix":
            return context.kit.search.within(context.scope, query, size, history, wordings, parts, mode=mode)
        context = focused(context, query, history) if parts.naming else context
        history = () if context.is_new_subject else history
        needs = needs_of(query if parts.glossary else "")
        usual = [
            topic.wording for topic in needs.topics if topic.wording and has_kind(context.scope, topic.kind)
        ]
        bare = without_names(context, query)
        # What follows the last question mark mostly says how to answer, and not what to find.
        asked = bare[: bare.rfind("?") + 1] if len(terms(bare[: bare.rfind("?") + 1])) > 1 else bare
        others = [*wordings, *usual, *([bare] if asked != bare else [])]
        found = context.kit.search.within(context.scope, asked, size, history, others, parts)
        whole = found.plans[0].whole
        lines = needs.lines or needs_of(whole if parts.glossary else "").lines
        return _with_statements(context, found, lines, f"{whole} {query}", size) if lines else found


def _with_statements(
    context: ToolContext, found: Found, lines: Sequence[Line], question: str, size: int
) -> Found:
    """They take up to half of the places, at the front."""
    likely = {passage.document_id for passage in found.passages[:2]}
    records = context.focus or with_ids(context.scope, likely)
    reports = [record for record in records[:MOST_REPORTS] if statements_of(context, record)]
    if found.asked_for or not reports:
        return found
    places, best = (size + 1) // 2, found.passages[0].score if found.passages else 1.0
    reports = for_period(context, reports, question)[:places]
    brought: list[ScoredPassage] = []
    for record in reports:
        rows, share = rows_for(context, record, lines), places // len(reports)
        for passage, _ in joined([(each, best) for each in rows], share, share * ROOM_EACH + ROOM_EACH):
            brought.append(
                ScoredPassage(**dict(to_passage(passage, record)) | {"link": FROM_STATEMENT}, score=best)
            )
    others = [each for each in found.passages if not any(_overlap(each, other) for other in brought)]
    return replace(
        found, passages=[*brought, *others][:size], relevant=found.relevant or bool(brought and context.focus)
    )


def _overlap(passage: ScoredPassage, other: ScoredPassage) -> bool:
    shared = min(passage.end, other.end) - max(passage.start, other.start)
    return passage.document_id == other.document_id and shared > 0.7 * (passage.end - passage.start)
