"""The route that gives a backup."""

import os
from collections.abc import Iterator
from datetime import date
from typing import IO

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from ui.api.context import ActingUser, AppServices

router = APIRouter(prefix="/rag", tags=["backups"])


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
