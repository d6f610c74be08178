"""The labelled texts, and the checker's verdicts on them."""

import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.retrieval import load
from rag.grounding.citations import verify
from rag.services import Services
from rag.tools.check import check_text
from rag.types import LOCAL_USER, Sentence

HERE = Path(__file__).parent
OWN = ("development", "held_out")
CLAIM_SETS = ("ragtruth", "wice", "tatqa-claims", "expertqa")


class Text(NamedTuple):
    """It is checked against `passages`, or else against a library of `files`."""

    text: str
    is_right: bool
    group: int  # texts on one source share it
    passages: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    question: str = ""
    kind: str = ""  # of the wrong twin's error


def claims(folder: Path, name: str, *, held_out: bool) -> Iterator[Text]:
    """A hash of its source puts each claim in one half."""
    for item in _lines(folder / name / "claims.jsonl"):
        source = item.get("meta", {}).get("question") or "\n".join(item["evidence"])
        group, half = divmod(int(hashlib.sha256(f"0{source}".encode()).hexdigest(), 16), 2)
        if half == held_out:
            yield Text(item["claim"], item["supported"], group, tuple(item["evidence"]))


def pairs(folder: Path, name: str, subfolder: str = "written") -> Iterator[Text]:
    """Each right answer, and then its wrong twin. `written-1` and `written-2` are every second pair."""
    written = folder / subfolder
    libraries = json.loads((written / "libraries.json").read_bytes())
    if name in OWN:
        items = _lines(HERE / f"{name}.jsonl")
    else:
        texts = _lines(written / "texts.jsonl")
        twins = zip(texts[::2], texts[1::2], strict=True)
        items = [right | {"right": right["text"], "wrong": wrong["text"]} for right, wrong in twins]
        items = items[int(name[-1]) - 1 :: 2]
    for group, item in enumerate(items):
        names = libraries[item["files"][1:]] if isinstance(item["files"], str) else item["files"]
        files = tuple(written / each for each in names)
        for side in ("right", "wrong"):
            yield Text(item[side], side == "right", group, (), files, item["question"], item["kind"])


def checked(services: Services, text: Text) -> list[Sentence]:
    """As POST /rag/check or POST /rag/verify judges it."""
    if not text.files:
        return verify(services.checker, text.text, text.passages)
    context = services.tools.context(LOCAL_USER, collection_of(services, text.files))
    return check_text(context, text.text, text.question).sentences


@cache
def collection_of(services: Services, files: tuple[Path, ...]) -> str:
    return load(services, "written", files)


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]
