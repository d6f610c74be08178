"""The shapes that the page, the HTTP API, the command line and the Python API share."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal, Self
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, computed_field, model_validator

from rag.characters import all_storable
from rag.errors import Forbidden
from rag.text.wording import cite_pages, clock

DocumentStatus = Literal["queued", "reading", "searchable", "ready", "failed"]
Verdict = Literal["supported", "unsupported", "contradicted", "no_claim", "unchecked"]
Outcome = Literal["answered", "not_found", "truncated", "refused", "stopped"]
Route = Literal["search", "summary", "outline", "catalog", "table", "calculate", "compare", "rework", "cards"]
ColumnType = Literal["text", "yes_no", "date", "number", "money", "choice"]
Right = Literal["read", "write", "own"]
SearchMode = Literal["mix", "naive", "hybrid", "local", "global"]
# How long a user will wait for an answer, and so how much a model may be given to read.
Wait = Literal["quick", "balanced", "thorough"]

LONGEST_CHECK = 100_000  # characters


@dataclass(frozen=True)
class User:
    id: str
    name: str | None = field(default=None, compare=False)  # None while there are no accounts
    is_admin: bool = field(default=False, compare=False)
    holds_data: bool = field(default=False, compare=False)  # known by the data folder, not by a password


# Whoever holds the data folder: the one user while there are no accounts, and then the first account.
LOCAL_USER = User("local", is_admin=True, holds_data=True)


class _FromOutside(BaseModel):
    """Holds text that a program or a provider gave."""

    @model_validator(mode="before")
    @classmethod
    def _storable(cls, given: Any) -> Any:
        return all_storable(given)


def require_admin(user: User, to: str) -> None:
    if not user.is_admin:
        raise Forbidden(f"Only an administrator may {to}.")


class Collection(BaseModel):
    name: str = Field(description="Another user's begins with that user's name, as in `ada/Contracts`.")
    documents: int
    owner: str | None = Field(default=None, description="Who shares it. Null for one's own.")
    access: Right = "own"


class About(_FromOutside):
    """What a document is. It is worked out from the text, and the user may correct it."""

    title: str | None = None
    kind: str | None = Field(default=None, description="Such as `contract`, `annual report` or `email`.")
    names: list[str] = Field(default=[], description="Its company, ticker, parties, authors or senders.")
    roles: dict[str, str] = Field(default={}, description="Who is what in it, such as `Tenant` or `From`.")
    date: str | None = Field(default=None, description="As 2027-03-31, or as 2027-03 or 2027.")
    period: str | None = Field(default=None, description="What it reports on, as `FY2026` or `Q2 2026`.")
    language: str | None = Field(default=None, description="A code such as `en`.")
    thread: str | None = Field(default=None, description="The subject that it shares with other mails.")


class Provenance(BaseModel):
    """Where a document came from, if it was not a file."""

    url: str | None = Field(default=None, description="The address that it was fetched from.")
    fetched: str | None = Field(default=None, description="The day when it last was, as 2027-03-31.")
    fetched_at: str | None = Field(default=None, description="The moment, as 2027-03-31T09:30:00+00:00.")
    model_written: bool = Field(default=False, description="A saved answer. It confirms nothing.")

    @property
    def provenance(self) -> str:
        """In words. Empty for a file."""
        fetched = f"{self.url}, fetched {self.fetched}" if self.url else ""
        return ", ".join(filter(None, [fetched, "a saved answer" * self.model_written]))


class Document(Provenance):
    id: str
    name: str = Field(description="The relative path within its collection.")
    collection: str
    parent_id: str | None = Field(default=None, description="The archive or mail that it came in.")
    added_at: datetime | None = None
    status: DocumentStatus
    pages: int = Field(default=0, description="0 for a format without pages.")
    seconds: float | None = Field(default=None, description="The length of a recording or of subtitles.")
    passages: int = 0
    error: str | None = None
    warnings: list[str] = []
    version: str = Field(default="", description="SHA-256 of the file that is searched.")
    progress: float | None = Field(default=None, description="0 to 1, of the work named in `activity`.")
    activity: str | None = Field(default=None, description="What is being done to it now, in words.")
    about: About = About()
    corrected: list[str] = Field(default=[], description="The fields of `about` that a user has set.")


class Passage(Provenance):
    id: str
    document_id: str
    document: str = Field(description="The document's name.")
    pages: list[int] = Field(description="1-based positions; empty for a format without pages.")
    section: str = Field(description="The headings above it, joined by ' › '.")
    text: str = Field(description="What a model is given, a repeated table header included.")
    start: int = Field(description="Where it begins in the document's text, in characters.")
    end: int
    version: str = Field(description="SHA-256 of the file that it was read from.")
    link: str | None = Field(default=None, description="Why it was brought along, such as 'Defines Fee'.")
    seconds: list[float] | None = Field(
        default=None, min_length=2, max_length=2, description="When it starts and ends in a recording."
    )

    @property
    def time(self) -> str | None:
        """When it starts in a recording, such as '12:05'."""
        return clock(self.seconds[0]) if self.seconds else None

    @property
    def place(self) -> str:
        """With the address of a web page, or the mark of a saved answer."""
        return f"{self.short_place} ({self.provenance})" if self.provenance else self.short_place

    @property
    def short_place(self) -> str:
        """Such as 'report.pdf, p. 4' or 'lecture.mp4, 12:05'."""
        if self.time:
            return f"{self.document}, {self.time}"
        if not self.pages:
            return self.document
        return f"{self.document}, {cite_pages(self.document, self.pages[0], self.pages[-1])}"


class Segment(BaseModel):
    """A sentence of a recording or of a subtitle file."""

    text: str
    start: int = Field(description="Where it begins in the document's text, in characters.")
    end: int
    seconds: list[float] = Field(description="When it starts and ends.")


class Dictation(BaseModel):
    text: str
    language: str = Field(description="A code such as `en`.")


class ScoredPassage(Passage):
    score: float


class Origin(BaseModel):
    document_id: str
    document: str
    version: str


class Operand(BaseModel):
    text: str = Field(description="With its unit and scale, such as '$6,098 million'.")
    n: int | None = Field(description="The source that has it. Null if none does.")
    start: int = Field(default=0, description="Where it begins in that source's `text`.")
    end: int = 0
    place: str = Field(default="", description="Such as 'report.pdf, p. 4'.")
    label: str = Field(default="", description="Its row in a table.")
    period: str = Field(default="", description="Its column there.")


class Calculation(BaseModel):
    label: str = ""
    formula: str = Field(description="With each operand's [n] mark.")
    result: str = Field(description="As it is shown, such as '34.64%'.")
    value: str = Field(
        description="The unrounded decimal before `scale` and `unit`, or a date as 2027-04-01."
    )
    scale: str = Field(default="", description="Such as `million`.")
    unit: str = Field(default="", description="Such as `$`, `%`, `day` or `date`.")
    operands: list[Operand] = []
    subtotals: list[str] = Field(default=[], description="What its brackets and functions came to.")
    unsourced: list[str] = Field(default=[], description="The figures it rests on that no source has.")
    notes: list[str] = Field(default=[], description="What was assumed.")

    @property
    def line(self) -> str:
        """For a list of sources."""
        unsourced = [f"Not from the documents: {'; '.join(self.unsourced)}."] if self.unsourced else []
        working = f"{self.label or 'Calculation'}: {self.formula} = {self.result}"
        return " ".join([f"{working}.", *unsourced, *self.notes]) if unsourced or self.notes else working


class Picture(Origin):
    """A figure, a slide's picture or a whole page. It is drawn from the original file, and never stored."""

    page: int
    region: str = Field(description="Which part of the page or slide it is. Only its `url` needs it.")
    name: str = Field(default="", description="Such as 'Figure 2' or 'Picture on slide 4'.")
    caption: str = Field(default="", description="The caption or title that it has in the document.")
    n: int | None = Field(default=None, description="The number of its source, in an answer.")
    seen: bool = Field(default=False, description="A language model was sent it.")

    @computed_field(description="The route that gives it as a JPEG.")  # type: ignore[prop-decorator]
    @property
    def url(self) -> str:
        document, region, version = (quote(x, safe="") for x in (self.document_id, self.region, self.version))
        return f"/rag/documents/{document}/pictures/{self.page}/{region}?version={version}"


