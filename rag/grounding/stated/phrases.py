"""Shares a sentence's words and periods out among its figures. Claims and sources are read alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal, NamedTuple

from rag.grounding.mentions import HEDGE, Date, Mention, Name, Quantity, mentions
from rag.grounding.stated.vocabulary import CHANGE, MOVES, Words, intervals, naming
from rag.text.words import FUNCTION_WORDS, stems, tokens

Role = Literal["amount", "period", "label"]

# Where one figure's words end and the next one's begin, the surest first.
_BREAKS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r";|\n| \| |, (?:and|but|while|whereas)\b|\b(?:unless|provided that)\b",
        r",|:|[()—=÷]|\b(?:but|while|whereas|compared|versus|vs|against|less|minus|plus|divided|out of)\b",
        r"\b(?:and|or|und|et|y)\b",
        r"\b(?:from|to|on|with|over|than)\b",
        r"\b(?:at|in|for|of|by)\b",
    )
]
# What follows says more of the figure, and not which it is.
_COMMENT = re.compile(
    r";|, (?:and|but|while|which|so|mainly|mostly|largely|primarily)\b"
    r"|\b(?:because|driven by|due to|thanks to|although|though)\b"
)
_RANGE = re.compile(r" ?[-–] ?| to | or ")
_GOES_ON = re.compile(r"[ ,–-]*+(?:(?:and|or|to|then) *+)?")
_CHANGE_IN = re.compile(r"\b[Tt]he (?:\w{1,12} )?(?:change|increase|decrease|difference) (?:in|between)\b")
_NEXT_WORD = re.compile(r" \w+")
_CLAUSE = re.compile(r";|, (?:but|while|whereas|so)\b")
_DIGIT = re.compile(r"\d")
_UP = re.compile(r"(?<!made )(?<!make )(?<!makes )\b(?:up|by) $")
_SIDE = re.compile(
    r"\b(?:(?P<to>(?<!came )(?<!comes )(?<!amounted )(?<!amounts )to|is now)"
    r"|(?P<from>from|compared (?:with|to)|versus|vs\.?|against)) "
    r"(?:an? (?:\w{1,12} )?(?:profit|loss|gain|deficit|surplus) of )?$",
    re.IGNORECASE,
)
EARLIER = re.compile(
    r"\b(?:year (?:earlier|before|ago)|(?:prior|previous|preceding|last)[ -](?:fiscal )?year)"
)
_LAST_WORDS = re.compile(r"([^\W\d]{1,30})(?: (?:by|of))? \(?$")
_WORD_BEFORE = re.compile(r"([^\W\d]{1,30})\.?[ #]{1,2}$")
_FISCAL = re.compile(r"\b(?:FY ?'?|[Ff]iscal (?:year )?'?)$")
_PART = re.compile(
    r"(?:fig(?:ure)?|table|slide|page|pp?|clause|section|article|paragraph|note|item|chapter|step|exhibit"
    r"|schedule|appendix|annex|part|form)s?",
    re.IGNORECASE,
)
_SPAN = re.compile(r"[ -]?(?:end|period)", re.IGNORECASE)
_RATE_AFTER = re.compile(r" ?(?:(?:an?|per|each|every) |/)\w+|^ \w+ly\b")
_RATE_BEFORE = re.compile(r"\b(?:\w{3,7}ly|[Aa]nnual) \w{1,20} (?:is|was|of) $")
_MOVED_TO = re.compile(r"(\w{1,12}) (?:\w{1,12}ly |back )?to $")
_NEAR = 40  # characters


class Period(NamedTuple):
    year: int
    date: Date | None = None

    def agrees(self, other: "Period") -> bool:
        if self.date and other.date:
            return self.date.fits(other.date) or other.date.fits(self.date)
        return not self.years.isdisjoint(other.years)

    @property
    def years(self) -> set[int]:
        """A year of 52 weeks may end in the next one's first days. A shop's ends a month later."""
        month, day = min(self.date.readings, key=lambda each: each[0]) if self.date else (0, None)
        if month == 1 and day and day < 5:
            return {self.year - 1}
        return {self.year, self.year - 1} if day and (month, day) < (2, 5) else {self.year}


@dataclass(frozen=True, eq=False)
class Figure:
    mention: Mention
    role: Role  # a label is a name, as in "Figure 2" or "777X"
    text: str = ""  # its own part of the sentence, without the figures
    words: Words = frozenset()  # those that say what it is; a bare figure takes those of the one before
    loose: Words = frozenset()  # with those that may as well be its neighbour's
    periods: tuple[Period, ...] = ()
    per: Words = frozenset()  # "month" for "$900 a month" and "a monthly $900"
    rate: Words = frozenset()  # those of them that are bound to it: "year" in "$900 a year, paid monthly"
    side: str | None = None  # "from" or "to"
    move: str | None = None  # "by" or "to", where a word such as "fell" plainly says which
    is_change: bool = False  # as in "rose by 5", and not "rose to 5"


def figures_in(text: str, names: str = "", foreign: bool | None = None) -> list[Figure]:
    """A word and a number that stand together in `names`, as "Pier 70" does, are a label."""
    found = [_with_role(text, each, names) for each in values_in(text, foreign)]
    found = _in_headings(text, _said_once(text, found), names)
    blanked = list(text)
    for each in found:
        if each.role != "label":
            start, end = with_hedge(text, each.mention), each.mention.end
            blanked[start:end] = " " * (end - start)
    rest = "".join(blanked)
    amounts, periods = ([each for each in found if each.role == role] for role in ("amount", "period"))
    amounts = _dated(_worded(text, rest, _in_ranges(text, amounts)), periods, rest)
    read = [*amounts, *_worded(text, rest, periods), *(each for each in found if each.role == "label")]
    return sorted(read, key=lambda each: each.mention.start)


def values_in(text: str, foreign: bool | None = None) -> list[Mention]:
    return [each for each in mentions(text, foreign=foreign) if not isinstance(each, Name)]


def periods_in(text: str) -> tuple[Period, ...]:
    found = (_with_role(text, each, "") for each in values_in(text))
    return tuple(period for each in found for period in each.periods)


def word_before(text: str, mention: Mention) -> str:
    found = _WORD_BEFORE.search(text[max(mention.start - _NEAR, 0) : mention.start])
    return found[1] if found else ""


def is_fiscal(text: str, year: Mention) -> bool:
    return bool(_FISCAL.search(text, max(year.start - _NEAR, 0), year.start)) or year.text[0] == "F"


def is_a_part(word: str) -> bool:
    """Of a document."""
    return bool(_PART.fullmatch(word))


def _with_role(text: str, mention: Mention, names: str) -> Figure:
    before, after = text[max(mention.start - _NEAR, 0) : mention.start], text[mention.end :][:_NEAR]
    if isinstance(mention, Date):
        return Figure(mention, "period", periods=(Period(mention.year, mention),) if mention.year else ())
    if not isinstance(mention, Quantity):
        return Figure(mention, "amount")
    if mention.is_year:
        return Figure(mention, "period", periods=(Period(int(mention.written)),))
    if mention.unit and mention.unit.dimension == "months" and _SPAN.match(after):
        return Figure(mention, "label")  # "the three months ended"
    word = word_before(text, mention)
    is_joined = before.removesuffix("-")[-1:].isalpha() and mention.text[0].isdigit()
    is_plain = mention.text.replace(".", "").isdigit()
    is_joined |= is_plain and (after[:1].isalpha() or (after[:1] == "-" and after[1:2].isupper()))
    is_named = word.istitle() and word.lower() not in FUNCTION_WORDS and f"{word} {mention.text}" in names
    is_code = mention.text[:-1].isdigit() and mention.text[-1] == "M"  # a metre is written small
    is_joined |= before[-1:] == "(" and after[:1] == ")" and len(mention.text) == 1  # a footnote, or an item
    is_label = is_joined or mention.vague or is_code or (is_plain and (is_a_part(word) or is_named))
    return Figure(mention, "label" if is_label else "amount")


def with_hedge(text: str, mention: Mention) -> int:
    hedge = HEDGE.search(text, max(mention.start - 24, 0), mention.start)
    return hedge.start() if hedge else mention.start


def _said_once(text: str, figures: Sequence[Figure]) -> list[Figure]:
    """A contract writes "five hundred dollars ($500)"."""
    kept: list[Figure] = []
    for each in figures:
        last, mention = kept[-1].mention if kept else None, each.mention
        if last and text[last.end : mention.start] == " (" and last.fits(mention) and last.text[0].isalpha():
            end = mention.end + text.startswith(")", mention.end)
            kept[-1] = replace(each, mention=replace(mention, start=last.start, end=end))
        else:
            kept.append(each)
    return kept


def _in_headings(text: str, figures: list[Figure], names: str) -> list[Figure]:
    """In "the 4.5% notes due in 1-5 years are $30", all but the last may only name a row or a column."""
    amounts = [at for at, each in enumerate(figures) if each.role == "amount"]
    if len(amounts) < 2 or "|" not in names:
        return figures
    cells = []
    for above, line in pairwise(["", *names.split("\n")]):
        if "|" in line:  # a whole header, or a row's label
            cells += line.strip("| ").split("|")[: 1 if "|" in above else None]
    known = {pair for cell in cells if _DIGIT.search(cell) for pair in pairwise(stems(tokens(cell)))}
    for at in amounts[:-1]:
        mention = figures[at].mention
        number = f"{getattr(mention, 'written', 0):g}"
        after = stems(tokens(text[mention.start : mention.end + _NEAR]))[1:2]
        before = [word for word in tokens(text[: mention.start])[-1:] if word.isdigit()]
        if any((number, word) in known for word in after) or any((word, number) in known for word in before):
            figures[at] = replace(figures[at], role="label")
    return figures


def _in_ranges(text: str, amounts: list[Figure]) -> list[Figure]:
    """In "5 to 7 million euros", the first has the scale and the unit of the second."""
    for at, (one, other) in enumerate(pairwise(amounts)):
        low, high = one.mention, other.mention
        gap = text[low.end : high.start]
        is_between = gap == " and " and text.endswith("etween ", 0, low.start)
        is_range = (is_between or _RANGE.fullmatch(gap)) and text[low.end - 1].isdigit()
        if (
            is_range
            and isinstance(low, Quantity)
            and isinstance(high, Quantity)
            and low.written < high.written
        ):
            amounts[at] = replace(one, mention=replace(low, scale=high.scale, unit=low.unit or high.unit))
    return amounts


def _worded(text: str, rest: str, figures: Sequence[Figure]) -> list[Figure]:
    worded: list[Figure] = []
    parts, lead = _parts(rest, figures), frozenset[str]()
    for at, (figure, (start, end)) in enumerate(zip(figures, parts, strict=True)):
        begins, ends = with_hedge(text, figure.mention), figure.mention.end
        before = rest[max(begins - _NEAR, start) : begins]
        side, last = _SIDE.search(before), _LAST_WORDS.search(before)
        near = [last[1].lower() if last else "", *rest[ends:end].lower().replace(",", " , ").split()[:1]]
        is_change = bool(MOVES.intersection(stems([word.strip(".") for word in near])) or _UP.search(before))
        is_change |= bool(_CHANGE_IN.search(rest, start, begins))
        is_change &= not before.endswith(("divided by ", "multiplied by "))
        comment = _COMMENT.search(rest, ends, end)
        opening = max([start, *(each.end() for each in _CLAUSE.finditer(rest, start, begins))])
        opening = opening if naming(rest[opening:begins]) - MOVES else start
        own = rest[opening : comment.start() if comment else end]
        words = naming(EARLIER.sub("", own)) - MOVES
        if worded and not words:
            own, words = f"{worded[-1].text} {own}", worded[-1].words - {CHANGE}
            is_change |= worded[-1].is_change and near[0] == "or"
        elif worded and _is_of_one_phrase(rest, worded[-1].mention, figure.mention):
            own, words = f"{worded[-1].text} {own}", words | worded[-1].words - {CHANGE}
        is_change &= not side and figure.role == "amount"
        words |= {CHANGE} if is_change else set()
        after = figures[at + 1].mention.start if at + 1 < len(figures) else len(rest)
        aside = [each.start() for each in _BREAKS[1].finditer(rest, ends, after)]
        loose = naming(rest[start : max([end, *aside])])
        if worded and _GOES_ON.fullmatch(rest, start, begins):
            loose |= lead  # "The rent is $900 this year and $950 later"
        else:
            lead = naming(rest[start:begins])
        if at + 1 < len(figures) and _GOES_ON.fullmatch(rest, ends, after):
            loose |= naming(rest[after : parts[at + 1][1]])
        figure = replace(figure, text=own, words=words, loose=loose, per=intervals(own), is_change=is_change)
        rate, move = _rate(before, rest[ends:end]), _move(before, own, is_change)
        worded.append(replace(figure, side=side.lastgroup if side else None, rate=rate, move=move))
    return worded


def _rate(before: str, after: str) -> Words:
    bound = (_RATE_AFTER.match(after), _RATE_BEFORE.search(before))
    return next(filter(None, (intervals(each[0]) for each in bound if each)), frozenset())


def _move(before: str, own: str, is_change: bool) -> str | None:
    """With two such words, as in "growth fell to 5%", the level is itself a change."""
    moves = [word for word in stems(tokens(own)) if word in MOVES]
    if len(moves) != 1:
        return None
    if is_change:
        return "by" if before.endswith(" by ") or stems(tokens(before)[-1:]) == moves else None
    verb = _MOVED_TO.search(before)
    return "to" if verb and stems([verb[1].lower()]) == moves else None


def _is_of_one_phrase(rest: str, one: Mention, other: Mention) -> bool:
    """As in "children over 6 take 250 mg": figures of two kinds, with no break between them."""
    units = [getattr(each, "unit", None) for each in (one, other)]
    is_broken = any(pattern.search(rest, one.end, other.start) for pattern in _BREAKS[:3])
    return not is_broken and len({unit and unit.dimension for unit in units}) > 1


def _parts(rest: str, figures: Sequence[Figure]) -> list[tuple[int, int]]:
    cuts = [_cut(rest, one.mention.end, other.mention.start) for one, other in pairwise(figures)]
    return list(pairwise([0, *cuts, len(rest)])) if figures else []


def _cut(rest: str, start: int, end: int) -> int:
    for pattern in _BREAKS:
        if breaks := list(pattern.finditer(rest, start, end)):
            is_bare = not naming(rest[breaks[-1].end() : end]) and naming(rest[start : breaks[0].start()])
            return breaks[-1 if is_bare else 0].start()
    return found.end() if (found := _NEXT_WORD.match(rest, start, end)) else start


def _dated(amounts: Sequence[Figure], periods: Sequence[Figure], rest: str) -> list[Figure]:
    periods = [each for each in periods if each.periods]
    every = tuple(period for each in periods for period in each.periods)
    if "respectively" in rest and len(every) > 1 and len(amounts) % len(every) == 0:
        return [replace(each, periods=(every[at % len(every)],)) for at, each in enumerate(amounts)]
    bases = [
        (x.mention.start, end)
        for x, (_, end) in zip(amounts, _parts(rest, amounts), strict=True)
        if x.side == "from"
    ]
    shared = tuple(
        y for x in periods for y in x.periods if not any(a < x.mention.start < b for a, b in bases)
    )
    dated = []
    for amount, (start, end) in zip(amounts, _parts(rest, amounts), strict=True):
        own = [each for each in periods if start <= each.mention.start < end]
        later = [each for each in own if each.mention.start > amount.mention.start]
        is_base = amount.side == "from" or bool(EARLIER.search(rest, start, end))
        is_base &= not amount.is_change
        if "respectively" in rest or (is_base and not later and len(every) > 1):
            meant = every
        elif is_base and not later:  # in "2023 sales rose from 5", the year is that of the rise
            year = amount.side == "from" and "quarter" in rest
            meant = tuple(Period(each.year - back) for each in every for back in range(not year, 6))
        else:
            own = later if later and (amount.side or len(amounts) > 1) else own
            meant = tuple(period for each in own for period in each.periods) or shared
        is_shifted = is_base and not every
        dated.append(replace(amount, periods=meant, side="from" if is_shifted else amount.side))
    return dated
