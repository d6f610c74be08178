"""A question with its answer, as the transcript shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rag.types import Answer, Message, Source
from ui.web.bridge import Json
from ui.web.markdown import render_answer
from ui.web.templating import count, render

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

    def to_json(self) -> Json:
        html = render(
            "turn.html",
            turn=self,
            body=render_answer(self.text, self.sources),
            outcome_note=OUTCOME_NOTES.get(self.answer.outcome) if self.answer and not self.error else None,
            facts=_facts(self.answer) if self.answer else "",
        )
        return {
            "id": self.id,
            "question": self.question,
            "text": self.text,
            "sources": [source.model_dump() | {"place": source.place} for source in self.sources],
            "html": html,
        }


def stored_turns(messages: Sequence[Message]) -> list[TurnView]:
    turns: list[TurnView] = []
    for message in messages:
        if message.role == "user":
            turns.append(TurnView(message.content, id=message.id))
            continue
        turn = turns[-1]
        turn.text, turn.sources, turn.answer = message.content, message.sources, message.answer
        turn.error = message.error.message if message.error else None
    return turns


def _facts(answer: Answer) -> str:
    facts = [answer.model or answer.provider]
    if answer.usage.prompt_tokens is not None:
        facts.append(count(answer.usage.prompt_tokens, "token") + " in")
    if answer.usage.completion_tokens is not None:
        facts.append(f"{answer.usage.completion_tokens:,} out")
    if "total" in answer.timings:
        facts.append(f"{answer.timings['total']:.1f} s")
    return " · ".join(facts)