class Source(Passage):
    n: int = Field(description="The number in the answer's [n] marks.")
    also_from: list[Origin] = Field(default=[], description="Other documents that it was computed from.")
    calculation: Calculation | None = Field(default=None, description="If it is a result, and no passage.")
    picture: Picture | None = Field(default=None, description="If it is one. `text` is then its caption.")

    @property
    def is_query(self) -> bool:
        """Its text is SQL, an empty line, and then the result's header and rows."""
        return self.id.startswith(f"{self.document_id}-query-")

    @property
    def result_start(self) -> int:
        return self.text.rfind("\n\n") + 2 if self.is_query else 0


class Evidence(BaseModel):
    """A sentence or table row of a source."""

    n: int = Field(description="The source's number.")
    start: int = Field(description="Where it begins in the source's `text`.")
    end: int
    text: str


class Card(_FromOutside):
    """A study card."""

    kind: Literal["gap", "question"]
    front: str = Field(max_length=1000, description="A question, or a sentence with _____ in it.")
    back: str = Field(max_length=1000, description="The answer.")
    options: list[str] = Field(default=[], description="To choose from, with `back`. Empty: it is typed.")
    topic: str = Field(default="", description="The title and heading that it comes under.")
    transcribed: bool = Field(default=False, description="From an automatic transcript, which may mishear.")


