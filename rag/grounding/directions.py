"""Holds a claim's words for up, down, most and least against a computed result. Each gives the fault."""

import re
from collections.abc import Mapping, Sequence

from rag.grounding.mentions import Mention, Quantity
from rag.grounding.results import Fact, trend, worth
from rag.text.language import word_set
from rag.text.words import content_stems, tokens

_UP = word_set(
    "rose rise risen rising grew grow grown growth increase increased increasing up climbed jumped gain "
    "gained higher more above widened expanded dearer"
)
_DOWN = word_set(
    "fell fall fallen falling dropped drop declined decline decreased decrease decreasing down shrank shrunk "
    "reduction reduced lower less fewer below contracted narrowed slipped dipped cheaper"
)
BETTER, WORSE = word_set("improved improvement"), word_set("worsened deteriorated weakened")
_GOOD = word_set("margin margins profit income earnings revenue sales return")  # where more is better
NEGATIVE = word_set("minus negative loss deficit outflow shortfall short under")
MOST, LEAST = word_set("most highest largest biggest top"), word_set("least lowest smallest fewest")
COMPARED = re.compile(
    r"(?P<not>(?:\bnot|n['’]t|\bno) )?\b(?:"
    r"(?P<over>over|above|past|beyond|exceed(?:s|ed|ing)?|in excess of"
    r"|(?:more|higher|greater|larger) than)"
    r"|(?P<under>under|below|within|short of|(?:less|lower|fewer|smaller) than))\b"
)
# Between a figure and the comparison of which it is the subject.
LINK = re.compile(
    r"(?: (?:in|for) [\w/]{1,12})?[ ,;:()—-]{0,4}"
    r"(?:(?:which|that|this|it|and|but|so|is|was|are|were|has|had|does|did"
    r"|went|gone|stayed|remains|well|far|just|still|slightly|therefore) ?){0,5}"
)
_NAMES_A_BOUND = re.compile(r" (?:[\w'’]{1,20} ){0,4}\(?")
_NO_BOUND = word_set("year years month months period quarter and against versus with to from by on in at")
MOVES = _UP | _DOWN | BETTER | WORSE
WORDS = MOVES | NEGATIVE | MOST | LEAST


def way_in(claim: str, words: Sequence[str]) -> int:
    """1 for up and -1 for down, by the first of the words that tells."""
    is_good = not _GOOD.isdisjoint(tokens(claim))
    for word in words:
        if word in _UP or (is_good and word in BETTER):
            return 1
        if word in _DOWN or (is_good and word in WORSE):
            return -1
    return 0


def wrong_way(claim: str, said: Mention, fact: Fact, start: int, end: int) -> str | None:
    """`start` and `end` are those of the figure's clause."""
    if fact.operand or not (isinstance(said, Quantity) and isinstance(fact.figure, Quantity)):
        return None
    before, after = tokens(claim[start : said.start]), tokens(claim[said.end : end])
    is_minus, is_level = said.negative or before[-1:] == ["negative"], before[-1:] in (["to"], ["from"])
    way = -1 if is_minus else 0 if is_level else way_in(claim, [*after[:2], *before[::-1]])
    worked = fact.source.calculation
    if worked and way and "−" in worked.formula and (actual := trend(worked, claim)) != 0:
        if actual is None:
            return (
                None
                if is_minus and fact.figure.negative
                else "The figure changes its sign between the years."
            )
        return None if way == actual else f"The figures show a {'rise' if actual > 0 else 'fall'}."
    if worked and any(each.text.startswith("-") for each in worked.operands) and not (is_minus or way):
        return None  # spending is written as negative, and told as positive
    is_bracketed = claim[: said.start].endswith("(") or "(" in said.text
    is_told_negative = way < 0 or is_bracketed or not NEGATIVE.isdisjoint([*before, *after])
    is_wrong = not is_told_negative if fact.figure.negative else is_minus
    return f"The result is {fact.text}." if is_wrong else None


