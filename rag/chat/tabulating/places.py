"""Which places a text names, and whether one lies in another: Delaware in the US, Ontario not."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from babel import Locale

LONGEST_NAME = 5  # words
_WORD = re.compile(r"[^\W\d_]+")
_NO_COUNTRIES = ("EU", "EZ", "UN", "QO", "XA", "XB", "ZZ")
_AMBIGUOUS = {"GE": ("GE", "US")}


class Place(NamedTuple):
    name: str
    countries: frozenset[str]  # that it lies in, or is made of
    is_part: bool = False  # of its country


def places_in(text: str) -> tuple[list[Place], str]:
    """With the text's other words. The longest name wins, so New Mexico is not Mexico."""
    words, known, at = _WORD.findall(text), _places(), 0
    found, rest = list[Place](), list[str]()
    while at < len(words):
        keys = ((size, _key(words[at : at + size])) for size in range(LONGEST_NAME, 0, -1))
        size, place = next(((size, known[key]) for size, key in keys if key in known), (1, None))
        if place is None or (words[at] == "us" and words[at + 1 : at + 2] != ["law"]):
            rest.append(words[at])
        elif place not in found:
            found.append(place)
        at += size
    # "New York, USA" is one place.
    parts = [each for each in found if each.is_part]
    own = [each for each in found if each.is_part or not any(x.countries <= each.countries for x in parts)]
    return own, " ".join(rest)


def lies_in(value: str, wanted: Sequence[Place]) -> bool | None:
    """None if it names no known place, one that is wider than those wanted, or some inside and some not."""
    verdicts = set()
    for place in places_in(value)[0]:
        each = [_lies_in(place, other) for other in wanted]
        verdicts.add(True if True in each else None if None in each else False)
    return verdicts.pop() if len(verdicts) == 1 else None


def _lies_in(place: Place, other: Place) -> bool | None:
    if place == other or (place.countries <= other.countries and not other.is_part):
        return True
    return False if place.is_part or place.countries.isdisjoint(other.countries) else None


def _key(words: Sequence[str]) -> str:
    return " ".join(words).casefold()


@cache
def _places() -> dict[str, Place]:
    data = tomllib.loads(files(__package__).joinpath("places.toml").read_text("utf-8"))
    countries = {
        code: Place(name, frozenset(_AMBIGUOUS.get(code, [code])))
        for code, name in Locale("en").territories.items()
        if code.isalpha() and code not in _NO_COUNTRIES
    }
    named = {each.name: each for each in countries.values()}
    for code, names in data["names"].items():
        named |= dict.fromkeys(names.split(","), countries[code])
    for code, parts in data["parts"].items():
        for names in (each.strip().split("/") for each in parts.split(",")):
            named |= dict.fromkeys(names, Place(names[0], frozenset([code]), is_part=True))
    for names, codes in data["regions"].items():
        named |= dict.fromkeys(names.split("/"), Place(names.split("/")[0], frozenset(codes.split())))
    return {_key(_WORD.findall(name)): place for name, place in named.items()}
