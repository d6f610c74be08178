"""Finds the passages that best fit a query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from rag.errors import InvalidInput
from rag.retrieval.search import DEFAULT_SIZE, MAX_SIZE, Found, check_question
from rag.tools.base import ToolContext, ToolResult
from rag.types import SearchMode, Turn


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
    room: int | None = None,
) -> SearchResults:
    """The best first, by keyword and by meaning. `wordings` are searched too, and `room` is in characters."""
    if not 1 <= size <= MAX_SIZE:
        raise InvalidInput(f"The size must be from 1 to {MAX_SIZE}.")
    if mode not in get_args(SearchMode):
        raise InvalidInput(f"The mode must be one of {', '.join(get_args(SearchMode))}.")
    with context.progress.timed("retrieval"):
        found = context.kit.search.within(
            context.scope, check_question(query), size, history, wordings, room=room, mode=mode
        )
    sources = [context.evidence.add(passage) for passage in (*found.passages, *found.further)]
    return SearchResults(sources, notices=found.notices, trace=found.trace, found=found)
