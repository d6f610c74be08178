"""Several processes on one library. `Services` objects stand for them where the index is needed."""

import io
import os
import signal
import subprocess
import sys
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from types import SimpleNamespace

import pytest

from rag.errors import InvalidInput, Unavailable
from rag.library.ingestion import cleanup, pipeline, workers
from rag.reading.worker import ReaderProcess
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage.catalog import Catalog
from storage.errors import StorageError
from storage.originals import Originals
from tests.support.asking import passages_for
from tests.support.server import ROOT
from tests.support.waiting import eventually, settled
from ui.cli import servers

pytestmark = pytest.mark.filterwarnings("ignore:.*[Ll]ocal (mode|Qdrant)")

FERRY = "The ferry leaves at noon."


@pytest.fixture
def join(start, url):
    return partial(start, database_url=url)


@pytest.fixture
def onlooker(join, monkeypatch):
    """A process that takes no jobs, and learns of a change only when it is asked something."""
    with monkeypatch.context() as patch:
        patch.setattr(workers.QueueWorker, "start", lambda _: None)
        patch.setattr(cleanup.Cleaner, "start", lambda _: None)
        return join()


@pytest.fixture
def claimer(url):
    with ExitStack() as running:

        def claimer():
            command = [sys.executable, "-m", "tests.servers.claimer", url]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
            process = running.enter_context(subprocess.Popen(command, cwd=ROOT, **pipes))
            running.callback(process.kill)
            return process

        yield claimer


def queue_jobs(catalog, count):
    catalog.users.ensure("owner")
    collection = catalog.collections.ensure("owner", "All")
    for number in range(count):
        catalog.documents.put(collection, f"{number}.txt", f"{number:064}", 1)


def test_processes_that_start_together_take_each_job_once(url, claimer):
    processes = [claimer(), claimer()]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 2
    with closing(Catalog(url)) as catalog:
        queue_jobs(catalog, 30)
    for process in processes:
        process.stdin.write("work\n")
    taken = [int(line) for process in processes for line in process.stdout]
    assert sorted(taken) == list(range(1, 31))


def test_a_group_of_small_files_is_one_process_s_and_leaves_work_for_others(url):
    with closing(Catalog(url)) as one, closing(Catalog(url)) as other, ExitStack() as held:
        queue_jobs(one, 12)
        groups = []
        for contents in (one.contents, other.contents):
            jobs = held.enter_context(contents.claim_group(held.enter_context(contents.claim("queued"))))
            groups.append([job.content_id for job in jobs])
    assert groups == [[1, 2, 3], [4, 5]]


def test_small_files_questions_and_the_pace_are_shared(onlooker, join, put):
    ids = [put(onlooker, f"Ferry {number} leaves.", f"{number}.txt") for number in range(13)]
    asked = onlooker.library.scope(LOCAL_USER, None, ["9.txt"])
    onlooker.library.hurry(asked)
    assert onlooker.library.seconds_left({"queued": 1}) is None
    with join() as other:
        assert other.indexer.priorities.contents() == [asked[0].content_id]
        assert {settled(other, each).status for each in ids} == {"ready"}
    put(onlooker, FERRY)
    assert onlooker.library.seconds_left({"queued": 1}) > 0


def test_a_job_is_taken_over_when_its_worker_is_killed(onlooker, join, claimer, put, texts):
    first = put(onlooker, FERRY)
    process = claimer()
    process.stdin.write("hang\n")
    assert [process.stdout.readline(), process.stdout.readline()] == ["ready\n", "1\n"]
    join()
    assert settled(onlooker, put(onlooker, "The crane is red.", "crane.txt")).status == "ready"
    assert onlooker.library.document(LOCAL_USER, first).activity == "Reading"
    process.kill()
    assert settled(onlooker, first).status == "ready" and texts(onlooker)[0] == FERRY


def test_a_worker_that_has_lost_its_claim_cannot_write(postgres, url):
    with closing(Catalog(url)) as catalog:
        queue_jobs(catalog, 1)
        with catalog.contents.claim("queued") as job:
            postgres.run("SELECT pg_terminate_backend(pid, 9000) FROM pg_locks WHERE locktype = 'advisory'")
            for _ in range(2):
                with pytest.raises(StorageError, match="cannot be used"):
                    catalog.contents.fail(job.content_id, "Too late.")
        with catalog.contents.claim("queued") as again:
            assert again == job


def test_each_process_sees_the_changes_of_the_others(onlooker, join, put, texts):
    other = join()
    assert onlooker.library.documents(LOCAL_USER) == []
    document = settled(other, put(other, FERRY))
    assert texts(onlooker) == [FERRY]
    settled(other, put(other, "The ferry leaves at one."))
    assert texts(onlooker) == ["The ferry leaves at one."]
    other.library.remove(LOCAL_USER, document.id)
    assert texts(onlooker) == onlooker.library.documents(LOCAL_USER) == []


