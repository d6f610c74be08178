"""Files that are half written or out of sight, and a queue that is full."""

import errno
import os
import shutil
from types import SimpleNamespace

import pytest

from rag.library.documents import Library
from rag.library.sync import changes, scan, syncer
from rag.library.sync.passes import Outcome
from rag.library.sync.reports import FileChange
from rag.library.uploads import Busy

FILES = {"a.txt": "Ferries sail at six.", "b.txt": "Bees swarm in May.", "sub/c.txt": "Cats sleep."}
HOUR = 3600


def refusing(function, ending):
    """Permissions do not bind root, which CI may be."""

    def refuse(path, *rest):
        if str(path).endswith(ending):
            raise PermissionError(errno.EACCES, "Permission denied")
        return function(path, *rest)

    return refuse


def test_what_has_not_settled_waits_and_loses_nothing(folder, settle):
    folder.sync(FILES)
    ids = folder.ids()
    settle(HOUR)
    folder.move("b.txt", "bees.txt")
    folder.move("sub/c.txt", "sub/c.txt~")  # an editor is saving it
    assert folder.sync({"a.txt": "Ferr", "new.txt": "Ha"}, wait=False) == set()
    assert folder.report.unsettled == ["a.txt", "b.txt", "bees.txt", "new.txt", "sub/c.txt"]
    assert folder.texts() == FILES

    settle(0)
    made = folder.sync({"a.txt": FILES["a.txt"], "new.txt": "Half no more.", "sub/c.txt": "Cats purr."})
    assert made == {("renamed", "bees.txt"), ("added", "new.txt"), ("updated", "sub/c.txt")}
    assert folder.ids()["bees.txt"] == ids["b.txt"]


def test_one_sync_waits_for_fresh_files_even_of_the_future(folder, settle):
    settle(0.2)
    folder.write(FILES)
    os.utime(folder.path / "a.txt", (2**32, 2**32))
    assert folder.sync() == {("added", name) for name in FILES}


def test_work_that_uses_up_the_wait_is_followed_by_another_look(settle):
    settle(-1)
    patience, added = syncer.SyncDeadline(), FileChange(kind="added", name="b.txt", document_id="1")
    assert patience.lasts(Outcome([added], unsettled={"a.txt"}))
    assert not patience.lasts(Outcome(unsettled={"a.txt"}))


def test_a_file_that_changes_while_it_is_copied_is_not_taken(folder, settle, monkeypatch):
    folder.sync(FILES)
    add = Library.add_all

    def growing(*given, **named):
        with (folder.path / "a.txt").open("a") as file:
            file.write(" More.")
        return add(*given, **named)

    settle(0.05)
    with monkeypatch.context() as patch:
        patch.setattr(Library, "add_all", growing)
        (folder.path / "b.txt").unlink()
        assert folder.sync({"a.txt": "Half"}) == {("removed", "b.txt")}
    assert (folder.report.unsettled, folder.texts()["a.txt"]) == (["a.txt"], FILES["a.txt"])
    assert folder.sync() == {("updated", "a.txt")}


def test_what_cannot_be_read_keeps_its_document(folder, monkeypatch):
    folder.sync(FILES)
    folder.move("b.txt", "locked b.txt")
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing(os.scandir, "/sub"))
        patch.setattr(scan, "_without_waiting", refusing(scan._without_waiting, ".txt"))
        assert folder.sync({"a.txt": "Changed."}, allow_empty=True) == set()
        assert folder.skipped.keys() == {"a.txt", "locked b.txt", "sub"}
        assert all("Permission denied" in reason for reason in folder.skipped.values())
        patch.setattr(os, "scandir", refusing(os.scandir, "/papers"))
        assert (folder.sync(), "cannot be opened" in folder.problem) == (set(), True)
    assert folder.texts() == FILES
    assert folder.sync() == {("updated", "a.txt"), ("renamed", "locked b.txt")}


def test_an_unplugged_drive_deletes_nothing(folder, tmp_path):
    folder.sync({"a.txt": FILES["a.txt"]})
    folder.path.rename(tmp_path / "away")
    assert folder.sync(allow_empty=True) == set()
    assert "not there" in folder.problem and not folder.report.folder.can_confirm

    folder.path.mkdir()  # its mount point
    assert folder.sync() == set()
    assert "empty" in folder.problem and folder.report.folder.can_confirm
    assert folder.sync({"stray.txt": "Saved while it was away."}) == set()
    assert "not the folder" in folder.problem

    shutil.rmtree(folder.path)
    (tmp_path / "away").rename(folder.path)
    assert (folder.sync(), folder.problem, list(folder.ids())) == (set(), None, ["a.txt"])


