"""Many changes are taken in together, and answers tell while they are not."""

from contextlib import contextmanager
from threading import Event

import pytest

from rag.library.ingestion import cleanup
from rag.library.sync.ledger import Ledger
from rag.reading.worker import ReaderProcess
from rag.types import LOCAL_USER
from storage import contents
from storage.index.embedded import EmbeddedIndex
from tests.support.asking import ask
from tests.support.files import zipped
from tests.support.waiting import eventually
from ui.api.documents import get_status

OLD, NEW, BEES = "The ferry sails at six.", "The ferry sails at ten.", "Bees swarm in May."
WHEN = "When does the ferry sail?"


def notes(word):
    return {f"{number}.txt": f"Note {number} is about {word}." for number in range(6)}


def is_on_disk(folder, word):
    files = (each for each in folder.services.settings.data_dir.rglob("*") if each.is_file())
    return any(word.encode() in each.read_bytes() for each in files)


@pytest.fixture
def erasures(monkeypatch):
    calls, erase = [], EmbeddedIndex.erase_deleted
    monkeypatch.setattr(EmbeddedIndex, "erase_deleted", lambda index: (erase(index), calls.append(1)))
    return calls


@contextmanager
def nothing_is_read(monkeypatch):
    go, read = Event(), ReaderProcess.read
    monkeypatch.setattr(ReaderProcess, "read", lambda *given: go.wait() and read(*given))
    try:
        yield
    finally:
        go.set()


@pytest.mark.parametrize("how", ["files", "overwritten", "archive", "collection"])
def test_many_removals_share_one_erasure(folder, erasures, how):
    files, others = notes("quokkas"), {f"new{name}": text for name, text in notes("newts").items()}
    files = {"all.zip": zipped(files)} if how == "archive" else files
    folder.sync(files | (others if how == "overwritten" else {"bees.txt": BEES}))
    folder.texts()
    assert is_on_disk(folder, "quokkas")
    if how == "collection":
        folder.services.library.delete_collection(LOCAL_USER, folder.collection)
    else:
        for name in files:
            folder.move(f"new{name}", name) if how == "overwritten" else (folder.path / name).unlink()
        assert folder.sync() >= {("removed", name) for name in files}
    assert 1 <= len(erasures) <= 2 and not is_on_disk(folder, "quokkas")  # and not one for each of six


def test_files_that_are_read_singly_share_the_erasure_of_their_old_versions(folder, erasures, monkeypatch):
    folder.sync(notes("wombats"))
    folder.texts()
    monkeypatch.setattr(contents, "_may_be_small", lambda job: False)
    monkeypatch.setattr(cleanup, "GATHER_SECONDS", 600)
    folder.sync(notes("otters"))
    folder.texts()
    eventually(lambda: erasures and not is_on_disk(folder, "wombats"))
    assert len(erasures) == 1


async def test_answers_and_the_status_tell_of_changes_that_are_not_taken_in(folder, settle):
    folder.sync({"ferry.txt": OLD, "bees.txt": BEES})
    folder.texts()
    settle(600)
    (folder.path / "bees.txt").unlink()
    folder.sync({"ferry.txt": NEW}, wait=False)
    answer = await ask(folder.services, WHEN, collection=folder.collection)
    assert "yet to take in 2 changes" in answer.notice
    status = get_status(folder.services, LOCAL_USER, folder.collection)
    assert (status.seconds_left, status.unsynced) == (None, 2)
    assert get_status(folder.services, LOCAL_USER).unsynced == 0

    settle(0)
    folder.sync()
    folder.texts()
    answer = await ask(folder.services, WHEN, collection=folder.collection)
    assert "ten" in answer.answer
    assert "take in" not in answer.notice and "newer" not in answer.notice
    assert get_status(folder.services, LOCAL_USER, folder.collection).seconds_left == 0


def test_changes_count_during_a_pass_and_skipped_files_do_not(folder, monkeypatch):
    folder.upload("clash.txt", OLD)
    folder.sync({"clash.txt": BEES, "out.txt": NEW, "gone.txt": "Gone."})
    folder.services.library.remove(LOCAL_USER, folder.ids()["out.txt"])
    (folder.path / "gone.txt").unlink()
    seen, remove = [], Ledger.remove

    def watching(*given):
        seen.append(folder.services.library.count_unsynced(LOCAL_USER, folder.collection))
        return remove(*given)

    monkeypatch.setattr(Ledger, "remove", watching)
    folder.sync({"new.txt": "New."})
    assert (seen, folder.services.library.count_unsynced(LOCAL_USER, folder.collection)) == ([2], 0)


@pytest.mark.parametrize("name", ["ferry.txt", "all.zip"])
async def test_an_answer_tells_of_an_unread_version_and_counts_what_it_searched(folder, monkeypatch, name):
    def file(text):
        return {name: zipped({"ferry.txt": f"{text} Packed."}) if name == "all.zip" else f"{text} Daily."}

    folder.sync(file(OLD))
    folder.texts()
    with nothing_is_read(monkeypatch):
        folder.sync(file(NEW) | {"unread.txt": f"Not read beside {name}."})
        answer = await ask(folder.services, WHEN, collection=folder.collection)
        missed = await ask(folder.services, "Who painted the chapel?", collection=folder.collection)
    assert "six" in answer.answer
    assert "ferry.txt is not read yet, so this is from the earlier one" in answer.notice
    assert "newer" not in missed.notice
    assert f"in {len(folder.ids()) - 1} document" in missed.coverage
