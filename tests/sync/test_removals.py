"""Text that its file has lost, and documents that the user has removed, stay away."""

import pytest

from rag.errors import NotFound
from rag.library.documents import Library
from rag.types import LOCAL_USER
from tests.support.asking import passages_for
from tests.support.files import zipped

A, B, C = "Ferries sail at six.", "Ferries sail at ten.", "Bees swarm in May."


def answering(folder):
    folder.texts()
    found = passages_for(folder.services, "ferries", collection=folder.collection)
    return {passage.document for passage in found if "Ferries" in passage.text}


def remove(folder, name):
    folder.services.library.remove(LOCAL_USER, folder.ids()[name])


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.txt", A, ""),
        ("a.txt", A, bytes(range(256)) * 9),
        ("a.zip", zipped({"in.txt": A}), ""),
        ("a.zip", zipped({"in.txt": A}), zipped({"in.txt": " "})),
    ],
    ids=["emptied", "damaged", "archive", "member"],
)
def test_a_file_that_can_no_longer_be_read_stops_answering(folder, name, before, after):
    folder.sync({name: before})
    assert answering(folder)
    folder.sync({name: after})
    assert answering(folder) == set()
    folder.sync({name: before})
    assert answering(folder)


def test_an_upload_keeps_its_earlier_text_until_a_folder_adopts_it(folder):
    folder.upload("a.txt", A)
    folder.texts()
    folder.upload("a.txt", "")
    assert answering(folder) == {"a.txt"}
    assert (folder.sync({"a.txt": ""}), answering(folder)) == ({("adopted", "a.txt")}, set())


def test_a_removed_document_stays_out_through_edits_and_renames_until_it_is_brought_back(folder):
    folder.sync({"a.txt": A, "c.txt": C})
    remove(folder, "a.txt")
    assert (folder.sync(), folder.report.folder.left_out) == (set(), ["a.txt"])
    assert folder.sync({"a.txt": B}) == set()
    folder.move("a.txt", "sub/b.txt")
    assert (folder.sync(), folder.report.folder.left_out) == (set(), ["sub/b.txt"])
    (folder.path / "sub/b.txt").unlink()
    assert folder.sync() | folder.sync({"sub/b.txt": B}) == set()

    with pytest.raises(NotFound, match=r"“c\.txt”"):
        folder.sync(bring_back=["sub/b.txt", "c.txt"])
    assert folder.sync(bring_back=["sub/b.txt"]) == {("added", "sub/b.txt")}
    assert (folder.texts(), folder.report.folder.left_out) == ({"sub/b.txt": B, "c.txt": C}, [])


def test_it_stays_out_of_every_folder_that_has_it_and_an_upload_brings_it_back(folder, synced, tmp_path):
    other = synced(folder.services, tmp_path / "other", folder.collection)
    for each in (folder, other):
        each.sync({"a.txt": A})
    remove(folder, "a.txt")
    assert folder.sync() | other.sync() == set()
    folder.upload("a.txt", A)
    assert (folder.sync(), folder.report.folder.left_out) == ({("adopted", "a.txt")}, [])


def test_other_files_are_not_taken_for_one_that_is_left_out(folder):
    folder.sync({"empty.txt": "", "a.txt": A, "c.txt": C})
    remove(folder, "empty.txt")
    remove(folder, "a.txt")
    (folder.path / "empty.txt").unlink()
    assert folder.sync({"new.txt": "", "copy.txt": A}) == {("added", "new.txt"), ("added", "copy.txt")}
    folder.move("c.txt", "a.txt")
    assert (folder.sync(), folder.report.folder.left_out) == ({("renamed", "a.txt")}, ["empty.txt"])


def test_a_document_that_is_removed_before_the_sync_has_claimed_it_stays_out(folder, monkeypatch):
    add = Library.add_all

    def add_and_remove(*given, **named):
        added = add(*given, **named)
        remove(folder, added[0].name)
        return added

    with monkeypatch.context() as patch:
        patch.setattr(Library, "add_all", add_and_remove)
        folder.sync({"a.txt": A}, wait=False)
    assert (folder.sync(), folder.report.folder.left_out) == (set(), ["a.txt"])


def test_a_removed_member_stays_out_when_its_archive_changes(folder):
    folder.sync({"a.zip": zipped({"a.txt": A, "c.txt": C})})
    folder.texts()
    remove(folder, "a.zip/a.txt")
    folder.move("a.zip", "b.zip")
    assert (folder.sync(), folder.report.folder.left_out) == ({("renamed", "b.zip")}, ["b.zip/a.txt"])
    folder.sync({"b.zip": zipped({"a.txt": B, "c.txt": C})})
    assert folder.texts().keys() == {"b.zip", "b.zip/c.txt"}
    folder.sync(bring_back=["b.zip/a.txt"])
    assert folder.texts()["b.zip/a.txt"] == B
