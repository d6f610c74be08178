"""How likely it is that the sources support a claim: a logistic regression on entailment and wording."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rag.grounding.evidence import Piece, Search
from rag.grounding.wording import copied_share

if TYPE_CHECKING:
    from rag.encoders.entailment import Inference

Infer = Callable[[Sequence[tuple[str, str]]], list["Inference"]]

_WIDE_PREMISE = 160  # words; longer premises measured worse
_SHORTEST_PART = 6  # words
_MOST_PARTS = 6
_JOINT = re.compile(r"(?<=[,;]) | (?=(?:and|but|which|while|because|after) )")


class Signals(NamedTuple):
    best_odds: float  # log-odds of entailment, from the premise that gives the highest
    wide_entailment: float  # its probability from the widest premise
    part_contradiction: float  # the highest probability that a clause is contradicted
    copied: float  # the share of the claim that stands, in order, in one sentence
    covered: float  # the share of its words' weight that the evidence holds
    unknown_name: float


# From benchmarks/fit_checker.py. The intercept includes the threshold, so 0.5 divides the verdicts.
INTERCEPT = -1.6
WEIGHTS = Signals(0.17, 0.8, -0.9, 1.5, 0.5, -0.7)


@dataclass(frozen=True)
class Reading:
    signals: Signals
    evidence: list[Piece]
    contradiction: float  # its probability, from the nearest sentences

    def score(self) -> float:
        total = INTERCEPT + sum(weight * signal for weight, signal in zip(WEIGHTS, self.signals, strict=True))
        return 1 / (1 + math.exp(-total))


def read(claim: str, search: Search, passages: Sequence[str], infer: Infer, unknown_name: bool) -> Reading:
    """Runs the model on the best sentence, on the few that cover the claim, and on those with neighbours."""
    cover = search.cover() or search.pieces[:1]
    core = search.cover(most=5, least_gain=0.04) or cover
    wholes = [(premise(pieces), claim) for pieces in (cover[:1], cover, _widened(search, core, cover))]
    parts = [(premise(Search(part, passages).cover() or cover), part) for part in _parts(claim)] or wholes[
        1:2
    ]
    pairs = list(dict.fromkeys(wholes + parts))
    found = dict(zip(pairs, infer(pairs), strict=True))
    one, few, wide = odds = [_log_odds(found[pair]) for pair in wholes]
    signals = Signals(
        best_odds=max(odds),
        wide_entailment=math.exp(found[wholes[2]].entailment),
        part_contradiction=max(math.exp(found[pair].contradiction) for pair in parts),
        copied=copied_share(search, cover[0]),
        covered=search.share(search.held(cover)),
        unknown_name=float(unknown_name),
    )
    one_is_enough = one > 0 and search.overlap(cover[:1]) >= 0.75 * search.overlap(cover)
    evidence = cover[:1] if one_is_enough else core if few < 0 < wide else cover
    return Reading(signals, evidence, math.exp(found[wholes[1]].contradiction))


def premise(pieces: Iterable[Piece]) -> str:
    return " ".join(piece.prose() for piece in sorted(pieces, key=lambda piece: piece.span))


def _log_odds(inference: "Inference") -> float:
    return inference.entailment - math.log(math.exp(inference.neutral) + math.exp(inference.contradiction))


def _widened(search: Search, core: list[Piece], cover: list[Piece]) -> list[Piece]:
    places = [search.pieces.index(piece) + step for piece in cover for step in (-1, 1)]
    neighbours = [search.pieces[place] for place in places if 0 <= place < len(search.pieces)]
    titles = [piece.title for piece in cover if piece.title]
    ranked = search.ranked()
    chosen, words = list(core), sum(len(piece.words) for piece in core)
    for piece in (*titles, *ranked[:3], *neighbours, *ranked):
        if words + len(piece.words) <= _WIDE_PREMISE and piece not in chosen:
            chosen.append(piece)
            words += len(piece.words)
    return chosen


def _parts(claim: str) -> list[str]:
    """Its clauses, roughly; none if it has only one. One false clause is easily lost in a long sentence."""
    parts = [""]
    for stretch in _JOINT.split(claim):
        if len(parts[-1].split()) >= _SHORTEST_PART and len(parts) < _MOST_PARTS:
            parts.append("")
        parts[-1] = f"{parts[-1]} {stretch}".strip()
    if len(parts) > 1 and len(parts[-1].split()) < _SHORTEST_PART:
        parts[-2:] = [" ".join(parts[-2:])]
    return parts if len(parts) > 1 else []
