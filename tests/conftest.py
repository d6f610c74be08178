import gc
import io

import pytest

from rag.library.ingestion import queue
from rag.models.encoders.loader import Encoders
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage import database
from tests.support import live
from tests.support.ollama import ollama  # noqa: F401
from tests.support.reuse import ReusedReader, replaying
from tests.support.waiting import settled

SHARING_A_SERVER = {"browser", "ollama", "servers"}


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the long kill, load and Ollama tests")
    parser.addoption(
        "--live", action="store_true", help="test only the real providers and Qdrant that are set"
    )


def pytest_configure(config):
    if config.getoption("live"):
        live.configure(config)


def pytest_terminal_summary(terminalreporter, config):
    if config.getoption("live"):
        live.summarise(terminalreporter)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        is_slow, is_live = (bool(item.get_closest_marker(name)) for name in ("slow", "live"))
        return is_live == config.getoption("live") and (config.getoption("slow") or not is_slow)

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)
    # Tests that share a costly fixture go to the same process.
    for item in items:
        folder = item.path.parent.name
        item.add_marker(pytest.mark.xdist_group(folder if folder in SHARING_A_SERVER else item.path.stem))


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all that has been imported


@pytest.fixture(scope="session", autouse=True)
def _reuse():
    """Starting a reader and migrating a new catalog would be most of what a test with `Services` costs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(queue, "ReaderProcess", ReusedReader)
        patch.setattr(database, "upgrade", replaying(database.upgrade))
        patch.setenv("MULTILINGUAL_MODEL", "off")  # for the servers and commands that tests start
        patch.setenv("MULTILINGUAL_CHECK_MODEL", "off")
        yield
    ReusedReader.end_idle()


@pytest.fixture(scope="session")
def encoders():
    """The real models, loaded once. The large multilingual one is left to the tests that are about it."""
    encoders = Encoders(Settings(multilingual_model="off", multilingual_check_model="off"))
    encoders.checker()  # an answer does not wait for its download, and would be left unchecked
    encoders.fetch("reader")
    return encoders


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path / "data", llm_provider="quotes")


@pytest.fixture
def services(settings, encoders):
    with Services(settings, encoders) as opened:
        yield opened


@pytest.fixture
def add(services):
    """Adds a document from text or bytes, and waits until it is ready or has failed."""

    def add(name, content, collection=None):
        data = content.encode() if isinstance(content, str) else content
        return settled(services, services.library.add(LOCAL_USER, name, io.BytesIO(data), collection).id)

    return add
