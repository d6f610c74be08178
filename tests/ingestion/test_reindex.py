"""Changing the embedder, the chunking or a file. The embedder is a loopback server that lists its texts."""

import io
import shutil
import threading

import pytest

from rag.errors import Unavailable
from rag.library.ingestion import indexer, pipeline, queue, rebuilding
from rag.library.ingestion.indexer import Indexer
from rag.reading.blocks import Block, Reading
from rag.reading.worker import ReaderProcess
from rag.retrieval.ranking import Parts
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage.index import embedded
from storage.index.embedded import EmbeddedIndex
from storage.passages import PassageStore
from tests.support.embedding_wire import EmbeddingWire
from tests.support.waiting import eventually, settled
from tests.support.wire import MODEL, Failure

BERTHS = "\n\n".join(
    f"# Berth {number}\n\n" + f"Berth {number} takes boats of {number + 10} metres at any tide. " * 12
    for number in range(6)
)


@pytest.fixture
def wire():
    with EmbeddingWire() as wire:
        wire.models["other"] = {}
        yield wire


@pytest.fixture
def start(wire, tmp_path):
    def start(model=MODEL, **changes):
        values = wire.embedder_settings("ollama", model) | changes
        return Services(Settings(data_dir=tmp_path, rerank_model="off", **values))

    return start


@pytest.fixture
def stocked(start):
    with start() as services:
        return settled(services, put(services, BERTHS))


def put(services, text, name="berths.md"):
    return services.library.add(LOCAL_USER, name, io.BytesIO(text.encode()), None).id


def found(services, query="boats at any tide", **parts):
    services.indexer.changed()  # so that no remembered result can stand in
    scope = services.library.scope(LOCAL_USER, None)
    return services.search.within(scope, query, 3, parts=Parts(**parts)).passages


def points(services):
    return list(services.indexer.index().counts().values())


def test_an_edited_file_embeds_only_what_changed(start, wire):
    with start() as services:
        document = settled(services, put(services, BERTHS))
        assert document.passages == 6
        wire.embedded.clear()
        settled(services, put(services, BERTHS.replace("13 metres", "31 metres")))
        assert ["31 metres" in text for text in wire.embedded] == [True]
        eventually(lambda: points(services) == [(6, 6)])


def test_a_small_file_does_not_wait_for_a_large_one(start, wire, monkeypatch):
    embed = pipeline.Pipeline.embed

    def add_a_file_first(*arguments):
        monkeypatch.setattr(pipeline.Pipeline, "embed", embed)
        settled(services, put(services, "The crane lifts nine tonnes.", "crane.txt"), ["searchable"])
        return embed(*arguments)

    monkeypatch.setattr(queue, "LARGE", 3)
    monkeypatch.setattr(queue, "EMBED_BATCH", 2)
    monkeypatch.setattr(pipeline.Pipeline, "embed", add_a_file_first)
    with start() as services:
        settled(services, put(services, BERTHS))
    assert ["crane" in text for text in wire.embedded[-7:]] == [False] * 2 + [True] + [False] * 4


def test_another_embedder_of_the_same_dimension_is_noticed(start, stocked):
    with start("other") as services:
        assert found(services) and not found(services, keywords=False)
        assert services.library.outdated(LOCAL_USER) == 1
        assert "rag reindex" in services.library.document(LOCAL_USER, stocked.id).warnings[0]
        assert services.library.reindex(LOCAL_USER) == 1
        assert settled(services, stocked.id).warnings == []
        assert found(services, keywords=False) and services.library.outdated(LOCAL_USER) == 0


@pytest.mark.parametrize("change", ["chunking", "reader", "embedder"])
def test_a_document_is_found_at_every_step_of_a_rebuild(start, stocked, monkeypatch, change):
    seen = []

    def search_after(owner, step):
        real = getattr(owner, step)

        def watched(*arguments, **options):
            result = real(*arguments, **options)
            seen.append((step, bool(found(services))))
            return result

        monkeypatch.setattr(owner, step, watched)

    if change == "reader":
        monkeypatch.setattr(queue, "READER_VERSION", -1)
    with start(
        **{"chunking": {"chunk_size": 200}, "embedder": {"model": "other"}}.get(change, {})
    ) as services:
        assert found(services) and services.library.outdated(LOCAL_USER) == 1
        for step in ("add", "drop"):
            search_after(EmbeddedIndex, step)
        for step in ("replace", "release", "publish"):
            search_after(PassageStore, step)
        services.library.reindex(LOCAL_USER)
        rebuilt = settled(services, stocked.id)
        assert set(seen) == {(step, True) for step in ("replace", "add", "drop", "release", "publish")}
        assert (rebuilt.passages > stocked.passages) == (change == "chunking")
        assert points(services) == [(rebuilt.passages, rebuilt.passages)]


