"""The types that the page, the HTTP API and the command line share, then those that a run stores."""

from datetime import datetime
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rag.jobs import JobStatus
from rag.models.providers.prices import Price as Price
from rag.types import Answer, Failure, Outcome, Passage, SearchMode, Source, Turn

MOST_QUESTIONS = 10_000

Stage = Literal["ingest", "embed", "retrieve", "generate", "evaluate"]
Layer = Literal["retrieval", "answers", "running"]
Unit = Literal["share", "score", "seconds", "tokens", "dollars"]
Cause = Literal["reading", "retrieval", "generation", "unknown"]
Verdict = Literal["right", "wrong", "unsure"]
ExportFormat = Literal["json", "csv", "html"]


class EvidenceLabel(BaseModel):
    file: str
    page: int | None = None
    text: str | None = None


class Case(BaseModel):
    """A question, with what is known of its right answer."""

    id: str
    question: str
    answers: list[str] = Field(default=[], description="Any one of them is right.")
    answerable: bool = Field(default=True, description="False: the right answer is that there is none.")
    evidence: list[EvidenceLabel] = []
    history: list[Turn] = []
    scope: list[str] | None = Field(default=None, description="The documents to ask. Absent: all.")
    origin: Literal["given", "marked", "model-labelled"] = "given"


class Draft(BaseModel):
    """Questions that a language model is writing."""

    id: str
    status: JobStatus
    activity: str | None = Field(description="What it is doing now, in words.")
    error: Failure | None = Field(description="Why it ended early.")
    count: int = Field(description="How many questions are wanted.")
    drafted: int
    questions: list[Case] = Field(description="Empty until it has ended. A stopped one keeps what it has.")


class Configuration(BaseModel):
    """What a run tries. In a plan, null means as the product is set now."""

    model_config = ConfigDict(extra="forbid")

    provider: str | None = None
    model: str | None = None
    mode: SearchMode | None = None
    passages: int | None = Field(default=None, ge=1, le=50, description="Null: what suits the provider.")
    chunk_strategy: Literal["structure", "paragraph", "fixed"] | None = None
    chunk_size: int | None = Field(default=None, ge=100, le=8000)
    chunk_overlap: int | None = Field(default=None, ge=0)
    embedding_model: str | None = None


class Judge(BaseModel):
    provider: str
    model: str | None = None


