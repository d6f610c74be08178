"""After an upgrade, what an older reader made is read again unasked."""

import io

import pytest

from rag.errors import ReadError
from rag.library.ingestion import pipeline, queue
from rag.reading import READER_VERSION
from rag.reading.blocks import Block, Reading
from rag.reading.worker import ReaderProcess
from rag.services import Services
from rag.types import LOCAL_USER
from storage.errors import StorageError
from tests.support.asking import passages_for
from tests.support.pdfs import make_pdf
from tests.support.waiting import eventually, settled

NOW, BEFORE = "The ferry leaves the north quay at noon.", "The ferry leaves | the north quay at noon."


@pytest.fixture
def cited(settings, encoders, monkeypatch, tmp_path):
    """A passage of a library that an older reader made."""
    data = make_pdf(tmp_path / "ferry.pdf", [NOW]).read_bytes()
    with monkeypatch.context() as older:
        older.setattr(queue, "READER_VERSION", READER_VERSION - 1)
        older.setattr(ReaderProcess, "read", lambda *_: Reading([Block(BEFORE, page=1)], pages=1))
        with Services(settings, encoders) as services:
            settled(services, services.library.add(LOCAL_USER, "ferry.pdf", io.BytesIO(data)).id)
            return passages_for(services, "ferry")[0]


def texts(services):
    return [passage.text for passage in passages_for(services, "ferry")]


def read_again(services):
    services.indexer.index()
    assert services.library.older(LOCAL_USER) == 1
    services.library.reread()
    eventually(lambda: not services.library.older(LOCAL_USER))


def test_it_stays_ready_and_found_and_its_old_citations_are_highlighted(
    cited, settings, encoders, monkeypatch
):
    seen = []

    def watch(owner, step):
        real = getattr(owner, step)

        def watched(*arguments):
            seen.append((services.library.document(LOCAL_USER, cited.document_id).status, texts(services)))
            return real(*arguments)

        monkeypatch.setattr(owner, step, watched)

    with Services(settings, encoders) as services:
        watch(ReaderProcess, "read")
        watch(pipeline.Pipeline, "embed_missing")
        read_again(services)
        assert seen == [("ready", [BEFORE]), ("ready", [NOW])]
        assert services.library.outdated(LOCAL_USER) == 0
        assert list(services.indexer.index().counts().values()) == [(1, 1)]
        place = services.viewer.place(LOCAL_USER, cited)
        assert (place.file, place.page, place.quote) == ("same", 1, [BEFORE]) and place.highlights


def test_a_file_that_the_new_reader_refuses_is_searched_as_before(cited, settings, encoders, monkeypatch):
    def refuse(*_):
        raise ReadError("The file is damaged.")

    with Services(settings, encoders) as services:
        with monkeypatch.context() as failing:
            failing.setattr(ReaderProcess, "read", refuse)
            read_again(services)
        document = services.library.document(LOCAL_USER, cited.document_id)
        assert (document.status, texts(services)) == ("ready", [BEFORE])
        assert document.warnings[0].endswith("searched as before. The file is damaged.")
        assert services.library.reindex(LOCAL_USER) == 1
        assert settled(services, document.id).warnings == [] and texts(services) == [NOW]


def test_work_that_was_cut_short_is_done_again(cited, settings, encoders, monkeypatch):
    def stop(*_):
        raise StorageError("The disk is full.")

    with monkeypatch.context() as cut, Services(settings, encoders) as services:
        cut.setattr(pipeline.Pipeline, "embed_missing", stop)
        services.indexer.index()
        services.library.reread()
        eventually(lambda: texts(services) == [NOW])
    with Services(settings, encoders) as services:
        read_again(services)
        assert list(services.indexer.index().counts().values()) == [(1, 1)]


def test_other_chunk_settings_wait_for_the_user(cited, settings, encoders):
    with Services(settings.model_copy(update={"chunk_size": 200}), encoders) as services:
        services.indexer.index()
        assert (services.library.older(LOCAL_USER), services.library.outdated(LOCAL_USER)) == (0, 1)
