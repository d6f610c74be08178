"""Many conversations at once while a long PDF is uploaded and indexed, on loopback, with a scripted model.

    python -m benchmarks.load [--conversations 50] [--pages 2000]

Each conversation asks about a locker of its own. The scripted model can only repeat what its prompt holds,
so a passage, a turn or a token that reaches the wrong conversation shows. Exits with 1 on any fault.
"""

import argparse
import asyncio
import json
import re
import statistics
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks.speed.processes import PATIENCE, Server, wait_until
from tests.support.pdfs import make_pdf
from tests.support.wire import Reply, WireServer

COLLECTION = "Load"
SYLLABLES = ("bar", "dol", "fen", "gim", "hul", "jas", "kor", "lum")
TOPICS = ("code", "deposit")  # one for each turn
QUESTION = re.compile(r"What is the (\w+) of the (\w+) locker\?")
TOKEN_SECONDS = 0.02


class Locker(NamedTuple):
    name: str
    number: int

    def question(self, topic: str) -> str:
        return f"What is the {topic} of the {self.name} locker?"

    def fact(self, topic: str) -> str:
        return f"The {topic} of the {self.name} locker is {1000 * (1 + TOPICS.index(topic)) + self.number}."


@dataclass
class Result:
    faults: list[str] = field(default_factory=list)
    answers: list[float] = field(default_factory=list)  # seconds
    health: list[float] = field(default_factory=list)
    together: int = 0  # the most requests that were open at the model at once
    upload: float = 0
    searchable: float | None = None
    status: str = ""  # of the PDF, when the last answer had come
    seconds: float = 0


class Model:
    """Holds each first answer until all are under way, so that their tokens interleave."""

    def __init__(self, conversations: int, result: Result) -> None:
        self._conversations = conversations
        self._result = result
        self._counting = threading.Lock()
        self.everyone = threading.Event()

    def __call__(self, request: dict[str, Any]) -> Reply:
        messages = [message["content"] for message in request["messages"]]
        asked = QUESTION.findall("\n".join(messages))
        topic, name = asked[-1]
        if asked != [(earlier, name) for earlier in TOPICS[: TOPICS.index(topic) + 1]]:
            self._result.faults.append(f"The prompt for {name} held the questions {asked}.")
        with self._counting:
            self._result.together += not self.everyone.is_set()
            if self._result.together == self._conversations:
                self.everyone.set()
        found = re.search(rf"The {topic} of the {name} locker is \d+\.", messages[-1])
        first, *rest = re.findall(r"\s*\S+", found[0] if found else "The passage was missing.")
        return Reply([first, self.everyone, *rest], delay=TOKEN_SECONDS)


def measure(url: str, wire: WireServer, folder: Path, conversations: int, pages: int) -> Result:
    """`url` is a Footnote whose provider is `wire`."""
    names = islice(product(SYLLABLES, repeat=3), conversations)
    lockers = [Locker("".join(name).capitalize(), number) for number, name in enumerate(names)]
    texts = [f"Barge {n} left the harbour with {n * 7 % 900} crates of timber." for n in range(1, pages + 1)]
    pdf = make_pdf(folder / "harbour.pdf", texts).read_bytes()
    result = Result()
    wire.default = model = Model(conversations, result)
    with httpx.Client(base_url=url, timeout=PATIENCE, trust_env=False) as http:
        files = [("files", (f"{one.name}.txt", " ".join(map(one.fact, TOPICS)).encode())) for one in lockers]
        http.post("/rag/documents", files=files, data={"collection": COLLECTION}).raise_for_status()

        def indexed() -> bool:
            listed = http.get("/rag/documents", params={"collection": COLLECTION}).json()["documents"]
            return all(document["status"] in ("ready", "failed") for document in listed)

        wait_until(indexed, 0.25)
    asyncio.run(_load(url, lockers, pdf, model, result))
    if result.together < conversations:
        result.faults.append(f"Only {result.together} conversations were at the model together.")
    return result


async def _load(url: str, lockers: list[Locker], pdf: bytes, model: Model, result: Result) -> None:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    async with httpx.AsyncClient(base_url=url, timeout=PATIENCE, trust_env=False, limits=limits) as http:
        started, over = time.perf_counter(), asyncio.Event()

        async def converse(locker: Locker) -> None:
            try:
                await _converse(http, locker, result)
            except (httpx.HTTPError, ValueError) as error:
                result.faults.append(f"{locker.name}: {error!r}")
                model.everyone.set()  # or the others would wait for this one

        beside = asyncio.gather(_upload(http, pdf, over, result), _watch_health(http, over, result))
        await asyncio.gather(*map(converse, lockers))
        result.seconds = time.perf_counter() - started
        over.set()
        await beside