@pytest.mark.parametrize("leaves", ["an empty folder", "a stray file", "an automounter"])
def test_an_unplugged_drive_inside_the_folder_deletes_nothing(folder, monkeypatch, leaves):
    lstat, is_mounted = os.lstat, True

    def mounted(path):
        status = lstat(path)
        if is_mounted and str(path).endswith("/sub"):
            return os.stat_result((*status[:2], status.st_dev + 1, *status[3:]))
        return status

    monkeypatch.setattr(os, "lstat", mounted)
    folder.sync(FILES | {"sub/d.txt": "Dogs bark."})
    (folder.path / "sub/d.txt").unlink()
    assert folder.sync() == {("removed", "sub/d.txt")}

    is_mounted = leaves == "an automounter"
    (folder.path / "sub/c.txt").unlink()
    if leaves == "a stray file":
        assert folder.sync({"sub/stray.txt": "Saved while it was away."}) == {("added", "sub/stray.txt")}
    (folder.path / "b.txt").unlink()
    assert folder.sync() == {("removed", "b.txt")}
    assert (folder.sync(), "“sub” seems unplugged" in folder.problem) == (set(), True)
    assert (folder.sync(allow_empty=True), folder.problem) == ({("removed", "sub/c.txt")}, None)


@pytest.fixture
def look_later(folder, settle, monkeypatch):
    """One look, on a clock that moves only here. Files settle in two of its seconds."""
    clock = SimpleNamespace(seconds=0)
    monkeypatch.setattr(changes, "time", SimpleNamespace(monotonic=lambda: clock.seconds, time_ns=int))

    def look(seconds, files=None):
        settle(2)
        clock.seconds += seconds
        return folder.sync(files, wait=False)

    return look


@pytest.mark.parametrize("others", [{}, FILES], ids=["the whole folder", "a sub-folder"])
def test_files_that_are_slowly_copied_back_keep_their_documents(folder, look_later, others):
    copies = {f"old/{n}.txt": f"Ferry {n} sails at six." for n in range(4)}
    folder.sync(copies | others)
    ids = folder.ids()
    shutil.rmtree(folder.path / "old")
    assert look_later(1) == set()
    for name in list(copies)[:-1]:
        for text in ("F", "Fer", copies[name]):
            assert look_later(1.5, {name: text}) == set()
    assert folder.ids() == ids
    assert [look_later(2), look_later(2)].count({("removed", "old/3.txt")}) == 1


def test_a_file_that_comes_back_and_never_settles_does_not_hold_up_deletions_for_ever(folder, look_later):
    folder.sync(FILES)
    for name in ("a.txt", "b.txt"):
        (folder.path / name).unlink()
    assert look_later(1) | look_later(1, {"a.txt": "A log"}) == set()
    assert look_later(HOUR, {"a.txt": "A log grows"}) == {("removed", "b.txt")}


def test_emptying_a_folder_must_be_confirmed(folder):
    folder.sync(FILES)
    for name in FILES:
        (folder.path / name).unlink()
    assert (folder.sync(), "3 documents kept" in folder.problem) == (set(), True)
    assert (folder.sync(allow_empty=True), folder.problem) == ({("removed", name) for name in FILES}, None)


def test_a_confirmation_counts_though_a_watch_is_still_in_doubt(folder, look_later):
    folder.sync(FILES)
    for name in FILES:
        (folder.path / name).unlink()
    assert (look_later(1) | look_later(5), folder.report.folder.can_confirm) == (set(), True)
    assert folder.sync(allow_empty=True, wait=False) == {("removed", name) for name in FILES}
    assert (look_later(1), folder.problem, folder.report.folder.left_out) == (set(), None, [])


def test_the_last_file_follows_only_if_the_folder_is_certainly_the_same(folder, monkeypatch):
    if scan.identity_of(folder.path).is_certain:
        folder.sync({"a.txt": FILES["a.txt"]})
        (folder.path / "a.txt").unlink()
        assert folder.sync() == {("removed", "a.txt")}

        folder.sync({"a.txt": FILES["a.txt"]})
        shutil.rmtree(folder.path)
        folder.path.mkdir()  # often with the same inode
        assert folder.sync() == set()

    monkeypatch.setattr(scan, "_birth", lambda *_: 0)
    folder.sync({"a.txt": FILES["a.txt"]})
    (folder.path / "a.txt").unlink()
    assert (folder.sync(), folder.report.folder.can_confirm) == (set(), True)


@pytest.mark.parametrize("patience", [HOUR, 0])
def test_a_full_queue_is_waited_for_and_then_reported(folder, monkeypatch, patience):
    answers = [True, False]

    def check_room(_):
        if answers and answers.pop():
            raise Busy("The queue is full.")

    monkeypatch.setattr(Library, "check_room", check_room)
    monkeypatch.setattr("rag.library.sync.passes.TOGETHER_FILES", 1)
    monkeypatch.setattr(syncer, "QUEUE_SECONDS", patience)
    taken = len(folder.sync(FILES))
    expected = (3, 0, None) if patience else (1, 2, "The queue is full.")
    assert (taken, folder.report.folder.left, folder.problem) == expected


def test_a_large_folder_is_looked_at_less_often():
    pauses = [syncer.pause_after(Outcome(look_seconds=seconds)) for seconds in (0, 0.1, 1, HOUR)]
    assert pauses == [syncer.LOOK_SECONDS, 5, 50, syncer.LONGEST_PAUSE]
