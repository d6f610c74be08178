"""A question with all that is needed to answer it, and the ways of doing so."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from typing import Protocol

from rag import events
from rag.chat.draft import Draft
from rag.grounding.citations import Grounded
from rag.models.providers.base import ChatModel
from rag.types import Outcome, Question, Route, Turn, User
from storage.documents import DocumentRecord

Steps = AsyncGenerator[events.Event, None]


@dataclass(frozen=True)
class Asking:
    user: User
    question: Question
    scope: Sequence[DocumentRecord]
    history: Sequence[Turn]  # `Message`s, with their answers, if the conversation is stored
    model: ChatModel | None  # None: quotes
    draft: Draft
    is_repeat: bool = False  # Regenerate: nothing cached may be given again

    @property
    def text(self) -> str:
        return self.question.question


class Way(Protocol):
    @property
    def route(self) -> Route: ...

    def take(self, asking: Asking, insist: bool) -> Steps | None:
        """The steps that fill in the draft, or None if the question is not for this way.

        It runs in a thread, and calls no language model. `insist`: the user chose this way, so it answers
        or says why it cannot.
        """


def say(draft: Draft, text: str, outcome: Outcome = "answered") -> events.Token:
    """Footnote's own words, which claim nothing."""
    draft.write(text)
    draft.grounded, draft.outcome = Grounded(text, []), outcome
    return events.Token(text=text)


async def saying(draft: Draft, text: str, outcome: Outcome = "answered") -> Steps:
    yield say(draft, text, outcome)


async def telling(draft: Draft, grounded: Grounded) -> Steps:
    """An answer that is already written and knows its own citations. Call `draft.cite_from` first."""
    yield events.Sources(sources=draft.sources)
    draft.grounded, draft.outcome = grounded, "answered"
    for line in grounded.text.splitlines(keepends=True):
        draft.write(line)
        yield events.Token(text=line)
    if draft.verify:
        yield events.Verification(sentences=grounded.sentences)
