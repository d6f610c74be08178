import io
import json
import socket
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from rag.errors import Unavailable
from rag.library.uploads import Busy
from rag.reading.formats import MAX_FILE_BYTES
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.waiting import eventually, settled
from ui.api.middleware import MAX_REQUEST_MB, MB

FORM = "multipart/form-data; boundary=edge"
QUESTION = {"question": "When does the ferry leave?"}


@pytest.fixture
def settings(tmp_path, wire):
    limits = {"max_answers": 2, "max_queued_files": 2, "max_upload_mb": MAX_REQUEST_MB + 2}
    return Settings(data_dir=tmp_path / "data", **wire.settings("ollama"), **limits)


def announce_only(url, path, size):
    """Sends the headers and none of the body. Gives the status and the error."""
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
        headers = f"Host: localhost\r\nContent-Type: {FORM}\r\nContent-Length: {size}\r\nConnection: close"
        connection.sendall(f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    return int(head.split()[1]), json.loads(body)["error"]


def chunked_file(megabytes):
    yield b'--edge\r\nContent-Disposition: form-data; name="files"; filename="blank.bin"\r\n\r\n'
    yield from [bytes(MB)] * megabytes
    yield b"\r\n--edge--\r\n"


def test_a_request_is_refused_by_its_declared_size(url):
    for path, megabytes in (("/rag/query", 16), ("/rag/documents", 18), ("/rag/eval/files", 18)):
        status, error = announce_only(url, path, megabytes * MB + 1)
        assert (status, error["type"]) == (413, "request_too_large")
        assert f"limit of {megabytes} MB" in error["message"]


def test_a_chunked_body_is_cut_off_at_the_limit_and_nothing_is_kept(http):
    for path, kind, megabytes in (("/rag/query", "application/json", 16), ("/rag/documents", FORM, 18)):
        refused = http.post(path, content=chunked_file(megabytes), headers={"content-type": kind})
        assert (refused.status_code, refused.json()["error"]["type"]) == (413, "request_too_large")
    assert http.get("/rag/documents").json() == {"documents": []}
    accepted = http.post("/rag/documents", content=chunked_file(17), headers={"content-type": FORM})
    assert accepted.status_code == 202


def test_a_full_queue_refuses_an_upload_until_it_has_room(url, services, monkeypatch):
    def upload(n):
        return services.library.add(LOCAL_USER, f"{n}.txt", io.BytesIO(b"Ferry %d leaves at nine." % n))

    def down():
        raise Unavailable("The embedder is down.")

    with monkeypatch.context() as outage:
        outage.setattr(services.encoders, "embedder", down)
        waiting = [upload(1), upload(2)]
        status, error = announce_only(url, "/rag/documents", 1000)
        assert (status, error["type"]) == (503, "busy") and "MAX_QUEUED_FILES" in error["message"]
        with pytest.raises(Busy):
            upload(3)
    assert [settled(services, document.id).status for document in waiting] == ["ready", "ready"]
    assert settled(services, upload(3).id).status == "ready"


def test_a_question_past_the_limit_is_refused_and_a_stopped_one_makes_room(http, add, wire):
    add("ferry.txt", "The ferry leaves at nine.")
    with ExitStack() as streams:
        for _ in range(2):
            wire.reply(["The ferry", threading.Event()])
            streams.enter_context(http.stream("POST", "/rag/stream", json=QUESTION))
        eventually(lambda: len(wire.requests) == 2)
        for route in ("/rag/query", "/rag/stream"):
            refused = http.post(route, json=QUESTION)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
            assert "2 at once (MAX_ANSWERS)" in refused.json()["error"]["message"]
        assert len(http.get("/rag/conversations").json()["conversations"]) == 2
    eventually(lambda: 'footnote_answers_total{outcome="stopped"} 2.0' in http.get("/metrics").text, 30)
    too_long = http.post("/rag/query", json={"question": "a" * 10_001})
    assert too_long.status_code == 400 and "10,000" in too_long.text
    assert [http.post("/rag/query", json=QUESTION).status_code for _ in range(3)] == [200] * 3


def test_the_defaults_admit_the_largest_file_and_a_large_folder():
    assert Settings().max_upload_mb * MB > MAX_FILE_BYTES
    assert Settings().max_queued_files >= 5000
