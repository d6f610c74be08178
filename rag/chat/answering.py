"""Answers a question, as the one event stream that every way in renders."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from rag import events
from rag.chat import quotes
from rag.chat.conversations import Conversations, Exchange
from rag.chat.draft import Draft
from rag.chat.generation import generate
from rag.encoders.loader import Encoders
from rag.errors import InvalidInput
from rag.failures import to_failure
from rag.library import Library
from rag.providers.base import ChatModel
from rag.providers.registry import Providers
from rag.retrieval.search import DEFAULT_SIZE, Search, check_question
from rag.settings import Settings
from rag.types import Question, Source, Turn, User
from storage.documents import DocumentRecord

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 2.0  # so that a killed server keeps most of a partial answer


class Chat:
    def __init__(
        self,
        settings: Settings,
        library: Library,
        search: Search,
        conversations: Conversations,
        providers: Providers,
        encoders: Encoders,
    ) -> None:
        self._settings = settings
        self._library = library
        self._search = search
        self._conversations = conversations
        self._providers = providers
        self._encoders = encoders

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
        draft = Draft(provider, name, exchange.conversation_id, started)
        ending: events.Done | events.Error
        try:
            async with aclosing(
                self._compose(question.question, scope, exchange.history, model, draft)
            ) as steps:
                saved = 0.0
                async for event in steps:
                    if time.monotonic() - saved > SAVE_EVERY_SECONDS:
                        await asyncio.to_thread(exchange.save, draft.answer())
                        saved = time.monotonic()
                    yield event
            answer = draft.answer()
            await asyncio.to_thread(exchange.save, answer)
            ending = events.Done(**dict(answer))
        except (asyncio.CancelledError, GeneratorExit):
            exchange.save(draft.answer())  # not awaited: a cancelled task may get no further turn
            raise
        except Exception as error:
            ending = events.Error(error=to_failure(error), partial=draft.answer())
            await asyncio.to_thread(_save_failure, exchange, ending)
        yield ending

    def _open(self, user: User, question: Question) -> tuple[list[DocumentRecord], Exchange]:
        collection = question.collection
        if collection is None and question.conversation_id:
            collection = self._conversations.get(user, question.conversation_id).collection
        scope = self._library.scope(user, collection, question.documents)
        return scope, self._conversations.exchange(
            user, question, self._library.collection_id(user, collection)
        )

    async def _compose(
        self,
        question: str,
        scope: Sequence[DocumentRecord],
        history: Sequence[Turn],
        model: ChatModel | None,
        draft: Draft,
    ) -> AsyncGenerator[events.Event, None]:
        yield events.Status(stage="searching", message="Searching", conversation_id=draft.conversation_id)
        size = model.limits.passages if model else self._settings.top_k_chunks or DEFAULT_SIZE
        with draft.timed("retrieval"):
            passages = await asyncio.to_thread(self._search.within, scope, question, size, history)
        sources = [Source(**dict(passage), n=n) for n, passage in enumerate(passages, start=1)]
        if unread := sum(record.status in ("queued", "reading", "scanning") for record in scope):
            draft.notices.append(f"{unread} of {len(scope)} documents are still being read.")
        if not sources:
            draft.write("There is nothing to search yet. Add a document, or tick one, and ask again.")
            draft.outcome = "not_found"
            yield events.Sources(sources=[])
            yield events.Token(text=draft.text)
        elif model is None:
            draft.sources = sources
            draft.notices.append(quotes.NOTICE)
            yield events.Sources(sources=sources)
            with draft.timed("generation"):
                for quote in await asyncio.to_thread(quotes.best_quotes, question, sources, self._encoders):
                    draft.write(quote)
                    yield events.Token(text=quote)
            draft.outcome = "answered"
        else:
            with draft.timed("generation"):
                async with aclosing(generate(model, question, sources, history, draft)) as steps:
                    async for event in steps:
                        yield event


def _checked(question: Question) -> Question:
    if question.conversation_id and question.history:
        raise InvalidInput("Give either a conversation_id or a history, not both.")
    history = None if question.conversation_id else question.history
    return question.model_copy(update={"question": check_question(question.question), "history": history})


def _save_failure(exchange: Exchange, ending: events.Error) -> None:
    try:
        if ending.partial:
            exchange.save(ending.partial, ending.error)
    except Exception:  # the stream must still end with the first cause
        log.exception("A failed answer could not be stored")
