"""The routes that give a backup, and that add the files that were set aside again."""

import os
from collections.abc import Iterator
from datetime import date
from typing import IO

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from rag.types import Document
from ui.api.context import ActingUser, AppServices

router = APIRouter(prefix="/rag", tags=["backups"])


class Recovered(BaseModel):
    documents: list[Document]


@router.post("/recovered")
def add_again(services: AppServices, user: ActingUser) -> Recovered:
    """Add the files that were set aside to the collection "Recovered". They are read in the background."""
    return Recovered(documents=services.recovery.add_again(user))


@router.get("/backup", response_class=StreamingResponse)
def download_backup(services: AppServices, user: ActingUser) -> StreamingResponse:
    """The file that `rag backup` writes. It is made whole first, so a failure is never a short download."""
    stream = services.backups.temporary(user)
    headers = {
        "Content-Disposition": f'attachment; filename="footnote-{date.today()}.zip"',
        "Content-Length": str(os.fstat(stream.fileno()).st_size),
        "Cache-Control": "no-store",
    }
    return StreamingResponse(_pieces(stream), media_type="application/zip", headers=headers)


def _pieces(stream: IO[bytes]) -> Iterator[bytes]:
    with stream:
        while piece := stream.read(1 << 20):
            yield piece
