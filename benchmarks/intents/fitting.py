"""Fits the classifier to the labelled requests."""

import re
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from benchmarks.intents.labelled import SLOT, Labelled, Variants
from rag.models.encoders.embedder import LocalEmbedder
from rag.retrieval.intents import KINDS, LANGUAGES, PROBE, SMALL_TALK, SURVEYS, features

WITH_SLOTS, WITHOUT_SLOTS = 10, 4  # variants of an example
PENALTY, STATES_PENALTY, STEPS = 0.1, 5.0, 120
DETECTORS, EPOCHS, BATCH, RATE, DECAY, KEPT = 192, 6, 64, 2e-3, 0.05, 0.75
NETWORKS, MOST_TOKENS = 3, 32
# The other files have requests for cards too, as writing.
MAY_BE_CARDS = re.compile(
    r"cards|karten|tarjetas|fiches|quiz|\btest\b|questions|exercise|卡片|测验", re.IGNORECASE
)


def fit(examples: Sequence[Labelled], embedder: LocalEmbedder) -> dict[str, np.ndarray]:
    variants = Variants()
    rows = [
        variant
        for each in examples
        for variant in variants.of(each, WITH_SLOTS if SLOT.search(each.marked) else WITHOUT_SLOTS)
    ]
    words, kinds = as_matrix([features.of_request(e.text) for e in rows]), [KINDS.index(e.kind) for e in rows]
    states = [embedder.token_states(each.text)[:MOST_TOKENS] for each in rows]
    # Side by side, several networks are one whose answer depends less on chance.
    detectors, meaning = zip(*(_network(states, kinds, seed) for seed in range(NETWORKS)), strict=True)
    return {
        "kinds": regression(words, kinds, len(KINDS)),
        "languages": regression(words, [LANGUAGES.index(each.language) for each in rows], len(LANGUAGES)),
        **_fit_parts("subjects", [e for e in examples if e.kind in ("summary", "outline")], embedder),
        **_fit_parts("comparisons", [each for each in examples if each.kind == "compare"], embedder),
        "detectors": _rounded(np.hstack(detectors), 128),
        "meaning": _rounded(np.vstack(meaning) / NETWORKS, 1024),
        "small_talk": np.unique(
            features.plain_words(" ".join(e.text for e in examples if e.kind in SMALL_TALK))
        ),
        "probe": embedder.embed_queries([PROBE])[0],
    }


def fit_writing(examples: Sequence[Labelled], embedder: LocalEmbedder) -> dict[str, np.ndarray]:
    """Whether a request needs writing. Those that may are few, so they get twice the variants."""
    variants = Variants()
    rows = [
        variant
        for each in examples
        for variant in variants.of(
            each, (2 if each.kind == "broad" else 1) * (3 + 2 * each.marked.count("<"))
        )
    ]
    labels = [int(each.needs_writing) for each in rows]
    states = [embedder.token_states(each.text)[:MOST_TOKENS] for each in rows]
    detectors, meaning = _network(states, labels, seed=0)
    return {
        "writing": regression(as_matrix([features.of_request(each.text) for each in rows]), labels, 2),
        "writing_detectors": _rounded(detectors, 128),
        "writing_meaning": _rounded(meaning, 1024),
    }


def fit_cards(
    examples: Sequence[Labelled], others: Sequence[Labelled], embedder: LocalEmbedder
) -> dict[str, np.ndarray]:
    """Whether a request is for study cards, and on what. It is apart, to leave the other kinds be."""
    variants = Variants()
    rows = [variant for each in examples for variant in variants.of(each, WITH_SLOTS)] + [
        variant
        for each in others
        for variant in variants.of(each, 1)
        if not (variant.needs_writing and MAY_BE_CARDS.search(variant.text))
    ]
    labels = [int(each.kind == "cards") for each in rows]
    states = [embedder.token_states(each.text)[:MOST_TOKENS] for each in rows]
    detectors, meaning = _network(states, labels, seed=0)
    return {
        "cards": regression(as_matrix([features.of_request(each.text) for each in rows]), labels, 2),
        "cards_detectors": _rounded(detectors, 128),
        "cards_meaning": _rounded(meaning, 1024),
        **_fit_parts("studied", [each for each in examples if each.kind == "cards"], embedder),
    }


