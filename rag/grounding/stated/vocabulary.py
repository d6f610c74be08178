"""The words by which a claim and a source name the same thing."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial

from rag.figures.words import MONTHS, key_of
from rag.library.remembering import until_a_deletion
from rag.retrieval.glossary import load
from rag.text.units import ORDINALS, SCALES
from rag.text.words import stems

Words = frozenset[str]  # stems


def _stems(words: str) -> Words:
    return frozenset(stems(words.split()))


# They tell of a figure, and do not say which is meant.
TELLING = _stems(
    "stood stand came come amount reach report record post show shown list state give given gave made make "
    "up out held hold generate book spent spend paid worth figure number value level line item "
    "company firm about around approximately roughly nearly almost some exactly close only "
    "fy fiscal financial year full end ended as during period compared versus vs against respectively "
    "usd eur gbp dollar euro according table row column consolidated statement"
) | _stems(" ".join([*SCALES, *MONTHS]))
# A label may have them though a claim does not, and be the same thing.
PLAIN = _stems(
    "total net consolidated worldwide company group amount activities provided used equivalents all"
)
CHANGE = "change"
MOVES = _stems(
    "change increase decrease rise rose risen fall fell fallen grow grew grown growth drop decline climb "
    "jump slip shrank shrunk reduce reduction improve higher lower down difference variance"
)
OPERATIONS = _stems("sum average mean combined together ratio percent proportion remaining")
LEAVING_OUT = _stems("excluding without")
GAINS = _stems("income profit earnings gain provided generated inflow surplus")
LOSSES = _stems("loss lost deficit negative minus used outflow expense cost tax charge") | MOVES
# The glossary finds related lines too. These words tell them apart, so no synonym accounts for them.
_TELL_APART = _stems("loss deficit long short goodwill intangible diluted marketing selling gross before")

_INTERVAL = re.compile(
    r"(?:\b(?:a|an|per|each|every) |/)(hour|day|week|month|quarter|year|annum)\b"
    r"(?! (?:earl|ago|before|lat|aft))"
    r"|\b(?=\w{3,7}ly\b|annual (?!report))(hour|dai|week|month|quarter|year|annual)"
)
_QUARTER = re.compile(r"\bq([1-4])\b|\b(first|second|third|fourth)[ -]quarter")
_SPELLINGS = [
    (re.compile(pattern), usual)
    for pattern, usual in (
        (r"\bU\.?S\.?A?\b|\bUnited States\b", " usa "),
        (rf"(?i)\b(?:three|3)[ -]months? end\w*|{_QUARTER.pattern}|\bquarterly\b", " quarter end "),
        (r"(?i)\b(?:six|6)[ -]months? end\w*|\bH[12]\b", " half end "),
        (r"(?i)\b(?:twelve|12)[ -]months? end\w*", " year end "),
    )
]


@partial(until_a_deletion, most=1024)  # labels and column names come again and again
def phrase_of(text: str) -> tuple[str, ...]:
    for written, usual in _SPELLINGS:
        text = written.sub(usual, text)
    return key_of(text)


def naming(text: str) -> Words:
    return frozenset(phrase_of(text)) - TELLING


def synonyms(text: str) -> dict[str, Words]:
    """The glossary's lines that the text names, each with the words that do. The longest phrase wins."""
    words, at, found = phrase_of(text), 0, dict[str, Words]()
    while at < len(words):
        size = next((size for size in range(6, 0, -1) if words[at : at + size] in _lines()), 0)
        if size:
            line, phrase = _lines()[words[at : at + size]], frozenset(words[at : at + size])
            found[line] = found.get(line, frozenset()) | phrase - _TELL_APART
        at += size or 1
    return found


def intervals(text: str) -> Words:
    words = (each[1] or each[2] for each in _INTERVAL.finditer(text.lower()))
    return frozenset({"dai": "day", "annual": "year", "annum": "year"}.get(word, word) for word in words)


def quarters(text: str) -> frozenset[int]:
    found = _QUARTER.finditer(text.lower())
    return frozenset(int(each[1]) if each[1] else ORDINALS[each[2]] for each in found)


def union(sets: Iterable[Words]) -> Words:
    return frozenset().union(*sets)


@cache
def _lines() -> dict[tuple[str, ...], str]:
    def names() -> Iterator[tuple[str, str]]:
        finance = load("finance.toml")
        for lines in (finance["statements"], *finance["lines"].values()):
            yield from lines.items()
        yield from ((name, others) for name, (others, _) in finance["measures"].items() if " " in name)

    return {phrase_of(each): name for name, others in names() for each in (name, *others.split(",")) if each}
