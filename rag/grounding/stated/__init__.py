"""Holds each figure, date and time of a claim against what the sources give for that thing and period."""

from collections.abc import Collection, Sequence

from rag.grounding.evidence import ClaimSearch, Span
from rag.grounding.findings import Context, Finding
from rag.grounding.mentions import Date, Mention, Quantity
from rag.grounding.stated.explaining import correction, explained, prose
from rag.grounding.stated.locating import Locator
from rag.grounding.stated.meaning import Meaning, meanings_of
from rag.grounding.stated.pages import page_of
from rag.grounding.stated.phrases import figures_in, is_a_part, is_fiscal, word_before
from rag.grounding.stated.places import Place
from rag.grounding.stated.values import Values, are_alike
from rag.grounding.stated.vocabulary import naming
from rag.text.words import stems_of

_FEW = 12  # so many things may be listed without being counted
_UNWRITTEN = ("page", "p", "pp", "slide")  # a passage's text does not give its page


def stated_findings(
    claim: str, search: ClaimSearch, passages: Sequence[str], context: Context
) -> list[Finding]:
    """A figure with no finding is left to the entailment model."""
    meanings = meanings_of(claim, "\n".join(passages), context)
    return _Figures(claim, meanings, passages, search.cited, context).findings() if meanings else []


