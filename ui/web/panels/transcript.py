"""The transcript: a question with its answer as it is shown, and the streaming of a new one."""

import asyncio
import re
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from uuid import uuid4

from pydantic import BaseModel

from rag import events
from rag.chat.conversations import OVERTAKEN, Transcript
from rag.chat.transcript import for_clipboard, nearest_heading
from rag.errors import NotFound
from rag.evaluation.types import Mark
from rag.grounding.tally import LABELS, tally
from rag.services import Services
from rag.text.markdown import escape
from rag.types import Answer, Outcome, Question, Sentence, Source, Step, User
from ui.web.answer_line import answer_line, is_approved, notice
from ui.web.bridge import Json
from ui.web.charts import chart_html
from ui.web.markdown import cited_in, render_answer
from ui.web.templating import render
from ui.web.ticks import Ticks

# It only chooses the tab that study cards open on.
QUIZ = re.compile(r"quiz|\btest|\bask me|\bexam|frag|prueba|cuestionario|interroge|考|测验", re.IGNORECASE)
REDRAW_SECONDS = 0.05
KEPT = "The earlier answer is kept."
WHY_UNFINISHED = {
    "stopped": "The new answer was stopped.",
    "truncated": "The new answer was cut off at the length limit, which LLM_MAX_TOKENS raises.",
    "refused": "The model declined to answer.",
}


@dataclass
class TurnView:
    question: str
    id: str | None = None  # the question's message, once it is stored
    text: str = ""
    sources: list[Source] = field(default_factory=list)
    steps: Sequence[Step] = ()
    answer: Answer | None = None
    error: str | None = None
    live: bool = False
    status: str = ""
    answer_id: str | None = None
    previous: Answer | None = None  # the first version of an answer that was, or is being, rewritten
    mark: Mark | None = None
    versions: list[str] = field(default_factory=list)  # their questions' ids

    def to_json(self) -> Json:
        answer, previous = self.answer, self.previous
        # A live turn is sent at every redraw, and its model may have been given hundreds of passages.
        sources = cited_in(self.text, self.sources) if self.live else self.sources
        html = render(
            "turn.html",
            turn=self,
            body=render_answer(self.text, sources, answer.sentences if answer else ()),
            previous_body=previous and render_answer(previous.answer, previous.sources, previous.sentences),
            chart=chart_html(answer.table if answer else None),
            tally=tally,
            heading=answer and nearest_heading(answer),
            leads_with_value=answer
            and answer.value
            and self.text.startswith(f"**{escape(answer.value)}**\n"),
            notice=answer and notice(answer),
            is_quiz=bool(QUIZ.search(self.question)),
            is_approved=answer and is_approved(answer),
            line=answer_line(answer, self.mark, has_failed=bool(self.error)),
        )
        return {
            "id": self.id,
            "answer_id": self.answer_id,
            "question": self.question,
            "text": answer.coverage if answer and answer.cards else self.text,  # it is read aloud
            **(_grounds_of(answer, sources) if answer else grounds(sources, [], [])),
            "copied": for_clipboard(answer) if answer else self.text,
            "previous": previous and _grounds_of(previous, previous.sources),
            "html": html,
        }


def _grounds_of(answer: Answer, sources: Sequence[Source]) -> Json:
    return grounds(sources, answer.nearest, answer.sentences)


def grounds(sources: Sequence[Source], nearest: Sequence[Source], sentences: Sequence[Sentence]) -> Json:
    """What the script needs to explain and open a citation or a mark."""

    def described(sources: Sequence[Source]) -> list[Json]:
        return [source.model_dump() | {"place": source.place} for source in sources]

    return {
        "sources": described(sources),
        "nearest": described(nearest),
        "sentences": [each.model_dump() | {"label": LABELS.get(each.verdict)} for each in sentences],
    }


def stored_turns(services: Services, user: User, conversation_id: str) -> list[TurnView]:
    return turns_of(services, user, services.conversations.transcript(user, conversation_id))


