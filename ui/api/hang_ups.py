"""Stops the work on a reply that nobody waits for any more."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.responses import Response

CLIENT_LEFT = 499

T = TypeVar("T")


async def unless_hung_up(request: Request, work: Coroutine[Any, Any, T]) -> T | Response:
    """The request's body must have been read, so that only a disconnect can still arrive."""
    working, hang_up = asyncio.create_task(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, hang_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        hang_up.cancel()
        stopped = working.cancel()
    return Response(status_code=CLIENT_LEFT) if stopped else working.result()
