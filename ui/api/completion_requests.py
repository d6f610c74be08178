"""What an OpenAI client sends, and the question in it."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from rag.chat.transcript import bare_answer
from rag.errors import InvalidInput
from rag.types import Question, Turn


class Part(BaseModel):
    type: str
    text: str | None = None
    refusal: str | None = None


class ChatMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        for part in self.content:
            if part.type not in ("text", "refusal"):
                raise InvalidInput(
                    f"A message holds a part of the type “{part.type}”, and only text can be read here. "
                    "Add an image or a file to the collection, and ask without it."
                )
        return "\n".join(part.text or part.refusal or "" for part in self.content)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ResponseFormat(BaseModel):
    type: str = "text"


class CompletionRequest(BaseModel):
    """Any other parameter is accepted and ignored."""

    model: str = Field(min_length=1, description="A collection's name.")
    messages: list[ChatMessage]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: int | None = Field(default=None, description="Only 1.")
    response_format: ResponseFormat | None = Field(default=None, description="Only `text`.")
    modalities: list[str] | None = Field(default=None, description="Only `text`.")
    tool_choice: str | dict[str, Any] | None = Field(default=None, description="No tool is ever called.")
    function_call: str | dict[str, Any] | None = Field(default=None, description="The same.")

    def question(self) -> Question:
        """It always has a history, so nothing is stored."""
        self._check_parameters()
        turns = []
        for message in self.messages:
            if message.role == "user":
                turns.append(Turn(role="user", content=message.text()))
            elif message.role == "assistant" and (answer := bare_answer(message.text())):
                turns.append(Turn(role="assistant", content=answer))
        if not turns or turns[-1].role != "user":
            raise InvalidInput("The messages must end with the user's question.")
        return Question(question=turns[-1].content, collection=self.model, history=turns[:-1])

    def _check_parameters(self) -> None:
        if self.n not in (None, 1):
            raise InvalidInput(f"Footnote gives one answer, so `n` must be 1, not {self.n}.")
        if self.response_format and self.response_format.type != "text":
            raise InvalidInput(
                f"Footnote answers in text, so `response_format` cannot be “{self.response_format.type}”. "
                "The reply's `footnote` field has the answer as data."
            )
        if set(self.modalities or ()) - {"text"}:
            raise InvalidInput("Footnote answers in text, so `modalities` may hold nothing else.")
        for name, choice in (("tool_choice", self.tool_choice), ("function_call", self.function_call)):
            if _demands_a_call(choice):
                raise InvalidInput(f"Footnote calls no tools, so `{name}` must be “auto” or “none”.")


def _demands_a_call(choice: str | dict[str, Any] | None) -> bool:
    if isinstance(choice, dict) and isinstance(allowed := choice.get("allowed_tools"), dict):
        choice = allowed.get("mode")
    return choice not in (None, "auto", "none")