def turns_of(services: Services, user: User, transcript: Transcript) -> list[TurnView]:
    marks = {mark.message_id: mark for mark in services.evaluations.marks.of(user, transcript.id)}
    being_written = services.conversations.being_written(transcript.id)
    return [
        TurnView(
            asked.content,
            id=asked.id,
            versions=asked.versions,
            text=told.content,
            sources=told.sources,
            steps=told.answer.steps if told.answer else (),
            answer=told.answer,
            answer_id=told.id,
            previous=_first_version(told.answer),
            error=told.error.message if told.error else None,
            mark=marks.get(told.id),
            live=told.id in being_written,
            status="Being answered elsewhere",
        )
        for asked, told in zip(transcript.messages[::2], transcript.messages[1::2], strict=True)
    ]


def turn_of(turns: Sequence[TurnView], answer_id: str) -> TurnView:
    for turn in turns:
        if turn.answer_id == answer_id:
            return turn
    raise NotFound("This answer is no longer in the conversation.")


def _first_version(answer: Answer | None) -> Answer | None:
    first = answer.previous if answer else None
    while first and first.previous:
        first = first.previous
    return first


class Fix(BaseModel):
    """A stored answer, and the model that is to rewrite it."""

    conversation_id: str
    answer_id: str
    provider: str | None
    model: str | None
    collection: str | None = None
    seen: str | None = None


class LiveAnswer:
    """Reads the engine's events in a task of its own, which Stop can cancel at any moment."""

    def __init__(self, user: User, turn: TurnView, stream: AsyncGenerator[events.Event, None]) -> None:
        self.user = user
        self.turn = turn
        self.conversation_id: str | None = None  # known once the question is stored
        self.outcome: Outcome = "stopped"
        self.is_overtaken = False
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
                    case events.StepTaken():
                        self.turn.steps = [*self.turn.steps, event]
                        self.turn.text, self.turn.status, is_progress = "", "Researching", False
                    case events.Token():
                        self.turn.text += event.text
                        if not is_progress:
                            self.turn.status = ""
                    case events.Done():
                        self.outcome = event.outcome
                        self.is_overtaken = OVERTAKEN in (event.notice or "")
                    case events.Error():
                        self.turn.error = event.error.message
                self.changed.set()


class Answering:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.runs: dict[str, LiveAnswer] = {}

    async def write(self, user: User, request: Question | Fix, ticks: Ticks) -> AsyncGenerator[Json, None]:
        """Yields only the turn being written. The last state says how it ended."""
        run = await (
            self._fix(user, request, ticks) if isinstance(request, Fix) else self._ask(user, request, ticks)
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

    async def _ending(self, user: User, request: Question | Fix, run: LiveAnswer) -> Json:
        """`turn` is the stored one: null if none was stored, or if the earlier version stays current."""
        if run.is_overtaken:
            return {"turn": None, "error": OVERTAKEN}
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

    async def _ask(self, user: User, question: Question, ticks: Ticks) -> LiveAnswer:
        question = await asyncio.to_thread(ticks.apply, self.services.library, user, question)
        turn = TurnView(question.question, live=True, status="Searching your documents")
        return LiveAnswer(user, turn, self.services.chat.stream(user, question))

    async def _fix(self, user: User, fix: Fix, ticks: Ticks) -> LiveAnswer:
        await asyncio.to_thread(self.services.conversations.check_seen, user, fix.conversation_id, fix.seen)
        old = turn_of(await self._turns(user, fix.conversation_id), fix.answer_id)
        first = old.previous or old.answer
        turn = TurnView(old.question, id=old.id, live=True, status="Rewriting the answer", previous=first)
        turn.versions = old.versions
        scope = await asyncio.to_thread(
            ticks.apply, self.services.library, user, Question(question="", collection=fix.collection)
        )
        stream = self.services.chat.fix(
            user, fix.conversation_id, fix.answer_id, fix.provider, fix.model, scope
        )
        run = LiveAnswer(user, turn, stream)
        run.conversation_id = fix.conversation_id
        return run

    async def _turns(self, user: User, conversation_id: str) -> list[TurnView]:
        return await asyncio.to_thread(stored_turns, self.services, user, conversation_id)

    async def stop_answer(self, user: User, run: str) -> None:
        if (running := self.runs.get(run)) and running.user == user:
            running.stop()
