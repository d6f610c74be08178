"""A stored conversation, behind LlamaIndex's memory interface."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory
from pydantic import ConfigDict, Field

from rag.chat.conversations import Conversations, Exchange
from rag.errors import InvalidInput
from rag.types import Answer, Question, Turn, User

ROLES = ("user", "assistant")
PUT_BY_PROGRAM = "program"  # the provider of an answer that Footnote did not write


class ConversationMemory(BaseMemory):
    """It holds the current version of each turn. Nothing that it does deletes a message."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    conversations: Conversations = Field(exclude=True)
    user: User = Field(exclude=True)
    find_collection: Callable[[str | None], str | None] = Field(exclude=True)  # its id, by the conversation's
    conversation_id: str | None = None
    unanswered: str | None = None  # a question is stored together with its answer

    @classmethod
    def from_defaults(cls, **fields: Any) -> Self:
        return cls(**fields)

    def open_turn(self, question: Question, collection_id: str | None) -> Exchange:
        """The earlier turns, and where the answer is saved. The first one starts the conversation."""
        exchange = self.conversations.exchange(self.user, question, collection_id)
        self.conversation_id = exchange.conversation_id or self.conversation_id
        return exchange

    @contextmanager
    def writing(self, exchange: Exchange) -> Iterator[None]:
        try:
            yield
        finally:
            self.conversations.release(exchange)

    def get(self, input: str | None = None, **kwargs: Any) -> list[ChatMessage]:
        return self.get_all()

    def get_all(self) -> list[ChatMessage]:
        stored = self.conversations.messages(self.user, self.conversation_id) if self.conversation_id else []
        messages = [ChatMessage(role=message.role, content=message.content) for message in stored]
        return [*messages, ChatMessage(role="user", content=self.unanswered)] if self.unanswered else messages

    def put(self, message: ChatMessage) -> None:
        """A user's message and an assistant's, in turn. Those of other roles are passed over."""
        if not _spoken([message], "assistant" if self.unanswered else "user"):
            return
        text = Turn(role="user", content=message.content or "").content
        if not self.unanswered:
            self.unanswered = text
            return
        question = Question(question=self.unanswered, conversation_id=self.conversation_id)
        with self.writing(exchange := self.open_turn(question, self.find_collection(self.conversation_id))):
            answer = Answer(answer=text, outcome="answered", provider=PUT_BY_PROGRAM, route="chat")
            exchange.save(answer.model_copy(update={"conversation_id": self.conversation_id}))
        self.unanswered = None

    def set(self, messages: list[ChatMessage]) -> None:
        """As a new conversation."""
        spoken = _spoken(messages, "user")
        self.reset()
        self.put_messages(spoken)

    def reset(self) -> None:
        """Starts a new conversation. The old one stays stored."""
        self.conversation_id = self.unanswered = None


def _spoken(messages: list[ChatMessage], first: str) -> list[ChatMessage]:
    spoken = [message for message in messages if message.role.value in ROLES]
    for place, message in enumerate(spoken, ROLES.index(first)):
        if message.role.value != ROLES[place % 2] or not message.content:
            raise InvalidInput(f"The next message must be the {ROLES[place % 2]}'s, and have some text.")
    return spoken


def to_turns(messages: list[ChatMessage] | None) -> list[Turn] | None:
    if messages is None:
        return None
    spoken = (message for message in messages if message.role.value in ROLES)
    return [Turn(role=message.role.value, content=message.content or "") for message in spoken]
