"""Fits the weights in rag/grounding/support.py."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.checker.sets import Text, checked, claims, pairs
from rag.grounding import support
from rag.grounding.support import Assessment, Signals
from rag.services import Services

# ExpertQA's labels also judge completeness, and no signal tried told its classes apart.
FITTED_ON = ("ragtruth", "wice")
FOLDS = 10
PENALTY = 5.0
FLAGGED = 0.09  # of the right sentences in the development pairs that reach the weights


class Example(NamedTuple):
    dataset: str
    signals: Signals
    is_right: bool
    group: int


def examples(services: Services, folder: Path) -> Iterator[Example]:
    """Of a wrong twin, only the one sentence that is read otherwise than in the right answer."""
    for name in FITTED_ON:
        for text in claims(folder, name, held_out=False):
            if len(found := _signals(services, text)) == 1:
                yield Example(name, found.pop(), text.is_right, text.group)
    texts = [*pairs(folder, "development"), *pairs(folder, "written-1")]
    for right, wrong in zip(texts[::2], texts[1::2], strict=True):
        true = _signals(services, right)
        yield from (Example("pairs", each, True, right.group) for each in sorted(true))
        if len(false := _signals(services, wrong) - true) == 1:
            yield Example("pairs", false.pop(), False, right.group)


def fit(found: Sequence[Example]) -> None:
    datasets, signals, labels, groups = zip(*found, strict=True)
    names, inputs, truth = np.array(datasets), np.array(signals), np.array(labels)
    folds = np.array([group % FOLDS for group in groups])
    worth = np.array([((names == x) & (truth == y)).sum() for x, y in zip(names, truth, strict=True)]) ** -0.5
    odds = np.zeros(len(found))
    for fold in range(FOLDS):
        seen = folds != fold
        intercept, *weights = regress(inputs[seen], truth[seen], worth[seen])
        odds[~seen] = intercept + inputs[~seen] @ weights
    threshold = np.quantile(odds[truth & (names == "pairs")], FLAGGED)
    for name in dict.fromkeys(datasets):
        right, wrong = odds[(names == name) & truth], odds[(names == name) & ~truth]
        print(
            f"{name}, cross-validated: AUC {(right[:, None] > wrong).mean():.3f}, passed "
            f"{(right > threshold).mean():.2f} of {len(right)}, "
            f"caught {(wrong <= threshold).mean():.2f} of {len(wrong)}"
        )
    intercept, *weights = regress(inputs, truth, worth)
    print(f"INTERCEPT = {intercept - threshold:.3f}")
    print(f"WEIGHTS = Signals({', '.join(f'{weight:.3f}' for weight in weights)})")


def _signals(services: Services, text: Text) -> set[Signals]:
    """Each is read in full and then passes, or the checker would go on to other claims and documents."""
    with (
        patch.object(support, "probability", return_value=0.0),
        patch.object(Assessment, "score", autospec=True, return_value=1.0) as score,
    ):
        sentences = checked(services, text)
    is_settled = any(each.verdict in ("unsupported", "contradicted") for each in sentences)
    return set() if is_settled else {call.args[0].signals for call in score.call_args_list}


def regress(signals: np.ndarray, labels: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """The intercept, then the weights, by Newton's method with an L2 penalty on standardised signals."""
    mean, spread, worth = signals.mean(axis=0), signals.std(axis=0), worth / worth.mean()
    inputs = np.c_[np.ones(len(signals)), (signals - mean) / spread]
    penalty = np.diag([0] + [PENALTY] * len(mean))
    weights = np.zeros(len(penalty))
    for _ in range(20):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        curvature = inputs.T * (worth * chance * (1 - chance)) @ inputs + penalty
        weights -= np.linalg.solve(curvature, inputs.T @ (worth * (chance - labels)) + penalty @ weights)
    return np.r_[weights[0] - weights[1:] @ (mean / spread), weights[1:] / spread]
