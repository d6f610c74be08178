"""A user's stored conversations."""

import builtins
import textwrap
import threading
from collections.abc import Sequence
from datetime import UTC
from functools import partial
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

from rag import names
from rag.chat.export import to_markdown
from rag.chat.redaction import IsGone, Told, Version, cited_versions, redact
from rag.errors import Conflict, NotFound
from rag.tables.shelf import SUFFIXES
from rag.types import Answer, Conversation, Failure, Message, Question, Review, Source, Turn, User
from storage.conversations import DRAWN_ON, ConversationRecord, ConversationStore, MessageRecord

TITLE_LENGTH = 80


class Conversations:
    def __init__(self, store: ConversationStore) -> None:
        self._store = store
        self._under_way: WeakKeyDictionary[Exchange, User] = WeakKeyDictionary()
        self._lock = threading.Lock()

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

        def replaced(record: MessageRecord, told: Told) -> MessageRecord:
            if not cited_versions(answer) <= told.drawn_on:
                raise Conflict("What this answer quoted was removed while it was being rewritten.")
            return _holding(record, told._replace(answer=answer))._replace(error=None)

        self._store.revise(
            answer.conversation_id or "",
            lambda records: [replaced(each, _told(each)) for each in records if each.id == answer.message_id],
        )

    def attach_review(self, user: User, reviewed: Answer, review: Review) -> None:
        """Unless the answer has been rewritten meanwhile."""
        answer = reviewed.model_copy(update={"review": review})
        self._store.revise(
            self.get(user, reviewed.conversation_id or "").id,
            lambda records: [
                _holding(each, told._replace(answer=answer))
                for each in records
                if each.id == reviewed.message_id and (told := _told(each)).answer == reviewed
            ],
        )

    def drawn_on(self, user: User) -> set[Version]:
        return set().union(*self._store.drawn_on(user.id).values())

    def redact(self, user: User, is_gone: IsGone, only_count: bool) -> builtins.list[int]:
        """Take out what came from documents that are gone. Gives the number of answers, by conversation."""
        if not only_count:
            with self._lock:
                under_way = [exchange for exchange, asker in self._under_way.items() if asker == user]
            for exchange in under_way:
                exchange.withhold(is_gone)
        found = [
            key for key, versions in self._store.drawn_on(user.id).items() if any(map(is_gone, versions))
        ]
        if only_count:
            return [len(_redacted(is_gone, self._store.messages(key))) for key in found]
        counts = [self._store.revise(key, partial(_redacted, is_gone)) for key in found]
        self._store.erase_revised()
        return counts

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
        known = question.conversation_id and self.get(user, question.conversation_id).id
        earlier = self._store.messages(known) if known else []
        cut = len(earlier)
        if question.replaces:
            questions = {message.id: place for place, message in enumerate(earlier) if message.role == "user"}
            if question.replaces not in questions:
                raise NotFound("The question to be replaced is not in this conversation.")
            cut = questions[question.replaces]
        conversation_id = question.conversation_id or self._store.create(user.id, _title(question.question))
        replaced = [message.id for message in earlier[cut:]]
        history: builtins.list[Turn] = [_message(record) for record in earlier[:cut]]
        exchange = Exchange(
            self._store, conversation_id, collection_id, question.question, history, replaced, earlier[:cut]
        )
        with self._lock:
            self._under_way[exchange] = user
        return exchange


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
        earlier: Sequence[MessageRecord] = (),
    ) -> None:
        self.conversation_id = conversation_id
        self.history = history
        self._store = store
        self._collection_id = collection_id
        self._question = question
        self._replaced = replaced
        self._earlier = earlier
        self._withheld: list[IsGone] = []
        self._seen: dict[str, str] = {}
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
                told = Told(answer, frozenset(cited_versions(answer) | self._uncited(answer)))
                for is_gone in self._withheld:
                    *_, told = redact(
                        [*(_told(each) for each in self._earlier if each.answer), told], is_gone
                    )
                self._store.save_answer(self._answer_id, _stored(told), error.model_dump() if error else None)

    def withhold(self, is_gone: IsGone) -> None:
        """An answer that is still being written must not bring back quotes that have just been removed."""
        with self._saving:
            self._withheld.append(is_gone)

    def _uncited(self, answer: Answer) -> set[Version]:
        """The documents that its search found, and the sheets whose columns a computation may have shown."""
        ids = {ranks.passage_id.partition("-")[0] for ranks in answer.trace.ranks} - self._seen.keys()
        shows_sheets = answer.route == "table" and (answer.trace.prompt or answer.outcome == "not_found")
        if ids or shows_sheets:
            found = self._store.versions(self._collection_id, ids, SUFFIXES if shows_sheets else ())
            self._seen = dict.fromkeys(ids, "") | found | self._seen  # no hash: it is gone already
        return set(self._seen.items())


def _told(record: MessageRecord) -> Told:
    stored = record.answer or {}
    return Told(Answer.model_validate(stored), frozenset(map(tuple, stored.get(DRAWN_ON, ()))))


def _stored(told: Told) -> dict[str, Any]:
    return told.answer.model_dump(mode="json") | {DRAWN_ON: sorted(told.drawn_on)}


def _holding(record: MessageRecord, told: Told) -> MessageRecord:
    return record._replace(content=told.answer.answer, answer=_stored(told))


def _redacted(is_gone: IsGone, records: Sequence[MessageRecord]) -> list[MessageRecord]:
    """Those that change."""
    answered = [record for record in records if record.answer]
    before = [_told(record) for record in answered]
    changes = zip(answered, before, redact(before, is_gone), strict=True)
    return [_holding(record, new) for record, old, new in changes if new != old]


def _title(question: str) -> str:
    line = " ".join(question.split())
    return line if len(line) <= TITLE_LENGTH else textwrap.wrap(line, TITLE_LENGTH - 1)[0] + "…"


def _conversation(record: ConversationRecord) -> Conversation:
    return Conversation(**record._asdict() | {"updated_at": record.updated_at.replace(tzinfo=UTC)})


def _message(record: MessageRecord) -> Message:
    message = Message(**record._asdict() | {"created_at": record.created_at.replace(tzinfo=UTC)})
    message.sources = message.answer.sources if message.answer else []
    return message
