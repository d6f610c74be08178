"""Says a row of an answer's table as a plain sentence."""

import re
from collections.abc import Sequence

from rag.grounding.grammar import is_sentence
from rag.reading.tables.rows import BLANK
from rag.text.language import word_set

PERIOD = re.compile(
    r"(?<![\w$€£.,])(?:(?:[QH][1-4]|FY|[Ff]iscal(?: [Yy]ear)?) ?){0,2}(?:19|20)\d\d(?![\w%]|[.,]\d)"
    r"|\bFY ?\d\d\b"
)
# As in "Revenue ($ millions)", "Margin, %" and "(in thousands, except per share data)".
_UNIT = re.compile(
    r"(?:\(|, |^|\b(?=in ))(?:(?:all )?(?:amounts|figures) )?(?:in )?(?:"
    r"(?P<currency>(?:US)?\$|[€£¥]|USD|EUR|GBP|dollars)? ?,? ?(?:in )?"
    r"(?P<scale>(?:thousand|[mb]illion)s?|'?000s?|(?:(?<=[$€£¥])|(?<=[$€£¥DRP] ))(?:mm|mn|bn|[kmb]))?"
    r"(?: of (?P<named>dollars|USD|EUR|euros))?|(?P<other>%|days|weeks|months|years|hours|k?m|kg)"
    r")(?:, except[^()]{0,60}+)?(?:\)|:?$)",
    re.IGNORECASE,
)
_SCALES = {"t": "thousand", "k": "thousand", "0": "thousand", "'": "thousand", "m": "million", "b": "billion"}
_SIGNS = {"usd": "$", "us$": "$", "dollars": "$", "eur": "€", "euros": "€", "gbp": "£"}
_FIGURE = re.compile(r"(?P<hedge>about )?(?P<sign>[-−+(])?(?P<currency>[$€£¥])? ?(?P<digits>\d[\d,.]*+)\)?")
_UNSCALED = re.compile(r"per share|\bEPS\b|margin|ratio\b|\brate\b|%|employees|headcount", re.IGNORECASE)
UNSTATED = re.compile(
    r"not (?:stated|specified|given|mentioned|reported|disclosed|available)(?: in the \w++)?\.?",
    re.IGNORECASE,
)
# Headers that say nothing of their cells, and those of columns that claim nothing.
_EMPTY_HEADERS = word_set(
    "item items metric metrics measure term terms topic aspect field feature value values amount figure "
    "detail details description answer summary note notes provision line "
    "duty obligation responsibility clause right"
)
_SKIPPED_HEADERS = word_set("# no. source sources citation citations reference ref page")
_CHANGES = word_set("change growth difference increase decrease")
_ANSWERS = {"yes": "", "✓": "", "✔": "", "✅": "", "no": "no ", "✗": "no ", "❌": "no "}


def unit_in(text: str) -> tuple[str, str, str]:
    """The text without its unit, and what the unit puts before and after a figure."""
    for unit in _UNIT.finditer(text):
        if any(unit.groups()):
            currency = unit["currency"] or unit["named"] or ""
            after = _SCALES[unit["scale"][0].lower()] if unit["scale"] else unit["other"] or ""
            rest = " ".join(f"{text[: unit.start()]} {text[unit.end() :]}".split())
            return rest, _SIGNS.get(currency.lower(), currency), after
    return text, "", ""


def with_unit(value: str, *labels: str) -> str:
    """A bare figure takes the unit of the first label that has one."""
    value = re.sub(r"^[~≈] ?", "about ", value)
    if not (figure := _FIGURE.fullmatch(value)):
        return value
    currency = after = ""
    for label in labels:
        _, currency, after = unit_in(label)
        if currency or after or _UNSCALED.search(label):
            break
    sign = {"(": "-", None: ""}.get(figure["sign"], figure["sign"])
    amount = f"{'about ' if figure['hedge'] else ''}{sign}{figure['currency'] or currency}{figure['digits']}"
    return f"{amount} {after}".strip().replace(" %", "%")


def is_header(cells: Sequence[str]) -> bool:
    """For the first row of a table that has no rule under it."""
    if any(re.search(r"\d", PERIOD.sub("", unit_in(cell)[0])) for cell in cells[1:]):
        return False
    # Two columns may as well be labels and their values.
    return len(cells) > 2 or any(_is_empty(cell) or unit_in(cell)[0] != cell for cell in cells)


def row_sentence(headers: Sequence[str], cells: Sequence[str], caption: str = "") -> str:
    """Empty if no cell states anything. The caption may give the unit."""
    named = zip([*headers, *[""] * len(cells)], cells, strict=False)
    columns = [(header, cell) for header, cell in named if header.lower() not in _SKIPPED_HEADERS]
    if len(columns) < 2:
        return " ".join(cell for _, cell in columns)
    (corner, label), *rest = columns
    rest = [(header, cell) for header, cell in rest if not (BLANK.fullmatch(cell) and cell.lower() != "none")]
    # A column of years dates the others.
    dating = [each for each in rest if PERIOD.fullmatch(each[1]) and re.search("(?i)year|period|FY", each[0])]
    dating = dating if len(dating) == 1 and len(rest) > 1 else []
    subject, clauses = unit_in(label)[0], []
    for header, cell in rest:
        if (header, cell) not in dating and not UNSTATED.fullmatch(cell):
            value = cell if PERIOD.fullmatch(cell) else with_unit(cell, header, label, corner, caption)
            clause = _clause(_is_empty(unit_in(corner)[0]), subject, unit_in(header)[0], value.rstrip("."))
            clauses.append(f"{clause} in {dating[0][1]}" if dating else clause)
    return f"{'; '.join(clauses)}." if clauses else ""


def _clause(row_is_measure: bool, label: str, header: str, value: str) -> str:
    if header and not _is_empty(header) and value.lower() in _ANSWERS:
        owner, thing = (header, label) if row_is_measure else (label, header)
        return f"{owner} has {_ANSWERS[value.lower()]}{thing.rstrip('?').lower()}"
    if header.lower() in _CHANGES and not PERIOD.fullmatch(label):
        return f"{header} in {label} was {value}"
    measure, owner = (label, header) if row_is_measure or PERIOD.fullmatch(header) else (header, label)
    if PERIOD.fullmatch(measure) or _is_empty(measure):
        measure, owner = owner, measure
    if owner.lower() == "total":
        measure = f"Total {measure}"
    elif not _is_empty(owner):
        measure = f"{measure} {'in' if PERIOD.fullmatch(owner) else 'for'} {owner}"
    if is_sentence(value):
        return f"{measure}: {value}"
    return f"{measure} {'was' if re.match(r'(about )?[-+−]?[$€£¥0-9]', value) else 'is'} {value}"


def _is_empty(header: str) -> bool:
    return _EMPTY_HEADERS.issuperset(header.lower().split())
