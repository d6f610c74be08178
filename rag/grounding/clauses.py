"""Cuts a claim into clauses and phrases. One false part is easily lost in a long sentence."""

import re
from typing import NamedTuple

from rag.grounding.grammar import (
    DETERMINERS,
    PREPOSITIONS,
    PRONOUNS,
    is_auxiliary,
    is_listed_verb,
    is_past,
    is_sentence,
    verb_place,
)
from rag.text.words import content_stems, stems_of, tokens

_JOINT = re.compile(
    r"[;:] |(?<!\d), |, (?!\d{4}\b)| [-–—] |—"
    r"| (?=(?:and|but|which|while|whereas|because|after|although|so|plus|along with|as well as|due to) )"
)
_LINK = re.compile(
    r"(?:(?:and|but|which|while|whereas|because(?: of)?|although|though|so|since|plus|along with|as well as"
    r"|due to|including|such as|mainly|mostly|partly|largely|then|also|with|even) )*"
)
SHORTEST = 2  # content words
MOST = 6


class Clause(NamedTuple):
    start: int
    end: int
    text: str  # as it can be read alone
    stems: frozenset[str]  # of its own words


def clauses_of(claim: str) -> list[Clause]:
    """One that begins with its verb is given the subject of the one before."""
    clauses, subject = [], ""
    for start, end in _spans(claim):
        link = _LINK.match(claim, start, end)
        assert link
        text = own = claim[link.end() : end] or claim[start:end]
        first = (words := own.split() or [""])[0]
        if is_sentence(own) and (verb := verb_place(words)):
            subject = " ".join(words[:verb])
        elif subject and "which" not in link[0] and first.islower() and _is_verb(first, link[0]):
            text = f"{subject} {own}"
        clauses.append(Clause(start, end, text, stems_of(own)))
    return clauses


def _is_verb(word: str, link: str) -> bool:
    return is_auxiliary(word) or (bool(link) and (is_past(word) or is_listed_verb(word)))


def _holds_together(claim: str, joint: re.Match[str]) -> bool:
    """A label says nothing without its item, nor "sales" without "and inventory records"."""
    before = claim[: joint.start()]
    if before.count("(") > before.count(")"):
        return True
    if joint[0] == ": ":
        return not is_sentence(re.split("[,;] ", before)[-1])
    link, first, *_ = [*claim[joint.end() :].split(maxsplit=2), "", ""]
    if joint[0] != " " or link != "and" or ", " in claim[max(joint.start() - 40, 0) : joint.start()]:
        return False
    opens = first in DETERMINERS | PREPOSITIONS | PRONOUNS or _is_verb(first, link) or not first.isalpha()
    return not opens and not is_sentence(claim[joint.end() + len("and ") :])


def _spans(claim: str) -> list[tuple[int, int]]:
    """A part that is too short to say anything joins its neighbour."""
    joints = (joint for joint in _JOINT.finditer(claim) if not _holds_together(claim, joint))
    edges = [0, *(edge for joint in joints for edge in joint.span()), len(claim)]
    spans = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]
    sizes = [len(content_stems(tokens(claim[start:end]))) for start, end in spans]
    while len(spans) > 1 and (min(sizes) < SHORTEST or len(spans) > MOST):
        first = max(sizes.index(min(sizes)) - 1, 0)
        spans[first : first + 2] = [(spans[first][0], spans[first + 1][1])]
        sizes[first : first + 2] = [sizes[first] + sizes[first + 1]]
    return spans