class _Figures:
    def __init__(
        self,
        claim: str,
        meanings: Sequence[Meaning],
        passages: Sequence[str],
        cited: Collection[int],
        context: Context,
    ) -> None:
        self._claim, self._meanings = claim, meanings
        self._numbers: dict[str, int] = {}
        for at in sorted(range(len(passages)), key=lambda at: at not in cited):
            self._numbers.setdefault(passages[at], at)
        pages = {passage: page_of(passage) for passage in self._numbers}
        self._places = [place for page in pages.values() for place in page.places]
        values = Values(pages, " ".join([context.question, *context.before, claim]))
        self._locator = Locator(meanings, self._places, values)
        self._asked = [each.mention for each in figures_in(context.question)]
        self._amounts: dict[Meaning, Place] = {}

    def findings(self) -> list[Finding]:
        checks = {"amount": self._amount, "period": self._period, "label": self._label}
        found = [check(x) for role, check in checks.items() for x in self._meanings if x.figure.role == role]
        return sorted(filter(None, found), key=lambda finding: finding.start)

    def _amount(self, meaning: Meaning) -> Finding | None:
        mention = meaning.figure.mention
        if self._is_threshold(meaning):
            return None
        place, rival = self._locator.locate(meaning)
        if place:
            self._amounts |= {meaning: place} if meaning.figure.role == "amount" else {}
            words, sentence = explained(self._claim, meaning, place), prose(self._claim, meaning, place)
            evidence = (self._span(place),)
            return Finding(mention.start, mention.end, "supported", evidence, explained=words, prose=sentence)
        if rival:
            reason = correction(meaning.figure, rival)
            return Finding(mention.start, mention.end, "contradicted", (self._span(rival),), reason)
        if isinstance(mention, Quantity) and self._needs_no_figure(mention):
            return None
        if not (same := [x for x in self._locator.fitting[meaning] if meaning.has_digits_of(x)]):
            return _unsupported(mention, f"The sources do not give {mention.text}.")
        place = min(same, key=meaning.rank)
        if meaning.takes_change_for_level(place):
            reason = f"The source says by {place.mention.text}, not to {mention.text}."
            return _unsupported(mention, reason, self._span(place))
        other = "something else" if meaning.is_in_period(place) else "another period"
        return _unsupported(mention, f"The sources give {mention.text} only for {other}.", self._span(place))

    def _is_threshold(self, meaning: Meaning) -> bool:
        """A limit that the question sets, as "more than 20%" may be, and that no source speaks of."""
        mention = meaning.figure.mention
        if getattr(mention, "hedge", None) not in ("least", "most") or not self._is_asked(mention):
            return False
        return not any(meaning.is_wholly(x) and are_alike(meaning.figure, x) for x in self._places)

    def _needs_no_figure(self, amount: Quantity) -> bool:
        """A few things that are listed, or the "one" of "a year"."""
        if amount.written == 1 and amount.unit:
            unit = amount.text.replace("-", " ").split()[-1]
            return unit.isalpha() and self._is_written(f" a {unit}")
        return not amount.unit and amount.text.isalpha() and amount.written <= _FEW

    def _period(self, meaning: Meaning) -> Finding | None:
        mention, periods = meaning.figure.mention, meaning.figure.periods
        own = stems_of(mention.text) | stems_of(self._claim) & {"fy", "fiscal"}
        places = [x for each, x in self._amounts.items() if set(periods) & set(each.figure.periods)]
        for place in places:  # it says which period an amount is of
            is_same = any(mine.agrees(theirs) for mine in periods for theirs in place.periods)
            if is_same and (not isinstance(mention, Date) or self._has_day(mention, place)):
                return Finding(mention.start, mention.end, "supported", (self._span(place),), explained=own)
        year = str(periods[0].year) if periods else ""
        is_known = self._is_written(year) or self._is_asked(mention)
        is_known |= any(str(getattr(x.mention, "year", "")) == year for x in self._places)
        if isinstance(mention, Date):
            finding = self._amount(meaning)
            if finding and finding.verdict == "supported" and not is_known:
                return _unsupported(mention, f"The sources do not give {mention.text}.")
            return finding
        is_known |= bool(self._locator.fitting[meaning])
        if is_known and places and all(x.periods and not x.cell for x in places):
            # The sentence has another year, which may be that of something else.
            if self._is_asked(mention) or any(year in x.passage for x in places):
                return None
            reason = f"The source gives {places[0].periods[0].year} there, not {mention.text}."
            return _unsupported(mention, reason, self._span(places[0]))
        has_amounts = any(each.figure.role == "amount" for each in self._meanings)
        if is_known and (has_amounts or is_fiscal(self._claim, mention)):
            return Finding(mention.start, mention.end, "supported", explained=own)
        finding = self._amount(meaning)
        if finding and finding.verdict == "supported":
            # A year in a title or above a column says nothing of what happened in it.
            is_heading = not any(meaning.wider & x.words - x.title for x in self._locator.fitting[meaning])
            return None if is_heading and not meaning.is_borrowed else finding
        is_missing = finding and finding.verdict == "unsupported" and not finding.evidence
        return None if is_missing and is_known else finding

    def _has_day(self, date: Date, place: Place) -> bool:
        """A table may name the day once, above its years, or leave it to the document's cover."""
        days = [x.mention for x in self._places if x.passage is place.passage and isinstance(x.mention, Date)]
        return any(x.readings & date.readings or date.fits(x) for x in days) or bool(place.cell and not days)

    def _label(self, meaning: Meaning) -> Finding | None:
        mention = meaning.figure.mention
        word = word_before(self._claim, mention)
        name = f"{word} {mention.text}".strip()
        if self._locator.fitting[meaning] or self._is_asked(mention):
            found = Finding(mention.start, mention.end, "supported", explained=stems_of(name))
            return found if is_a_part(word) else None
        is_period = naming(self._claim[max(mention.start - 1, 0) : mention.end + 6]) & {"quarter", "half"}
        if is_period or not mention.text[-1].isdigit() or word.lower() in _UNWRITTEN:
            return None
        return (
            None
            if self._is_written(mention.text)
            else _unsupported(mention, f"The sources do not give {name}.")
        )

    def _is_asked(self, mention: Mention) -> bool:
        return any(map(mention.fits, self._asked))

    def _is_written(self, text: str) -> bool:
        return any(text in passage for passage in self._numbers)

    def _span(self, place: Place) -> Span:
        return Span(self._numbers[place.passage], *place.span)


def _unsupported(mention: Mention, reason: str, *evidence: Span) -> Finding:
    return Finding(mention.start, mention.end, "unsupported", evidence, reason)
