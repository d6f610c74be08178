"""A run's figures, from its questions' scores, and the words for them.

Each has a 95% confidence interval. The resampling is seeded, so the same results give the same figures.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from rag.evaluation.types import Difference, Figure, Layer, Unit

Z = 1.959964
RESAMPLES = 2000
CHANCE = 0.05
MOST_DRAWS = 2_000_000  # beyond it, fewer resamples: so many questions give steady intervals anyway


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def share(values: Sequence[float]) -> Estimate:
    """Wilson's interval. For scores between 0 and 1, which vary less than yes and no, it errs wide."""
    count, mean = len(values), sum(values) / len(values)
    pull = Z * Z / count
    reach = Z * math.sqrt(max(mean * (1 - mean), 0) / count + pull / (4 * count))
    centre = mean + pull / 2
    return Estimate(mean, max(0, (centre - reach) / (1 + pull)), min(1, (centre + reach) / (1 + pull)))


def median(values: Sequence[float]) -> Estimate:
    """Between the order statistics that the binomial's normal approximation gives."""
    ordered = sorted(values)
    outside = max(0, math.floor((len(ordered) - Z * math.sqrt(len(ordered))) / 2) - 1)
    return Estimate(float(np.median(ordered)), ordered[outside], ordered[-1 - outside])


def mean(values: Sequence[float]) -> Estimate:
    """The percentile bootstrap."""
    means = np.random.default_rng(0).choice(np.asarray(values), _shape(values)).mean(axis=1)
    low, high = np.quantile(means, [CHANCE / 2, 1 - CHANCE / 2])
    return Estimate(float(np.mean(values)), float(low), float(high))


def is_beyond_chance(changes: Sequence[float]) -> bool:
    """A paired permutation test. The bootstrap alone would call three wins out of three certain."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], _shape(changes))
    as_large = np.abs(signs @ np.asarray(changes)) >= abs(sum(changes)) * (1 - 1e-9)
    return bool(as_large.mean() < CHANCE)


def median_change(before: Sequence[float], after: Sequence[float]) -> Estimate:
    """The bootstrap, for the difference of two medians. Each question's pair stays together."""
    old, new, chance = np.asarray(before), np.asarray(after), np.random.default_rng(0)
    change = float(np.median(new) - np.median(old))
    drawn = chance.integers(len(old), size=_shape(before))
    resampled = np.median(new[drawn], axis=1) - np.median(old[drawn], axis=1)
    low, high = np.quantile(resampled, [CHANCE / 2, 1 - CHANCE / 2])
    return Estimate(change, float(low), float(high))


def _shape(values: Sequence[float]) -> tuple[int, int]:
    return min(RESAMPLES, MOST_DRAWS // len(values)), len(values)


Scores = Mapping[str, float]


class Measure(NamedTuple):
    name: str
    label: str
    layer: Layer
    unit: Unit
    higher_is_better: bool = True


MEASURES = (
    Measure("recall@1", "Recall@1", "retrieval", "share"),
    Measure("recall@5", "Recall@5", "retrieval", "share"),
    Measure("recall@10", "Recall@10", "retrieval", "share"),
    Measure("mrr", "MRR@10", "retrieval", "score"),
    Measure("ndcg", "nDCG@10", "retrieval", "score"),
    Measure("correct", "Correct", "answers", "share"),
    Measure("wrong", "Wrong", "answers", "share", False),
    Measure("unsure", "Unsure", "answers", "share", False),
    Measure("exact_match", "Exact match", "answers", "share"),
    Measure("f1", "F1", "answers", "score"),
    Measure("rouge_l", "ROUGE-L", "answers", "score"),
    Measure("supported", "Supported sentences", "answers", "share"),
    Measure("right_refusals", "Right refusals", "answers", "share"),
    Measure("wrong_refusals", "Wrong refusals", "answers", "share", False),
    Measure("factuality", "Factuality (judge)", "answers", "share"),
    Measure("first_token_seconds", "First token, median", "running", "seconds", False),
    Measure("total_seconds", "Whole answer, median", "running", "seconds", False),
    Measure("prompt_tokens", "Tokens in, a question", "running", "tokens", False),
    Measure("completion_tokens", "Tokens out, a question", "running", "tokens", False),
    Measure("cost", "Cost, a question", "running", "dollars", False),
)
HEADLINE = ("correct", "wrong", "unsure", "recall@5", "total_seconds", "cost")  # the others come on demand
WORD_OVERLAP = ("exact_match", "f1", "rouge_l")  # A wrong answer can score higher, so no change is a gain.
_INTERVALS = {"share": share, "score": share, "seconds": median}


def figures(scores: Sequence[Scores]) -> list[Figure]:
    return [_figure(measure, scores) for measure in MEASURES]


def differences(pairs: Sequence[tuple[Scores, Scores]]) -> list[Difference]:
    """Each pair is one question's scores, before and after."""
    found = []
    for measure in (each for each in MEASURES if each.name not in WORD_OVERLAP):
        name = measure.name
        if both := [
            (before[name], after[name]) for before, after in pairs if name in before and name in after
        ]:
            found.append(_difference(measure, *zip(*both, strict=True)))
    return found


def shown(value: float, unit: str) -> str:
    if unit == "dollars":
        return f"${value:.{2 if value == 0 or value >= 1 else 5 if value >= 1e-4 else 7}f}"
    return {"share": "{:.0%}", "score": "{:.2f}", "seconds": "{:.2f} s", "tokens": "{:,.0f}"}[unit].format(
        value
    )


def _figure(measure: Measure, scores: Sequence[Scores]) -> Figure:
    values = [each[measure.name] for each in scores if measure.name in each]
    answered = sum("total_seconds" in each for each in scores)
    # A mean without the answers that reported no tokens would look cheap.
    is_unknown = measure.unit in ("tokens", "dollars") and len(values) < answered
    if is_unknown or not values:
        return Figure(
            **measure._asdict(), value=None, count=0, text="unknown" if is_unknown else "–", interval=""
        )
    value, low, high = _INTERVALS.get(measure.unit, mean)(values)
    return Figure(
        **measure._asdict(),
        value=value,
        low=low,
        high=high,
        count=len(values),
        text=shown(value, measure.unit),
        interval=f"{shown(low, measure.unit)} to {shown(high, measure.unit)}" if low < high else "",
    )


def _difference(measure: Measure, before: Sequence[float], after: Sequence[float]) -> Difference:
    changes = [new - old for old, new in zip(before, after, strict=True)]
    if _INTERVALS.get(measure.unit) is median:
        (change, low, high), is_clear = (
            median_change(before, after),
            is_beyond_chance(np.sign(changes).tolist()),
        )
    else:
        (change, low, high), is_clear = mean(changes), is_beyond_chance(changes)
    verdict: Literal["better", "worse", "unclear"] = "unclear"
    if (low > 0 or high < 0) and is_clear:
        verdict = "better" if (change > 0) == measure.higher_is_better else "worse"

    def signed(value: float) -> str:
        return ("−" if value < 0 else "+") + shown(abs(value), measure.unit).removesuffix("%")

    text = f"{signed(change)}{' points' * (measure.unit == 'share')} ({signed(low)} to {signed(high)})"
    return Difference(
        name=measure.name, change=change, low=low, high=high, count=len(changes), verdict=verdict, text=text
    )
