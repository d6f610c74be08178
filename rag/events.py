"""The stream behind every answer: status, sources, steps, tokens and checks, then one `Done` or `Error`."""

import logging
from typing import ClassVar, Literal

from pydantic import BaseModel

from rag.errors import FootnoteError, InvalidInput, Unavailable
from rag.types import Answer, Checked, Failure, Sentence, Source, Step
from storage.errors import StorageError

Stage = Literal["searching", "generating", "waiting", "checking", "reviewing"]


class Status(BaseModel):
    name: ClassVar[str] = "status"
    stage: Stage
    message: str
    conversation_id: str | None = None
    seconds: int | None = None  # left of a wait for the provider; sent again each second


class Sources(BaseModel):
    """What the model is given. The answer lists those of them that it used, under the same numbers."""

    name: ClassVar[str] = "sources"
    sources: list[Source]


class StepTaken(Step):
    """Sent as the step begins. Tokens and checks before it were no part of the answer, and are void."""

    name: ClassVar[str] = "step"


class Token(BaseModel):
    """Provisional: the answer in `Done`, with its citations corrected, replaces the tokens."""

    name: ClassVar[str] = "token"
    text: str


class Verification(BaseModel):
    """Sentences that have been checked since the last such event. Provisional, like the tokens."""

    name: ClassVar[str] = "verification"
    sentences: list[Sentence]


class Settled(BaseModel):
    """The answer from its start, as far as it is final. Only for a caller that asks for it."""

    name: ClassVar[str] = "settled"
    answer: str
    sentences: list[Sentence]


class Done(Answer):
    name: ClassVar[str] = "done"


class Error(BaseModel):
    name: ClassVar[str] = "error"
    error: Failure
    partial: Answer | None = None  # what had been written when the stream died


class CheckProgress(BaseModel):
    """In the check of a text: the sentence that has just got its verdict."""

    name: ClassVar[str] = "progress"
    sentence: Sentence
    done: int
    total: int


class CheckDone(Checked):
    name: ClassVar[str] = "done"


CheckEvent = CheckProgress | CheckDone | Error
Event = Status | Sources | StepTaken | Token | Verification | Settled | Done | Error


log = logging.getLogger(__name__)


def to_failure(error: Exception) -> Failure:
    """An unforeseen error is logged. Its text, which may quote anything, is not shown."""
    if isinstance(error, FootnoteError):
        return Failure(type=error.type, message=error.message)
    if isinstance(error, StorageError):
        kind = InvalidInput if isinstance(error, ValueError) else Unavailable
        return Failure(type=kind.type, message=str(error))
    log.error("Unexpected failure", exc_info=error)
    return Failure(
        type="internal", message=f"Footnote failed ({type(error).__name__}). Its log has the details."
    )
