"""One conversation, for programs: Footnote's events and answers, and LlamaIndex's chat engine interface."""

import asyncio
from collections.abc import AsyncGenerator, Generator, Iterable
from contextlib import aclosing
from typing import TypeVar

from anyio.from_thread import start_blocking_portal
from llama_index.core.base.llms.types import ChatMessage, ChatResponse
from llama_index.core.chat_engine.types import AgentChatResponse, BaseChatEngine, StreamingAgentChatResponse
from llama_index.core.schema import NodeWithScore, TextNode

from rag.errors import FootnoteError
from rag.events import Done, Error, Event, Sources, Token
from rag.services import Services
from rag.types import Answer, Question, Source, Turn, User

T = TypeVar("T")


class ChatEngine(BaseChatEngine):
    def __init__(self, services: Services, user: User, template: Question) -> None:
        self._services = services
        self._user = user
        self._template = template
        self.conversation_id = template.conversation_id

    def ask(self, question: str) -> Answer:
        """Raises `FootnoteError` where the stream would end with `Error`."""
        return _answer(list(self.stream(question))[-1])

    def stream(self, question: str) -> Generator[Event, None, None]:
        """Closing it stops the answer."""
        return _blocking(self.astream(question))

    async def astream(self, question: str, history: list[Turn] | None = None) -> AsyncGenerator[Event, None]:
        place = {"conversation_id": None if history is not None else self.conversation_id, "history": history}
        asked = self._template.model_copy(update={"question": question, **place})
        async with aclosing(self._services.chat.stream(self._user, asked)) as events:
            async for event in events:
                self.conversation_id = getattr(event, "conversation_id", None) or self.conversation_id
                yield event

    def reset(self) -> None:
        self.conversation_id = None

    @property
    def chat_history(self) -> list[ChatMessage]:
        if self.conversation_id is None:
            return []
        messages = self._services.conversations.messages(self._user, self.conversation_id)
        return [ChatMessage(role=message.role, content=message.content) for message in messages]

    def chat(self, message: str, chat_history: list[ChatMessage] | None = None) -> AgentChatResponse:
        answer = _answer(list(_blocking(self.astream(message, _turns(chat_history))))[-1])
        return AgentChatResponse(
            answer.answer, source_nodes=_nodes(answer.sources), metadata={"answer": answer}
        )

    async def achat(self, message: str, chat_history: list[ChatMessage] | None = None) -> AgentChatResponse:
        return await asyncio.to_thread(self.chat, message, chat_history)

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
        async with aclosing(self.astream(message, _turns(chat_history))) as events:
            async for event in events:
                if isinstance(event, Sources):
                    response.source_nodes = _nodes(event.sources)
                elif isinstance(event, Token):
                    text += event.text
                    yield ChatResponse(message=ChatMessage(role="assistant", content=text), delta=event.text)
                elif isinstance(event, Error):
                    _answer(event)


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


def _turns(messages: list[ChatMessage] | None) -> list[Turn] | None:
    if messages is None:
        return None
    spoken = (message for message in messages if message.role.value in ("user", "assistant"))
    return [Turn(role=message.role.value, content=message.content or "") for message in spoken]


def _nodes(sources: Iterable[Source]) -> list[NodeWithScore]:
    return [
        NodeWithScore(
            node=TextNode(id_=source.id, text=source.text, metadata=source.model_dump(exclude={"text"}))
        )
        for source in sources
    ]
