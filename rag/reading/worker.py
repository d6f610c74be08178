"""Reads files in a child process, so that a parser that hangs, crashes or swells costs only its file."""

import contextlib
import json
import os
import queue
import signal
import site
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

from rag.errors import FootnoteError, ReadError
from rag.models.encoders.scheduling import Scheduler
from rag.reading.blocks import Block, Member, Progress, Reading

POLL_SECONDS = 0.1
START_SECONDS = 60.0
IDLE_SECONDS = 120.0  # for a child that is seldom needed


class ReaderClosed(FootnoteError):
    """The reader was closed before the file was read. Nothing is known to be wrong with the file."""

    type = "reader_closed"

    def __init__(self) -> None:
        super().__init__("Reading was stopped because Footnote is closing.")


class ReaderEnded(ReadError):
    """The child crashed, was killed or could not start, which need not be the file's fault."""


class ReaderProcess:
    """Reads one file at a time. `reader` names the function that the child calls for each."""

    def __init__(
        self,
        *,
        stall_seconds: float = 120.0,
        memory_bytes: int = 2 * 2**30,
        reader: str = "rag.reading.formats:read_file",
        idle_seconds: float | None = None,
        scheduler: Scheduler | None = None,
        is_helper: bool = False,
    ) -> None:
        """Unused for `idle_seconds`, the child ends, and the next file starts another.

        With a `scheduler`, it is paused for questions. One that `is_helper` of a child pauses with that one.
        """
        self._scheduler = scheduler if sys.platform != "win32" else None
        self._is_helper = is_helper
        self._idle_seconds = idle_seconds
        self._resting: threading.Timer | None = None
        self._stall_seconds = stall_seconds
        self._memory_bytes = memory_bytes
        self._reader = reader
        self._child: _Child | None = None
        self._closed = False
        self._child_lock = threading.Lock()
        self._read_lock = threading.Lock()

    def start(self) -> None:
        """Launch the child ahead of the first file, without waiting for it."""
        with contextlib.suppress(ReaderClosed):
            self._running_child()

    def read(self, path: Path, name: str, progress: Progress, unpack_to: Path | None = None) -> Reading:
        """`name` is the user's name for the file. Raises ReadError, or ReaderClosed after `close`.

        The files in an archive or a mail are written into the folder `unpack_to`, which the caller clears.
        """
        return _reading(self._ask(_read_request(path, name, unpack_to), progress))

    @contextlib.contextmanager
    def reading_ahead(self, files: Sequence[tuple[Path, str, Path]]) -> Iterator[None]:
        """In the block, `read` is called for these in turn. The child does not wait to be asked for each.

        It is watched only during a `read`, so nothing slow belongs between them.
        """
        with self._read_lock:
            if child := self._child:
                child.ahead.extend(_read_request(*file) for file in files)
                child.send(*child.ahead)
        try:
            yield
        finally:
            if child and child.ahead:
                child.kill()

    def recognize(self, path: Path, pages: list[int], progress: Progress) -> Reading:
        """Read `pages`, which are among the `scans` of the file's reading, by OCR."""
        return _reading(self._ask({"path": str(path.absolute()), "pages": pages}, progress))

    def call(self, function: str, path: Path, *arguments: Any, progress: Progress | None = None) -> Any:
        """Run "module:function" on a file, under the same limits. Arguments and result travel as JSON.

        With `progress`, the function's last argument is one that reports to it.
        """
        request = {"path": str(path.absolute()), "function": function, "arguments": arguments}
        return self._ask(request | {"reports": bool(progress)}, progress or (lambda share: None))["result"]

    def _ask(self, request: dict[str, Any], progress: Progress) -> dict[str, Any]:
        with self._read_lock:
            if self._resting:
                self._resting.cancel()
            child = self._running_child()
            try:
                with self._scheduler.watching(child.pause) if self._scheduler else contextlib.nullcontext():
                    outcome = self._exchange(child, request, progress)
                child.resume()
            except BaseException:
                child.kill()
                if self._closed:
                    raise ReaderClosed from None
                raise
            # Memory that a large file left behind must not count against the next one.
            if not child.ahead and child.memory() > self._memory_bytes / 2:
                child.kill()
            elif self._idle_seconds:
                self._resting = threading.Timer(self._idle_seconds, self._rest)
                self._resting.daemon = True
                self._resting.start()
        if "error" in outcome:
            raise ReadError(outcome["error"])
        return outcome

    def _rest(self) -> None:
        with self._read_lock, self._child_lock:
            if self._child and self._resting is threading.current_thread():  # or it has been used since
                self._child.kill()

    def close(self) -> None:
        """End the child for good. Any thread may call it, also during a read."""
        if self._resting:
            self._resting.cancel()
        with self._child_lock:
            self._closed = True
            if self._child:
                self._child.kill()

    def _running_child(self) -> "_Child":
        with self._child_lock:
            if self._closed:
                raise ReaderClosed
            if self._child is None or self._child.process.poll() is not None:
                if self._child:
                    self._child.kill()
                self._child = _Child(self._reader, self._stall_seconds, self._is_helper)
            return self._child

    def _exchange(self, child: "_Child", request: dict[str, Any], progress: Progress) -> dict[str, Any]:
        if self._scheduler:
            self._scheduler.give_way()
        if not (is_ahead := bool(child.ahead)):
            child.send(request)
        elif child.ahead.popleft() != request:
            raise ReaderEnded("The reader was asked for its files out of turn.")
        blocks: list[Block] = []
        heard = measured = time.monotonic()
        while True:
            if child.is_paused and self._scheduler:
                self._scheduler.give_way()
                child.resume()
            message = child.receive()
            now = time.monotonic()
            if message.keys() & {"reading", "result", "error"}:
                return message | {"blocks": blocks}
            if "ended" in message:
                raise ReaderEnded(_why_it_ended(child))
            if message:
                child.started = True
                if "progress" in message:
                    progress(message["progress"])
                if "blocks" in message:
                    blocks += Reading.from_json(message["blocks"]).blocks
                heard = time.monotonic()
            elif now - heard > (limit := self._stall_seconds if child.started else START_SECONDS):
                raise ReadError(f"Reading made no progress for {limit:g} seconds, so it was stopped.")
            if now - measured >= POLL_SECONDS:
                measured = now
                if child.memory() > self._memory_bytes:
                    megabytes = self._memory_bytes // 2**20
                    failure = ReaderEnded if is_ahead else ReadError  # it may have been another file's doing
                    raise failure(f"Reading needs more than {megabytes:,} MB of memory. Split the file.")


