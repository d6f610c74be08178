"""Tells which arithmetic a question asks for. `python -m benchmarks.arithmetic --fit` writes the weights."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rag.figures.words import is_of_a_day, is_year
from rag.retrieval.intents import features
from rag.text.words import stems

WEIGHTS = Path(__file__).with_name("weights.npz")
NAME = "xx"  # stands for the words that name a row, a column or a measure


class Operation(NamedTuple):
    """`outer` is taken over periods, rows or companies, of what `inner` gives for each."""

    outer: str = ""  # change, growth, compound, average, total, highest or lowest; or one of those below
    inner: str = ""  # share, ratio or growth

    @classmethod
    def named(cls, name: str) -> "Operation":
        return cls(*name.split("/"))


LOOK_UP = Operation()
PROSE = Operation("prose")  # asks for reasons, a definition or anything else but a figure
OTHER = Operation("other")  # takes more steps than are done here
EARLIER = Operation("earlier")  # "And the year before?"
PERCENT = Operation("percent")  # "And as a percentage?"


class Fitted(NamedTuple):
    weights: np.ndarray
    operations: list[Operation]
    asking: frozenset[str]  # the stems with which the examples ask, and which name nothing
    cues: list[frozenset[str]]  # for each operation, the stems that its examples have and look-ups do not


@cache
def fitted() -> Fitted:
    with np.load(WEIGHTS) as stored:
        operations = [Operation.named(str(name)) for name in stored["operations"]]
        asking, cues = frozenset(stored["asking"].tolist()), [frozenset(x.split()) for x in stored["cues"]]
        return Fitted(stored["weights"].astype(np.float32), operations, asking, cues)


def described(words: Sequence[str], named: Collection[int] = ()) -> features.Sparse:
    """Without its names, "the average invested capital" is seen to be a look-up."""
    kept = [(at, word) for at, word in enumerate(words) if not is_of_a_day(words, at)]
    plain = (NAME if at in named else "yyyy" if is_year(word) else word for at, word in kept)
    return features.of_request(" ".join(word for word, _ in groupby(plain) if word not in ("fy", "fiscal")))


def operation_of(words: Sequence[str], named: Collection[int] = ()) -> tuple[Operation, float]:
    """With its probability."""
    buckets, values = described(words, named)
    scores = values @ fitted().weights[buckets]
    best = int(scores.argmax())
    said = stems([word for at, word in enumerate(words) if at not in named])
    if fitted().operations[best] != PROSE and fitted().cues[best].isdisjoint(said):
        return LOOK_UP, 1.0  # "How much did it spend in 2022?" only has the shape of a change
    return fitted().operations[best], float(1 / np.exp(scores - scores.max()).sum())