def wrong_order(claim: str, stated: Mapping[Mention, Fact]) -> str | None:
    """As in "rose from 36.8% to 34.6%"."""
    sides = {"".join(tokens(claim[: said.start])[-1:]): said for said in stated}
    first, last = sides.get("from"), sides.get("to")
    if not (isinstance(first, Quantity) and isinstance(last, Quantity)):
        return None
    is_signed = any(_signed(stated[each].figure) < 0 for each in (first, last))  # a loss may rise either way
    old, new = (x.written * (x.scale if min(first.scale, last.scale) > 1 else 1) for x in (first, last))
    way = way_in(claim, tokens(claim[: min(first.start, last.start)])[::-1])
    if first.unit != last.unit or is_signed or way * (new - old) >= 0:
        return None
    return f"From {first.text} to {last.text} is no {'rise' if way > 0 else 'fall'}."


def wrong_comparison(claim: str, stated: Mapping[Mention, Fact], cells: Sequence[Fact]) -> str | None:
    """As in "£3,894, which is over its limit of £4,000". The limit may only be named, by its column."""
    figures = [each for each in stated if isinstance(each, Quantity)]
    for found in COMPARED.finditer(claim):
        before = [each for each in figures if each.end <= found.start()]
        after = [each for each in figures if each.start >= found.end()]
        gap = claim[found.end() : after[0].start] if after else ","
        has_bound = names_a_bound(gap)
        if before:
            subject, link = before[-1], claim[before[-1].end : found.start()]
            is_difference = not link.strip() or tokens(claim[: subject.start])[-1:] == ["by"]
            if is_difference and stated[subject].source.calculation and not stated[subject].operand:
                continue  # "£106 under its limit"
            if not LINK.fullmatch(link):
                continue
        elif has_bound and after[1:] and gap.endswith(" of "):
            subject = after[1]
        else:
            continue
        own, named = stated[subject], set(content_stems(tokens(claim[found.end() :])[:3]))
        row = [x for x in cells if x.source is own.source and x.start == own.start and x is not own]
        beside = [x.figure for x in row if named.intersection(content_stems(tokens(x.heading)))]
        bound = after[0] if has_bound else beside[0] if len(beside) == 1 else None
        if not isinstance(bound, Quantity) or (subject.unit and bound.unit and subject.unit != bound.unit):
            continue
        one, other = (_size(x, stated[x].figure if x in stated else x) for x in (subject, bound))
        if not holds(found, one, other):
            side = "above" if found["over"] else "below"
            return f"{subject.text} is {'' if found['not'] else 'not '}{side} {bound.text}."
    return None


def names_a_bound(gap: str) -> bool:
    """Whether the words between a comparison and a figure only say what that figure is."""
    return bool(_NAMES_A_BOUND.fullmatch(gap)) and _NO_BOUND.isdisjoint(tokens(gap))


def holds(compared: re.Match[str], one: float, other: float) -> bool:
    is_so = (
        one > other if compared["over"] else one <= other if compared["under"] == "within" else one < other
    )
    return is_so != bool(compared["not"])


def _size(said: Quantity, exact: Mention | None) -> float:
    """Unrounded where it can be, and with the sign that the claim gives it."""
    is_alike = isinstance(exact, Quantity) and (
        exact.unit or not said.unit or said.unit.dimension != "percent"
    )
    return (worth(exact if exact and is_alike else said) or 0) * (-1 if said.negative else 1)


def wrong_rank(claim: str, stated: Sequence[Fact], cells: Sequence[Fact]) -> str | None:
    words = set(tokens(re.sub(r"\bat (?:most|least)\b", "", claim)))
    if bool(words & MOST) == bool(words & LEAST) or words & {"second", "third", "next"}:
        return None
    pick, name = (max, "highest") if words & MOST else (min, "lowest")
    ranks = []
    for fact in stated:
        if fact.source.is_query and isinstance(fact.figure, Quantity):
            column = (x.figure for x in cells if x.source is fact.source and x.column == fact.column)
            ranks.append(_signed(fact.figure) == pick(map(_signed, filter(None, column))))
    return f"That is not the {name} in the result." if ranks and not any(ranks) else None


def _signed(mention: Mention | None) -> float:
    return (worth(mention) or 0) * (-1 if mention.negative else 1) if isinstance(mention, Quantity) else 0
