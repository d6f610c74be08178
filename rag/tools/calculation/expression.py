"""Splits an expression, as a model writes it, into its operands and a formula over their names."""

import re
from dataclasses import dataclass, replace

from rag.errors import InvalidInput
from rag.grounding.mentions import Date, Name, Quantity, mentions
from rag.text.units import SCALES, UNITS
from rag.tools.calculation.figures import amount_of, days_of
from rag.tools.calculation.formula import FUNCTIONS, MALFORMED, Value

LONGEST = 1500  # characters
MOST_OPERANDS = 60

_BRACKETED = "¬"  # stands for the brackets of an accountant's "(1,204)"
_SIGNS = str.maketrans("×·÷−–【】\u00a0", "**/--[] ")
_MARK = re.compile(r"\[(\d{1,4})(?:[,†][^\[\]]{0,20})?\](?:\[\d{1,4}\]){0,3}")
_LOSS = re.compile(
    r"(?<![\w])([$€£¥]?)\(([$€£¥]? ?[\d.,]{1,30}%?)(?:( ?\[\d{1,4}\])\)|\)(?=%?(?: [a-z]{7,8})? ?\[))"
)
_LATE_UNIT = re.compile(r" ?(\[\d{1,4}\]) ?(%|(?:(?:business|working|calendar) )?[a-z]{1,12}\b(?!\())")
_BETWEEN = re.compile(
    r"(?:the )?((?:business )?days|months) (?:between|from) (.{1,60}?) (?:and|to) (.{1,60})$"
)
_WORDS = {
    "before": "<",
    "prior to": "<",
    "after": ">",
    "from": ">",
    "x": "*",
    "of": "*",
    "times": "*",
    "plus": "+",
    "minus": "-",
    "^": "**",
    "average": "avg",
    "mean": "avg",
    "days_between": "days",
    "months_between": "months",
    "business_days_between": "business_days",
}
_TOKEN = re.compile(r"prior to|\*\*|[^\W\d]\w*|\S")
_NOUN = re.compile(
    r"['’]?(?: (?!(?:before|prior|after|from|x|times|plus|minus)\b)[a-z'’-]{1,20}){0,3} ?(?=\0)"
)


@dataclass(frozen=True)
class Written:
    """An operand as the expression has it."""

    text: str
    value: Value | None  # None for a mark alone, which means that calculation's result
    n: int | None = None
    is_bracketed: bool = False
    is_negated: bool = False  # a minus stands before it


def parse(expression: str) -> tuple[str, dict[str, Written]]:
    if len(expression) > LONGEST:
        raise InvalidInput(f"An expression may have {LONGEST:,} characters: calculate it in parts.")
    text = " ".join(expression.replace("\0", " ").translate(_SIGNS).split()).strip("= ")
    text = _LOSS.sub(rf"{_BRACKETED}\1\2\3", text)
    text = _LATE_UNIT.sub(_unit_first, text)
    if between := _BETWEEN.match(text):
        text = f"{between[1].replace(' ', '_')}({between[2]}, {between[3]})"
    marks = {mark.start(): mark for mark in _MARK.finditer(text)}
    text = _MARK.sub(lambda mark: "\0" * len(mark[0]), text)
    spans: list[tuple[int, int, Written]] = []
    for mention in mentions(text):
        if isinstance(mention, Name):
            continue
        start, end = mention.start + text.startswith("-", mention.start), mention.end
        said = text[start:end]
        if said.count("(") > said.count(")") and text.startswith(")", end):  # "ninety (90)"
            end += 1
        operand = Written(text[start:end], _value(mention), is_negated=text[:start].rstrip().endswith("-"))
        if text[:start].endswith(_BRACKETED):
            start, operand = start - 1, replace(operand, is_bracketed=True)
        if (noun := _NOUN.match(text, end)) and (mark := marks.pop(noun.end(), None)):
            end, operand = mark.end(), replace(operand, n=int(mark[1]))
        spans.append((start, end, operand))
    for start, mark in marks.items():
        if text[:start].rstrip().endswith(")"):
            raise InvalidInput("Put a mark after each figure, and not after a bracket.")
        spans.append((start, mark.end(), Written(mark[0], None, int(mark[1]))))
    if not 0 < len(spans) <= MOST_OPERANDS:
        raise InvalidInput(f"Use at most {MOST_OPERANDS} figures at once." if spans else MALFORMED)
    operands: dict[str, Written] = {}
    parts, position = [], 0
    for start, end, operand in sorted(spans, key=lambda span: span[0]):
        name = f"v{len(operands)}"
        parts += [*map(_symbol, _TOKEN.findall(text[position:start])), name]
        operands[name], position = operand, end
    return " ".join([*parts, *map(_symbol, _TOKEN.findall(text[position:]))]), operands


def _unit_first(match: re.Match[str]) -> str:
    """From "90 [5] days" to "90 days [5]"."""
    word = match[2].removesuffix("s")
    return f" {match[2]} {match[1]}" if word in UNITS or word in SCALES else match[0]


def _value(mention: object) -> Value:
    if isinstance(mention, Quantity) and mention.text.count(".") < 2:
        return amount_of(mention)
    if isinstance(mention, Date) and len(days := days_of(mention)) == 1:
        return days[0]
    if isinstance(mention, Date):
        raise InvalidInput(f"{mention.text} is not one certain day: write a date as 30 June 2027.")
    raise InvalidInput("Write figures as 1,234.5, and times as hours or minutes.")


def _symbol(token: str) -> str:
    if token in ("+", "-", "*", "/", "**", "(", ")", ",") or token.lower() in FUNCTIONS:
        return token.lower()
    if token.lower() not in _WORDS:
        raise InvalidInput(
            f"“{token[:30]}” is not understood: use figures with their marks, + - * / ^, "
            f"before, after, and {', '.join(FUNCTIONS)}."
        )
    return _WORDS[token.lower()]
