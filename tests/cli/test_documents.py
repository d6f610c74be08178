import os
from pathlib import Path

import pytest

from rag.library.documents import Library
from rag.types import LOCAL_USER
from storage.errors import StorageError


def statuses(ran):
    return {document["name"]: document["status"] for document in ran.json()["documents"]}


def test_with_no_app_running_a_library_lasts_from_command_to_command(rag, notes, settings):
    added = rag("ingest", notes)
    assert (added.code, added.err) == (0, "")
    assert "ready       boats/mooring.md  (1 passage)" in added.out
    assert rag("remove", "bees.txt").code == 0
    assert statuses(rag("docs", "--json")) == {"boats/mooring.md": "ready"}
    assert not (settings.data_dir / "address").exists()


def test_ingest_goes_on_past_bad_files(app, rag, notes, monkeypatch):
    (notes / "broken.pdf").write_bytes(b"%PDF-1.7\n\x00\x01 and no more")
    (notes / "locked.txt").write_text("Not for this user.")
    real_open = Path.open

    def refuse_one(path, *arguments, **options):  # file modes would not stop root
        if path.name == "locked.txt":
            raise PermissionError(13, "Permission denied")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", refuse_one)
    ran = rag("ingest", "absent.txt", notes, "--json")
    assert ran.code == 1
    assert statuses(ran) == {
        "bees.txt": "ready",
        "boats/mooring.md": "ready",
        "broken.pdf": "failed",
        "locked.txt": "failed",
        "absent.txt": "failed",
    }
    assert "failed: locked.txt: It cannot be opened: Permission denied." in ran.err
    assert len(ran.err.splitlines()) == 3


def test_ingest_does_not_wait_for_a_model_that_is_down_and_loses_nothing(rag, notes, tmp_path):
    ran = rag("ingest", notes, EMBEDDING_MODEL=tmp_path / "no-model")
    assert ran.code == 1
    assert "EMBEDDING_MODEL" in ran.err
    assert len(ran.err.splitlines()) == 1
    assert rag("reindex").code == 0
    assert statuses(rag("docs", "--json")) == {"bees.txt": "ready", "boats/mooring.md": "ready"}


def test_the_callers_collection_applies_in_the_running_app(app, rag, notes):
    assert rag("ingest", notes / "bees.txt", RAG_COLLECTION="Garden").code == 0
    assert rag("ingest", notes / "boats", "--index", "Harbour", RAG_COLLECTION="Garden").code == 0
    assert [each.name for each in app.library.documents(LOCAL_USER, "Garden")] == ["bees.txt"]
    assert statuses(rag("docs", "--json", RAG_COLLECTION="Harbour")) == {"mooring.md": "ready"}
    assert rag("docs", "--json").json() == {"documents": []}


@pytest.mark.parametrize("name", ["résumé 日本.txt", "[bold]100%; a#b?.txt", "two\nlines.txt"])
def test_an_odd_name_is_listed_and_removed_by_what_is_printed(app, rag, tmp_path, name):
    if os.name == "nt" and set(name) & set("?\n"):
        pytest.skip("Windows has no such names")
    (tmp_path / name).write_text("The kiln is fired on Fridays.")
    printed = name.replace("\n", "\ufffd")
    assert printed in rag("ingest", name).out
    assert rag("remove", printed).code == 0
    assert app.library.documents(LOCAL_USER) == []


def test_removing_an_unknown_name_removes_nothing(stocked, rag):
    ran = rag("remove", "mooring.md", "--json")
    assert (ran.code, ran.json()["error"]["type"]) == (1, "not_found")
    assert len(stocked.library.documents(LOCAL_USER)) == 2


def test_reindex_retries_what_failed_in_any_collection(stocked, rag, tmp_path):
    assert rag("reindex").out == "Everything is up to date.\n"
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7\n\x00\x01 and no more")
    rag("ingest", "broken.pdf", "--collection", "Other")
    ran = rag("reindex", "--json")
    assert (ran.code, ran.json()) == (1, {"queued": 1})
    assert ran.err.startswith("failed: broken.pdf: ")


def test_ingest_says_what_it_replaced_and_what_found_no_room(stocked, rag, notes, monkeypatch):
    (notes / "bees.txt").write_text("The hives were sold.")
    ran = rag("ingest", notes, "--json")
    assert ran.err == "replaced: bees.txt: The collection had a different file of this name.\n"
    assert (ran.code, [each["replaced"] for each in ran.json()["documents"]]) == (0, [True, False])

    def check_disk(_, size):
        if size > 2000:
            raise StorageError("The disk is full.")

    monkeypatch.setattr(Library, "check_disk", check_disk)
    (notes / "big.txt").write_text("Bees hum. " * 200)
    ran = rag("ingest", notes)
    assert (ran.code, ran.err, ran.out.count("ready")) == (1, "failed: big.txt: The disk is full.\n", 2)
