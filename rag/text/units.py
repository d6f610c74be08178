"""English words for numbers, scales, units and currencies."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Unit(NamedTuple):
    dimension: str
    size: float = 1.0


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of them that stands at a place."""
    return "(?:" + "|".join(map(re.escape, sorted(words, key=lambda word: (-len(word), word)))) + ")"


def _numbered(words: str, first: int, step: int = 1) -> dict[str, int]:
    return {word: first + place * step for place, word in enumerate(words.split())}


CARDINALS = _numbered(
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen",
    0,
) | _numbered("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)
ORDINALS = _numbered(
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth",
    1,
)
MONTHS = _numbered("jan feb mar apr may jun jul aug sep oct nov dec", 1)
SCALES = {"dozen": 12, "hundred": 1e2, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
SHORT_SCALES = {"k": 1e3, "m": 1e6, "mm": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9, "tn": 1e12}

_CURRENCIES = {
    "dollar": "$,us$,usd,dollar,us dollar",
    "euro": "€,eur,euro",
    "pound": "£,gbp,pound,lb",  # The word does not tell money from weight.
    "yen": "¥,jpy,yen,cny,rmb,yuan",
    "rupee": "₹,inr,rupee",
    "franc": "chf,franc",
    "cad": "c$,cad,canadian dollar",
    "aud": "a$,aud,australian dollar",
}
_MEASURES: dict[str, dict[str, float]] = {
    "dollar": {"cent": 0.01},
    "percent": {"%,percent,per cent,pct": 1},
    "points": {"percentage point,point,pp,ppt": 1, "basis point,bps": 0.01},
    "time": {
        "millisecond,ms": 0.001,
        "second,sec": 1,
        "minute,min": 60,
        "hour,hr,h": 3600,
        "day,calendar day": 86_400,
        "week": 604_800,
    },
    "working time": {"business day,working day": 1},
    "months": {"month,calendar month": 1, "year,yr,calendar year": 12, "decade": 120},
    "length": {
        "mm,millimetre,millimeter": 0.001,
        "cm,centimetre,centimeter": 0.01,
        "m,metre,meter": 1,
        "km,kilometre,kilometer": 1000,
        "inch,inche": 0.0254,
        "ft,foot,feet": 0.3048,
        "yard": 0.9144,
        "mi,mile": 1609.344,
    },
    "mass": {
        "mcg,µg,microgram": 1e-6,
        "mg,milligram": 0.001,
        "g,gram": 1,
        "kg,kilo,kilogram": 1000,
        "ton,tonne": 1e6,
        "oz,ounce": 28.3495,
    },
    "volume": {"ml,millilitre,milliliter": 0.001, "l,litre,liter": 1, "gallon": 3.78541},
    "spoons": {"tsp,teaspoon": 1, "tbsp,tablespoon": 3, "cup": 48},
    "area": {"acre": 0.404686, "ha,hectare": 1},
    "speed": {"km/h,kph": 1, "mph": 1.609344, "knot": 1.852},
    "data": {"kb,kilobyte": 1, "mb,megabyte": 1e3, "gb,gigabyte": 1e6, "tb,terabyte": 1e9},
    "power": {"w,watt": 1, "kw,kilowatt": 1e3, "mw,megawatt": 1e6, "gw,gigawatt": 1e9},
    "energy": {"kwh": 1, "mwh": 1e3, "gwh": 1e6},
    "frequency": {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    "voltage": {"v,volt": 1, "kv": 1e3},
    "pressure": {"kpa": 1, "bar": 100, "psi": 6.89476},
    "celsius": {"°c,° c,degrees c,degrees celsius,celsius": 1},
    "fahrenheit": {"°f,° f,degrees f,degrees fahrenheit,fahrenheit": 1},
}
CURRENCIES = frozenset(_CURRENCIES)
UNITS = {name: Unit(currency) for currency, names in _CURRENCIES.items() for name in names.split(",")} | {
    name: Unit(dimension, size)
    for dimension, sizes in _MEASURES.items()
    for names, size in sizes.items()
    for name in names.split(",")
}


def currencies_in(text: str) -> set[str]:
    names = (word.removesuffix("s") for word in re.findall(r"[a-z]+|[$€£¥₹]", text.lower()))
    return {UNITS[name].dimension for name in names if name in UNITS} & CURRENCIES
