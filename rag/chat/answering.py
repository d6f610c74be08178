"""Answers a question, as the one event stream that every way in renders."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial

from rag import events
from rag.chat import quotes, smalltalk
from rag.chat.conversations import Conversations, Exchange
from rag.chat.draft import Draft
from rag.chat.generation import generate
from rag.chat.prompts import CANNOT_ANSWER, build_prompt
from rag.chat.recording import record
from rag.chat.reviews import Reviews
from rag.chat.rewording import reword
from rag.errors import InvalidInput
from rag.failures import to_failure
from rag.grounding.checker import Checker
from rag.grounding.citations import Grounded
from rag.library import Library
from rag.providers.base import ChatModel
from rag.providers.registry import Providers
from rag.retrieval.filters import narrowed
from rag.retrieval.follow_ups import with_subject
from rag.retrieval.search import DEFAULT_SIZE, Found, Search, check_question
from rag.settings import Settings
from rag.types import Outcome, Question, Source, Turn, User
from storage.documents import DocumentRecord

CHARACTERS_A_TOKEN = 2  # of passages, in a prompt that holds more than them
NOTHING_TO_SEARCH = "There is nothing to search yet. Add a document, or tick one, and ask again."


class Chat:
    def __init__(
        self,
        settings: Settings,
        library: Library,
        search: Search,
        conversations: Conversations,
        providers: Providers,
        reviews: Reviews,
        checker: Checker,
    ) -> None:
        self._settings = settings
        self._library = library
        self._search = search
        self._conversations = conversations
        self._providers = providers
        self._reviews = reviews
        self._checker = checker

    async def stream(self, user: User, question: Question) -> AsyncGenerator[events.Event, None]:
        """Ends with one `Done` or `Error`. Closing or cancelling it stops the answer, which is kept."""
        started = time.perf_counter()
        try:
            question = _checked(question)
            model = await self._providers.resolve(user, question.provider, question.model)
            scope, exchange = await asyncio.to_thread(self._open, user, question)
        except Exception as error:
            yield events.Error(error=to_failure(error))
            return
        provider, name = (model.provider, model.model) if model else ("quotes", None)
        verify = question.detail == "verification"
        draft = Draft(
            question.question, provider, name, self._checker, exchange.conversation_id, verify, started
        )
        steps = self._compose(user, scope, exchange.history, model, draft)
        async with aclosing(record(steps, draft, exchange.save)) as stream:
            async for event in stream:
                if question.detail != "tokens" or not isinstance(event, events.Sources):
                    yield event

    def _open(self, user: User, question: Question) -> tuple[list[DocumentRecord], Exchange]:
        collection = question.collection
        if collection is None and question.conversation_id:
            collection = self._conversations.get(user, question.conversation_id).collection
        scope = narrowed(self._library.scope(user, collection, question.documents), question)
        return scope, self._conversations.exchange(
            user, question, self._library.collection_id(user, collection)
        )

    async def _compose(
        self,
        user: User,
        scope: Sequence[DocumentRecord],
        history: Sequence[Turn],
        model: ChatModel | None,
        draft: Draft,
    ) -> AsyncGenerator[events.Event, None]:
        yield events.Status(stage="searching", message="Searching", conversation_id=draft.conversation_id)
        if greeting := smalltalk.reply_to(draft.question):
            draft.route = "chat"
            yield _say(draft, greeting, "answered")
            return
        size = model.limits.passages if model else self._settings.top_k_chunks or DEFAULT_SIZE
        if model and scope:
            async with aclosing(
                reword(model, self._settings, with_subject(draft.question, history), draft)
            ) as steps:
                async for event in steps:
                    yield event
        room = CHARACTERS_A_TOKEN * model.limits.prompt_tokens if model else None
        with draft.timed("retrieval"):
            found = await asyncio.to_thread(
                self._search.within, scope, draft.question, size, history, draft.wordings, room=room
            )
        sources = [Source(**dict(passage), n=n) for n, passage in enumerate(found.passages, start=1)]
        draft.notices += [*found.notices, *_unread(scope)]
        if not found.relevant:
            draft.cite_from(sources)
            yield events.Sources(sources=[])
            yield _say(draft, CANNOT_ANSWER if sources else NOTHING_TO_SEARCH, "not_found")
            return
        if model:
            steps = generate(model, partial(build_prompt, draft.question, sources, history), draft)
        else:
            steps = _quote(found, sources, draft)
        for stage in (steps, self._reviews.review_if_wanted(user, draft)):
            async with aclosing(stage):
                async for event in stage:
                    yield event


async def _quote(found: Found, sources: list[Source], draft: Draft) -> AsyncGenerator[events.Event, None]:
    draft.cite_from(sources)
    draft.notices.append(quotes.NOTICE)
    yield events.Sources(sources=sources)
    with draft.timed("generation"):
        chosen = await asyncio.to_thread(quotes.choose_quotes, found.query, sources, found.scorer)
    grounded = quotes.as_answer(chosen, draft.verify)
    for line in grounded.text.splitlines(keepends=True):
        draft.write(line)
        yield events.Token(text=line)
    draft.grounded, draft.outcome = grounded, "answered"
    if draft.verify:
        yield events.Verification(sentences=grounded.sentences)


def _say(draft: Draft, text: str, outcome: Outcome) -> events.Token:
    """Footnote's own words, which claim nothing."""
    draft.write(text)
    draft.grounded, draft.outcome = Grounded(text, []), outcome
    return events.Token(text=text)


def _unread(scope: Sequence[DocumentRecord]) -> list[str]:
    names = [
        record.name for record in scope if record.status in ("queued", "reading", "scanning") or record.scans
    ]
    if not names:
        return []
    subject = f"{names[0]} is" if len(names) == 1 else f"{len(names):,} documents are"
    return [f"{subject} still being read, so there may be more to find in a moment."]


def _checked(question: Question) -> Question:
    if question.conversation_id and question.history:
        raise InvalidInput("Give either a conversation_id or a history, not both.")
    history = None if question.conversation_id else question.history
    return question.model_copy(update={"question": check_question(question.question), "history": history})
