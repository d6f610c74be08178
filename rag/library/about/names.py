"""The syntax of proper names: capitals, the small words between them, and a company's legal form."""

import re
from collections.abc import Iterable

from rag.text.language import word_set

LONGEST_NAME = 120
_FORMS = word_set(
    "inc incorporated corp corporation co company ltd limited llc llp lp lllp plc pc na gmbh mbh ag kg kgaa "
    "ug ohg ev se sa sas sarl spa srl sl nv bv ab oy oyj a/s aps asa pty pte bhd kk ulc"
)
_JOINERS = word_set("of & de du la der van von für for the y")
# They begin what follows a name, also in a text that is all capitals.
_STOPS = word_set(
    "a an and with having whose located hereinafter herein hereafter is are was on at by as or to in "
    "this that its und between whereas dated"
)
_AFTER_FORM = {("company", "of"), ("corporation", "of"), ("limited", "liability"), ("limited", "partnership")}
_AFTER_ANY = word_set("& holdings group international")
_ABBREVIATED = word_set("corp. bros. intl. dept. univ. prof.")
_OFFICES = word_set("Department Ministry Office Bureau Institute School College")
_ARTICLE = re.compile(r"(?:the|der|die|dem|das|la société|la|le|el) ")
_WORD = re.compile(
    r"(,? ?)(\((?:[A-Z][A-Za-z.]{1,14})\)(?= (?i:l[it]|co|inc|pt|gmbh))|[\w&][\w&.'’/+!-]{0,40})"
)


def is_legal_form(word: str) -> bool:
    return (word.lower().replace(".", "").strip(",()") in _FORMS and not word.islower()) or word in (
        "plc",
        "plc.",
    )


def is_company(name: str) -> bool:
    words = name.split()
    return len(words) > 1 and is_legal_form(words[-1])


def name_at(text: str, start: int = 0) -> tuple[str, int]:
    """The name that begins here, after any article, and its end. Empty if none does."""
    if article := _ARTICLE.match(text, start):
        start = article.end()
    position = end = start
    before_number = None  # only a legal form tells "Level 3 Inc." from a name and a house number
    words: list[str] = []
    while (match := _WORD.match(text, position)) and match.end() - start <= LONGEST_NAME:
        gap, word = match.groups()
        is_form = bool(words) and is_legal_form(word)
        if (
            words
            and not (is_form and not _ends_sentence(words[-1]))
            and ("," in gap or _is_over(words, word))
        ):
            break
        if words and word[0].isdigit() and not _is_capitalised(word):
            before_number = before_number or end
        elif not (words and _joins(words, word)):
            is_stop = word.lower() in _STOPS and not (len(word) == 1 and words and word.isupper())
            if is_stop or not (is_form or _is_capitalised(word)):
                break
            end = match.end()
        words.append(word)
        position = match.end()
    if before_number and not is_company(text[start:end]):
        end = before_number
    name = text[start:end].strip()
    if name and _ends_sentence(name.split()[-1]):
        name = name[:-1]
    return (name, end) if any(map(str.isalpha, name)) and len(name) > 1 else ("", start)


def whole_name(line: str) -> str:
    """The line, if it is one name and nothing else."""
    line = line.strip(" |,:;")
    name, end = name_at(line)
    return name if end >= len(line) else ""


def distinct(names: Iterable[str | None]) -> list[str]:
    found: dict[str, str] = {}
    for name in names:
        if name and len(name) <= LONGEST_NAME:
            found.setdefault(name.casefold(), name)
    return list(found.values())


def _is_capitalised(word: str) -> bool:
    """Also "iMedicor" and "3M", but no house number or blank to fill in."""
    return any(map(str.isupper, word)) and "__" not in word


def _is_over(words: list[str], following: str) -> bool:
    goes_on = (words[-1].lower(), following.lower()) in _AFTER_FORM or following.lower() in _AFTER_ANY
    return _ends_sentence(words[-1]) or (len(words) > 1 and is_legal_form(words[-1]) and not goes_on)


def _joins(words: list[str], word: str) -> bool:
    """The "Department of Health and Human Services" is one, but "Bank of America and Acme" are two."""
    is_office = "of" in words and "and" not in words and not _OFFICES.isdisjoint(words)
    return word in _JOINERS or (word == "and" and is_office)


def _ends_sentence(word: str) -> bool:
    return word.endswith(".") and len(word) > 4 and word.count(".") == 1 and word.lower() not in _ABBREVIATED
