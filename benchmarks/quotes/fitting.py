"""Fits the weights in rag/tools/quotes/odds.py."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.checker.fitting import regress
from benchmarks.quotes.sets import Item
from rag.text.words import tokens
from rag.tools.quotes.candidates import Candidate
from rag.tools.quotes.odds import Signals, Weights

# The line is drawn where this share of the answerable questions is answered.
ANSWERED = {"SPAN": 0.925, "SENTENCE": 0.9, "UNREAD": 0.93, "FOREIGN": 0.94, "ACROSS": 0.95}
# So few examples can make a missing name count for an answer. A signal that is fitted so is left out.
SIGNS = Signals(1, -1, 1, -1, -1, 1, 1, 1, 1, 1, -1, -1, -1, -1, 0, 0)
PENALTY = 3.0
SHARED_WORDS = 0.8  # of a sentence, with the labelled evidence


class Example(NamedTuple):
    dataset: str
    is_answerable: bool
    signals: np.ndarray  # a row for each sentence
    right: np.ndarray


def example(dataset: str, item: Item, found: Sequence[Candidate]) -> Example:
    right = [item.is_answerable and _answers(item, each.quote.text, dataset) for each in found]
    return Example(dataset, item.is_answerable, np.array([x.signals for x in found], float), np.array(right))


def _answers(item: Item, sentence: str, dataset: str) -> bool:
    own, labelled = set(tokens(sentence)), [set(tokens(text)) for text in item.evidence]
    is_inside = any(len(own & words) >= SHARED_WORDS * min(len(own), len(words)) for words in labelled)
    if dataset.startswith("cuad"):
        return is_inside and len(own) > 5
    return item.is_stated_in(sentence) and (is_inside or not labelled)


def fit(kind: str, examples: Sequence[Example]) -> Weights:
    choice = _choice(examples)
    chosen = np.array([each.signals[(each.signals @ choice).argmax()] for each in examples])
    names, truth = np.array([x.dataset for x in examples]), np.array([x.is_answerable for x in examples])
    # To miss the sentence is no reason to answer, and no sign that there is none.
    clear = np.array([x.right[(x.signals @ choice).argmax()] or not x.is_answerable for x in examples])
    worth = (
        np.array([((names == x) & (truth == y)).sum() for x, y in zip(names, truth, strict=True)]) ** -0.25
    )
    used = chosen[clear].std(axis=0) > 1e-6
    while True:
        belief = np.zeros(len(used))
        belief[used] = regress(chosen[clear][:, used], truth[clear], worth[clear])[1:]
        if not (is_wrong := belief * np.array(SIGNS) < 0).any():
            break
        used &= ~is_wrong
    odds = chosen @ belief
    line = np.quantile(odds[truth], 1 - ANSWERED[kind])
    return Weights(
        Signals(*choice.round(2).tolist()), Signals(*belief.round(2).tolist()), round(float(line), 3)
    )


def _choice(examples: Sequence[Example]) -> np.ndarray:
    """A softmax over each question's sentences, by gradient descent on standardised signals."""
    examples = [each for each in examples if each.right.any()]
    centred = [each.signals - each.signals.mean(axis=0) for each in examples]
    spread = np.concatenate(centred).std(axis=0)
    spread[spread < 1e-6] = np.inf  # the same for all of a question's sentences
    inputs, right = np.concatenate(centred) / spread, np.concatenate([each.right for each in examples])
    owner = np.repeat(np.arange(len(examples)), list(map(len, centred)))
    weights = np.zeros(len(spread))
    for _ in range(1000):
        mass = np.exp(inputs @ weights)
        pull = mass * right / np.bincount(owner, mass * right)[owner] - mass / np.bincount(owner, mass)[owner]
        weights += 0.3 * (inputs.T @ pull - PENALTY * weights) / len(examples)
    return weights / spread
