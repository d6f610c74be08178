"""Joins a panel's three parts: its template, its script, and the Python that the script calls."""

import asyncio
import inspect
import itertools
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from typing import Any

import gradio as gr
from pydantic import ValidationError, validate_call

from rag.events import to_failure
from rag.types import User
from ui.api.access import user_of
from ui.web.templating import render, static_address

Json = dict[str, Any]

LOAD_SCRIPT = """
import(new URL("%s/js/bridge.js", document.baseURI))
    .then((bridge) => bridge.connect("%s", {element, server, trigger, props, watch}));
"""
# Gradio notices a closed tab only between two values, and never tells a script that the server has gone.
HEARTBEAT_SECONDS = 1.0


def acting_user(request: gr.Request) -> User:
    # An action is given Starlette's own request, and a stream Gradio's wrapper of it.
    return user_of(getattr(request, "request", request).scope)


def panel(
    name: str, *groups: object, stream: Callable[..., AsyncGenerator[Json, None]] | None = None
) -> gr.HTML:
    """templates/panels/NAME.html, run by static/js/NAME.js, which may call the groups' actions.

    Each action, and the stream, takes the acting user and then the script's arguments by name. Anyone who can
    reach the page can send any arguments, so they are checked against the function's annotations.
    """
    component = gr.HTML(
        html_template=render(f"panels/{name}.html"),
        js_on_load=LOAD_SCRIPT % (static_address(), name),
        server_functions=[_server_function(action) for group in groups for action in actions_of(group)],
        apply_default_css=False,
        elem_classes="panel",
    )
    if stream:
        component.submit(
            _event_handler(stream),
            outputs=component,
            concurrency_limit=None,  # the default, 1, would make each tab wait for every other
            trigger_mode="multiple",
            show_progress="hidden",
            api_name=stream.__name__,
            api_visibility="private",
        )
    return component


def actions_of(group: object) -> list[Callable[..., Any]]:
    """Its public methods, apart from streams."""
    methods = inspect.getmembers(group, inspect.ismethod)
    return [each for name, each in methods if not (name.startswith("_") or inspect.isasyncgenfunction(each))]


def _server_function(action: Callable[..., Any]) -> Callable[..., Any]:
    checked = validate_call(action)

    async def call(arguments: Json, request: gr.Request) -> Json:
        user = acting_user(request)
        try:
            if inspect.iscoroutinefunction(action):
                return {"result": await checked(user, **arguments)}
            return {"result": await asyncio.to_thread(checked, user, **arguments)}
        except Exception as error:
            return {"error": explain(error)}

    call.__name__ = action.__name__
    return call


def _event_handler(stream: Callable[..., AsyncGenerator[Json, None]]) -> Callable[..., Any]:
    checked = validate_call(stream)

    async def handle(event: gr.EventData, request: gr.Request) -> AsyncGenerator[Json, None]:
        beats = itertools.count()  # Gradio sends only what has changed
        async with aclosing(follow(lambda: checked(acting_user(request), **event.arguments))) as messages:
            async for message in messages:
                yield message | {"ticket": event.ticket, "beat": next(beats)}

    return handle


async def follow(start: Callable[[], AsyncGenerator[Json, None]]) -> AsyncGenerator[Json, None]:
    """The latest `state`, at each change or heartbeat. At the end also `finished`, and any `error`."""
    message: Json = {}
    changed = asyncio.Event()

    async def read() -> None:
        try:
            async with aclosing(start()) as states:
                async for state in states:
                    message["state"] = state
                    changed.set()
        except Exception as error:
            message["error"] = explain(error)
        message["finished"] = True
        changed.set()

    reader = asyncio.create_task(read())
    try:
        sent: Json = {}
        while "finished" not in sent:
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), HEARTBEAT_SECONDS)
            changed.clear()
            yield (sent := dict(message))
    finally:
        reader.cancel()


def explain(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return to_failure(error).message
    fault = error.errors()[0]  # never its input, which may be a key
    return (
        f"The call has a bad value for {'.'.join(map(str, fault['loc'])) or 'an argument'}. {fault['msg']}."
    )
