"""One server and one browser for the folder. Each test gets a collection of its own."""

from contextlib import ExitStack
from urllib.parse import urlsplit
from uuid import uuid4

import httpx
import pytest

from tests.support.browser import Tab, chromium
from tests.support.server import running_server
from tests.support.wire import MODEL, WireServer

FEES = b"The mooring fee at Pebble Harbour is $5 a night. Visiting boats may stay for ten nights."


class SharedServer(ExitStack):
    """A start is the dearest step here, so the test that kills the server hands its successor to the rest."""

    def __init__(self, data_dir, environment):
        super().__init__()
        self._setup = (data_dir, environment)
        self.url, self.process = "", None

    def ensure_running(self):
        if self.process is None or self.process.poll() is not None:
            running = self.enter_context(running_server(*self._setup, port=urlsplit(self.url).port or 0))
            self.url, self.process, self.log = running.url, running.process, running.log

    def kill(self):
        self.process.kill()
        self.process.wait()


# Not for the session, since Playwright's sync API holds this thread's event loop, which async tests need.
@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def context(browser):
    """Shared, so that Gradio's scripts are fetched and compiled once."""
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(permissions=permissions, reduced_motion="reduce") as context:
        yield context


@pytest.fixture(scope="session")
def shared_wire():
    with WireServer() as wire:
        yield wire


@pytest.fixture
def wire(shared_wire):
    shared_wire.forget()
    shared_wire.models = {MODEL: {}}
    shared_wire.list_failure = None
    return shared_wire


@pytest.fixture(scope="session")
def server(tmp_path_factory, shared_wire, encoders):
    """`encoders` puts the checker on disk first."""
    environment = shared_wire.environment("compatible") | {"LINK_PRIVATE_HOSTS": "127.0.0.1"}
    with SharedServer(tmp_path_factory.mktemp("page"), environment) as server:
        yield server


@pytest.fixture
def open_tab(context, server, wire):
    """Opens tabs on a new collection that holds fees.txt, with the scripted provider chosen."""
    server.ensure_running()
    collection = f"Harbour {uuid4().hex[:6]}"
    httpx.post(
        f"{server.url}/rag/documents", data={"collection": collection}, files={"files": ("fees.txt", FEES)}
    ).raise_for_status()
    tabs, spare = [], context.pages  # a new page costs twice as much as a used one

    def open_tab(**query):
        tabs.append(
            tab := Tab(context, server.url, spare.pop() if spare else None, collection=collection, **query)
        )
        if tab.page.get_by_label("Provider").input_value() != "compatible":
            tab.page.get_by_label("Provider").select_option("compatible")
        tab.wait_until_ready(1)
        return tab

    yield open_tab
    faults = [fault for tab in tabs for fault in tab.faults]
    for tab in tabs:
        tab.leave()
    assert faults == []


@pytest.fixture
def tab(open_tab):
    return open_tab()
