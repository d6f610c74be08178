"""Removes <think>…</think> from streamed text, wherever the tokens split the tags."""

OPEN, CLOSE = "<think>", "</think>"


class ThinkingFilter:
    def __init__(self) -> None:
        self.thinking = False
        self.answered = False
        self._held = ""

    def feed(self, token: str) -> str:
        """The text that is now known to belong to the answer."""
        self._held += token
        shown = ""
        while (tag := CLOSE if self.thinking else OPEN) in self._held:
            before, _, self._held = self._held.partition(tag)
            if not self.thinking:
                shown += before
            self.thinking = not self.thinking
        if not self.thinking:
            possible_tag = max(size for size in range(len(OPEN)) if self._held.endswith(OPEN[:size]))
            safe = len(self._held) - possible_tag
            shown, self._held = shown + self._held[:safe], self._held[safe:]
        return self._show(shown)

    def finish(self, *, complete: bool) -> str:
        """What was still held back."""
        if not self.thinking:
            return self._show(self._held)
        # A whole answer that opens the tag midway and never closes it was only mentioning the tag.
        return OPEN + self._held if complete and self.answered else ""

    def _show(self, text: str) -> str:
        text = text if self.answered else text.lstrip()
        self.answered = self.answered or bool(text)
        return text
