"""How a model declines: with one fixed word, which becomes a sentence in the question's language."""

import re

from rag.text.language import cannot_answer

NOT_FOUND = "NOT_FOUND"

# Models put it in bold or quotes, escape its underscore, and give it a stop.
_WRITTEN = re.compile(r"[*`\"]{0,3}\bNOT\\?[_ ]FOUND\b\.?[*`\"]{0,3}\.?")
_UNDECIDED = re.compile(
    r"(?:[*`\"]{1,3}|[*`\"]{0,3}\bN(?:O(?:T\\?(?:[_ ](?:F(?:O(?:U(?:N(?:D[.*`\"]{0,5})?)?)?)?)?)?)?)?)\Z"
)


class DeclineFilter:
    """For a reply as it streams. If the documents have that word, it declines only as the first sentence."""

    def __init__(self, question: str, quoted: str) -> None:
        self._question = question
        self._is_quoted = bool(_WRITTEN.search(f"{question} {quoted}"))
        self._told = ""
        self._held = ""

    def feed(self, token: str) -> str:
        """The text that no later token can change."""
        self._held += token
        undecided = _UNDECIDED.search(self._held)
        return self._release(undecided.start() if undecided else len(self._held))

    def finish(self) -> str:
        return self._release(len(self._held))

    def _release(self, end: int) -> str:
        text, self._held = self._held[:end], self._held[end:]

        def replaced(word: re.Match[str]) -> str:
            opens = not (self._told + text[: word.start()]).strip()
            is_alone = "." in word[0] or (text + self._held)[word.end() : word.end() + 1] in ("", "\n")
            return cannot_answer(self._question) if not self._is_quoted or (opens and is_alone) else word[0]

        shown = _WRITTEN.sub(replaced, text)
        self._told += shown
        return shown
