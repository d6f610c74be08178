"""An answer's events as a reply: whole, or as server-sent events. Hanging up stops the answer."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, TypeVar

from sse_starlette.sse import AppStatus, EventSourceResponse, ServerSentEvent
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from rag.events import Error
from ui.api.errors import error_response

HEARTBEAT_SECONDS = 10.0  # a local model may read for a minute, and proxies drop silent connections
HEARTBEAT = ServerSentEvent(comment="heartbeat", sep="\n")
EVENT_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}
# Legal in JSON, and sse-starlette lets them through, but httpx and others split lines on them.
LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}

T = TypeVar("T")

# At shutdown it would end a stream cleanly, and OpenAI's clients would take half an answer for a whole one.
AppStatus.disable_automatic_graceful_drain()


def frame(data: str, name: str | None = None) -> bytes:
    return ServerSentEvent(data.translate(LINE_BREAKS), event=name, sep="\n").encode()


async def collect(request: Request, events: AsyncGenerator[T, None]) -> list[T]:
    async def read() -> list[T]:
        return [event async for event in events]

    await _wait(request, reading := asyncio.create_task(read()))
    return reading.result()


async def event_response(
    request: Request,
    events: AsyncGenerator[Any, None],
    encode: Callable[[Any], bytes] = lambda event: frame(event.model_dump_json(), event.name),
    refuse: Callable[[Error], Response] = error_response,
    begin_at_heartbeat: bool = False,
) -> Response:
    """sse-starlette sends its 200 at once. So the first event is awaited here: an `Error` is refused."""
    first = asyncio.ensure_future(anext(events))
    await _wait(request, first, HEARTBEAT_SECONDS if begin_at_heartbeat else None)
    if first.done() and isinstance(first.result(), Error):
        await events.aclose()
        return refuse(first.result())

    async def frames() -> AsyncGenerator[bytes | ServerSentEvent, None]:
        async with aclosing(events):
            try:
                if not first.done():
                    yield HEARTBEAT
                yield encode(await first)
                async for event in events:
                    yield encode(event)
            finally:
                if first.cancel():
                    await asyncio.wait([first])  # a running generator cannot be closed

    return EventSourceResponse(frames(), ping=HEARTBEAT_SECONDS, ping_message_factory=lambda: HEARTBEAT)


async def _wait(request: Request, work: asyncio.Future[Any], seconds: float | None = None) -> None:
    """The request's body must have been read, so that only a disconnect can still arrive."""
    hang_up = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([work, hang_up], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if hang_up.done():
            raise ClientDisconnect
    except BaseException:
        work.cancel()
        raise
    finally:
        hang_up.cancel()
