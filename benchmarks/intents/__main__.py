"""Measures how requests are understood, on some that the classifier was not fitted to.

python -m benchmarks.intents [--fit] [--misses] [FILE ...]

--fit first writes rag/retrieval/intents/weights.npz from the labelled requests beside this file. Each
FILE is a questions.jsonl of plain questions, all of which should be searched for, and none need writing.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.intents import labelled
from rag.models.encoders.loader import Encoders
from rag.retrieval.intents import REWORK, SEARCHED, SMALL_TALK, WEIGHTS, Intents
from rag.settings import Settings

ROUTES = (
    dict.fromkeys(SEARCHED, "search") | dict.fromkeys(REWORK, "rework") | dict.fromkeys(SMALL_TALK, "chat")
)


def route(kind: str) -> str:
    return ROUTES.get(kind, kind)


def measure(intents: Intents, name: str, show_misses: bool) -> str:
    pairs = [(each, intents.of(each.text)) for each in labelled.read(name)]
    slots = [
        (each.subject, each.points) == (found.subject, found.points)
        for each, found in pairs
        if each.kind == found.kind and each.kind in ("summary", "outline", "compare", "cards")
    ]
    for each, found in pairs if show_misses else ():
        if (each.kind, each.subject, each.points) != (found.kind, found.subject, found.points):
            print(f"  {each.kind}: {each.marked} -> {found.kind} {found.subject!r} {found.points}")
    routes = np.mean([route(each.kind) == route(found.kind) for each, found in pairs])
    kinds = np.mean([each.kind == found.kind for each, found in pairs])
    return f"{len(pairs)} requests, route {routes:.3f}, kind {kinds:.3f}, slots {np.mean(slots):.3f}"


def measure_writing(intents: Intents, name: str, show_misses: bool) -> str:
    found: dict[bool, list[bool]] = {True: [], False: []}
    for each in (each for each in labelled.read(name) if each.kind in (*SEARCHED, "cards")):
        found[each.needs_writing].append(said := intents.of(each.text).needs_writing)
        if show_misses and said != each.needs_writing:
            print(f"  {each.text} -> {'writing' if said else 'quotes'}")
    caught, mistaken = (f"{sum(found[each])} of {len(found[each])}" for each in (True, False))
    return f"writing seen in {caught} requests that need it, and in {mistaken} that do not"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument(
        "--misses", action="store_true", help="a set whose misses were mended is no longer held out"
    )
    arguments, encoders = parser.parse_args(), Encoders(Settings())
    embedder = encoders.embedder()
    if arguments.fit:
        from benchmarks.intents.fitting import fit, fit_cards, fit_surveys, fit_writing

        examples = labelled.read("examples.txt")
        every = examples + labelled.read("writing.txt")
        fitted = fit(examples, embedder) | fit_writing(every, embedder)
        fitted |= fit_cards(labelled.read("cards.txt"), every, embedder)
        fitted |= fit_surveys(labelled.read("surveys.txt"), examples, embedder)
        np.savez_compressed(WEIGHTS, **fitted, examples=labelled.digest())
    for label, intents in {"default embedder": Intents(encoders), "words alone": Intents(None)}.items():
        for name in ("held_out.txt", "unusual.txt", "cards_held_out.txt"):
            print(f"{label}, {name}: {measure(intents, name, arguments.misses)}")
        for name in ("held_out.txt", "unusual.txt", "writing_held_out.txt"):
            print(f"{label}, {name}: {measure_writing(intents, name, arguments.misses)}")
        for file in arguments.files:
            asked = {json.loads(line)["question"] for line in file.read_text(encoding="utf-8").splitlines()}
            kinds = Counter(intents.of(each).kind for each in asked)
            writing = sum(intents.of(each).needs_writing for each in asked)
            print(f"  {file.parent.name}: {dict(kinds.most_common())}, {writing} taken to need writing")


if __name__ == "__main__":
    main()
