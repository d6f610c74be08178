"""Logistic regression on the labelled requests."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.intents.labelled import SLOT, Labelled, Variants
from rag.retrieval.intents import KINDS, LANGUAGES, PROBE, features

WITH_SLOTS, WITHOUT_SLOTS = 10, 4  # variants of an example
PENALTY = 0.1
MEANING = 2.0  # how much the embedder's vector weighs, beside one group of word features
STEPS = 120

Embed = Callable[[Sequence[str]], np.ndarray]


def fit(examples: Sequence[Labelled], embed: Embed) -> dict[str, np.ndarray]:
    variants = Variants()
    rows = [
        variant
        for each in examples
        for variant in variants.of(each, WITH_SLOTS if SLOT.search(each.marked) else WITHOUT_SLOTS)
    ]
    words = _matrix([features.of_request(each.text) for each in rows])
    vectors = MEANING * embed([each.text for each in rows])
    # Each request is there without its vector too, so that the same weights serve under any other embedder.
    kinds = _regression(words, [KINDS.index(each.kind) for each in rows], len(KINDS), vectors)
    languages = _regression(words, [LANGUAGES.index(each.language) for each in rows], len(LANGUAGES))
    fitted = {
        "kinds": kinds[: features.BUCKETS],
        "meaning": MEANING * kinds[features.BUCKETS :],
        "languages": languages,
        "parts": _fit_parts([each for each in examples if each.kind in ("summary", "outline", "compare")]),
    }
    # Rounded, they compress to a fraction.
    rounded = {name: (np.round(each * 32) / 32).astype(np.float16) for name, each in fitted.items()}
    return rounded | {"probe": embed([PROBE])[0]}


def _fit_parts(examples: Sequence[Labelled]) -> np.ndarray:
    variants, described, labels = Variants(), [], []
    for each in (variant for example in examples for variant in variants.of(example, 3 * WITH_SLOTS)):
        words, parts = features.words_of(each.text), each.parts()
        described += features.of_each_word([word[0] for word in words])
        labels += [parts[word.start()] for word in words]
    return _regression(_matrix(described), labels, 3)


def _matrix(rows: Sequence[features.Sparse]) -> sparse.csr_array:
    buckets, values = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, buckets)])
    return sparse.csr_array(
        (np.concatenate(values), np.concatenate(buckets), starts), shape=(len(rows), features.BUCKETS)
    )


def _regression(
    words: sparse.csr_array, labels: Sequence[int], classes: int, vectors: np.ndarray | None = None
) -> np.ndarray:
    """A row of weights for each bucket, and then for each of the vectors' dimensions."""
    wanted = np.eye(classes, dtype=np.float32)[labels]
    size = features.BUCKETS + (0 if vectors is None else vectors.shape[1])

    def loss_of(scores: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(scores, axis=1)
        return -float((wanted * logs).sum(dtype=np.float64)), np.exp(logs) - wanted

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(size, classes).astype(np.float32)
        scores = words @ weights[: features.BUCKETS]
        loss, errors = loss_of(scores)
        slope = PENALTY * weights
        if vectors is not None:
            more, others = loss_of(scores + vectors @ weights[features.BUCKETS :])
            loss, errors = loss + more, errors + others
            slope[features.BUCKETS :] += vectors.T @ others
        slope[: features.BUCKETS] += words.T @ errors
        return loss + PENALTY / 2 * float(flat @ flat), slope.ravel().astype(np.float64)

    found = minimize(cost, np.zeros(size * classes), jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    return found.x.reshape(size, classes)
