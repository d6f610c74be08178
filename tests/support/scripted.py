"""Fixtures that give `services` a scripted language model. Import them into a conftest."""

import pytest

from rag.settings import Settings
from tests.support.wire import WireServer


@pytest.fixture
def wire():
    with WireServer() as server:
        yield server


@pytest.fixture
def settings(tmp_path, wire):
    return Settings(data_dir=tmp_path / "data", **wire.settings("ollama"))
