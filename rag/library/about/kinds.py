"""The kind that a document's title gives it."""

import re

from rag.library.about.opening import Opening
from rag.library.about.vocabulary import KIND_WORDS

MOST_WORDS = 16
_COMPOUNDS = ("vertrag", "vereinbarung", "handbuch", "anleitung", "richtlinie", "bericht", "合同")
_KINDS = {word: kind for kind, words in KIND_WORDS.items() for word in words.split(", ")}
_WORDS = "|".join(("" if word in _COMPOUNDS else r"\b") + re.escape(word) for word in _KINDS)
# The word must be the title's head: a "Contract Law" or a "Policy Gradient" is neither.
# Nor is "Create a policy" or "Time (minutes)".
KIND_WORD = re.compile(
    rf"(?<!\()({_WORDS})(?= ?$| ?[^\w\s]| \S{{0,8}}\d| (?:of|for|on|to|by|and|between|concerning|regarding"
    r"|no|nr|number|form|template|für|über|zum|zur|zwischen|de|du|di|del)\b)",
    re.IGNORECASE,
)
_IS_OBJECT = re.compile(rf"[a-z] an? (?:\w{{1,20}} )?(?:{_WORDS})$")


def titled(opening: Opening) -> tuple[str | None, str | None]:
    """The kind, and the line that says so, among those before the text begins."""
    for place in opening.display_lines:
        line = opening.lines[place]
        is_cover = opening.blocks[place].page == opening.blocks[0].page
        # After running text, it would be a section's heading.
        if not is_cover or sum(len(each) > 150 for each in opening.lines[:place]) > bool(line.isupper()):
            break
        found = {_KINDS.get(match[1].lower()) for match in KIND_WORD.finditer(line)}
        if found and len(line.split()) <= MOST_WORDS and not _IS_OBJECT.search(line):
            return next((kind for kind in KIND_WORDS if kind in found), None), line
    return None, None
