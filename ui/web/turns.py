"""A question with its answer, as the transcript shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rag.chat.conversations import Transcript
from rag.errors import NotFound
from rag.evaluation.shapes import Mark
from rag.grounding.tally import LABELS, has_findings, tally
from rag.services import Services
from rag.text.wording import count
from rag.types import Answer, Source, User
from ui.web.bridge import Json
from ui.web.markdown import render_answer
from ui.web.templating import render

OUTCOME_NOTES = {"truncated": "Cut short.", "refused": "Refused.", "stopped": "Stopped before the end."}


@dataclass
class TurnView:
    question: str
    id: str | None = None  # the question's message, once it is stored
    text: str = ""
    sources: list[Source] = field(default_factory=list)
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
        html = render(
            "turn.html",
            turn=self,
            body=render_answer(self.text, self.sources, answer.sentences if answer else ()),
            previous_body=previous and render_answer(previous.answer, previous.sources, previous.sentences),
            tally=tally,
            fixable=answer is not None and has_findings(answer),
            outcome_note=OUTCOME_NOTES.get(answer.outcome) if answer and not self.error else None,
            facts=_facts(answer) if answer else "",
        )
        return {
            "id": self.id,
            "answer_id": self.answer_id,
            "question": self.question,
            "text": self.text,
            **_grounds(self.sources, answer),
            "previous": previous and _grounds(previous.sources, previous),
            "html": html,
        }


def _grounds(sources: Sequence[Source], answer: Answer | None) -> Json:
    """What the script needs to explain and open a citation or a mark."""

    def described(sources: Sequence[Source]) -> list[Json]:
        return [source.model_dump() | {"place": source.place} for source in sources]

    sentences = answer.sentences if answer else []
    return {
        "sources": described(sources),
        "nearest": described(answer.nearest if answer else []),
        "sentences": [each.model_dump() | {"label": LABELS.get(each.verdict)} for each in sentences],
    }


def stored_turns(services: Services, user: User, conversation_id: str) -> list[TurnView]:
    return turns_of(services, user, services.conversations.transcript(user, conversation_id))


def turns_of(services: Services, user: User, transcript: Transcript) -> list[TurnView]:
    marks = {mark.message_id: mark for mark in services.evaluations.marks(user, transcript.id)}
    being_written = services.conversations.being_written(transcript.id)
    return [
        TurnView(
            asked.content,
            id=asked.id,
            versions=asked.versions,
            text=told.content,
            sources=told.sources,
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


def _facts(answer: Answer) -> str:
    facts = [answer.model or answer.provider]
    if answer.usage.prompt_tokens is not None:
        facts.append(count(answer.usage.prompt_tokens, "token") + " in")
    if answer.usage.completion_tokens is not None:
        facts.append(f"{answer.usage.completion_tokens:,} out")
    if "total" in answer.timings:
        facts.append(f"{answer.timings['total']:.1f} s")
    return " · ".join(facts)
