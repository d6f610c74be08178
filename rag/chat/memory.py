"""What a prompt remembers of a conversation: the last exchanges, and a rolling summary of all before."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rag.grounding.marks import HIGHEST_MARK, without_marks
from rag.text.keywords import terms
from rag.text.sentences import sentence_spans
from rag.text.tokens import count_tokens, cut_to_tokens
from rag.types import Turn

WHOLE_EXCHANGES = 2
LONGEST_TURN_TOKENS = 250
SUMMARY_TOKENS = 200
NOTE_TOKENS = 30  # for a question, and again for its answer


class Exchanged(NamedTuple):
    asked: str
    told: str


def exchanges_of(history: Sequence[Turn]) -> list[Exchanged]:
    """Old [n] marks go, as they would point at the new sources."""
    return [
        Exchanged(asked.content, without_marks(told.content, HIGHEST_MARK))
        for asked, told in pairwise(history)
        if (asked.role, told.role) == ("user", "assistant") and asked.content.strip() and told.content.strip()
    ]


def rolling_summary(older: Sequence[Exchanged], question: str, tokens: int) -> str:
    """A line for each exchange that fits: those that bear on the question, the first, and then the latest.

    It is made of the conversation's own words, so it costs no model call and invents nothing.
    """
    wanted = set(terms(question))

    def priority(place: int) -> tuple[int, bool, int]:
        return len(wanted.intersection(terms(" ".join(older[place])[:600]))), place == 0, place

    notes: dict[int, str] = {}
    for place in sorted(range(len(older)), key=priority, reverse=True):
        asked, told = (" ".join(text[:600].split()) for text in older[place])
        opening = told[: next((end for _, end in sentence_spans(told)), None)]
        note = f"- {cut_to_tokens(asked, NOTE_TOKENS)} → {cut_to_tokens(opening, NOTE_TOKENS)}\n"
        if note not in notes.values():
            if (tokens := tokens - count_tokens(note)) < 0:
                break
            notes[place] = note
    return "".join(notes[place] for place in sorted(notes))
