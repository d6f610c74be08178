"""One server and one browser for the folder. Each test gets a collection of its own."""

from uuid import uuid4

import httpx
import pytest

from tests.support.browser import Tab, chromium
from tests.support.server import running_server
from tests.support.wire import MODEL, WireServer

FEES = b"The mooring fee at Pebble Harbour is $5 a night. Visiting boats may stay for ten nights."


# Module scope, since Playwright's sync API holds this thread's event loop, which async tests need.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def shared_wire():
    with WireServer() as wire:
        yield wire


@pytest.fixture
def wire(shared_wire):
    shared_wire.disconnected.clear()
    shared_wire.requests.clear()
    shared_wire.models = {MODEL: {}}
    shared_wire.list_failure = None
    return shared_wire


@pytest.fixture(scope="session")
def server(tmp_path_factory, shared_wire):
    with running_server(tmp_path_factory.mktemp("page"), shared_wire.environment("compatible")) as server:
        yield server


@pytest.fixture
def open_tab(browser, server, wire):
    """Opens tabs on a new collection that holds fees.txt, with the scripted provider chosen."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    collection = f"Harbour {uuid4().hex[:6]}"
    httpx.post(
        f"{server.url}/rag/documents", data={"collection": collection}, files={"files": ("fees.txt", FEES)}
    ).raise_for_status()
    tabs = []

    def open_tab(**query):
        tabs.append(tab := Tab(context, server.url, collection=collection, **query))
        if tab.page.get_by_label("Provider").input_value() != "compatible":
            tab.page.get_by_label("Provider").select_option("compatible")
        tab.wait_until_ready(1)
        return tab

    yield open_tab
    faults = [fault for tab in tabs for fault in tab.faults]
    context.close()
    assert faults == []


@pytest.fixture
def tab(open_tab):
    return open_tab()