class CitedCard(Card):
    sentence: int = Field(description="Its index in the answer's `sentences`, which has its evidence.")
    n: int = Field(description="The number of its source.")


class Sentence(BaseModel):
    text: str = Field(description="Without marks or Markdown.")
    citations: list[int] = []
    verdict: Verdict = "unchecked"
    is_quote: bool = Field(
        default=False,
        description="Taken from its source. `supported` then says only that, and not that it is the answer.",
    )
    from_picture: bool = Field(
        default=False, description="A model read it from a picture, so it is `unchecked`."
    )
    score: float | None = Field(default=None, description="The checker's belief in support, 0 to 1.")
    reason: str | None = Field(default=None, description="Why it is not confirmed, in words.")
    evidence: list[Evidence] = Field(default=[], description="What supports it, or else comes nearest.")
    working: list[str] = Field(default=[], description="How its figures were recomputed from the evidence.")
    start: int = Field(default=0, description="Where it begins in the answer.")
    end: int = Field(default=0, description="Where it ends there, after its marks.")
    card: Card | None = Field(default=None, description="The study card that asserts it.")


class Checked(BaseModel):
    """A text that was held against the documents."""

    sentences: list[Sentence]
    sources: list[Source] = Field(description="The passages that the sentences' evidence is in.")
    notice: str | None = Field(default=None, description="Such as that documents are still being read.")
    text: str = Field(default="", description="As given. `start` and `end` are in it.")


class Review(_FromOutside):
    """A second model's opinion of an answer. Scores run from 0 to 1."""

    passed: bool
    score: float
    criteria: dict[str, float]
    issues: list[str]
    suggestions: list[str]
    confidence: float
    provider: str
    model: str


class Column(_FromOutside):
    """A question that a grid asks of each document."""

    id: str = Field(default="", description="Given by Footnote when the grid is stored.")
    name: str = Field(default="", description="Its heading. Absent: the question.")
    question: str = Field(default="", description="Absent: the name.")
    type: ColumnType = "text"
    choices: list[str] = Field(default=[], description="The values that a `choice` column may have.")


