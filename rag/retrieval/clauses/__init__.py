"""Finds the usual kinds of clause in an English contract, and tells which kind a question asks for.

Both are linear models, whose weights are shipped: `python -m benchmarks.grids.fitting` writes them.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rag.retrieval.clauses import features
from rag.retrieval.intents import features as wording
from rag.retrieval.intents import softmax

if TYPE_CHECKING:
    from rag.models.encoders.embedder import LocalEmbedder

WEIGHTS = Path(__file__).with_name("weights.npz")
STANCES = ("has", "lacks", "narrower")  # what "yes" would say of such a clause
STEPS = 16  # in a weight of 1, since weights are stored as bytes
HEADING_WORTH = 1.5  # in logits
MOST_FOUND = 5
LIKELY = 0.4  # the belief that a question is about a kind
LONGEST_QUESTION = 400  # characters

_WORD = re.compile(r"[$€£]?[^\W_]+(?:[.,]\d+)*")


class AskedClause(NamedTuple):
    kind: str
    belief: float
    meaning: str  # what such a clause says, in a short sentence
    denial: float  # the belief that it is answered "no" if there is such a clause
    is_narrower: bool  # by its wording: there may be such a clause, and the answer still be "no"
    words: tuple[str, ...]  # in lower case, but for names
    unusual: tuple[str, ...]  # those that questions on this kind do not often have


class Model(NamedTuple):
    kinds: list[str]
    rows: dict[str, int]  # of `arrays["sentences"]`, by feature
    headings: list[list[frozenset[str]]]  # for each kind
    arrays: dict[str, np.ndarray]


class ClauseScores:
    """Every kind's odds for every sentence of a contract. Each comes as its heading and its text."""

    def __init__(self, sentences: Sequence[tuple[str, str]]) -> None:
        self._kinds = model().kinds
        self._odds = np.array([_odds(*each) for each in sentences]).reshape(-1, len(self._kinds))

    def best(self, kind: str) -> list[tuple[int, float]]:
        """The places of the likeliest, each with its logit. Above 0 it counts as such a clause."""
        odds = self._odds[:, self._kinds.index(kind)]
        return [(int(place), float(odds[place])) for place in np.argsort(-odds, kind="stable")[:MOST_FOUND]]


@cache
def model() -> Model:
    with np.load(WEIGHTS) as stored:
        arrays = dict(stored)
    rows = {name: place for place, name in enumerate(arrays["features"].tobytes().decode().split("\n"))}
    headings = [[frozenset(each.split()) for each in own.split(",")] for own in arrays["headings"].tolist()]
    return Model(arrays["kinds"].tolist(), rows, headings, arrays)


def clause_asked(question: str, embedder: "LocalEmbedder | None") -> AskedClause | None:
    """The embedder is the one that the weights were fitted to. Without it the words decide alone."""
    kinds, _, _, arrays = model()
    question = question[:LONGEST_QUESTION]
    buckets, values = wording.of_request(question)
    scores = values @ arrays["by_words"][buckets] / STEPS
    if embedder:
        scores = 0.5 * scores + 0.75 * embedder.embed_queries([question])[0] @ arrays["by_meaning"]
    beliefs, stances = softmax(scores[: -len(STANCES)]), softmax(scores[-len(STANCES) :])
    if (place := int(beliefs.argmax())) == len(kinds) or beliefs[place] < LIKELY:
        return None
    usual = set(str(arrays["usual"][place]).split())
    first, *rest = _WORD.findall(question) or [""]
    is_a_title = not any(word.islower() and features.roots(word) for word in (first, *rest)) and len(rest) < 4
    words = (first.lower(), *(word.lower() if is_a_title else word for word in rest))
    unusual = tuple(word for word in words if not usual.issuperset(features.roots(word)))
    denial, is_narrower = float(stances[1]), bool(stances[2] > 2 * stances[0])
    meaning = str(arrays["meanings"][place])
    return AskedClause(kinds[place], float(beliefs[place]), meaning, denial, is_narrower, words, unusual)


def _odds(heading: str, text: str) -> np.ndarray:
    _, rows, _, arrays = model()
    known = {rows[name]: worth for name, worth in features.of_sentence(text).items() if name in rows}
    weighed = np.array(list(known.values())) @ arrays["sentences"][list(known)]
    return weighed / STEPS + arrays["bias"] + HEADING_WORTH * _named_by(heading)


@lru_cache(64)
def _named_by(heading: str) -> np.ndarray:
    """For each kind, from 0 to 1."""
    words = set(features.roots(heading))
    return np.array([max(len(each & words) / len(each) for each in own) ** 2 for own in model().headings])
