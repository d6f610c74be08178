"""The pane that shows where a citation points, a document as it was read, or how an answer came about."""

from functools import partial

from pydantic import NonNegativeInt

from rag.library.viewing.excerpts import excerpt, plain_blocks
from rag.library.viewing.highlights import Span
from rag.services import Services
from rag.types import Source, User
from ui.web.bridge import Json
from ui.web.templating import render

PASSAGES_AT_ONCE = 25
MEMBERS_AT_MOST = 200


class SourceActions:
    def __init__(self, services: Services) -> None:
        self.library = services.library
        self.viewer = services.viewer
        self.conversations = services.conversations

    def show_source(
        self,
        user: User,
        source: Source,
        quotes: list[Span],
        doubt: str | None = None,
        is_operand: bool = False,
        working: tuple[str, ...] = (),
    ) -> Json:
        """The passage is the answer's own copy, so it outlives a change to its file."""
        shown = partial(render, source=source, doubt=doubt, is_operand=is_operand, working=working)
        if source.calculation:
            return {"html": shown("source_calculation.html")}
        return {"html": shown("source_passage.html", place=self.viewer.place(user, source, quotes))}

    def explain_answer(self, user: User, conversation_id: str, answer_id: str) -> Json:
        question, answer = self.conversations.answer(user, conversation_id, answer_id)
        return {"html": render("source_why.html", question=question, answer=answer)}

    def show_document(self, user: User, id: str, first: NonNegativeInt) -> Json:
        document = self.library.document(user, id)
        working = document.status not in ("ready", "failed")
        if recording := self.viewer.recording(user, id):
            return {
                "html": render("source_transcript.html", document=document, recording=recording),
                "working": working,
            }
        passages = self.library.passages(user, id)
        first = min(first, max(len(passages) - 1, 0)) // PASSAGES_AT_ONCE * PASSAGES_AT_ONCE
        shown = passages[first : first + PASSAGES_AT_ONCE]
        members = [each for each in self.library.scope(user, document.collection) if each.parent_id == id]
        html = render(
            "source_document.html",
            document=document,
            parent=document.parent_id and self.library.document(user, document.parent_id),
            members=members,
            first_members=[self.library.describe(each) for each in members[:MEMBERS_AT_MOST]],
            passages=[(passage, excerpt(plain_blocks(passage.text))) for passage in shown],
            first=first,
            step=PASSAGES_AT_ONCE,
            total=len(passages),
        )
        return {"html": html, "working": working}
