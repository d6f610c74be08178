"""A user's stored conversations."""

import builtins
import textwrap
import threading
from collections.abc import Callable, Iterable, Sequence, Set
from datetime import UTC
from functools import partial
from typing import Any

from pydantic import Field

from rag.chat.redaction import IsGone, Told, Version, cited_versions, cites, redact, without_focus_on
from rag.chat.transcript import to_markdown
from rag.errors import Conflict, InvalidInput, NotFound
from rag.text import names
from rag.tools.tables.cache import SUFFIXES
from rag.types import Answer, Conversation, Failure, Message, Question, Review, Source, Turn, User
from storage.conversations import (
    DRAWN_ON,
    ConversationRecord,
    ConversationStore,
    MessageRecord,
    Shown,
    Thread,
    TurnRecord,
    Turns,
)

TICKS = "ticks"  # in a stored answer
TITLE_LENGTH = 80
LONGEST_SEARCH_WORD = 1000
STALE = (
    "This conversation was changed elsewhere, so nothing was done. Look at it as it is now, and try again."
)
OVERTAKEN = "This conversation was changed elsewhere meanwhile, so the new answer is kept in another version."


class Transcript(Conversation):
    messages: list[Message]
    state: str = Field(description="Send it as `seen`, to have a change refused if another came first.")


