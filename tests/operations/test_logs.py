import errno
import json
import logging
import sys
import threading
import traceback
import warnings

import httpx
import pytest

from rag.characters import Public
from rag.ops.logs import WITHHELD, private_log
from tests.support.wire import KEY

SECRET = "Zanzibar pays 98765"
ours, library = logging.getLogger("rag.example"), logging.getLogger("somebody.else")


def entries(capsys):
    written = capsys.readouterr().err
    assert not [private for private in ("Zanzibar", "98765", KEY) if private in written]
    return [json.loads(line) for line in written.splitlines()]


def fail():
    try:
        raise OSError(errno.ENOSPC, SECRET, SECRET)
    except OSError as cause:
        error = ExceptionGroup(SECRET, [KeyError(SECRET)])
        error.add_note(SECRET)
        raise error from cause


def test_a_line_has_our_numbers_and_public_words_and_hides_the_rest(capsys):
    values = {"pages": 3, "kind": Public("pdf"), "name": SECRET}
    with private_log("auto", lasting=True):
        ours.info("Read %(pages)d pages of the %(kind)s %(name)s", values)
        ours.warning("%s is down: %s", Public(f"postgresql://me:{KEY}@db/x"), ValueError(SECRET))
    read, down = entries(capsys)
    assert read["message"] == "Read 3 pages of the pdf [hidden]"
    assert read["fields"] == {"pages": 3, "kind": "pdf", "name": "[hidden]"}
    assert (read["level"], read["logger"]) == ("info", "rag.example")
    assert read["at"].startswith("operations/test_logs.py:")
    assert down["message"] == "postgresql://db/x is down: ValueError"


@pytest.mark.parametrize("logger", [ours, library])
def test_a_message_that_was_put_together_is_withheld(capsys, logger):
    with private_log("json", lasting=False):
        logger.warning(f"Cannot parse {SECRET}")
        logger.warning(ValueError(SECRET))
        logger.warning("Cannot parse %r", {SECRET: SECRET})
    assert [entry["message"] for entry in entries(capsys)] == [WITHHELD, WITHHELD, "Cannot parse '[hidden]'"]


def test_a_librarys_numbers_and_names_are_hidden_too(capsys):
    with private_log("json", lasting=False):
        library.warning("Bad cell %d", 98765)
        library.warning("Bad row %(cell)s", {"cell": 98765, SECRET: 1})
    assert [entry["message"] for entry in entries(capsys)] == ["Bad cell %d", "Bad row [hidden]"]


def test_an_exception_is_its_types_and_places(capsys):
    with private_log("json", lasting=False):
        try:
            fail()
        except ExceptionGroup:
            library.exception("It broke")
    (entry,) = entries(capsys)
    kinds = [error["type"] for error in entry["errors"]]
    assert kinds == ["ExceptionGroup", "KeyError", "OSError (No space left on device)"]
    assert entry["errors"][0]["stack"][-1].endswith(" fail")


def test_what_bypasses_logging_is_withheld(capsys):
    with private_log("json", lasting=True):
        thread = threading.Thread(target=fail)
        thread.start()
        thread.join()
        warnings.showwarning(SECRET, UserWarning, "reader.py", 7)
        try:
            fail()
        except ExceptionGroup:
            traceback.print_exc()  # as Gradio does
    uncaught, warned, printed, *_ = entries(capsys)
    assert uncaught["errors"][0]["type"] == printed["errors"][0]["type"] == "ExceptionGroup"
    assert warned["message"] == "UserWarning at reader.py:7"


def test_a_terminal_gets_text_and_all_is_put_back(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    before = sys.stderr, threading.excepthook, list(logging.root.handlers)
    with private_log("auto", lasting=True):
        ours.error("Content %s failed", 4, exc_info=ValueError(SECRET))
    first, second = capsys.readouterr().err.splitlines()
    assert (first[9:], second) == ("error   Content 4 failed", "  ValueError")
    assert (sys.stderr, threading.excepthook, logging.root.handlers) == before


def test_a_failure_that_quotes_a_document_reaches_neither_log_nor_caller(
    http, services, add, wire, capsys, monkeypatch
):
    document = add("Zanzibar.txt", f"{SECRET} a year for the lease.")
    question = {"question": "What does Zanzibar pay for the lease?"}

    def quote(*_arguments, **_options):
        raise ValueError(f"Cannot handle {SECRET}")

    with private_log("json", lasting=True):
        assert http.post("/rag/query", json=question).status_code == 200
        wire.fail(400, f"Cannot handle {SECRET} with {KEY}")
        assert http.post("/rag/query", json=question).status_code == 502
        monkeypatch.setattr(services.library, "passages", quote)
        monkeypatch.setattr(services.search, "within", quote)
        broken = [http.post("/rag/query", json=question), http.get(f"/rag/documents/{document.id}/passages")]
        # uvicorn logs after it has replied, and before it takes another request.
        httpx.get(http.base_url.join("/healthz"), trust_env=False)
    assert [(reply.status_code, "Zanzibar" in reply.text) for reply in broken] == [(500, False)] * 2
    logged = entries(capsys)
    assert logged[0]["fields"]["outcome"] == "answered"
    failures = [entry for entry in logged if "errors" in entry]
    assert {entry["logger"] for entry in failures} == {"rag.events", "uvicorn.error"}
    assert all(entry["errors"][0]["stack"][-1].endswith(" quote") for entry in failures)
