"""One check, which can be followed sentence by sentence and stopped."""

import asyncio
import hashlib
import tempfile
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from rag.chat.engine import Monitor
from rag.checks.itself import copies_of
from rag.errors import InvalidInput
from rag.events import CheckDone, CheckEvent, CheckProgress, Error, to_failure
from rag.library.uploads import MB, within_limit
from rag.models.encoders.scheduling import at_length
from rag.reading.worker import ReaderProcess
from rag.tools.base import ToolContext, Toolkit
from rag.tools.check import check_size, check_text, statements_in
from rag.types import Checked, CheckRequest, Draft, DraftFile, Sentence, User
from storage.errors import explained

STOPPED = "The check was stopped before this."

OnSentence = Callable[[Sentence, int, int], None]


class _ReaderLeft(Exception):
    pass


@dataclass(frozen=True)
class Checks:
    tools: Toolkit
    monitor: Monitor
    _reading: threading.Lock = field(default_factory=threading.Lock)  # one child at a time, for its memory

    def read(self, name: str, stream: IO[bytes]) -> Draft:
        """The file's text. It is in a temporary folder only while it is read."""
        digest, stream = hashlib.sha256(), within_limit(stream)
        with self.monitor.answering(), tempfile.TemporaryDirectory(prefix="footnote-") as folder:
            path = Path(folder) / "draft"
            with explained("The temporary folder (TMPDIR) cannot hold the file"), path.open("wb") as copy:
                while data := stream.read(MB):
                    digest.update(data)
                    copy.write(data)
            with self._reading, closing(ReaderProcess(reader="rag.reading.draft:read_draft")) as reader:
                reading = reader.read(path, name, lambda share: None)
        file = DraftFile(name=name, version=digest.hexdigest(), warnings=reading.warnings)
        return Draft(text=reading.text, file=file)

    def prepare(self, user: User, request: CheckRequest) -> "Check":
        """Raises unless the text can be checked, and the user may read all that is named."""
        check_size(request.text)
        context = self.tools.context(user, request.collection, request.documents, request, request.excluded)
        copies = copies_of(context, request.text, request.file)
        left_out = [f"“{each.name}” is this text or a version of it, so it was left out." for each in copies]
        if copies and len(copies) == len(context.scope):
            raise InvalidInput(f"There is nothing else to check against. {left_out[0]}")
        context = replace(context, scope=[each for each in context.scope if each not in copies])
        notices = [*(request.file.warnings if request.file else ()), *left_out]
        return Check(self.monitor, context, request.text, request.question or "", notices)


@dataclass
class Check:
    _monitor: Monitor
    _context: ToolContext
    _text: str
    _question: str
    _notices: list[str]
    done: list[Sentence] = field(default_factory=list)

    def run(self, on_sentence: OnSentence | None = None) -> Checked:
        """`on_sentence` is that of `check_text`."""

        def keep(sentence: Sentence, done: int, total: int) -> None:
            self.done.append(sentence)
            if on_sentence:
                on_sentence(sentence, done, total)

        with self._monitor.answering(), at_length():
            checked = check_text(self._context, self._text, self._question, keep)
        return self._whole(checked.sentences, checked.notice)

    def so_far(self) -> Checked:
        """What has not been reached is `unchecked`."""
        sentences = list(self.done)
        return self._whole(sentences + self._unreached[len(sentences) :])

    def _whole(self, sentences: list[Sentence], notice: str | None = None) -> Checked:
        notice = " ".join(filter(None, [*self._notices, notice])) or None
        return Checked(
            sentences=sentences, sources=list(self._context.evidence), text=self._text, notice=notice
        )

    @cached_property
    def _unreached(self) -> list[Sentence]:
        return [
            Sentence(
                text=each.text,
                verdict="unchecked" if each.claim else "no_claim",
                reason=STOPPED if each.claim else None,
                start=each.start,
                end=each.end,
            )
            for each in statements_in(self._text)
        ]

    async def events(self) -> AsyncGenerator[CheckEvent, None]:
        """Ends with one `CheckDone` or `Error`. Closing it stops the check at the next sentence."""
        loop, has_left = asyncio.get_running_loop(), threading.Event()
        queue = asyncio.Queue[CheckEvent]()

        def send(event: CheckEvent) -> None:
            if has_left.is_set():
                raise _ReaderLeft
            loop.call_soon_threadsafe(queue.put_nowait, event)

        def report(sentence: Sentence, done: int, total: int) -> None:
            send(CheckProgress(sentence=sentence, done=done, total=total))

        def work() -> None:
            with suppress(_ReaderLeft):
                try:
                    send(CheckDone(**dict(self.run(report))))
                except _ReaderLeft:
                    raise
                except Exception as error:
                    send(Error(error=to_failure(error)))

        # Not in the loop's few threads, which a long check would keep from the answers.
        threading.Thread(target=work, name="check").start()
        try:
            while isinstance(event := await queue.get(), CheckProgress):
                yield event
            yield event
        finally:
            has_left.set()