class Conversations:
    def __init__(self, store: ConversationStore) -> None:
        self._store = store
        self._under_way: dict[Exchange, User] = {}
        self._lock = threading.Lock()

    def list(self, user: User, search: str = "") -> builtins.list[Conversation]:
        if any(len(word) > LONGEST_SEARCH_WORD for word in search.split()):
            raise InvalidInput(f"A word to search for may have {LONGEST_SEARCH_WORD:,} characters at most.")
        return [_conversation(record) for record in self._store.search(user.id, search)]

    def get(self, user: User, conversation_id: str) -> Conversation:
        return _conversation(self._record(user, conversation_id))

    def revision(self, user: User, conversation_id: str) -> str:
        """Changes whenever anything in the conversation does. It is cheap to ask for."""
        return f"{self._record(user, conversation_id).revision}.{len(self.being_written(conversation_id))}"

    def being_written(self, conversation_id: str) -> set[str]:
        """The ids of the answers that this process is still writing."""
        with self._lock:
            exchanges = [each for each in self._under_way if each.conversation_id == conversation_id]
        return {each.answer_id for each in exchanges if each.answer_id}

    def transcript(self, user: User, conversation_id: str) -> Transcript:
        """With the current version of each turn."""
        conversation = self.get(user, conversation_id)
        thread = self._store.thread(conversation.id)
        messages = _messages(thread, thread.turns.current())
        return Transcript(**dict(conversation), messages=messages, state=thread.turns.state)

    def messages(self, user: User, conversation_id: str) -> builtins.list[Message]:
        return self.transcript(user, conversation_id).messages

    def leading_to(
        self, user: User, conversation_id: str, answer_ids: Iterable[str]
    ) -> dict[str, builtins.list[Message]]:
        """For each of these answers, current or not: the messages from the first to it."""
        thread = self._thread(user, conversation_id)
        turns = filter(None, map(thread.turns.find, answer_ids))
        return {turn.answer_id: _messages(thread, thread.turns.leading_to(turn)) for turn in turns}

    def check_seen(self, user: User, conversation_id: str, seen: str | None) -> None:
        self._thread(user, conversation_id, seen)

    def choose_version(self, user: User, conversation_id: str, version: str, seen: str | None = None) -> None:
        """Make a version current, with the turns that followed it. `version` is its question's id."""
        if self._thread(user, conversation_id, seen).turns.find(version) is None:
            raise NotFound("There is no such question in this conversation.")
        self._store.choose(conversation_id, version)
        _update_title(self._store, conversation_id)

    def latest_sources(self, user: User, conversation_id: str | None) -> builtins.list[Source]:
        conversation_id = conversation_id or next((found.id for found in self.list(user)), None)
        messages = self.messages(user, conversation_id) if conversation_id else []
        return messages[-1].sources if messages else []

    def answer(self, user: User, conversation_id: str, message_id: str) -> tuple[str, Answer]:
        """A stored answer of any version, after its question."""
        thread = self._thread(user, conversation_id)
        turn = thread.turns.find(message_id)
        if turn is None or not thread.messages[message_id].answer:
            raise NotFound("There is no such answer in this conversation.")
        return thread.messages[turn.question_id].content, _told(thread.messages[message_id]).answer

    def ticked(self, user: User, conversation_id: str, ids: Set[str]) -> dict[str, Set[str]]:
        """For each answer that was not asked of all documents, which of these it was asked of."""
        thread = self._thread(user, conversation_id)
        return {
            key: ids & set(ticks["ticked"]) if "ticked" in ticks else ids - set(ticks["unticked"])
            for key, record in thread.messages.items()
            if (ticks := (record.answer or {}).get(TICKS))
        }

    def shown(self, user: User, conversation_id: str) -> Shown:
        return self._thread(user, conversation_id).turns.shown

    def rewrite_answer(self, user: User, answer: Answer, shown: Shown) -> None:
        """The answer that it mends stays as a version: the current one, if `shown` is out of date."""
        conversation_id, answer_id = answer.conversation_id or "", answer.message_id or ""
        self.answer(user, conversation_id, answer_id)

        def rewritten(record: MessageRecord) -> MessageRecord:
            told = _told(record)
            if not cited_versions(answer) <= told.drawn_on:
                raise Conflict("What this answer quoted was removed while it was being rewritten.")
            forgotten = {each.id for each in answer.focus} - dict(told.drawn_on).keys()
            kept = told._replace(answer=without_focus_on(answer, forgotten))
            return _holding(record, kept)._replace(error=None)

        answer.message_id = self._store.rewrite(conversation_id, answer_id, rewritten, shown)
        if answer.message_id != answer_id:
            _tell_overtaken(answer)

    def attach_review(self, user: User, reviewed: Answer, review: Review) -> None:
        """Unless the answer has been rewritten meanwhile."""
        answer = reviewed.model_copy(update={"review": review})
        self._store.revise(
            self.get(user, reviewed.conversation_id or "").id,
            lambda thread: [
                _holding(each, told._replace(answer=answer))
                for each in thread.messages.values()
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
            return [len(_redacted(is_gone, self._store.thread(key))) for key in found]
        counts = [self._store.revise(key, partial(_redacted, is_gone)) for key in found]
        self._store.erase_revised()
        return counts

    def citing(self, user: User, is_gone: IsGone) -> builtins.list[int]:
        """How many answers cite these documents, for each conversation in which any does."""
        counts = []
        for key, versions in self._store.drawn_on(user.id).items():
            if any(map(is_gone, versions)):
                thread = self._store.thread(key)
                counts.append(sum(cites(x.answer, is_gone) for x in _answers(thread, thread.turns).values()))
        return [each for each in counts if each]

    def rename(self, user: User, conversation_id: str, title: str) -> None:
        self._store.rename(self.get(user, conversation_id).id, names.title(title, "conversation"))

    def delete(self, user: User, conversation_id: str) -> None:
        self._store.delete(self.get(user, conversation_id).id)

    def export_markdown(self, user: User, conversation_id: str) -> str:
        return to_markdown(self.get(user, conversation_id).title, self.messages(user, conversation_id))

    def exchange(self, user: User, question: Question, collection_id: str | None) -> "Exchange":
        """Find or start the conversation that a question belongs to. `release` it once it is answered."""
        if question.history is not None:
            return Exchange(self._store, None, collection_id, question.question, question.history)
        known = question.conversation_id
        thread = self._thread(user, known, question.seen) if known else Thread(Turns([]), {})
        earlier, replaced = thread.turns.current(), None
        if question.replaces:
            replaced = thread.turns.find(question.replaces)
            if replaced is None or replaced.question_id != question.replaces:
                raise NotFound("The question to be replaced is not in this conversation.")
            earlier = thread.turns.leading_to(replaced)[:-1]
        conversation_id = known or self._store.create(user.id, title_of(question.question))
        exchange = Exchange(
            self._store,
            conversation_id,
            collection_id,
            question.question,
            [*_messages(thread, earlier)],
            list(_answers(thread, earlier).values()),
            replaced,
            thread.turns.shown,
        )
        if replaced:
            asked, told = _messages(thread, [replaced])
            was_whole = told.answer is not None and is_whole(told.answer)
            exchange.is_repeat = was_whole and asked.content == question.question
        with self._lock:
            self._under_way[exchange] = user
        return exchange

    def release(self, exchange: "Exchange") -> None:
        with self._lock:
            self._under_way.pop(exchange, None)

    def _record(self, user: User, conversation_id: str) -> ConversationRecord:
        record = self._store.find(user.id, conversation_id)
        if record is None:
            raise NotFound("There is no such conversation. It may have been deleted.")
        return record

    def _thread(self, user: User, conversation_id: str, seen: str | None = None) -> Thread:
        thread = self._store.thread(self._record(user, conversation_id).id)
        if seen is not None and seen != thread.turns.state:
            raise Conflict(STALE)
        return thread


def is_whole(answer: Answer) -> bool:
    return bool(answer.answer) and answer.outcome in ("answered", "not_found")


class Exchange:
    """One question's place in its conversation. Without a conversation, nothing is stored."""

    def __init__(
        self,
        store: ConversationStore,
        conversation_id: str | None,
        collection_id: str | None,
        question: str,
        history: list[Turn],
        earlier: Sequence[Told] = (),
        replaced: TurnRecord | None = None,
        shown: Shown | None = None,
    ) -> None:
        self.conversation_id = conversation_id
        self.history = history
        self.answer_id: str | None = None
        self.is_repeat = False  # of a question that has its answer, so a cached one will not do
        self.researched: Callable[[Answer], set[Version]] = lambda answer: set()
        self.ticks: dict[str, list[str]] | None = None
        self._store = store
        self._collection_id = collection_id
        self._question = question
        self._replaced = replaced
        self._shown = shown or []
        self._earlier = earlier
        self._withheld: list[IsGone] = []
        self._seen: dict[str, str] = {}
        self._saving = threading.Lock()  # Stop may save while an earlier save is still in its thread

    def save(self, answer: Answer, error: Failure | None = None, takes_over: bool = False) -> None:
        """May be called again as the answer grows. What it replaces stays current until it takes over."""
        if self.conversation_id is None or (self._replaced and not answer.answer):
            return
        with self._saving:
            if self.answer_id is None:
                self.answer_id = self._store.open_turn(
                    self.conversation_id, self._collection_id, self._question, self._replaced
                )
            if self.answer_id is None:
                return
            answer.message_id = self.answer_id
            follows = self._earlier[-1].branch if self._earlier else None
            drawn_on = cited_versions(answer) | self._uncited(answer) | self.researched(answer)
            told = Told(answer, frozenset(drawn_on), follows, ticks=self.ticks)
            for is_gone in self._withheld:
                *_, told = redact([*self._earlier, told], is_gone)
            failure = error.model_dump() if error else None
            self._store.save_answer(self.conversation_id, self.answer_id, _stored(told), failure)
            if takes_over and not self._store.take_over(
                self.conversation_id, self.answer_id, self._collection_id, self._shown
            ):
                _tell_overtaken(answer)
            elif takes_over and self._replaced:
                _update_title(self._store, self.conversation_id)

    def withhold(self, is_gone: IsGone) -> None:
        """An answer that is still being written must not bring back quotes that have just been removed."""
        with self._saving:
            self._withheld.append(is_gone)

    def _uncited(self, answer: Answer) -> set[Version]:
        """What its search found or was narrowed to, and sheets whose columns a computation may have shown."""
        ids = {ranks.passage_id.partition("-")[0] for ranks in answer.trace.ranks}
        ids = (ids | {document.id for document in answer.focus}) - self._seen.keys()
        shows_sheets = answer.route == "table" and (answer.trace.prompt or answer.outcome == "not_found")
        if ids or shows_sheets:
            found = self._store.versions(self._collection_id, ids, SUFFIXES if shows_sheets else ())
            self._seen = dict.fromkeys(ids, "") | found | self._seen  # no hash: it is gone already
        return set(self._seen.items())


def _tell_overtaken(answer: Answer) -> None:
    """Only its asker is told. Stored, it would be untrue as soon as the version is chosen."""
    answer.notice = " ".join(filter(None, [OVERTAKEN, answer.notice]))


def _told(record: MessageRecord) -> Told:
    """An answer that has not been saved yet is an empty one."""
    stored = record.answer or {"answer": "", "outcome": "stopped", "provider": ""}
    answer = Answer.model_validate(stored | {"message_id": record.id})  # a copied version has another id
    return Told(answer, frozenset(map(tuple, stored.get(DRAWN_ON, ()))), ticks=stored.get(TICKS))


def _answers(thread: Thread, turns: Iterable[TurnRecord]) -> dict[str, Told]:
    return {
        turn.answer_id: _told(thread.messages[turn.answer_id])._replace(
            follows=turn.follows, branch=turn.branch
        )
        for turn in turns
    }


def _stored(told: Told) -> dict[str, Any]:
    ticks = {TICKS: told.ticks} if told.ticks else {}
    return told.answer.model_dump(mode="json") | {DRAWN_ON: sorted(told.drawn_on)} | ticks


def _holding(record: MessageRecord, told: Told) -> MessageRecord:
    return record._replace(content=told.answer.answer, answer=_stored(told))


def _redacted(is_gone: IsGone, thread: Thread) -> list[MessageRecord]:
    """Those that change, of every version."""
    before = _answers(thread, thread.turns)
    changes = zip(before.items(), redact(list(before.values()), is_gone), strict=True)
    return [_holding(thread.messages[key], new) for (key, old), new in changes if new != old]


def title_of(question: str) -> str:
    line = " ".join(question.split())
    return line if len(line) <= TITLE_LENGTH else textwrap.wrap(line, TITLE_LENGTH - 1)[0] + "…"


def _update_title(store: ConversationStore, conversation_id: str) -> None:
    """An automatic title, which is that of a version of the first question, follows the current version."""
    thread = store.thread(conversation_id)
    for first in thread.turns.current()[:1]:
        titles = {x: title_of(thread.messages[x.question_id].content) for x in thread.turns.versions(first)}
        if others := set(titles.values()) - {titles[first]}:
            store.rename(conversation_id, titles[first], only_from=others)


def _conversation(record: ConversationRecord) -> Conversation:
    return Conversation(**record._asdict() | {"updated_at": record.updated_at.replace(tzinfo=UTC)})


def _messages(thread: Thread, turns: Iterable[TurnRecord]) -> list[Message]:
    messages = []
    for turn in turns:
        question = _message(thread.messages[turn.question_id])
        question.versions = [version.question_id for version in thread.turns.versions(turn)]
        messages += [question, _message(thread.messages[turn.answer_id])]
    return messages


def _message(record: MessageRecord) -> Message:
    answer = _told(record).answer if record.answer else None
    stored = record._asdict() | {"created_at": record.created_at.replace(tzinfo=UTC), "answer": answer}
    return Message(**stored, sources=answer.sources if answer else [])
