"""The figures of a claim, each with the words that say what it is: a level, a change, a share or a sum."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from rag.figures.words import key_of, words_of, years_of
from rag.grounding import directions
from rag.grounding.mentions import HEDGE, Quantity, mentions
from rag.text.language import word_set
from rag.text.units import CARDINALS, UNITS
from rag.text.words import stems, stems_of, tokens

CHANGE = directions.MOVES | word_set(
    "change changed changes difference variance movement gap exceeded exceeds extra cheaper dearer saving "
    "yoy swing moved lead doubled tripled trebled quadrupled halved"
)
DIFFERENCE = word_set(
    "difference gap exceeded exceeds than minus less remaining remainder rest other leaves leaving left "
    "excluding ahead behind lead beats trails over under"
)
AVERAGE = word_set("average averaged averaging averages mean")
TOTAL = word_set(
    "total totals totalled totaled totalling totaling sum combined together altogether aggregate "
    "cumulative plus made comprising comprises comprised consisting consists split add adds overall"
)
SHARE = word_set(
    "share proportion portion margin accounted accounts represented represents made make up of out over"
)
RATIO = word_set("ratio times divided multiple x per coverage turnover")
PRODUCT = word_set("each per apiece times multiplied monthly annually annual year month over")
COMPOUND = word_set("cagr compound compounded annualised annualized")
# The words in which any result is told. They add no claim of their own.
TELLING = frozenset(
    stems(
        [
            *word_set(
                "percent percentage point change difference compared versus vs against divided multiplied "
                "times plus minus calculated computed result equal gives amount figure value number level "
                "approximately roughly about around nearly almost rounded fiscal fy year yoy period ended "
                "end "
                "prior previous earlier before respectively means comes came stood reached represents using "
                "based usd company between across over during out made make up account all total "
                "slightly even though went brought works each sharply modestly only e pts pp"
            )
        ]
    )
)

_JOINT = re.compile(
    r";|,? (?:while|whereas|but|even though|although|and|with) (?!\D{0,14}\d)|, (?=while|but)"
)
_ITS_YEAR = re.compile(
    r"\)?(?: a year)?,? (?:in|for|at|as of|as at|on|during|\() ?(?:the )?(?:[\w,-]{1,9} ){0,4}?"
    r"(?:FY ?'?\d\d(?:\d\d)?|(?:19|20)\d\d(?:/\d\d)?)\b"
)
_YEAR_BEFORE = re.compile(
    r" (?:in |for )?(?:the|a) (?:(?:prior|previous|preceding) year|year (?:before|earlier))"
)
_MADE_UP = re.compile(r"\b(?:ma[dk]es?|making|add(?:s|ed|ing)?|t(?:ook|akes?)) up\b")
_FRACTIONS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "sixth": 6, "tenth": 10}
_MULTIPLES = {"doubled": 100, "tripled": 200, "trebled": 200, "quadrupled": 300, "halved": 50}
_PROPORTION = re.compile(
    rf"\b(?:(?:(?P<parts>a|one|two|three|four|nine)[ -]|(?<!first )(?<!second )(?=half))"
    rf"(?P<fraction>{'|'.join(_FRACTIONS)})s?"
    rf"(?= of | the |[.,])|(?P<multiple>{'|'.join(_MULTIPLES)}))\b",
    re.IGNORECASE,
)
_BOUND = re.compile(r"\b(?:(?:more|less|fewer) than|over|under|above|below|up to) (?=\D?\d(?!\d{3}\b))")
_NAMED = re.compile(r"(?:[A-Za-z]-?|[a-z] [A-Z][a-z]{1,15} )$")
_ALSO = re.compile(r",? or | ?\(")


@dataclass(frozen=True, eq=False)
class Clause:
    claim: str
    start: int
    end: int
    quantities: Sequence[Quantity]

    @property
    def text(self) -> str:
        return self.claim[self.start : self.end]

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.text)

    @cached_property
    def figures(self) -> list["Figure"]:
        figures: list[Figure] = []
        for said in self.quantities:
            figures.append(Figure(said, self, figures[-1] if figures else None))
        return figures

    def place(self, offset: int) -> int:
        """Among its words."""
        return len(words_of(self.claim[self.start : offset]))

    def has(self, cues: Collection[str]) -> bool:
        return not self._cues.isdisjoint(cues)

    @cached_property
    def _cues(self) -> set[str]:
        """The "more than" of "more than 20%" names no operation."""
        return set(words_of(_BOUND.sub("", _MADE_UP.sub("made", self.text).replace("in all", "in total"))))

    def explained(self, known: Collection[str], years: Collection[int] = ()) -> frozenset[str]:
        """Its stems that are known, or tell a result. A table's words are spelled as `key_of` has them."""
        span = range(min(years), max(years) + 1) if years else ()
        return frozenset(
            stem
            for key, its_years, own in self._chunks
            if all(each in known or each in TELLING for each in key) and all(x in span for x in its_years)
            for stem in own
        )

    @cached_property
    def _chunks(self) -> list[tuple[tuple[str, ...], list[int], frozenset[str]]]:
        return [(key_of(each), years_of(words_of(each)), stems_of(each)) for each in self.text.split()]


