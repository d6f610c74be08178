import io
import shutil
import threading

import pytest

from rag.errors import Conflict, NotFound, ReadError, Unavailable
from rag.library.ingestion import pipeline, queue
from rag.reading.worker import ReaderProcess
from rag.services import Services
from rag.types import LOCAL_USER, User
from tests.support.asking import passages_for
from tests.support.pdfs import make_pdf
from tests.support.texts import HANDBOOK, LEASE
from tests.support.waiting import eventually, settled


def found(services, query, **options):
    return passages_for(services, query, **options)


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that have gone to the reader."""
    names, read = [], ReaderProcess.read

    def counted(self, path, name, *rest, **options):
        names.append(name)
        return read(self, path, name, *rest, **options)

    monkeypatch.setattr(ReaderProcess, "read", counted)
    return names


@pytest.fixture
def embedding_gate(monkeypatch):
    """Holds all embedding back until it is set."""
    gate, embed = threading.Event(), pipeline.Pipeline.embed
    monkeypatch.setattr(pipeline.Pipeline, "embed", lambda *arguments: gate.wait(60) and embed(*arguments))
    yield gate
    gate.set()


def test_passages_keep_their_page(services, add, tmp_path):
    pdf = make_pdf(tmp_path / "a.pdf", ["The ferry leaves at noon.", "Tickets cost nine euros."])
    document = add("ferry.pdf", pdf.read_bytes())
    assert (document.status, document.pages, document.passages) == ("ready", 2, 2)
    passages = services.library.passages(LOCAL_USER, document.id)
    assert [(p.pages, p.text) for p in passages] == [
        ([1], "The ferry leaves at noon."),
        ([2], "Tickets cost nine euros."),
    ]
    assert services.library.original(LOCAL_USER, document.id)[0].read_bytes() == pdf.read_bytes()


def test_a_document_is_searchable_before_it_is_embedded(services, embedding_gate):
    document = services.library.add(LOCAL_USER, "lease.md", io.BytesIO(LEASE.encode()))
    settled(services, document.id, ["searchable"])
    assert found(services, "monthly rent")[0].document == "lease.md"
    embedding_gate.set()
    assert settled(services, document.id).status == "ready"


def test_the_same_bytes_are_read_once(services, add, reads):
    first, again, copy = add("a.md", LEASE), add("a.md", LEASE), add("copy/a.md", LEASE, "Other")
    assert reads == ["a.md"]
    assert first.id == again.id != copy.id
    services.library.remove(LOCAL_USER, first.id)
    assert found(services, "rent", collection="Other")[0].document == "copy/a.md"


def test_a_changed_file_replaces_the_old_one(services, add):
    old, new = add("lease.md", LEASE), add("lease.md", LEASE.replace("2,400", "2,650"))
    assert old.id == new.id
    texts = " ".join(passage.text for passage in found(services, "rent"))
    assert "2,650" in texts and "2,400" not in texts
    eventually(lambda: len(list(services.folder.originals.iterdir())) == 1)


def test_an_unreadable_replacement_keeps_the_old_version(services, add):
    add("lease.md", LEASE)
    broken = add("lease.md", b"")
    assert broken.status == "failed" and "empty" in broken.error
    assert "earlier version" in broken.warnings[0]
    assert "2,400" in found(services, "rent")[0].text
    assert add("lease.md", LEASE).warnings == []


def test_a_bad_file_fails_alone_and_uploading_it_again_retries(services, add, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ReaderProcess, "read", lambda *_, **__: (_ for _ in ()).throw(ReadError("It hung.")))
        assert add("lease.md", LEASE).error == "It hung."
    assert add("orchard.md", HANDBOOK).status == "ready"
    retried = add("lease.md", LEASE)
    assert (retried.status, retried.error) == ("ready", None)


def test_a_model_that_is_down_holds_the_work_up_without_failing_it(services, monkeypatch):
    def down(*_):
        raise Unavailable("The embedder is down.")

    with monkeypatch.context() as patch:
        patch.setattr(pipeline, "split", down)
        document = services.library.add(LOCAL_USER, "lease.md", io.BytesIO(LEASE.encode()))
        held = eventually(lambda: (now := services.library.document(LOCAL_USER, document.id)).error and now)
        assert held.error == "The embedder is down." and held.status != "failed"
    assert settled(services, document.id).status == "ready"


def test_removing_a_document_erases_its_text(services, add):
    add("orchard.md", HANDBOOK)
    document = add("secret.md", "The vault code is xylophonequartz.")
    services.library.remove(LOCAL_USER, document.id)
    assert {passage.document for passage in found(services, "vault code")} == {"orchard.md"}
    for file in services.folder.root.rglob("*"):
        assert file.is_dir() or b"xylophonequartz" not in file.read_bytes(), file


def test_removing_a_document_while_it_is_embedded_leaves_no_points(services, embedding_gate, add):
    document = services.library.add(LOCAL_USER, "lease.md", io.BytesIO(LEASE.encode()))
    eventually(lambda: services.library.document(LOCAL_USER, document.id).activity == "Indexing")
    services.library.remove(LOCAL_USER, document.id)
    embedding_gate.set()
    kept = add("orchard.md", HANDBOOK)
    assert list(services.indexer.index().counts().values()) == [(kept.passages, kept.passages)]


@pytest.mark.parametrize("harm", ["missing", "damaged"])
def test_the_index_is_rebuilt_from_the_catalog(settings, encoders, services, add, harm, reads):
    add("lease.md", LEASE)
    add("orchard.md", HANDBOOK)
    before = found(services, "when to cut fruit plants")
    services.close()
    if harm == "missing":
        shutil.rmtree(services.folder.index)
    for file in services.folder.index.rglob("*.json"):
        file.write_text("{")
    with Services(settings, encoders) as reopened:
        assert found(reopened, "when to cut fruit plants") == before
    assert len(reads) == 2


def test_work_resumes_after_a_restart(settings, encoders, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(queue.QueueWorker, "start", lambda _: None)
        with Services(settings, encoders) as idle:
            document = idle.library.add(LOCAL_USER, "lease.md", io.BytesIO(LEASE.encode()))
    assert document.status == "queued"
    with Services(settings, encoders) as restarted:
        assert settled(restarted, document.id).status == "ready"


def test_reindex_redoes_only_what_is_out_of_date(services, add, reads, monkeypatch):
    document = add("lease.md", LEASE)
    assert services.library.reindex(LOCAL_USER) == 0
    monkeypatch.setattr(pipeline, "CHUNKER_VERSION", -1)
    assert services.library.reindex(LOCAL_USER) == 1
    assert settled(services, document.id).status == "ready" and len(reads) == 1
    monkeypatch.setattr(queue, "READER_VERSION", -1)
    assert services.library.reindex(LOCAL_USER) == 1
    assert settled(services, document.id).status == "ready" and len(reads) == 2
    assert len(found(services, "rent")) == document.passages


def test_collections(services, add):
    library = services.library
    assert [c.name for c in library.collections(LOCAL_USER)] == ["My documents"]
    add("lease.md", LEASE, "Work")
    library.create_collection(LOCAL_USER, "Empty")
    with pytest.raises(Conflict):
        library.rename_collection(LOCAL_USER, "Empty", "Work")
    library.rename_collection(LOCAL_USER, "Work", "Büro")
    assert {c.name: c.documents for c in library.collections(LOCAL_USER)} == {"Büro": 1, "Empty": 0}
    library.delete_collection(LOCAL_USER, "Büro")
    with pytest.raises(NotFound, match="Büro"):
        library.documents(LOCAL_USER, "Büro")
    assert list(services.folder.originals.iterdir()) == []


def test_another_user_sees_nothing(services, add):
    document, stranger = add("lease.md", LEASE), User("stranger")
    assert services.library.documents(stranger) == passages_for(services, "rent", user=stranger) == []
    for attempt in (services.library.passages, services.library.original, services.library.remove):
        with pytest.raises(NotFound):
            attempt(stranger, document.id)