class TableCell(BaseModel):
    state: Literal["filled", "not_found", "failed"]
    value: str | None = Field(default=None, description="Typed, as in a grid's cell.")
    sentence: int = Field(
        description="Its index in the answer's `sentences`, which has its verdict, reason, quote and sources."
    )
    unsure: bool = False
    coverage: str | None = Field(default=None, description="How much was read, if nothing was found.")


class TableRow(Origin):
    cells: list[TableCell] = Field(description="One a column, in order.")
    matches: bool | None = Field(
        default=None, description="Whether it is one of those asked for. Null if unknown, or not asked."
    )


class TableGrid(BaseModel):
    """What makes a table a review grid. It holds no quote, so forgetting a document has one place to look."""

    columns: list[Column]
    rows: list[TableRow]
    is_filtered: bool = Field(default=False, description="Rows of an earlier table were left out.")


class Table(BaseModel):
    """The same questions of several documents, or the result of a query."""

    columns: list[str]
    rows: list[list[str]]
    query: str | None = Field(default=None, description="The SQL that computed it.")
    grid: TableGrid | None = Field(default=None, description="If it has a row for each document.")


class Ranks(BaseModel):
    """A passage's rank after each stage of a search, from 1. Null where the stage did not have it."""

    place: str
    passage_id: str
    keywords: int | None = None
    meaning: int | None = None
    fused: int | None = None
    reranked: int | None = None
    final: int | None = None


class Trace(BaseModel):
    """How an answer came about."""

    mode: SearchMode | None = Field(default=None, description="The search mode that was used.")
    queries: list[str] = []
    ranks: list[Ranks] = []
    prompt: list[dict[str, str]] = Field(default=[], description="The messages that the model was sent.")


class Usage(BaseModel):
    """Null where the provider reported nothing."""

    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Failure(_FromOutside):
    type: str
    message: str


class DocumentName(BaseModel):
    id: str
    name: str


class Step(BaseModel):
    """One use of a tool, in the research for an answer."""

    tool: str
    summary: str = Field(description="Such as 'Reading report.pdf, page 64'.")


class Answer(BaseModel):
    answer: str = Field(description="Markdown with [n] marks.")
    value: str | None = Field(default=None, description="The short answer, where there is one.")
    outcome: Outcome
    needs_model: bool = Field(default=False, description="It asks for writing, and no model was chosen.")
    sources: list[Source] = []
    nearest: list[Source] = Field(
        default=[], description="Uncited passages that come nearest to the question, or to a sentence."
    )
    sentences: list[Sentence] = []
    conversation_id: str | None = None
    provider: str
    model: str | None = None
    usage: Usage = Usage()
    timings: dict[str, float] = Field(default={}, description="Seconds for each stage.")
    route: str = "search"
    focus: list[DocumentName] = Field(
        default=[], description="The documents that the question was taken to mean. Empty: all in scope."
    )
    more_in_focus: int = Field(default=0, description="How many more it meant: `focus` names at most 100.")
    steps: list[Step] = []
    coverage: str | None = None
    notice: str | None = None
    table: Table | None = None
    trace: Trace = Trace()
    message_id: str | None = Field(default=None, description="Its id in a stored conversation.")
    review: Review | None = None
    previous: "Answer | None" = Field(
        default=None, description="The version that this one was rewritten from."
    )

    @computed_field(description="Those to show with the answer.")  # type: ignore[prop-decorator]
    @property
    def pictures(self) -> list[Picture]:
        """They go wherever their sources go, as when a document is forgotten."""
        held = [*self.sources, *self.nearest]
        return [each.picture.model_copy(update={"n": each.n}) for each in held if each.picture]

    @computed_field(description="Its study cards, if the route is `cards`.")  # type: ignore[prop-decorator]
    @property
    def cards(self) -> list[CitedCard]:
        """They go wherever their sentences go, as when a document is forgotten."""
        return [
            CitedCard(**dict(each.card), sentence=place, n=each.citations[0])
            for place, each in enumerate(self.sentences)
            if each.card and self.route == "cards"
        ]

    @model_validator(mode="after")
    def _older_quotes(self) -> Self:
        """Answers were once stored without `is_quote`. With no model, what was not computed was quoted."""
        if self.provider == "quotes" and self.route not in ("table", "calculate"):
            for each in self.sentences:
                if "is_quote" not in each.model_fields_set and each.evidence and not each.working:
                    is_verbatim = each.text.split() == each.evidence[0].text.split()
                    each.is_quote = is_verbatim or self.route != "rework"  # which may reorder a model's words
        return self


