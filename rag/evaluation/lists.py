"""The items of a list that is written in a line, as in "a permit, a map and two torches"."""

from rag.grounding.grammar import is_auxiliary, is_sentence
from rag.grounding.mentions import Name, mentions
from rag.text.words import tokens

JOINS = (", and ", ", or ", " as well as ", " and ", " or ", " & ", "; ", ", ")
# What opens with one of these says more of the item before it, and is none itself.
_QUALIFIERS = {
    "which", "who", "where", "when", "that", "it", "they", "if", "unless", "provided", "but", "so", "with",
    "without", "including", "per", "paid", "payable", "due", "at", "by", "for", "from", "in", "of", "on",
    "to", "under", "within", "after", "before", "until", "as", "more", "less", "later", "earlier", "older",
    "longer", "above", "below", "over",
}  # fmt: skip
SHORT = 3  # words, in which "bottle traps" is not taken for a clause


def items_of(point: str, sentence: str) -> list[str]:
    """Of the list that `point` is, or is in, in its sentence. Empty if there is none."""
    whole = _items(sentence.rstrip("."))
    is_bare = all(len(tokens(each)) <= SHORT + 1 and _is_item(each) for each in whole)
    if is_bare and (whole[2:] or ", " not in sentence) and any(point in each for each in whole):
        return whole  # a reader takes any one of its items
    rest = sentence.partition(point)[2]
    return _items((point + rest if rest.startswith(JOINS) else point).rstrip("."))


def _items(text: str) -> list[str]:
    values = [each for each in mentions(text) if not isinstance(each, Name)]
    parts, joins, start = [], [], 0
    for at in range(len(text)):
        join = next((each for each in JOINS if text.startswith(each, at)), None)
        is_aside = text.count("(", 0, at) > text.count(")", 0, at) if join else False
        if join and at >= start and not is_aside and not any(x.start <= at < x.end for x in values):
            parts.append(text[start:at])
            joins.append(join)
            start = at + len(join)
    first, *others = *parts, text[start:]
    items = [first]
    for other in others:
        if not _is_item(other):
            break
        items.append(other)
    # "Portland, Oregon" and "$12, cash" are one thing each.
    is_apposition = joins[: len(items) - 1] == [", "] and (values or not text[1:].islower())
    return items if items[1:] and not is_apposition else []


def _is_item(text: str) -> bool:
    words = tokens(text)
    if not words or words[0] in _QUALIFIERS or is_auxiliary(words[0]):
        return False
    return len(words) <= SHORT or not is_sentence(text)
