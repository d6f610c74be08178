"""Small files share their writes, questions set the order, and the time that is left is measured."""

import io
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from rag.errors import ReadError
from rag.library.ingestion import pace, queue, sampling, workers
from rag.library.ingestion.pipeline import Pipeline
from rag.library.intake import from_stream
from rag.reading.worker import ReaderProcess
from rag.services import Services
from rag.text.wording import time_left
from rag.types import LOCAL_USER
from storage.database import Database
from storage.passages import PassageStore
from tests.support.asking import ask, passages_for
from tests.support.files import zipped
from ui.api.app import create_api

NOTES = {f"{number}.md": f"# Ferry {number}\n\nIt leaves from quay {number}.".encode() for number in range(6)}


class Killed(BaseException):
    pass


@pytest.fixture
def start(settings, encoders, monkeypatch):
    """The test does the workers' turns itself."""
    monkeypatch.setattr(workers.QueueWorker, "start", lambda _: None)
    return partial(Services, settings, encoders)


@pytest.fixture
def services(start):
    with start() as opened:
        yield opened


def put(services, files):
    incoming = [from_stream(name, io.BytesIO(data)) for name, data in files.items()]
    return services.library.add_all(LOCAL_USER, incoming)


def work(services, *stages):
    for stage in stages or ("_reading", "_embedding"):
        while getattr(services.library._queue, stage).take():
            pass


def states(services):
    return {each.name: each.status for each in services.library.documents(LOCAL_USER)}


def described(services, document):
    passages = services.library.passages(LOCAL_USER, document.id)
    found = services.library.document(LOCAL_USER, document.id)
    texts = [each.model_dump(exclude={"id", "document_id"}) for each in passages]
    return found.model_dump(exclude={"id", "added_at"}), texts


def test_many_notes_take_the_writes_of_few_and_end_as_they_would_alone(services, monkeypatch):
    writes, write = [], Database.write
    monkeypatch.setattr(Database, "write", lambda *given, **named: writes.append(1) or write(*given, **named))
    counts = []
    for files in ({"a.txt": b"One.", "b.txt": b"Two."}, {"c.txt": b"Three.", "d.txt": b"Four."}, NOTES):
        writes.clear()
        added = put(services, files)
        work(services)
        counts.append(len(writes))
    assert counts[2] == counts[1]
    assert passages_for(services, "quay 4")[0].document == "4.md"
    together = described(services, added[0])
    services.library.remove(LOCAL_USER, added[0].id)
    (alone,) = put(services, {"0.md": NOTES["0.md"]})
    work(services)
    assert described(services, alone) == together and together[0]["status"] == "ready"


def test_a_bad_file_fails_alone_and_an_archive_leaves_the_group(services, monkeypatch):
    put(services, {"old.txt": zipped({"gone.txt": "It goes with its archive."})})
    work(services)
    embed = Pipeline.embed

    def choosy(pipeline, nodes, index):
        if any("Poison" in node.text for node in nodes):
            raise ValueError
        return embed(pipeline, nodes, index)

    monkeypatch.setattr(Pipeline, "embed", choosy)
    files = {"empty.txt": b"", "a.zip": zipped({"in.txt": "Inside."}), "old.txt": b"Plain.", "": b"No name."}
    added = put(services, NOTES | files | {"poison.txt": b"Poison."})
    assert [isinstance(each, Exception) for each in added] == [False] * 9 + [True, False]
    work(services)
    ready = dict.fromkeys([*NOTES, "a.zip", "a.zip/in.txt", "old.txt"], "ready")
    assert states(services) == ready | {"empty.txt": "failed", "poison.txt": "failed"}


def test_a_kill_in_the_middle_of_a_group_loses_and_doubles_nothing(start, monkeypatch):
    def killed(*_):
        raise Killed

    with start() as services, monkeypatch.context() as patch:
        patch.setattr(PassageStore, "publish_all", killed)
        put(services, dict(list(NOTES.items())[:3]))
        with pytest.raises(Killed):
            work(services)
    with start() as services:
        work(services)
        assert list(states(services).values()) == ["ready"] * 3
        assert list(services.indexer.index().counts().values()) == [(1, 1)] * 3


def test_a_crash_while_reading_ahead_costs_only_its_file(tmp_path):
    names, read = ["a", "refuse", "crash", "b"], []
    with closing(ReaderProcess(reader="tests.support.faulty_reader:read")) as reader:
        reader.start()
        with reader.reading_ahead([(Path("x"), name, tmp_path) for name in names]):
            for name in names:
                try:
                    read.append(len(reader.read(Path("x"), name, lambda _: None, tmp_path).blocks))
                except ReadError as error:
                    read.append(error.message[:18])
    assert read == [1, "The file is empty.", "The reader crashed", 1]