def fit_surveys(
    examples: Sequence[Labelled], others: Sequence[Labelled], embedder: LocalEmbedder
) -> dict[str, np.ndarray]:
    """Whether a request goes over many documents, and how. Kinds that may or may not are left out."""
    variants = Variants()
    rows = [variant for each in examples for variant in variants.of(each, WITH_SLOTS)] + [
        variant
        for each in others
        if each.kind not in ("across", "catalog", "compute")
        for variant in variants.of(each, 1)
    ]
    labels = [SURVEYS.index(each.kind) if each.kind in SURVEYS else 0 for each in rows]
    states = [embedder.token_states(each.text)[:MOST_TOKENS] for each in rows]
    detectors, meaning = _network(states, labels, seed=0)
    exact = " ".join(each.marked for each in examples if each.kind in ("mentions", "inventory"))
    return {
        "surveys": regression(as_matrix([features.of_request(e.text) for e in rows]), labels, len(SURVEYS)),
        "surveys_detectors": _rounded(detectors, 128),
        "surveys_meaning": _rounded(meaning, 1024),
        "asking_words": np.unique(re.findall(r"\w+", SLOT.sub("", exact).lower())),
        **_fit_parts("sought", [each for each in examples if each.kind == "mentions"], embedder),
    }


def _fit_parts(name: str, examples: Sequence[Labelled], embedder: LocalEmbedder) -> dict[str, np.ndarray]:
    def tagged(count: int) -> tuple[list[list[str]], list[int]]:
        variants, texts, labels = Variants(), [], []
        for each in (variant for example in examples for variant in variants.of(example, count)):
            words, parts = features.words_of(each.text), each.parts()
            texts.append([word[0] for word in words])
            labels += [parts[word.start()] for word in words]
        return texts, labels

    texts, labels = tagged(8 * WITH_SLOTS)
    by_words = regression(
        as_matrix([row for words in texts for row in features.of_each_word(words)]), labels, 3
    )
    texts, labels = tagged(2 * WITH_SLOTS)
    states = np.vstack([features.word_states(embedder, words) for words in texts]).astype(float)
    return {name: by_words, f"{name}_meaning": regression(states, labels, 3, STATES_PENALTY)}


def as_matrix(rows: Sequence[features.Sparse]) -> sparse.csr_array:
    buckets, values = zip(*rows, strict=True)
    starts = np.cumsum([0, *map(len, buckets)])
    return sparse.csr_array(
        (np.concatenate(values), np.concatenate(buckets), starts), shape=(len(rows), features.BUCKETS)
    )


def regression(
    rows: sparse.csr_array | np.ndarray, labels: Sequence[int], classes: int, penalty: float = PENALTY
) -> np.ndarray:
    """Logistic, with a row of weights for each column."""
    wanted = np.eye(classes)[labels]

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(rows @ flat.reshape(-1, classes), axis=1)
        slope = (rows.T @ (np.exp(logs) - wanted)).ravel() + penalty * flat
        return penalty / 2 * flat @ flat - (wanted * logs).sum(), slope

    start = np.zeros(rows.shape[1] * classes)
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
    return _rounded(found.x.reshape(-1, classes), 32)


def _network(states: Sequence[np.ndarray], labels: Sequence[int], seed: int) -> list[np.ndarray]:
    """A layer on each token, the maximum over the tokens, and a layer on that. By AdamW, with dropout."""
    random, width, classes = np.random.default_rng(seed), states[0].shape[1], max(labels) + 1
    wanted = np.eye(classes, dtype="f")[labels]
    shapes = [(width, DETECTORS), (DETECTORS, classes)]
    layers = [0.05 * random.standard_normal(shape, dtype="f") for shape in shapes]
    means, squares = ([np.zeros_like(each) for each in layers] for _ in range(2))
    order = np.concatenate([random.permutation(len(states)) for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // BATCH)

    def dropout(*shape: int) -> np.ndarray:
        return (random.random(shape) < KEPT) / np.float32(KEPT)

    for step, batch in enumerate(batches, start=1):
        tokens = np.zeros((len(batch), max(len(states[row]) for row in batch), width), dtype="f")
        for place, row in enumerate(batch):
            tokens[place, : len(states[row])] = states[row] * dropout(width)
        flat, kept = tokens.reshape(-1, width), dropout(len(batch), DETECTORS)
        detected = (flat @ layers[0]).reshape(len(batch), -1, DETECTORS)
        pooled = detected.max(axis=1).clip(0) * kept
        errors = softmax(pooled @ layers[1], axis=1) - wanted[batch]
        back, passed = np.zeros_like(detected), (errors @ layers[1].T) * kept * (pooled > 0)
        np.put_along_axis(back, detected.argmax(axis=1)[:, None], passed[:, None], axis=1)
        slopes = [flat.T @ back.reshape(-1, DETECTORS), pooled.T @ errors]
        for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            change = mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + DECAY * layer
            layer -= RATE * (1 - step / len(batches)) * change
    return layers


def _rounded(weights: np.ndarray, steps: int) -> np.ndarray:
    """They then compress to a fraction."""
    return (np.round(weights * steps) / steps).astype(np.float16)
