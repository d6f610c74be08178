"""Each tool's work, as requests to the HTTP API. They block, so they run in a thread."""

import threading
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from rag.chat.transcript import body
from rag.errors import FootnoteError, InvalidInput, NotFound, Unavailable
from rag.text.names import MAX_NAME
from rag.text.wording import count
from rag.types import Answer, Passage
from ui.cli import choices
from ui.cli.client import Client
from ui.mcp.results import Answered, Entry, Excerpt, Found, Listed, Read


def search(
    client: Client, collection: str | None, query: str, documents: list[str] | None, size: int
) -> Found:
    asked = {"query": query, "collection": collection, "documents": documents, "size": size}
    return Found.model_validate(client.post("/rag/search", json=asked))


def ask(
    client: Client, question: dict[str, Any], report: Callable[[str], None], cancelled: threading.Event
) -> Answered:
    provider, model = choices.provider_and_model(client)
    question = question | {"provider": provider, "model": model, "history": []}  # so nothing is stored
    for _attempt in range(2):  # the process that was answering may have ended, and another can take over
        with closing(client.events("/rag/stream", question)) as events:
            for name, data in events:
                if cancelled.is_set():
                    break
                if name == "status":
                    report(data["message"])
                elif name == "error":
                    raise FootnoteError(data["error"]["message"], type=data["error"]["type"])
                elif name == "done":
                    answer = Answer.model_validate(data)
                    return Answered.model_validate(data | {"answer": body(answer.answer, answer.sentences)})
        if cancelled.is_set():
            break
    raise Unavailable("Footnote stopped before the answer was finished.")


def list_library(client: Client, collection: str | None, containing: str, offset: int, limit: int) -> Listed:
    collections = client.get("/rag/collections")["collections"]
    try:
        documents = _documents(client, collection)
    except FootnoteError as error:
        if error.type != NotFound.type:
            raise
        names = ", ".join(f"“{each['name']}”" for each in collections)
        raise NotFound(f"{error.message} The collections are {names}.") from None
    wanted = unicodedata.normalize("NFC", containing).casefold()
    matches = [each for each in documents if wanted in each.name.casefold()]
    end = offset + limit
    return Listed(
        collections=collections,
        documents=matches[offset:end],
        total=len(matches),
        next_offset=end if end < len(matches) else None,
    )


def read(
    client: Client,
    collection: str | None,
    name: str,
    pages: tuple[int | None, int | None],
    offset: int,
    characters: int,
) -> Read:
    document = _find(client, collection, name)
    found = client.get(f"/rag/documents/{document.id}/passages")["passages"]
    if not found:
        why = document.error or (
            "It holds none." if document.status in ("ready", "searchable") else "It is still being read."
        )
        raise Unavailable(f"There is no text of “{document.name}”. {why}")
    passages = _on_pages(document, [Passage.model_validate(each) for each in found], *pages)
    if offset and offset >= len(passages):
        raise InvalidInput(f"The offset {offset} is past the end, after {count(len(passages), 'passage')}.")
    excerpts: list[Excerpt] = []
    for place, passage in enumerate(passages[offset:], start=offset):
        text = _new_text(passage, passages[place - 1].end if place else 0)
        characters -= len(text) + len(passage.section)
        if characters < 0 and excerpts:
            break
        excerpts.append(Excerpt(pages=passage.pages, section=passage.section, text=text))
    end = offset + len(excerpts)
    return Read(
        document=document,
        passages=excerpts,
        total=len(passages),
        next_offset=end if end < len(passages) else None,
    )


def _documents(client: Client, collection: str | None) -> list[Entry]:
    listed = client.get("/rag/documents", collection=collection)["documents"]
    return [Entry.model_validate(each) for each in listed]


def _find(client: Client, collection: str | None, name: str) -> Entry:
    """An id is found in any collection, so that a search's hit can be opened as it is."""
    if name.isascii() and name.isalnum() and len(name) <= MAX_NAME:
        try:
            return Entry.model_validate(client.get(f"/rag/documents/{name}"))
        except FootnoteError as error:
            if error.type != NotFound.type:
                raise
    wanted = unicodedata.normalize("NFC", name)
    for document in _documents(client, collection):
        if document.name == wanted:
            return document
    where = f"the collection “{collection}”" if collection else "the default collection"
    raise NotFound(f"There is no document “{name}” in {where}. The tool `list` gives the names.")


def _on_pages(
    document: Entry, passages: Sequence[Passage], first: int | None, last: int | None
) -> Sequence[Passage]:
    if first is None and last is None:
        return passages
    if not document.pages:
        raise InvalidInput(f"“{document.name}” has no pages. Leave out `first_page` and `last_page`.")
    first, last = first or 1, last or document.pages
    if first > document.pages:
        raise InvalidInput(f"“{document.name}” has {count(document.pages, 'page')}, and no page {first}.")
    if first > last:
        raise InvalidInput(f"`first_page` ({first}) is after `last_page` ({last}).")
    return [each for each in passages if any(first <= page <= last for page in each.pages)]


def _new_text(passage: Passage, read_to: int) -> str:
    """Without what it repeats of the passage before."""
    return (
        passage.text[read_to - passage.end :].lstrip()
        if passage.start < read_to < passage.end
        else passage.text
    )
