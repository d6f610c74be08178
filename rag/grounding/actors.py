"""Who does what. The entailment model takes two parties for synonyms, so they are compared here.

A reader is asked "who?", the word order is compared, and the model says which party fits better.
"""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from rag.grounding.evidence import ClaimSearch, EvidencePiece
from rag.grounding.grammar import is_past
from rag.grounding.parties import Parties
from rag.grounding.support import Infer, Reading, log_odds
from rag.grounding.voice import Place, replaced
from rag.library.about.vocabulary import ROLES

if TYPE_CHECKING:
    from rag.models.encoders.reader import Reader

_MAIL_HEADER = re.compile(r"(?:From|To|Cc|Bcc|Date|Subject):")
_SALUTATION = re.compile(r"^(?:(?:Hi|Hello|Dear|Thanks) )?[A-Z]\w{1,30}, ")
_SIGNATURE = 2  # words
_MOST_ASKED = 3  # parties of a claim
_CLEAR_LEAD = 5.0  # of the reader's margin
_NO_ANSWER = -20.0
# In log-odds of entailment.
_ENTAILED = 2.5
_BETTER = 2.5
_NO_WORSE = -1.0


class Mixup(NamedTuple):
    reason: str
    evidence: EvidencePiece
    is_sure: bool


class _Rival(NamedTuple):
    place: Place
    piece: EvidencePiece
    twin: Place | None  # where the claim names it too
    is_answer: bool  # to the reader
    has_the_verb: bool  # as its subject
    is_reversed: bool
    stands_in: bool  # after the same word, in a sentence that lacks the claim's name


