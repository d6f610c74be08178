"""What the viewer passes around."""

from collections.abc import Iterable
from typing import NamedTuple

Span = tuple[int, int]  # start and end in a text


class Rect(NamedTuple):
    """y grows downwards. A highlight's edges are fractions of the page as it is displayed."""

    left: float
    top: float
    right: float
    bottom: float

    def joined(self, other: "Rect") -> "Rect":
        return Rect(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def turned(self, quarters: int) -> "Rect":
        """Where it is once its page, a unit square, has been turned clockwise."""
        rect = self
        for _ in range(quarters % 4):
            rect = Rect(1 - rect.bottom, rect.left, 1 - rect.top, rect.right)
        return rect


def within(spans: Iterable[Span], start: int, end: int) -> list[Span]:
    """The parts of `spans` between `start` and `end`, counted from `start`, in order and without overlap."""
    kept: list[Span] = []
    for first, last in sorted(spans):
        first, last = max(first - start, kept[-1][1] if kept else 0), min(last, end) - start
        if first < last:
            kept.append((first, last))
    return kept