async def _converse(http: httpx.AsyncClient, locker: Locker, result: Result) -> None:
    conversation, expected = None, []
    for topic in TOPICS:
        started = time.perf_counter()
        asked = {
            "question": locker.question(topic),
            "collection": COLLECTION,
            "conversation_id": conversation,
        }
        response = await http.post("/rag/stream", json=asked)
        result.answers.append(time.perf_counter() - started)
        sent = re.findall(r"^event: (\w+)\ndata: (.*)$", response.text, re.MULTILINE)
        if not sent or sent[-1][0] != "done":
            raise ValueError(f"it ended with {response.status_code} {response.text[-300:]}")
        answer = json.loads(sent[-1][1])
        tokens = "".join(json.loads(data)["text"] for name, data in sent if name == "token")
        cited = [source["document"] for source in answer["sources"]]
        got = tokens, re.sub(r" ?\[\d+\]", "", answer["answer"]), cited, answer["outcome"]
        if got != (locker.fact(topic), locker.fact(topic), [f"{locker.name}.txt"], "answered"):
            raise ValueError(f"its {topic} was answered with {got}")
        conversation = answer["conversation_id"]
        expected += [locker.question(topic), answer["answer"]]
    stored = (await http.get(f"/rag/conversations/{conversation}")).raise_for_status().json()["messages"]
    if (kept := [message["content"] for message in stored]) != expected:
        raise ValueError(f"it was stored as {kept}")


async def _upload(http: httpx.AsyncClient, pdf: bytes, over: asyncio.Event, result: Result) -> None:
    started = time.perf_counter()
    sent = await http.post(
        "/rag/documents", files={"files": ("harbour.pdf", pdf)}, data={"collection": COLLECTION}
    )
    result.upload = time.perf_counter() - started
    (document,) = sent.raise_for_status().json()["documents"]
    while not (over.is_set() and result.searchable):
        await asyncio.sleep(0.5)
        document = (await http.get(f"/rag/documents/{document['id']}")).raise_for_status().json()
        if not over.is_set():
            result.status = document["status"]
        if document["error"] or (time.perf_counter() - started > PATIENCE and not result.searchable):
            result.faults.append(f"The PDF is {document['status']}: {document['error']}")
            return
        if document["status"] in ("searchable", "ready"):
            result.searchable = result.searchable or time.perf_counter() - started


async def _watch_health(http: httpx.AsyncClient, over: asyncio.Event, result: Result) -> None:
    while not over.is_set():
        started = time.perf_counter()
        (await http.get("/healthz")).raise_for_status()
        result.health.append(time.perf_counter() - started)
        await asyncio.sleep(0.2)


def _spread(seconds: list[float]) -> dict[str, float]:
    ordered = sorted(seconds) or [0]
    figures = {"median": statistics.median(ordered), "p95": ordered[len(ordered) * 95 // 100]}
    return {name: round(value, 3) for name, value in (figures | {"worst": ordered[-1]}).items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--conversations", type=int, default=50, choices=range(1, 513), metavar="N")
    parser.add_argument("--pages", type=int, default=2000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, WireServer() as wire:
        server = Server(Path(folder) / "data", **wire.environment("ollama"))
        try:
            server.load_models()
            result = measure(server.url, wire, Path(folder), args.conversations, args.pages)
            megabytes = server.megabytes()
        finally:
            server.close()
    report = {
        "faults": result.faults,
        "answers": len(result.answers),
        "at_the_model_together": result.together,
        "seconds": round(result.seconds, 1),
        "answer_seconds": _spread(result.answers),
        "healthz_seconds": _spread(result.health),
        "upload_accepted_seconds": round(result.upload, 2),
        "pdf_searchable_seconds": result.searchable and round(result.searchable, 1),
        "pdf_at_last_answer": result.status,
        "megabytes": round(megabytes),
    }
    print(json.dumps(report, indent=2))
    return 1 if result.faults else 0


if __name__ == "__main__":
    sys.exit(main())
