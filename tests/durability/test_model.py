"""The library against a dictionary, under any order of uploads, deletes, renames, restarts and restores."""

import copy
import hashlib
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from rag.errors import Conflict
from rag.library.backups import Backups
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.durability.libraries import all_documents, put, settle
from tests.support.asking import passages_for
from tests.support.waiting import eventually

TEXTS = [f"The {animal} lives here." for animal in ("aardvark", "quokka", "narwhal", "pangolin")]
COLLECTIONS = st.sampled_from(["Work", "Home", "Büro"])
NAMES = st.sampled_from(["a.txt", "b.txt", "notes/a.txt"])


class LibraryMachine(RuleBasedStateMachine):
    """Only `check` waits, so the other steps also meet documents that are still being read."""

    def __init__(self, encoders):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.root = Path(self.scratch.name)
        self.options = Settings(data_dir=self.root / "data", llm_provider="quotes")
        self.encoders = encoders
        self.services = Services(self.options, encoders)
        self.model = {}  # collection: {name: (id, text)}
        self.backups = []

    @property
    def library(self):
        return self.services.library

    @rule(
        collection=COLLECTIONS,
        files=st.lists(st.tuples(NAMES, st.sampled_from(TEXTS)), min_size=1, max_size=3),
    )
    def upload(self, collection, files):
        held = self.model.setdefault(collection, {})
        for name, text in files:
            added = put(self.services, name, text, collection).id
            assert held.get(name, (added,))[0] == added
            held[name] = added, text

    @precondition(lambda self: any(self.model.values()))
    @rule(data=st.data())
    def remove(self, data):
        places = sorted((collection, name) for collection, held in self.model.items() for name in held)
        collection, name = data.draw(st.sampled_from(places))
        self.library.remove(LOCAL_USER, self.model[collection].pop(name)[0])

    @precondition(lambda self: self.model)
    @rule(data=st.data(), new=COLLECTIONS | st.none())
    def rename_or_delete_collection(self, data, new):
        old = data.draw(st.sampled_from(sorted(self.model)))
        if new is None:
            self.library.delete_collection(LOCAL_USER, old)
            del self.model[old]
        elif new != old and new in self.model:
            with pytest.raises(Conflict):
                self.library.rename_collection(LOCAL_USER, old, new)
        else:
            self.library.rename_collection(LOCAL_USER, old, new)
            self.model[new] = self.model.pop(old)

    @precondition(lambda self: self.model)
    @rule()
    def back_up(self):
        file = self.root / f"{len(self.backups)}.zip"
        assert self.services.backups.write(LOCAL_USER, file).lost == []
        self.backups.append((file, copy.deepcopy(self.model)))

    @precondition(lambda self: self.model or self.backups)
    @rule(data=st.data())
    def restart(self, data):
        self.services.close()
        if chosen := data.draw(st.sampled_from([*range(len(self.backups), -1, -1)])):
            file, model = self.backups[chosen - 1]
            Backups(self.options).restore(LOCAL_USER, file)
            self.model = copy.deepcopy(model)
        self.services = Services(self.options, self.encoders)

    @rule()
    def check(self):
        settle(self.services)
        expected = {
            (collection, name, document_id, "ready", text)
            for collection, held in self.model.items()
            for name, (document_id, text) in held.items()
        }
        listed = [
            (each.collection, each.name, each.id, each.status, passage.text)
            for each in all_documents(self.services)
            for passage in self.library.passages(LOCAL_USER, each.id)
        ]
        assert sorted(listed) == sorted(expected)
        for collection, held in self.model.items():
            found = passages_for(self.services, "Who lives here?", collection=collection)
            assert sorted(each.text for each in found) == sorted({text for _, text in held.values()})
            assert all(held[each.document] == (each.document_id, each.text) for each in found)
        hashes = {hashlib.sha256(text.encode()).hexdigest() for *_, text in expected}
        originals, index = self.services.folder.originals, self.services.indexer.index()
        eventually(lambda: {path.name for path in originals.iterdir()} == hashes, seconds=10)
        eventually(lambda: list(index.counts().values()) == [(1, 1)] * len(hashes), seconds=10)

    def teardown(self):
        try:
            self.check()
        finally:
            self.services.close()
            self.scratch.cleanup()


@pytest.mark.parametrize("rounds", [2, pytest.param(6, marks=pytest.mark.slow)])
def test_the_library_behaves_as_its_model(rounds, encoders):
    quick = settings(
        max_examples=rounds,
        stateful_step_count=25,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(8)(lambda: LibraryMachine(encoders)), settings=quick)