def _read_request(path: Path, name: str, unpack_to: Path | None) -> dict[str, Any]:
    return {"path": str(path.absolute()), "name": name, "unpack_to": unpack_to and str(unpack_to.absolute())}


def _reading(outcome: dict[str, Any]) -> Reading:
    reading = Reading.from_json(outcome["reading"])
    reading.blocks[:0] = outcome["blocks"]
    reading.members = [Member(name, Path(path)) for name, path in outcome["members"]]
    return reading


def _why_it_ended(child: "_Child") -> str:
    child.kill()
    code = child.process.returncode
    if child.started:
        return f"The reader crashed on this file (exit code {code}). The file may be damaged."
    return f"The reader could not start (exit code {code}). Reinstall Footnote, then add the file again."


class _Child:
    """One process running `rag.reading.child`, and the JSON lines to and from it."""

    def __init__(self, reader: str, stall_seconds: float, is_helper: bool) -> None:
        self.started = self.is_paused = False
        self._pausing = threading.Lock()
        self.ahead = deque[dict[str, Any]]()  # requests that were sent before their turn
        self._messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        # In a group of its own, it gets no Ctrl-C from the terminal. It stays in this session, since the
        # system then ends a paused group whose parent is killed.
        apart: dict[str, Any] = {} if is_helper else {"process_group": 0}
        if sys.platform == "win32":
            apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
        self.process = subprocess.Popen(
            # -P keeps the working folder, where any file could pose as a module, off the import path.
            [sys.executable, "-P", "-m", "rag.reading.child", reader, str(stall_seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_environment(),
            **apart,
        )
        threading.Thread(target=self._listen, name="reader-output", daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._messages.put(line)
        self._messages.put(b'{"ended": true}')

    def send(self, *requests: dict[str, Any]) -> None:
        assert self.process.stdin
        with contextlib.suppress(OSError, ValueError):  # `receive` reports a child that has ended
            self.process.stdin.write(json.dumps(requests).encode() + b"\n")
            self.process.stdin.flush()

    def receive(self) -> dict[str, Any]:
        """The next message, or an empty one after a short wait."""
        try:
            return dict(json.loads(self._messages.get(timeout=POLL_SECONDS)))
        except (queue.Empty, ValueError, TypeError):  # a cut line, or what Python printed while starting
            return {}

    def pause(self) -> None:
        self._set_paused(True)

    def resume(self) -> None:
        self._set_paused(False)

    def _set_paused(self, is_paused: bool) -> None:
        with self._pausing, contextlib.suppress(OSError):  # it has just ended
            if sys.platform != "win32" and is_paused != self.is_paused and self.process.returncode is None:
                self.is_paused = is_paused
                os.killpg(self.process.pid, signal.SIGSTOP if is_paused else signal.SIGCONT)

    def memory(self) -> int:
        try:
            process = psutil.Process(self.process.pid)
            # A virtual environment's python.exe only launches the real interpreter.
            family = [process, *process.children()] if sys.platform == "win32" else [process]
            return sum(member.memory_info().rss for member in family)
        except psutil.Error:
            return 0

    def kill(self) -> None:
        assert self.process.stdin
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin.close()


def _environment() -> dict[str, str]:
    """Lets the child import this copy of `rag`, also from a checkout that is not installed."""
    root = Path(__file__).resolve().parents[2]
    # On PYTHONPATH, site-packages would come before the standard library.
    if any(root == Path(folder).resolve() for folder in site.getsitepackages()):
        return dict(os.environ)
    folders = filter(None, [str(root), os.environ.get("PYTHONPATH")])
    return {**os.environ, "PYTHONPATH": os.pathsep.join(folders)}
