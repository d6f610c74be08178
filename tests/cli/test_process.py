"""What only a real process shows: terminals, pipes, signals and imports."""

import os
import select
import signal
import socket
import sys
import threading

import pytest

from rag.models.encoders.loader import ModelStatus
from tests.support.waiting import eventually

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal or signal")
ASK = "ask", "What does a mooring cost?", "--provider", "openai"


def heed_ctrl_c():
    """A test run in the background would pass on an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Terminal:
    def __init__(self):
        self.screen, self.device = os.openpty()
        self.shown = b""

    def wait_for(self, text):
        def probe():
            while select.select([self.screen], [], [], 0)[0]:
                self.shown += os.read(self.screen, 65536)
            return text in self.shown

        eventually(probe, 60)


@pytest.fixture
def terminal():
    opened = Terminal()
    yield opened
    os.close(opened.screen)
    os.close(opened.device)


@posix_only
def test_in_a_terminal_the_answer_streams_as_text_and_is_then_mended(shared, spawn, wire, terminal):
    gate = threading.Event()
    wire.reply(
        ["Odd [/red] \x1b]0;title\x07 text.\n\nA mooring costs twelve ", "dollars a night ", gate, "[1][99]."]
    )
    process = spawn(*ASK, stdout=terminal.device, stderr=terminal.device)
    terminal.wait_for(b"twelve")
    gate.set()
    terminal.wait_for(b"--conversation")
    assert process.wait(60) == 0
    final = terminal.shown.rpartition(b"\x1b[2K")[2]  # after the last erased line
    assert b"[/red]" in final and b"[1] boats/mooring.md" in final and b"[99]" not in final
    assert b"\x1b]" not in terminal.shown and b"\x07" not in terminal.shown


@posix_only
def test_in_a_terminal_a_step_shows_at_once_in_place_of_the_words_before_it(shared, spawn, wire, terminal):
    gate = threading.Event()
    wire.reply("Let me look into that.", calls=[("find", {"words": "[/red]\x1b]0;title\x07"})])
    wire.reply(["A mooring costs twelve ", "dollars a night ", gate, "[1]."])
    process = spawn(*ASK, stdout=terminal.device, stderr=terminal.device)
    terminal.wait_for(b"twelve")
    drawn = terminal.shown.partition(b"twelve")[0].rpartition(b"\x1b[2K")[2]
    gate.set()
    assert b"[/red]" in drawn and b"Let me" not in drawn
    terminal.wait_for(b"--conversation")
    assert process.wait(60) == 0
    assert b"\x1b]" not in terminal.shown and b"\x07" not in terminal.shown


@pytest.fixture
def downloading(shared, monkeypatch):
    """Searches wait, as for a first download, until the event is set."""
    arrived, search = threading.Event(), shared.search.within
    status = ModelStatus("embedder", "maker/[small]", "downloading", 0.42, "")
    monkeypatch.setattr(shared.encoders, "status", lambda: [status])
    monkeypatch.setattr(
        shared.search, "within", lambda *given, **named: arrived.wait(60) and search(*given, **named)
    )
    yield arrived
    arrived.set()


@posix_only
def test_a_download_has_a_bar_in_a_terminal(downloading, spawn, terminal):
    process = spawn("search", "mooring", stderr=terminal.device)
    terminal.wait_for(b"42%")
    downloading.set()
    assert process.communicate(timeout=60)[0].startswith(b"1. boats/mooring.md")
    assert b"Downloading maker/[small]" in terminal.shown


def test_a_download_is_one_plain_line_elsewhere(downloading, spawn):
    process = spawn("search", "mooring")
    assert process.stderr.readline().strip() == b"Downloading maker/[small] (once)"
    downloading.set()
    assert process.communicate(timeout=60)[1] == b""


@posix_only
def test_ingest_has_a_bar_in_a_terminal(app, spawn, notes, terminal):
    process = spawn("ingest", notes, stderr=terminal.device)
    terminal.wait_for(b"Adding bees.txt")
    assert process.communicate(timeout=60)[0].count(b"ready") == 2


@posix_only
def test_ctrl_c_ends_the_providers_request_without_a_traceback(shared, spawn, wire):
    wire.reply("It begins", ending="hang")
    process = spawn(*ASK, preexec_fn=heed_ctrl_c)
    eventually(lambda: wire.requests)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1] == b"rag: Interrupted.\n"
    assert process.returncode == 130
    assert wire.disconnected.wait(30)


@posix_only
def test_ctrl_c_does_not_wait_for_a_download(spawn, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        silent_hub.settimeout(120)
        variables = {
            "HF_ENDPOINT": f"http://127.0.0.1:{silent_hub.getsockname()[1]}",
            "RAG_CACHE_DIR": str(tmp_path / "empty"),
        }
        process = spawn("doctor", env=variables, preexec_fn=heed_ctrl_c)
        with silent_hub.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert b"Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 130


@posix_only
def test_stopping_the_app_during_an_answer_is_quiet_there_and_reported_here(rag, spawn, wire, notes):
    server = spawn(
        "serve", "--port", 0, "--no-browser", env=wire.environment("openai"), preexec_fn=heed_ctrl_c
    )
    assert server.stdout.readline().startswith(b"Footnote is at")
    assert rag("ingest", notes).code == 0
    wire.reply("It begins", ending="hang")
    asking = spawn(*ASK)
    eventually(lambda: wire.requests)
    server.send_signal(signal.SIGINT)
    assert asking.communicate(timeout=60)[1] == b"rag: Footnote stopped before the answer was finished.\n"
    assert b"Traceback" not in server.communicate(timeout=60)[1]
    assert (asking.returncode, server.returncode) == (1, 0)


def test_a_console_that_lacks_the_characters_still_gets_the_answer(shared, spawn, wire):
    wire.reply("Café 日本 [1].")
    out, err = spawn(*ASK, env={"PYTHONIOENCODING": "cp1252"}).communicate(timeout=60)
    assert out.startswith(b"Caf\xe9 \\u65e5\\u672c")
    assert err == b""


def test_a_closed_pipe_is_no_failure(shared, spawn):
    reading, writing = os.pipe()
    os.close(reading)
    process = spawn("search", "mooring", stdout=writing)
    os.close(writing)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 0)


def test_through_the_app_a_command_loads_no_heavy_library_and_uses_no_proxy(shared, spawn, wire):
    proxy = {"HTTP_PROXY": wire.url, "http_proxy": wire.url, "NO_PROXY": "", "no_proxy": ""}
    out, err = spawn("ask", "mooring?", python=["-X", "importtime"], env=proxy).communicate(timeout=60)
    imported = {line.split()[-1].split(".")[0] for line in err.decode().splitlines()}
    assert b"$12" in out and "httpx" in imported
    assert not imported & {"llama_index", "onnxruntime", "sqlalchemy", "fastapi", "gradio", "numpy"}
    assert wire.calls == []
