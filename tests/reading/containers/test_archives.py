import io
import zipfile

import pytest

from rag.errors import ReadError
from rag.reading.containers import unpack
from rag.reading.worker import ReaderProcess
from tests.support.files import fixture, zipped


def files(reading):
    return {member.name: member.path.read_bytes() for member in reading.members}


def locked(members, name):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for key, content in members.items():
            archive.writestr(key, content)
        archive.getinfo(name).flag_bits |= 1
    return data.getvalue()


def test_the_list_is_flat_and_comes_through_the_worker(tmp_path):
    content = {"港/a.txt": "One", "inner.zip": zipped({"a.txt": "Two"}), "rules.odt": fixture("rules.odt")}
    litter = dict.fromkeys(["__MACOSX/._a.txt", "港/.DS_Store", "Thumbs.db", "~$rules.docx", "empty/"], "x")
    (tmp_path / "file").write_bytes(zipped(content | litter))
    reader = ReaderProcess()
    try:
        reading = reader.read(tmp_path / "file", "a.zip", lambda share: None, tmp_path / "out")
    finally:
        reader.close()
    assert files(reading) == {
        "港/a.txt": b"One",
        "inner.zip/a.txt": b"Two",
        "rules.odt": fixture("rules.odt"),
    }
    assert reading.text == "Files in this archive: 港/a.txt, inner.zip/a.txt, rules.odt"
    assert reading.warnings == []


def test_names_are_relative_and_unique(read, tmp_path):
    reading = read(zipped(dict.fromkeys(["../../a.txt", "/a.txt", "C:\\b\\..\\c.txt", ".."], "Quay")))
    assert list(files(reading)) == ["a.txt", "a (2).txt", "b/c.txt", "unnamed"]
    assert {member.path.parent for member in reading.members} == {tmp_path / "unpacked"}


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Gebühren für März.txt", "cp850"),
        ("Отчёт порта.txt", "cp866"),
        ("港の料金表.txt", "cp932"),
        ("é.txt", "utf-8"),
    ],
)
def test_names_in_the_code_page_of_windows(read, name, encoding):
    stand_in = "x" * len(name.encode(encoding))
    content = zipped({stand_in: "Quay"}).replace(stand_in.encode(), name.encode(encoding))
    assert list(files(read(content))) == [name]


def test_passwords_and_damage_cost_only_their_files(read):
    with pytest.raises(ReadError, match="password"):
        read(locked({"a.txt": "One"}, "a.txt"))
    members = {"a.txt": "One", "b.txt": "Two", "c.txt": "Three", "d.zip": locked({"e": "x"}, "e")}
    reading = read(locked(members, "a.txt").replace(b"Three", b"Throe"))
    assert files(reading) == {"b.txt": b"Two"}
    first, second, third = reading.warnings
    assert first == "a.txt was not read: it is protected by a password."
    assert second == "c.txt was not read: it is damaged."
    assert "d.zip" in third and "password" in third


@pytest.mark.parametrize(
    ("limit", "value", "words"),
    [("MAX_FILES", 2, "2 files"), ("MAX_UNPACKED_BYTES", 1500, "unpacked"), ("MAX_DEPTH", 1, "deeper")],
)
def test_limits_hold_across_nested_archives(read, monkeypatch, limit, value, words):
    monkeypatch.setattr(unpack, limit, value)
    reading = read(zipped({"a.txt": "a" * 1000, "inner.zip": zipped({"b.txt": "b" * 1000})}))
    assert list(files(reading)) == ["a.txt"]
    assert words in reading.warnings[0]


def test_an_empty_archive(read):
    with pytest.raises(ReadError, match="empty"):
        read(zipped({}))
