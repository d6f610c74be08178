"""Whose a manual or a report is, where no field says so."""

import re
from collections import Counter

from rag.library.about.kinds import KIND_WORD
from rag.library.about.names import is_company, name_at, whole_name
from rag.library.about.opening import Opening
from rag.library.about.vocabulary import PUBLIC_BODIES, SORTS, STANDARDS

SAMPLE = 60_000  # characters
FEWEST_MENTIONS = 8
_COPYRIGHT = re.compile(r"(?:©|Copyright (?:© ?|\([cC]\) ?|(?=\d)))[\d ,–-]{0,24}(?:by )?")
_MID_SENTENCE = re.compile(r"(?<=[a-z] )[A-Z][A-Za-z]{3,20}\b")


def in_title(title: str, opening: Opening) -> str:
    """The product or the company that stands before the kind's word, unless it is all ordinary words."""
    match = KIND_WORD.search(title)
    words = title[: match.start() if match else 0].split()
    while words and (
        words[-1].lower() in SORTS or re.fullmatch(r"\W|(?:FY ?)?(?:19|20)\d\d\S{0,5}", words[-1])
    ):
        words.pop()
    name, ordinary = " ".join(words), _ordinary_words(opening)
    return name if _is_product(name) and any(word.lower() not in ordinary for word in words) else ""


def on_cover(opening: Opening) -> list[str]:
    """Companies and public bodies that have a line of their own."""
    names = [whole_name(line) for line in opening.lines[:8] if " " in line and line != opening.title]
    return [name for name in names if is_company(name) or PUBLIC_BODIES & set(name.lower().split())]


def company_in_text(opening: Opening) -> str:
    """The first company that a report names, if it goes on to speak of it throughout."""
    text, ordinary = opening.text[:1500], _ordinary_words(opening)
    for start in re.finditer(r"(?<![\w.&'’-])[A-Z]", text):
        name, _ = name_at(text, start.start())
        first = name.split()[0].strip(",") if is_company(name) else ""
        if first and first.lower() not in ordinary:
            return name if opening.whole.count(first, 0, SAMPLE) >= FEWEST_MENTIONS else ""
    return ""


def copyright_holder(opening: Opening) -> str:
    for text in (opening.text, opening.whole[-1500:]):
        for match in _COPYRIGHT.finditer(text):
            name, end = name_at(text, match.end())
            name = re.split(r"(?i)\.? ?\ball rights", name)[0]
            has_year = re.search(r"\d{4}", text[match.start() : end + 8])  # a photograph's credit has none
            if name and has_year and "author" not in name.lower():
                return name
    return ""


def brand(opening: Opening) -> str:
    """The proper name that a manual uses far more than any other."""
    common = _ordinary_words(opening) | STANDARDS | PUBLIC_BODIES
    found = _MID_SENTENCE.findall(opening.whole[:SAMPLE])
    counts = Counter(word.title() for word in found if word.lower() not in common).most_common(2)
    second = counts[1][1] if len(counts) > 1 else 0
    return counts[0][0] if counts and counts[0][1] >= max(FEWEST_MENTIONS, 2 * second) else ""


def _is_product(name: str) -> bool:
    """A few words with capitals or numbers, and so no phrase."""
    words = name.split()
    is_phrase = any((word.islower() and word not in ("of", "and")) or word == "|" for word in words)
    return bool(name_at(name)[0]) and len(words) <= 6 and not is_phrase


def _ordinary_words(opening: Opening) -> frozenset[str]:
    """Those that it also writes without a capital, other than in an address."""
    return SORTS.union(re.findall(r"(?<= )[a-z]{2,30}\b(?!\.\w)", opening.whole[:SAMPLE]))
