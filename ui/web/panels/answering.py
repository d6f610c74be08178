"""Streams one answer to the transcript, and stops it."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from uuid import uuid4

from pydantic import BaseModel

from rag import events
from rag.errors import NotFound
from rag.services import Services
from rag.types import Outcome, Question, User
from ui.web.bridge import Json
from ui.web.ticks import Ticks
from ui.web.turns import TurnView, stored_turns, turn_of

REDRAW_SECONDS = 0.05
KEPT = "The earlier answer is kept."
WHY_UNFINISHED = {
    "stopped": "The new answer was stopped.",
    "truncated": "The new answer was cut off at the length limit, which LLM_MAX_TOKENS raises.",
    "refused": "The model declined to answer.",
}


class Fix(BaseModel):
    """A stored answer, and the model that is to rewrite it."""

    conversation_id: str
    answer_id: str
    provider: str | None
    model: str | None
    seen: str | None = None


class Run:
    """Reads the engine's events in a task of its own, which Stop can cancel at any moment."""

    def __init__(self, user: User, turn: TurnView, stream: AsyncGenerator[events.Event, None]) -> None:
        self.user = user
        self.turn = turn
        self.conversation_id: str | None = None  # known once the question is stored
        self.outcome: Outcome = "stopped"
        self.changed = asyncio.Event()
        self.task = asyncio.create_task(self._read(stream))
        self.task.add_done_callback(lambda _: self.changed.set())

    def stop(self) -> None:
        # A second cancellation would interrupt the engine while it stores the partial answer.
        if not self.task.cancelling():
            self.task.cancel()

    async def _read(self, stream: AsyncGenerator[events.Event, None]) -> None:
        is_progress = False  # of work that goes on behind the text, as in a long summary
        async with aclosing(stream):
            async for event in stream:
                match event:
                    case events.Status():
                        self.conversation_id = event.conversation_id or self.conversation_id
                        self.turn.status = event.message
                        is_progress = bool(self.turn.text) and event.stage != "waiting"
                    case events.Sources():
                        self.turn.sources = event.sources
                    case events.Token():
                        self.turn.text += event.text
                        if not is_progress:
                            self.turn.status = ""
                    case events.Done():
                        self.outcome = event.outcome
                    case events.Error():
                        self.turn.error = event.error.message
                self.changed.set()


class Answering:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.runs: dict[str, Run] = {}

    async def write(self, user: User, request: Question | Fix, ticks: Ticks) -> AsyncGenerator[Json, None]:
        """Yields only the turn being written. The last state says how it ended."""
        run = await (
            self._fix(user, request) if isinstance(request, Fix) else self._ask(user, request, ticks)
        )
        run_id = uuid4().hex
        self.runs[run_id] = run
        try:
            while not run.task.done():
                run.changed.clear()
                turn = await asyncio.to_thread(replace(run.turn).to_json)
                yield {"run": run_id, "conversation": run.conversation_id, "turn": turn}
                await asyncio.wait([run.task], timeout=REDRAW_SECONDS)
                await run.changed.wait()
        finally:
            del self.runs[run_id]
            run.stop()
        if not run.task.cancelled():
            run.task.result()
        yield {"run": run_id, "conversation": run.conversation_id, **await self._ending(user, request, run)}

    async def _ending(self, user: User, request: Question | Fix, run: Run) -> Json:
        """`turn` is the stored one: null if none was stored, or if the earlier version stays current."""
        error = run.turn.error
        try:
            turns = await self._turns(user, run.conversation_id) if run.conversation_id else []
        except NotFound:  # deleted meanwhile, which the script finds out for itself
            return {"turn": None, "error": None}
        if isinstance(request, Fix):
            is_kept = any(turn.id == run.turn.id and turn.versions == run.turn.versions for turn in turns)
        else:
            is_kept = any(turn.id == request.replaces for turn in turns)
        if is_kept:
            cause = error or WHY_UNFINISHED.get(run.outcome, "The model wrote nothing.")
            return {"turn": None, "error": f"{cause} {KEPT}"}
        # Another tab may have asked something in this conversation meanwhile.
        question = run.turn.question.strip()
        asked = [
            turn for turn in turns if turn.question.strip() == question and run.turn.id in (None, turn.id)
        ]
        return {"turn": asked[-1].to_json() if asked else None, "error": error}

    async def _ask(self, user: User, question: Question, ticks: Ticks) -> Run:
        question = await asyncio.to_thread(ticks.apply, self.services.library, user, question)
        turn = TurnView(question.question, live=True, status="Searching your documents")
        return Run(user, turn, self.services.chat.stream(user, question))

    async def _fix(self, user: User, fix: Fix) -> Run:
        await asyncio.to_thread(self.services.conversations.check_seen, user, fix.conversation_id, fix.seen)
        old = turn_of(await self._turns(user, fix.conversation_id), fix.answer_id)
        first = old.previous or old.answer
        turn = TurnView(old.question, id=old.id, live=True, status="Rewriting the answer", previous=first)
        turn.versions = old.versions
        stream = self.services.chat.fix(user, fix.conversation_id, fix.answer_id, fix.provider, fix.model)
        run = Run(user, turn, stream)
        run.conversation_id = fix.conversation_id
        return run

    async def _turns(self, user: User, conversation_id: str) -> list[TurnView]:
        return await asyncio.to_thread(stored_turns, self.services, user, conversation_id)

    async def stop_answer(self, user: User, run: str) -> None:
        if (running := self.runs.get(run)) and running.user == user:
            running.stop()
