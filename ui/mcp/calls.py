"""Each tool's work, as requests to the HTTP API. They block, so they run in a thread."""

import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from rag.chat.transcript import body
from rag.errors import FootnoteError, NotFound, Unavailable
from rag.grounding.tally import NO_STATEMENT, verdict_lines
from rag.types import Answer, Checked
from ui.cli.client import Client
from ui.mcp.results import Answered, CheckedText, Hits, Listed, Read


def search(
    client: Client, collection: str | None, query: str, documents: list[str] | None, size: int
) -> Hits:
    asked = {"query": query, "collection": collection, "documents": documents, "size": size}
    return Hits.model_validate(client.post("/rag/search", json=asked))


def ask(
    client: Client, question: dict[str, Any], report: Callable[[str], None], cancelled: threading.Event
) -> Answered:
    provider, model = client.provider_and_model()
    question = question | {"provider": provider, "model": model, "history": []}  # so nothing is stored
    for _attempt in range(2):  # the process that was answering may have ended, and another can take over
        with closing(client.events("/rag/stream", question)) as events:
            for name, data in events:
                if cancelled.is_set():
                    break
                if name == "status":
                    report(data["message"])
                elif name == "step":
                    report(data["summary"])
                elif name == "error":
                    raise FootnoteError(data["error"]["message"], type=data["error"]["type"])
                elif name == "done":
                    answer = Answer.model_validate(data)
                    data["verdicts"] = verdict_lines(answer.sentences, answer.answer)
                    data["nearest"] = data["nearest"] if answer.outcome == "not_found" else []
                    return Answered.model_validate(data | {"answer": body(answer.answer, answer.sentences)})
        if cancelled.is_set():
            break
    raise Unavailable("Footnote stopped before the answer was finished.")


def check(
    client: Client, asked: dict[str, Any], report: Callable[[int, int], None], cancelled: threading.Event
) -> CheckedText:
    with closing(client.events("/rag/check/stream", asked)) as events:
        for name, data in events:
            if cancelled.is_set():
                break
            if name == "progress":
                report(data["done"], data["total"])
            elif name == "error":
                raise FootnoteError(data["error"]["message"], type=data["error"]["type"])
            elif name == "done":
                checked = Checked.model_validate(data)
                sources = {source["n"]: source for source in data["sources"]}
                for sentence in data["sentences"]:
                    sentence["evidence"] = [sources[each["n"]] | each for each in sentence["evidence"]]
                lines = verdict_lines(checked.sentences, checked.text) or [NO_STATEMENT]
                return CheckedText.model_validate(data | {"verdicts": lines})
    raise Unavailable("Footnote stopped before the check was finished.")


def list_library(client: Client, collection: str | None, containing: str, offset: int, limit: int) -> Listed:
    collections = client.get("/rag/collections")["collections"]
    try:
        matches = client.get("/rag/documents", collection=collection, containing=containing)["documents"]
    except FootnoteError as error:
        if error.type != NotFound.type:
            raise
        names = ", ".join(f"“{each['name']}”" for each in collections)
        raise NotFound(f"{error.message} The collections are {names}.") from None
    end = offset + limit
    return Listed(
        collections=collections,
        documents=matches[offset:end],
        total=len(matches),
        next_offset=end if end < len(matches) else None,
    )


def read(client: Client, collection: str | None, asked: dict[str, Any]) -> Read:
    return Read.model_validate(client.post("/rag/read", json=asked | {"collection": collection}))
