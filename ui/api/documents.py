"""Routes for documents and collections."""

import math
from pathlib import PurePosixPath
from typing import Annotated, Any, get_args

from fastapi import APIRouter, Form, Query, UploadFile
from fastapi.responses import FileResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from rag.chat.forgetting import Quotes
from rag.errors import InvalidInput, NotFound, ReadError
from rag.library.intake import from_stream
from rag.library.overview import overview_of
from rag.library.uploads import Busy, IfExists, NameTaken, Upload
from rag.pictures import gallery
from rag.text.wording import time_left
from rag.tools.documents import list_documents as documents_named
from rag.types import Collection, Document, DocumentStatus, Passage, Segment
from storage.errors import StorageError
from ui.api.access import ActingUser, AppServices
from ui.api.middleware import UploadRoute

REFUSALS = InvalidInput, ReadError, NameTaken, Busy, NotFound  # of one file among several

router = APIRouter(prefix="/rag", tags=["documents"], route_class=UploadRoute)


class Documents(BaseModel):
    documents: list[Document]


class Uploads(BaseModel):
    documents: list[Upload]


class Passages(BaseModel):
    passages: list[Passage]


class Segments(BaseModel):
    segments: list[Segment]


class Collections(BaseModel):
    collections: list[Collection]


class Deleted(BaseModel):
    deleted: str


class DeletedDocument(Deleted):
    quotes: Quotes


class Queued(BaseModel):
    queued: int


class Status(BaseModel):
    documents: dict[DocumentStatus, int] = Field(
        description="How many of the collection's are in each state."
    )
    seconds_left: int | None = Field(description="Until all are ready. Null until the work has been timed.")
    time_left: str | None = Field(description="The same in words; null also when nothing is left.")
    unsynced: int = Field(description="Changes seen in its synced folders that are not in the queue yet.")


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    about: dict[str, Any] | None = Field(
        description="The fields to set. Null, for one of them or for all, brings back what was found.",
        examples=[{"kind": "contract", "names": ["Acme Ltd", "Acme"], "date": None}],
    )


@router.post("/documents", status_code=202)
def upload(
    services: AppServices,
    user: ActingUser,
    files: list[UploadFile],
    collection: Annotated[str | None, Form()] = None,
    if_exists: Annotated[IfExists, Form(description="If a different file has the name.")] = "replace",
) -> Uploads:
    """Store files and queue them. A name may be a relative path. A new collection is created.

    An error means that no file was stored. Otherwise each file has an entry, in order.
    """
    collection = services.library.collection_name(collection)
    names = [(file.filename or "").replace("%22", '"') for file in files]  # how multipart spells a quote
    opened = map(from_stream, names, (file.file for file in files))
    outcomes = services.library.add_all(user, opened, collection, if_exists)
    is_any_stored = any(isinstance(each, Upload) for each in outcomes)
    documents: list[Upload] = []
    for name, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, Upload):
            documents.append(outcome)
        elif isinstance(outcome, REFUSALS) or (isinstance(outcome, StorageError) and is_any_stored):
            refused = Upload(id="", name=name, collection=collection, status="failed", error=str(outcome))
            refused.name_taken = isinstance(outcome, NameTaken)
            documents.append(refused)
        else:
            raise outcome
    return Uploads(documents=documents)


@router.get("/documents")
def list_documents(
    services: AppServices,
    user: ActingUser,
    collection: str | None = None,
    containing: Annotated[str, Query(description="Only names that hold this text, in any letter case.")] = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int | None, Query(ge=1)] = None,
) -> Documents:
    """By name. All of them, unless `limit` is given."""
    records = documents_named(services.tools.context(user, collection), containing)[offset:][:limit]
    return Documents(documents=[services.library.describe(record) for record in records])


@router.get("/status")
def get_status(services: AppServices, user: ActingUser, collection: str | None = None) -> Status:
    """How far a collection has come. All collections share one queue, so the time is that of the whole."""
    unsynced = services.library.count_unsynced(user, collection)
    states = overview_of(services.library, user, collection).states
    seconds = services.library.seconds_left(states)
    if unsynced and not seconds:
        seconds = None
    return Status(
        documents={status: states[status] for status in get_args(DocumentStatus)},
        seconds_left=None if seconds is None else math.ceil(seconds),
        time_left=time_left(seconds) if seconds else None,
        unsynced=unsynced,
    )


