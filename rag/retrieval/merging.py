"""Spends the few places in a prompt well: repeats are dropped, and neighbours share a place."""

from collections.abc import Iterable

from rag.text.language import word_set
from rag.text.words import tokens
from storage.passages import PassageRecord

LONGEST_JOINED = 3000  # characters
USUAL_LENGTH = 700  # kept free for each place that is not filled yet
ALIKE = 0.9
_TELLING = word_set(
    "no not never neither nor without one two three four five six seven eight nine ten eleven twelve "
    "fourteen fifteen eighteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand "
    "million billion days weeks months years"
)

Hit = tuple[PassageRecord, float]


def without_repeats(hits: Iterable[Hit]) -> list[Hit]:
    """Two clauses that differ only in a number or a "not" are no repeats."""
    kept: list[tuple[Hit, set[str]]] = []
    for hit in hits:
        words = set(tokens(hit[0].text))
        if not any(_repeats(words, other) for _, other in kept):
            kept.append((hit, words))
    return [hit for hit, _ in kept]


def joined(hits: Iterable[Hit], size: int, room: int) -> list[Hit]:
    """The first `size` places. A passage next to one that has a place, on its page, joins it.

    Joining stops where the places together would pass `room` characters.
    """
    places: list[Hit] = []
    for passage, score in hits:
        free = room - sum(len(held.text) for held, _ in places) - USUAL_LENGTH * (size - len(places))
        for place, (held, best) in enumerate(places):
            if (whole := join(held, passage)) and len(whole.text) - len(held.text) <= free:
                places[place] = whole, best
                break
        else:
            if len(places) < size:
                places.append((passage, score))
    return places


def own_text(passage: PassageRecord) -> str:
    """Without the table header that is repeated in front of it."""
    return passage.text[len(passage.text) - (passage.end - passage.start) :]


def _repeats(words: set[str], other: set[str]) -> bool:
    shared = len(words & other)
    either = len(words) + len(other) - shared
    if either - shared > (1 - ALIKE) * either:
        return False
    return not any(word[0].isdigit() or word in _TELLING for word in words ^ other)


def join(held: PassageRecord, other: PassageRecord) -> PassageRecord | None:
    first, second = sorted([held, other], key=lambda passage: passage.start)
    gap = second.start - first.end
    if (first.content_id, first.pages) != (second.content_id, second.pages) or gap > 1:
        return None
    if first.seconds:  # a citation of the whole would open minutes before what it cites
        return None
    own = own_text(second)
    text = first.text + ("\n" + own if gap == 1 else own[-gap:])
    if len(text) > LONGEST_JOINED:
        return None
    return first._replace(id=held.id, section=held.section, end=max(first.end, second.end), text=text)
