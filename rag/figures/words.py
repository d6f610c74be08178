"""A question, a row's label and a column's name, as words that can be compared."""

import re
from collections.abc import Iterable, Sequence

from rag.text.language import word_set
from rag.text.words import FUNCTION_WORDS, stems, tokens

_SPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), usual)
    for pattern, usual in (
        (r"\bFY?[ ']?(?=\d\d\b)", "fy 20"),
        (r"(?<=\d{4}) ?[-–—] ?(?=(?:FY ?)?\d{4})", " to "),
        (r"(?<=\b\w)&(?=\w\b)|(?<=\b\w\w)&(?=\w\b)", "n"),  # "R&D" is one word
        (r"&", " and "),
        (r"%|\bper ?cent(?:age)?s?\b", " percent "),
        (r"\bone(?=[- ]year)", "1"),
        (r"\bEPS\b", "earnings per share"),
        (r"\bcashflow", "cash flow"),
        (r"\bnon[- ]", "non"),
        (r"['’]s\b", ""),
    )
]
MONTHS = word_set(
    "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_SPLIT_YEAR = re.compile(r"(?<!\d)((?:19|20)\d\d)[/–-](\d\d)(?![\d/-])")
ASIDE = re.compile(r"\([^()]{0,200}\)|(?<=[a-z]{3})\d\b")  # or a footnote's mark


def _closing_year(split: re.Match[str]) -> str:
    year = str(int(split[1]) + 1)
    return year if year.endswith(split[2]) else split[0]


def has_split_year(text: str) -> bool:
    return _SPLIT_YEAR.sub(_closing_year, text) != text


def words_of(text: str) -> list[str]:
    """A split year, such as 2023/24, is the one in which it ends."""
    text = _SPLIT_YEAR.sub(_closing_year, text)
    for written, usual in _SPELLINGS:
        text = written.sub(usual, text)
    return tokens(text)


def is_year(word: str) -> bool:
    return bool(_YEAR.fullmatch(word))


def is_of_a_day(words: Sequence[str], at: int) -> bool:
    """Either word of "31 March"."""
    kinds = ["month" if x in MONTHS else "day" if x.isdigit() and len(x) < 3 else "" for x in words]
    return bool(kinds[at]) and {"month", "day"} <= {*kinds[max(at - 1, 0) : at + 2]}


def years_of(words: Iterable[str]) -> list[int]:
    return list(dict.fromkeys(int(word) for word in words if is_year(word)))


def key_of(text: str) -> tuple[str, ...]:
    """The stems that name something, each once."""
    words = [word for word in words_of(text) if word not in FUNCTION_WORDS and not is_year(word)]
    return tuple(dict.fromkeys(stems(words)))
