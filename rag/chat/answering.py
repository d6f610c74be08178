"""Answers a question, as the one event stream that every way in renders."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, nullcontext

from rag import events
from rag.characters import Public
from rag.chat import smalltalk
from rag.chat.asking import Asking, Steps, Way, say
from rag.chat.conversations import Conversations, Exchange
from rag.chat.draft import Draft
from rag.chat.recording import record
from rag.chat.reviews import Reviews
from rag.chat.routing import choose_way
from rag.chat.settling import settling
from rag.errors import InvalidInput
from rag.events import to_failure
from rag.grounding.checker import Checker
from rag.library.documents import Library
from rag.library.filters import narrowed
from rag.library.limits import AnswerSlots, Busy
from rag.models.providers.registry import Providers
from rag.ops.metrics import Metrics
from rag.retrieval.search import check_question
from rag.types import Question, User
from storage.documents import DocumentRecord

log = logging.getLogger(__name__)


class Chat:
    def __init__(
        self,
        ways: Sequence[Way],
        library: Library,
        conversations: Conversations,
        providers: Providers,
        reviews: Reviews,
        checker: Checker,
        metrics: Metrics | None = None,
        most_at_once: int | None = None,
    ) -> None:
        self._ways = ways
        self._library = library
        self._conversations = conversations
        self._providers = providers
        self._reviews = reviews
        self._checker = checker
        self._metrics = metrics or Metrics()
        self._slot = AnswerSlots(most_at_once).taken if most_at_once else nullcontext

    async def stream(
        self, user: User, question: Question, *, settled: bool = False
    ) -> AsyncGenerator[events.Event, None]:
        """Ends with one `Done` or `Error`. Closing or cancelling it stops the answer, which is kept.

        `settled` adds `Settled` events, for a caller that cannot take text back.
        """
        ended = False
        try:
            with self._slot(), self._metrics.answering.track_inprogress():
                async with aclosing(self._answer(user, question, settled)) as stream:
                    async for event in stream:
                        if isinstance(event, events.Done | events.Error):
                            ended = True
                            self._count(event)
                        yield event
        except Busy as error:
            ended, refusal = True, events.Error(error=to_failure(error))
            self._count(refusal)
            yield refusal
        finally:
            if not ended:
                self._metrics.stopped()

    def _count(self, ending: events.Done | events.Error) -> None:
        if isinstance(ending, events.Error):
            self._metrics.failed(ending.error.type)
            log.info("A question failed: %(type)s", {"type": Public(ending.error.type)})
            return
        self._metrics.answered(ending)
        named = {name: Public(getattr(ending, name)) for name in ("outcome", "route", "provider")}
        log.info(
            "A question took %(seconds).1f s: %(outcome)s, by %(route)s, with %(provider)s",
            {"seconds": ending.timings["total"], **named},
        )

    async def _answer(self, user: User, question: Question, settled: bool) -> Steps:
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
        steps = self._compose(
            Asking(user, question, scope, exchange.history, model, draft, exchange.is_repeat)
        )
        if settled:
            steps = settling(steps, draft)
        try:
            async with aclosing(record(steps, draft, exchange.save)) as stream:
                async for event in stream:
                    if question.detail != "tokens" or not isinstance(event, events.Sources):
                        yield event
        finally:
            self._conversations.release(exchange)

    def _open(self, user: User, question: Question) -> tuple[list[DocumentRecord], Exchange]:
        collection = question.collection
        if collection is None and question.conversation_id:
            collection = self._conversations.get(user, question.conversation_id).collection
        named = narrowed(self._library.scope(user, collection, question.documents), question)
        excluded = set(question.excluded)
        scope = [record for record in named if record.id not in excluded]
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