class RunPlan(BaseModel):
    """Gives one run for each configuration."""

    name: str = "Evaluation"
    questions: list[Case] = Field(min_length=1, max_length=MOST_QUESTIONS)
    collection: str | None = None
    files: dict[str, str] | None = Field(
        default=None, description="In place of a collection: names, each with its id from `add_file`."
    )
    configurations: list[Configuration] = Field(default=[Configuration()], min_length=1, max_length=50)
    judge: Judge | None = None
    per_minute: int | None = Field(
        default=None, ge=1, description="The most questions and judgements a minute."
    )
    fresh: bool = Field(default=False, description="Ask the model even what an earlier run has asked it.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.collection and self.files is not None:
            raise ValueError("give either a collection or files, not both")
        return self


class Figure(BaseModel):
    name: str = Field(description="Such as `correct`, `recall@5`, `total_seconds` or `cost`.")
    label: str
    layer: Layer
    unit: Unit
    higher_is_better: bool
    value: float | None = Field(description="Null: unknown, or no question has it. Never to be shown as 0.")
    low: float | None = Field(default=None, description="The 95% confidence interval.")
    high: float | None = None
    count: int = Field(description="How many questions it rests on.")
    text: str = Field(description="The value as it is shown: '82%', '1.4 s', 'unknown' or '–'.")
    interval: str = Field(description="The interval as it is shown, or empty.")


class Run(BaseModel):
    id: str
    name: str
    label: str = Field(description="Its configuration in a few words, such as 'ollama llama3.2, hybrid'.")
    created_at: datetime
    status: JobStatus
    activity: str | None = Field(default=None, description="What it is doing now, in words.")
    error: str | None = Field(default=None, description="Why it was interrupted, or failed.")
    collection: str | None = Field(description="Null for files outside the library.")
    documents: int
    configuration: Configuration
    judge: Judge | None = None
    saved_id: str | None = None
    in_force: bool = Field(default=False, description="It has been promoted, and nothing has replaced it.")
    can_ask: bool = Field(default=True, description="False once one of its documents is gone or changed.")
    questions: int
    finished: int = Field(description="Questions with a result or an error.")
    errors: int = Field(description="Questions on which a provider failed. They are in no answer figure.")
    misses: dict[Cause, int] = {}
    versions: dict[Stage, str] = Field(default={}, description="A hash of each stage's inputs.")
    inputs: dict[str, str] = Field(
        default={}, description="The snapshot, chunker, embedder, prompt, model and scorer."
    )
    reused: dict[Stage, int] = Field(default={}, description="Questions that an earlier run had done.")
    figures: list[Figure] = []
    notices: list[str] = []

    @property
    def has_old_scores(self) -> bool:
        """It was scored by shared words."""
        return bool(self.inputs) and "scorer" not in self.inputs

    def figure(self, name: str) -> Figure:
        return {figure.name: figure for figure in self.figures}[name]


class CaseResult(BaseModel):
    """One question of a run. Its texts are null once what they quote is deleted, or no longer shared."""

    position: int = Field(description="From 0; names it within the run.")
    id: str
    question: str | None
    expected: list[str] = []
    answer: str | None = None
    readable: str | None = Field(default=None, description="The answer without its Markdown.")
    value: str | None = Field(default=None, description="The short answer, where there is one.")
    verdicts: list[str] = Field(default=[], description="The answer's tally, then what is not confirmed.")
    outcome: Outcome | None = None
    correct: bool | None = Field(
        default=None, description="Null: not asked yet, an error, unsure, or no way to tell."
    )
    unsure: bool = Field(
        default=False, description="The scorer could not tell. It is not counted as correct."
    )
    cause: Cause | None = Field(default=None, description="The layer that a miss is put down to.")
    reason: str | None = None
    error: Failure | None = None
    scores: dict[str, float] = Field(default={}, description="By the figures' names.")


class Detail(BaseModel):
    """A result, opened. The queries, ranks and prompt are in `answer.trace`."""

    result: CaseResult
    case: Case | None
    answer: Answer | None
    retrieved: list[Passage] = Field(description="The ten best, on which the retrieval figures rest.")
    given: list[Source] = Field(description="What the model was given.")
    holding_evidence: list[str] = Field(description="The ids of those of them that hold labelled evidence.")


class Difference(BaseModel):
    """A figure's change from the baseline, on the questions that both runs have."""

    name: str
    change: float
    low: float
    high: float
    count: int
    verdict: Literal["better", "worse", "unclear"] = Field(description="`unclear`: it may be noise.")
    text: str = Field(description="Such as '+12 points (+3 to +21)'.")


class ResultPair(BaseModel):
    before: CaseResult
    after: CaseResult


class Contrast(BaseModel):
    """One run against the baseline."""

    run_id: str
    shared: int = Field(description="How many questions both have.")
    differences: list[Difference]
    better: list[ResultPair]
    worse: list[ResultPair]
    notices: list[str] = []


class Comparison(BaseModel):
    runs: list[Run] = Field(description="The first is the baseline.")
    contrasts: list[Contrast] = Field(description="One for each of the others.")


class Export(NamedTuple):
    file_name: str
    media_type: str
    text: str


class Decision(BaseModel):
    id: int
    action: Literal["approved", "rejected", "rolled_back"]
    run_id: str
    label: str
    who: str
    when: datetime
    why: str
    configuration: Configuration
    notices: list[str] = Field(default=[], description="Show them: what needs a restart, or is overridden.")
    undone: bool = Field(default=False, description="Whether it has been rolled back.")


class Effects(BaseModel):
    """What promoting a run would do."""

    yours: str = Field(description="What changes for the user's own questions.")
    everyones: str | None = Field(description="What changes for all users: the chunking or the embedder.")


class Mark(BaseModel):
    message_id: str
    right: bool
    correction: str | None = None
    should_decline: bool = Field(default=False, description="The documents do not answer the question.")
    expected: str | None = Field(default=None, description="Of a right answer: what to expect in its place.")


class Saved(BaseModel):
    """A plan that can be run again."""

    id: str
    name: str
    collection: str
    questions: int
    configurations: list[Configuration]
    judge: Judge | None = None
    on_change: bool = Field(description="Whether it runs again when its collection changes.")
    webhook: str | None = Field(default=None, description="Only the host: the address is a secret.")
    problem: str | None = Field(default=None, description="Why the last rerun or post failed, if it did.")


class Setup(BaseModel):
    """What a run keeps of its plan."""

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
    unsure: bool = False
    cause: Cause | None = None
    reason: str | None = None
    error_type: str | None = None
    reused: list[Stage] = []
