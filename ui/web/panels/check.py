"""The Check view: a text of the user's, with each sentence marked as its verdict comes."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from uuid import uuid4

from rag.chat.transcript import as_answer, for_clipboard, transcript
from rag.checks.running import STOPPED, Check
from rag.errors import FootnoteError
from rag.events import CheckDone, Error
from rag.grounding.tally import NO_STATEMENT, doubted, tally
from rag.services import Services
from rag.types import Checked, CheckRequest, User
from ui.web.bridge import Json
from ui.web.markdown import render_checked
from ui.web.panels.transcript import grounds
from ui.web.templating import render
from ui.web.ticks import Ticks

DRAWING_SHARE = 0.1  # of the time, since each redraw is of the whole text


class Checking:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.runs: dict[tuple[User, str], asyncio.Task[Checked]] = {}

    async def check_text(self, user: User, request: CheckRequest, ticks: Ticks) -> AsyncGenerator[Json, None]:
        """A stopped check ends with what it has, and the rest as not checked."""
        request = await asyncio.to_thread(ticks.apply, self.services.library, user, request)
        check = await asyncio.to_thread(self.services.checks.prepare, user, request)
        run_id, shown = uuid4().hex, -1
        task = self.runs[user, run_id] = asyncio.create_task(_finished(check))
        try:
            while not task.done():
                started = time.monotonic()
                if (done := len(check.done)) > shown:
                    shown = done
                    yield {"run": run_id, **await asyncio.to_thread(_view, check.so_far(), done)}
                await asyncio.wait([task], timeout=max(0.1, (time.monotonic() - started) / DRAWING_SHARE))
        finally:
            del self.runs[user, run_id]
            task.cancel()
        yield await asyncio.to_thread(_view, check.so_far() if task.cancelled() else task.result())

    async def stop_check(self, user: User, run: str) -> None:
        if task := self.runs.get((user, run)):
            task.cancel()


async def _finished(check: Check) -> Checked:
    async with aclosing(check.events()) as events:
        *_, ending = [event async for event in events]
    if isinstance(ending, Error):
        raise FootnoteError(ending.error.message, type=ending.error.type)
    assert isinstance(ending, CheckDone)
    return ending


def _view(checked: Checked, done: int | None = None) -> Json:
    """`done` is how many sentences have their verdict, while the check goes on."""
    sentences = checked.sentences[:done]
    counted = tally(sentences, checked.text) if done is None else None
    # Of those that a stopped check never reached, the tally says enough.
    listed = {id(each) for each in doubted(sentences) if each.reason != STOPPED}
    view = {
        "html": render(
            "checked.html",
            body=render_checked(checked.text, sentences),
            doubts=[(index, each) for index, each in enumerate(sentences) if id(each) in listed],
            places={source.n: source.place for source in checked.sources},
            notice=checked.notice,
            is_live=done is not None,
        ),
        "bar": render(
            "check_bar.html", done=done, total=len(checked.sentences), tally=counted, nothing=NO_STATEMENT
        ),
        **grounds(checked.sources, [], sentences),
    }
    if done is not None:
        return view
    answer = as_answer(checked)
    return view | {"copied": for_clipboard(answer), "exported": f"{transcript(answer)}\n"}
