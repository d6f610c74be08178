"""The list of conversations, and opening or exporting one."""

from pydantic import PositiveInt

from rag.csv_text import to_csv
from rag.errors import NotFound
from rag.services import Services
from rag.types import User
from ui.web.bridge import Json
from ui.web.templating import render
from ui.web.turns import stored_turns, turn_of

TURNS_AT_ONCE = 30


class ConversationActions:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.conversations = services.conversations

    def list_conversations(self, user: User, search: str, limit: PositiveInt) -> Json:
        found = self.conversations.list(user, search)
        return {"html": render("conversation_list.html", conversations=found, limit=limit, search=search)}

    def open_conversation(self, user: User, id: str, before: PositiveInt | None = None) -> Json:
        """Its last turns, or the last of its first `before`. `earlier` counts those that come before them."""
        conversation = self.conversations.get(user, id)
        turns = stored_turns(self.services, user, id)[:before]
        return {
            "title": conversation.title,
            "collection": conversation.collection,
            "turns": [turn.to_json() for turn in turns[-TURNS_AT_ONCE:]],
            "earlier": max(len(turns) - TURNS_AT_ONCE, 0),
        }

    def rename_conversation(self, user: User, id: str, title: str) -> None:
        self.conversations.rename(user, id, title)

    def delete_conversation(self, user: User, id: str) -> None:
        self.conversations.delete(user, id)

    def export_conversation(self, user: User, id: str) -> str:
        return self.conversations.export_markdown(user, id)

    def export_table(self, user: User, conversation_id: str, answer_id: str) -> str:
        _, answer = self.conversations.answer(user, conversation_id, answer_id)
        if answer.table is None:
            raise NotFound("This answer has no table.")
        return to_csv([answer.table.columns, *answer.table.rows])

    def mark_answer(
        self, user: User, conversation_id: str, answer_id: str, right: bool | None, correction: str | None
    ) -> Json:
        """`right` is None to take the mark away."""
        if right is None:
            self.services.evaluations.unmark(user, conversation_id, answer_id)
        else:
            self.services.evaluations.mark(user, conversation_id, answer_id, right, correction)
        return turn_of(stored_turns(self.services, user, conversation_id), answer_id).to_json()
