"""What the chat engine and the page know of providers."""

from base64 import b64encode
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, Self
from uuid import uuid4

from pydantic import BaseModel
from pydantic_core import from_json

from rag.characters import all_storable
from rag.types import Usage
from rag.vendors import Capability, Limits


@dataclass(frozen=True)
class PromptMessage:
    role: Literal["system", "user", "assistant", "tool"]
    content: str


@dataclass(frozen=True)
class Image:
    data: bytes = field(repr=False)
    media_type: Literal["image/png", "image/jpeg", "image/webp", "image/gif"] = "image/png"

    @property
    def base64(self) -> str:
        return b64encode(self.data).decode()


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]  # the JSON schema of an object


@dataclass(frozen=True)
class ToolCall:
    """As the model wrote it: the tool may not exist, and the arguments may not suit it."""

    id: str
    name: str
    arguments: dict[str, Any]
    error: str | None = None  # for the model, if its arguments could not be read; they are then empty
    # Signed reasoning that came before the call, which the provider wants back unchanged.
    reasoning: Sequence[Any] = field(default=(), repr=False, compare=False)

    @classmethod
    def parse(cls, id: str | None, name: str, arguments: str, reasoning: Sequence[Any] = ()) -> Self:
        """A call that came without an id is given one."""
        try:
            given = from_json(arguments.strip() or "{}", allow_inf_nan=False)
            error = None if isinstance(given, dict) else "The arguments must be a JSON object."
        except (ValueError, TypeError) as fault:  # TypeError: half a surrogate pair
            error = f"The arguments are not valid JSON: {fault}."
        id, name, given = all_storable([id or f"call_{uuid4().hex}", name, {} if error else given])
        return cls(id, name, given, error, reasoning)


@dataclass(frozen=True)
class ImageMessage(PromptMessage):
    role: Literal["user"] = field(default="user", init=False)
    images: Sequence[Image]


@dataclass(frozen=True)
class PrefixMessage(PromptMessage):
    """It opens with text that later prompts repeat, which a provider may cache."""

    role: Literal["user"] = field(default="user", init=False)
    stable: int  # characters


@dataclass(frozen=True)
class CallMessage(PromptMessage):
    """A reply that called tools. A `ResultMessage` for each call must follow it, in the same order."""

    role: Literal["assistant"] = field(default="assistant", init=False)
    calls: Sequence[ToolCall]


@dataclass(frozen=True)
class ResultMessage(PromptMessage):
    role: Literal["tool"] = field(default="tool", init=False)
    call: ToolCall
    failed: bool = False  # only Anthropic is told, so the content must say it too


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
    """Only a complete reply has calls or a value, so no call is run half-written, or again after a retry."""

    reason: Literal["complete", "truncated", "refused"]
    usage: Usage = field(default_factory=Usage)
    calls: tuple[ToolCall, ...] = ()
    value: Any = None  # the instance of the schema that was asked for
    written: str = field(default="", repr=False, compare=False)  # its JSON, even if that was cut short


class ChatModel(Protocol):
    """One model of one provider, ready to be asked."""

    @property
    def provider(self) -> str: ...
    @property
    def model(self) -> str: ...
    @property
    def limits(self) -> Limits: ...
    @property
    def capabilities(self) -> frozenset[Capability]: ...
    @property
    def is_capable(self) -> bool:
        """Whether it is large enough to make good use of tools, as far as can be told."""

    @property
    def is_free(self) -> bool:
        """Whether it is known to cost nothing: it runs on this computer's Ollama."""

    def unhurried(self, answer_tokens: int) -> Self:
        """For work that nobody waits for: its prompts may fill what such an answer leaves of its window."""

    def count_tokens(self, text: str) -> int:
        """In the units of `limits`. Never fewer than the model counts."""

    def stream(
        self,
        messages: Sequence[PromptMessage],
        *,
        tools: Sequence[ToolSpec] = (),
        must_answer: bool = False,
        schema: type[BaseModel] | None = None,
    ) -> AsyncGenerator[Text | Waiting | Finish, None]:
        """Ends with one `Finish`, or raises `ProviderError`. Closing or cancelling it ends the request.

        `must_answer` allows no more calls of `tools`. A reply by `schema` has no `Text`, and no tools.
        """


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
    pull_bytes: int | None = None  # about how large that download is, if it is known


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
    parameters: int | None = None
    shut_down: str | None = None  # the day, once it has come
    capabilities: Mapping[Capability, bool] = field(default_factory=dict)  # those that it speaks of
