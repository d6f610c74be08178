"""The shapes of a grid, which the page, the HTTP API, the command line and the Python API share."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from rag.types import Column, Failure, Passage, Verdict

CellState = Literal["pending", "filled", "not_found", "failed"]
GridStatus = Literal["running", "done", "stopped"]


class CellQuote(BaseModel):
    """The words of a cell's first source that its value rests on."""

    text: str
    start: int = Field(description="Where it begins in that source's `text`.")
    end: int


class Cell(BaseModel):
    state: CellState = "pending"
    value: str | None = Field(
        default=None,
        description="`yes` or `no`, a date as 2027-03-31, or a few words. In a `not_found` cell it is `no` "
        "if the column is `yes_no` and the whole document was considered, and else null.",
    )
    sources: list[Passage] = Field(default=[], description="Best first. If `not_found`: the nearest, if any.")
    quote: CellQuote | None = None
    page: int | None = Field(default=None, description="In a stored grid: its first source's first page.")
    time: str | None = Field(default=None, description="Likewise in a recording, such as `12:05`.")
    verdict: Verdict = Field(default="unchecked", description="Whether the quote bears the value out.")
    unsure: bool = Field(default=False, description="A person should look at it first.")
    reason: str | None = Field(default=None, description="Why it is unsure or has failed, in words.")
    coverage: str | None = Field(default=None, description="How much was read, if nothing was found.")
    waiting: bool = Field(
        default=False, description="It is to be filled, even if it shows a value meanwhile."
    )
    reviewed: bool = False
    corrected: bool = Field(default=False, description="A person has set its value.")
    found: str | None = Field(default=None, description="If it is corrected: the value that Footnote found.")


class Row(BaseModel):
    document: str = Field(description="The document's name.")
    document_id: str
    cells: list[Cell] = Field(description="One a column, in order.")
    stale: bool = Field(default=False, description="The document has changed since a cell was filled.")


class GridSummary(BaseModel):
    id: str
    name: str
    status: GridStatus
    collection: str
    provider: str
    model: str | None = None
    updated_at: datetime
    error: Failure | None = Field(default=None, description="Why it stopped, unless a person stopped it.")
    activity: str | None = Field(default=None, description="What is being done now, in words.")
    documents: int = Field(default=0, description="How many rows it has.")
    total: int = Field(default=0, description="How many cells it has.")
    pending: int = Field(default=0, description="The cells that Footnote has yet to fill.")
    failed: int = Field(default=0, description="The failed cells that nobody has corrected.")
    private: bool = Field(default=False, description="Made by a reader of the collection, who alone sees it.")
    may_change: bool = True


class Grid(GridSummary):
    columns: list[Column]
    rows: list[Row]
    revision: str = Field(default="", description="To ask for what has changed since.")


class ChangedCell(BaseModel):
    document_id: str
    column_id: str
    cell: Cell = Field(description="Without its `sources`.")


class GridChanges(GridSummary):
    """What has happened to a grid since a revision."""

    revision: str
    cells: list[ChangedCell] = []
    stale: list[str] = Field(default=[], description="The ids of all documents whose rows are stale now.")
    grid: Grid | None = Field(
        default=None, description="In place of `cells`, if its rows or columns have changed. No `sources`."
    )


class ColumnSet(BaseModel):
    name: str
    columns: list[Column]
    shipped: bool = Field(default=False, description="It comes with Footnote, and cannot be changed.")


class Estimate(BaseModel):
    """What filling cells will take."""

    cells: int
    calls: int = Field(description="To a language model; 0 with none.")
    tokens: int
    seconds: int | None = Field(description="Null if the model's speed is not known.")
    dollars: float | None = Field(description="Null if its price is not known.")
    summary: str = Field(description="The same in a sentence.")
