"""Turns the steps of an answer into one stream of events, and keeps the answer saved as it grows."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any

import anyio

from rag import events
from rag.chat.conversations import is_whole
from rag.grounding.citations import Grounded
from rag.grounding.results import with_operands
from rag.models.providers.base import ChatModel
from rag.tools.base import Emit, Progress
from rag.types import Answer, Failure
from rag.vendors import QUOTES

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 2.0  # so that a killed server keeps most of a partial answer
SETTLE_AFTER = 1 / 200  # of the text must be new: a look reads all of it, too much for every token
NEAREST = 3
WHAT_TO_TRY = "Try the words that the document would use, tick more documents, or add the one that has it."

Ending = events.Done | events.Error
Save = Callable[[Answer, Failure | None, bool], None]  # the flag: it is whole, and may take another's place


async def event_stream(work: Callable[[Emit], Awaitable[Ending]]) -> AsyncGenerator[events.Event, None]:
    """What the work emits, then its ending. It waits for its reader, and is cancelled if that leaves."""
    sender, receiver = anyio.create_memory_object_stream[events.Event]()

    async def produce() -> None:
        with sender:
            await sender.send(await work(sender.send))

    task = asyncio.create_task(produce())
    task.add_done_callback(lambda _: sender.close())  # it may be cancelled before it has begun
    try:
        async for event in receiver:
            yield event
        await task
    finally:
        task.cancel()
        task.add_done_callback(lambda _: receiver.close())
        await asyncio.wait([task])  # for it to store what it has


class Recorder:
    """For one answer. `detail` is a `Question`'s."""

    def __init__(self, send: Emit, detail: str = "verification", settled: bool = False) -> None:
        self.progress = Progress(self.emit, may_unsay=not settled)
        self.verify = detail == "verification"
        self._send = send
        self._hidden = {"tokens": ("sources", "verification"), "sources": ("verification",)}.get(detail, ())
        self._facts: dict[str, Any] = {"provider": QUOTES}
        self._notices: list[str] = []
        self._save: Save | None = None
        self._next_save = 0.0
        self._settled = Grounded("", []) if settled else None
        self._settled_at = 0  # characters streamed

    def describe(self, writer: ChatModel | None = None, notice: str | None = None, **fields: Any) -> None:
        """Adds what the `Answer` says beside its text."""
        self._facts |= fields | ({"provider": writer.provider, "model": writer.model} if writer else {})
        self._notices += [notice] if notice else []

    async def record(self, steps: Callable[[], Awaitable[None]], save: Save) -> Ending:
        """However the steps end, what they have made is saved."""
        self._save = save
        try:
            await steps()
            return events.Done(**dict(await asyncio.to_thread(self._saved, has_ended=True)))
        except asyncio.CancelledError:
            self._saved()  # not awaited: a cancelled task may get no further turn
            raise
        except Exception as error:
            ending = events.Error(error=events.to_failure(error))
            try:
                ending.partial = await asyncio.to_thread(self.answer)
                await asyncio.to_thread(save, ending.partial, ending.error, False)
            except Exception:  # the stream must still end with the first cause
                log.exception("A failed answer could not be stored")
            return ending

    async def emit(self, event: events.Event) -> None:
        if time.monotonic() > self._next_save:
            await asyncio.to_thread(self._saved)
            self._next_save = time.monotonic() + SAVE_EVERY_SECONDS
        if event.name not in self._hidden:
            await self._send(event)
        if self._settled:
            await self._settle(self._settled, isinstance(event, events.Token))

    def answer(self) -> Answer:
        """As it stands."""
        result, progress = self.progress.current.so_far(), self.progress
        sentences, notices = result.answer.sentences, [*self._notices, *result.notices]
        cited = with_operands((n for sentence in sentences for n in sentence.citations), result.sources)
        near = with_operands((each.n for sentence in sentences for each in sentence.evidence), result.sources)
        if result.outcome == "not_found" and result.sources:
            closest = result.sources if result.nearest is None else result.nearest
            near |= {source.n for source in closest[:NEAREST]}
            notices += [] if result.needs_model else [WHAT_TO_TRY]
        held = {source.n: source for source in (*result.pictures, *result.sources)}.values()
        near |= {source.n for source in result.pictures}
        timings = progress.timings | {"total": progress.elapsed}
        return Answer(
            answer=result.answer.text,
            value=result.value,
            outcome=result.outcome,
            needs_model=result.needs_model,
            steps=progress.steps,
            sources=[source for source in result.sources if source.n in cited],
            nearest=[source for source in held if source.n in near - cited],
            sentences=sentences,
            usage=progress.usage,
            timings={stage: round(seconds, 3) for stage, seconds in timings.items()},
            coverage=result.coverage,
            notice=" ".join(notices) or None,
            table=result.table,
            trace=result.trace,
            **self._facts | ({"route": result.route} if result.route else {}),
        )

    def _saved(self, has_ended: bool = False) -> Answer:
        answer = self.answer()
        if self._save:
            self._save(answer, None, has_ended and is_whole(answer))
        return answer

    async def _settle(self, told: Grounded, is_token: bool) -> None:
        """Sends a `Settled` if more is final. The answer in `Done` begins with each of them."""
        size = len(self.progress.streamed)
        if not size or (is_token and size - self._settled_at < SETTLE_AFTER * size):
            return
        self._settled_at = size
        final = await asyncio.to_thread(self.progress.current.final_part, len(told.sentences))
        if final and len(final.text) > len(told.text):
            self._settled = final
            await self._send(events.Settled(answer=final.text, sentences=final.sentences))
