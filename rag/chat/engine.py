"""The chat engine, through which every way in asks its questions."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, aclosing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeVar

from anyio.from_thread import start_blocking_portal
from llama_index.core.base.llms.types import ChatMessage, ChatResponse
from llama_index.core.chat_engine.types import AgentChatResponse, BaseChatEngine, StreamingAgentChatResponse
from llama_index.core.schema import NodeWithScore, TextNode

from rag.characters import storable
from rag.chat import router
from rag.chat.answering import SearchOptions
from rag.chat.conversations import Conversations
from rag.chat.memory import ConversationMemory, to_turns
from rag.chat.recording import Ending, Recorder, event_stream
from rag.chat.redaction import IsGone, outside, researched
from rag.chat.requests import without_small_talk
from rag.chat.research import CANNOT_RESEARCH, researches
from rag.chat.reviews import Reviews, findings_of, fix_answer
from rag.errors import FootnoteError, InvalidInput, NotFound
from rag.events import Done, Error, Event, Sources, Status, StepTaken, Token, to_failure
from rag.models.providers.base import ChatModel
from rag.models.providers.registry import Providers
from rag.retrieval.follow_ups import is_impersonal
from rag.retrieval.intents import REWORK, SMALL_TALK
from rag.retrieval.search import check_question
from rag.tools.base import Emit, ToolContext, Toolkit
from rag.tools.focus import focused
from rag.tools.staleness import superseded_notice, unsynced_notice
from rag.tools.tables.cache import sheets_in
from rag.tools.tables.choosing import names_a_cell
from rag.types import Answer, DocumentName, Failure, Filters, Question, Source, Turn, User
from storage.collections import UNSHARED
from storage.documents import DocumentRecord
from storage.records import by_id, with_ids

T = TypeVar("T")
FEW = 100  # documents
ALL_READABLE = Question(question="")


class Monitor(Protocol):
    def answering(self) -> AbstractContextManager[None]:
        """Held while an answer is made. It may refuse one."""

    def ended(self, ending: Ending) -> None: ...


@dataclass(frozen=True)
class Chat:
    """What the engines of one library share."""

    tools: Toolkit
    conversations: Conversations
    providers: Providers
    search_options: Callable[[User], SearchOptions]
    reviews: Reviews | None = None  # None: no second opinions
    monitor: Monitor | None = None

    def stream(self, user: User, question: Question, *, settled: bool = False) -> AsyncGenerator[Event, None]:
        """One question, for a way in that keeps no engine between requests."""
        return ChatEngine(self, user, question).astream(question.question, settled=settled)

    def fix(
        self,
        user: User,
        conversation_id: str,
        answer_id: str,
        provider: str | None = None,
        model: str | None = None,
        scope: Question = ALL_READABLE,
    ) -> AsyncGenerator[Event, None]:
        options = scope.model_copy(
            update={"conversation_id": conversation_id, "provider": provider, "model": model}
        )
        return ChatEngine(self, user, options).afix(answer_id)

    def withdrawn(self, user: User, scope: Question = ALL_READABLE) -> IsGone:
        """What a stored answer may no longer show a model. With no collection named, all of them count."""
        library = self.tools.library
        if scope.collection or scope.documents is not None:
            return outside(
                self.tools.context(user, scope.collection, scope.documents, scope, scope.excluded).scope
            )
        return outside(
            record for each in library.collections(user) for record in library.scope(user, each.name)
        )


class ChatEngine(BaseChatEngine):
    """One user's conversation. `options` hold for each of its questions."""

    def __init__(self, chat: Chat, user: User, options: Question) -> None:
        self._chat = chat
        self._user = user
        self._options = options
        self._memory = ConversationMemory.from_defaults(
            conversations=chat.conversations,
            user=user,
            conversation_id=options.conversation_id,
            find_collection=lambda known: chat.tools.library.collection_id(
                user, self._collection(options.collection, known)
            ),
        )

    @property
    def memory(self) -> ConversationMemory:
        return self._memory

    @property
    def conversation_id(self) -> str | None:
        return self.memory.conversation_id

    @conversation_id.setter
    def conversation_id(self, conversation_id: str | None) -> None:
        self.memory.conversation_id = conversation_id

    def ask(self, question: str) -> Answer:
        """Raises `FootnoteError` where the stream would end with `Error`."""
        return _answer(list(self.stream(question))[-1])

    def stream(self, question: str) -> Generator[Event, None, None]:
        """Closing it stops the answer."""
        return _blocking(self.astream(question))

    def astream(
        self, question: str, history: list[Turn] | None = None, *, settled: bool = False
    ) -> AsyncGenerator[Event, None]:
        """Ends with one `Done` or `Error`. Closing or cancelling it stops the answer, which is kept.

        With `history`, nothing is stored. `settled` adds `Settled` events, for callers that cannot unsay.
        """
        return event_stream(partial(self._monitored, partial(self._answer, question, history, settled)))

    def afix(self, answer_id: str) -> AsyncGenerator[Event, None]:
        """Writes a stored answer again from what was found wrong with it. Only a whole one is stored."""
        return event_stream(partial(self._monitored, partial(self._fix, answer_id)))

    async def _monitored(self, work: Callable[[Emit], Awaitable[Ending]], emit: Emit) -> Ending:
        monitor = self._chat.monitor
        try:
            with monitor.answering() if monitor else nullcontext():
                ending = await work(emit)
        except Exception as error:
            ending = Error(error=to_failure(error))
        if monitor:
            monitor.ended(ending)
        return ending

    async def _answer(self, text: str, history: list[Turn] | None, settled: bool, emit: Emit) -> Ending:
        chat, user, question = self._chat, self._user, self._question(text, history)
        recorder = Recorder(emit, question.detail, settled)
        options = await asyncio.to_thread(chat.search_options, user)
        if "mode" in question.model_fields_set:
            options = replace(options, mode=question.mode)
        model = await chat.providers.resolve(
            user, question.provider, question.model, options.passages, question.wait
        )
        with chat.tools.encoders.scheduler.answering():
            return await self._answer_with(model, question, options, recorder)

    async def _answer_with(
        self, model: ChatModel | None, question: Question, options: SearchOptions, recorder: Recorder
    ) -> Ending:
        chat, user = self._chat, self._user
        context, collection_id = await asyncio.to_thread(self._scope, question)
        context = replace(context, model=model, verify=recorder.verify, progress=recorder.progress)
        context = replace(context, researches=bool(model and researches(model, question.research)))
        if question.research and not context.researches:
            recorder.describe(notice=CANNOT_RESEARCH)
        if question.widen:  # "they" are then not those of the last question either
            context = replace(context, focus=(), is_new_subject=is_impersonal(question.question, ()))
        exchange = await asyncio.to_thread(self.memory.open_turn, question, collection_id)
        exchange.ticks = await asyncio.to_thread(_ticks, context, question)
        if context.researches:
            exchange.researched = partial(researched, given=context.evidence, scope=context.scope)
        earlier = await asyncio.to_thread(without_small_talk, chat.tools.intents, exchange.history)
        request = router.ChatRequest(question.question, earlier, options, question.route, exchange.is_repeat)

        async def steps() -> None:
            await recorder.emit(
                Status(stage="searching", message="Searching", conversation_id=exchange.conversation_id)
            )
            recorder.progress.loop = asyncio.get_running_loop()
            meant = await asyncio.to_thread(_meant, context, request)
            await asyncio.to_thread(chat.tools.library.hurry, meant.scope)
            plan = await asyncio.to_thread(router.plan, meant, request)
            if plan.route != "chat":
                recorder.describe(notice=unsynced_notice(context))
            focus = meant.focus if plan.keeps_focus else None
            recorder.describe(route=plan.route, notice=plan.notice, **_named(focus or ()))
            result = await plan.run()
            if result.read and (read := with_ids(meant.focus or (), result.read)):
                recorder.describe(**_named(read))
            await recorder.progress.show(result)
            recorder.describe(notice=superseded_notice(context, recorder.answer().sources))
            if chat.reviews:
                await chat.reviews.review_if_wanted(user, question.question, recorder)

        recorder.describe(conversation_id=exchange.conversation_id, writer=model)
        with self.memory.writing(exchange):
            return await recorder.record(steps, exchange.save)

    async def _fix(self, answer_id: str, emit: Emit) -> Ending:
        chat, user, conversation_id = self._chat, self._user, self.conversation_id or ""
        recorder = Recorder(emit)
        shown = await asyncio.to_thread(chat.conversations.shown, user, conversation_id)
        question, first = await asyncio.to_thread(chat.conversations.answer, user, conversation_id, answer_id)
        found = findings_of(first, await asyncio.to_thread(chat.withdrawn, user, self._options))
        model = await chat.providers.resolve(
            user, self._options.provider, self._options.model, wait=self._options.wait
        )
        if model is None:
            raise InvalidInput("Rewriting an answer needs a language model. Choose one in place of quotes.")
        context = ToolContext(chat.tools, user, None, [], model, progress=recorder.progress)

        async def steps() -> None:
            await recorder.progress.show(await fix_answer(context, model, question, found))

        def save(answer: Answer, error: Failure | None, takes_over: bool) -> None:
            if takes_over:
                chat.conversations.rewrite_answer(user, answer, shown)

        recorder.describe(conversation_id=conversation_id, writer=model, message_id=answer_id, previous=first)
        recorder.describe(focus=first.focus, more_in_focus=first.more_in_focus)
        return await recorder.record(steps, save)

    def _question(self, text: str, history: list[Turn] | None) -> Question:
        options = self._options
        if options.conversation_id and options.history:
            raise InvalidInput("Give either a conversation_id or a history, not both.")
        if history is None and self.memory.unanswered:
            raise InvalidInput("The memory ends with a user's message. Put its answer there before asking.")
        if history is None and not self.conversation_id:
            history = options.history
        conversation_id = self.conversation_id if history is None else None
        asked = {
            "question": check_question(storable(text)),
            "history": history,
            "conversation_id": conversation_id,
        }
        return options.model_copy(update=asked)

    def _scope(self, question: Question) -> tuple[ToolContext, str | None]:
        """With the collection's id."""
        tools, collection = self._chat.tools, self._collection(question.collection, question.conversation_id)
        context = tools.context(self._user, collection, question.documents, question, question.excluded)
        if question.conversation_id and question.replaces:
            self._check_replaceable(question.conversation_id, question.replaces, context)
        return context, tools.library.collection_id(self._user, collection)

    def _collection(self, named: str | None, conversation_id: str | None) -> str | None:
        """A question stays in its conversation's collection unless it names one."""
        if named is None and conversation_id:
            return self._chat.conversations.get(self._user, conversation_id).collection
        return named

    def _check_replaceable(self, conversation_id: str, replaces: str, context: ToolContext) -> None:
        """An answer from documents must not give way to one that could not see them."""
        conversations = self._chat.conversations
        if not any(
            each[-1].sources
            for each in conversations.leading_to(self._user, conversation_id, [replaces]).values()
        ):
            return
        if (conversations.get(self._user, conversation_id).collection or "").endswith(UNSHARED):
            raise NotFound("The collection of this conversation is no longer shared with you.")
        if not context.scope:
            raise InvalidInput("There is nothing to search. Add a document, or tick one, and try again.")

    # LlamaIndex's interface

    def reset(self) -> None:
        self.memory.reset()

    @property
    def chat_history(self) -> list[ChatMessage]:
        return self.memory.get_all()

    def chat(self, message: str, chat_history: list[ChatMessage] | None = None) -> AgentChatResponse:
        return _response(list(_blocking(self.astream(message, to_turns(chat_history))))[-1])

    async def achat(self, message: str, chat_history: list[ChatMessage] | None = None) -> AgentChatResponse:
        async with aclosing(self.astream(message, to_turns(chat_history))) as events:
            return _response([event async for event in events][-1])

    def stream_chat(
        self, message: str, chat_history: list[ChatMessage] | None = None
    ) -> StreamingAgentChatResponse:
        response = StreamingAgentChatResponse(is_writing_to_memory=False)
        response.chat_stream = _blocking(self._deltas(message, chat_history, response))
        return response

    async def astream_chat(
        self, message: str, chat_history: list[ChatMessage] | None = None
    ) -> StreamingAgentChatResponse:
        response = StreamingAgentChatResponse(is_writing_to_memory=False)
        response.achat_stream = self._deltas(message, chat_history, response)
        return response

    async def _deltas(
        self, message: str, chat_history: list[ChatMessage] | None, response: StreamingAgentChatResponse
    ) -> AsyncGenerator[ChatResponse, None]:
        text = ""
        async with aclosing(self.astream(message, to_turns(chat_history))) as events:
            async for event in events:
                if isinstance(event, Sources):
                    response.source_nodes = _nodes(event.sources)
                elif isinstance(event, Token):
                    text += event.text
                    yield ChatResponse(message=ChatMessage(role="assistant", content=text), delta=event.text)
                elif isinstance(event, StepTaken) and text:  # a delta cannot be unsaid, only set apart
                    text = ""
                    yield ChatResponse(message=ChatMessage(role="assistant", content=text), delta="\n\n")
                elif isinstance(event, Error):
                    _answer(event)


