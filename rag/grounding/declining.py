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
    """For a reply as it streams. Where the documents or the question have that word, it is only a word."""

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
        is_all = not self._told.strip() and _WRITTEN.fullmatch(self._held.strip())
        return cannot_answer(self._question) if is_all else self._release(len(self._held))

    def _release(self, end: int) -> str:
        text, self._held = self._held[:end], self._held[end:]
        if not self._is_quoted:
            text = _WRITTEN.sub(lambda _: cannot_answer(self._question), text)
        self._told += text
        return text
