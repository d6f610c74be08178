"""Checks that need no model: figures, dates, names and trends against the source's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile

from rag.grounding.evidence import (
    ClaimSearch,
    EvidencePiece,
    column,
    is_named,
    may_be_meant,
    numbered_thing,
    word_before,
)
from rag.grounding.mentions import HEDGE, Date, Mention, Name, Quantity, mentions, stated_scale
from rag.text.language import word_set
from rag.text.units import CURRENCIES, currencies_in
from rag.text.words import content_stems, stems, tokens

_SAME_SUBJECT = 0.7  # of the claim's other words, for a sentence to be about the same thing
_NEAR_SUBJECT = 0.25
_COPIED = 0.7  # of the claim's other words, in order around the mention
_LISTING = re.compile(r"(?:[\s,/()\0]|\b(?:and|or|the|at|on|in)\b)*")
_ELLIPSIS = re.compile(r"(?:[,;]|\b(?:and|or|but|then)) $")
_DOWNWARD = re.compile(
    r"\b(?:minus|negative|below|loss|lost|deficit|fell|fall|down|drop|decl|decr|reduc)", re.I
)
_STAND_INS = word_set(
    "company corporation group firm bank party buyer seller supplier vendor customer client contractor "
    "consultant distributor licensor licensee landlord tenant lessor lessee lender borrower employer employee"
)
_MOST_PIECES = 40  # read for mentions: those nearest to the claim
_MOST_RIVALS = 50  # weighed for one mention: the likeliest, as each is set beside every mention that fits


@dataclass(frozen=True)
class Fault:
    reason: str
    against: EvidencePiece | None = None  # the sentence that plainly says otherwise


@dataclass(frozen=True, eq=False)
class _Found:
    mention: Mention
    piece: EvidencePiece

    @property
    def column(self) -> int:
        return column(self.piece, self.mention)

    @property
    def numbered_thing(self) -> str | None:
        return numbered_thing(self.piece, self.mention)


class Details:
    """The mentions of a claim beside those of its sources."""

    def __init__(self, claim: str, search: ClaimSearch, passages: Sequence[str]) -> None:
        self._claim, self._search, self._passages = claim, search, passages
        self.claimed = mentions(claim)
        self._around = cache(_around)  # each mention is set beside each of the other side's
        self._known = frozenset().union(*(piece.stems for piece in search.pieces))
        scales = [stated_scale(passage) for passage in passages] if self.claimed else []
        ranked = search.ranked() if self.claimed else []
        pieces = ranked[:_MOST_PIECES] + [piece for piece in ranked[_MOST_PIECES:] if piece.is_context]
        self._found = [
            _Found(m, piece) for piece in pieces for m in mentions(piece.text, scales[piece.span.passage])
        ]

    def fault(self, start: int = 0) -> Fault | None:
        """The gravest. Text before `start` is a question that the rest answers."""
        faults = [fault for m in self.claimed if m.start >= start and (fault := self._fault(m, start > 0))]
        return next((fault for fault in faults if fault.against), faults[0] if faults else None)

    def in_source_terms(self) -> str:
        """The claim with each figure, date and time written as the source writes it."""
        claim = self._claim
        for mention in reversed(self.claimed):
            if isinstance(mention, Name) or (isinstance(mention, Quantity) and mention.vague):
                continue
            forms = [f.mention for f in self._fitting(mention) if type(f.mention) is type(mention)]
            words = set(tokens(mention.text))
            if not forms or any(words <= set(tokens(form.text)) for form in forms):
                continue
            form, before = forms[0], claim[: mention.start]
            if isinstance(mention, Date) and isinstance(form, Date) and mention.year and not form.year:
                continue
            if isinstance(mention, Quantity) and isinstance(form, Quantity) and mention.hedge != form.hedge:
                before = HEDGE.sub("", before)
            claim = before + form.text + claim[mention.end :]
        return claim

    def unknown_names(self) -> list[Name]:
        """Those with a word that no source has. A sentence's first word may be no name."""
        names = [mention for mention in self.claimed if isinstance(mention, Name)]
        return [name for name in names if not self._opens(name) and self._is_unknown(name)]

    @cached_property
    def _value_stems(self) -> set[str]:
        return {stem for m in self.claimed if not isinstance(m, Name) for stem in stems(tokens(m.text))}

    def _opens(self, mention: Mention) -> bool:
        return isinstance(mention, Name) and mention.start == 0 and mention.text.isalpha()

    def _is_unknown(self, name: Name) -> bool:
        words = content_stems(tokens(name.text))
        return not self._known.issuperset(words) and not any(
            isinstance(found.mention, Name)
            and found.mention.initials == name.initials
            and name.fits(found.mention)
            for found in self._found
        )

    def _fitting(self, mention: Mention) -> list[_Found]:
        fitting = [found for found in self._found if mention.fits(found.mention)]
        if isinstance(mention, Quantity):
            fitting = [found for found in fitting if not (mention.unit and found.numbered_thing)]
            fitting = [found for found in fitting if not self._sign_differs(mention, found)]
            return [found for found in fitting if not self._currency_differs(mention, found)]
        return fitting

    def _currency_differs(self, figure: Quantity, found: _Found) -> bool:
        """A table names its currency once, above its bare figures."""
        is_bare_cell = found.piece.header and isinstance(found.mention, Quantity) and not found.mention.unit
        if not (is_bare_cell and figure.unit and figure.unit.dimension in CURRENCIES):
            return False
        named = currencies_in(self._passages[found.piece.span.passage])
        return bool(named) and figure.unit.dimension not in named

    def _sign_differs(self, figure: Quantity, found: _Found) -> bool:
        if not isinstance(found.mention, Quantity) or figure.negative == found.mention.negative:
            return False
        if figure.negative:
            return not (_DOWNWARD.search(found.piece.text) or "(" in found.piece.text)
        return set(_DOWNWARD.findall(self._claim.lower())) <= set(_DOWNWARD.findall(found.piece.text.lower()))

    def _fault(self, mention: Mention, is_answer: bool) -> Fault | None:
        fitting = self._fitting(mention)
        own = frozenset(content_stems(tokens(mention.text)))
        thing = word_before(self._claim, mention)
        if thing and any(found.numbered_thing == thing for found in fitting):
            return None
        if fault := self._from_another_row(mention, fitting):
            return fault
        if isinstance(mention, Quantity) and (hedge := HEDGE.search(self._claim[: mention.start])):
            own |= set(stems(tokens(hedge[0])))
        subject = self._search.stems - own

        @cache
        def share_of_subject(piece: EvidencePiece) -> float:
            return self._search.share(self._search.held([piece]) - own) / (self._search.share(subject) or 1)

        def on_subject(found: _Found) -> float:
            return share_of_subject(found.piece)

        fits = set(fitting)
        rivals = [
            found
            for found in self._found
            if mention.rivals(found.mention) and found not in fits and on_subject(found) >= _NEAR_SUBJECT
        ]
        is_borrowed = bool(fitting) and not any(map(on_subject, fitting))
        is_borrowed = is_borrowed and any(self._is_unclaimed_twin(mention, rival) for rival in rivals)
        rivals = [r for r in rivals if on_subject(r) >= _SAME_SUBJECT and r.numbered_thing in (None, thing)]
        rivals.sort(key=lambda found: (-round(on_subject(found), 1), -sum(self._agreement(mention, found))))
        loose = isinstance(mention, Name) or (isinstance(mention, Quantity) and mention.vague)
        for rival in rivals[:_MOST_RIVALS]:
            if any(self._is_own_cell(mention, found, rival) for found in fitting):
                continue
            if fitting or loose:
                # The value is in the sources, so only its place in the sentence can show it to be wrong.
                near = [
                    f for f in fitting if f.piece is rival.piece or on_subject(f) >= on_subject(rival) - 0.01
                ]
                wrong = self._takes_place_of(mention, rival, near) and self._can_differ(mention, rival)
                wrong = wrong or (is_answer and not loose and not near and _same_kind(mention, rival.mention))
            else:
                wrong = not self._is_claimed(rival, mention) and self._is_comparable(mention, rival)
            if wrong:
                return Fault(self._correction(mention, rival), rival.piece)
        if is_borrowed:
            return Fault(f"The sources give {mention.text} only for something else.")
        if isinstance(mention, Date) and mention.year and str(mention.year) not in self._known:
            return Fault(f"The sources do not give {mention.text}.")
        if fitting or loose or (isinstance(mention, Date) and own <= self._known and not rivals):
            return None
        return Fault(f"The sources do not give {mention.text}.")

    def _is_claimed(self, found: _Found, besides: Mention) -> bool:
        return any(other.fits(found.mention) for other in self.claimed if other is not besides)

    def _is_unclaimed_twin(self, mention: Mention, rival: _Found) -> bool:
        """The same kind of amount, which the claim leaves out."""
        mine, theirs = getattr(mention, "unit", None), getattr(rival.mention, "unit", None)
        return bool(mine and theirs and mine.dimension == theirs.dimension) and not self._is_claimed(
            rival, mention
        )

    def _from_another_row(self, mention: Mention, fitting: Sequence[_Found]) -> Fault | None:
        """The claim names one row of a table, and takes its value from a row that it does not name."""
        if not all(found.piece.header for found in fitting):
            return None
        for found in self._found:
            if (
                any(f.piece.header is found.piece.header and f.column == found.column for f in fitting)
                and mention.rivals(found.mention)
                and is_named(found.piece, self._search)
                and not any(may_be_meant(f.piece, found.piece, self._search) for f in fitting)
            ):
                return Fault(self._correction(mention, found), found.piece)
        return None

    def _can_differ(self, mention: Mention, rival: _Found) -> bool:
        """Two capitalised first words may be synonyms, and "the Company" may stand for a name."""
        if isinstance(mention, Name) and rival.mention.text.lower() in _STAND_INS:
            is_role = (
                self._claim[: mention.start].lower().endswith("the ") or mention.text.lower() in _STAND_INS
            )
            return is_role or self._is_unknown(mention)
        if isinstance(mention, Name) and set(mention.stems) <= rival.piece.context_stems():
            return False
        if isinstance(mention, Name) and rival.piece.header:
            return mention.start > 0 or rival.mention.start > 0
        return not (self._opens(mention) and rival.mention.start == 0)

    def _is_comparable(self, mention: Mention, rival: _Found) -> bool:
        theirs = rival.mention
        if isinstance(mention, Quantity) and isinstance(theirs, Quantity):
            if mention.written == theirs.written and theirs.scale == theirs.table_scale == 1 != mention.scale:
                return rival.piece.header is None  # The table's scale may be on another page.
            same_unit = mention.unit and theirs.unit and mention.unit.dimension == theirs.unit.dimension
            return bool(
                same_unit or mention.written == theirs.written or sum(self._agreement(mention, rival))
            )
        return True

    def _takes_place_of(self, mention: Mention, rival: _Found, fitting: Sequence[_Found]) -> bool:
        before, after = self._agreement(mention, rival)
        if rival.piece.header:
            return (
                before > 0
                and all(sum(self._agreement(mention, f)) < before for f in fitting if f.piece.header)
                and all(found.piece.header for found in fitting)
            )
        left, right = self._around(self._claim, mention)
        copied = set(left[:before] + right[:after])
        others = self._value_stems.union(stems(tokens(rival.mention.text)))
        wanted = (self._search.stems & set(left + right)) - others
        if not wanted or len(copied & wanted) < _COPIED * len(wanted):
            return False
        for found in fitting:
            theirs = self._agreement(mention, found)
            if (
                theirs[0] > before
                or theirs[1] > after
                or theirs == (before, after)
                or self._listed(found, rival)
                or (theirs[1] == after and _goes_on_from(rival, found))
            ):
                return False
        return True

    def _is_own_cell(self, mention: Mention, cell: _Found, rival: _Found) -> bool:
        """A claim that restates a row names several columns, so the rival's being named proves nothing."""
        if not (cell.piece.header and rival.piece.header):
            return False
        mine, own, other = (getattr(each, "unit", None) for each in (mention, cell.mention, rival.mention))
        if mine and own and not (other and other.dimension == mine.dimension):
            return True
        if cell.piece is rival.piece:
            return self._is_claimed(rival, mention)
        return is_named(cell.piece, self._search) and not is_named(rival.piece, self._search)

    def _listed(self, one: _Found, other: _Found) -> bool:
        """Whether the two stand in one list, as in "at 7:40, 9:15 and 15:10"."""
        if one.piece is not other.piece:
            return False
        first, last = sorted((one.mention, other.mention), key=lambda mention: mention.start)
        gap = one.piece.text[first.end : last.start]
        for found in self._found:
            if found.piece is one.piece and first.end <= found.mention.start < last.start:
                gap = gap.replace(found.mention.text, "\0", 1)
        return bool(_LISTING.fullmatch(gap))

    def _agreement(self, mention: Mention, found: _Found) -> tuple[int, int]:
        """How many words on each side are the same. For a cell: how many of its column's name are claimed."""
        if found.piece.header:
            cells = found.piece.cells
            name = content_stems(tokens(cells[min(found.column, len(cells) - 1)][0]))
            return len(self._search.stems.intersection(name)), 0
        mine, theirs = self._around(self._claim, mention), self._around(found.piece.text, found.mention)
        before, after = (
            sum(takewhile(bool, map(str.__eq__, ours, other)))
            for ours, other in zip(mine, theirs, strict=True)
        )
        return before, after

    def _correction(self, mention: Mention, rival: _Found) -> str:
        theirs, mine = rival.mention.text, mention.text
        if theirs == mine:  # The bounds differ.
            return f"The source sets the opposite limit at {mine}."
        return f"The source says {theirs}, not {mine}."


def _around(text: str, mention: Mention) -> tuple[list[str], list[str]]:
    """The words on each side, the nearest first."""
    return stems(tokens(text[: mention.start]))[::-1], stems(tokens(text[mention.end :]))


def _same_kind(one: Mention, other: Mention) -> bool:
    return bool(getattr(one, "unit", None)) == bool(getattr(other, "unit", None))


def _goes_on_from(first: _Found, second: _Found) -> bool:
    """In "the rent is $900 this year and $950 later", the words before the first amount serve both."""
    gap = first.piece.text[first.mention.end : second.mention.start]
    return first.piece is second.piece and bool(_ELLIPSIS.search(gap))
