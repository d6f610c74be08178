"""What a question names, and whether a text names it too."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property

from rag.text.keywords import query_terms, terms
from rag.text.language import FOREIGN_WORDS, is_english
from rag.text.words import FUNCTION_WORDS, tokens
from rag.types import Source

MISSPELT = 0.8  # how alike two words are that differ by a slip
_NAME = re.compile(r"(?<![.?!] )(?<!^)\b[A-Z][A-Za-z]+")
_YEAR = re.compile(r"1[1-9]\d\d|20\d\d")
# "INV-2025-0173" and "M1068", but not "FY2022", "Q3" or "10-K", which a text may write in other ways.
_CODE = re.compile(r"(?<![\w-])(?!(?i:fy|cy)-?\d)[A-Za-z]{1,6}+(?:[-/]\d{2}|\d{3})(?:[-/]?\w){0,24}+")
_NUMBERED = re.compile(r"\b([^\W\d]{3,20}+) (?:(?:no\.?|number) |#)?(\d{1,12}+)(?![\w%]|[.,:/-]\d)", re.I)


class Wording:
    """A question's words, among the passages that were found for it."""

    def __init__(self, question: str, sources: Sequence[Source]) -> None:
        self.question = question
        texts = [whole(source) for source in sources]
        self._known = sorted({word for text in texts for word in tokens(text)})
        holders = Counter(term for text in texts for term in set(terms(text)))
        empty = FUNCTION_WORDS if is_english(question) is not False else FOREIGN_WORDS
        self._stems = {word: self._meant(word, holders) for word in tokens(question) if word not in empty}
        self._rarity = {
            word: math.log(1 + len(texts) / most)
            for word, stems in self._stems.items()
            if (most := max((holders[stem] for stem in stems), default=0))
        }

    def __len__(self) -> int:
        return len(self._stems)

    @cached_property
    def names(self) -> list[str]:
        named = tokens(" ".join(_NAME.findall(self.question)))
        return [word for word in named if word in self._stems]

    @cached_property
    def numbers(self) -> list[str]:
        return [word for word in self._stems if word[0].isdigit()]

    def missing(self, text: str) -> set[str]:
        held = set(terms(text))
        return {word for word, stems in self._stems.items() if held.isdisjoint(stems)}

    def share(self, text: str) -> float:
        """How much of the question the text holds, from 0 to 1. Long words say more, and count more."""
        return 1 - sum(map(len, self.missing(text))) / (sum(map(len, self._stems)) or 1)

    def rare_share(self, text: str) -> float:
        """Of the words that any of the passages has. The fewer have one, the more it counts."""
        missing = self.missing(text)
        held = sum(weight for word, weight in self._rarity.items() if word not in missing)
        return held / (sum(self._rarity.values()) or 1)

    def adds(self, text: str) -> bool:
        """Whether the text says anything that the question does not. "b) Governing Law." does not."""
        body = re.sub(r"^\W{0,3}(?:[\d.]{1,12}|\w{1,3})[.)] ", "", text)
        return bool(set(terms(body)).difference(*self._stems.values()))

    def _meant(self, word: str, holders: Counter[str]) -> set[str]:
        stems = set(query_terms(word)) or {word}
        if len(word) < 5 or word[0].isdigit() or any(holders[stem] for stem in stems):
            return stems
        alike = [each for each in self._known if each[0] == word[0]]
        return stems.union(*map(query_terms, get_close_matches(word, alike, 1, MISSPELT)))


def whole(source: Source, part: str = "") -> str:
    """Its text, or a part of that, under its name and headings."""
    return f"{source.document} {source.section} {part or source.text}"


def unmentioned(question: str, sources: Iterable[Source], years: bool) -> str | None:
    """A code or a year of the question that no source has. Other numbers may be the user's own case."""
    text = " ".join(map(whole, sources))
    held = set(tokens(text))
    absent = [code for code in _CODE.findall(question) if not _has_code(text, code)]
    absent += [word for word in tokens(question) if years and _YEAR.fullmatch(word) and word not in held]
    return absent[0] if absent else None


def about_another(question: str, text: str) -> bool | None:
    """True for locker 54 or ticket HD-12, where locker 57 or HD-13 is asked for. None if it names neither."""
    verdicts = []
    for code in _CODE.findall(question):
        if _has_code(text, code):
            verdicts.append(False)
        elif _shape(code) in map(_shape, _CODE.findall(text)):
            verdicts.append(True)
    numbered = [(label.lower(), int(number)) for label, number in _NUMBERED.findall(text)]
    for label, number in _NUMBERED.findall(question):
        own = [each for name, each in numbered if name == label.lower()]
        if own and label.lower() not in FUNCTION_WORDS and not _YEAR.fullmatch(number):
            verdicts.append(int(number) not in own and number not in tokens(text))
    return all(verdicts) if verdicts else None


def is_a_code_for_a_person(question: str, value: str, text: str) -> bool:
    """For "Who…?", the reader takes any capitalised label, even from a text with none of the words asked."""
    is_unrelated = set(terms(question)).isdisjoint(terms(text))
    return tokens(question)[:1] == ["who"] and is_unrelated and bool(_CODE.search(value))


def _has_code(text: str, code: str) -> bool:
    parts = re.findall(r"[^\W\d]+|\d+", code)
    return bool(re.search(rf"(?<![^\W_]){'[-/ _‑–]?'.join(parts)}(?!\d)", text, re.IGNORECASE))


def _shape(code: str) -> str:
    return re.sub(r"\d+", "0", code.lower())
