"""Conversations and their messages."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, case, delete, exists, func, insert, or_, select, update

from storage.collections import name_for
from storage.database import Database, batches, new_id, now
from storage.documents import SERVED_ID
from storage.schema import collections, contents, conversations, documents, evaluation_marks, messages, turns

Shown = list[tuple[str, int]]

WORDS_A_QUERY = 50  # SQLite limits the depth of an expression
DRAWN_ON = "drawn_on"  # in a stored answer: the id and hash of each document that went into it


class TurnRecord(NamedTuple):
    question_id: str
    answer_id: str
    follows: str | None
    branch: str
    priority: int


class Turns:
    """A conversation as a tree: each turn has versions, and each version has its own later turns."""

    def __init__(self, records: Iterable[TurnRecord]) -> None:
        """`records` come oldest first."""
        self._records = list(records)
        self._versions: dict[str | None, list[TurnRecord]] = {}
        for record in self._records:
            self._versions.setdefault(record.follows, []).append(record)

    def __iter__(self) -> Iterator[TurnRecord]:
        """Every version, each after the turns that it follows."""
        branches: list[str | None] = [None]
        for branch in branches:
            versions = self._versions.get(branch, [])
            yield from versions
            branches += dict.fromkeys(version.branch for version in versions)

    @property
    def state(self) -> str:
        """Changes when a turn or a version is added, or another version becomes current."""
        choices = [(record.question_id, record.priority) for record in self._records]
        return hashlib.sha256(repr(choices).encode()).hexdigest()[:16]

    @property
    def shown(self) -> Shown:
        """Changes with what a reader sees. Unlike `state`, it does not for a version that is not current."""
        rewrites = Counter(record.branch for record in self._records)
        return [(turn.question_id, rewrites[turn.branch]) for turn in self.current()]

    def find(self, message_id: str) -> TurnRecord | None:
        return next(
            (each for each in self._records if message_id in (each.question_id, each.answer_id)), None
        )

    def versions(self, turn: TurnRecord) -> list[TurnRecord]:
        return self._versions[turn.follows]

    def current(self) -> list[TurnRecord]:
        path: list[TurnRecord] = []
        while versions := self._versions.get(path[-1].branch if path else None):
            path.append(max(versions, key=lambda version: version.priority))
        return path

    def leading_to(self, turn: TurnRecord) -> list[TurnRecord]:
        """From the first turn to this one."""
        by_branch = {each.branch: each for each in sorted(self._records, key=lambda each: each.priority)}
        path = [turn]
        while (follows := path[-1].follows) is not None:
            path.append(by_branch[follows])
        return path[::-1]


class ConversationRecord(NamedTuple):
    id: str
    title: str
    collection: str | None
    updated_at: datetime
    revision: int


class MessageRecord(NamedTuple):
    id: str
    role: str
    content: str
    answer: dict[str, Any] | None
    error: dict[str, Any] | None
    created_at: datetime


class Thread(NamedTuple):
    """All that a conversation holds, as of one moment."""

    turns: Turns
    messages: dict[str, MessageRecord]  # by id


class ConversationStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, owner_id: str, title: str) -> str:
        conversation_id = new_id()
        with self._database.write(lists=False) as sql:
            sql.execute(
                insert(conversations).values(
                    id=conversation_id, owner_id=owner_id, title=title, updated_at=now()
                )
            )
        return conversation_id

    def find(self, owner_id: str, conversation_id: str) -> ConversationRecord | None:
        found = self._select(conversations.c.owner_id == owner_id, conversations.c.id == conversation_id)
        return found[0] if found else None

    def search(self, owner_id: str, words: str) -> list[ConversationRecord]:
        """Newest first: those with each of the words in their title or in a message."""
        unique = list(dict.fromkeys(words.split()))
        owned = conversations.c.owner_id == owner_id
        found = self._select(owned, *map(_mentions, unique[:WORDS_A_QUERY]))
        for some in batches(unique[WORDS_A_QUERY:], WORDS_A_QUERY):
            ids = {record.id for record in self._select(owned, *map(_mentions, some))} if found else set()
            found = [record for record in found if record.id in ids]
        return found

    def rename(self, conversation_id: str, title: str, only_from: Collection[str] = ()) -> None:
        """With `only_from`, any other title stays."""
        old = conversations.c.title
        new = case((old.in_(only_from), title), else_=old) if only_from else title
        with self._database.write(lists=False) as sql:
            _touch(sql, conversation_id, title=new)

    def delete(self, conversation_id: str) -> None:
        with self._database.write(lists=False) as sql:
            sql.execute(delete(conversations).filter_by(id=conversation_id))
        self._database.erase_deleted()

    def thread(self, conversation_id: str) -> Thread:
        with self._database.read() as sql:
            return _thread(sql, conversation_id)

    def open_turn(
        self, conversation_id: str, collection_id: str | None, question: str, version_of: TurnRecord | None
    ) -> str | None:
        """Add a question and a place for its answer together, so that two tabs cannot interleave them.

        A new version is not current until it is chosen. Gives the answer's id, or None if the conversation
        has been deleted meanwhile.
        """
        collection = _moved_to(None if version_of else collection_id)
        with self._database.write(lists=False) as sql:
            if not _touch(sql, conversation_id, updated_at=now(), collection_id=collection):
                return None
            if version_of:
                follows, priority = version_of.follows, 0
            else:
                path = _turns(sql, conversation_id).current()
                follows, priority = path[-1].branch if path else None, 1
            position, answer_id = _next_position(sql, conversation_id), new_id()
            turn = TurnRecord(new_id(), answer_id, follows, answer_id, priority)
            add = insert(messages).values(conversation_id=conversation_id, created_at=now())
            sql.execute(add.values(id=turn.question_id, position=position, role="user", content=question))
            sql.execute(add.values(id=answer_id, position=position + 1, role="assistant", content=""))
            sql.execute(insert(turns).values(conversation_id=conversation_id, **turn._asdict()))
        return answer_id

    def save_answer(
        self, conversation_id: str, message_id: str, answer: dict[str, Any], error: dict[str, Any] | None
    ) -> None:
        change = update(messages).filter_by(id=message_id)
        with self._database.write(lists=False) as sql:
            _touch(sql, conversation_id)
            sql.execute(change.values(content=answer["answer"], answer=answer, error=error))

    def take_over(
        self, conversation_id: str, answer_id: str, collection_id: str | None, shown: Shown
    ) -> bool:
        """Make a finished answer current, unless that would hide what has been done since `shown`.

        False if it stays behind another version.
        """
        with self._database.write(lists=False) as sql:
            if not _touch(sql, conversation_id):
                return True
            tree = _turns(sql, conversation_id)
            if tree.shown != shown:
                return any(turn.answer_id == answer_id for turn in tree.current())
            _touch(sql, conversation_id, collection_id=_moved_to(collection_id))
            _choose(sql, conversation_id, answer_id)
        return True

    def choose(self, conversation_id: str, message_id: str) -> None:
        """Make a version of a turn current, and the turns that lead to it."""
        with self._database.write(lists=False) as sql:
            _touch(sql, conversation_id)
            _choose(sql, conversation_id, message_id)

    def rewrite(
        self,
        conversation_id: str,
        answer_id: str,
        change: Callable[[MessageRecord], MessageRecord],
        shown: Shown,
    ) -> str:
        """The turn keeps its ids and its later turns. A copy of it as it was becomes an earlier version.

        If the conversation has changed since `shown`, the copy is rewritten instead. Gives the new text's id.
        """
        with self._database.write(lists=False) as sql:
            thread = _thread(sql, conversation_id)
            if (turn := thread.turns.find(answer_id)) is None:
                return answer_id
            is_late = thread.turns.shown != shown
            copy = turn._replace(question_id=new_id(), answer_id=new_id(), priority=0)
            position = _next_position(sql, conversation_id)
            for offset, (old_id, copy_id) in enumerate(zip(turn[:2], copy[:2], strict=True)):
                row = sql.execute(select(messages).filter_by(id=old_id)).one()
                newer = {"position": position + offset}
                if not is_late:
                    sql.execute(update(messages).filter_by(id=old_id).values(newer))
                sql.execute(
                    insert(messages).values(row._asdict() | {"id": copy_id} | (newer if is_late else {}))
                )
            sql.execute(insert(turns).values(conversation_id=conversation_id, **copy._asdict()))
            if (
                not is_late
            ):  # A bare mark is about the old text. A correction is about the question, and stays.
                bare_mark = update(evaluation_marks).filter_by(message_id=answer_id, correction=None)
                sql.execute(bare_mark.values(message_id=copy.answer_id))
            rewritten = copy.answer_id if is_late else answer_id
            _store(sql, conversation_id, [change(thread.messages[answer_id])._replace(id=rewritten)])
        return rewritten

    def revise(self, conversation_id: str, change: Callable[[Thread], Sequence[MessageRecord]]) -> int:
        """In one transaction, store the messages that `change` makes of the present ones. Counts them."""
        with self._database.write(lists=False) as sql:
            changed = change(_thread(sql, conversation_id))
            _store(sql, conversation_id, changed)
        return len(changed)

    def erase_revised(self) -> None:
        self._database.erase_deleted()

    def drawn_on(self, owner_id: str) -> dict[str, set[tuple[str, str]]]:
        """By conversation: the ids and hashes of the documents that went into its answers."""
        query = (  # whole answers, since PostgreSQL's JSON operators fail on one that holds a NUL
            select(messages.c.conversation_id, messages.c.answer)
            .join_from(messages, conversations)
            .where(conversations.c.owner_id == owner_id, messages.c.answer.is_not(None))
        )
        found: dict[str, set[tuple[str, str]]] = {}
        with self._database.read() as sql:
            for conversation_id, answer in sql.execute(query):
                found.setdefault(conversation_id, set()).update(map(tuple, answer.get(DRAWN_ON, ())))
        return found

    def versions(
        self, collection_id: str | None, ids: Collection[str], endings: Collection[str]
    ) -> dict[str, str]:
        """The hash of the searched file, by id, of the documents with one of these ids or endings."""
        wanted = or_(documents.c.id.in_(ids), *(documents.c.name.iendswith(ending) for ending in endings))
        query = (
            select(documents.c.id, contents.c.sha256)
            .join_from(documents, contents, contents.c.id == SERVED_ID)
            .where(documents.c.collection_id == collection_id, wanted)
        )
        with self._database.read() as sql:
            return {row.id: row.sha256 for row in sql.execute(query)}

    def _select(self, *conditions: ColumnElement[bool]) -> list[ConversationRecord]:
        collection = name_for(conversations.c.owner_id)
        own = conversations.c
        query = (
            select(own.id, own.title, collection, own.updated_at, own.revision)
            .outerjoin_from(conversations, collections)
            .where(*conditions)
            .order_by(conversations.c.updated_at.desc())
        )
        with self._database.read() as sql:
            return [ConversationRecord(*row) for row in sql.execute(query)]


def _mentions(word: str) -> ColumnElement[bool]:
    in_message = exists().where(
        messages.c.conversation_id == conversations.c.id, messages.c.content.icontains(word, autoescape=True)
    )
    return or_(conversations.c.title.icontains(word, autoescape=True), in_message)


def _touch(sql: Connection, conversation_id: str, **values: Any) -> bool:
    """False if the conversation is gone."""
    change = update(conversations).filter_by(id=conversation_id)
    return bool(sql.execute(change.values(revision=conversations.c.revision + 1, **values)).rowcount)


def _moved_to(collection_id: str | None) -> ColumnElement[str]:
    """A question that had no collection to search leaves the conversation in its own."""
    found = select(collections.c.id).filter_by(id=collection_id).scalar_subquery()
    return func.coalesce(found, conversations.c.collection_id)


def _turns(sql: Connection, conversation_id: str) -> Turns:
    query = (
        select(*(turns.c[name] for name in TurnRecord._fields))
        .filter_by(conversation_id=conversation_id)
        .join(messages, messages.c.id == turns.c.question_id)
        .order_by(messages.c.position)
    )
    return Turns(map(TurnRecord._make, sql.execute(query)))


def _thread(sql: Connection, conversation_id: str) -> Thread:
    columns = (messages.c[name] for name in MessageRecord._fields)
    rows = sql.execute(select(*columns).filter_by(conversation_id=conversation_id)).all()
    return Thread(_turns(sql, conversation_id), {row.id: MessageRecord._make(row) for row in rows})


def _next_position(sql: Connection, conversation_id: str) -> int:
    last = sql.scalar(select(func.max(messages.c.position)).filter_by(conversation_id=conversation_id))
    return 0 if last is None else int(last) + 1


def _choose(sql: Connection, conversation_id: str, message_id: str) -> None:
    tree = _turns(sql, conversation_id)
    chosen = tree.find(message_id)
    for turn in tree.leading_to(chosen) if chosen else []:
        highest = max(version.priority for version in tree.versions(turn))
        if turn.priority < highest:
            sql.execute(update(turns).filter_by(question_id=turn.question_id).values(priority=highest + 1))


def _store(sql: Connection, conversation_id: str, changed: Sequence[MessageRecord]) -> None:
    for each in changed:
        values = {"content": each.content, "answer": each.answer, "error": each.error}
        sql.execute(update(messages).filter_by(id=each.id).values(values))
    if changed:
        _touch(sql, conversation_id)