class Turn(_FromOutside):
    role: Literal["user", "assistant"]
    content: str


class Filters(_FromOutside):
    """Narrows the documents that are searched."""

    file_types: list[str] | None = Field(default=None, description="Endings of names, such as `pdf`.")
    added_from: date | None = Field(default=None, description="The first day of upload, in local time.")
    added_to: date | None = Field(default=None, description="The last such day.")
    time_zone: ZoneInfo | None = Field(
        default=None, description="Of those days, such as `Europe/Paris`. Absent: the server's."
    )


class Question(Filters):
    question: str
    collection: str | None = None
    documents: list[str] | None = Field(default=None, description="Names or ids. Absent: all. Empty: none.")
    excluded: list[str] = Field(
        default=[], description="Ids of documents to leave out, without their members."
    )
    conversation_id: str | None = Field(default=None, description="Absent, without `history`: a new one.")
    history: list[Turn] | None = Field(default=None, description="Earlier turns. With it, nothing is stored.")
    provider: str | None = None
    model: str | None = None
    wait: Wait | None = Field(
        default=None, description="How much the model may be given to read. Absent: the user's choice."
    )
    route: Route | None = Field(default=None, description="The kind of answer. Absent: Footnote picks it.")
    research: bool | None = Field(
        default=None, description="Whether the model may use tools. Absent: Footnote decides."
    )
    widen: bool = Field(default=False, description="Search all in scope, whichever documents it names.")
    mode: SearchMode = "mix"
    detail: Literal["tokens", "sources", "verification"] = Field(
        default="verification", description="How much to stream. Below `verification`, nothing is checked."
    )
    replaces: str | None = Field(
        default=None,
        description="The id of an earlier question in the conversation. Once this one is answered in full it "
        "takes that one's place, which is kept as a version with the turns after it.",
    )
    seen: str | None = Field(
        default=None,
        description="The conversation's `state` as last read. If it has changed, this is refused.",
    )


class DraftFile(_FromOutside):
    """The file that a text came from. Its copy in the library is no evidence for it."""

    name: str
    version: str = Field(default="", description="SHA-256 of its bytes.")
    warnings: list[str] = Field(default=[], description="What could not be read.")


class Draft(_FromOutside):
    text: str = Field(description="Markdown or plain text.")
    file: DraftFile | None = None


class CheckRequest(Draft, Filters):
    question: str | None = Field(default=None, max_length=2000, description="What the text answers, if any.")
    collection: str | None = None
    documents: list[str] | None = Field(default=None, description="Names or ids. Absent: all. Empty: none.")
    excluded: list[str] = Field(default=[], description="Ids of documents to leave out.")


class Message(Turn):
    id: str
    created_at: datetime
    sources: list[Source] = []
    answer: Answer | None = Field(default=None, description="The whole Answer, on an assistant's message.")
    error: Failure | None = Field(default=None, description="Why the answer broke off, if it did.")
    versions: list[str] = Field(
        default=[], description="On a question: the ids of all versions of its turn, oldest first."
    )


class Conversation(BaseModel):
    id: str
    title: str
    collection: str | None = Field(description="Where its last question was asked; null if that is gone.")
    updated_at: datetime
