"""Names that are taken, files that are too large, and a disk without room."""

import errno
import io
import os
import shutil
import tempfile
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from rag.errors import ReadError
from rag.library.uploads import MB
from rag.reading import formats
from rag.types import LOCAL_USER
from storage.documents import DocumentStore
from storage.errors import StorageError
from storage.index.shards import SPARE_BYTES
from storage.originals import Originals, hashes_in
from tests.support.waiting import eventually
from ui.api.app import create_api

A, B, C = b"Ferries sail at six.", b"Ferries sail at ten.", b"Bees swarm in May."


@pytest.fixture
def http(services):
    with TestClient(create_api(services), "http://localhost") as client:
        yield client


def post(http, *files, **form):
    return http.post("/rag/documents", files=[("files", file) for file in files], data=form)


def told(reply, *fields):
    assert reply.status_code == 202
    return [tuple(each[field] for field in fields) for each in reply.json()["documents"]]


def stored(services):
    """Also checks that no other file is kept."""
    library, folder = services.library, services.folder.originals
    eventually(lambda: not library.queue_depth())
    records = library.scope(LOCAL_USER, None)
    eventually(lambda: hashes_in(folder) == {each.sha256 for each in records}, 20)
    return {each.name: library.original(LOCAL_USER, each.id)[0].read_bytes() for each in records}


def no_room(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_taken_name_is_replaced_kept_or_refused_and_the_reply_says_which(http, services):
    replacing = post(http, ("a.txt", B), ("a.txt", B), ("a.txt", A))
    assert told(replacing, "replaced") == [(False,), (False,), (True,)]

    refusing = post(http, ("a.txt", A), ("a.txt", B), ("c.txt", C), ("c.txt", B), if_exists="refuse")
    assert [(bool(id), taken) for id, taken in told(refusing, "id", "name_taken")] == [
        (True, False),
        (False, True),
    ] * 2

    keeping = post(http, *(("a.txt", data) for data in (A, B, C, B)), if_exists="keep_both")
    assert told(keeping, "name") == [("a.txt",), ("a (2).txt",), ("a (3).txt",), ("a (2).txt",)]
    assert post(http, ("a.txt", B), if_exists="merge").status_code == 422
    assert stored(services) == {"a.txt": A, "a (2).txt": B, "a (3).txt": C, "c.txt": C}


def test_a_file_over_the_limit_is_not_stored_and_replaces_nothing(http, services, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", len(C))
    _, (id, error) = told(post(http, ("c.txt", C), ("c.txt", A)), "id", "error")
    assert id == "" and "larger than the limit" in error
    with pytest.raises(ReadError, match="larger than the limit"):
        services.library.add(LOCAL_USER, "piped.txt", SimpleNamespace(read=io.BytesIO(A).read))
    assert stored(services) == {"c.txt": C}


def test_an_upload_that_cannot_fit_is_refused_whole_and_a_full_disk_is_not_ready(http, services, monkeypatch):
    disk = SimpleNamespace(free=SPARE_BYTES + MB // 2)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    refused = post(http, ("a.txt", A), ("large.txt", B * (MB // len(B))))
    assert (refused.status_code, "is too full" in refused.text, stored(services)) == (503, True, {})
    eventually(lambda: http.get("/readyz").status_code == 200)

    disk.free = MB
    reply = http.get("/readyz")
    assert reply.status_code == 503 and "is too full" in reply.json()["checks"]["disk"]
    disk.free = 1000 * MB
    monkeypatch.setattr(os, "fsync", no_room)  # a quota, which the free space does not show
    assert "No space left" in http.get("/readyz").json()["checks"]["disk"]


def test_a_full_temporary_folder_is_not_blamed_on_the_request(http, monkeypatch):
    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "write", no_room)
    refused = post(http, ("a.txt", A))
    assert refused.status_code == 503 and "temporary folder (TMPDIR): No space left" in refused.text


@pytest.mark.parametrize(("owner", "step"), [(Originals, "keep"), (DocumentStore, "put")])
def test_a_disk_that_fills_during_an_upload_is_reported_file_by_file(
    http, services, monkeypatch, owner, step
):
    room = [getattr(owner, step)]

    def once(*given):
        if not room:
            raise StorageError("The disk is full.")
        return room.pop()(*given)

    def not_for_all(*_):
        raise StorageError("The disk is full.")

    monkeypatch.setattr(
        owner, step, lambda *given: (not_for_all if owner is Originals and len(given) > 2 else once)(*given)
    )
    monkeypatch.setattr(DocumentStore, "put_all", not_for_all)
    assert told(post(http, ("a.txt", A), ("b.txt", B)), "error") == [(None,), ("The disk is full.",)]
    assert post(http, ("c.txt", C)).status_code == 503
    assert stored(services) == {"a.txt": A}
