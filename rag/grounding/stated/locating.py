"""Finds the place that bears out a figure, or else the one that says otherwise."""

from collections.abc import Sequence

from rag.grounding.mentions import Mention, Quantity
from rag.grounding.stated.meaning import Meaning
from rag.grounding.stated.places import Place
from rag.grounding.stated.values import Values, are_alike, is_opposite, outcome
from rag.grounding.stated.vocabulary import CHANGE, LEAVING_OUT, MOVES, OPERATIONS, PLAIN, naming
from rag.text.language import is_english
from rag.text.units import CURRENCIES

_MOST_WEIGHED = 20  # places with a figure's value; each is set beside every rival


class Locator:
    """For the figures of one claim. Among places that are as good, the earlier wins."""

    def __init__(self, meanings: Sequence[Meaning], places: Sequence[Place], values: Values) -> None:
        self._places = places
        self.fitting = {
            meaning: dict.fromkeys(place for place in places if values.fits(meaning.figure, place))
            for meaning in meanings
        }

    def locate(self, meaning: Meaning) -> tuple[Place | None, Place | None]:
        """The place that has its value, and the one that surely has another. At most one is found."""
        fitting = self.fitting[meaning]
        rivals = [x for x in self._places if meaning.held(x) and x not in fitting]
        rivals = [x for x in rivals if are_alike(meaning.figure, x) and meaning.is_in_period(x)]
        rivals.sort(key=meaning.rank)
        timely = sorted(filter(meaning.is_in_period, fitting), key=meaning.rank)
        # A sentence that gives no year cannot overrule a row that has the value under another.
        misdated = [x for x in fitting if x.cell and meaning.is_wholly(x) and not meaning.is_in_period(x)]
        if any(rival.is_beside(x) for x in misdated[:_MOST_WEIGHED] for rival in rivals):
            timely = [x for x in timely if x.periods]
        figure = meaning.figure
        if any(is_opposite(figure, x) and _is_twin(figure.mention, x.mention) for x in rivals):
            timely = [x for x in timely if x.is_negative or outcome(x.words) == outcome(figure.words)]
        for place in timely[:_MOST_WEIGHED]:
            is_beaten = any(meaning.is_better(x, place, self._takers(x)) for x in rivals)
            if place.is_dateline or not (is_beaten or _is_for_something_else(meaning, place, rivals)):
                return place, None
        return None, None if misdated and meaning.is_year_guessed else self._conflicting(meaning, rivals)

    def _takers(self, place: Place) -> list[Meaning]:
        return [meaning for meaning, fitting in self.fitting.items() if place in fitting]

    def _conflicting(self, meaning: Meaning, rivals: Sequence[Place]) -> Place | None:
        figure, fitting = meaning.figure, list(self.fitting[meaning])[:_MOST_WEIGHED]
        rivals = [x for x in rivals if figure.is_change == (CHANGE in meaning.held(x) | x.words)]
        rivals = [
            x for x in rivals if figure.words & (OPERATIONS | LEAVING_OUT) <= x.words
        ]  # or it was worked out
        for rival in rivals:
            for place in fitting:  # it has taken a neighbour's value
                if meaning.is_mistaken(rival, place) and meaning.is_better(rival, place, self._takers(rival)):
                    return rival
        # Many an unrelated figure is "at least 900".
        is_bound = getattr(figure.mention, "hedge", None) in ("least", "most")
        is_given = any(not is_bound or meaning.has_digits_of(x) for x in fitting)
        for rival in () if is_given else rivals:
            if _is_twin(figure.mention, rival.mention) and meaning.is_mostly(rival):
                return rival
        # Otherwise the sources must give a single value for all that the figure is said to be.
        sure = [x for x in rivals if meaning.is_wholly(x) and not meaning.unsaid(x)]
        # A rate is likelier to have been worked out, and a sentence has dates of many things.
        most = 4 if isinstance(figure.mention, Quantity) and figure.mention.unit else 2
        most = 2 if "%" in figure.mention.text else most
        sure = [x for x in sure if x.cell or most * len(meaning.held(x)) >= len(x.words)]
        if fitting:  # a sentence must then call its figure just what the claim does, and no other may
            is_named = len(meaning.words) > 1 and not any(map(meaning.is_wholly, fitting))
            sure = [x for x in sure if x.cell or (is_named and x.words == meaning.words)]
        if "%" in figure.mention.text and not figure.is_change:  # in "rises of 2% and 5%", neither is a share
            sure = [x for x in sure if x.cell or x.side or x.near.isdisjoint(MOVES)]
        sure = [x for x in sure if fitting or not self._takers(x)]
        is_single = all(x.mention.fits(sure[0].mention) or sure[0].mention.fits(x.mention) for x in sure)
        return sure[0] if sure and is_single else None


def _is_for_something_else(meaning: Meaning, place: Place, rivals: Sequence[Place]) -> bool:
    unit = getattr(place.mention, "unit", None)
    is_bare = bool(place.cell) and (not unit or unit.dimension in (*CURRENCIES, "percent"))
    is_rounded = is_bare and not meaning.has_digits_of(place)
    if meaning.figure.is_change and place.side:
        return True  # "fell by 5" for "fell to 5"
    if meaning.takes_change_for_level(place):
        return True
    is_amount = place.cell and not place.cell.is_rate
    if is_amount and meaning.figure.is_change and not (place.words | place.near) & MOVES:
        is_its_level = meaning.words - {CHANGE} <= meaning.covered(place) and not meaning.unsaid(place)
        if is_rounded or is_its_level:
            return True
    around = place.words if is_rounded else place.words | place.near
    if (meaning.wider - PLAIN - naming(meaning.figure.mention.text)) & around or meaning.held(place):
        return False
    if meaning.is_foreign != (is_english(place.passage) is False):
        return False
    if is_rounded:
        return True  # some cell of a large table rounds to almost any figure
    if meaning.figure.role != "amount":
        return any(
            x.passage is place.passage and len(x.words) > 1 and x.words <= meaning.wider for x in rivals
        )
    is_on_subject = 3 * len(meaning.words - naming(place.passage)) <= len(meaning.words)
    return any(meaning.is_wholly(x) or (meaning.is_mostly(x) and not is_on_subject) for x in rivals)


def _is_twin(mine: Mention, theirs: Mention) -> bool:
    """The same number, in another unit or scale, or as the opposite limit."""
    if not (isinstance(mine, Quantity) and isinstance(theirs, Quantity)):
        return False
    return mine.written == theirs.written and (mine.scale == 1 or theirs.scale > 1)
