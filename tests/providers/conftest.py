import socket

import pytest

from rag.providers.registry import Providers
from rag.settings import Settings
from tests.support.providers import MemoryPreferences
from tests.support.wire import WireServer


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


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
