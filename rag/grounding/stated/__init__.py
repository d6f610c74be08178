"""Holds each figure, date and time of a claim against what the sources give for that thing and period."""

import re
from collections.abc import Sequence

from rag.grounding.evidence import ClaimSearch, Span
from rag.grounding.findings import Context, Finding
from rag.grounding.mentions import HEDGE, Date, Mention, Quantity
from rag.grounding.stated.meaning import Meaning
from rag.grounding.stated.phrases import PERIOD_WORDS, Figure, figures_in, is_a_part, word_before
from rag.grounding.stated.places import Place, page_of
from rag.grounding.stated.values import Values, are_alike
from rag.grounding.stated.vocabulary import CHANGE, MOVES, PLAIN, TELLING, Words, naming, phrase_of, union
from rag.text.language import is_english
from rag.text.words import content_stems, tokens

_MOST_WEIGHED = 20  # places with a figure's value; each is set beside every rival
_FEW = 12  # so many things may be listed without being counted
_OF_RATES = naming("margin rate percent share")
_CHUNK = re.compile(r"[^\s/—–-]+")


def stated_findings(
    claim: str, search: ClaimSearch, passages: Sequence[str], context: Context
) -> list[Finding]:
    text = "\n".join(passages)
    figures = figures_in(claim, text)
    return _Holding(claim, figures, passages, search, context).findings() if figures else []


