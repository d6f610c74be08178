"""Questions with and without an answer, each in the half that is fitted on or in the one that is held out."""

import json
import tomllib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from zlib import crc32

from benchmarks.retrieval import load
from rag.services import Services
from rag.text.words import tokens

OFFICE = tomllib.loads(Path(__file__).with_name("office.toml").read_text("utf-8"))
ENGLISH = ("squad2", "cuad", "cuad-grid", "office", "xquad-en")
FOREIGN = (*(f"xquad-{code}" for code in ("de", "es", "ru", "zh", "ar")), "xquad-de@en")


class Item(NamedTuple):
    question: str
    collection: str
    scope: list[str] | None
    is_answerable: bool
    answers: list[str]
    evidence: list[str]
    is_held_out: bool

    def is_stated_in(self, text: str) -> bool:
        return any(f" {' '.join(tokens(each))} " in f" {' '.join(tokens(text))} " for each in self.answers)

    def is_given_by(self, value: str) -> bool:
        return self.is_stated_in(value) and len(value) <= 30 + 2 * max(map(len, self.answers))


def items(services: Services, folder: Path, name: str) -> Iterator[Item]:
    """`xquad-de@en` asks English questions of German articles."""
    if name == "office":
        return _office(services)
    name, _, language = name.partition("@")
    home = "cuad" if name == "cuad-grid" else name
    paths = sorted((folder / home / "docs").iterdir())
    collection, files = load(services, home, paths), [path.name for path in paths]
    if name == "cuad-grid":
        return _grid(folder / name, collection, files)
    rows = _lines(folder / name / "questions.jsonl")
    if language:
        asked = {row["id"]: row["question"] for row in _lines(folder / f"xquad-{language}/questions.jsonl")}
        rows = [row | {"question": asked[row["id"]]} for row in rows]
    return (_item(row, collection, files, name.startswith("xquad")) for row in rows)


def _item(row: dict[str, Any], collection: str, files: list[str], is_halved: bool) -> Item:
    """Of a halved set only every second article is searched, so the other questions are off its topics."""
    scope = files[::2] if is_halved else row.get("scope")
    is_answerable = row["answerable"] and (not is_halved or row["evidence"][0]["file"] in files[::2])
    held_out = files.index(row["scope"][0]) if row.get("scope") else crc32(row["id"].encode())
    evidence = [each["text"] for each in row["evidence"]]
    return Item(
        row["question"], collection, scope, is_answerable, row["answers"], evidence, held_out % 2 == 1
    )


def _grid(folder: Path, collection: str, files: list[str]) -> Iterator[Item]:
    columns = json.loads((folder / "grid.json").read_text("utf-8"))["columns"]
    wordings = {each["name"]: [each["question"], *OFFICE["wordings"][each["name"]]] for each in columns}
    for cell in _lines(folder / "cells.jsonl"):
        place, some = files.index(cell["file"]), wordings[cell["column"]]
        evidence = [each["text"] for each in cell["evidence"]]
        question = some[place // 2 % len(some)]
        yield Item(question, collection, [cell["file"]], cell["present"], [], evidence, place % 2 == 1)


def _office(services: Services) -> Iterator[Item]:
    with TemporaryDirectory() as folder:
        for document in OFFICE["document"]:
            Path(folder, document["name"]).write_text(document["text"], "utf-8")
        collection = load(services, "office", sorted(Path(folder).iterdir()))
    for document in OFFICE["document"]:
        for place, (question, words) in enumerate(document["questions"].items()):
            yield Item(question, collection, None, bool(words), [words], [], place % 2 == 1)


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]
