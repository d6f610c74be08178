"""What a claim's figure is said to be, and how well a place in the sources answers to that."""

import re
from collections.abc import Sequence
from functools import cache

from rag.grounding.findings import Context
from rag.grounding.mentions import Date, Quantity
from rag.grounding.stated.phrases import Figure, figures_in, periods_in
from rag.grounding.stated.places import Place
from rag.grounding.stated.vocabulary import (
    CHANGE,
    LEAVING_OUT,
    MOVES,
    PLAIN,
    Words,
    naming,
    quarters,
    synonyms,
    union,
)
from rag.text.language import is_english

_PRONOUN = re.compile(r"\b(?:[Ii]t|[Tt]hey|them|[Tt]hat|[Tt]his|[Tt]hese)\b")


def meanings_of(claim: str, sources: str, context: Context) -> list["Meaning"]:
    figures = figures_in(claim, sources)
    rest = claim
    for each in reversed(figures):
        if each.role == "amount":
            rest = f"{rest[: each.mention.start]} {rest[each.mention.end :]}"
    amounts = [each for each in figures if each.role == "amount"]
    later = {one: union(x.words for x in amounts[at + 1 :]) for at, one in enumerate(amounts)}
    return [Meaning(each, rest, later.get(each, frozenset()), context) for each in figures]


