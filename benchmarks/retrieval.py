"""How often search finds the labelled evidence, and what each of its parts contributes.

    python benchmarks/retrieval.py DATA_DIR SET... [--parts]

A set is a folder with `docs/` and `questions.jsonl`. `SET:all` ignores the questions' `scope`. The documents
are indexed into DATA_DIR once.

For sets that are translations of each other, `SET@OTHER` asks OTHER's questions about SET's documents, and
`SET+SET@OTHER` about a library that takes each document from the next of these sets in turn.
"""

import argparse
import hashlib
import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from functools import cache
from itertools import cycle
from pathlib import Path
from statistics import fmean
from time import sleep
from typing import Any

from rag.evaluation.metrics import is_found
from rag.evaluation.types import EvidenceLabel
from rag.retrieval.ranking import Parts
from rag.services import Services
from rag.settings import Settings
from rag.tools.search import find
from rag.types import LOCAL_USER, Passage, Turn

TOP, CHARACTERS = 5, 6000
RANKED_BY_DOCUMENT = {"scifact"}  # the sets whose published measure is nDCG@10


def load(services: Services, name: str, paths: Sequence[Path]) -> str:
    """Gives the collection."""
    listing = hashlib.sha1("\n".join(path.name for path in paths).encode()).hexdigest()
    collection = f"{name}-{listing[:6]}"
    if collection not in [each.name for each in services.library.collections(LOCAL_USER)]:
        for path in paths:
            with path.open("rb") as stream:
                services.library.add(LOCAL_USER, path.name, stream, collection)
    while any(
        each.status not in ("ready", "failed") for each in services.library.scope(LOCAL_USER, collection)
    ):
        sleep(2)
    return collection


def questions(folder: Path) -> list[dict[str, Any]]:
    lines = (folder / "questions.jsonl").read_text("utf-8").split("\n")
    return [item for item in map(json.loads, filter(None, lines)) if item["evidence"]]


def fitting(passages: Sequence[Passage]) -> Iterator[Passage]:
    room = CHARACTERS
    for passage in passages[:TOP]:
        if room > 0:
            yield passage.model_copy(update={"text": passage.text[:room]})
        room -= len(passage.text)


def ndcg(passages: Sequence[Passage], labels: Sequence[EvidenceLabel]) -> float:
    files = {label.file for label in labels}
    ranked = list(dict.fromkeys(passage.document for passage in passages))
    discounts = [1 / math.log2(place + 2) for place in range(10)]
    gained = sum(discount for discount, name in zip(discounts, ranked, strict=False) if name in files)
    return gained / sum(discounts[: len(files)])


def labelled(name: str) -> tuple[list[Path], list[dict[str, Any]]]:
    """A set's documents and questions."""
    sets, _, asked_in = name.removesuffix(":all").partition("@")
    folders = [Path(each) for each in sets.split("+")]
    names = sorted(path.name for path in (folders[0] / "docs").iterdir())
    homes = dict(zip(names, cycle(folders)))
    items = [
        item
        for folder in folders
        for item in questions(folder)
        if len(folders) == 1 or homes[item["evidence"][0]["file"]] == folder
    ]
    if asked_in:
        wording = {item["id"]: item["question"] for item in questions(Path(asked_in))}
        items = [item | {"question": wording[item["id"]]} for item in items]
    return [home / "docs" / file for file, home in homes.items()], items


def short(name: str) -> str:
    return "".join(Path(part).name for part in re.split("([+@])", name))


def scores(services: Services, name: str, parts: Parts) -> list[float]:
    paths, items = labelled(name)
    title = short(name).removesuffix(":all").partition("@")[0]
    collection = load(services, title, paths)
    by_document = title in RANKED_BY_DOCUMENT
    results = []
    for item in items:
        wanted = None if name.endswith(":all") else item.get("scope")
        context = services.tools.context(LOCAL_USER, collection, wanted)
        history = [Turn(**turn) for turn in item.get("history") or []]
        size = 20 if by_document else TOP
        passages = find(context, item["question"], size, history=history, parts=parts).passages
        labels = [EvidenceLabel(**label) for label in item["evidence"]]
        kept = list(fitting(passages))
        results.append(ndcg(passages, labels) if by_document else any(is_found(x, kept) for x in labels))
    return results


def remember_scores(services: Services) -> None:
    """The variants rerank mostly the same pairs."""
    if reranker := services.encoders.reranker():
        reranker._score = cache(reranker._score)  # type: ignore[method-assign]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--parts", action="store_true", help="also measure with each part left out")
    arguments = parser.parse_args()
    variants = {"all parts": Parts()}
    if arguments.parts:
        variants |= {
            f"no {part.name}": replace(Parts(), **{part.name: False})
            for part in fields(Parts)
            if part.name != "strength"
        }
    print("| Set | Questions |", " | ".join(variants), "|")
    print("| --- " * (len(variants) + 2) + "|")
    with Services(Settings.from_env(data_dir=arguments.data)) as services:
        remember_scores(services)
        for name in arguments.sets:
            results = [scores(services, name, parts) for parts in variants.values()]
            figures = " | ".join(f"{fmean(result):.3f}" for result in results)
            print(f"| {short(name)} | {len(results[0])} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