@dataclass(frozen=True)
class Actors:
    """Those of one claim."""

    parties: Parties
    search: ClaimSearch
    infer: Infer
    reader: Callable[[], "Reader | None"]  # called only when two parties are in question

    def mixup(self, readings: Sequence[Reading]) -> Mixup | None:
        """The first party of the claim that has another's part."""
        mails = [x for each in readings for x in each.pieces if self.parties.sender(x.span.passage)]
        asked = []
        for reading in readings:
            text = reading.clause.text
            places = [Place(text, party) for party in self.parties.placed_in(text)]
            acting = [each for each in places if each.act or each.is_object]
            new = [
                x
                for x in places
                if reading.odds < _ENTAILED and x.party.name.lower() not in reading.premise.lower()
            ]
            asked += [(reading, own, acting) for own in dict.fromkeys([*acting, *new])]
        for reading, own, places in asked[:_MOST_ASKED]:
            rival = self._rival(reading, own, places, mails)
            if rival and (mixup := self._weighed(reading, own, rival)):
                return mixup
        return None

    def _rival(
        self, reading: Reading, own: Place, places: Sequence[Place], mails: Sequence[EvidencePiece]
    ) -> _Rival | None:
        """The other party of the evidence that is likeliest to have this one's part."""

        def are_two(one: Place, other: Place) -> bool:
            return self.parties.are_two(one.party.name, other.party.name)

        others = [each for each in places if are_two(own, each)]
        question = _question(own, others)
        # The clause's own evidence may have been picked for the wrong name.
        best = next(filter(_says_who, self.search.for_words(question).ranked()), None)
        pieces = {each for each in (*reading.pieces, best, *mails) if each and _says_who(each)}
        told = {piece: self._told(piece) for piece in sorted(pieces, key=lambda each: each.span)}
        said = {Place(text, x): piece for piece, text in told.items() for x in self.parties.placed_in(text)}
        mine = [each for each in said if not are_two(own, each)]
        twins = {x: next((y for y in others if not are_two(y, x)), None) for x in said if x not in mine}
        order = {rival: _is_reversed(own, twin, rival, mine) for rival, twin in twins.items() if twin}
        if not twins or False in order.values():
            return None
        margins = self._margins(question, list(told.values()), list(said))
        act = own.act if all(each.act != own.act for each in mine) else None
        same_verb = {each for each in twins if act and each.act == act}
        named = {each.text for each in mine}
        same_slot = {
            x for x in twins if x.before == own.before and x.before.islower() and x.text not in named
        }
        place = max(twins, key=lambda x: (x in same_verb | same_slot or bool(order.get(x)), margins[x]))
        lead = margins[place] - max((margins[each] for each in mine), default=-math.inf)
        rival = _Rival(
            place,
            said[place],
            twins[place],
            is_answer=margins[place] > 0 and lead >= _CLEAR_LEAD,
            has_the_verb=place in same_verb,
            is_reversed=bool(order.get(place)),
            stands_in=place in same_slot and reading.odds < _ENTAILED,
        )
        if rival.has_the_verb or rival.is_reversed or rival.stands_in:
            return rival
        if own not in places:
            return None
        # The source's object is rightly the subject of a passive.
        is_object = bool(place.act) and any(each.text == place.text and not each.act for each in mine)
        if is_object and own.act and own.act.is_passive:
            return None
        return (
            rival if rival.is_answer or (reading.odds < _ENTAILED and margins[place] > _NO_ANSWER) else None
        )

    def _weighed(self, reading: Reading, own: Place, rival: _Rival) -> Mixup | None:
        """Each sign errs when alone, so it takes two, unless the model much prefers the rival."""
        place, twin = rival.place, rival.twin
        exchange = {own.party: place.in_full} | ({twin.party: own.in_full} if twin else {})
        theirs = log_odds(self.infer(place.text, replaced(own.text, exchange)))
        as_claimed = log_odds(self.infer(place.text, own.text))
        gain = theirs - max(as_claimed, reading.odds)
        fits = theirs >= _ENTAILED and gain >= _NO_WORSE
        is_placed = rival.has_the_verb or rival.is_reversed or rival.stands_in
        signs = [rival.is_answer, is_placed, fits and gain >= _BETTER]
        is_likely = (fits and any(signs)) or (rival.is_answer and rival.is_reversed)
        if reading.odds < 0 and own.act:
            is_in_mail = bool(self.parties.sender(rival.piece.span.passage))
            is_likely |= rival.is_answer and gain >= _NO_WORSE
            is_likely |= rival.has_the_verb and is_in_mail and theirs - as_claimed >= _NO_WORSE
        if not is_likely:
            return None
        is_sure = fits and sum(signs) > 1
        says = "says" if is_sure else "seems to say"
        says += " this of" * bool(own.act)
        return Mixup(f"The source {says} {_shown(place)}, not {_shown(own)}.", rival.piece, is_sure)

    def _told(self, piece: EvidencePiece) -> str:
        text = piece.text
        if self.parties.sender(piece.span.passage):
            lacks_subject = is_past(text.split(" ")[0])  # "Approved, if it ends by four."
            text = f"I {text[0].lower()}{text[1:]}" if lacks_subject else _SALUTATION.sub("", text)
        return self.parties.by_name(text, piece.span)

    def _margins(self, question: str, sentences: list[str], places: list[Place]) -> dict[Place, float]:
        if (reader := self.reader()) is None:
            return dict.fromkeys(places, 0.0)
        premise = " ".join(sentences)
        starts = [premise.index(each.text) for each in places]
        spans = [(at + x.party.start, at + x.party.end) for at, x in zip(starts, places, strict=True)]
        return dict(zip(places, reader.margins(question, premise, spans), strict=True))


def _says_who(piece: EvidencePiece) -> bool:
    """Rows and titles have no verb, and nor have a mail's header and signature."""
    is_frame = _MAIL_HEADER.match(piece.text) or len(piece.words) <= _SIGNATURE
    return not (piece.header or piece.is_context or is_frame)


def _question(own: Place, others: Sequence[Place]) -> str:
    if not own.act:
        return replaced(own.text, {own.party: "whom"}).rstrip(". ") + "?"
    # The objects are left open too, since one may have changed places with the subject.
    later = {each.party: "someone" for each in others if each.party > own.party}
    return f"Who{replaced(own.text, later)[own.party.end :].rstrip('. ')}?"


def _is_reversed(own: Place, twin: Place, rival: Place, mine: Sequence[Place]) -> bool | None:
    """Whether one acts on the other in the claim, and the other on the one in the source, if known."""
    claimed = own.acts_on(twin)
    told = {rival.acts_on(each) for each in mine} - {None}
    return None if claimed is None or not told else told == {claimed}


def _shown(place: Place) -> str:
    name = place.party.name
    return place.in_full.lower() if name.lower() in ROLES else place.in_full
