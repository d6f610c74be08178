"""An answer's events as a server-sent event stream."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any, Generic, TypeVar

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from rag.events import Error, Event
from ui.api.errors import error_response

HEARTBEAT_SECONDS = 10.0  # a local model may read for a minute, and proxies drop silent connections
EVENT_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}

T = TypeVar("T")


async def respond_with(events: AsyncGenerator[Event, None]) -> Response:
    """An answer that cannot be started is an ordinary HTTP error."""
    first = await anext(events)
    if isinstance(first, Error):
        await events.aclose()
        return error_response(first)
    return EventStream(events, encode, opening=encode(first))


def encode(event: Event) -> bytes:
    return f"event: {event.name}\n".encode() + data_line(event.model_dump_json())


def data_line(data: str) -> bytes:
    for separator in "\x85\u2028\u2029":  # legal in JSON, but many clients split lines on them
        data = data.replace(separator, f"\\u{ord(separator):04x}")
    return f"data: {data}\n\n".encode()


class EventStream(Response, Generic[T]):
    """Stops the answer as soon as the client leaves; Starlette's own notices only at the next write.

    It begins with its first bytes, be they a heartbeat. An `Error` before then is left to `refuse`.
    """

    media_type = "text/event-stream"

    def __init__(
        self,
        events: AsyncGenerator[T, None],
        encode: Callable[[T], bytes],
        opening: bytes = b"",
        refuse: Callable[[Error], Response] = error_response,
    ) -> None:
        self.status_code = 200
        self.background = None
        self.init_headers({"Cache-Control": "no-store", "X-Accel-Buffering": "no"})
        self._events = events
        self._encode = encode
        self._opening = opening
        self._refuse = refuse

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        begun, writing = False, asyncio.Lock()
        failure: Error | None = None

        async def write(data: bytes, more: bool = True) -> None:
            nonlocal begun
            async with writing:
                if failure:
                    return
                if not begun:
                    begun = True
                    await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
                await send({"type": "http.response.body", "body": data, "more_body": more})

        async def relay() -> None:
            nonlocal failure
            if self._opening:
                await write(self._opening)
            async for event in self._events:
                if isinstance(event, Error) and not begun:
                    failure = event
                else:
                    await write(self._encode(event))

        async with aclosing(self._events):
            relaying = asyncio.create_task(relay())
            tasks: list[asyncio.Future[Any]] = [relaying, asyncio.ensure_future(receive())]
            try:
                while not await _one_ends(tasks):
                    await write(b": heartbeat\n\n")
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
            if relaying.cancelled():
                return
            relaying.result()
            await (self._refuse(failure)(scope, receive, send) if failure else write(b"", more=False))


async def _one_ends(tasks: list[asyncio.Future[Any]]) -> bool:
    """Whether one does before the next heartbeat is due."""
    done, _ = await asyncio.wait(tasks, timeout=HEARTBEAT_SECONDS, return_when=asyncio.FIRST_COMPLETED)
    return bool(done)
