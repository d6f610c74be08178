"""The second stage: a cross-encoder's opinion, blended with the first stage's."""

from collections.abc import Callable, Sequence

Scorer = Callable[[str, Sequence[str]], list[float]]
