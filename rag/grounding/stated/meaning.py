"""What a claim's figure is said to be, and how well a place in the sources answers to that."""

import re
from collections.abc import Sequence
from functools import cache

from rag.grounding.findings import Context
from rag.grounding.stated.phrases import Figure, periods_in
from rag.grounding.stated.places import Place
from rag.grounding.stated.vocabulary import CHANGE, MOVES, PLAIN, Words, naming, synonyms, union

_PRONOUN = re.compile(r"\b(?:[Ii]t|[Tt]hey|them|[Tt]hat|[Tt]his|[Tt]hese)\b")


class Meaning:
    def __init__(self, figure: Figure, claim: str, context: Context) -> None:
        self.figure, subject = figure, naming(" ".join(context.subject))
        earlier = [*context.before[-1:], context.question]
        text, self.words = figure.text, figure.words - subject
        # "It stood at 5" and "Three months." speak of what went before.
        self.is_borrowed = len(self.words - {CHANGE}) <= bool(_PRONOUN.search(text) and any(earlier))
        if self.is_borrowed:
            text = " ".join([text, *earlier])
            self.words |= frozenset(x for x in naming(text) - subject - MOVES if not x[0].isdigit())
        self._lines = synonyms(text)
        self._wider_lines = synonyms(" ".join([claim, *earlier]))
        self.wider = naming(" ".join([claim, *earlier])) - naming(figure.mention.text) | self.words
        self._years = frozenset(str(each.year) for each in figure.periods)
        self.periods = figure.periods
        if not self.periods and figure.side != "from" and figure.role == "amount":
            self.periods = tuple(period for each in earlier for period in periods_in(each))
        self.held = cache(self._held)

    def _held(self, place: Place) -> Words:
        """Its words that the place's row and column, or its part of a sentence, account for."""
        if not place.cell:
            return self.words & place.words
        alike = union(words for line, words in self._lines.items() if line in place.cell.lines)
        moved = {CHANGE} if self.figure.is_change and (place.words | place.near) & MOVES else set()
        return (self.words | self._years) & (place.words | alike | moved)

    def covered(self, place: Place) -> Words:
        """With its caption or sentence, and its heading."""
        return self.held(place) | self.words & (place.near | place.title)

    def is_wholly(self, place: Place) -> bool:
        """Whether the place accounts for all of its words."""
        around = place.title | place.near if place.cell else place.title
        return bool(self.held(place)) and self.words - PLAIN <= self.held(place) | around

    def unsaid(self, place: Place) -> Words:
        """The words that set a cell apart, and that nothing around the figure says."""
        if not place.cell:
            return frozenset()
        alike = union(words for line, words in place.cell.lines.items() if line in self._wider_lines)
        return place.cell.label - self.wider - alike - PLAIN

    def is_in_period(self, place: Place) -> bool:
        if self.figure.role != "amount":
            return True
        mine = [each for each in self.periods if str(each.year) not in place.words or not place.cell]
        if not mine or not place.periods or any(x.agrees(y) for x in mine for y in place.periods):
            return True
        # Another year may be that of something else, such as the founding of the firm.
        is_tabled = place.cell and any(each.year in place.cell.years for each in mine)
        return not (is_tabled or (self.figure.periods and self.is_wholly(place)))

    def is_better(self, rival: Place, place: Place, others: Sequence["Meaning"] = ()) -> bool:
        """Whether the claim speaks of `rival` rather than of `place`. `others` may have taken the rival's."""
        mine, theirs = self.held(place), self.held(rival)
        if rival.is_beside(place) and not (rival.cell or place.cell):
            if {place.side, rival.side} == {"from", "to"} and self.figure.side == rival.side:
                return any(other.figure.side == place.side for other in others)
            if not self._is_dated(place) and self._is_dated(rival) and place.periods:
                return theirs >= mine
        if theirs > mine and any(other.held(place) > other.held(rival) for other in others):
            return True
        if _share_a_table(rival, place):
            return self._is_better_cell(rival, place)
        known = mine if rival.is_beside(place) else self.covered(place)
        is_plain = self.is_wholly(rival) or (self.is_borrowed and not known - PLAIN)
        gains = theirs - known - PLAIN
        return bool(gains) and theirs >= mine - PLAIN and is_plain and not self.unsaid(rival)

    def _is_dated(self, place: Place) -> bool:
        return any(x.agrees(y) for x in self.figure.periods for y in place.periods)

    def _is_better_cell(self, rival: Place, place: Place) -> bool:
        assert rival.cell and place.cell
        if not rival.is_beside(place) and rival.cell.column != place.cell.column:
            return self.is_wholly(rival) and not self.unsaid(rival) and not self.is_wholly(place)
        mine, theirs = self.held(place) - PLAIN, self.held(rival) - PLAIN
        if theirs > mine:
            return not self.unsaid(rival) or bool(self.unsaid(place)) or not mine
        if theirs != mine or self.unsaid(rival):
            return False
        literal = self.words & place.words < self.words & rival.words
        if literal and self.words & rival.cell.label > self.words & place.cell.label:
            return bool(mine) or bool(self.unsaid(place))
        return bool(mine and self.unsaid(place)) and (self.is_wholly(rival) or self.is_borrowed)


def _share_a_table(one: Place, other: Place) -> bool:
    if not (one.cell and other.cell):
        return False
    return one.passage is other.passage and one.cell.table == other.cell.table
