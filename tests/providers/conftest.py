import asyncio
import socket
from types import SimpleNamespace

import pytest

from rag.models.providers import budget, model, ollama_chat
from rag.models.providers.registry import Providers
from rag.settings import Settings
from tests.support.providers import MemoryPreferences
from tests.support.wire import WireServer


@pytest.fixture
def wire(monkeypatch):
    # What is known of a model goes by its server's port, which another test may be given too.
    with monkeypatch.context() as patch, WireServer() as server:
        patch.setattr(model, "reasoned", {})
        patch.setattr(ollama_chat, "known", {})
        yield server


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The seconds of each pause between attempts, which here takes no time."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)
        await asyncio.sleep(0)

    monkeypatch.setattr(model, "sleep", sleep)
    return asked


@pytest.fixture(autouse=True)
def memory(monkeypatch):
    """A laptop's, which decides Ollama's window."""
    fitted = SimpleNamespace(total=8 * 2**30)
    monkeypatch.setattr(budget, "psutil", SimpleNamespace(virtual_memory=lambda: fitted))
    return fitted


@pytest.fixture
def make(wire, tmp_path):
    """Builds a registry that talks to `wire`. Two of them share their data, as across a restart."""
    preferences = MemoryPreferences()

    def make(provider=None, **overrides):
        return Providers(Settings(data_dir=tmp_path, **wire.settings(provider) | overrides), preferences)

    return make


@pytest.fixture
def dead_url():
    """A port that is ours, where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
