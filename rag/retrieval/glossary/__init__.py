"""Knowledge of some fields, kept as data: what a measure is computed from, and how a clause is worded."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

from rag.text.words import FUNCTION_WORDS, stems, tokens

Phrase = tuple[str, ...]  # stems

_KEPT = {"who", "whom", "whose", "which", "what", "how"}
_AMPERSAND = re.compile(r"(?<=[A-Za-z])&(?=[A-Za-z])")
_SPELLINGS = (("cashflow", "cash flow"), ("&", " "))


@dataclass(frozen=True)
class Line:
    """Of a financial statement. Without a name, it stands for the whole statement."""

    statement: str
    name: str = ""
    labels: tuple[Phrase, ...] = ()


@dataclass(frozen=True)
class Topic:
    kind: str  # of the documents that have it
    wording: str  # empty if it stands at a document's start
    name: str = ""


@dataclass
class Needs:
    """What a question calls for, in the order in which it does."""

    lines: list[Line] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)
    is_computed: bool = False


@dataclass(frozen=True)
class Glossary:
    titles: dict[str, tuple[Phrase, ...]]  # by statement
    lines: dict[str, Line]
    meanings: dict[Phrase, Needs]


def phrase_of(text: str) -> Phrase:
    text = _AMPERSAND.sub("n", text.lower())  # "R&D" is one word
    for written, usual in _SPELLINGS:
        text = text.replace(written, usual)
    return tuple(stems([word for word in tokens(text) if word in _KEPT or word not in FUNCTION_WORDS]))


def holds(text: Phrase, phrase: Phrase) -> bool:
    if phrase[0] not in text:
        return False
    return any(text[at : at + len(phrase)] == phrase for at, word in enumerate(text) if word == phrase[0])


def needs_of(question: str) -> Needs:
    """The longest phrase wins, so "cost of revenue" does not also ask for revenue."""
    words, meanings, needs, at = phrase_of(question), glossary().meanings, Needs(), 0
    longest = max(map(len, meanings))
    while at < len(words):
        size = next((size for size in range(longest, 0, -1) if words[at : at + size] in meanings), 0)
        if size:
            meant = meanings[words[at : at + size]]
            needs.lines += [line for line in meant.lines if line not in needs.lines]
            needs.topics += [topic for topic in meant.topics if topic not in needs.topics]
            needs.is_computed |= meant.is_computed
        at += size or 1
    return needs


@cache
def glossary() -> Glossary:
    finance = load("finance.toml")
    titles = {name: tuple(_phrases(name, others)) for name, others in finance["statements"].items()}
    lines = {
        name: Line(statement, name, tuple(_phrases(name, labels)))
        for statement, some in finance["lines"].items()
        for name, labels in some.items()
    }
    meanings = {title: Needs([Line(name)]) for name, some in titles.items() for title in some}
    meanings |= {label: Needs([line]) for line in lines.values() for label in line.labels}
    for name, (others, operands) in finance["measures"].items():
        needs = Needs([lines[each.strip()] for each in operands.split(",")], is_computed=True)
        meanings |= dict.fromkeys(_phrases(name, others), needs)
    for kind, topics in load("topics.toml").items():
        for name, (others, wording) in topics.items():
            meanings |= dict.fromkeys(_phrases(name, others), Needs(topics=[Topic(kind, wording, name)]))
    return Glossary(titles, lines, meanings)


def load(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__name__).joinpath(name).read_text("utf-8"))


def _phrases(name: str, others: str) -> Iterator[Phrase]:
    return filter(None, map(phrase_of, [name, *others.split(",")]))
