"""Finds the terms that a text defines."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]

_TERM = r"[A-Z][\w’'&/-]*(?: (?:(?:of|and|for|in|to) )?[A-Z][\w’'&/-]*){0,5}"
_MEANS = (
    r",? (?:\([^)\n]{0,80}\) )?(?:shall |will )?(?:means?|ha(?:s|ve) the meaning|is defined|refers? to)\b"
)
_DEFINITION = re.compile(
    rf"[\"“‘']([^\"“”‘\n]{{2,60}}?)[\"”’']{_MEANS}|^[ \t]*({_TERM}){_MEANS}", re.MULTILINE
)
_DEFINITION_CUES = (" mean", " is defined", " refer to", " refers to")  # each match holds one
_NAMED_IN_PASSING = re.compile(rf"[\"“]({_TERM}),?[\"”]")
_PASSING_CUES = ('"', "“")
_LIST_GOES_ON = re.compile(r"\n[ \t]*(?:\(?\w{1,4}\)|[-•])[^\n\"“]*(?=\n|\Z)")


class Vocabulary(NamedTuple):
    defined: frozenset[str] = frozenset()
    own: frozenset[str] = frozenset()  # also those given in passing, as in: Northwind Ltd (the "Supplier")


def vocabulary_of(text: str) -> Vocabulary:
    defined = frozenset(match[1] or match[2] for match in _matches(_DEFINITION, _DEFINITION_CUES, text))
    in_passing = {match[1] for match in _matches(_NAMED_IN_PASSING, _PASSING_CUES, text)}
    return Vocabulary(defined, defined | in_passing)


def definitions_in(text: str) -> dict[str, Span]:
    """The first of each term, with the list that follows it. The text ends with a line break."""
    matches = list(_matches(_DEFINITION, _DEFINITION_CUES, text))
    found: dict[str, Span] = {}
    for match, limit in zip(matches, [*(later.start() for later in matches[1:]), None], strict=False):
        end = text.index("\n", match.end())
        while item := _LIST_GOES_ON.match(text, end):
            end = item.end()
        found.setdefault(match[1] or match[2], (match.start(), min(end, limit or end)))
    return found


def _matches(pattern: re.Pattern[str], cues: tuple[str, ...], text: str) -> Iterator[re.Match[str]]:
    """For a pattern that stays within a line. It reads only lines with a cue, which are far quicker found."""
    lines = set()
    for cue in cues:
        end = 0
        while (place := text.find(cue, end)) >= 0:
            end = text.find("\n", place) + 1 or len(text)
            lines.add((text.rfind("\n", 0, place) + 1, end))
    for start, end in sorted(lines):
        yield from pattern.finditer(text, start, end)
