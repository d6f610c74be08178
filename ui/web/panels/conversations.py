"""The list of conversations, and opening or exporting one."""

from pydantic import NonNegativeInt, PositiveInt

from rag.chat.conversations import Transcript
from rag.chat.redaction import ALL_REMOVED
from rag.errors import NotFound
from rag.services import Services
from rag.types import User
from storage.collections import UNSHARED
from ui.web.bridge import Json
from ui.web.panels.transcript import stored_turns, turn_of, turns_of
from ui.web.templating import render

TURNS_AT_ONCE = 30


class ConversationActions:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.conversations = services.conversations

    def list_conversations(self, user: User, search: str, limit: PositiveInt) -> Json:
        found = self.conversations.list(user, search)
        return {"html": render("conversation_list.html", conversations=found, limit=limit, search=search)}

    def open_conversation(self, user: User, id: str, start: NonNegativeInt | None = None) -> Json | None:
        """Its turns from `start` on, and always the last ones. None if it has been deleted."""
        try:
            revision = self.conversations.revision(user, id)  # first, so that no change goes unnoticed
            transcript = self.conversations.transcript(user, id)
            turns = turns_of(self.services, user, transcript)
        except NotFound:
            return None
        start = min(max(len(turns) - TURNS_AT_ONCE, 0), len(turns) if start is None else start)
        lost = _lost_collection(transcript)
        return {
            "title": transcript.title,
            "collection": None if lost else transcript.collection,
            "lost": lost,
            "turns": [turn.to_json() for turn in turns[start:]],
            "start": start,
            "revision": revision,
            "seen": transcript.state,
        }

    def conversation_revision(self, user: User, id: str) -> str | None:
        """None if it has been deleted."""
        try:
            return self.conversations.revision(user, id)
        except NotFound:
            return None

    def choose_version(self, user: User, conversation_id: str, version: str, seen: str | None = None) -> None:
        self.conversations.choose_version(user, conversation_id, version, seen)

    def rename_conversation(self, user: User, id: str, title: str) -> None:
        self.conversations.rename(user, id, title)

    def delete_conversation(self, user: User, id: str) -> None:
        self.conversations.delete(user, id)

    def export_conversation(self, user: User, id: str) -> str:
        return self.conversations.export_markdown(user, id)

    def mark_answer(
        self,
        user: User,
        conversation_id: str,
        answer_id: str,
        right: bool | None,
        correction: str | None = None,
        seen: str | None = None,
        should_decline: bool = False,
        expected: str | None = None,
    ) -> Json:
        """`right` is None to take the mark away."""
        self.conversations.check_seen(user, conversation_id, seen)
        if right is None:
            self.services.evaluations.marks.unmark(user, conversation_id, answer_id)
        else:
            self.services.evaluations.marks.mark(
                user, conversation_id, answer_id, right, correction, should_decline, expected
            )
        return turn_of(stored_turns(self.services, user, conversation_id), answer_id).to_json()


def _lost_collection(transcript: Transcript) -> str | None:
    """What to say if it is gone. A conversation that began before any file was added never had one."""
    if transcript.collection:
        is_unshared = transcript.collection.endswith(UNSHARED)
        return "This conversation’s collection is no longer shared with you." if is_unshared else None
    answers = (each.answer for each in transcript.messages if each.answer)
    had_one = any(
        each.nearest or each.notice == ALL_REMOVED or any(source.document_id for source in each.sources)
        for each in answers
    )
    return "This conversation’s collection has been deleted." if had_one else None
