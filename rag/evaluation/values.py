"""The figures, dates and parties of two answers to one question, and where they differ."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from rag.grounding.mentions import Mention, Name, Quantity, mentions, stated_scale
from rag.grounding.parties import Parties, may_be_one
from rag.text.figures import is_foreign
from rag.text.words import stems, tokens

SAME_PLACE = 3  # words around two values that must be the same, for one to stand in the other's place
_AROUND = 8  # words that are compared on each side
_ROLES = ("by", "to", "from")  # of a figure in a change: its size, its end and its start
_HEDGES = {"about", "around", "roughly", "approximately", "nearly", "almost", "some", "just", "only", "over"}
_JOINS_A_LIST = re.compile(r"(?:,|,? (?:and|or|&)) (?:the )?", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class PartyName(Mention):
    def fits(self, source: Mention) -> bool:
        return isinstance(source, PartyName) and may_be_one(self.text, source.text)


@dataclass(frozen=True)
class Value:
    mention: Mention
    claim: str
    before: tuple[str, ...]  # nearest first
    after: tuple[str, ...]
    listed_from: int  # where the list that it is in begins, as in "Oslo, Bergen and Molde"

    @property
    def text(self) -> str:
        return self.mention.text

    @property
    def is_party(self) -> bool:
        return isinstance(self.mention, PartyName)

    @property
    def is_vague(self) -> bool:
        return isinstance(self.mention, Quantity) and self.mention.vague

    @property
    def dimension(self) -> str | None:
        unit = self.mention.unit if isinstance(self.mention, Quantity) else None
        return unit.dimension if unit else None

    @property
    def lead_in(self) -> tuple[str, str] | None:
        """ "fell" and "by", for the figure of "fell by about 38%"."""
        if not isinstance(self.mention, Quantity) or self.mention.is_year:
            return None
        words = [x for x in tokens(self.claim[: self.mention.start]) if x not in _HEDGES]
        if words[-3:] == ["by", "up", "to"]:
            del words[-2:]
        verb, role = ["", "", *words][-2:]
        return (verb, role) if role in _ROLES else None

    def is_listed_with(self, other: "Value") -> bool:
        return (self.claim, self.listed_from) == (other.claim, other.listed_from)

    def likeness(self, other: "Value") -> int:
        """Of their places."""
        sides = (self.before, other.before), (self.after, other.after)
        return sum(sum(takewhile(bool, map(str.__eq__, mine, theirs))) for mine, theirs in sides)


class Values:
    """For one question, and the texts that answer it."""

    def __init__(self, question: str, texts: Sequence[str]) -> None:
        self._parties = Parties("", {}, [question, *texts])
        self.is_foreign = is_foreign(" ".join([question, *texts]))  # a bare "1.250" does not show it
        self._scale = stated_scale(question)
        self._asked = self.of([question])

    def of(self, claims: Sequence[str]) -> list[Value]:
        return [value for claim in claims for value in self._in(claim)]

    def told(self, claims: Sequence[str]) -> list[Value]:
        """Those that the question does not give."""
        return [each for each in self.of(claims) if not self.among(each, self._asked)]

    def among(self, value: Value, others: Sequence[Value]) -> list[Value]:
        return [each for each in others if self._same(value.mention, each.mention)]

    def rivals(self, value: Value, others: Sequence[Value]) -> list[Value]:
        """Those that are of its kind, and surely not it."""
        one = value.mention
        kin = [x for x in others if one.rivals(x.mention) and not self._same(one, x.mention)]
        return [x for x in kin if not value.is_party or self._parties.are_two(value.text, x.text)]

    def clash(self, expected: Sequence[str], answer: Sequence[str]) -> tuple[Value, Value] | None:
        """An expected value, and another that the answer has in its place."""
        wanted, given = self.of(expected), self.of(answer)
        for value in wanted:
            kept = self.among(value, given)
            for rival in self.rivals(value, given):
                known = self.among(rival, wanted)
                if kept and any(map(rival.is_listed_with, kept)):  # a list may be in any order
                    continue
                elsewhere = [*map(value.likeness, kept), *map(rival.likeness, known)]
                # Where it only adds a value, as of another year, the words around may well be alike.
                lead = SAME_PLACE if bool(kept) != bool(known) else 1
                if value.likeness(rival) >= max(SAME_PLACE, max(elsewhere, default=0) + lead):
                    return value, rival
        return None

    def replaced(self, expected: Sequence[str], answer: Sequence[str]) -> list[tuple[Value, Value]]:
        """Each expected figure that the answer lacks, with each new one that is in the same unit."""
        wanted, given = self.told(expected), self.told(answer)
        lost = [x for x in wanted if not (x.is_party or x.is_vague or self.among(x, given))]
        new = [x for x in given if not (x.is_vague or self.among(x, wanted))]
        return [(x, other) for x in lost for other in self.rivals(x, new) if x.dimension == other.dimension]

    def recast(self, expected: Sequence[str], answer: Sequence[str]) -> tuple[Value, Value] | None:
        """An expected figure that the answer has only in another role: "fell to 38%" for "fell by 38%"."""
        wanted, given = self.told(expected), self.of(answer)
        for value in (each for each in wanted if each.lead_in):
            roles = {each.lead_in[1] for each in self.among(value, wanted) if each.lead_in}
            kept = self.among(value, given)
            if kept and all(each.lead_in and each.lead_in[1] not in roles for each in kept):
                return value, kept[0]
        return None

    def _same(self, one: Mention, other: Mention) -> bool:
        """Either may be rounded."""
        if isinstance(one, Quantity) and isinstance(other, Quantity):
            if one.negative != other.negative:
                return False
            if (one.scale == 1) != (other.scale == 1) and not (one.is_year or other.is_year):
                scaled = [replace(x, scale=self._scale) if x.scale == 1 else x for x in (one, other)]
                if scaled[0].fits(scaled[1]) or scaled[1].fits(scaled[0]):
                    return True
        elif isinstance(one, Quantity):
            return one.is_year and one.fits(other)
        elif isinstance(other, Quantity):  # a year alone does not give a day
            return False
        return one.fits(other) or other.fits(one)

    def _in(self, claim: str) -> Iterator[Value]:
        found = [x for x in mentions(claim, foreign=self.is_foreign) if not isinstance(x, Name)]
        found += [
            PartyName(text=party.name, start=party.start, end=party.end)
            for party in self._parties.placed_in(claim)
            if not any(x.start <= party.start < x.end for x in found)
        ]
        last, listed_from = None, 0
        for each in sorted(found, key=lambda x: x.start):
            if not (last and last.rivals(each) and _JOINS_A_LIST.fullmatch(claim, last.end, each.start)):
                listed_from = each.start
            before = ["", *stems(tokens(claim[: each.start]))][::-1]
            after = [*stems(tokens(claim[each.end :])), ""]
            yield Value(each, claim, tuple(before[:_AROUND]), tuple(after[:_AROUND]), listed_from)
            last = each