def test_what_is_asked_about_goes_first_and_interrupts_a_long_file(services, monkeypatch):
    library, ingestion, order = services.library, services.library._queue, []
    long = "\n\n".join(f"# Crane {number}\n\n{'It lifts boxes. ' * 25}" for number in range(3))
    put(services, {"long.md": long.encode()} | NOTES)
    library.hurry(library.scope(LOCAL_USER, None, ["5.md"]))
    ingestion._reading.take()
    assert [name for name, status in states(services).items() if status != "queued"] == ["5.md"]
    work(services, "_embedding", "_reading")
    names = {each.content_id: each.name for each in library.scope(LOCAL_USER, None)}
    embed = Pipeline.embed_missing

    def asking(pipeline, some, index):
        order.append(names[some[0][0].content_id])
        if len(order) == 1:
            services.search.by_word(library.scope(LOCAL_USER, None), "3", 1)
        return embed(pipeline, some, index)

    monkeypatch.setattr("rag.library.ingestion.priorities.MOST", 5)  # so only the hit counts
    monkeypatch.setattr("storage.contents.SMALL_PASSAGES", 1)
    monkeypatch.setattr(queue, "EMBED_BATCH", 1)
    monkeypatch.setattr(Pipeline, "embed_missing", asking)
    work(services)
    assert order[:3] == ["long.md", "3.md", "long.md"] and set(states(services).values()) == {"ready"}


def test_the_time_left_follows_from_the_measured_pace(services, monkeypatch):
    def status():
        return tuple(http.get("/rag/status").json().values())[:3]

    monkeypatch.setattr(pace, "KEPT_SECONDS", 0)
    put(services, NOTES)
    work(services, "_reading")
    with TestClient(create_api(services), "http://localhost") as http:
        counts = {"queued": 0, "reading": 0, "searchable": 6, "ready": 0, "failed": 0}
        assert status() == (counts, None, None)
        services.library._queue.pace.note("passages", 1, 120)
        assert status()[1:] == (720, "about 12 minutes left")
        put(services, {name + ".md": text.replace(b"quay", b"pier") for name, text in NOTES.items()})
        assert status()[2] == "about 25 minutes left"  # the unread ones are taken to be alike
        work(services)
        assert status()[1:] == (0, None)


def test_rows_that_get_no_vector_are_not_in_the_time_left(services, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE", 2)
    monkeypatch.setattr(queue, "SAMPLE", 2)
    put(services, {"log.csv": b"Day,Depth\n" + b"".join(b"%d,%d.5\n" % (n, n % 7) for n in range(400))})
    work(services, "_reading")
    ingestion, (record,) = services.library._queue, services.library.scope(LOCAL_USER, None)
    ingestion.pace.note("passages", 1, 60)
    expected = ingestion.pace.seconds_left() / 60
    work(services)
    assert services.indexer.index().counts() == {record.content_id: (record.passages, expected)}
    assert expected < record.passages / 2


@pytest.mark.parametrize("is_asked_about", [False, True])
async def test_small_files_go_before_a_large_one_but_not_for_ever(services, monkeypatch, is_asked_about):
    def next_read():
        before = states(services)
        services.library._queue._reading.take()
        return [name for name, status in states(services).items() if status != before[name]]

    for module in ("storage.contents", "rag.library.ingestion.workers"):
        monkeypatch.setattr(f"{module}.LARGE_BYTES", 100)
    monkeypatch.setattr("storage.contents.SMALL_BYTES", 0)
    monkeypatch.setattr("rag.library.intake.TOGETHER_BYTES", 100)
    seen = []
    monkeypatch.setattr(services.library._queue._reading, "wake", lambda: seen.append(len(states(services))))
    put(services, {"+large.md": b"It lifts boxes. " * 10} | NOTES)
    assert seen[0] > 1  # the reader never finds it alone
    if is_asked_about:
        reply = await ask(services, "Where does the ferry leave from?")
        assert reply.answer == "The documents are still being read. Ask again in a moment."
    assert next_read() + next_read() == ["0.md", "1.md"]
    monkeypatch.setattr(workers, "PATIENCE_SECONDS", 0)
    assert next_read() == ["+large.md"]


def test_longer_times_are_rounder():
    assert [time_left(minutes * 60) for minutes in (0.1, 1, 2.2, 22, 58, 95, 400, 4000)] == [
        "less than a minute left",
        "about a minute left",
        "about 2 minutes left",
        "about 20 minutes left",
        "about an hour left",
        "about 1.5 hours left",
        "about 7 hours left",
        "about 3 days left",
    ]
