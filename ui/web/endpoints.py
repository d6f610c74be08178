"""`ask` and `upload`, the named endpoints that `gradio_client` calls."""

import asyncio
import io
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any
from uuid import uuid4

import gradio as gr
from fastapi import APIRouter, UploadFile
from pydantic import TypeAdapter

from rag import events
from rag.errors import FootnoteError, InvalidInput
from rag.library.uploads import MB, Upload
from rag.services import Services
from rag.types import Document, Question, User
from ui.api import documents
from ui.api.access import ActingUser
from ui.api.middleware import GRADIO_UPLOAD, UploadRoute
from ui.web.bridge import Json, acting_user, explain, follow

HOLD_SECONDS = 600.0
MOST_FILES = 1000  # as in one form
POLL_SECONDS = 0.2


class Inbox:
    """Holds the files that a client sends ahead of its call, for their sender alone.

    Gradio's own route would keep them in a folder that all users share, and its calls name them by path.
    """

    def __init__(self, megabytes: int) -> None:
        self._megabytes = megabytes
        self._files: dict[tuple[str, str], UploadFile] = {}  # by user and ticket
        self.router = APIRouter(route_class=UploadRoute, include_in_schema=False)
        self.router.post(GRADIO_UPLOAD)(self._receive)

    async def _receive(self, user: ActingUser, files: list[UploadFile]) -> list[str]:
        held = {key: file for key, file in self._files.items() if key[0] == user.id}
        sizes = [file.size or 0 for file in (*held.values(), *files)]
        if sum(sizes) > self._megabytes * MB or len(sizes) > MOST_FILES:
            for key in held:  # the call that they were sent for fails with this
                self._discard(key)
            raise FootnoteError(
                f"One upload may have {MOST_FILES:,} files and {self._megabytes:,} MB (MAX_UPLOAD_MB).",
                type="request_too_large",
            )
        tickets = [uuid4().hex for _ in files]
        for ticket, file in zip(tickets, files, strict=True):
            self._files[user.id, ticket] = UploadFile(file.file, size=file.size, filename=file.filename)
            file.file = io.BytesIO()  # for FastAPI to close, in place of the nameless temporary file
            asyncio.get_running_loop().call_later(HOLD_SECONDS, self._discard, (user.id, ticket))
        return tickets

    @contextmanager
    def taken(self, user: User, tickets: list[str]) -> Iterator[list[UploadFile]]:
        files = [file for ticket in tickets if (file := self._files.pop((user.id, ticket), None))]
        try:
            if len(files) < len(tickets):
                raise InvalidInput("A file was not sent with this call. Pass `handle_file(a_local_path)`.")
            yield files
        finally:
            for file in files:
                file.file.close()

    def _discard(self, key: tuple[str, str]) -> None:
        if file := self._files.pop(key, None):
            file.file.close()


class Page(gr.Blocks):
    """Gradio refuses a call over HTTP that lacks a value, so a new argument would break every such caller."""

    async def preprocess_data(self, block_fn: Any, inputs: list[Any], *others: Any, **named: Any) -> Any:
        padding = [None] * (len(block_fn.inputs) - len(inputs))
        return await super().preprocess_data(block_fn, [*inputs, *padding], *others, **named)


def add_endpoints(services: Services, inbox: Inbox) -> None:
    """To the Blocks that are being built. Gradio shows the annotations to clients, but checks nothing."""

    async def ask(
        request: gr.Request,
        question: str,
        collection: str | None = None,
        conversation_id: str | None = None,
        documents: list[str] | None = None,
        provider: str | None = None,
        model: str | None = None,
        research: bool | None = None,
    ) -> AsyncGenerator[Json, None]:
        """Answers from the documents: {"answer": the text so far} while it is written, then the Answer."""
        fields: Json = {"collection": collection, "conversation_id": conversation_id, "documents": documents}
        fields |= {"question": question, "provider": provider, "model": model, "research": research}
        async with aclosing(follow(lambda: _answer(services, acting_user(request), fields))) as messages:
            async for message in messages:
                if "error" in message:
                    raise gr.Error(message["error"], print_exception=False)
                yield message.get("state", {"answer": ""})

    async def upload(
        request: gr.Request, files: list[gr.FileData], collection: str | None = None
    ) -> list[Json]:
        """Adds files. Gives a Document for each, and for those inside it, once it is ready or has failed."""
        user = acting_user(request)
        try:
            # `OwnTabs` has put each file's ticket in its place.
            tickets = TypeAdapter(list[str]).validate_python(files if isinstance(files, list) else [files])
            with inbox.taken(user, tickets) as sent:
                collection = TypeAdapter(str | None).validate_python(collection)
                added = (
                    await asyncio.to_thread(documents.upload, services, user, sent, collection)
                ).documents
            return [each.model_dump(mode="json") for each in await _finished(services, user, added)]
        except Exception as error:
            raise gr.Error(explain(error), print_exception=False) from None

    for endpoint in (ask, upload):
        gr.api(endpoint, api_name=endpoint.__name__, concurrency_limit=None)  # `rag` has its own limits


async def _answer(services: Services, user: User, fields: Json) -> AsyncGenerator[Json, None]:
    text = ""
    async with aclosing(services.chat.stream(user, Question(**fields))) as stream:
        async for event in stream:
            match event:
                case events.Token():
                    text += event.text
                    yield {"answer": text}
                case events.StepTaken() if text:
                    text = ""
                    yield {"answer": text}
                case events.Done():
                    yield event.model_dump(mode="json")
                case events.Error():
                    raise FootnoteError(event.error.message, type=event.error.type)


async def _finished(services: Services, user: User, added: list[Upload]) -> list[Document]:
    ids = {each.id for each in added if each.id}  # a file that was refused has none
    while ids:
        listed = await asyncio.to_thread(services.library.documents, user, added[0].collection)
        now = {each.id: each for each in listed if ids & {each.id, each.parent_id}}
        # With an error, it is waiting for a model or a store that is down.
        if all(each.status in ("ready", "failed") or each.error for each in now.values()):
            members = [each for each in now.values() if each.id not in ids]
            return [*(each.model_copy(update=dict(now.get(each.id, ()))) for each in added), *members]
        await asyncio.sleep(POLL_SECONDS)
    return list(added)
