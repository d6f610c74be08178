"""Marks what someone typed for a card. It forgives spelling, and never meaning."""

import math
import re
import unicodedata
from itertools import zip_longest

from rag.grounding.mentions import Date, Mention, Name, Quantity, Time, mentions
from rag.text.figures import is_foreign
from rag.text.language import word_set
from rag.text.units import MONTHS
from rag.text.words import tokens
from rag.types import Card

LONGEST = 300  # characters
SHORTEST_MISTYPED, SHORTEST_MISSPELT, PREFIX, ENDING = 5, 9, 4, 4  # letters

_IDLE = word_set("a an the der die das den ein eine el la los las un una le les une l s")
_LEAD = re.compile(r"^(?:it['’]?s|it is|it was|in|on|by|im|am|en) ", re.IGNORECASE)
_MONTH = re.compile(rf"\b(?:{'|'.join(MONTHS)})[a-z]{{0,6}}", re.IGNORECASE)  # only a capital makes it one
_NEGATIONS = word_set("not no non never neither nor none without nicht kein keine nie pas ne sin nunca")
_KEYS = {
    key: (row, column + row / 2)
    for row, keys in enumerate(["qwertyuiop", "asdfghjkl", "zxcvbnm"])
    for column, key in enumerate(keys)
}


def is_right(card: Card, given: str) -> bool:
    given = " ".join(given.split())
    if given in card.options or given == card.back:
        return given == card.back
    if len(given) > LONGEST or any(_plain(given) == _plain(x) for x in card.options if x != card.back):
        return False
    # "Gross domestic product (GDP)" is either of them, and "thirty (30) days" is one figure.
    named = re.fullmatch(r"([^()]{1,200}) \(([^()\d]{1,100})\)", card.back)
    return any(
        says_the_same(each, wanted, card.front)
        for wanted in (card.back, *(named.groups() if named else ()))
        for each in (given, _LEAD.sub("", given))
    )


def says_the_same(given: str, wanted: str, front: str) -> bool:
    """`front` tells how figures are written, and which words may be repeated around the answer."""
    (own_figures, own), (figures, words) = _read(given, front), _read(wanted, front)
    if len(own_figures) != len(figures) or not all(map(_is_the_figure, own_figures, figures)):
        return False
    before, gap, after = front.partition("_____")
    if gap:
        around = {*_plain(before)[-2:], *_plain(after)[:2]}
        own = [each for each in own if each in words or each not in around - _NEGATIONS]
    else:  # "How many moons?" is answered by "two moons" as by "two"
        asked = set(_plain(front)) - _NEGATIONS if figures else set()
        own, words = ([each for each in side if each not in asked] for side in (own, words))
    if not (figures or words):
        return given == wanted
    return "".join(own) == "".join(words) or (len(own) == len(words) and all(map(_is_the_word, own, words)))


def _read(text: str, front: str) -> tuple[list[Mention], list[str]]:
    """Its figures, and its other words."""
    lead = f"{front} ; " if is_foreign(front) else ""  # whose language settles what "1.500" is
    text = lead + (text if lead else _MONTH.sub(lambda found: found[0].title(), text))
    found = mentions(text, foreign=bool(lead))
    figures = [each for each in found if each.start >= len(lead) and not isinstance(each, Name)]
    for each in reversed(figures):
        text = f"{text[: each.start]} {text[each.end :]}"
    return figures, _plain(text[len(lead) :])


def _plain(text: str) -> list[str]:
    for sign, name in {"+": "plus", "#": "sharp", "<": "less", ">": "more", "&": "and"}.items():
        text = text.replace(sign, f" {name} ")
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    words = tokens(unicodedata.normalize("NFC", bare))
    # The "A" of "vitamin A" is no article.
    return [each for at, each in enumerate(words) if each not in _IDLE or at == len(words) - 1]


def _is_the_figure(given: Mention, wanted: Mention) -> bool:
    """Exactly, though the unit may be left out."""
    if isinstance(given, Date) and isinstance(wanted, Date):
        return given.year == wanted.year and bool(given.readings & wanted.readings)
    if not (isinstance(given, Quantity) and isinstance(wanted, Quantity)):
        return isinstance(given, Time) and given.fits(wanted)
    factor = 1.0
    if given.unit and wanted.unit and given.unit.dimension == wanted.unit.dimension:
        factor = given.unit.size / wanted.unit.size
    elif given.unit:
        return False
    is_equal = math.isclose(given.written * given.scale * factor, wanted.written * wanted.scale)
    return is_equal and given.negative == wanted.negative


def _is_the_word(given: str, wanted: str) -> bool:
    """One slip is allowed, unless it is of a kind that tells terms apart: atypical, alkene, employee."""
    if given == wanted or (len(wanted) > 2 and f"{min(given, wanted, key=len)}s" in (given, wanted)):
        return True
    at = next(at for at, (one, other) in enumerate(zip_longest(given, wanted)) if one != other)
    if len(wanted) < SHORTEST_MISTYPED or not at:
        return False
    own, rest = given[at:], wanted[at:]
    if own[1:] == rest or own == rest[1:] or own == rest[1::-1] + rest[2:]:
        return True
    if own[1:] != rest[1:] or len(rest) < 2:
        return False
    is_beside = own[0] in _KEYS and rest[0] in _KEYS and math.dist(_KEYS[own[0]], _KEYS[rest[0]]) < 1.2
    # An unstressed vowel is easily misspelt, but that of an ending names another thing: nitrates, nitrites.
    is_vowel = {own[0], rest[0]} <= set("aeiou") and at > 1 and len(rest) > ENDING
    return is_beside or is_vowel or (len(wanted) >= SHORTEST_MISSPELT and at >= PREFIX)
