"""A value and its place in a text, which is kept while the text is made plainer to read."""

import re
from collections.abc import Callable
from typing import NamedTuple

_SPACES = re.compile(r"\s{2,}+|[^\S ]")


class Found(NamedTuple):
    value: str
    start: int
    end: int
    doubt: str | None = None  # a sentence, if it can be read in two ways


class Rewritten:
    """A text with single spaces, which knows where each character stood in the original."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._spans = [(place, place + 1) for place in range(len(text))]
        self.replace(_SPACES, lambda _: " ")

    def replace(self, pattern: re.Pattern[str], by: Callable[[re.Match[str]], str]) -> None:
        pieces, spans, place = [], [], 0
        for match in pattern.finditer(self.text):
            (start, end), new = match.span(), by(match)
            if new == match[0]:
                continue
            pieces += [self.text[place:start], new]
            spans += self._spans[place:start] + [(self._spans[start][0], self._spans[end - 1][1])] * len(new)
            place = end
        self.text, self._spans = "".join(pieces) + self.text[place:], spans + self._spans[place:]

    def found(self, value: str, start: int, end: int, doubt: str | None = None) -> Found:
        return Found(value, self._spans[start][0], self._spans[end - 1][1], doubt)
