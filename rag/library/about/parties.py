"""A contract's parties, and the terms that it defines for them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from rag.library.about.names import is_company, is_legal_form, name_at, whole_name
from rag.library.about.vocabulary import BODIES, NO_PARTY, ROLES
from rag.types import About

PREAMBLE = 2_000  # characters from "between"
MOST_PARTIES = 6
_BETWEEN = re.compile(
    r"\b(?:between|among(?:st)?|zwischen|entre|tussen|parties to this \w{1,20} are"
    r"|(?:into|made) by(?! and)|(?<=\n)parties(?=:?\d?\n))(?![a-z])"
    r"(?: the following parties| the undersigned)?(?::\d?(?=\n)|[:,])?\s?",
    re.IGNORECASE,
)
_RECITALS = re.compile(
    r"\b(?:WHEREAS|Whereas|RECITALS?|Recitals|W ?I ?T ?N ?E ?S ?S ?E|BACKGROUND|NOW,? THEREFORE|Präambel)|\n§"
)
_NUMBER = r"(?:\(?(?:\d|[a-dA-D]|i{1,3})[.)]\s|Party [A-D]: ?)"
_NEXT = re.compile(rf"(?:\b(?:and|And|AND|und|et|y)\b[:,]?\s|; |(?<=\)), |\n(?={_NUMBER}))\s?{_NUMBER}?")
_FIRST = re.compile(rf"\s?{_NUMBER}?")
_BRACKET = re.compile(
    r"\(([^()]{2,250})\)(?! (?i:ltd|limited|co|inc|pty|pte|gmbh)\b)"  # not "Otter (Europe) Ltd"
    r"|((?i:here(?:in ?)?after(?= called| referred| known|,? (?:the )?[\"“])"
    r"(?![ a-z]{0,20}\()|nachfolgend|im Folgenden|ci-après)[^()\n.;]{2,80})"
)
_QUOTED = re.compile(r"(?:[\"“„«‘]|(?<!\w)') ?([^\"“”„«»‘’'\n]{1,40})[\"”“»’']")
_UNQUOTED = re.compile(
    r"(?:(?i:herein ?after|hereafter|nachfolgend|im Folgenden)(?: referred to as| called| known as)?,? )?"
    r"(?:the |der |die )?([A-Z][\w-]{1,24}(?: [A-Z][\w-]{0,24}){0,2})(?: genannt)?"
)
_DESCRIBED = re.compile(r",? ?(?:\(|an? |with |having |whose |located |residing |of \d)", re.IGNORECASE)
_BLANK = re.compile(r"[\[(_.…]|the \w{1,20} (?:named|identified|designated|listed|set)|You\b")
_APPOSITION = re.compile(r",? ?(?:an? (?:(?! [Aa]nd [A-Z\[_])[^()\n]){0,220}|(?i:hereinafter)[ a-z]{0,20})?")
_START = re.compile(r"(?<![\w.&'’-])[A-Z]")
_SIGNED = re.compile(r"\n(?:By|BY|Per|Signed|Signature) ?:|\n/s/")


@dataclass
class Party:
    name: str
    terms: list[str] = field(default_factory=list)


class _Definition(NamedTuple):
    start: int
    end: int
    terms: list[str]


def named_between(text: str) -> tuple[list[Party], int]:
    """Those of "between A and B", and where that ends. A title page may have it too, without the terms."""
    best: tuple[list[Party], int] = [], 0
    for anchor in list(_BETWEEN.finditer(text))[:4]:
        if _RECITALS.search(text, 0, anchor.start()) and best[0]:
            break
        preamble = text[anchor.end() : anchor.end() + PREAMBLE]
        if recitals := _RECITALS.search(preamble):
            preamble = preamble[: recitals.start()]
        parties, end = _listed(preamble)
        if _worth(parties) > _worth(best[0]):
            best = parties, anchor.end() + end
        if any(party.terms for party in parties):
            break
    return best


def defined(text: str) -> Iterator[Party]:
    """Names that are followed by their role or their short name, wherever they stand."""
    last = 0
    for definition in _definitions(text):
        before = text[max(last, definition.start - 330) : definition.start].rstrip()
        last, position = definition.end, 0
        while definition.terms and (start := _START.search(before, position)):
            name, end = name_at(before, start.start())
            position = max(end, start.end())
            terms = [
                t for t in definition.terms if is_role(t) or (is_company(name) and is_short_for(t, name))
            ]
            if terms and _is_party(name) and _APPOSITION.fullmatch(before, end):
                yield Party(name, terms)
                break


def labelled(lines: list[str]) -> Iterator[Party]:
    """As on a form: "Tenant: Plum Books"."""
    for line in lines:
        role, colon, rest = line.partition(": ")
        if colon and role.lower() in ROLES and role[0].isupper():
            name, end = name_at(rest)
            if _is_party(name) and rest[end : end + 1] in ("", ","):
                yield Party(name, [role])


def signatories(text: str) -> Iterator[Party]:
    """Companies whose name stands right above a signature, alone or side by side."""
    for signed in islice(_SIGNED.finditer(text), MOST_PARTIES):
        *_, higher, line = ["", *text[max(signed.start() - 300, 0) : signed.start()].split("\n")]
        for cell in (higher if line.startswith(("a ", "an ")) else line).split("|"):  # "a Maine corporation"
            cell, names = cell.strip(" ,:"), []
            while (found := name_at(cell))[0]:
                names.append(found[0])
                cell = cell[found[1] :].lstrip(", ")
            if not cell:
                yield from (Party(name) for name in names if is_company(name) and _is_party(name))


def above_title(line: str) -> Iterator[Party]:
    """Whose form it is."""
    if len((name := whole_name(line)).split()) > 1 and _is_party(name):
        yield Party(name)


def undefined_role(parties: list[Party], text: str) -> None:
    """Where one of two parties is given no term, it is the role that the text goes on to use."""
    without = [party for party in parties if not party.terms]
    if len(parties) == 2 and len(without) == 1:
        taken = {term.lower() for party in parties for term in party.terms}
        used = Counter(word for word in re.findall(r"\b[A-Z][a-z]+", text) if word.lower() in ROLES)
        left = [(word, count) for word, count in used.most_common() if word.lower() not in taken]
        if left and left[0][1] >= 8 and left[0][1] > 3 * sum(count for _, count in left[1:2]):
            without[0].terms.append(left[0][0])


def is_role(term: str) -> bool:
    words = term.lower().split()
    return words[-1] in ROLES or words[0] == "party"


def is_short_for(term: str, name: str) -> bool:
    """A part of the name, or letters of it in their order, as "WLI" of "Wireless Links Inc"."""
    short, letters = (re.sub(r"\W", "", each.casefold()) for each in (term, name))
    remaining = iter(letters)
    has_words = set(re.findall(r"\w+", term.casefold())) <= set(re.findall(r"\w+", name.casefold()))
    return short in letters or has_words or (term.isupper() and all(letter in remaining for letter in short))


def _worth(parties: list[Party]) -> int:
    return sum(1 + bool(party.terms) for party in parties)


def _listed(text: str) -> tuple[list[Party], int]:
    definitions = list(_definitions(text))
    first = _FIRST.match(text)
    starts = [first.end() if first else 0]
    starts += [
        found.end()
        for found in _NEXT.finditer(text)
        if not any(each.start < found.start() < each.end for each in definitions)
    ]
    places: list[tuple[int, int, str]] = []  # of each party, also of one that is left blank
    for start in starts:
        if places and start < places[-1][1]:
            continue
        since = places[-1][1] if places else 0
        if len(places) >= 2 and _is_over(text[since:start]):
            break
        name, end = name_at(text, start)
        if _BLANK.match(text, start) or (name and not _is_party(name) and _is_placeholder(name)):
            places.append((start, start + 1, ""))
        elif _is_party(name):
            is_next = len(places) == 1 and (
                start - since < 8 or any(since <= each.start < start and each.terms for each in definitions)
            )
            is_described = _DESCRIBED.match(text, end) and not text.startswith(" (as ", end)
            if not places or is_next or is_company(name) or is_described:
                places.append((start, end, name))
        elif not places:
            return [], 0
    if not places:
        return [], 0
    last = places[-1][1]
    stop = next(
        (at for at in range(last, len(text)) if text[at] == "\n" and _is_over(text[last : at + 1])), None
    )
    limits = [*(start for start, _, _ in places[1:]), stop or len(text)]
    parties = [
        Party(name, next((d.terms for d in definitions if end <= d.start < limit and d.terms), []))
        for (_, end, name), limit in zip(places, limits, strict=True)
        if name
    ]
    line_end = text.find("\n", last)
    return parties[:MOST_PARTIES], line_end if line_end > 0 else len(text)


def _is_over(text: str) -> bool:
    """Whether a paragraph has ended in it, and not just a line of an address."""
    return (
        any(len(line) > 20 and line.endswith((".", ":")) for line in text.split("\n")[:-1]) or ").\n" in text
    )


def _is_placeholder(name: str) -> bool:
    """Such as "the Supplier" or "CLIENT NAME"."""
    return any(word in ROLES or word == "name" for word in name.lower().split())


def _is_party(name: str) -> bool:
    words = [word for word in name.lower().split() if word != "the"]
    if not words or words[0] == "party" or "agreement" in words:
        return False
    if words[-1] in NO_PARTY and words[-1] not in ("services", "products", "materials", "usa"):
        return False
    if words[-1] in ROLES - BODIES and not is_company(name):
        return False
    generic = (w in ROLES or w in NO_PARTY or len(w) == 1 or is_legal_form(w.upper()) for w in words)
    return not all(generic) and len(set(name.lower())) > 1


def _definitions(text: str) -> Iterator[_Definition]:
    for match in _BRACKET.finditer(text):
        inside = (match[1] or match[2]).strip()
        terms = _QUOTED.findall(inside)
        if not terms and (bare := _UNQUOTED.fullmatch(inside)) and len(inside) > 2:  # not "(UK)"
            terms = [bare[1]]
        terms = [re.sub("^[Tt]he ", "", term.strip(" ,.")) for term in terms]
        kept = [t for t in terms if t.lower() != t and t[0].isalnum() and _may_be_party(t)]
        yield _Definition(match.start(), match.end(), kept)


def _may_be_party(term: str) -> bool:
    words = term.lower().split()
    return words[-1] not in NO_PARTY or (len(words) > 1 and words[-1] == "party")


def parties_of(about: About) -> list[str]:
    """Each once, without the short names that the document gives them."""
    full = set(about.roles.values())
    names: list[str] = []
    for name in sorted(about.names, key=len, reverse=True):
        is_short = name in about.roles or any(is_short_for(name, other) for other in names)
        if name in full or not is_short:
            names.append(name)
    return sorted(names, key=about.names.index)
