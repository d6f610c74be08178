"""Whether a question could be answered now: the catalog, embedder, index and disk are each used once."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future

from pydantic import BaseModel

from rag.events import to_failure
from rag.library.documents import Library
from rag.library.ingestion.indexer import Indexer
from rag.models.encoders.loader import Encoders
from rag.types import User

OK = "ok"
PATIENCE_SECONDS = 3.0
POLL_SECONDS = 0.01


class Ready(BaseModel):
    ready: bool
    checks: dict[str, str]  # "ok", or what is wrong


class Readiness:
    def __init__(self, library: Library, indexer: Indexer, encoders: Encoders) -> None:
        self._probes: dict[str, Callable[[], object]] = {
            "catalog": library.queue_depth,
            "embedder": lambda: encoders.embedder().embed_queries(["Is it there?"]),
            "index": lambda: indexer.index().holding([0]),
            "disk": library.try_storing,
        }
        self._latest: dict[str, Future[str]] = {}
        self._starting = threading.Lock()

    async def check(self, user: User | None, patience: float = PATIENCE_SECONDS) -> Ready:
        """A cause may name a folder or a host, so only an administrator is told it."""
        attempts = {name: self._attempt(name) for name in self._probes}
        clock = asyncio.get_running_loop().time
        deadline = clock() + patience
        while clock() < deadline and not all(attempt.done() for attempt in attempts.values()):
            await asyncio.sleep(POLL_SECONDS)
        silent = f"No reply in {patience:g} seconds. It may still be loading."
        checks = {name: attempt.result() if attempt.done() else silent for name, attempt in attempts.items()}
        if not (user and user.is_admin):
            checks = {name: OK if state == OK else "Not ready." for name, state in checks.items()}
        return Ready(ready=all(state == OK for state in checks.values()), checks=checks)

    def _attempt(self, name: str) -> Future[str]:
        """One thread a part at most, so that a store that hangs does not collect one for each request."""
        with self._starting:
            if name not in self._latest or self._latest[name].done():
                self._latest[name] = attempt = Future[str]()
                arguments = self._probes[name], attempt
                threading.Thread(target=_probe, args=arguments, name=f"ready-{name}", daemon=True).start()
            return self._latest[name]


def _probe(use: Callable[[], object], attempt: Future[str]) -> None:
    try:
        use()
    except Exception as error:
        attempt.set_result(to_failure(error).message)
    else:
        attempt.set_result(OK)
