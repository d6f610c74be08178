"""One library for a whole module, as reading and embedding are what takes time."""

import io
import itertools
import re

import pytest

from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.waiting import settled
from tests.support.wire import WireServer

_MODELS = (f"model-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def server():
    with WireServer() as opened:
        yield opened


@pytest.fixture(scope="module")
def services(tmp_path_factory, server, encoders):
    providers = server.settings("groq") | server.settings("openai") | {"llm_provider": "quotes"}
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), **providers)
    with Services(settings, encoders) as opened:
        yield opened


@pytest.fixture(scope="module")
def add(services):
    def add(name, content, collection=None):
        data = content.encode() if isinstance(content, str) else content
        document = services.library.add(LOCAL_USER, name, io.BytesIO(data), collection)
        return settled(services, document.id, ("searchable", "ready", "failed"))

    return add


@pytest.fixture
def wire(server):
    """Its model repeats the first sentence of its first, middle and last source, and writes no marks."""

    def reply(request):
        texts = re.findall(r"<source>\n.*\n([^<]*)\n</source>", request["messages"][-1]["content"])
        picked = dict.fromkeys([texts[0], texts[len(texts) // 2], texts[-1]])
        return ["Here is a summary:\n", *(re.search(r"[^.\n]+\.", text)[0] + " " for text in picked)]

    server.default = reply
    server.requests.clear()
    server.disconnected.clear()
    return server


@pytest.fixture
def model(wire):
    """A new name for each test, so that nothing is stored under it."""
    name = next(_MODELS)
    wire.models[name] = {}
    return {"provider": "ollama", "model": name}
