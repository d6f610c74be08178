"""Fits the weights in rag/grounding/support.py, and measures the checker on claims that it was not fitted on.

Run from the repository: python benchmarks/fit_checker.py FOLDER [--report] [--cache FILE]

FOLDER holds ragtruth/, wice/ and expertqa/, each with a claims.jsonl whose lines are
{"claim", "evidence": [passage], "supported", "meta"}. A hash of the source puts each claim in one half.
"""

import argparse
import hashlib
import json
import shelve
import time
from collections import Counter
from collections.abc import MutableMapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rag.grounding import support
from rag.grounding.checker import Checker, examine
from rag.grounding.citations import verify
from rag.grounding.claims import claim_in
from rag.grounding.evidence import ClaimSearch, Judgement
from rag.grounding.findings import Context
from rag.models.encoders.entailment import Inference
from rag.models.encoders.loader import Encoders
from rag.settings import Settings

SEED = 0
# ExpertQA's labels also judge completeness, and no signal tried told its classes apart.
FITTED_ON = ("ragtruth", "wice")
REPORTED_ON = (*FITTED_ON, "expertqa")
FOLDS = 10
PENALTY = 5.0
LEAST_PASSED = 0.80  # of RAGTruth's supported claims
CERTAIN = 99.0


class Claim(NamedTuple):
    dataset: str
    text: str
    passages: list[str]
    supported: bool
    source: int


def load(folder: Path, datasets: Sequence[str], *, held_out: bool) -> list[Claim]:
    claims = []
    for dataset in datasets:
        with (folder / dataset / "claims.jsonl").open(encoding="utf-8") as lines:
            for item in map(json.loads, lines):
                source = item["meta"].get("question") or "\n".join(item["evidence"])
                number, half = divmod(int(hashlib.sha256(f"{SEED}{source}".encode()).hexdigest(), 16), 2)
                if half == held_out:
                    claims.append(Claim(dataset, item["claim"], item["evidence"], item["supported"], number))
    return claims


def regress(signals: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The intercept, then the weights, by Newton's method with an L2 penalty on standardised signals."""
    mean, spread = signals.mean(axis=0), signals.std(axis=0)
    inputs = np.c_[np.ones(len(signals)), (signals - mean) / spread]
    penalty = np.diag([0] + [PENALTY] * len(mean))
    weights = np.zeros(len(penalty))
    for _ in range(20):
        chance = 1 / (1 + np.exp(-inputs @ weights))
        curvature = inputs.T * (chance * (1 - chance)) @ inputs + penalty
        weights -= np.linalg.solve(curvature, inputs.T @ (chance - labels) + penalty @ weights)
    return np.r_[weights[0] - weights[1:] @ (mean / spread), weights[1:] / spread]


def show(claims: Sequence[Claim], passed: np.ndarray) -> None:
    for dataset in dict.fromkeys(claim.dataset for claim in claims):
        right = [
            np.array(
                [
                    p == label
                    for c, p in zip(claims, passed, strict=True)
                    if (c.dataset, c.supported) == (dataset, label)
                ]
            )
            for label in (True, False)
        ]
        kept, caught = (part.mean() for part in right)
        margin = 1.96 * np.sqrt(sum(part.var() / len(part) for part in right)) / 2
        print(
            f"  {dataset}: {sum(map(len, right))} claims, balanced accuracy {(kept + caught) / 2:.3f} "
            f"± {margin:.3f}, supported passed {kept:.3f}, unsupported caught {caught:.3f}"
        )


def fit(claims: Sequence[Claim], encoders: Encoders, cache: MutableMapping[str, Inference]) -> None:
    model = encoders.checker()
    assert model is not None

    def infer(pairs: Sequence[tuple[str, str]]) -> list[Inference]:
        for pair in pairs:
            if repr(pair) not in cache:
                cache[repr(pair)] = model.infer([pair])[0]
        return [cache[repr(pair)] for pair in pairs]

    odds = np.full(len(claims), -CERTAIN)
    signals = np.zeros((len(claims), len(support.Signals._fields)))
    undecided = np.zeros(len(claims), dtype=bool)
    for row, claim in enumerate(claims):
        if (text := claim_in(claim.text)) is None:
            continue
        outcome = examine(text, ClaimSearch(text, claim.passages), claim.passages, Context(), infer)
        if isinstance(outcome, Judgement):
            odds[row] = CERTAIN if outcome.verdict == "supported" else -CERTAIN
        elif not outcome.is_altered_copy:
            signals[row], undecided[row] = outcome.signals, True

    labels = np.array([claim.supported for claim in claims])
    folds = np.array([claim.source % FOLDS for claim in claims])
    for fold in range(FOLDS):
        seen, unseen = undecided & (folds != fold), undecided & (folds == fold)
        intercept, *weights = regress(signals[seen], labels[seen])
        odds[unseen] = intercept + signals[unseen] @ weights
    must_pass = labels & np.array([claim.dataset == "ragtruth" for claim in claims])
    threshold = np.quantile(odds[must_pass], 1 - LEAST_PASSED)
    print("Cross-validation in the fitting half:")
    show(claims, odds > threshold)
    intercept, *weights = regress(signals[undecided], labels[undecided])
    print(f"INTERCEPT = {intercept - threshold:.3f}")
    print(f"WEIGHTS = Signals({', '.join(f'{weight:.3f}' for weight in weights)})")


def report(claims: Sequence[Claim], encoders: Encoders) -> None:
    """As POST /rag/verify judges them, with the weights that are in the source."""
    encoders.checker()
    checker = Checker(encoders)
    passed, seconds, tally = [], [], Counter[tuple[str, str, bool]]()
    for claim in claims:
        started = time.process_time()
        sentences = verify(checker, claim.text, claim.passages)
        seconds.append((time.process_time() - started) / max(len(sentences), 1))
        verdicts = {sentence.verdict for sentence in sentences} - {"no_claim"}
        passed.append(verdicts == {"supported"})
        tally[claim.dataset, min(verdicts - {"supported"} or verdicts or {"no_claim"}), claim.supported] += 1
    print("The held-out half:")
    show(claims, np.array(passed))
    for (dataset, verdict, label), count in sorted(tally.items()):
        print(f"  {dataset}: {count} {verdict}, labelled {'supported' if label else 'unsupported'}")
    median, slow = np.quantile(seconds, [0.5, 0.95]) * 1000
    print(f"  CPU time a sentence: median {median:.0f} ms, 95th percentile {slow:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--report", action="store_true", help="measure on the held-out half instead of fitting"
    )
    parser.add_argument("--cache", help="a file that keeps the model's outputs between fits")
    arguments = parser.parse_args()
    if lacking := [name for name in REPORTED_ON if not (arguments.folder / name / "claims.jsonl").is_file()]:
        parser.error(f"{arguments.folder} has no {lacking[0]}/claims.jsonl")
    encoders = Encoders(Settings())
    if arguments.report:
        report(load(arguments.folder, REPORTED_ON, held_out=True), encoders)
        return
    cache: MutableMapping[str, Inference]
    with shelve.open(arguments.cache) if arguments.cache else nullcontext({}) as cache:
        fit(load(arguments.folder, FITTED_ON, held_out=False), encoders, cache)


if __name__ == "__main__":
    main()