@router.get("/documents/{document_id}")
def get_document(services: AppServices, user: ActingUser, document_id: str) -> Document:
    return services.library.document(user, document_id)


@router.patch("/documents/{document_id}")
def correct_document(
    services: AppServices, user: ActingUser, document_id: str, correction: Correction
) -> Document:
    """Correct what the document is. The correction stays through a reindex and a new version."""
    return services.library.correct(user, document_id, correction.about)


@router.get("/documents/{document_id}/passages")
def list_passages(services: AppServices, user: ActingUser, document_id: str) -> Passages:
    """The document as it was read, in reading order."""
    return Passages(passages=services.library.passages(user, document_id))


@router.get("/documents/{document_id}/segments")
def list_segments(services: AppServices, user: ActingUser, document_id: str) -> Segments:
    """The transcript of a recording or a subtitle file so far, a sentence each. Empty for other files."""
    return Segments(segments=services.library.segments(user, document_id))


@router.get("/documents/{document_id}/file", response_class=FileResponse)
def download(services: AppServices, user: ActingUser, document_id: str) -> FileResponse:
    """The file as it was uploaded."""
    path, name = services.library.original(user, document_id)
    # Never its own type: an uploaded HTML file would run on this origin.
    return FileResponse(
        path,
        media_type="application/octet-stream",
        filename=PurePosixPath(name).name,
        headers={"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"},
    )


@router.get("/documents/{document_id}/media", response_class=FileResponse)
def play(
    services: AppServices, user: ActingUser, document_id: str, version: str | None = None
) -> FileResponse:
    """A recording, for a player: it serves ranges. 404 for other files, 409 if it is not that `version`."""
    path, media_type = services.viewer.media(user, document_id, version)
    headers = {
        "X-Content-Type-Options": "nosniff",
        "Content-Security-Policy": "default-src 'none'; media-src 'self'",
    }
    return FileResponse(path, media_type=media_type, headers=headers | {"Cache-Control": "no-store"})


@router.delete("/documents/{document_id}")
def delete_document(
    services: AppServices, user: ActingUser, document_id: str, forget_quotes: bool = False
) -> DeletedDocument:
    """With `forget_quotes`, what conversations hold of it goes too."""
    quotes = services.forgetting.remove_document(user, document_id, forget_quotes)
    return DeletedDocument(deleted=document_id, quotes=quotes)


@router.get("/documents/{document_id}/quotes")
def count_quotes(services: AppServices, user: ActingUser, document_id: str) -> Quotes:
    """How many stored answers `forget_quotes` would change."""
    return services.forgetting.quotes_of_document(user, document_id)


@router.get("/quotes")
def count_leftover_quotes(services: AppServices, user: ActingUser) -> Quotes:
    """How many stored answers still draw on documents that were deleted or replaced."""
    return services.forgetting.leftovers(user)


@router.delete("/quotes")
def remove_leftover_quotes(services: AppServices, user: ActingUser) -> Quotes:
    return services.forgetting.leftovers(user, remove=True)


@router.get("/collections")
def list_collections(services: AppServices, user: ActingUser) -> Collections:
    return Collections(collections=services.library.collections(user))


@router.post("/reindex", status_code=202)
def reindex(services: AppServices, user: ActingUser) -> Queued:
    """Queue the files that failed, or that another reader, chunker or embedding model made."""
    return Queued(queued=services.library.reindex(user))


@router.get(
    "/documents/{document_id}/pages/{page}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def draw_page(
    services: AppServices,
    user: ActingUser,
    document_id: str,
    page: int,
    pixels: int = 2_000_000,
    version: str | None = None,
    upright: bool = False,
) -> Response:
    """A page of a PDF or an image, with about `pixels` in all. 409 if the file is not that `version`.

    With `upright`, a page whose text lies on its side or its head is turned.
    """
    return Response(
        services.viewer.draw_page(user, document_id, page, pixels, version, upright),
        media_type="image/jpeg",
        headers={"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"},
    )


@router.get(
    "/documents/{document_id}/pictures/{page}/{region}",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
def draw_picture(
    services: AppServices,
    user: ActingUser,
    document_id: str,
    page: int,
    region: str,
    version: str | None = None,
) -> Response:
    """What a Picture's `url` gives. 409 if the file is not that `version`."""
    return Response(
        gallery.draw_region(services.viewer, user, document_id, page, region, version),
        media_type="image/jpeg",
        headers={"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"},
    )
