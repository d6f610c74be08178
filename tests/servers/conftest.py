import io
import os
import threading
from contextlib import ExitStack

import pytest
from httpx import Headers
from qdrant_client import QdrantClient
from qdrant_client.http.exceptions import UnexpectedResponse

from rag.library.ingestion import cleanup, workers
from rag.reading.blocks import Block, Reading
from rag.reading.worker import ReaderProcess
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage.index import server
from tests.support.asking import passages_for
from tests.support.postgres import postgres  # noqa: F401


class Qdrant:
    """One client for all: in-process, or for QDRANT_TEST_URL. It lists its calls, and can fail."""

    def __init__(self):
        self.real = QdrantClient(os.environ.get("QDRANT_TEST_URL", ":memory:"))
        self.calls = []
        self.made = set()
        self.trouble = lambda method: None  # gives a status, or None
        self._lock = threading.Lock()  # the in-process mode has none

    def close(self):
        pass

    def __getattr__(self, method):
        def call(*arguments, **options):
            with self._lock:
                self.calls.append((method, arguments, options))
                if status := self.trouble(method):
                    raise UnexpectedResponse(status, "Trouble", b"", Headers())
                if method == "create_collection":
                    self.made.add(arguments[0])
                try:
                    return getattr(self.real, method)(*arguments, **options)
                except ValueError as error:
                    if "not found" in str(error):  # as a server says it
                        raise UnexpectedResponse(404, "Not Found", b"", Headers()) from error
                    raise

        return call

    def sent(self, method):
        return [(arguments, options) for name, arguments, options in self.calls if name == method]


@pytest.fixture
def qdrant(monkeypatch):
    client = Qdrant()
    monkeypatch.setattr(server, "connect", lambda *_: client)
    monkeypatch.setattr(server, "FIRST_RETRY_SECONDS", 0.001)
    yield client
    for name in client.made:
        client.real.delete_collection(name)


@pytest.fixture
def url(postgres):  # noqa: F811
    return postgres.empty_database()


@pytest.fixture
def reads(monkeypatch):
    """The names that were read. Each line of a file is a page."""
    names = []

    def read(_, path, name, *rest):
        names.append(name)
        lines = path.read_text().splitlines()
        return Reading([Block(line, page=page) for page, line in enumerate(lines, 1)], pages=len(lines))

    monkeypatch.setattr(ReaderProcess, "start", lambda _: None)
    monkeypatch.setattr(ReaderProcess, "read", read)
    return names


@pytest.fixture
def start(tmp_path, encoders, qdrant, reads, monkeypatch):
    for module, name in [
        (workers, "FIRST_RETRY"),
        (workers, "LAST_RETRY"),
        (workers, "POLL"),
        (cleanup, "RETRY"),
    ]:
        monkeypatch.setattr(module, f"{name}_SECONDS", 0.15)
    with ExitStack() as running:

        def start(**changes):
            values = {"data_dir": tmp_path / "data", "llm_provider": "quotes", "qdrant_url": "the fixture's"}
            return running.enter_context(Services(Settings(**values | changes), encoders))

        yield start


@pytest.fixture
def put():
    def put(services, text, name="ferry.txt"):
        return services.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id

    return put


@pytest.fixture
def texts():
    return lambda services, query="ferry": [found.text for found in passages_for(services, query)]
