"""Which row of a table a claim speaks of."""

import re

from rag.grounding.evidence import Piece, Search
from rag.grounding.mentions import Figure, Mention
from rag.text.words import content_stems, stems, tokens

_WORD_BEFORE = re.compile(r"([^\W\d]+)\.?[ #-]*$")  # Not linear: it sees 40 characters.


def column(row: Piece, mention: Mention) -> int:
    return row.text[: mention.start].lstrip("| ").count("|")


def word_before(text: str, mention: Mention) -> str | None:
    match = _WORD_BEFORE.search(text[max(mention.start - 40, 0) : mention.start])
    return stems([match[1].lower()])[0] if match else None


def numbered_thing(row: Piece, mention: Mention) -> str | None:
    """ "pier" for the 70 of a row that begins "Pier 70": there the figure is a name, and no amount."""
    if not (row.header and isinstance(mention, Figure)) or mention.unit or column(row, mention):
        return None
    return word_before(row.text, mention)


def is_named(row: Piece, claim: Search) -> bool:
    label = _label(row)
    if _is_numbered(label):  # "Pier 70 is 75 m long" does not name Pier 75
        return f" {' '.join(label)} " in f" {' '.join(content_stems(claim.words))} "
    return bool(label) and claim.stems.issuperset(label)


def may_be_meant(row: Piece, named: Piece, claim: Search) -> bool:
    """Whether a claim that names one row may also speak of another. Words of both labels do not tell."""
    label, other = set(_label(row)), set(_label(named))
    own = {word for word in label - other if not (word.isdigit() and _is_numbered(_label(row)))}
    return is_named(row, claim) or other <= label or not own.isdisjoint(claim.stems)


def _label(row: Piece) -> list[str]:
    return content_stems(tokens(row.cells()[0][1]))


def _is_numbered(label: list[str]) -> bool:
    return len(label) == 2 and label[0].isalpha() and label[1].isdigit()
