"""Keeps the lines that were really read, and says how much of a page that leaves out."""

import re
from typing import Literal

from rag.reading.ocr.pieces import Sighting

Shortfall = Literal["empty", "illegible", "partial"]

_PASSABLE = 0.85  # confidence; print in a known script is mostly above 0.95
_SURE = 0.97
_GUESS = 0.6
_SMUDGE = 2.5  # length over thickness, up to which an unread mark is taken for dirt or a symbol
_NOTABLE_LOSS = 0.05  # of the page's writing
_LONG_LOSS = 25  # line thicknesses: about a line, which is notable on any page
# The model has only some letters of Greek and Vietnamese, and drops the others without doubt.
_HALF_KNOWN = re.compile("[α-ω]{4}|[ươ]")


def sift(sightings: list[Sighting]) -> tuple[list[Sighting], Shortfall | None]:
    kept = [seen for seen in sightings if _is_legible(seen)]
    dropped = [seen for seen in sightings if not _is_legible(seen)]
    lost = _extent([seen for seen in dropped if _extent([seen]) > _SMUDGE])
    if lost > _extent(kept):  # then some of the rest passed by luck
        kept = [seen for seen in kept if seen.confidence >= _SURE and len(seen.text) > 5]
    if not any(character.isalnum() for seen in kept for character in seen.text):
        return [], "illegible" if lost else "empty"
    half_known = sum(bool(_HALF_KNOWN.search(seen.text)) for seen in kept) > 0.2 * len(kept)
    figure_lost = any(seen.confidence > _GUESS and re.search(r"\d", seen.text) for seen in dropped)
    much_lost = lost > min(_NOTABLE_LOSS * _extent(kept), _LONG_LOSS)
    return kept, "partial" if half_known or figure_lost or much_lost else None


def _is_legible(seen: Sighting) -> bool:
    """A lone letter is as often a tick, a bullet or a currency sign."""
    lone_letter = len(seen.text) == 1 and seen.text.isascii() and seen.text.isalpha()
    return seen.confidence >= (_SURE if lone_letter else _PASSABLE)


def _extent(sightings: list[Sighting]) -> float:
    return sum(seen.strip.length / seen.strip.thickness for seen in sightings)
