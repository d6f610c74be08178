"""Fits the classifier of operations to variants of the labelled questions."""

import hashlib
import random
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.intents.fitting import as_matrix, regression
from rag.figures.operations import NAME, described
from rag.figures.words import words_of
from rag.text.words import FUNCTION_WORDS, stems

EXAMPLES = Path(__file__).with_name("examples.txt")
VARIANTS = 80  # of an example
SLOTS = {
    "W": "what is;what was;what were;what are;what is;what was;calculate;give me;tell me;compute;"
    "work out;show",
    "P": "in Y;for Y;in Y;Y;in the year Y;for the year ended Y;as of Y;during Y;at year end Y;in fiscal Y;"
    "for fy Y;as at Y",
    "Q": "from Y to Y;between Y and Y;in Y from Y;for Y and Y;in Y and Y;Y vs Y;in Y compared to Y;"
    "across Y and Y;over the period Y to Y;from Y through Y;between the years Y and Y;in Y versus Y;"
    "for Y to Y",
    "Y": "2020",
}
NAMES = """revenue;net sales;rent;staff costs;cash and cash equivalents;deferred tax assets;
interest paid;goodwill;
total liabilities;units shipped;operating lease payments;accrued expenses;visitors;other income;gross profit;
depreciation and amortization;shares granted;inventories;trade receivables;emissions;discount rate;europe;
the notice period;net cash used in financing activities;members;income tax expense;balance at end of year"""
HIDDEN = ";".join([NAME] * 6 + [f"{NAME} of {NAME}", f"{NAME} for {NAME}"])
EITHER = "total percent ratio compare"  # words of look-ups that may also ask for arithmetic
SLOT = re.compile("[WPQXY]")


def digest() -> str:
    return hashlib.sha256(EXAMPLES.read_bytes()).hexdigest()


def examples() -> Iterator[tuple[str, str]]:
    operation = ""
    for line in EXAMPLES.read_text("utf-8").splitlines():
        if line.startswith("# "):
            operation = line[2:]
        elif line and not line.startswith("//"):
            yield from ((operation, each) for each in line.split(" | "))


def filled(example: str, slots: dict[str, str], chance: random.Random) -> str:
    def one_of(choices: str) -> str:
        return chance.choice(choices.split(";"))

    text = re.sub(r"\(([^()]*)\)", lambda found: one_of(found[1]), example)
    while SLOT.search(text):
        text = SLOT.sub(lambda found: one_of(slots[found[0]]), text)
    return text


def _stems(example: str) -> set[str]:
    return set(stems([word for word in words_of(SLOT.sub(" ", example)) if not word.isdigit()]))


def fit() -> dict[str, np.ndarray]:
    chance, rows, labels = random.Random(0), [], []
    operations = list(dict.fromkeys(operation for operation, _ in examples()))
    said: dict[str, set[str]] = {operation: set() for operation in operations}
    said["/"] = _stems(" ".join(SLOTS.values()))
    for operation, example in examples():
        said[operation] |= _stems(example)
        for place in range(VARIANTS):
            # A question is read before its names are known, and again after.
            text = filled(example, SLOTS | {"X": NAMES if place % 2 else HIDDEN}, chance)
            rows.append(described(words_of(text)))
            labels.append(operations.index(operation))
    asking = {stem for name, some in said.items() if name not in ("prose/", "other/") for stem in some}
    plain = (said["/"] | _stems(" ".join(FUNCTION_WORDS))) - _stems(EITHER)
    return {
        "weights": regression(as_matrix(rows), labels, len(operations)),
        "operations": np.array(operations),
        "asking": np.array(sorted(asking)),
        "cues": np.array([" ".join(sorted(said[operation] - plain)) for operation in operations]),
        "examples": np.array(digest()),
    }
