"""Kills the server at random moments of upload, replace, delete and start, and checks what is left.

    python benchmarks/kills.py [--rounds 100] [--seed 1]

Each server is forked from this process, which has loaded the code and the embedder, and serves the real
HTTP API. After each kill, every accepted change must be there, and the one under way whole or not at all.
The seed fixes the changes and the delays; how far a server gets in that time depends on the machine.
"""

import argparse
import gc
import hashlib
import io
import logging
import os
import random
import signal
import socket
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import uvicorn

from rag.library.ingestion import pipeline
from rag.library.ingestion.chunker import Chunking
from rag.models.encoders.loader import Encoders
from rag.reading.blocks import Block, Reading
from rag.services import Services
from rag.settings import Settings
from ui.api.app import create_api

NAMES = ("a.md", "b.md", "c.md", "d.md", "e.zip")
MEMBERS = ("x.md", "y.md", "z.md")
MOST_BEFORE = 4  # changes before the countdown, so that a slow machine makes some too
LONGEST_COUNTDOWN = 0.4  # seconds
LONGEST_START = 0.3
LONGEST_PAUSE = 0.12
SETTLE_SECONDS = 60


class Broken(Exception):
    pass


class Version(NamedTuple):
    data: bytes
    words: dict[str, list[str]]  # those that only this version has, by "" or "/member"


