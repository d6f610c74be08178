"""Readers that die, disks that fill, and stores that are damaged."""

import errno
import io
import os
import shutil
import sqlite3
import stat
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from sqlalchemy import event

from rag.errors import ReadError
from rag.library.ingestion import cleanup, queue, workers
from rag.reading.blocks import Block, Reading
from rag.reading.worker import ReaderProcess
from rag.services import Services
from rag.types import LOCAL_USER
from storage import sqlite
from storage.catalog import Catalog
from storage.contents import ContentStore
from storage.documents import DocumentStore
from storage.errors import FolderInUse, StorageError
from storage.originals import Originals
from tests.support.asking import passages_for
from tests.support.waiting import eventually, settled

FERRY = "The ferry leaves at noon."


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(workers, "FIRST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(workers, "LAST_RETRY_SECONDS", 0.2)
    monkeypatch.setattr(cleanup, "LOOK_SECONDS", 0.05)
    monkeypatch.setattr(cleanup, "RETRY_SECONDS", 0.05)


@pytest.fixture
def _plain_reader(monkeypatch):
    monkeypatch.setattr(ReaderProcess, "start", lambda _: None)
    monkeypatch.setattr(ReaderProcess, "read", lambda _, path, *rest: Reading([Block(path.read_text())]))


plain = pytest.mark.usefixtures("_plain_reader")


def put(services, text=FERRY, name="ferry.txt"):
    return services.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id


def held_up(services, document_id):
    document = eventually(lambda: (now := services.library.document(LOCAL_USER, document_id)).error and now)
    assert document.status != "failed"
    return document.error


def texts(services, query="ferry"):
    services.indexer.changed()
    return [passage.text for passage in passages_for(services, query)]


def no_room(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(("crashes", "status"), [(2, "ready"), (3, "failed")])
def test_only_a_file_that_crashes_its_reader_every_time_is_given_up(
    settings, encoders, monkeypatch, crashes, status
):
    names, read = ["crash"] * crashes, ReaderProcess.read
    monkeypatch.setattr(
        queue, "ReaderProcess", partial(ReaderProcess, reader="tests.support.faulty_reader:read")
    )
    monkeypatch.setattr(
        ReaderProcess,
        "read",
        lambda self, path, _, *rest: read(self, path, names.pop() if names else "", *rest),
    )
    with Services(settings, encoders) as services:
        document = settled(services, put(services))
    assert (document.status, names) == (status, [])
    assert status == "ready" or ("crashed on this file" in document.error and "3 times" in document.error)


def test_a_reader_that_could_not_start_is_tried_again():
    with (
        closing(ReaderProcess(reader="no_such_module:read")) as reader,
        pytest.raises(ReadError, match="3 times"),
    ):
        workers.persistently(lambda: reader.read(Path("a"), "a", lambda _: None))


@plain
def test_servers_that_die_while_reading_do_not_count_against_the_file(settings, encoders, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(workers.QueueWorker, "start", lambda _: None)
        for _ in range(workers.ATTEMPTS + 1):
            with (
                Services(settings, encoders) as services,
                closing(Catalog(services.folder.catalog)) as catalog,
            ):
                document_id = put(services)
                with catalog.contents.claim("queued") as job:
                    assert catalog.contents.advance(job.content_id, job.status, "reading")
    with Services(settings, encoders) as services:
        assert settled(services, document_id).status == "ready"


@plain
def test_a_file_and_its_folder_are_on_the_disk_before_the_catalog_names_it(services, monkeypatch):
    steps, fsync, record = [], os.fsync, DocumentStore.put

    def synced(handle):
        steps.append("folder" if stat.S_ISDIR(os.fstat(handle).st_mode) else "file")
        fsync(handle)

    monkeypatch.setattr(os, "fsync", synced)
    monkeypatch.setattr(
        DocumentStore, "put", lambda *arguments: steps.append("catalog") or record(*arguments)
    )
    put(services)
    assert steps[:3] == ["file", "folder", "catalog"]


@plain
@pytest.mark.parametrize("step", ["tempfile.mkstemp", "os.fsync", "pathlib.Path.replace"])
def test_an_upload_to_a_full_disk_is_refused_and_the_old_version_stays(services, add, monkeypatch, step):
    add("ferry.txt", FERRY)
    with monkeypatch.context() as patch:
        patch.setattr(step, no_room)
        with pytest.raises(StorageError, match=r"could not be stored.*No space left"):
            put(services, "The ferry leaves at one.")
    assert texts(services) == [FERRY] and len(list(services.folder.originals.iterdir())) == 1
    assert add("ferry.txt", "The ferry leaves at one.").status == "ready"


@plain
def test_a_full_catalog_holds_the_work_up(settings, encoders, monkeypatch):
    limit, engines, make = SimpleNamespace(pages=2**30), [], sqlite.create_engine
    monkeypatch.setattr(sqlite, "create_engine", lambda *a, **o: engines.append(make(*a, **o)) or engines[-1])
    monkeypatch.setattr(ReaderProcess, "read", lambda *_: Reading([Block(FERRY + " " * 50_000)]))
    with Services(settings, encoders) as services:
        event.listen(
            engines[0],
            "checkout",
            lambda raw, *_: raw.execute(f"PRAGMA max_page_count={limit.pages}").fetchall(),
        )
        limit.pages = 1  # SQLite takes it as the present size
        document_id = put(services)
        assert "disk is full" in held_up(services, document_id)
        limit.pages = 2**30
        assert settled(services, document_id).status == "ready"


@plain
def test_a_disk_too_full_for_the_index_leaves_search_and_delete_working(services, add, monkeypatch):
    add("ferry.txt", FERRY)
    spare = add("spare.txt", "Nobody needs this.")
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
        document_id = put(services, "The crane lifts nine tonnes.", "crane.txt")
        assert "is full" in held_up(services, document_id)
        services.library.remove(LOCAL_USER, spare.id)
        assert texts(services) == [FERRY]
    assert settled(services, document_id).status == "ready"
    assert "crane" in texts(services, "crane")[0]


@plain
def test_a_reader_that_finds_the_disk_full_does_not_fail_its_file(services, monkeypatch):
    def full(*_):
        raise ReadError(f"The reader failed on this file (OSError: {os.strerror(errno.ENOSPC)}).")

    with monkeypatch.context() as patch:
        patch.setattr(ReaderProcess, "read", full)
        document_id = put(services)
        assert "is full" in held_up(services, document_id)
    assert settled(services, document_id).status == "ready"


@plain
def test_a_file_is_not_stuck_when_the_catalog_fails_while_it_is_read(services, monkeypatch):
    def down(*_, **__):
        raise StorageError("The catalog is down.")

    with monkeypatch.context() as patch:
        patch.setattr(
            ReaderProcess, "read", lambda *_: patch.setattr(ContentStore, "advance", down) or down()
        )
        document_id = put(services)
        assert held_up(services, document_id) == "The catalog is down."
        assert services.library.document(LOCAL_USER, document_id).status == "reading"
    assert settled(services, document_id).status == "ready"


@plain
def test_a_delete_that_was_cut_short_is_finished(services, add, monkeypatch):
    document = add("ferry.txt", FERRY)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "unlink", no_room)
        with pytest.raises(StorageError, match="could not be deleted"):
            services.library.remove(LOCAL_USER, document.id)
    eventually(lambda: not list(services.folder.originals.iterdir()))
    assert services.indexer.index().counts() == {}


@plain
def test_deleted_text_leaves_the_log_once_a_long_read_is_over(services, add, monkeypatch):
    def on_disk():
        return any(b"xylophone" in path.read_bytes() for path in services.folder.root.glob("catalog.sqlite*"))

    monkeypatch.setattr(sqlite, "ERASE_MILLISECONDS", 1)
    document = add("code.txt", "The code is xylophone.")
    with closing(sqlite3.connect(services.folder.catalog, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM passages").fetchall()
        services.library.remove(LOCAL_USER, document.id)
        assert on_disk()
    eventually(lambda: not on_disk())


@plain
def test_an_index_that_is_deleted_under_the_server_is_rebuilt(services, add):
    add("ferry.txt", FERRY)
    shutil.rmtree(services.folder.index)
    assert add("crane.txt", "The crane lifts nine tonnes.").status == "ready"
    assert list(services.indexer.index().counts().values()) == [(1, 1), (1, 1)]
    assert texts(services)[0] == FERRY


@plain
def test_a_lost_catalog_does_not_cost_the_files(settings, encoders, services, add):
    add("ferry.txt", FERRY)
    services.close()
    services.folder.catalog.unlink()
    for _ in range(2):
        with pytest.raises(StorageError, match="missing or empty"):
            Services(settings, encoders)
    assert [path.read_text() for path in services.folder.originals.iterdir()] == [FERRY]


@plain
def test_a_second_server_is_refused_and_disturbs_no_upload(settings, encoders, services):
    with Originals(services.folder.originals).receive(io.BytesIO(b"on its way")) as received:
        with pytest.raises(FolderInUse, match="already running"):
            Services(settings, encoders)
        assert received.path.exists()


@plain
def test_each_stage_is_timed(services, add):
    add("ferry.txt", FERRY)
    for name in ("read", "chunk", "index", "embed"):
        assert (
            services.metrics.registry.get_sample_value("footnote_stage_seconds_count", {"stage": name}) == 1
        )
