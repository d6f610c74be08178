"""Routes for synced folders."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from rag.library.sync.reports import Folder, SyncReport
from ui.api.access import ActingUser, AppServices
from ui.api.documents import Deleted

router = APIRouter(prefix="/rag", tags=["folders"])


class Folders(BaseModel):
    folders: list[Folder]


class NewFolder(BaseModel):
    path: str = Field(description="A full path on the machine where Footnote runs.")
    collection: str | None = None
    watch: bool | None = Field(default=None, description="Whether the app follows it. Null changes nothing.")


class SyncRequest(BaseModel):
    allow_empty: bool = Field(default=False, description="The missing files were deleted on purpose.")
    wait: bool = Field(default=True, description="False makes one short pass, and waits for no file.")
    bring_back: list[str] = Field(default=[], description="Names from `left_out`, to be synced again.")


@router.get("/folders")
def list_folders(services: AppServices, user: ActingUser, collection: str | None = None) -> Folders:
    """Of all collections, unless one is named."""
    return Folders(folders=services.folders.listed(user, collection))


@router.post("/folders")
def add_folder(services: AppServices, user: ActingUser, body: NewFolder) -> Folder:
    """Remember a folder, or find it again. A new collection is created."""
    return services.folders.add(user, body.path, body.collection, body.watch)


@router.post("/folders/{folder_id}/sync")
def sync_folder(
    services: AppServices, user: ActingUser, folder_id: str, body: SyncRequest | None = None
) -> SyncReport:
    """Answers when the changes are stored and queued."""
    body = body or SyncRequest()
    return services.folders.sync(user, folder_id, body.allow_empty, body.wait, body.bring_back)


@router.delete("/folders/{folder_id}")
def delete_folder(services: AppServices, user: ActingUser, folder_id: str) -> Deleted:
    """Stop syncing it. Its documents stay."""
    services.folders.remove(user, folder_id)
    return Deleted(deleted=folder_id)
