"""Fits the clause finder, and writes rag/retrieval/clauses/weights.npz.

python -m benchmarks.grids.fitting

clauses/ has a file for each kind. Its sentences and questions were written and labelled by a language model,
and none is from a real contract. The first line names the kind, and each other line begins with a mark:

:  what such a clause says
+  such a clause; " | " adds other kinds that it is too
-  a sentence that only looks like one
?  a question that is answered "yes" if there is one
!  one that is then answered "no"
~  a narrower one, which its being there does not settle
=  one that asks for a value from it
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.intents.fitting import as_matrix, regression
from rag.models.encoders.embedder import LocalEmbedder
from rag.models.encoders.loader import Encoders
from rag.retrieval.clauses import STEPS, WEIGHTS, features
from rag.retrieval.intents.features import of_request
from rag.settings import Settings

NONE = "none"
FEWEST_SENTENCES = 3  # that have a feature
PENALTY, ROUNDS = 4.0, 60
CLAUSES_WORTH, LOOK_ALIKE_WORTH = 300, 0.6  # all of a kind's together, and one
TELLING = 0.7  # the power of a feature's log ratio, which lets it off the penalty
LINE = -0.25  # chosen on the half of cuad-grid that is not held out
WORDS_PENALTY, MEANING_PENALTY = 0.02, 0.02
LONGEST_HEADING = 4  # words
COMMON = 8  # kinds, in whose questions a word is usual for all


class Example(NamedTuple):
    mark: str
    text: str
    kind: str  # of its file
    also: tuple[str, ...]


def examples() -> list[Example]:
    found = []
    for path in sorted(Path(__file__).with_name("clauses").glob("*.txt")):
        title, *lines = filter(None, path.read_text("utf-8").split("\n"))
        for line in lines:
            text, *also = line[2:].split(" | ")
            found.append(Example(line[0], text, title.removeprefix("# "), tuple(also)))
    return found


def fit_sentences(sentences: Sequence[Example], kinds: Sequence[str]) -> dict[str, np.ndarray]:
    """A logistic regression for each kind, which prefers the features that tell that kind apart."""
    featured = [features.of_sentence(each.text) for each in sentences]
    counts = Counter(name for each in featured for name in each)
    names = sorted(name for name, count in counts.items() if count >= FEWEST_SENTENCES)
    places = {name: place for place, name in enumerate(names)}
    cells = [
        (x, at, places[name]) for at, row in enumerate(featured) for name, x in row.items() if name in places
    ]
    values, *position = zip(*cells, strict=True)
    rows = sparse.csr_array((values, position), shape=(len(sentences), len(names)))
    is_home = np.array([[each.kind == kind for kind in kinds] for each in sentences])
    is_also = np.array([[kind in each.also for kind in kinds] for each in sentences])
    wanted = (is_home & np.array([[each.mark == "+"] for each in sentences]) | is_also).astype(float)
    worth = np.where(wanted, CLAUSES_WORTH / wanted.sum(axis=0), np.where(is_home, LOOK_ALIKE_WORTH, 1))
    has = (rows > 0).astype(float).T
    inside = (has @ wanted + 0.3) / wanted.sum(axis=0)
    outside = (has @ (1 - wanted) + 6) / (1 - wanted).sum(axis=0)
    scale = np.abs(np.log(inside / outside)).clip(0.3) ** TELLING

    def unpacked(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        table = flat.reshape(-1, len(kinds))
        return table[:-1], 3 * table[-1] - 5  # so that the bias starts near its end, and moves faster

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = unpacked(flat)
        odds = rows @ (weights * scale) + bias
        errors = worth * (expit(odds) - wanted)
        loss = (worth * (np.logaddexp(0, odds) - wanted * odds)).sum() + PENALTY / 2 * (weights**2).sum()
        return loss, np.vstack([rows.T @ errors * scale + PENALTY * weights, 3 * errors.sum(axis=0)]).ravel()

    start = np.zeros((len(names) + 1) * len(kinds))
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": ROUNDS, "maxcor": 4})
    weights, bias = unpacked(found.x)
    return {
        "features": np.frombuffer("\n".join(names).encode(), np.uint8),
        "sentences": _as_bytes(weights * scale, STEPS),
        "bias": bias - LINE,
    }


def fit_questions(
    questions: Sequence[Example], kinds: Sequence[str], embedder: LocalEmbedder
) -> dict[str, np.ndarray]:
    """The columns are the kinds, none of them, and then the three stances."""
    questions = [*questions, *(Example("?", kind, kind, ()) for kind in kinds for _ in range(2))]
    words = as_matrix([of_request(each.text) for each in questions])
    vectors = embedder.embed_queries([each.text for each in questions]).astype(float)
    labels = [[*kinds, NONE].index(each.kind) for each in questions]
    polar = [at for at, each in enumerate(questions) if each.mark != "=" and each.kind != NONE]
    stances = ["?!~".index(questions[at].mark) for at in polar]

    def fitted(rows: sparse.csr_array | np.ndarray, penalty: float) -> np.ndarray:
        of_kinds = regression(rows, labels, len(kinds) + 1, penalty)
        return np.hstack([of_kinds, regression(rows[polar], stances, 3, 5 * penalty)])

    general = [[x.text for x in questions if x.kind == kind and x.mark != "~"] for kind in kinds]
    roots = [Counter(root for text in texts for root in set(features.roots(text))) for texts in general]
    common = {root for root, count in Counter(x for own in roots for x in own).items() if count >= COMMON}
    return {
        "by_words": _as_bytes(fitted(words, WORDS_PENALTY), STEPS),
        "by_meaning": fitted(vectors, MEANING_PENALTY),
        "usual": np.array([" ".join(sorted(common | set(own))) for own in roots]),
        "headings": np.array([",".join(sorted(_headings(texts))) for texts in general]),
    }


def _headings(questions: Sequence[str]) -> set[str]:
    bare = (each for each in questions if len(each.split()) <= LONGEST_HEADING and "?" not in each)
    return {" ".join(features.roots(each)) for each in bare} - {""}


def _as_bytes(weights: np.ndarray, steps: int) -> np.ndarray:
    return np.round(weights * steps).clip(-127, 127).astype(np.int8)


def main() -> None:
    found = examples()
    kinds = sorted({each.kind for each in found} - {NONE})
    embedder = cast(LocalEmbedder, Encoders(Settings()).embedder())
    sentences = fit_sentences([each for each in found if each.mark in "+-"], kinds)
    questions = fit_questions([each for each in found if each.mark in "?!~="], kinds, embedder)
    meanings = {each.kind: each.text for each in found if each.mark == ":"}
    names = {"kinds": np.array(kinds), "meanings": np.array([meanings[kind] for kind in kinds])}
    np.savez_compressed(WEIGHTS, **names, **sentences, **questions)  # type: ignore[arg-type]


if __name__ == "__main__":
    main()
