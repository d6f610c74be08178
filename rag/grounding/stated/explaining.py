"""What a place accounts for in a claim, and the place in words that an entailment model can read."""

import re

from rag.figures.words import words_of, years_of
from rag.grounding.mentions import Date, Mention, Quantity
from rag.grounding.stated.meaning import Meaning
from rag.grounding.stated.phrases import EARLIER, Figure, with_hedge
from rag.grounding.stated.places import Place
from rag.grounding.stated.values import intervals_of, is_for_another_interval, is_opposite, outcome
from rag.grounding.stated.vocabulary import MOVES, PLAIN, TELLING, Words, naming, phrase_of, union
from rag.text.signs import is_outflow
from rag.text.words import stems_of

_OF_CELLS = TELLING | PLAIN | naming("earned brought together latest")
_OF_RATES = naming("margin rate percent share")
_OF_LOSSES = naming("negative minus loss lost outflow")
_CHUNK = re.compile(r"[^\s/—–-]+")
_SCALES = {1e3: " thousand", 1e6: " million", 1e9: " billion"}


def explained(claim: str, meaning: Meaning, place: Place) -> Words:
    """A sentence accounts for the figure alone: the order of its words matters, so the model reads it."""
    if meaning.is_borrowed and meaning.words and not meaning.covered(place):
        return frozenset()
    own, cell = stems_of(_as_written(claim, meaning.figure.mention)), place.cell
    if not (cell and meaning.held(place)):
        return own
    if 2 * len(meaning.unsaid(place)) >= len(cell.label) > 0 and not meaning.held(place) & cell.label:
        return own
    known = meaning.covered(place) | (meaning.wider & (place.words | place.near)) - MOVES | _OF_CELLS
    known |= naming(" ".join(EARLIER.findall(claim))) if place.periods else set()
    known |= _OF_RATES if cell.is_rate else set()
    known |= _OF_LOSSES if place.is_negative else set()
    # "R&D" and "three months ended" are one word here, and several among the claim's stems.
    chunks = [chunk for chunk in _CHUNK.findall(claim) if not years_of(words_of(chunk))]
    runs = (" ".join(chunks[at : at + size]) for size in (1, 2, 3) for at in range(len(chunks)))
    said = union(stems_of(run) for run in runs if known.issuperset(phrase_of(run) or ["?"]))
    return own | said | stems_of(claim) & known


def prose(claim: str, meaning: Meaning, place: Place) -> str:
    mine, theirs, cell = meaning.figure.mention, place.mention, place.cell
    written = _as_written(claim, mine)
    if place.is_dateline:
        return f"This was written on {theirs.text if not isinstance(mine, Date) else written}."
    if not cell:
        if isinstance(theirs, Date) and not isinstance(mine, Date):
            return place.text
        return place.text.replace(theirs.text, mine.text if getattr(theirs, "hedge", None) else written, 1)
    if not (place.periods and any(map(str.isdigit, cell.heading))):
        return f"{', '.join(filter(None, [cell.name, cell.heading]))} was {written}."
    return f"{cell.name} was {written} in {cell.heading}."


def correction(figure: Figure, place: Place) -> str:
    mine, theirs = figure.mention, place.mention
    if is_for_another_interval(figure, place) and mine.fits(theirs):
        claimed, given = map(min, intervals_of(figure, place))
        return f"The source says {theirs.text} per {given}, not per {claimed}."
    if {getattr(mine, "hedge", None), getattr(theirs, "hedge", None)} == {"least", "most"}:
        return f"The source sets the opposite limit at {theirs.text}."
    is_bare = isinstance(theirs, Quantity) and theirs.scale == 1 and "%" not in theirs.text
    scale = _SCALES.get(place.cell.scale or 1, "") if place.cell and is_bare else ""
    if is_opposite(figure, place) and not place.is_negative:
        return f"The source gives a {outcome(place.words)} of {theirs.text}{scale}."
    is_bracketed = place.cell and place.cell.is_bracketed and not is_outflow(place.cell.name)
    text = "−" + theirs.text.replace("(", "").replace(")", "") if is_bracketed else theirs.text
    return f"The source says {text}{scale}, not {mine.text}."


def _as_written(claim: str, mention: Mention) -> str:
    return claim[with_hedge(claim, mention) : mention.start] + mention.text
