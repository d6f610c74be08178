"""Notices that a question names documents (by a word or year of a file's name), a section or a page."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import takewhile

from rag.library.remembering import until_a_deletion
from rag.reading.blocks import SECTION_SEPARATOR
from rag.text.keywords import query_terms, terms
from rag.text.words import FUNCTION_WORDS
from storage.lookups import Lookup

CLOSE_ENOUGH = 0.75  # of the best name's score
SHORTEST_ACRONYM, SHORTEST_NAME = 3, 4  # letters that may stand for a longer part of a file's name
MOST_PAGES = 10

KIND = (
    r"(?:document|doc|file|pdf|text|contract|agreement|lease|report|paper|article|book|manual|handbook|letter"
    r"|presentation|deck|transcript|e-?mail|memo|filing|thesis|spreadsheet|sheet|upload|attachment)"
)
_PART = re.compile(r"\d+[^\W\d_]\b|\d+|[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_WORD = re.compile(r"\w+(?:['’]s)?")
_SUFFIX = re.compile(r"\.\w{1,5}$")
_PAGES = re.compile(r"\b(?:pages?|slides?|pp?\.|seite|página) ?(\d{1,4})\b(?: ?(?:-|–|to) ?(\d{1,4}))?", re.I)
_END_PAGE = re.compile(r"\bthe (cover|title|front|first|last|final) (?:page|slide)\b", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d")


Names = Lookup[int, str, frozenset[str]]  # files' names, by their parts


@dataclass(frozen=True)
class Named:
    contents: frozenset[int]
    rest: str  # the question without those words, which within these documents tell nothing apart


def find_named(question: str, names: Mapping[int, str] | Names) -> Named | None:
    names = names if isinstance(names, Lookup) else NO_NAMES.of(names)
    holders, matches = names.holders, _matches(question, names)
    scores: dict[int, float] = defaultdict(float)
    # A year alone picks among the documents that other words name, or among all if they name none.
    for part in {part for _, part in matches}:
        weight = math.log(1 + len(names.items) / len(holders[part])) / (2 if _YEAR.fullmatch(part) else 1)
        for content_id in holders[part]:
            scores[content_id] += weight
    if not scores:
        return None
    least = CLOSE_ENOUGH * max(scores.values())
    contents = frozenset(key for key, score in scores.items() if score >= least)
    used = {start for start, part in matches if holders[part] >= contents}
    rest = _WORD.sub(lambda word: "" if word.start() in used else word[0], question)
    return Named(contents, " ".join(rest.split()))


def pointed_at(question: str, names: Mapping[int, str]) -> Named | None:
    """Only a name before a word for a document: "the Acme supply contract" leaves "the contract"."""
    matched = {start for start, _ in _matches(question, NO_NAMES.of(names))}
    words = list(_WORD.finditer(question))
    for place in reversed(range(len(words))):
        if re.fullmatch(KIND, words[place][0], re.IGNORECASE):
            name = list(takewhile(lambda word: word.start() in matched, reversed(words[:place])))
            if name and (named := find_named(question, names)):
                return Named(named.contents, question[: name[-1].start()] + question[words[place].start() :])
    return None


def named_pages(question: str) -> set[int]:
    """-1 is the last."""
    pages = {-1 if word.lower() in ("last", "final") else 1 for word in _END_PAGE.findall(question)}
    for first, last in _PAGES.findall(question):
        pages.update(range(int(first), int(last or first) + 1)[:MOST_PAGES])
    return pages


def heading_match(question: str) -> Callable[[str], float]:
    """Gives, for a passage's section, how nearly the question spells out one of its headings: 0 to 1."""
    asked = set(query_terms(question))

    @cache
    def match(section: str) -> float:
        path = section.split(SECTION_SEPARATOR)
        headings = [{term for term in terms(heading) if term.isalpha()} for heading in path]
        # One shared word is chance, and keyword search has counted it already.
        return max((len(h & asked) / len(h) for h in headings if len(h & asked) > 1), default=0)

    return match


@until_a_deletion
def _name_parts(name: str) -> frozenset[str]:
    return frozenset(_parts(_SUFFIX.sub("", name).replace("_", " ")))


NO_NAMES: Names = Lookup(_name_parts, iter)


def _parts(text: str) -> list[str]:
    parts = (part.lower() for part in _PART.findall(text))
    # Short numbers in a name are mostly counters and days.
    return [part for part in parts if part not in FUNCTION_WORDS and len(part) > (3 if part.isdigit() else 1)]


def _matches(question: str, names: Names) -> set[tuple[int, str]]:
    """Where a word of the question begins, and the part of a name that it matches."""
    words, holders = list(_WORD.finditer(question)), names.holders
    found = {(word.start(), part) for word in words for part in _parts(word[0]) if part in holders}
    for word, following in zip(words, [*words[1:], None], strict=False):
        # File names run proper names together, as in NORTHWINDTRADERS.
        bare = re.sub(r"['’]s$", "", word[0]).lower()
        joined = bare + re.sub(r"['’]s$", "", following[0]).lower() if following else ""
        if following and joined in holders:
            found |= {(word.start(), joined), (following.start(), joined)}
        elif _may_begin_a_name(word[0], bare, holders):
            begun = names.starting_with(bare)
            found |= {(word.start(), part) for part in begun}
            if following:
                found |= {(following.start(), part) for part in begun if part.startswith(joined)}
    return found


def _may_begin_a_name(written: str, bare: str, holders: Mapping[str, frozenset[int]]) -> bool:
    if not (written[0].isupper() and bare.isalpha()):
        return False
    if written.isupper():
        return len(bare) >= SHORTEST_ACRONYM
    return len(bare) >= SHORTEST_NAME and bare not in holders and bare not in FUNCTION_WORDS
