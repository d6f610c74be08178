import threading

import pytest

from rag.services import Services
from rag.version import __version__
from ui.cli import client
from ui.server import background_api


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["frobnicate"],
        ["ingest"],
        ["ingest", ""],
        ["ask", " "],
        ["ask", "caf\udce9"],
        ["ask", "Why?", "--provider", "nobody"],
        ["search", "fee", "--size", "0"],
        ["serve", "--port", "70000"],
    ],
)
def test_a_usage_error_exits_2_and_touches_nothing(rag, settings, arguments):
    ran = rag(*arguments)
    assert (ran.code, ran.out) == (2, "")
    assert ran.err.startswith("usage: rag")
    assert not settings.data_dir.exists()


def test_version(rag):
    ran = rag("--version")
    assert (ran.code, ran.out) == (0, f"footnote-rag {__version__}\n")


def test_a_bad_setting_is_named_in_one_line(rag):
    ran = rag("docs", TOP_K_CHUNKS="many")
    assert ran.code == 1
    assert ran.err.startswith("rag: TOP_K_CHUNKS cannot be 'many'") and len(ran.err.splitlines()) == 1


def test_an_owner_that_serves_nothing_is_reported(rag, services, monkeypatch):
    monkeypatch.setattr(client, "OWNER_SECONDS", 0.1)
    ran = rag("docs")
    assert ran.code == 1 and "already running" in ran.err


def test_an_owner_that_is_still_starting_is_waited_for(rag, services):
    api = background_api(services)
    starting = threading.Timer(0.3, api.__enter__)
    starting.start()
    try:
        assert rag("docs", "--json").json() == {"documents": []}
    finally:
        starting.join()
        api.__exit__(None, None, None)


def test_a_command_takes_over_when_the_owner_finishes_first(settings, encoders):
    with Services(settings, encoders) as services, background_api(services):
        second = client.Client(settings)
    with second:
        assert second.get("/rag/documents") == {"documents": []}
