"""Answers a question, as the one event stream that every way in renders."""

import asyncio
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from rag import events
from rag.chat import smalltalk
from rag.chat.asking import Asking, Steps, Way, say
from rag.chat.conversations import Conversations, Exchange
from rag.chat.draft import Draft
from rag.chat.recording import record
from rag.chat.reviews import Reviews
from rag.chat.routing import choose_way
from rag.errors import InvalidInput
from rag.failures import to_failure
from rag.grounding.checker import Checker
from rag.library import Library
from rag.providers.registry import Providers
from rag.retrieval.filters import narrowed
from rag.retrieval.search import check_question
from rag.types import Question, User
from storage.documents import DocumentRecord


class Chat:
    def __init__(
        self,
        ways: Sequence[Way],
        library: Library,
        conversations: Conversations,
        providers: Providers,
        reviews: Reviews,
        checker: Checker,
    ) -> None:
        self._ways = ways
        self._library = library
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
        steps = self._compose(Asking(user, question, scope, exchange.history, model, draft))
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

    async def _compose(self, asking: Asking) -> Steps:
        draft = asking.draft
        yield events.Status(stage="searching", message="Searching", conversation_id=draft.conversation_id)
        if greeting := smalltalk.reply_to(asking.text):
            draft.route = "chat"
            yield say(draft, greeting)
            return
        steps = await asyncio.to_thread(choose_way, self._ways, asking)
        draft.notices += _unread(asking.scope)
        for stage in (steps, self._reviews.review_if_wanted(asking.user, draft)):
            async with aclosing(stage):
                async for event in stage:
                    yield event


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
