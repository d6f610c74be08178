"""Footnote deletes only what it made and the user removed."""

import hashlib
import io
import re
import shutil
import sqlite3
import sys
from contextlib import closing, suppress

import pytest

from rag.errors import Forbidden
from rag.evaluation.types import Case, Configuration, RunPlan
from rag.library.backups import Backups
from rag.library.ingestion.indexer import Indexer
from rag.services import Services
from rag.types import LOCAL_USER, User
from storage.contents import ContentStore
from storage.documents import DocumentStore
from storage.errors import StorageError
from storage.originals import Originals
from tests.cli.conftest import environment, rag, shared_wire, wire  # noqa: F401
from tests.durability.libraries import all_documents, best_match, fingerprint, put, settle
from tests.storage.test_index import by_words, found_in, packed_hashes
from tests.support.evaluating import ended
from ui.server import background_api

FERRY, CRANE, BEES = "The ferry leaves at noon.", "The crane lifts nine tonnes.", "The hives hum in June."
INSIDE = [
    "originals/scan.pdf",
    "originals/tmpinvoices/2024.pdf",
    "index/cards/a.txt",
    "index/0123456789ab/a.txt",
    "evaluation/grades.csv",
    "set-aside/later.txt",
    "keys/id_rsa",
]


class Crash(BaseException):
    pass