class Trial:
    def __init__(self, folder: Path, seed: int) -> None:
        self.tally: Counter[str] = Counter()
        self._settings = Settings(
            data_dir=folder, llm_provider="quotes", rerank_model="off", check_model="off"
        )
        self._encoders = Encoders(self._settings)
        self._seed = seed
        self._accepted: dict[str, Version | None] = dict.fromkeys(NAMES)
        self._unanswered: dict[str, Version | None] = {}
        self._ids: dict[str, str] = {}
        self._words: set[str] = set()
        self._http = httpx.Client(trust_env=False, verify=False, timeout=SETTLE_SECONDS)
        # What is loaded at first use, and starts no thread, need not be loaded by every server.
        pipeline.split(Reading([Block("Warm.")]), self._encoders.embedder(), Chunking.of(self._settings))
        gc.freeze()

    def round(self, number: int) -> None:
        chance = random.Random(f"{self._seed} {number}")
        if chance.random() < 0.25:
            with self._server():
                time.sleep(chance.uniform(0, LONGEST_START))
            self.tally["kills while starting"] += 1
        with self._server() as pid:
            self._check()
            for _ in range(chance.randint(0, MOST_BEFORE)):
                self._change(chance)
            signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.SIGKILL))
            signal.setitimer(signal.ITIMER_REAL, chance.uniform(0.001, LONGEST_COUNTDOWN))
            try:
                while True:
                    self._change(chance)
                    time.sleep(max(chance.uniform(-LONGEST_PAUSE, LONGEST_PAUSE), 0))
            except httpx.TransportError:
                if signal.getitimer(signal.ITIMER_REAL)[0]:
                    raise Broken("The server ended by itself.") from None
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        self.tally["kills while changing"] += 1

    def finish(self) -> None:
        with self._server():
            self._check()

    @contextmanager
    def _server(self) -> Iterator[int]:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._http.base_url = httpx.URL(f"http://127.0.0.1:{listener.getsockname()[1]}")
            if (pid := os.fork()) == 0:
                try:
                    self._serve(listener)
                except BaseException:
                    traceback.print_exc()
                os._exit(1)
        try:
            yield pid
        finally:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)

    def _serve(self, listener: socket.socket) -> None:
        services = Services(self._settings, self._encoders)
        found = services.library.queue_depth()
        app = create_api(services)
        app.get("/audit")(lambda: {"unfinished": found, "points": services.indexer.index().counts()})
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])

    def _change(self, chance: random.Random) -> None:
        name = chance.choice(NAMES)
        if self._accepted[name] and chance.random() < 0.3:
            kind, version = "deletes", None
            request = self._http.build_request("DELETE", f"/rag/documents/{self._ids[name]}")
        else:
            kind, version = "replacements" if self._accepted[name] else "uploads", self._version(name, chance)
            request = self._http.build_request(
                "POST", "/rag/documents", files={"files": (name, version.data)}
            )
        self._unanswered = {name: version}
        try:
            answer = self._http.send(request).raise_for_status().json()
        except httpx.TransportError as error:
            if not isinstance(error, httpx.ConnectError):
                self.tally[f"{kind} cut off"] += 1
            raise
        self._accepted[name], self._unanswered = version, {}
        self.tally[f"{kind} accepted"] += 1
        if version:
            self._ids[name] = answer["documents"][0]["id"]

    def _version(self, name: str, chance: random.Random) -> Version:
        def text() -> tuple[bytes, list[str]]:
            words = ["".join(chance.choices("bcdfghjkmnpqrtvwxz", k=12)) for _ in range(chance.randint(1, 3))]
            self._words.update(words)
            return "".join(
                f"# Part {n}\n\nIt says {word}.\n\n" for n, word in enumerate(words)
            ).encode(), words

        if name.endswith(".zip"):
            texts = {member: text() for member in chance.sample(MEMBERS, 2)}
            with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
                for member, (data, _) in texts.items():
                    archive.writestr(zipfile.ZipInfo(member), data)
            return Version(packed.getvalue(), {"": []} | {f"/{key}": each[1] for key, each in texts.items()})
        if chance.random() < 0.2 and (twin := self._accepted[chance.choice(NAMES[:-1])]):
            return twin
        data, words = text()
        return Version(data, {"": words})

    def _check(self) -> None:
        """Clearing up follows `ready`, so a fault counts once it has lasted."""
        self.tally["starts that found unfinished work"] += bool(self._get("/audit").json()["unfinished"])
        deadline = time.monotonic() + SETTLE_SECONDS
        while True:
            try:
                return self._compare()
            except (Broken, httpx.HTTPStatusError):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def _compare(self) -> None:
        documents = self._get("/rag/documents").json()["documents"]
        _expect(
            "unfinished",
            [(d["name"], d["status"], d["error"]) for d in documents if d["status"] != "ready"],
            [],
        )
        files = {d["name"]: self._get(f"/rag/documents/{d['id']}/file").content for d in documents}
        state = self._accepted | {
            name: version
            for name, version in self._unanswered.items()
            if files.get(name) == (version.data if version else None)
        }
        wanted = {name + part: words for name, v in state.items() if v for part, words in v.words.items()}
        _expect("documents", sorted(d["name"] for d in documents), sorted(wanted))
        for name, version in state.items():
            _expect(f"the bytes of {name}", files.get(name), version.data if version else None)
        hashes = {hashlib.sha256(data).hexdigest() for data in files.values()}
        _expect(
            "stored files", {path.name for path in (self._settings.data_dir / "originals").iterdir()}, hashes
        )
        sizes = {d["version"]: [d["passages"]] * 2 for d in documents if d["passages"]}
        _expect(
            "points and vectors",
            sorted(self._get("/audit").json()["points"].values()),
            sorted(sizes.values()),
        )
        for document in documents:
            name = document["name"]
            passages = self._get(f"/rag/documents/{document['id']}/passages").json()["passages"]
            _expect(f"the text of {name}", self._marks(passages), wanted[name])
        if some := [words[-1] for words in wanted.values() if words]:
            found = self._http.post(
                "/rag/search", json={"query": " ".join(some), "size": 50}
            ).raise_for_status()
            marks = self._marks(found.json()["passages"])
            _expect("words that a search misses", set(some) - set(marks), set())
            _expect("old words that it finds", set(marks).difference(*wanted.values()), set())
        self._accepted, self._unanswered = state, {}
        self._ids = {d["name"]: d["id"] for d in documents}

    def _marks(self, passages: list[dict[str, Any]]) -> list[str]:
        words = (word.rstrip(".") for passage in passages for word in passage["text"].split())
        return [word for word in words if word in self._words]

    def _get(self, path: str) -> httpx.Response:
        return self._http.get(path).raise_for_status()


def _expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Broken(f"{what}: {found!r}, not {wanted!r}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    logging.getLogger("storage.index").setLevel(logging.ERROR)  # nearly every start rebuilds it
    import alembic.command  # noqa: F401

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        trial, before, number = Trial(Path(folder), arguments.seed), os.times(), 0
        try:
            for number in range(arguments.rounds):
                trial.round(number)
            trial.finish()
        except (Broken, httpx.HTTPError) as error:
            print(f"Seed {arguments.seed}, round {number}: {error}", file=sys.stderr)
            return 1
    for what, count in sorted(trial.tally.items()):
        print(f"{count:6}  {what}")
    seconds = sum(os.times()[:4]) - sum(before[:4])
    print(f"{arguments.rounds} rounds: nothing lost, doubled, stuck or half replaced.")
    print(f"{seconds:.0f} CPU seconds, without the readers' processes.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