class Meaning:
    def __init__(self, figure: Figure, claim: str, later: Words, context: Context) -> None:
        """`claim` is without its amounts, and `later` are the words of those that follow this one."""
        self.figure, subject = figure, naming(" ".join(context.subject))
        earlier = " ".join([*context.before[-1:], context.question]).strip()
        text, self.words = figure.text, figure.words - subject
        # "It stood at 5" and "Three months." speak of what went before.
        self.is_borrowed = len(self.words - {CHANGE}) <= bool(earlier and _PRONOUN.search(text))
        if self.is_borrowed:
            text = f"{text} {earlier}"
            self.words |= {word for word in naming(text) - subject - MOVES if not word[0].isdigit()}
        self.wider = naming(claim) | naming(earlier) | self.words
        self._said = naming(claim) - later | naming(earlier) | self.words
        names = " ".join(word for word in claim.split()[1:] if word[0].isupper())
        self._names = naming(
            "" if isinstance(figure.mention, Date) else names
        )  # many sentences tell of one day
        self.is_foreign = is_english(claim) is False
        self.periods = figure.periods
        if not self.periods and figure.side != "from" and figure.role == "amount":
            self.periods = periods_in(earlier)
        # The sentence before may have been of another year, unless this one leans on it.
        is_asked = bool(periods_in(context.question))
        self.is_year_guessed = self.periods != figure.periods and not (self.is_borrowed or is_asked)
        self._quarters = quarters(figure.text)
        self._lines, self._wider_lines = synonyms(text), synonyms(claim) | synonyms(earlier)
        self.held, self.unsaid = cache(self._held), cache(self._unsaid)

    def _held(self, place: Place) -> Words:
        """Its words that the place's row and column, or its part of a sentence, account for."""
        alike = union(words for line, words in self._lines.items() if line in place.lines)
        if not place.cell:
            return self.words & (place.words | alike)
        moved = {CHANGE} if self.figure.is_change and (place.words | place.near) & MOVES else set()
        years = {str(each.year) for each in self.figure.periods}  # as in "Notes due 2026"
        return (self.words | years) & (place.words | alike | moved)

    def _unsaid(self, place: Place) -> Words:
        """The words that set a cell apart, and that nothing around the figure says."""
        if not place.cell:
            return frozenset()
        alike = union(words for line, words in place.lines.items() if line in self._wider_lines)
        return place.cell.label - self._said - alike - PLAIN

    def covered(self, place: Place) -> Words:
        """With its caption or sentence, and its heading."""
        return self.held(place) | self.words & (place.near | place.title)

    def is_wholly(self, place: Place) -> bool:
        around = place.title | place.near if place.cell else place.title
        return bool(self.held(place)) and self.words - PLAIN <= self.held(place) | around

    def is_mostly(self, place: Place) -> bool:
        words = self.words - PLAIN - {CHANGE}
        return bool(self.held(place) & words) and 2 * len(self.covered(place) & words) >= len(words)

    def takes_change_for_level(self, place: Place) -> bool:
        """It must be of the very same thing: inflation rises to what prices rise by."""
        is_same = self.words - PLAIN <= self.covered(place)
        return (self.figure.move, place.move) == ("to", "by") and is_same

    def has_digits_of(self, place: Place) -> bool:
        mine, theirs = self.figure.mention, place.mention
        return (
            not (isinstance(mine, Quantity) and isinstance(theirs, Quantity))
            or mine.written == theirs.written
        )

    def rank(self, place: Place) -> tuple[int, ...]:
        """The likeliest first."""
        return (
            -len(self.covered(place) - PLAIN),
            len(self.unsaid(place)),
            -len(self.held(place)),
            -len(self.wider & (place.words | place.near)),
            self.figure.side != place.side,
            not self.has_digits_of(place),
        )

    def is_in_period(self, place: Place) -> bool:
        if self._quarters and place.quarters and self._quarters.isdisjoint(place.quarters):
            return False
        mine = [each for each in self.periods if not (place.cell and str(each.year) in place.words)]
        if self.figure.role != "amount" or not mine or not place.periods:
            return True
        if any(x.agrees(y) for x in mine for y in place.periods):
            return True
        is_end = self.is_year_guessed and self.figure.side == "to"
        if is_end and place.cell and max(each.year for each in mine) <= min(place.cell.years, default=0):
            return True  # a change does not end in a table's first year
        # Another year may be that of something else, such as the founding of the firm.
        is_tabled = place.cell and any(each.year in place.cell.years for each in mine)
        return not (is_tabled or (self.figure.periods and self.is_wholly(place)))

    def is_mistaken(self, rival: Place, place: Place) -> bool:
        """Whether the two are neighbours, and the claim plainly names `rival`."""
        if rival.cell and place.cell and rival.shares_table(place) and rival.cell.column == place.cell.column:
            return self.is_mostly(rival) and self.unsaid(rival) < self.unsaid(place)
        is_near = rival.is_beside(place) or rival.shares_table(place)
        return is_near and self.is_wholly(rival) and not self.unsaid(rival)

    def is_better(self, rival: Place, place: Place, takers: Sequence["Meaning"]) -> bool:
        """Whether the claim speaks of `rival` rather than of `place`. `takers` have the rival's value."""
        mine, theirs = self.held(place) | self.words & place.loose, self.held(rival)
        if rival.is_beside(place) and not (rival.cell or place.cell):
            if {place.side, rival.side} == {"from", "to"} and self.figure.side == rival.side:
                return True
            if place.periods and not self._is_dated(place) and self._is_dated(rival):
                return theirs >= self.held(place)
        if (self.words & LEAVING_OUT) - rival.words:
            return False
        claims = [(other.held(place) - place.title, other.held(rival) - rival.title) for other in takers]
        if theirs > mine and any(to_place > to_rival for to_place, to_rival in claims):
            return True  # the two are swapped
        if not rival.cell and any(to_place < to_rival for to_place, to_rival in claims):
            return False  # the rival is another figure's
        if rival.shares_table(place):
            return self._is_better_cell(rival, place)
        if rival.cell and place.cell and theirs == mine and self.unsaid(place) and not self.unsaid(rival):
            return (
                self.words - PLAIN <= theirs and place.cell.label > rival.cell.label - PLAIN
            )  # a part of it
        known = mine if rival.is_beside(place) else self.covered(place)
        if not (rival.cell or rival.is_beside(place)) and 4 * len(theirs) < len(rival.words):
            return False  # it has those words in passing
        if not rival.cell and rival.passage is not place.passage:
            known |= self.words & naming(place.passage)  # a sentence leans on those around it
        is_plain = self.is_wholly(rival) or (self.is_borrowed and not known - PLAIN)
        is_plain |= rival.is_beside(place) and not mine and rival.words <= theirs and self.is_mostly(rival)
        is_plain |= bool((theirs - known) & self._names) and len(theirs) > 2 and theirs >= known - place.title
        return bool(theirs - known - PLAIN) and theirs >= mine - PLAIN and is_plain and not self.unsaid(rival)

    def _is_dated(self, place: Place) -> bool:
        return any(x.agrees(y) for x in self.figure.periods for y in place.periods)

    def _is_better_cell(self, rival: Place, place: Place) -> bool:
        assert rival.cell and place.cell
        if not rival.is_beside(place) and rival.cell.column != place.cell.column:
            return self.is_wholly(rival) and not self.unsaid(rival) and not self.is_wholly(place)
        mine, theirs = self.held(place) - PLAIN, self.held(rival) - PLAIN
        if theirs > mine:
            is_told = self.is_mostly(rival) or not rival.is_beside(place)
            return is_told and (not self.unsaid(rival) or bool(self.unsaid(place)) or not mine)
        units = {getattr(each.mention, "unit", None) for each in (rival, place)}
        if not mine or theirs != mine or self.unsaid(rival) or (rival.is_beside(place) and len(units) > 1):
            return False
        is_literal = self.words & rival.cell.label > self.words & place.cell.label  # and no mere synonym
        if is_literal and self.words & rival.words > self.words & place.words:
            return True
        return bool(self.unsaid(place)) and (self.is_wholly(rival) or self.is_borrowed)