def test_a_remembered_search_does_not_outlast_new_passages(onlooker, join, put, texts):
    with join() as other:
        document = settled(
            other, put(other, " ".join(f"Ferry {n} leaves from the north quay." for n in range(9)))
        )
    assert max(map(len, texts(onlooker))) > 100
    before = {passage.id for passage in passages_for(onlooker, "ferry")}
    other = join(chunk_size=100)
    assert other.library.reindex(LOCAL_USER) == 1
    settled(other, document.id)
    after = {passage.id for passage in passages_for(onlooker, "ferry")}
    assert after and not after & before


def test_an_idle_process_drops_what_it_remembers_of_a_deleted_file(onlooker, join, put):
    other, told = join(), threading.Event()
    document = settled(other, put(other, FERRY))
    other.indexer.keep_up()
    other.indexer.on_change(told.set)
    onlooker.library.remove(LOCAL_USER, document.id)
    assert told.wait(60)


def test_many_changes_through_two_processes_leave_one_whole_library(join, put):
    processes = [join(), join()]

    def churn(number):
        services, other = processes[number % 2], processes[1 - number % 2]
        other.library.remove(LOCAL_USER, put(services, "The same bytes for all.", f"{number}.tmp"))
        put(other, "The same bytes for all.", f"{number}.txt")
        return put(services, f"Berth {number} is free.", f"{number}.txt")

    with ThreadPoolExecutor(4) as pool:
        documents = [settled(processes[0], each) for each in pool.map(churn, range(8))]
    assert {document.status for document in documents} == {"ready"}
    stored = processes[0].folder.originals
    eventually(lambda: {path.name for path in stored.iterdir()} == {each.version for each in documents})
    eventually(lambda: list(processes[1].indexer.index().counts().values()) == [(1, 1)] * 8)


def test_two_workers_share_the_files_and_repeat_nothing(onlooker, join, put, reads, qdrant, monkeypatch):
    read, readers = ReaderProcess.read, set()

    def read_in_company(reader, *given):
        readers.add(reader)
        eventually(lambda: len(readers) > 1)
        return read(reader, *given)

    monkeypatch.setattr(ReaderProcess, "read", read_in_company)
    for services in (join(), join()):
        services.indexer.index()
    names = [f"{number}.txt" for number in range(8)]
    added = [put(onlooker, FERRY, names[0])]
    eventually(lambda: readers)
    added += [put(onlooker, f"The crane is in {name}.", name) for name in names[1:]]
    assert {settled(onlooker, each).status for each in added} == {"ready"}
    sent = [(point.id, len(point.vector)) for (_, points), _ in qdrant.sent("upsert") for point in points]
    assert sorted(reads) == names and len(sent) == len(set(sent)) and len(dict(sent)) == 8


def test_a_process_that_starts_spares_the_work_of_the_others(onlooker, join, put, monkeypatch):
    embedding, gate, embed = threading.Event(), threading.Event(), pipeline.Pipeline.embed
    monkeypatch.setattr(
        pipeline.Pipeline, "embed", lambda *given: (embed(*given), embedding.set(), gate.wait(60))[0]
    )
    abandoned = onlooker.folder.originals / ".footnote-abandon_.part"
    abandoned.touch()
    os.utime(abandoned, (0, 0))
    with Originals(onlooker.folder.originals).receive(io.BytesIO(b"on its way")) as received:
        join()
        assert received.path.exists() and not abandoned.exists()
    document_id = put(onlooker, FERRY)
    assert embedding.wait(60)
    threading.Timer(0.5, gate.set).start()
    index = onlooker.indexer.index()  # it finds a vector that the catalog does not have yet
    settled(onlooker, document_id)
    assert list(index.counts().values()) == [(1, 1)]


def test_processes_with_different_settings_do_not_drop_each_others_index_in_turn(onlooker, join, put, texts):
    onlooker.indexer.index()
    other = join(qdrant_shards=2)
    settled(other, put(other, FERRY))
    with pytest.raises(StorageError, match="lost the index"):
        texts(onlooker)
    with pytest.raises(Unavailable, match="same settings"):
        texts(onlooker)
    assert texts(other) == [FERRY]


def test_the_worker_command_works_until_it_is_stopped(onlooker, put, monkeypatch, capsys):
    document_id = put(onlooker, FERRY)

    def wait():
        assert settled(onlooker, document_id).status == "ready"
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(servers, "threading", SimpleNamespace(Event=lambda: SimpleNamespace(wait=wait)))
    monkeypatch.setattr("rag.services.Encoders", lambda _: onlooker.encoders)
    handler = signal.getsignal(signal.SIGTERM)
    try:
        assert servers.worker(onlooker.settings, Namespace()) == 0
    finally:
        signal.signal(signal.SIGTERM, handler)
    assert "The worker is ready" in capsys.readouterr().out


def test_a_worker_needs_both_servers(tmp_path):
    with pytest.raises(InvalidInput, match="DATABASE_URL and QDRANT_URL"):
        servers.worker(Settings(data_dir=tmp_path), Namespace())
