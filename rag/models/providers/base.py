"""What the chat engine and the page know of providers."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from rag.types import Usage
from rag.vendors import Limits


@dataclass(frozen=True)
class PromptMessage:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Waiting:
    """One second of a countdown to the next attempt."""

    seconds: int
    reason: str


@dataclass(frozen=True)
class Finish:
    reason: Literal["complete", "truncated", "refused"]
    usage: Usage = field(default_factory=Usage)


class ChatModel(Protocol):
    """One model of one provider, ready to be asked."""

    @property
    def provider(self) -> str: ...
    @property
    def model(self) -> str: ...
    @property
    def limits(self) -> Limits: ...

    def stream(self, messages: Sequence[PromptMessage]) -> AsyncGenerator[Text | Waiting | Finish, None]:
        """Ends with one `Finish`, or raises `ProviderError`. Closing or cancelling it ends the request."""


class Preferences(Protocol):
    """Small values remembered for a user, such as the provider last chosen."""

    def get(self, user_id: str, key: str) -> str | None: ...
    def set(self, user_id: str, key: str, value: str) -> None: ...


@dataclass(frozen=True)
class ModelInfo:
    name: str
    local: bool
    privacy: str  # "stays on this computer", "sent to Groq"


@dataclass(frozen=True)
class ProviderInfo:
    name: str
    label: str
    privacy: str
    free: bool = False
    key_variable: str | None = None
    key_url: str | None = None  # where to get a key
    has_key: bool = False
    needs_key: bool = False


@dataclass(frozen=True)
class ProviderState:
    """A live look at one provider."""

    info: ProviderInfo
    models: list[ModelInfo]
    model: str | None  # the one that a question would use
    problem: Literal["missing_key", "missing_address", "unreachable", "no_model", "failed"] | None = None
    advice: str | None = None  # the problem and its cure, in plain words
    suggested_pull: str | None = None  # a good small model, when Ollama has no chat model


@dataclass(frozen=True)
class PullProgress:
    status: str
    completed: int = 0  # bytes, over all layers
    total: int = 0


@dataclass(frozen=True)
class ModelFacts:
    """What a provider says about one of its models."""

    name: str
    window: int | None = None
    longest_answer: int | None = None
    chats: bool = True
    cloud: bool = False  # Ollama passes its prompts on to another machine
    family: str = ""
