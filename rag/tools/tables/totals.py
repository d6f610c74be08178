"""Finds the rows that sum up other rows, and so must not be counted again."""

import re
from collections.abc import Sequence
from decimal import Decimal

from rag.tools.tables.values import number

_WORDS = (
    r"(?:grand |overall |sub-? ?)?totals?|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|"
    r"totale|totaal|итого|合计|合計"
)
_BARE = re.compile(rf"\W*(?:{_WORDS}|average|mean)\W*", re.IGNORECASE)
_WITHIN = re.compile(rf"\W*(?:{_WORDS})\b.{{0,40}}|.{{0,40}}\b(?:{_WORDS})\W*", re.IGNORECASE)
MOST_CHECKS = 20
ROUNDING = Decimal("0.0005")  # a total of exact values differs a little from the sum of displayed ones


def label_of(row: Sequence[str]) -> str:
    return next((cell for cell in row if _WITHIN.fullmatch(cell) or _BARE.fullmatch(cell)), "")


def find_totals(
    rows: Sequence[Sequence[str]], figures: Sequence[int], comma: bool
) -> tuple[set[int], list[str]]:
    """The places of the totals, and the labels of rows that only sound like one, such as a firm's name.

    `figures` are the places of the columns that hold amounts.
    """
    others = [place for place in range(len(rows[0])) if place not in figures]
    totals: set[int] = set()
    doubtful: list[str] = []
    since = 0

    def adds_up(index: int) -> bool:
        """Whether a figure of the row is the sum since the last total, or of all above, or of all below."""
        spans = [range(since, index)]
        # Adding up all other rows for each would take n² steps.
        if index in (0, len(rows) - 1) or len(totals) + len(doubtful) < MOST_CHECKS:
            spans += [range(index), range(index + 1, len(rows))]
        for span in spans:
            parts = [rows[at] for at in span if at not in totals]
            for place in figures if len(parts) >= 2 else ():
                if own := number(rows[index][place], comma):
                    whole = sum(number(part[place], comma) or 0 for part in parts)
                    if abs(whole - own) <= ROUNDING * abs(own):
                        return True
        return False

    for index, row in enumerate(rows):
        words = [row[place] for place in others if row[place].strip("-–—")]
        label = label_of(words) or label_of([cell for cell in row[:1] if cell])
        is_last = index == len(rows) - 1
        if label:
            stands_alone = set(words) <= {label}
            is_total = (
                bool(_BARE.fullmatch(label) and stands_alone)
                or (stands_alone and len(others) > 2)
                or (len(doubtful) < MOST_CHECKS and adds_up(index))
            )
        else:
            is_total = is_last and bool(others) and not words and adds_up(index)
        if is_total:
            totals.add(index)
            since = index + 1
        elif label:
            doubtful.append(label)
    return totals, doubtful