def _ticks(context: ToolContext, question: Question) -> dict[str, list[str]] | None:
    """The shorter of the two lists, since a collection may be large."""
    is_narrowed = question.excluded or any(getattr(question, name) for name in Filters.model_fields)
    if question.history is not None or (question.documents is None and not is_narrowed):
        return None
    ticked = by_id(context.scope).keys()
    unticked = by_id(context.kit.library.scope(context.user, context.collection)).keys() - ticked
    if not unticked:
        return None
    return (
        {"ticked": sorted(ticked)}
        if len(ticked) <= max(len(unticked), FEW)
        else {"unticked": sorted(unticked)}
    )


def _named(focus: Sequence[DocumentRecord]) -> dict[str, Any]:
    names = [DocumentName(id=each.id, name=each.name) for each in focus[:FEW]]
    return {"focus": names, "more_in_focus": len(focus) - len(names)}


def _meant(context: ToolContext, request: router.ChatRequest) -> ToolContext:
    """Narrowed to the documents that the request is about, if it is about any."""
    way = request.route or context.kit.intents.of(request.text).kind
    if request.options.mode != "mix" or way in ("catalog", "rework", *REWORK, *SMALL_TALK):
        return context
    with context.progress.timed("retrieval"):
        narrowed = focused(context, request.text, request.history)
        has_lost_sheets = narrowed.focus and not sheets_in(narrowed.scope)
        return (
            context if has_lost_sheets and names_a_cell(context, request.text, request.history) else narrowed
        )


def _blocking(items: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    """Runs on a loop of its own, so that it also works where one is running, as in a notebook."""
    with start_blocking_portal() as portal:
        try:
            while (item := portal.call(anext, items, None)) is not None:
                yield item
        finally:
            # It is still running only after Ctrl-C, and then leaving the portal cancels it.
            if not getattr(items, "ag_running", False):
                portal.call(items.aclose)


def _answer(ending: Event) -> Answer:
    if isinstance(ending, Error):
        raise FootnoteError(ending.error.message, type=ending.error.type)
    assert isinstance(ending, Done)
    return Answer(**dict(ending))


def _response(ending: Event) -> AgentChatResponse:
    answer = _answer(ending)
    return AgentChatResponse(answer.answer, source_nodes=_nodes(answer.sources), metadata={"answer": answer})


def _nodes(sources: Iterable[Source]) -> list[NodeWithScore]:
    return [
        NodeWithScore(
            node=TextNode(id_=source.id, text=source.text, metadata=source.model_dump(exclude={"text"}))
        )
        for source in sources
    ]
