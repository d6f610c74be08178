"""What the page, the HTTP API and the command line are told of a synced folder."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

ChangeKind = Literal["added", "updated", "renamed", "removed", "adopted"]


class Skipped(BaseModel):
    name: str
    reason: str
    is_fault: bool = Field(default=True, description="False if it is skipped by design, as a link is.")


class FileChange(BaseModel):
    kind: ChangeKind = Field(description="`adopted`: the collection had this name and these bytes already.")
    name: str
    document_id: str
    old_name: str | None = None


class Folder(BaseModel):
    id: str
    path: str = Field(description="On the machine where Footnote runs.")
    collection: str | None = Field(description="Null if the user may no longer read it.")
    watched: bool = Field(description="Whether the app follows it by itself.")
    files: int
    left: int = Field(description="Changes that have been seen and are still to be made.")
    synced_at: datetime | None = Field(description="The last sync that was asked for or changed something.")
    problem: str | None
    can_confirm: bool = Field(description="Whether `allow_empty` would remove documents that are kept now.")
    skipped: list[Skipped]
    left_out: list[str] = Field(default=[], description="Files whose documents were removed, and stay out.")


class SyncReport(BaseModel):
    folder: Folder
    changes: list[FileChange]
    unsettled: list[str] = Field(description="Files that are still changing, or have only just gone.")
    pause: float = Field(description="Seconds to wait before looking again, for a caller that follows it.")
