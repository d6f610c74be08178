"""What the tools give. A model reads it, so it is less than the HTTP API's shapes hold."""

from typing import Any

from pydantic import BaseModel, Field, model_validator

from rag.text.wording import clock
from rag.types import About, Collection, DocumentName, DocumentStatus, Outcome, Provenance, Step, Verdict

VERDICTS = (
    "How many statements are confirmed, and then each that is not, with why. Pass these on to the user."
)


class Timed(BaseModel):
    time: str | None = Field(default=None, description="Where it starts in a recording, such as 12:05.")

    @model_validator(mode="before")
    @classmethod
    def _from_seconds(cls, given: Any) -> Any:
        is_timed = isinstance(given, dict) and given.get("seconds")
        return given | {"time": clock(given["seconds"][0])} if is_timed else given


class Excerpt(Timed):
    pages: list[int] = Field(description="From 1. Empty for a format without pages.")
    section: str = Field(description="The headings above it.")
    text: str


class Located(Excerpt, Provenance):
    document: str
    document_id: str


class Hit(Located):
    score: float = Field(description="Higher is better. It compares hits of one search only.")


class Hits(BaseModel):
    passages: list[Hit] = Field(description="The best first.")


class Cited(Located):
    n: int = Field(description="The number in the answer's [n] marks.")


class Checked(BaseModel):
    text: str
    citations: list[int]
    verdict: Verdict = Field(description="Only `supported` means that a source confirms it.")
    is_quote: bool = Field(description="Taken from the source. Nothing has checked that it is the answer.")
    reason: str | None
    working: list[str] = Field(description="How its figures were recomputed.")


class Quote(Timed):
    document: str
    document_id: str
    pages: list[int]
    text: str


class Judged(BaseModel):
    text: str
    verdict: Verdict = Field(description="Only `supported` means that a document confirms it.")
    reason: str | None
    working: list[str] = Field(description="How its figures were recomputed.")
    evidence: list[Quote] = Field(description="What supports it, or else comes nearest.")


class CheckedText(BaseModel):
    verdicts: list[str] = Field(description=VERDICTS)
    sentences: list[Judged]
    notice: str | None


class Answered(BaseModel):
    answer: str = Field(description="Markdown with [n] marks. A doubted sentence is followed by the doubt.")
    value: str | None = Field(description="The short answer, where there is one.")
    outcome: Outcome = Field(description="`not_found`: the documents do not say. `truncated`: it is cut off.")
    needs_model: bool = Field(description="It asks for writing, and Footnote has no model. Use `nearest`.")
    sources: list[Cited]
    nearest: list[Located] = Field(description="With `not_found`: the closest passages. They are no answer.")
    sentences: list[Checked]
    verdicts: list[str] = Field(description=VERDICTS)
    focus: list[DocumentName] = Field(
        description="What the question was taken to mean. Empty: all documents."
    )
    steps: list[Step] = Field(description="What was searched, read and calculated after the first search.")
    coverage: str | None = Field(description="How much was read.")
    notice: str | None


class DocumentSummary(Provenance):
    id: str
    name: str
    collection: str
    status: DocumentStatus = Field(description="`searchable` and `ready` ones are searched.")
    pages: int = Field(description="0 for a format without pages.")
    seconds: float | None = Field(default=None, description="A recording's length.")
    error: str | None
    warnings: list[str] = Field(description="What could not be read.")
    about: About = Field(description="What it is, from its own text or the user's correction.")


class Listed(BaseModel):
    collections: list[Collection]
    documents: list[DocumentSummary] = Field(description="Of one collection, by name.")
    total: int = Field(description="How many documents match, on all pages of this list.")
    next_offset: int | None = Field(description="The `offset` that gives more. Null at the end.")


class Read(BaseModel):
    document: DocumentSummary
    passages: list[Excerpt] = Field(description="In reading order.")
    total: int = Field(description="How many passages the document, or the pages asked for, have.")
    next_offset: int | None = Field(description="The `offset` that gives more. Null at the end.")
