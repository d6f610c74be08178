"""A user's stored conversations."""

import builtins
import textwrap
import threading
from datetime import UTC
from itertools import pairwise

from rag import names
from rag.chat.export import to_markdown
from rag.errors import NotFound
from rag.types import Answer, Conversation, Failure, Message, Question, Review, Source, Turn, User
from storage.conversations import ConversationRecord, ConversationStore, MessageRecord

TITLE_LENGTH = 80


class Conversations:
    def __init__(self, store: ConversationStore) -> None:
        self._store = store

    def list(self, user: User, search: str = "") -> builtins.list[Conversation]:
        return [_conversation(record) for record in self._store.search(user.id, search)]

    def get(self, user: User, conversation_id: str) -> Conversation:
        record = self._store.find(user.id, conversation_id)
        if record is None:
            raise NotFound(f"There is no conversation with the id “{conversation_id}”.")
        return _conversation(record)

    def messages(self, user: User, conversation_id: str) -> builtins.list[Message]:
        return [_message(record) for record in self._store.messages(self.get(user, conversation_id).id)]

    def latest_sources(self, user: User, conversation_id: str | None) -> builtins.list[Source]:
        conversation_id = conversation_id or next((found.id for found in self.list(user)), None)
        messages = self.messages(user, conversation_id) if conversation_id else []
        return messages[-1].sources if messages else []

    def answer(self, user: User, conversation_id: str, message_id: str) -> tuple[str, Answer]:
        """A stored answer, after its question."""
        for asked, told in pairwise(self.messages(user, conversation_id)):
            if told.id == message_id and told.answer:
                return asked.content, told.answer
        raise NotFound(f"There is no answer with the id “{message_id}” in this conversation.")

    def replace_answer(self, user: User, answer: Answer) -> None:
        self.answer(user, answer.conversation_id or "", answer.message_id or "")
        self._store.save_answer(answer.message_id or "", answer.model_dump(mode="json"), None)

    def attach_review(self, user: User, reviewed: Answer, review: Review) -> None:
        """Unless the answer has been rewritten meanwhile."""
        for message in self.messages(user, reviewed.conversation_id or ""):
            if message.answer == reviewed:
                stored = reviewed.model_copy(update={"review": review}).model_dump(mode="json")
                error = message.error.model_dump() if message.error else None
                self._store.save_answer(message.id, stored, error)

    def rename(self, user: User, conversation_id: str, title: str) -> None:
        self._store.rename(self.get(user, conversation_id).id, names.title(title, "conversation"))

    def delete(self, user: User, conversation_id: str) -> None:
        self._store.delete(self.get(user, conversation_id).id)

    def export_markdown(self, user: User, conversation_id: str) -> str:
        return to_markdown(self.get(user, conversation_id).title, self.messages(user, conversation_id))

    def exchange(self, user: User, question: Question, collection_id: str | None) -> "Exchange":
        """Find or start the conversation that a question belongs to."""
        if question.history is not None:
            return Exchange(self._store, None, collection_id, question.question, question.history, [])
        earlier = self.messages(user, question.conversation_id) if question.conversation_id else []
        cut = len(earlier)
        if question.replaces:
            questions = {message.id: place for place, message in enumerate(earlier) if message.role == "user"}
            if question.replaces not in questions:
                raise NotFound("The question to be replaced is not in this conversation.")
            cut = questions[question.replaces]
        conversation_id = question.conversation_id or self._store.create(user.id, _title(question.question))
        replaced = [message.id for message in earlier[cut:]]
        return Exchange(
            self._store, conversation_id, collection_id, question.question, [*earlier[:cut]], replaced
        )


class Exchange:
    """One question's place in its conversation. Without a conversation, nothing is stored."""

    def __init__(
        self,
        store: ConversationStore,
        conversation_id: str | None,
        collection_id: str | None,
        question: str,
        history: list[Turn],
        replaced: list[str],
    ) -> None:
        self.conversation_id = conversation_id
        self.history = history
        self._store = store
        self._collection_id = collection_id
        self._question = question
        self._replaced = replaced
        self._answer_id: str | None = None
        self._saving = threading.Lock()  # Stop may save while an earlier save is still in its thread

    def save(self, answer: Answer, error: Failure | None = None) -> None:
        """May be called again as the answer grows. What it replaces stays until there is some answer."""
        if self.conversation_id is None or (self._replaced and not answer.answer):
            return
        with self._saving:
            if self._answer_id is None:
                self._answer_id = self._store.open_turn(
                    self.conversation_id, self._collection_id, self._question, self._replaced
                )
            if self._answer_id:
                answer.message_id = self._answer_id
                stored = answer.model_dump(mode="json")
                self._store.save_answer(self._answer_id, stored, error.model_dump() if error else None)


def _title(question: str) -> str:
    line = " ".join(question.split())
    return line if len(line) <= TITLE_LENGTH else textwrap.wrap(line, TITLE_LENGTH - 1)[0] + "…"


def _conversation(record: ConversationRecord) -> Conversation:
    return Conversation(**record._asdict() | {"updated_at": record.updated_at.replace(tzinfo=UTC)})


def _message(record: MessageRecord) -> Message:
    message = Message(**record._asdict() | {"created_at": record.created_at.replace(tzinfo=UTC)})
    message.sources = message.answer.sources if message.answer else []
    return message