def plant(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("mine")


def texts_in(folder):
    return sorted(path.read_text() for path in folder.glob("*"))


def traces_of(services, text):
    """The bytes of its passage's vector, and of its words' hashes."""
    with closing(sqlite3.connect(services.folder.catalog)) as sql:
        query = "SELECT vector FROM vectors JOIN passages ON passage_id = id WHERE text = ?"
        (vector,) = sql.execute(query, [text]).fetchone()
    return [vector, *packed_hashes(text)]


@pytest.fixture
def start(settings, encoders):
    return lambda folder=settings.data_dir: Services(
        settings.model_copy(update={"data_dir": folder}), encoders
    )


@pytest.fixture
def fill(start, settings):
    """Adds a document for each text, and gives the catalog as it is then."""

    def fill(*texts, folder=settings.data_dir):
        with start(folder) as services:
            for text in texts:
                put(services, f"{text.split()[1]}.txt", text)
            settle(services)
        return services.folder.catalog.read_bytes()

    return fill


@pytest.mark.parametrize("name", [*INSIDE, "index", "address", "pass", "lock", "catalog-id", "library-id"])
def test_a_folder_with_someones_files_is_refused_untouched(name, start, settings):
    plant(settings.data_dir, name)
    before = sorted(settings.data_dir.rglob("*"))
    with pytest.raises(StorageError, match=f"did not make: {'/'.join(name.split('/')[:2])}. Nothing"):
        start()
    assert sorted(settings.data_dir.rglob("*")) == before
    assert (settings.data_dir / name).read_text() == "mine"


def test_commands_refuse_it_too(unpack, rag, settings, tmp_path):  # noqa: F811
    unpack()
    Backups(settings).write(LOCAL_USER, tmp_path / "backup.zip")
    plant(tmp_path / "theirs", *INSIDE)
    before = fingerprint(tmp_path / "theirs")
    for command in (["ingest", "backup.zip"], ["restore", "backup.zip"]):
        ran = rag(*command, RAG_DATA_DIR=tmp_path / "theirs")
        assert ran.code == 1 and "evaluation/grades.csv" in ran.err and "and 2 more" in ran.err
    assert fingerprint(tmp_path / "theirs") == before


def test_another_programs_database_is_not_made_a_catalog(start, settings):
    settings.data_dir.mkdir()
    with closing(sqlite3.connect(settings.data_dir / "catalog.sqlite")) as theirs:
        theirs.execute("CREATE TABLE books (title)")
    before = fingerprint(settings.data_dir)
    with pytest.raises(StorageError, match=r"did not make: catalog\.sqlite"):
        start()
    assert fingerprint(settings.data_dir) == before


async def test_files_put_into_a_library_outlast_all_that_it_does(fill, start, settings, tmp_path):
    fill(FERRY)
    root = settings.data_dir
    (shard,) = (root / "index").iterdir()
    names = [*INSIDE, f"index/{shard.name}/notes.txt", "catalog.sqlite-old", "backups/mine.zip"]
    plant(root, *names)
    with start() as services:
        plan = RunPlan(
            questions=[Case(id="a", question="When?")], configurations=[Configuration(chunk_size=100)]
        )
        (run,) = await services.evaluations.start(LOCAL_USER, plan)
        assert ended(services.evaluations, run).status == "done"
        assert best_match(services, "ferry") == "ferry.txt"
        services.backups.write(LOCAL_USER, tmp_path / "backup.zip")
        services.library.remove(LOCAL_USER, all_documents(services)[0].id)
        assert len(services.folder.strangers()) == len(INSIDE) + 1
    Backups(settings).restore(LOCAL_USER, tmp_path / "backup.zip")
    with start() as services:
        assert best_match(services, "ferry") == "ferry.txt"
    assert [(root / name).read_text() for name in names] == ["mine"] * len(names)


def test_what_an_earlier_release_left_after_a_kill_is_deleted(unpack, start, settings):
    root = settings.data_dir
    unpack("0002")
    shutil.copytree(root, root / "evaluation", ignore=shutil.ignore_patterns("evaluation"))
    (root / "originals" / "tmpk3_x9abc").mkdir(mode=0o700)
    (root / "originals" / "tmpk3_x9abc.part").touch(mode=0o600)
    start().close()
    assert not [*root.glob("evaluation/*"), *root.glob("originals/tmp*")]


@pytest.mark.parametrize("folder_has_id", [True, False])
@pytest.mark.parametrize("catalog_has_id", [True, False])
def test_another_librarys_catalog_is_refused(folder_has_id, catalog_has_id, fill, start, settings, tmp_path):
    own, catalog = fill(FERRY, BEES), settings.data_dir / "catalog.sqlite"
    catalog.write_bytes(fill(CRANE, BEES, folder=tmp_path / "other"))
    if not folder_has_id:
        (settings.data_dir / "catalog-id").unlink()
    if not catalog_has_id:
        with closing(sqlite3.connect(catalog, isolation_level=None)) as sql:
            sql.execute("DELETE FROM preferences")
    before = fingerprint(settings.data_dir)
    with pytest.raises(StorageError, match="belongs to another library"):
        start()
    assert fingerprint(settings.data_dir) == before
    catalog.write_bytes(own)
    with start() as services:
        assert best_match(services, "ferry") == "ferry.txt"


def test_a_catalog_from_before_the_pairing_is_still_the_folders_own(unpack, fill, start, settings):
    unpack("0002")
    older = (settings.data_dir / "catalog.sqlite").read_bytes()
    fill(FERRY)
    (settings.data_dir / "catalog.sqlite").write_bytes(older)
    with start() as services:
        assert texts_in(services.folder.set_aside) == [FERRY]


def test_an_older_catalog_sets_files_aside_and_the_newer_takes_them_back(fill, start, settings):
    catalog = settings.data_dir / "catalog.sqlite"
    older, newer = fill(BEES), fill(FERRY)
    catalog.write_bytes(older)
    fill(CRANE)  # under the ferry's ids
    assert texts_in(settings.data_dir / "set-aside") == [FERRY]
    catalog.write_bytes(newer)
    with start() as services:
        assert texts_in(services.folder.set_aside) == [CRANE]
        assert texts_in(services.folder.originals) == [FERRY, BEES]
        index = services.indexer.index()
        assert (len(by_words(index, "ferry")), by_words(index, "crane")) == (1, [])


@pytest.mark.parametrize("how", ["flag", "y", "n", "no terminal"])
def test_the_doctor_reports_files_and_adds_them_again(how, fill, start, settings, rag, monkeypatch):  # noqa: F811
    older = fill(BEES)
    fill(FERRY)
    (settings.data_dir / "catalog.sqlite").write_bytes(older)
    (settings.data_dir / "originals" / hashlib.sha256(BEES.encode()).hexdigest()).unlink()
    plant(settings.data_dir, "originals/scan.pdf")
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n" if how == "n" else "y\n"))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: how != "no terminal")
    with start() as services, background_api(services):
        with pytest.raises(Forbidden):
            services.recovery.add_again(User("guest"))
        ran = rag("doctor", *["--add-again"] * (how == "flag"))
        assert ran.code == 0 and "1 file (hives.txt)" in ran.out and "alone: originals/scan.pdf" in ran.out
        assert ("1 file that the catalog does not know" in ran.out) == (how != "flag")
        assert ("[y/N]" in ran.err) == (how in ("y", "n"))
        if how in ("flag", "y"):
            settle(services)
            assert re.fullmatch(r"recovered-\w+\.txt", best_match(services, "ferry", "Recovered"))
        assert texts_in(services.folder.set_aside) == ([] if how in ("flag", "y") else [FERRY])


@pytest.mark.parametrize(
    "step",
    [(Originals, "delete"), (ContentStore, "delete_unused"), (Indexer, "forget"), None],
    ids=["before the file", "before the rows", "before the index", "afterwards"],
)
def test_a_crash_in_a_deletion_ends_with_every_byte_gone(step, fill, start, settings, tmp_path, monkeypatch):
    fill(BEES, FERRY)
    killed = tmp_path / "killed"

    def crash(*_):
        if not killed.exists():
            shutil.copytree(settings.data_dir, killed)
        raise Crash

    with start() as services, monkeypatch.context() as patch:
        ferry = all_documents(services)[0]
        traces = traces_of(services, FERRY)
        assert found_in(services.folder.index, traces) == traces
        if step:
            patch.setattr(*step, crash)
        with suppress(Crash):
            services.library.remove(LOCAL_USER, ferry.id)
            assert found_in(services.folder.index, traces) == []  # though nothing had opened the index
            crash()
    with start(killed) as services:
        assert found_in(killed, traces) == []
        assert (texts_in(services.folder.originals), texts_in(services.folder.set_aside)) == ([BEES], [])
        assert best_match(services, "hives") == "hives.txt"


def test_a_delete_erases_vectors_at_once_and_needs_no_rebuild(services, add):
    add("hives.txt", BEES)
    ferry, index = add("ferry.txt", FERRY), services.indexer.index()
    traces = traces_of(services, FERRY)
    index.erase_deleted()
    assert found_in(services.folder.index, traces) == traces
    services.library.remove(LOCAL_USER, ferry.id)
    assert found_in(services.folder.root, traces) == []
    assert services.indexer.index() is index and best_match(services, "hives") == "hives.txt"
    assert len(list(services.folder.index.iterdir())) == 1


def test_an_upload_cut_off_before_it_was_recorded_is_not_set_aside(services, start, monkeypatch):
    def crash(*_):
        raise Crash

    monkeypatch.setattr(DocumentStore, "put", crash)
    with pytest.raises(Crash):
        put(services, "ferry.txt", FERRY)
    assert FERRY in texts_in(services.folder.originals)
    services.close()
    start().close()
    assert texts_in(services.folder.originals) == texts_in(services.folder.set_aside) == []
