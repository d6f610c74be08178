"""Checks of the library's stores, for `/readyz` and `rag doctor`."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from pydantic import BaseModel

from rag.errors import Forbidden
from rag.events import to_failure
from rag.library.documents import Library
from rag.library.ingestion.indexer import Indexer
from rag.models.encoders.loader import Encoders
from rag.reading.formats import ending_for
from rag.types import LOCAL_USER, Document, User
from storage.catalog import Catalog
from storage.errors import explained
from storage.folder import DataFolder
from storage.originals import hashes_in

OK = "ok"
PATIENCE_SECONDS = 3.0
POLL_SECONDS = 0.01

COLLECTION = "Recovered"


class Ready(BaseModel):
    ready: bool
    checks: dict[str, str]  # "ok", or what is wrong


class Readiness:
    """Whether a question could be answered now: the catalog, embedder, index and disk are each used once."""

    def __init__(self, library: Library, indexer: Indexer, encoders: Encoders) -> None:
        self._probes: dict[str, Callable[[], object]] = {
            "catalog": library.queue_depth,
            "embedder": lambda: encoders.embedder().embed_queries(["Is it there?"]),
            "index": lambda: indexer.index_to_search().holding([0]),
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


class Missing(NamedTuple):
    files: int  # of all users
    names: list[str]  # of the documents that this user can see


class Recovery:
    """Where the catalog and the original files disagree, and adding the files that were set aside again."""

    def __init__(self, folder: DataFolder, catalog: Catalog, library: Library) -> None:
        self._folder = folder
        self._contents = catalog.contents
        self._library = library

    def missing(self, user: User) -> Missing:
        # Asked before and after, since a file may be added or deleted meanwhile.
        lost = (self._contents.in_use() - hashes_in(self._folder.originals)) & self._contents.in_use()
        collections = self._library.collections(user) if lost else []
        records = (record for each in collections for record in self._library.scope(user, each.name))
        return Missing(len(lost), [record.name for record in records if record.sha256 in lost])

    def set_aside(self) -> list[str]:
        """Their hashes. One that has been uploaded again needs no adding."""
        return sorted(hashes_in(self._folder.set_aside) - self._contents.in_use())

    def add_again(self, user: User) -> list[Document]:
        """Their names, collections and owners were in the catalog that is gone."""
        if user != LOCAL_USER:
            raise Forbidden("These may be any user's files, so only the first account may add them again.")
        added: list[Document] = []
        for sha256 in self.set_aside():
            path = self._folder.set_aside / sha256
            with explained(f"{path} could not be added again"):
                with path.open("rb") as file:
                    name = f"recovered-{sha256[:12]}{ending_for(path)}"
                    added.append(self._library.add(user, name, file, COLLECTION))
                path.unlink()
        return added
