"""Fixtures that give `services` a scripted language model. Import them into a conftest."""

import pytest

from rag.settings import Settings
from tests.support.wire import WireServer


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


@pytest.fixture
def capable(wire):
    """The same server, whose model has tools, schemas and images. Ask for it before the first question."""
    wire.capabilities = {"tools", "schema", "images"}
    return wire


@pytest.fixture
def settings(tmp_path, wire):
    return Settings(data_dir=tmp_path / "data", **wire.settings("ollama"))
