"""Compares a line's letters with its ink, to find the gaps between cells and what the model passed over."""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import cv2
import numpy as np

from rag.reading.ocr.models import Letter, Strip

# In line thicknesses:
_CELL_GAP = 1.7  # between the middles of two letters
_LETTER_REACH = 0.7  # from a letter's middle, within which ink belongs to it
_UNREAD = 0.5  # of ink that belongs to no letter

_SURE_RUN = 10  # characters; shorter runs among unread ink are lookalikes from another script
_SPACE_IN_CJK = re.compile(
    "(?<=[\u3001-\u30ff\u3400-\u9fff\uff00-\uff65]) (?=[\u3001-\u30ff\u3400-\u9fff\uff00-\uff65])"
)


@dataclass(frozen=True, slots=True)
class Sighting:
    text: str  # empty for writing that was seen but not read
    confidence: float
    strip: Strip  # its angle is the direction of reading


def split_line(strip: Strip, line: np.ndarray, letters: list[Letter]) -> list[Sighting]:
    inked = [at for at, letter in enumerate(letters) if letter.text.strip()]
    if not inked:
        return [Sighting("", 0.0, strip)]
    unit = strip.thickness / strip.length
    gaps = [(a, b) for a, b in pairwise(inked) if letters[b].place - letters[a].place > _CELL_GAP * unit]
    firsts, lasts = [inked[0], *(b for _, b in gaps)], [*(a for a, _ in gaps), inked[-1]]
    unread = _unread_share(line, [letters[at].place for at in inked], unit)
    passed_over = unread > _UNREAD * unit
    # Writing is about half ink.
    pieces = [Sighting("", 0.0, strip.part(0, min(2 * unread, 1)))] if passed_over else []
    for first, last in zip(firsts, lasts, strict=True):
        start = 0.0 if first == inked[0] else letters[first].place - 0.4 * unit
        end = 1.0 if last == inked[-1] else letters[last].place + 0.4 * unit
        own = letters[first : last + 1]
        text = _SPACE_IN_CJK.sub("", " ".join("".join(letter.text for letter in own).split()))
        confidence = fmean(letter.confidence for letter in own if letter.text.strip())
        if not passed_over or len(text) >= _SURE_RUN or any(map(str.isdigit, text)):
            pieces.append(Sighting(text, confidence, strip.part(start, max(end, start + 0.1 * unit))))
    return pieces


def _unread_share(line: np.ndarray, places: list[float], unit: float) -> float:
    """The model says nothing, and shows no doubt, where it meets letters that it does not know."""
    height, width = line.shape[:2]
    grey = cv2.cvtColor(line, cv2.COLOR_RGB2GRAY)
    dark = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1] == 0
    ink = (dark if dark.mean() < 0.5 else ~dark)[height // 4 : -height // 4]
    written = ink.mean(axis=0) > 0.25  # thicker than a rule or a row of dots
    for place in places:
        start, end = (max(round((place + side * _LETTER_REACH * unit) * width), 0) for side in (-1, 1))
        written[start:end] = False
    return float(written.mean())
