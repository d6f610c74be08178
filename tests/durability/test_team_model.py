"""Two users against a simple model of what should exist and who should see it."""

import asyncio
import io
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from rag.errors import Forbidden, NotFound
from rag.events import Done
from rag.library.sync import changes
from rag.services import Services
from rag.settings import Settings
from rag.teams.access import Share
from rag.types import Question
from tests.support.teams import hash_cheaply, join
from tests.support.waiting import eventually
from tests.support.wire import Reply, WireServer

TEXTS = st.sampled_from(
    [f"The {animal} lives here." for animal in ("aardvark", "quokka", "narwhal", "okapi")]
)
UPLOADS, SYNCED = st.sampled_from(["a.txt", "b.txt"]), st.sampled_from(["s.txt", "t.txt"])
PEOPLE = st.sampled_from(["ada", "ben"])
RIGHTS = [None, "read", "write"]
QUESTION = "Who lives here?"


@dataclass
class Turn:
    """Its versions, each with its answer and the turn that followed it."""

    versions: list = field(default_factory=list)
    current: int = 0

    def path(self):
        return [self, *self.versions[self.current][1].path()] if self.versions else []

    def end(self):
        return self.versions[self.current][1].end() if self.versions else self


class TeamMachine(RuleBasedStateMachine):
    """Ada owns the collection and its synced folder. Ben has whatever she shares."""

    def __init__(self, encoders, wire):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name) / "papers"
        self.folder.mkdir()
        self.options = Settings(data_dir=self.folder.with_name("data"), **wire.settings("ollama"))
        self.encoders, self.wire = encoders, wire
        self.services = Services(self.options, encoders)
        hash_cheaply(self.services)
        self.users = {name: join(self.services, name)[0] for name in ("ada", "ben")}
        self.folder_id = self.services.folders.add(self.users["ada"], str(self.folder), "Zoo").id
        self.documents, self.left_out = {}, set()  # name: text; names
        self.shares = {"ben": None, "*": None}
        self.conversations = {name: (None, Turn()) for name in self.users}
        self.answers = 0
        self.upload("ada", "a.txt", "The okapi lives here.")

    def right(self, person):
        return "write" if person == "ada" else max(self.shares.values(), key=RIGHTS.index)

    def collection(self, person):
        return "Zoo" if person == "ada" else "ada/Zoo"

    def settle(self):
        eventually(lambda: not self.services.library.queue_depth())

    @rule(person=PEOPLE, name=UPLOADS, text=TEXTS)
    def upload(self, person, name, text):
        arguments = self.users[person], name, io.BytesIO(text.encode()), self.collection(person)
        if self.right(person) == "write":
            self.services.library.add(*arguments)
            self.documents[name] = text
        else:
            with pytest.raises(Forbidden if self.right(person) else NotFound):
                self.services.library.add(*arguments)

    @precondition(lambda self: self.documents)
    @rule(person=PEOPLE, data=st.data())
    def remove(self, person, data):
        name = data.draw(st.sampled_from(sorted(self.documents)))
        (record,) = self.services.library.scope(self.users["ada"], "Zoo", [name])
        if self.right(person) == "write":
            self.services.library.remove(self.users[person], record.id)
            del self.documents[name]
            self.left_out |= {name} if (self.folder / name).exists() else set()
        else:
            with pytest.raises(Forbidden if self.right(person) else NotFound):
                self.services.library.remove(self.users[person], record.id)

    @rule(name=SYNCED, text=TEXTS | st.sampled_from(["", None]))
    def change_a_file_and_sync(self, name, text):
        """None deletes the file. Each has its name in it, or one would be taken for the other, renamed."""
        if text is None:
            (self.folder / name).unlink(missing_ok=True)
            self.documents.pop(name, None)
        else:
            text = f"{text} It is in {name}." if text else " " * (1 + (name == "s.txt"))
            (self.folder / name).write_text(text)
            self.documents |= {} if name in self.left_out else {name: text.strip()}
        self.services.folders.sync(self.users["ada"], self.folder_id, allow_empty=True)

    @rule(person=st.sampled_from(["ben", "*"]), right=st.sampled_from(RIGHTS))
    def share(self, person, right):
        self.services.sharing.set(self.users["ada"], "Zoo", Share(user=person, access=right or "none"))
        self.shares[person] = right

    @precondition(lambda self: any(self.documents.values()))
    @rule(person=PEOPLE, ending=st.sampled_from(["complete", "complete", "cut", "truncated"]), data=st.data())
    def ask_or_regenerate(self, person, ending, data):
        conversation, first = self.conversations[person]
        place = data.draw(st.sampled_from([None, *range(len(first.path()))]))
        self.answers += 1
        text = f"Answer{self.answers}"
        self.wire.default = Reply(text, ending=ending)
        question = Question(
            question=QUESTION, collection=self.collection(person), conversation_id=conversation
        )
        if place is not None:
            question.replaces = self.messages(person)[2 * place].id
        self.settle()
        sent = len(self.wire.requests)
        last = asyncio.run(self.last_event(person, question))
        if not self.right(person):
            assert (last.error.type, len(self.wire.requests)) == ("not_found", sent)
            return
        sources = self.wire.requests[-1]["messages"][-1]["content"]
        assert sources.count("<source>") == len({text for text in self.documents.values() if text})
        assert all(text in sources for text in self.documents.values())
        turn = first.end() if place is None else first.path()[place]
        turn.versions.append((text, Turn()))
        if ending == "complete":
            turn.current = len(turn.versions) - 1
        self.conversations[person] = (last if isinstance(last, Done) else last.partial).conversation_id, first

    @precondition(lambda self: any(first.versions for _, first in self.conversations.values()))
    @rule(data=st.data())
    def choose_a_version(self, data):
        person = data.draw(st.sampled_from([name for name, (id, _) in self.conversations.items() if id]))
        conversation, first = self.conversations[person]
        place = data.draw(st.integers(0, len(first.path()) - 1))
        turn = first.path()[place]
        version = data.draw(st.integers(0, len(turn.versions) - 1))
        chosen = self.messages(person)[2 * place].versions[version]
        self.services.conversations.choose_version(self.users[person], conversation, chosen)
        turn.current = version

    @rule()
    def restart(self):
        self.services.close()
        self.services = Services(self.options, self.encoders)

    @invariant()
    def each_sees_what_the_model_says(self):
        self.settle()
        library = self.services.library
        for person, user in self.users.items():
            if self.right(person):
                held = {
                    record.name: " ".join(passage.text for passage in library.passages(user, record.id))
                    for record in library.scope(user, self.collection(person))
                }
                assert held == self.documents
            else:
                assert "ada/Zoo" not in [each.name for each in library.collections(user)]
            conversation, first = self.conversations[person]
            assert [each.id for each in self.services.conversations.list(user)] == [conversation] * bool(
                conversation
            )
            messages = self.messages(person) if conversation else []
            shown = [
                (told.content.split()[0], len(asked.versions))
                for asked, told in zip(messages[::2], messages[1::2], strict=True)
            ]
            assert shown == [(turn.versions[turn.current][0], len(turn.versions)) for turn in first.path()]

    def messages(self, person):
        return self.services.conversations.messages(self.users[person], self.conversations[person][0])

    async def last_event(self, person, question):
        return [event async for event in self.services.chat.stream(self.users[person], question)][-1]

    def teardown(self):
        self.services.close()
        self.scratch.cleanup()


@pytest.mark.parametrize("rounds", [2, pytest.param(5, marks=pytest.mark.slow)])
def test_a_team_behaves_as_its_model(rounds, encoders, monkeypatch):
    monkeypatch.setattr(changes, "SETTLE_SECONDS", 0)
    quick = settings(
        max_examples=rounds,
        stateful_step_count=40,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=["generate"],
    )
    with WireServer() as wire:
        run_state_machine_as_test(seed(13)(lambda: TeamMachine(encoders, wire)), settings=quick)
