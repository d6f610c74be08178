"""Gives the parts their graphs, one after another, in the background."""

import logging
import secrets
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from storage.errors import StorageError
from storage.index import graph, shards
from storage.index.vector_part import VectorPart

log = logging.getLogger(__name__)

NICENESS = 10
# For a small part, which may be merged meanwhile, and for one that is being deleted from.
PAUSE_SECONDS = 30.0
RETRY_SECONDS = 300.0
ATTEMPTS = 3  # each may take minutes of a core
LEAST_ROWS = 50  # Edge builds no graph for a handful
BYTES_A_ROW = 800  # beside its vector. While it is built, a graph is on the disk twice.


class _Build(NamedTuple):
    part: VectorPart
    process: subprocess.Popen[bytes]
    folder: Path


class GraphBuilder:
    """Call it with `changing` held. A build that fails or is killed leaves the part as it was."""

    def __init__(
        self, parts: Callable[[], list[VectorPart]], changing: threading.Condition, searching: threading.Lock
    ) -> None:
        self._parts = parts
        self._changing = changing
        self._searching = searching
        self._due: dict[VectorPart, float] = {}
        self._attempts: Counter[Path] = Counter()  # by part
        self._build: _Build | None = None
        self._running = False

    @property
    def busy(self) -> bool:
        return self._running

    def order(self, part: VectorPart, at_once: bool) -> None:
        if not self._wants_graph(part):
            return
        self._due.setdefault(part, time.monotonic() + (0 if at_once else PAUSE_SECONDS))
        self._changing.notify_all()
        if not self._running:
            self._running = True
            threading.Thread(target=self._run, name="index-graphs", daemon=True).start()

    def interrupt(self, part: VectorPart) -> None:
        """Delete what is being built from it. The build starts again if the part stays."""
        if self._build and self._build.part is part:
            build, self._build = self._build, None
            build.process.kill()
            build.process.wait()
            shards.discard(build.folder)
            self._due[part] = time.monotonic() + PAUSE_SECONDS

    def close(self) -> None:
        if self._build:
            self.interrupt(self._build.part)
        self._due.clear()
        self._changing.notify_all()

    def _run(self) -> None:
        with self._changing:
            try:
                while part := self._next():
                    try:
                        self._build_for(part)
                    except (OSError, StorageError, ValueError) as error:
                        log.warning("Part of the search index stays slow (%s). Is the disk full?", error)
                        self._due[part] = time.monotonic() + RETRY_SECONDS
            finally:
                self._running = False

    def _wants_graph(self, part: VectorPart) -> bool:
        is_worth_trying = len(part.ids) >= LEAST_ROWS and self._attempts[part.path] < ATTEMPTS
        return is_worth_trying and part in self._parts() and not part.has_graph

    def _next(self) -> VectorPart | None:
        while due := {part: at for part, at in self._due.items() if self._wants_graph(part)}:
            self._due = due
            part = min(due, key=due.__getitem__)
            if (wait := due[part] - time.monotonic()) <= 0:
                return part
            self._changing.wait(wait)
        self._due = {}
        return None

    def _build_for(self, part: VectorPart) -> None:
        source = part.source
        shards.check_room(part.path.parent, source.rows * (2 * source.dimension + BYTES_A_ROW))
        folder = part.path.with_name(f"{secrets.token_hex(6)}.draft")
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(graph.command(source, folder), stdin=quiet, stdout=quiet, stderr=quiet)
        self._build = build = _Build(part, process, folder)
        try:
            _lower_priority(process.pid)
            self._changing.release()
            try:
                process.wait()
            finally:
                self._changing.acquire()
            if self._build is not build:
                return
            self._attempts[part.path] += 1
            if not process.returncode:
                shards.seal(folder)
                folder.rename(part.graph_folder)
                with self._searching:
                    part.load_graph()
            if not part.has_graph:
                log.warning(
                    "Part of the search index stays slow: attempt %d of %d at its graph failed with code %d.",
                    self._attempts[part.path],
                    ATTEMPTS,
                    process.returncode,
                )
                self._due[part] = time.monotonic() + RETRY_SECONDS
        finally:
            self._build = None
            shards.discard(folder)


def _lower_priority(process_id: int) -> None:
    import psutil

    with suppress(psutil.Error):
        psutil.Process(process_id).nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", NICENESS))
