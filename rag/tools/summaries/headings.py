"""A document's headings, and the one that some words mean."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag.reading.blocks import BLOCK_SEPARATOR, Reading
from rag.retrieval.provisions import CLAUSE_WORDS, NAMED_WORDS
from rag.text.words import content_stems, tokens

NUMBERS = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]
NUMBER = rf"(?:\d{{1,5}}|{'|'.join(NUMBERS)})"
_CHAPTER = r"chapter|kapitel|capítulo|chapitre"
_WORD = rf"{_CHAPTER}|{NAMED_WORDS}|{CLAUSE_WORDS}|part|teil|abschnitt|sección"
_LABEL = rf"\d{{1,3}}[a-z]?(?:\.\d{{1,3}})*|{NUMBER}|[ivx]{{1,6}}|[a-z]"
_NUMBERED = re.compile(
    rf"(?:(?P<word>{_WORD}) ?\b(?P<label>{_LABEL})|(?P<bare>\d{{1,3}}(?:\.\d{{1,3}})*|[IVX]+(?=\.)))\b"
    r"|第 ?(?P<chinese>\d+|[一二三四五六七八九十]) ?章",
    re.IGNORECASE,
)
_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_BY_PLACE = re.compile(rf"({'|'.join(_ORDINALS)}|last|final) (?:chapter|section|part)", re.IGNORECASE)
_ARTICLE = re.compile(r"^(?:the|das|den|die|el|la|le) ", re.IGNORECASE)
_CALLED = re.compile(
    r"^(?:section|chapter|clause|part)(?: on| about| called| titled)? | (?:section|chapter|clause|part)$",
    re.I,
)
_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
_ROMANS = [tens + units for tens in ("", "x", "xx", "xxx") for units in _UNITS]


@dataclass
class Heading:
    title: str
    depth: int  # from 1
    page: int | None
    start: int  # in the document's text
    end: int  # of all that stands under it


def headings_of(reading: Reading) -> list[Heading]:
    found: list[Heading] = []
    above: list[Heading] = []
    offset = 0
    for block in reading.blocks:
        if block.kind == "heading":
            depth = max(1, len(block.section))
            found.append(Heading(block.text, depth, block.page, offset, offset))
            above = [*(each for each in above if each.depth < depth), found[-1]]
        for heading in above:
            heading.end = offset + len(block.text)
        offset += len(block.text) + len(BLOCK_SEPARATOR)
    return found


def chapters(headings: Sequence[Heading]) -> list[Heading]:
    """The outermost headings that divide the text. A title above them all does not."""
    for depth in sorted({heading.depth for heading in headings}):
        if len(level := [heading for heading in headings if heading.depth == depth]) > 1:
            return level
    return list(headings[-1:])


def find_heading(words: str, headings: Sequence[Heading]) -> Heading | None:
    """By its whole title, its number or its place. A line in a table of contents loses, being shorter."""
    words = _ARTICLE.sub("", words).strip("\"“”'‘’ ")
    named = [heading for heading in headings if heading.title.casefold() == words.casefold()]
    found = named or _by_number(words, headings) or _by_title(words, headings)
    return max(found, key=lambda heading: heading.end - heading.start, default=None)


def number(word: str) -> int:
    return int(word) if word.isdecimal() else NUMBERS.index(word.lower()) + 1


def without_number(title: str) -> str:
    numbered = _NUMBERED.match(title)
    return title[numbered.end() :] if numbered else title


def _by_number(words: str, headings: Sequence[Heading]) -> list[Heading]:
    if place := _BY_PLACE.fullmatch(words):
        ordinal = place[1].lower()
        if ordinal not in _ORDINALS:
            return chapters(headings)[-1:]
        words = f"chapter {_ORDINALS.index(ordinal) + 1}"
    if not (asked := _NUMBERED.fullmatch(words)):
        return []
    word, label = _key(asked)
    numbered = [(_key(found), each) for each in headings if (found := _NUMBERED.match(each.title))]
    # "Section 3" may be headed "3 Methods" or "Article 3", but "Annex 3" is neither.
    alike = ("chapter", "section", "") if word in ("chapter", "section", "") else ()
    for wanted in (word, *alike):
        if found_under := [heading for key, heading in numbered if key == (wanted, label)]:
            return found_under
    is_counted = word == "chapter" and not numbered and label.isdecimal()
    return chapters(headings)[int(label) - 1 : int(label)] if is_counted else []


def _key(found: re.Match[str]) -> tuple[str, str]:
    if chinese := found["chinese"]:
        return "chapter", chinese if chinese.isdecimal() else str("一二三四五六七八九十".index(chinese) + 1)
    word, label = (found["word"] or "").lower(), (found["label"] or found["bare"]).lower()
    if re.fullmatch(_CHAPTER, word):
        word = "chapter"
    elif re.fullmatch(rf"{CLAUSE_WORDS}|abschnitt|sección", word):
        word = "section"
    if label in NUMBERS:
        return word, str(number(label))
    return word, str(_ROMANS.index(label)) if label in _ROMANS else label


def _by_title(words: str, headings: Sequence[Heading]) -> list[Heading]:
    wanted = content_stems(tokens(_CALLED.sub("", words)))
    return [heading for heading in headings if wanted and wanted in _wordings(heading.title)]


def _wordings(title: str) -> list[list[str]]:
    return [content_stems(tokens(text)) for text in (title, without_number(title))]
