"""How likely it is that the sources support a claim: a logistic regression on entailment and wording."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rag.grounding.evidence import ClaimSearch, EvidencePiece
from rag.grounding.wording import copied_share, swaps_a_word

if TYPE_CHECKING:
    from rag.models.encoders.entailment import Inference

Infer = Callable[[Sequence[tuple[str, str]]], list["Inference"]]

_WIDE_PREMISE = 160  # words; longer premises measured worse
_SHORTEST_PART = 6  # words
_MOST_PARTS = 6
_NEAR_COPY = 0.75
_DISPUTED = 0.9
_JOINT = re.compile(r"(?<=[,;]) | (?=(?:and|but|which|while|because|after) )")


class Signals(NamedTuple):
    best_odds: float  # log-odds of entailment, from the premise that gives the highest
    core_odds: float  # the same from every sentence that adds a word of the claim
    wide_entailment: float  # its probability from the widest premise
    part_contradiction: float  # the highest probability that a clause is contradicted
    copied: float  # the share of the claim that stands, in order, in one sentence
    unknown_name: float


# From benchmarks/fit_checker.py. The intercept includes the threshold, so 0.5 divides the verdicts.
INTERCEPT = 0.138
WEIGHTS = Signals(0.135, 0.059, 0.871, -1.203, 1.471, -0.605)


@dataclass(frozen=True)
class Assessment:
    search: ClaimSearch
    signals: Signals
    evidence: list[EvidencePiece]
    contradiction: float  # its probability, from the nearest sentences
    unknown_name: str | None
    # The few words that differ are then the whole question, and the many that agree count for nothing.
    is_altered_copy: bool

    def score(self) -> float:
        total = INTERCEPT + sum(weight * signal for weight, signal in zip(WEIGHTS, self.signals, strict=True))
        score = 1 / (1 + math.exp(-total))
        return score / 2 if self.is_altered_copy else score


def read(
    claim: str, search: ClaimSearch, passages: Sequence[str], infer: Infer, unknown_name: str | None
) -> Assessment:
    """Runs the model on ever wider premises, from the best sentence to a paragraph, and on each clause."""
    cover = search.cover() or search.pieces[:1]
    full_cover = search.cover(most=5, least_gain=0.04) or cover
    core = list(dict.fromkeys(full_cover[:4] + search.ranked()[:2]))
    premises = (cover[:1], cover, core, _widened(search, full_cover, cover))
    wholes = [(premise(pieces), claim) for pieces in premises]
    parts = [(premise(ClaimSearch(part, passages).cover() or cover), part) for part in _parts(claim)]
    pairs = list(dict.fromkeys(wholes + parts))
    found = dict(zip(pairs, infer(pairs), strict=True))
    _, by_cover, by_core, by_wide = by_premise = [found[pair] for pair in wholes]
    odds = [_log_odds(inference) for inference in by_premise]
    signals = Signals(
        best_odds=max(odds),
        core_odds=_log_odds(by_core),
        wide_entailment=math.exp(by_wide.entailment),
        part_contradiction=math.exp(
            max((found[p].contradiction for p in parts), default=by_cover.contradiction)
        ),
        copied=copied_share(search, cover[0]),
        unknown_name=float(bool(unknown_name)),
    )
    one_is_enough = odds[0] > 0 and search.overlap(cover[:1]) >= 0.75 * search.overlap(cover)
    evidence = cover[:1] if one_is_enough else full_cover if odds[1] < 0 < max(odds) else cover
    is_disputed = odds[0] < 0 or by_cover.contradiction > math.log(_DISPUTED)
    doubted = max(odds) < 0 or (is_disputed and swaps_a_word(claim, search, cover[0]))
    is_altered_copy = signals.copied >= _NEAR_COPY and (doubted or bool(unknown_name))
    return Assessment(
        search, signals, evidence, math.exp(by_cover.contradiction), unknown_name, is_altered_copy
    )


def premise(pieces: Iterable[EvidencePiece]) -> str:
    return " ".join(piece.prose() for piece in sorted(pieces, key=lambda piece: piece.span))


def _log_odds(inference: "Inference") -> float:
    return inference.entailment - math.log(math.exp(inference.neutral) + math.exp(inference.contradiction))


def _widened(
    search: ClaimSearch, core: list[EvidencePiece], cover: list[EvidencePiece]
) -> list[EvidencePiece]:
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