@dataclass(frozen=True, eq=False)
class Figure:
    said: Quantity
    clause: Clause
    previous: "Figure | None"

    @cached_property
    def lead(self) -> str:
        """The text since the figure before, without that one's year and without a word such as "about"."""
        start = self.previous.end if self.previous else self.clause.start
        text = self.clause.claim[start : self.said.start]
        return _MADE_UP.sub("was", text[:-24] + HEDGE.sub("", text[-24:]))

    @cached_property
    def end(self) -> int:
        """With its year."""
        found = _ITS_YEAR.match(self.clause.claim, self.said.end)
        return found.end() if found else self.said.end

    @cached_property
    def next_words(self) -> list[str]:
        return tokens(re.split(r"[,;:.(]", self.clause.claim[self.said.end : self.clause.end])[0])[:3]

    @cached_property
    def side(self) -> str:
        """Whether it is where a change begins or ends: "from", "to" or nothing."""
        last = "".join(tokens(self.lead)[-1:])
        if last in ("from", "versus", "vs", "against") or self.lead.endswith(
            ("compared with ", "compared to ")
        ):
            return "from"
        return "to" if last == "to" else ""

    @cached_property
    def is_change(self) -> bool:
        """As the 5 of "rose by 5", "5 more" and "rose 2%, or 5"."""
        if self.side or self.said.text in _MULTIPLES:
            return not self.side
        if self.previous and _ALSO.fullmatch(self.lead):
            return self.previous.is_change
        before = [word for word in tokens(self.lead) if word not in ("by", "of", "only", "just", "a", "an")]
        is_by = self.lead.endswith(" by ") and before[-1:] not in (["divided"], ["multiplied"])
        before = [word for word in before[-3 if before[-1:] in (["was"], ["is"]) else -1 :] if word != "less"]
        is_signed = self.lead.endswith("+")
        return is_by or is_signed or not CHANGE.isdisjoint([*before, *self.next_words[:1]])

    def way(self, own: Collection[str] = ()) -> int:
        """1 for up and -1 for down. `own` are the stems of its row, as in "Net increase in cash"."""
        if self.said.negative or tokens(self.lead)[-1:] in (["negative"], ["minus"]):
            return -1
        if self.lead.endswith("+") or self.said.text in _MULTIPLES:
            return -1 if self.said.text == "halved" else 1
        before = tokens(_MADE_UP.sub("", self.clause.claim[self.clause.start : self.said.start]))
        words = [*self.next_words[:1], *(x for x in [*before[::-1], *self.next_words[1:]] if x != "less")]
        return directions.way_in(self.clause.text, [x for x in words if stems([x])[0] not in own])

    @cached_property
    def year(self) -> int | None:
        """The one that stands with it."""
        after = years_of(words_of(self.clause.claim[self.said.end : self.end]))
        before = [] if self.side == "from" else years_of(words_of(self.lead))
        return after[0] if after else before[0] if len(before) == 1 else None

    @property
    def is_bracketed(self) -> bool:
        return "(" in self.said.text or self.lead.endswith("(")

    @property
    def is_earlier(self) -> bool:
        return self.side == "from" or bool(_YEAR_BEFORE.match(self.clause.claim, self.said.end))


def quantities_in(text: str) -> list[Quantity]:
    """With "a third of" as a percentage, and "doubled" as a growth."""
    worded = list(map(_worded, _PROPORTION.finditer(text)))
    found = [
        x
        for x in mentions(text)
        if isinstance(x, Quantity) and not (x.is_year or x.vague or _is_a_name(text, x))
    ]
    found = [x for x in found if not any(each.start <= x.start < each.end for each in worded)]
    return sorted([*found, *worded], key=lambda each: each.start)


def _worded(found: re.Match[str]) -> Quantity:
    parts = CARDINALS.get((found["parts"] or "").lower(), 1)
    written = (
        _MULTIPLES[found["multiple"].lower()]
        if found["multiple"]
        else 100 * parts / _FRACTIONS[found["fraction"].lower()]
    )
    hedge = HEDGE.search(found.string[max(found.start() - 24, 0) : found.start()])
    return Quantity(
        text=found[0],
        start=found.start(),
        end=found.end(),
        written=written,
        scale=1.0,
        step=written / (4 if hedge or found["multiple"] else 8),
        unit=UNITS["%"],
        hedge=hedge.lastgroup if hedge else None,
        negative=False,
        vague=True,
    )


def _is_a_name(text: str, said: Quantity) -> bool:
    """As in "Q4", "GPT-4", "777X" and "Windows 10"."""
    is_glued = text[said.end : said.end + 1].isupper()
    return said.text.isdigit() and (
        is_glued or bool(_NAMED.search(text[max(said.start - 20, 0) : said.start]))
    )


def clauses_of(claim: str) -> Iterator[Clause]:
    """It is only cut between two figures."""
    left, start = quantities_in(claim), 0
    for joint in _JOINT.finditer(claim):
        own = [each for each in left if each.end <= joint.start()]
        if (
            own
            and left[len(own) :]
            and claim.count("(", 0, joint.start()) == claim.count(")", 0, joint.start())
        ):
            yield Clause(claim, start, joint.start(), own)
            left, start = left[len(own) :], joint.end()
    yield Clause(claim, start, len(claim), left)
