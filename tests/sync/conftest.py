"""One library for a file of tests. Each test has a collection and a folder of its own."""

import io
from pathlib import Path
from uuid import uuid4

import pytest

from rag.library.sync import changes, syncer
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.waiting import eventually


class Synced:
    def __init__(self, services, path, collection=None):
        self.services, self.path = services, Path(path)
        self.collection = collection or uuid4().hex
        self.path.mkdir(parents=True, exist_ok=True)
        self.id = services.folders.add(LOCAL_USER, str(path), self.collection).id

    def write(self, files):
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def move(self, name, new_name):
        (self.path / new_name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).replace(self.path / new_name)

    def upload(self, name, text):
        return self.services.library.add(LOCAL_USER, name, io.BytesIO(text.encode()), self.collection).id

    def sync(self, files=None, **how):
        """Gives the changes, and keeps the report."""
        self.write(files or {})
        self.report = self.services.folders.sync(LOCAL_USER, self.id, **how)
        self.problem = self.report.folder.problem
        self.skipped = {each.name: each.reason for each in self.report.folder.skipped}
        return {(change.kind, change.name) for change in self.report.changes}

    def ids(self):
        return {each.name: each.id for each in self.services.library.scope(LOCAL_USER, self.collection)}

    def texts(self):
        """The stored bytes, once all has been indexed."""
        eventually(lambda: not self.services.library.queue_depth())
        original = self.services.library.original
        return {
            name: original(LOCAL_USER, id)[0].read_text(errors="replace") for name, id in self.ids().items()
        }


@pytest.fixture(scope="module")
def shared(tmp_path_factory, encoders):
    data = tmp_path_factory.mktemp("home") / "data"
    with Services(Settings(data_dir=data, llm_provider="quotes"), encoders) as services:
        yield services


@pytest.fixture(autouse=True)
def settle(monkeypatch):
    """Files settle at once, until this is called with another time."""
    monkeypatch.setattr(syncer, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(changes, "SETTLE_SECONDS", 0)
    return lambda seconds: monkeypatch.setattr(changes, "SETTLE_SECONDS", seconds)


@pytest.fixture
def synced():
    return Synced


@pytest.fixture
def folder(shared, tmp_path):
    return Synced(shared, tmp_path / "papers")
