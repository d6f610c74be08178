"""An answer's events as a server-sent event stream."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from rag.events import Error, Event
from ui.api.errors import error_response

HEARTBEAT_SECONDS = 10.0  # a local model may read for a minute, and proxies drop silent connections
EVENT_STREAM: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}


async def respond_with(events: AsyncGenerator[Event, None]) -> Response:
    """An answer that cannot be started is an ordinary HTTP error."""
    first = await anext(events)
    if isinstance(first, Error):
        await events.aclose()
        return error_response(first)
    return EventStream(first, events)


def encode(event: Event) -> bytes:
    data = event.model_dump_json()
    for separator in "\x85\u2028\u2029":  # legal in JSON, but many clients split lines on them
        data = data.replace(separator, f"\\u{ord(separator):04x}")
    return f"event: {event.name}\ndata: {data}\n\n".encode()


class EventStream(Response):
    """Stops the answer as soon as the client leaves; Starlette's own notices only at the next write."""

    media_type = "text/event-stream"

    def __init__(self, first: Event, rest: AsyncGenerator[Event, None]) -> None:
        self.status_code = 200
        self.background = None
        self.init_headers({"Cache-Control": "no-store", "X-Accel-Buffering": "no"})
        self._first = first
        self._rest = rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(data: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": data, "more_body": more})

        async def relay() -> None:
            await write(encode(self._first))
            async for event in self._rest:
                await write(encode(event))

        async with aclosing(self._rest):
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            tasks = asyncio.create_task(relay()), asyncio.ensure_future(receive())
            try:
                while not (
                    await asyncio.wait(tasks, timeout=HEARTBEAT_SECONDS, return_when="FIRST_COMPLETED")
                )[0]:
                    await write(b": heartbeat\n\n")
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
            if not tasks[0].cancelled():
                tasks[0].result()
                await write(b"", more=False)
