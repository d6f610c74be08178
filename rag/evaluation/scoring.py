"""Says whether an answer is right, wrong or unsure, by what it means beside the expected answer.

It is wrong if it has another value, party or polarity anywhere. It is right if, besides, it gives the
point: the part of the expected answer that the question asks for.
"""

import math
import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple, Self

from rag.evaluation import metrics
from rag.evaluation.lists import items_of
from rag.evaluation.types import Verdict
from rag.evaluation.values import Value, Values
from rag.grounding.checker import Checker
from rag.grounding.clauses import clauses_of
from rag.grounding.grammar import is_sentence
from rag.grounding.layout import plain, read_lines
from rag.grounding.mentions import Quantity
from rag.grounding.questions import SECOND_QUESTION, declarative, proposition, yes_or_no
from rag.grounding.statements import split_answer
from rag.grounding.wording import NEGATIONS
from rag.models.encoders.loader import Encoders
from rag.text.language import is_english
from rag.text.words import stems_of, tokens

VERSION = 3  # raise it when the same answer may get another verdict: runs of two versions are not compared
LIKELY, SURE = 0.6, 0.9  # the checker's probability
MOSTLY = 0.6  # of the words
COPY = 0.75  # of the letters, in order
MOST_CLAIMS = 60
PREMISE = 3  # claims


class Score(NamedTuple):
    verdict: Verdict
    reason: str = ""  # It quotes nothing, since it outlives the documents.

    @classmethod
    def of(cls, is_right: bool) -> Self:
        return cls("right" if is_right else "wrong")


RIGHT = Score("right")
OTHER_FIGURE = Score("wrong", "It has another figure or date than expected.")
OTHER_PARTY = Score("wrong", "It names someone or something else than expected.")
OPPOSITE = Score("wrong", "It contradicts the expected answer.")
MISSING = Score("wrong", "It does not give the expected answer.")
UNCLEAR = Score("unsure", "The scorer cannot tell whether it means the same as the expected answer.")
PARTIAL = Score("unsure", "It seems to give only part of the expected answer.")
SEVERAL = Score("unsure", "It gives the expected answer, but others beside it.")
UNSCALED = Score("unsure", "It has the expected digits, but another scale, sign or unit.")
UNCONFIRMED = Score("unsure", "It adds something that the sources do not confirm.")
OTHER_DETAIL = Score("unsure", "It gives the main point, but one of its figures seems to be another.")
OTHER_WORDS = Score("unsure", "It gives the main point, but changes some words that may matter.")
OTHER_ROLE = "It has the expected figure, but as another thing, such as a level for a change."
TOO_LONG = Score("unsure", "It is too long to compare.")


class Scorer:
    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders

    def score(
        self, question: str, expected: Sequence[str], answer: str, checked: Collection[str] = ()
    ) -> Score:
        """By the expected answer that suits it best. `checked` are the sources' verdicts on it."""
        scores = [_Pair(self._encoders, question, gold, answer).score(checked) for gold in expected]
        return min(scores, key=lambda each: ("right", "unsure", "wrong").index(each.verdict))


class _Text:
    def __init__(self, text: str) -> None:
        self.plain = plain(text)
        statements = split_answer(text)[1]
        lines = [(each.kind, plain(text[each.start : each.end])) for each in read_lines(text)]
        self.sentences = [*(each.text for each in statements), *(x for kind, x in lines if kind == "heading")]
        claims = [each.claim for each in statements if each.claim] or [self.plain]
        self.side, rest = yes_or_no(claims[0] if self.plain.lower() not in ("yes", "no") else self.plain)
        self.claims = [each for each in (rest, *claims[1:]) if tokens(each)]
        self.stems = stems_of(self.plain)
        self.items = [line for kind, line in lines if kind in ("item", "row")]
        self.is_short = len(self.claims) == 1 and not is_sentence(self.claims[0])

    def nearest(self, text: str, most: int = 1) -> str:
        """Its claims that share most words with the text, in their order."""
        wanted = stems_of(text)
        best = sorted(self.claims, key=lambda each: (-len(stems_of(each) & wanted), len(each)))[:most]
        return " ".join(each for each in self.claims if each in best)


