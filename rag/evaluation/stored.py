"""What a run keeps, beside the public shapes."""

from pydantic import BaseModel

from rag.evaluation.shapes import Cause, Configuration, Judge, Stage
from rag.types import Answer, Failure, Outcome, Source


class Setup(BaseModel):
    name: str
    label: str
    configuration: Configuration
    judge: Judge | None
    per_minute: int | None
    fresh: bool
    from_files: bool
    is_free: bool
    documents: int
    versions: dict[Stage, str] = {}
    inputs: dict[str, str] = {}
    notices: list[str] = []


class Attempt(BaseModel):
    """What came of asking one question. It quotes documents."""

    answer: Answer | None = None
    error: Failure | None = None
    given: list[Source] = []
    waited: int = 0  # seconds, for a rate limit
    judgements: dict[str, bool] = {}  # by a hash of the judge and the expected answers


class Grade(BaseModel):
    """It quotes nothing, so it stays when a document is deleted."""

    scores: dict[str, float] = {}
    outcome: Outcome | None = None
    correct: bool | None = None
    cause: Cause | None = None
    reason: str | None = None
    error_type: str | None = None
    reused: list[Stage] = []
