"""Citation marks, in the spellings that models really write."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LABEL = r"(?:(?:sources?|src|documents?|doc|passages?|ref|quelle|fuente|s)\.?\s*[:#]?\s*|\^)"
_NUMBERS = rf"\d{{1,2}}(?:\s*(?:[,;，、&–-]|,?\s*and)\s*{_LABEL}?\d{{1,2}})*"
_MARK = re.compile(
    rf"[ \t\u00a0\u202f]*(?:"
    rf"\[\[(?P<double>\d{{1,2}})\]\]"
    rf"|[\[［【]\s*{_LABEL}?(?P<bracket>{_NUMBERS})(?:\s*(?:†|,\s*(?:pp?\.|pages?))[^\]］】\n]*)?\s*[\]］】](?!\(\S+\))"
    rf"|\(sources?\s*[:#]?\s*\[?(?P<round>{_NUMBERS})\]?\)"
    rf")",
    re.IGNORECASE,
)
CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1[ \t]*$|\Z)|(`+)[^`\n]+\2", re.MULTILINE | re.DOTALL)
# `a[1]` and `row_2[0]` outside backticks, as against "the fee[1]".
_VARIABLE = re.compile(r"(?:(?<![\w'’.])[b-zA-Z]|(?<![\w'’.])a|[A-Za-z0-9]_\w+)(?:\[\w+\])*$")
_INDEXED = re.compile(r"\s*(?:[=+*/<>]|\.[a-z_])")


class Mark(NamedTuple):
    start: int  # with the space before it
    end: int
    numbers: list[int]


def find_marks(text: str) -> Iterator[Mark]:
    code = [match.span() for match in CODE.finditer(text)]
    for match in _MARK.finditer(text):
        start, end = match.span()
        if any(first < end <= last for first, last in code):
            continue
        if text[start] == "[" and _is_subscript(text, start, end):
            continue
        yield Mark(start, end, _numbers(match["double"] or match["bracket"] or match["round"]))


def without_marks(text: str) -> str:
    pieces, position = [], 0
    for mark in find_marks(text):
        pieces.append(text[position : mark.start])
        position = mark.end
    return "".join(pieces) + text[position:]


def _is_subscript(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 60) : start]
    return bool(_VARIABLE.search(before) or (before[-1:].isalpha() and _INDEXED.match(text, end)))


def _numbers(listed: str) -> list[int]:
    numbers: list[int] = []
    for first, last in re.findall(r"(\d+)(?:\s*[–-]\s*(\d+))?", listed):
        numbers += range(int(first), int(last or first) + 1)
    return numbers