class _Pair:
    def __init__(self, encoders: Encoders, question: str, expected: str, answer: str) -> None:
        self._encoders, self._checker, self._question = encoders, Checker(encoders), question
        self._gold, self._answer = _Text(expected), _Text(answer)
        self._values = Values(question, [self._gold.plain, self._answer.plain])
        self._asked = stems_of(question)

    def score(self, checked: Collection[str]) -> Score:
        gold, answer = self._gold, self._answer
        if gold.plain.casefold().rstrip(".") == answer.plain.casefold().rstrip("."):
            return RIGHT
        if not tokens(answer.plain):
            return MISSING
        if len({gold.side, answer.side} - {None}) > 1:
            return OPPOSITE
        if max(len(gold.claims), len(answer.claims)) > MOST_CLAIMS:
            return TOO_LONG
        if clash := self._values.clash(gold.claims, answer.claims):
            return _other(clash[0])
        if fault := self._contradiction():
            return fault
        has_side = (
            gold.side is not None
            or not answer.claims
            or (answer.side is not None and proposition(self._question))
        )
        score = self._by_side() if has_side else self._by_points()
        if score == RIGHT and (recast := self._values.recast(gold.claims, answer.claims)):
            verbs = {each.lead_in[0] for each in recast if each.lead_in}
            return Score("wrong" if len(verbs) == 1 and all(verbs) else "unsure", OTHER_ROLE)
        return self._with_additions(checked) if score == RIGHT else score

    def _contradiction(self) -> Score | None:
        """In any clause that speaks of what an expected one does."""
        known = self._values.of(self._gold.claims)
        wanted = [x for claim in self._gold.claims if is_sentence(claim) for x in _parts(claim)]
        given = [x for claim in self._answer.claims for x in _parts(claim)]
        if self._gold.claims[1:] and self._answer.claims:  # "The Tenant. It must also …"
            wanted.append(self._stated(self._gold.claims[0]))
            given.append(self._stated(self._answer.claims[0]))
        for clause in (each for each in given if each not in wanted):
            words = stems_of(clause) - NEGATIONS
            twin = max(wanted, key=lambda each: _overlap(stems_of(each), words), default="")
            if twin in given or _overlap(stems_of(twin) - NEGATIONS, words) < 0.5:
                continue
            # The model takes any new figure for a contradiction, even that of another year.
            if any(not self._values.among(x, known) for x in self._values.of([clause]) if not x.is_party):
                continue
            is_flipped = words == stems_of(twin) - NEGATIONS and _negations(twin) != _negations(clause)
            if (
                self._lean(twin, clause) < -(LIKELY if is_flipped else SURE)
                and self._lean(clause, twin) < -LIKELY
            ):
                return OPPOSITE
        return None

    def _by_side(self) -> Score:
        """One of them says yes or no, and the other may only imply it."""
        gold, answer = self._gold, self._answer
        if gold.side == answer.side:
            return RIGHT if gold.side is not None else UNCLEAR
        told, side = (answer, gold.side) if answer.side is None else (gold, answer.side)
        asked = proposition(self._question)
        lean = self._lean(told.nearest(asked, PREMISE), asked) * (1 if side else -1) if asked else 0
        if abs(lean) < LIKELY and gold.claims and answer.claims:
            lean = self._lean(answer.nearest(gold.claims[0], PREMISE), gold.claims[0])
        return RIGHT if lean >= LIKELY else OPPOSITE if lean <= -LIKELY else UNCLEAR

    def _by_points(self) -> Score:
        gold = self._gold
        if len(gold.items) > 1:
            held = [self._covers(self._answer, gold, item) for item in gold.items]
            if all(held):
                return RIGHT
            rest = PARTIAL if any(held) else self._by_meaning(gold.items[0], gold.nearest(gold.items[0]))
            return PARTIAL if rest == RIGHT else rest
        points = self._points()
        first, *others = (self._by_point(question, point) for question, point in points)
        if first == RIGHT and any(self._lacks_an_item(*each) for each in points):
            return PARTIAL
        if first != RIGHT or others in ([], [RIGHT]):
            return first
        return others[0] if self._values.replaced(gold.claims, self._answer.claims) else PARTIAL

    def _lacks_an_item(self, question: str, point: str) -> bool:
        """The checker overlooks the end of a list, so each item is looked for by itself."""
        answer, values = self._answer, self._values
        items = items_of(point, self._gold.nearest(point))
        given, missing = values.of(answer.claims), []
        for item in items:
            own = stems_of(item).difference(self._asked, *(stems_of(x) for x in items if x != item))
            has_value = any(values.among(each, given) for each in values.told([item]) if not each.is_vague)
            if not has_value and len(own & answer.stems) < len(own) / 2:
                missing.append(item)
        if len(missing) == len(items):  # all in other words
            return False
        return any(self._support(declarative(question, x) or f"{question} {x}") < SURE for x in missing)

    def _points(self) -> list[tuple[str, str]]:
        """What is asked, and the expected words for it. A question may ask two things."""
        first = (self._gold.claims or [self._gold.plain])[0]
        if self._gold.is_short:
            return [(self._question, first)]
        second = SECOND_QUESTION.search(self._question)
        asked = SECOND_QUESTION.sub("?", self._question)
        is_open = proposition(asked) is None
        point = None
        if is_open and is_sentence(first):  # a doubtful reading will do, unless the answer opens alike
            is_alike = first in self._answer.claims
            point = self._read(asked, self._gold, 0 if is_alike else -math.inf)
        figures = [each for each in self._values.told([first]) if not (each.is_party or each.is_vague)]
        if (
            not point
            and len(figures) == 1
            and self._values.among(figures[0], self._values.of(self._answer.claims))
        ):
            point = figures[0].text  # there is no reader for its language
        points = [(asked, point or first)]
        if second:
            follow_up = second[0].lstrip(", ").partition(" ")[2]
            if " " not in follow_up:  # "Who signed it, and when?"
                follow_up = f"{follow_up.rstrip('?')} {asked.partition(' ')[2]}"
            points += [(follow_up, point)] if (point := self._read(follow_up, self._gold)) else []
        return points

    def _by_point(self, question: str, point: str) -> Score:
        values, answer = self._values, self._answer
        source = self._gold.nearest(point) or point
        statement = source if is_sentence(source) else declarative(question, point) or f"{question} {point}"
        own = values.told([source])
        wanted = [each for each in own if each.text in point or point in each.text]
        wanted += [each for each in own if each not in wanted and any(map(each.is_listed_with, wanted))]
        if any(not x.is_party and not x.is_vague for x in wanted):
            # German writes every noun as if it were a name.
            wanted = [x for x in wanted if not (x.is_vague or (x.is_party and values.is_foreign))]
        given = values.of(answer.claims)
        lost = [each for each in wanted if not values.among(each, given)]
        if any(not (x.is_party and metrics.holds(answer.plain, point)) for x in lost):
            return self._without(lost, len(lost) < len(wanted), point, statement)
        words = stems_of(point).difference(self._asked, *(stems_of(each.text) for each in wanted))
        is_held = words <= answer.stems if words or wanted else metrics.holds(answer.plain, point)
        if not is_held and not (wanted and len(words - answer.stems) <= 2):
            return self._by_meaning(point, statement)
        return self._as_its_answer(question, point, statement, wanted)

    def _without(self, lost: Sequence[Value], has_others: bool, point: str, statement: str) -> Score:
        """It lacks these values of the point."""
        values = self._values
        told, known = values.told(self._answer.claims), values.of(self._gold.claims)
        if set(self._answer.claims) <= set(self._gold.claims):
            return PARTIAL
        for value in lost:
            rivals = [x for x in values.rivals(value, told) if not (has_others and values.among(x, known))]
            if any(_differs_in_form(value, each) for each in rivals):
                return UNSCALED
            if rivals and not value.is_vague and (not value.is_party or self._support(statement) < LIKELY):
                return _other(value)
        if has_others:
            return PARTIAL
        score = self._by_meaning(point, statement)
        is_figure = any(not (each.is_party or each.is_vague) for each in lost)
        return UNCLEAR if score == RIGHT and is_figure else score

    def _as_its_answer(self, question: str, point: str, statement: str, wanted: Sequence[Value]) -> Score:
        """It has the point's words. It may yet deny them, or say them of something else."""
        values, answer = self._values, self._answer
        claim = answer.nearest(f"{point} {statement}" if not wanted else point)
        told, known = values.told(answer.claims), values.of(self._gold.claims)
        rivals = [x for each in wanted for x in values.rivals(each, told) if not values.among(x, wanted)]
        held = [x for each in wanted for x in values.among(each, told)]
        listed = [x for x in rivals if any(map(x.is_listed_with, held)) and not values.among(x, known)]
        if listed:
            span = "" if answer.is_short else self._read(question, answer) or ""
            is_singled_out = any(x.text in span for x in held) and not any(x.text in span for x in listed)
            return RIGHT if is_singled_out else SEVERAL
        is_flipped = bool(_negations(claim)) != bool(_negations(statement))
        if answer.is_short and not (rivals or _negations(claim) > _negations(point)):
            adds = answer.stems - self._gold.stems - self._asked
            return UNCLEAR if adds and self._lean(statement, self._stated(claim)) < -SURE else RIGHT
        if claim in self._gold.claims and not self._gold.is_short:
            return RIGHT
        support = self._support(statement)
        if is_flipped and support < LIKELY:
            if support < -LIKELY:
                return OPPOSITE
            if self._read_holds(question, point, wanted) is not True:
                return UNCLEAR
        if support >= SURE and not rivals:
            return RIGHT
        is_read = self._read_holds(question, point, wanted)
        if is_read is False and (rivals or not wanted):
            return RIGHT if support >= SURE else UNCLEAR if support > -LIKELY else MISSING
        if support < -SURE and not rivals:
            return UNCLEAR if is_read else OPPOSITE
        return RIGHT if is_read or not rivals or support >= LIKELY else SEVERAL

    def _by_meaning(self, point: str, statement: str) -> Score:
        """It lacks some of the point's words."""
        answer = self._answer
        if answer.stems <= self._asked and not answer.stems & stems_of(point):  # it only repeats the question
            return MISSING
        words = stems_of(point) - self._asked or stems_of(point)
        share = len(words & answer.stems) / max(len(words), 1)
        support = self._support(statement)
        if support >= (LIKELY if share else SURE):
            return RIGHT
        opening = self._stated(answer.nearest(statement))
        follows = self._lean(
            self._gold.nearest(opening, PREMISE) if not self._gold.is_short else statement, opening
        )
        if follows >= LIKELY:  # it says less
            is_list = bool(re.search(r", | and ", point)) and share < 1
            return RIGHT if share >= 0.5 and not is_list else PARTIAL
        if min(support, follows) < -SURE and max(support, follows) < 0:
            return OPPOSITE
        can_judge = self._checker.infer(statement, statement) is not None
        return MISSING if can_judge and not share and max(support, follows) < 0.05 else UNCLEAR

    def _with_additions(self, checked: Collection[str]) -> Score:
        """More detail does no harm, unless it lengthens a list or the sources speak against it."""
        gold, answer = self._gold, self._answer
        if len(answer.items) > len(gold.items) > 1 and not all(
            self._covers(gold, answer, x) for x in answer.items
        ):
            return SEVERAL
        if not answer.stems - gold.stems:
            return RIGHT
        if self._is_reworded_otherwise():
            return OTHER_WORDS
        claims = {(x.claim, y.claim) for x, y in self._values.replaced(gold.claims, answer.claims)}
        if any(self._lean(self._stated(one), self._stated(other)) < -SURE for one, other in claims):
            return OTHER_DETAIL
        is_one_fact = sum(len(clauses_of(each)) for each in gold.claims) < 2
        is_doubted = "contradicted" in checked or ("unsupported" in checked and not is_one_fact)
        is_doubted = is_doubted and bool(answer.stems - gold.stems - self._asked)
        return UNCONFIRMED if is_doubted else RIGHT

    def _is_reworded_otherwise(self) -> bool:
        """Whether it copies a sentence but for some words, which may not mean the same."""
        gold, answer = self._gold, self._answer
        for sentence in (each for each in answer.sentences if each not in gold.sentences):
            for twin in get_close_matches(
                sentence, [x for x in gold.sentences if x not in answer.sentences], 1, COPY
            ):
                own, theirs = stems_of(sentence), stems_of(twin)
                if (
                    own - theirs
                    and theirs - answer.stems
                    and self._lean(sentence, twin) < LIKELY > self._lean(twin, sentence)
                ):
                    return True
        return False

    def _covers(self, text: _Text, other: _Text, item: str) -> bool:
        """Whether the text has this item of the other's list."""
        words, given = stems_of(item), self._values.of(text.claims)
        figures = [each for each in self._values.told([item]) if not (each.is_party or each.is_vague)]
        if figures:
            return any(self._values.among(each, given) for each in figures)
        if len(words & text.stems) >= MOSTLY * len(words):
            return True
        return self._lean(text.nearest(item, PREMISE), other.nearest(item)) >= SURE

    def _stated(self, claim: str) -> str:
        return declarative(self._question, claim) or claim

    def _support(self, statement: str) -> float:
        """What the answer says to it."""
        answer = self._answer
        leans = [self._lean(self._stated(answer.nearest(statement)), statement)]
        if leans[0] < LIKELY and answer.claims[1:]:
            leans.append(self._lean(answer.nearest(statement, PREMISE), statement))
        return max(leans) if max(leans) >= LIKELY else leans[0]

    def _lean(self, premise: str, claim: str) -> float:
        """From 1, if it surely affirms the claim, to -1, if it surely denies it. 0 without the checker."""
        found = self._checker.infer(premise, claim) if premise else None
        return math.exp(found.entailment) - math.exp(found.contradiction) if found else 0.0

    def _read_holds(self, question: str, point: str, wanted: Sequence[Value]) -> bool | None:
        """Whether the point is what a reader takes from the answer. None if it takes nothing."""
        if (span := self._read(question, self._answer)) is None:
            return None
        there = [
            each for each in self._values.of(self._answer.claims) if each.text in span or span in each.text
        ]
        if wanted:
            return any(self._values.among(each, there) for each in wanted)
        return bool(stems_of(span) & (stems_of(point) - self._asked or stems_of(point)))

    def _read(self, question: str, text: _Text, least: float = 0) -> str | None:
        """The words that answer it. `least` is how sure the reader must be that there are any."""
        passage = " ".join(text.claims)
        if not self._can_read or is_english(passage) is False:
            return None
        reader = self._encoders.reader()
        found = reader.read(question, [passage])[0] if reader else None
        return passage[found.start : found.end] if found and found.margin > least else None

    @cached_property
    def _can_read(self) -> bool:
        return is_english(self._question) is not False and self._encoders.checker() is not None


def _other(value: Value) -> Score:
    return OTHER_PARTY if value.is_party else OTHER_FIGURE


def _differs_in_form(wanted: Value, given: Value) -> bool:
    """A bare 1,577 may have been meant in millions, an outflow as negative, and 0.25 as 25%."""
    one, other = wanted.mention, given.mention
    if not (isinstance(one, Quantity) and isinstance(other, Quantity)):
        return False
    if one.written == other.written:
        return (one.scale == 1) != (other.scale == 1) or one.negative != other.negative
    bare, share = (one, other) if one.unit is None else (other, one)
    return bare.unit is None and "%" in share.text and math.isclose(bare.written * 100, share.written)


def _parts(claim: str) -> list[str]:
    return list(dict.fromkeys([*(each.text for each in clauses_of(claim)), claim]))


def _negations(text: str) -> int:
    return sum(word in NEGATIONS for word in tokens(text))


def _overlap(one: Collection[str], other: Collection[str]) -> float:
    return len({*one} & {*other}) / max(len({*one, *other}), 1)