class _Holding:
    def __init__(
        self,
        claim: str,
        figures: Sequence[Figure],
        passages: Sequence[str],
        search: ClaimSearch,
        context: Context,
    ) -> None:
        self._claim, self._passages, self._search, self._context = claim, passages, search, context
        pages = {passage: page_of(passage) for passage in passages}
        self._places = [place for page in pages.values() for place in page.places]
        self._values = Values(pages, " ".join([context.question, *context.before, claim]))
        self._meanings = [Meaning(each, claim, context) for each in figures]
        self._fitting = {
            meaning: [place for place in self._places if self._values.fits(meaning.figure, place)]
            for meaning in self._meanings
        }
        self._asked = [each.mention for each in figures_in(context.question)]
        self._used: list[Place] = []

    def findings(self) -> list[Finding]:
        found = [self._amount(each) for each in self._meanings if each.figure.role == "amount"]
        found += [self._period(each) for each in self._meanings if each.figure.role == "period"]
        found += [self._label(each) for each in self._meanings if each.figure.role == "label"]
        return sorted(filter(None, found), key=lambda finding: finding.start)

    def _amount(self, meaning: Meaning) -> Finding | None:
        mention, fitting = meaning.figure.mention, self._fitting[meaning]
        if getattr(mention, "hedge", None) in ("least", "most") and not self._is_stated(meaning):
            if any(mention.fits(each) and each.fits(mention) for each in self._asked):
                return None  # a limit that the question sets
        rivals = [
            place
            for place in self._places
            if meaning.held(place)
            and are_alike(meaning.figure, place)
            and meaning.is_in_period(place)
            and not self._values.fits(meaning.figure, place)
        ]
        rivals.sort(key=lambda place: self._rank(meaning, place))
        timely = sorted(filter(meaning.is_in_period, fitting), key=lambda place: self._rank(meaning, place))
        better = None
        for place in timely[:_MOST_WEIGHED]:
            rival = next((x for x in rivals if meaning.is_better(x, place, self._takers(x, meaning))), None)
            if not rival and not self._is_for_something_else(meaning, place, rivals):
                return self._supported(meaning, place)
            better = better or rival
        if wrong := self._contradiction(meaning, rivals, better, fitting):
            return wrong
        if isinstance(mention, Quantity) and self._needs_no_source(meaning, mention):
            return None
        if not fitting:
            return _unsupported(mention, f"The sources do not give {mention.text}.")
        other = "something else" if timely else "another period"
        place = better or (timely or fitting)[0]
        return _unsupported(mention, f"The sources give {mention.text} only for {other}.", self._span(place))

    def _is_stated(self, meaning: Meaning) -> bool:
        return any(meaning.is_wholly(x) and are_alike(meaning.figure, x) for x in self._places)

    def _span(self, place: Place) -> Span:
        holders = [at for at, text in enumerate(self._passages) if text == place.passage]
        return Span(next((at for at in holders if at in self._search.cited), holders[0]), *place.span)

    def _rank(self, meaning: Meaning, place: Place) -> tuple[object, ...]:
        """The likeliest first."""
        mine, theirs = meaning.figure.mention, place.mention
        return (
            -len(meaning.covered(place) - PLAIN),
            len(meaning.unsaid(place)),
            -len(meaning.held(place)),
            -len(meaning.wider & (place.words | place.near)),
            meaning.figure.side != place.side,
            self._span(place).passage not in self._search.cited,
            getattr(mine, "written", 0) != getattr(theirs, "written", 0),
        )

    def _takers(self, place: Place, besides: Meaning) -> list[Meaning]:
        """The claim's other figures that have this place's value."""
        return [each for each in self._meanings if each is not besides and place in self._fitting[each]]

    def _is_for_something_else(self, meaning: Meaning, place: Place, rivals: Sequence[Place]) -> bool:
        if meaning.figure.role != "amount":
            return False  # a mail's date stands in its header
        is_exact = getattr(meaning.figure.mention, "written", 0) == getattr(place.mention, "written", 0)
        if place.cell and meaning.figure.is_change and not (place.words | place.near) & MOVES:
            is_its_level = meaning.words - {CHANGE} <= meaning.covered(place) and not meaning.unsaid(place)
            return is_its_level or not is_exact
        around = place.words if place.cell and not is_exact else place.words | place.near
        if (meaning.wider - PLAIN) & around or meaning.held(place):
            return False
        if (is_english(self._claim) is False) != (is_english(place.passage) is False):
            return False
        # Some cell of a large table rounds to almost any figure.
        return bool(place.cell and not is_exact) or any(meaning.held(rival) - PLAIN for rival in rivals)

    def _contradiction(
        self, meaning: Meaning, rivals: Sequence[Place], better: Place | None, fitting: Sequence[Place]
    ) -> Finding | None:
        """Only if the sources give one value for all that the figure is said to be."""
        mine = meaning.figure.mention
        sure = [x for x in rivals if meaning.is_wholly(x) and not meaning.unsaid(x)]
        sure = [x for x in sure if meaning.figure.is_change or CHANGE not in x.words]
        sure = [x for x in sure if x.cell or x is better or 2 * len(x.words & meaning.wider) >= len(x.words)]
        if not fitting:
            sure = [x for x in sure if not self._takers(x, meaning)]
        if better in sure:
            sure = [better]
        elif not fitting and (twins := [x for x in rivals if _is_twin(mine, x.mention)]):
            sure = [x for x in twins if 2 * len(meaning.covered(x)) >= len(meaning.words)][:1]
        if not sure or any(not _is_same(sure[0].mention, each.mention) for each in sure):
            return None
        place, theirs = sure[0], sure[0].mention.text
        reason = f"The source says {_with_scale(place)}, not {mine.text}."
        if {getattr(mine, "hedge", None), getattr(place.mention, "hedge", None)} == {"least", "most"}:
            reason = f"The source sets the opposite limit at {theirs}."
        return Finding(mine.start, mine.end, "contradicted", (self._span(place),), reason)

    def _needs_no_source(self, meaning: Meaning, amount: Quantity) -> bool:
        """A few things that are listed, or the "one" of "a year"."""
        if amount.written == 1 and amount.unit and not self._fitting[meaning]:
            unit = content_stems(tokens(amount.text))[-1]
            return any(f" a {unit}" in text or f"per {unit}" in text for text in self._passages)
        return not amount.unit and amount.text.isalpha() and amount.written <= _FEW

    def _supported(self, meaning: Meaning, place: Place) -> Finding:
        mention, cell = meaning.figure.mention, place.cell
        self._used.append(place)
        hedge = HEDGE.search(self._claim, max(mention.start - 24, 0), mention.start)
        written = f"{hedge[0] if hedge else ''}{mention.text}"
        explained = frozenset(content_stems(tokens(written)))
        if not cell:
            prose = place.text.replace(place.mention.text, _shown(mention, place.mention, written), 1)
        else:
            prose = f"{(' in ' if place.periods else ', ').join(filter(None, [cell.name, cell.period]))} was {written}."
            is_named = 2 * len(meaning.unsaid(place)) < len(cell.label) or meaning.held(place) & cell.label
            if is_named and meaning.held(place):
                known = meaning.covered(place) | meaning.wider & (place.words | place.near) - MOVES
                when = naming(" ".join(PERIOD_WORDS.findall(self._claim))) if place.periods else frozenset()
                explained |= self._stems_of(
                    known | when | (_OF_RATES if cell.is_rate else frozenset()) | TELLING | PLAIN
                )
        if meaning.is_borrowed and meaning.words and not meaning.covered(place):
            explained = frozenset()
        return Finding(
            mention.start, mention.end, "supported", (self._span(place),), None, None, explained, prose
        )

    def _stems_of(self, words: Words) -> frozenset[str]:
        """The claim's stems for them, since "R&D" is one word here and two there."""
        chunks = [chunk for chunk in _CHUNK.findall(self._claim) if phrase_of(chunk)]
        known = (chunk for chunk in chunks if words.issuperset(phrase_of(chunk)))
        return union(frozenset(content_stems(tokens(chunk))) for chunk in known) | self._search.stems & words

    def _period(self, meaning: Meaning) -> Finding | None:
        figure, mention = meaning.figure, meaning.figure.mention
        own = frozenset(content_stems(tokens(mention.text))) | {"fy", "fiscal"} & self._search.stems
        for place in self._used:  # it says which period an amount is of
            if any(mine.agrees(theirs) for mine in figure.periods for theirs in place.periods):
                if not isinstance(mention, Date) or self._has_day(mention, place):
                    return Finding(
                        mention.start, mention.end, "supported", (self._span(place),), explained=own
                    )
        is_beside_amounts = any(each.figure.role == "amount" for each in self._meanings)
        if isinstance(mention, Date):
            if mention.year and not self._is_written(str(mention.year)):
                self._fitting[meaning] = []
            return self._amount(meaning)
        is_known = self._fitting[meaning] or self._is_written(str(figure.periods[0].year))
        is_asked = any(mention.fits(each) for each in self._asked)
        is_fiscal = word_before(self._claim, mention).lower() in ("fy", "fiscal", "year", "fiscal year")
        is_fiscal |= self._claim[: mention.start].endswith("FY")
        if (is_known or is_asked) and (is_beside_amounts or is_fiscal):
            return Finding(mention.start, mention.end, "supported", explained=own)
        finding = self._amount(meaning)
        return None if finding and finding.verdict == "unsupported" and (is_known or is_asked) else finding

    def _has_day(self, date: Date, place: Place) -> bool:
        """A table may name the day once, above its years, or leave it to the document's cover."""
        days = [x.mention for x in self._places if x.passage is place.passage]
        days = [each for each in days if isinstance(each, Date)]
        same_day = any(isinstance(x, Date) and x.readings & date.readings for x in days)
        return same_day or any(map(date.fits, days)) or bool(place.cell and not days)

    def _is_written(self, number: str) -> bool:
        return any(number in text for text in self._passages)

    def _label(self, meaning: Meaning) -> Finding | None:
        mention = meaning.figure.mention
        if not any(map(str.isdigit, mention.text)):
            return None
        word = word_before(self._claim, mention)
        if self._fitting[meaning] or any(mention.fits(each) for each in self._asked):
            own = frozenset(content_stems(tokens(f"{word} {mention.text}")))
            return (
                Finding(mention.start, mention.end, "supported", explained=own) if is_a_part(word) else None
            )
        if naming(self._claim[mention.start - 1 : mention.end + 6]) & {"quarter", "half"}:
            return None
        if self._is_written(mention.text) or word.lower() in ("page", "p", "pp", "slide"):
            return None  # a passage's text does not give its page
        return _unsupported(mention, f"The sources do not give {f'{word} {mention.text}'.strip()}.")


def _unsupported(mention: Mention, reason: str, *evidence: Span) -> Finding:
    return Finding(mention.start, mention.end, "unsupported", evidence, reason)


def _is_twin(mine: Mention, theirs: Mention) -> bool:
    """The same number, in another unit or scale, or as the opposite limit."""
    if not (isinstance(mine, Quantity) and isinstance(theirs, Quantity)):
        return False
    return mine.written == theirs.written and (mine.scale == 1 or theirs.scale > 1)


def _is_same(one: Mention, other: Mention) -> bool:
    return one.fits(other) or other.fits(one)


def _shown(mine: Mention, theirs: Mention, written: str) -> str:
    if isinstance(theirs, Date) and not isinstance(mine, Date):
        return theirs.text
    return mine.text if getattr(theirs, "hedge", None) else written


def _with_scale(place: Place) -> str:
    names = {1e3: " thousand", 1e6: " million", 1e9: " billion"}
    is_bare = (
        isinstance(place.mention, Quantity) and place.mention.scale == 1 and "%" not in place.mention.text
    )
    return place.mention.text + (names.get(place.cell.scale or 1, "") if place.cell and is_bare else "")
