"""The usual way: find the best few passages, and answer from them."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from functools import partial

from rag import events
from rag.chat.asking import Asking, Steps, say, telling
from rag.chat.draft import Draft
from rag.chat.generation import generate
from rag.chat.near_misses import near_miss
from rag.chat.prompts import build_prompt
from rag.chat.rewording import reword
from rag.chat.rewriting import needs_rewrite, rewrite
from rag.models.providers.base import ChatModel
from rag.retrieval.follow_ups import with_subject
from rag.retrieval.links import REFERRED_TO
from rag.retrieval.search import DEFAULT_SIZE, Found, Search
from rag.settings import Settings
from rag.text.languages import cannot_answer
from rag.text.wording import count
from rag.tools import quotes
from rag.types import Route, Source
from storage.documents import DocumentRecord

CHARACTERS_A_TOKEN = 2  # of passages, in a prompt that holds more than them
NOTHING_TO_SEARCH = "There is nothing to search yet. Add a document, or tick one, and ask again."


class Searching:
    route: Route = "search"

    def __init__(self, settings: Settings, search: Search) -> None:
        self._settings = settings
        self._search = search

    async def take(self, asking: Asking, insist: bool) -> Steps:
        model, draft = asking.model, asking.draft
        if model and asking.scope:
            async with aclosing(self._ask_what_to_search(model, asking)) as steps:
                async for event in steps:
                    yield event
        with draft.timed("retrieval"):
            found = await asyncio.to_thread(self._find, asking)
        passages = [*found.passages, *found.further]
        sources = [Source(**dict(passage), n=n) for n, passage in enumerate(passages, start=1)]
        draft.trace = found.trace
        draft.notices += found.notices
        draft.cite_from(sources)
        miss = (
            await asyncio.to_thread(near_miss, asking.text, found, sources)
            if found.relevant and not model
            else None
        )
        if miss or not found.relevant:
            draft.notices += [miss] if miss else []
            draft.coverage = _coverage(asking.scope, 0) if sources else None
            yield events.Sources(sources=[])
            yield say(draft, cannot_answer(asking.text) if sources else NOTHING_TO_SEARCH, "not_found")
            return
        if model:
            fit = partial(build_prompt, asking.text, _links_early(sources), asking.history)
            steps = generate(model, fit, draft)
        else:
            steps = _quote(found, draft)
        async with aclosing(steps):
            async for event in steps:
                if isinstance(event, events.Sources):
                    draft.coverage = _coverage(asking.scope, len(event.sources))
                yield event

    async def _ask_what_to_search(self, model: ChatModel, asking: Asking) -> Steps:
        """Most questions need none of these calls."""
        if needs_rewrite(asking.text, asking.history):
            async with aclosing(rewrite(model, asking)) as steps:
                async for event in steps:
                    yield event
        subject = asking.draft.rewritten or with_subject(asking.text, asking.history)
        async with aclosing(reword(model, self._settings, subject, asking.draft)) as steps:
            async for event in steps:
                yield event

    def _find(self, asking: Asking) -> Found:
        limits = asking.model.limits if asking.model else None
        rewritten, wordings = asking.draft.rewritten, asking.draft.wordings
        return self._search.within(
            asking.scope,
            rewritten or asking.text,
            limits.passages if limits else self._settings.top_k_chunks or DEFAULT_SIZE,
            () if rewritten else asking.history,
            [asking.text, *wordings] if rewritten else wordings,
            room=CHARACTERS_A_TOKEN * limits.prompt_tokens if limits else None,
            mode=asking.question.mode,
        )


async def _quote(found: Found, draft: Draft) -> Steps:
    draft.notices.append(quotes.NOTICE)
    with draft.timed("generation"):
        chosen = await asyncio.to_thread(quotes.quotes_for, found, draft.sources)
    async with aclosing(telling(draft, quotes.as_answer(chosen, draft.verify))) as steps:
        async for event in steps:
            yield event


def _links_early(sources: Sequence[Source]) -> list[Source]:
    """In a prompt that cannot hold all, a clause that the best passages depend on beats a weaker hit."""
    return [
        *sources[:2],
        *sorted(sources[2:], key=lambda source: not (source.link or "").startswith(REFERRED_TO)),
    ]


def _coverage(scope: Sequence[DocumentRecord], read: int) -> str:
    total = sum({record.served_id: record.passages for record in scope}.values())
    readable = sum(record.status != "failed" or record.passages > 0 for record in scope)
    searched = f"Searched {count(total, 'passage')} in {count(readable, 'document')}"
    return f"{searched}, and read the best {read}." if 0 < read < total else f"{searched}."
