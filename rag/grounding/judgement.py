"""What the checker says of one sentence."""

from dataclasses import dataclass
from typing import NamedTuple

from rag.types import Verdict


class Span(NamedTuple):
    passage: int  # index among the passages given
    start: int
    end: int


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    score: float | None = None
    reason: str | None = None  # for the user, unless it is supported or makes no claim
    evidence: tuple[Span, ...] = ()  # the fewest sentences or rows that support it, or else the nearest
    overlap: float = 0.0  # the share of its content words that the evidence holds
