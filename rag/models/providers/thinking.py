"""Keeps a model's reasoning out of its answer, wherever the tokens split the tags."""

import re
from dataclasses import dataclass

from rag.models.providers.base import Text

OPEN, CLOSE = "<think>", "</think>"
# What an adapter emits, before any text, for reasoning that came in a field of its own.
SET_APART = f"{OPEN}…{CLOSE}"

# Some templates end the prompt with OPEN, so the reply has only CLOSE. An answer that speaks of that tag has
# a space or a quote before it.
_TAG = re.compile(rf"{OPEN}|(?<![ `'\"“‘(]){CLOSE}")


@dataclass(frozen=True)
class Retraction(Text):
    """The text so far has turned out to be reasoning. The answer starts again, with this."""


class ThinkingFilter:
    def __init__(self, *, expected: bool = False) -> None:
        """With `expected`, the reply is taken for reasoning until that ends, or the reply does."""
        self.thinking = expected
        self.thought = False
        self.answered = False
        self._guessing = expected
        self._tagged = False
        self._retracted = False
        self._before = ""  # the character before `_held`
        self._held = ""

    def feed(self, token: str) -> Text | None:
        """The text that is now known to belong to the answer."""
        self._held += token
        shown = ""
        while True:
            if self.thinking:
                reasoning, closed, rest = self._held.partition(CLOSE)
                if not closed:
                    return self._show(shown)
                self.thought |= bool(reasoning.strip())
                self._held, self.thinking, self._guessing, self._tagged = rest, False, False, True
            elif tag := self._next_tag():
                at, name = tag
                shown, self._held = shown + self._held[:at], self._held[at + len(name) :]
                self.thinking = name == OPEN
                if not self.thinking:
                    self.thought |= self.answered or bool(shown.strip())
                    shown, self._retracted, self.answered, self._tagged = "", self.answered, False, True
            else:
                safe = len(self._held) - self._possible_tag()
                shown, self._held = shown + self._held[:safe], self._held[safe:]
                self._before = shown[-1:] or self._before
                return self._show(shown)

    def finish(self, *, complete: bool) -> Text | None:
        """What was still held back."""
        if self._guessing and complete and not self._held.lstrip().startswith(OPEN):
            self.thinking = False  # it answered without reasoning
        if not self.thinking:
            return self._show(self._held)
        # A whole answer that opens the tag midway and never closes it was only mentioning the tag.
        if complete and self.answered:
            return Text(OPEN + self._held)
        self.thought = True
        return None

    def _next_tag(self) -> tuple[int, str] | None:
        """Reasoning ends only once without having begun."""
        if self._tagged:
            return (self._held.index(OPEN), OPEN) if OPEN in self._held else None
        found = _TAG.search(self._before + self._held, len(self._before))
        return (found.start() - len(self._before), found[0]) if found else None

    def _possible_tag(self) -> int:
        return max(
            size for tag in (OPEN, CLOSE) for size in range(len(tag)) if self._held.endswith(tag[:size])
        )

    def _show(self, text: str) -> Text | None:
        text = text if self.answered else text.lstrip()
        self.answered = self.answered or bool(text)
        if self._retracted:
            self._retracted = False
            return Retraction(text)
        return Text(text) if text else None