def test_a_scan_is_still_found_while_a_new_reader_recognises_it_again(start, monkeypatch):
    seen = []

    def recognize(*_):
        seen.append([passage.text for passage in found(services, "ferry")])
        return Reading([Block(f"The ferry leaves at {len(seen)}.", page=1)])

    monkeypatch.setattr(ReaderProcess, "read", lambda *_: Reading([], pages=1, scans=[1]))
    monkeypatch.setattr(ReaderProcess, "recognize", recognize)
    with start() as services:
        document = settled(services, put(services, "a picture", "scan.png"))
        monkeypatch.setattr(queue, "READER_VERSION", -1)
        services.library.reindex(LOCAL_USER)
        settled(services, document.id)
        assert seen == [[], ["The ferry leaves at 1."]]
        assert [passage.text for passage in found(services, "ferry")] == ["The ferry leaves at 2."]


def test_an_index_that_missed_a_change_of_the_same_size_is_put_right(start, stocked, tmp_path, monkeypatch):
    shutil.copytree(tmp_path / "index", tmp_path / "before")
    blocks = [Block(f"Quay {number} is for trawlers.", page=number + 1) for number in range(stocked.passages)]
    monkeypatch.setattr(ReaderProcess, "read", lambda *_: Reading(blocks, pages=len(blocks)))
    monkeypatch.setattr(queue, "READER_VERSION", -1)
    with start() as services:
        services.library.reindex(LOCAL_USER)
        assert settled(services, stocked.id).passages == stocked.passages
    shutil.rmtree(tmp_path / "index")
    (tmp_path / "before").rename(tmp_path / "index")
    with start() as services:
        assert "trawlers" in found(services, "trawlers")[0].text


def test_an_embedder_that_is_down_at_the_start_holds_up_only_the_vectors(start, stocked, wire):
    wire.trouble = Failure(503)
    with start() as services:
        new = put(services, "The crane lifts nine tonnes.", "crane.txt")
        held = eventually(lambda: (now := services.library.document(LOCAL_USER, new)).error and now)
        assert held.status == "searchable" and "Ollama is overloaded" in held.error
        assert found(services, "crane", dense=False)[0].document == "crane.txt"
        wire.trouble = None
        assert settled(services, new).error is None
        assert sorted(points(services)) == [(1, 1), (6, 6)]


def test_a_deletion_cut_short_is_finished_in_a_large_index_which_is_kept(start, tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "LIVE_POINTS", 1)
    with start() as services:
        kept, gone = (settled(services, put(services, f"The {name} pier.", f"{name}.md")) for name in "ab")
        with monkeypatch.context() as killed:
            killed.setattr(Indexer, "forget", lambda *_: None)
            killed.setattr(Indexer, "_end_erasing", lambda *_: None)
            services.library.remove(LOCAL_USER, gone.id)
    assert len(list(tmp_path.glob("index/*-parts/*.words"))) == 2
    monkeypatch.setattr(Indexer, "_rewrite", lambda *_: pytest.fail("It was rebuilt."))
    with start() as services:
        assert len(list(tmp_path.glob("index/*-parts/*.words"))) == 1  # before any model is loaded
        assert [passage.document_id for passage in found(services, "pier")] == [kept.id]


def test_a_long_rebuild_says_how_far_it_is_and_does_not_hold_up_the_end(start, tmp_path, monkeypatch, caplog):
    with start() as services:
        for name in "abc":
            settled(services, put(services, f"The {name} pier.", f"{name}.md"))
    shutil.rmtree(tmp_path / "index")
    monkeypatch.setattr(rebuilding, "QUIET_SECONDS", 0)
    monkeypatch.setattr(rebuilding, "WORTH_WAITING_SECONDS", 0)
    monkeypatch.setattr(indexer, "LOOK_SECONDS", 0.01)
    rewrite, rewritten, ending = Indexer._rewrite, [], threading.Event()

    def slowly(self, index, content_id):
        if len(rewritten) == 1 and not ending.is_set():
            eventually(lambda: self._closing)
            ending.set()
        rewritten.append(content_id)
        rewrite(self, index, content_id)

    monkeypatch.setattr(Indexer, "_rewrite", slowly)
    with start() as services:
        services.warm_up()
        eventually(lambda: "33% is done" in caplog.text)
        with pytest.raises(Unavailable, match=r"33% is done. Try again in about \d+ min"):
            found(services, "pier")
    assert len(rewritten) == 2
    with start() as services:
        assert len(found(services, "pier")) == len(rewritten) == 3
