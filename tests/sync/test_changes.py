"""What follows from a folder into its collection."""

import os
import random
import shutil
import sys

import pytest

from rag.library.documents import Library
from rag.library.files import find_files
from rag.library.ingestion import pipeline
from rag.library.sync import scan, syncer
from rag.reading import formats
from storage.synced import SyncStore
from tests.support.files import zipped

A, B, C = "Ferries sail at six.", "Ferries sail at ten.", "Bees swarm in May."
any_names = pytest.mark.skipif(sys.platform != "linux", reason="other systems fold or refuse such names")


def test_additions_edits_and_removals_follow_and_unchanged_files_are_not_opened(folder, monkeypatch):
    assert folder.sync({"a.txt": A, "sub/c.txt": C}) == {("added", "a.txt"), ("added", "sub/c.txt")}
    ids, before = folder.ids(), (folder.path / "a.txt").stat()
    with monkeypatch.context() as patch:
        patch.setattr(scan, "_without_waiting", None)
        patch.setattr(SyncStore, "record", None)
        assert folder.sync() == set()

    folder.write({"a.txt": B})  # the same size, and then the same time
    os.utime(folder.path / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    (folder.path / "sub/c.txt").unlink()
    assert folder.sync() == {("updated", "a.txt"), ("removed", "sub/c.txt")}
    assert (folder.texts(), folder.ids()["a.txt"]) == ({"a.txt": B}, ids["a.txt"])
    assert folder.sync({"a.txt": B}) == set()


@pytest.mark.parametrize(
    ("steps", "came_from"),
    [
        ([("a", "new")], {"new": "a", "b": "b", "d/c": "d/c", "d/a": "d/a"}),
        ([("a", "A")], {"A": "a", "b": "b", "d/c": "d/c", "d/a": "d/a"}),
        ([("d", "e/f")], {"a": "a", "b": "b", "e/f/c": "d/c", "e/f/a": "d/a"}),
        ([("a", "b")], {"b": "a", "d/c": "d/c", "d/a": "d/a"}),
        ([("a", "t"), ("b", "a"), ("t", "b")], {"a": "b", "b": "a", "d/c": "d/c", "d/a": "d/a"}),
        ([("b", "x"), ("a", "b")], {"x": "b", "b": "a", "d/c": "d/c", "d/a": "d/a"}),
        ([("a", "z"), ("d/a", "y")], {"z": "a", "y": "d/a", "b": "b", "d/c": "d/c"}),
        (
            [("a", "t"), ("b", "a"), ("d/c", "b"), ("t", "d/c")],
            {"a": "b", "b": "d/c", "d/c": "a", "d/a": "d/a"},
        ),
    ],
    ids=["plain", "case", "folder", "over", "swap", "chain", "twins", "cycle"],
)
def test_a_rename_keeps_the_id_and_embeds_nothing(folder, monkeypatch, steps, came_from):
    files = {"a": A, "b": B, "d/c": C, "d/a": A}
    folder.sync(files)
    assert folder.texts() == files
    ids, embedded = folder.ids(), []
    monkeypatch.setattr(pipeline.Pipeline, "embed", lambda *given: embedded.append(given))
    monkeypatch.setattr(Library, "add_all", None)
    for step in steps:
        folder.move(*step)
    assert {kind for kind, _ in folder.sync()} <= {"renamed", "removed"}
    assert folder.ids() == {name: ids[old] for name, old in came_from.items()}
    assert folder.texts() == {name: files[old] for name, old in came_from.items()}
    assert (embedded, folder.sync()) == ([], set())


def test_an_archive_moves_and_goes_with_its_members(folder):
    folder.sync({"pack.zip": zipped({"in.txt": A.encode()}), "c.txt": C})
    folder.texts()
    member = folder.ids()["pack.zip/in.txt"]
    folder.move("pack.zip", "box.zip")
    assert folder.sync() == {("renamed", "box.zip")}
    assert folder.ids()["box.zip/in.txt"] == member

    (folder.path / "box.zip").unlink()
    folder.sync({"box.zip/in.txt": B}, wait=False)
    folder.sync()
    assert (folder.texts(), folder.skipped) == ({"box.zip/in.txt": B, "c.txt": C}, {})


@any_names
def test_odd_names_give_one_document_each(folder):
    composed, decomposed, undecodable = "caf\u00e9.txt", "cafe\u0301.txt", os.fsdecode(b"\xff.txt")
    assert folder.sync({composed: A, undecodable: C}) == {("added", composed), ("added", "\ufffd.txt")}
    folder.move(composed, decomposed)
    assert folder.sync() == set()

    assert folder.sync({composed: B, "x/y": A, "x\\y": A, " ": A}) == {("added", "x/y")}
    assert folder.texts()[composed] == A
    assert "2 files" in folder.skipped[composed]
    assert folder.skipped.keys() == {composed, "x/y", "' '"}


def test_hidden_and_temporary_files_are_left_out(folder):
    names = ".env .git/HEAD ~$x.docx a.pdf.part b.crdownload c.TMP d.txt~ Thumbs.db #e# lost+found/f"
    assert folder.sync(dict.fromkeys(names.split(), A) | {"a.pdf": "", "kept.txt": A}) == {
        ("added", "kept.txt")
    }
    assert folder.skipped == {}


def test_links_do_not_lead_out_or_round(folder, tmp_path):
    (tmp_path / "secret.txt").write_text(C)
    folder.write({"sub/a.txt": A, ".env": B})
    links = {"out.txt": "../secret.txt", "up": "..", "sub/round": "..", "self": "self", "env.txt": ".env"}
    for name, target in (links | {"dangling": "nothing", "inside.txt": "sub/a.txt"}).items():
        (folder.path / name).symlink_to(target)
    os.mkfifo(folder.path / "pipe")
    folder.sync()
    assert folder.texts() == {"sub/a.txt": A, "inside.txt": A}
    assert folder.skipped.keys() == {"out.txt", "up"}


def test_the_data_folder_is_never_taken_in(shared, synced):
    data = shared.settings.data_dir
    home = synced(shared, data.parent)
    home.write({"data/keys/groq": "key", "a.txt": A})
    (home.path / "key.txt").symlink_to(data / "keys/groq")
    assert home.sync() == {("added", "a.txt")}
    assert home.skipped.keys() == {"data", "key.txt"}


def test_a_file_over_the_limit_is_not_copied(folder, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", len(C))
    assert folder.sync({"a.txt": A, "c.txt": C}) == {("added", "c.txt")}
    assert "larger than" in folder.skipped["a.txt"]
    assert folder.sync({"c.txt": A}) == {("removed", "c.txt")}


def test_uploads_are_neither_replaced_nor_removed(folder):
    uploads = {"mine.txt": C, "a.txt": B, "pack.zip/in.txt": C}
    for name, text in uploads.items():
        folder.upload(name, text)
    files = {"a.txt": A, "b.txt": "Bravo.", "c.txt": "Charlie.", "pack.zip": zipped({"in.txt": A.encode()})}
    assert folder.sync(files) == {("added", "b.txt"), ("added", "c.txt")}
    assert folder.skipped.keys() == {"a.txt", "pack.zip"}

    folder.move("c.txt", "mine.txt")
    folder.upload("b.txt", "An upload took its place.")
    assert folder.sync() == set()
    assert "different document" in folder.skipped["mine.txt"] and "b.txt" in folder.skipped

    shutil.rmtree(folder.path)
    folder.path.mkdir()
    assert folder.sync(allow_empty=True) == {("removed", "c.txt")}
    assert folder.texts() == uploads | {"b.txt": "An upload took its place."}


def test_an_upload_during_the_copy_wins(folder, monkeypatch):
    add = Library.add_all

    def after_an_upload(*given, **named):
        monkeypatch.setattr(Library, "add_all", add)
        folder.upload("a.txt", C)
        return add(*given, **named)

    monkeypatch.setattr(Library, "add_all", after_an_upload)
    assert folder.sync({"a.txt": A}, wait=False) == set()
    assert folder.texts() == {"a.txt": C}


def test_an_ingested_folder_is_adopted(folder):
    folder.write({"a.txt": A, "sub/c.txt": C})
    ids = {name: folder.upload(name, path.read_text()) for name, path in find_files([folder.path]).items()}
    assert folder.sync() == {("adopted", "a.txt"), ("adopted", "sub/c.txt")}
    assert folder.ids() == ids
    assert folder.sync({"a.txt": B}) == {("updated", "a.txt")}


def test_two_folders_feed_one_collection(folder, synced, tmp_path):
    other = synced(folder.services, tmp_path / "other", folder.collection)
    folder.sync({"a.txt": A, "both.txt": C, "clash.txt": A})
    assert other.sync({"b.txt": B, "both.txt": C, "clash.txt": B}) == {
        ("added", "b.txt"),
        ("adopted", "both.txt"),
    }
    assert "Another synced folder" in other.skipped["clash.txt"]

    (folder.path / "both.txt").unlink()
    assert folder.sync() == set()
    assert folder.texts() == {"a.txt": A, "b.txt": B, "both.txt": C, "clash.txt": A}
    (other.path / "both.txt").unlink()
    assert other.sync() == {("removed", "both.txt")}


def test_a_moved_folder_is_known_at_its_new_path_and_a_copy_is_another(folder, synced, tmp_path):
    if not scan.identity_of(folder.path).is_certain:
        pytest.skip("this file system keeps no time of birth")
    folder.sync({"a.txt": A, "b.txt": B, "c.txt": C})
    copy = shutil.copytree(folder.path, tmp_path / "copy")
    new_path = folder.path.rename(tmp_path / "moved")
    assert synced(folder.services, copy, folder.collection).id != folder.id
    moved = synced(folder.services, new_path, folder.collection)
    (moved.path / "b.txt").unlink()
    assert moved.sync({"a.txt": "Changed."}) == {("updated", "a.txt"), ("removed", "b.txt")}
    assert (moved.id, moved.report.folder.path) == (folder.id, str(new_path))


def test_a_long_sync_goes_in_slices(folder, monkeypatch):
    monkeypatch.setattr(syncer, "SLICE_SECONDS", 0)
    monkeypatch.setattr(syncer, "HURRIED_FACTOR", 0)
    assert folder.sync({"a": A, "b": B, "c": C}, wait=False) == {("added", "a")}
    assert folder.report.folder.left == 2
    assert folder.sync() == {("added", "b"), ("added", "c")}


class Crash(BaseException):
    pass


def test_a_crash_after_any_write_loses_and_doubles_nothing(folder, monkeypatch):
    """The folder goes on changing before the next sync, so what the crash left cannot simply be redone."""
    chance, fuse, crashes = random.Random(9), 0, set()

    def crashing(write):
        def wrapped(*given, **named):
            nonlocal fuse
            done = write(*given, **named)
            if (fuse := fuse - 1) == 0:
                crashes.add(write.__name__)
                raise Crash
            return done

        return wrapped

    for owner, write in [
        (Library, "add_all"),
        (Library, "rename"),
        (Library, "remove_all"),
        (SyncStore, "record"),
    ]:
        monkeypatch.setattr(owner, write, crashing(getattr(owner, write)))
    folder.write({"always": C})
    for _ in range(40):
        for _ in range(3):
            one, two = chance.sample("abcde", 2)
            step = chance.choice(["write", "write", "move", "swap", "delete"])
            if step == "write" or not (folder.path / one).exists():
                folder.write({one: f"Ferry {chance.randrange(6)} sails."})
            elif step == "delete":
                (folder.path / one).unlink()
            elif step == "swap" and (folder.path / two).exists():
                for move in [(one, "t"), (two, one), ("t", two)]:
                    folder.move(*move)
            else:
                folder.move(one, two)
        fuse = chance.randint(1, 6)
        try:
            folder.sync()
        except Crash:
            continue
        assert folder.texts() == {file.name: file.read_text() for file in folder.path.iterdir()}
        assert (folder.report.folder.files, folder.skipped) == (len(folder.ids()), {})
    assert crashes == {"add_all", "rename", "remove_all", "record"}
