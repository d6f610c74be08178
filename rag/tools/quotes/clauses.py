"""Finds a contract's clause on a usual topic, by going through all of its sentences."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from rag.retrieval.glossary import glossary, load, needs_of, phrase_of
from rag.text.keywords import terms
from rag.tools.base import ToolContext
from rag.tools.quotes.quote import Quote, quotes_in
from rag.types import Passage, Source

MOST_WEIGHED = 10  # sentences, by the embedder
HEADING_WORTH, PIECE_COST = 0.08, 0.1  # beside a cosine
CLOSE_ENOUGH = 0.32  # to the typical sentence
LONGEST_HEADING = 10  # words

_WORD = re.compile(r"(?:non[- ]?)?[^\W_]+|[$€£¥%]")  # "non-exclusive" does not begin with "exclusive"
_NUMBERING = re.compile(r"(?:\(?\w{1,4}\)|\d[\d.]{0,8}|[a-z]\.) ?")


@dataclass(frozen=True)
class Sought:
    """A kind of sentence."""

    name: str
    wording: str  # of a typical one
    has: Sequence[str] = ()
    lacks: str = ""
    narrows: str = ""

    def admits(self, text: str) -> bool:
        words = spaced(text)
        return all(has_one(words, group) for group in self.has) and not has_one(words, self.lacks)


def spaced(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.lower()))} "


def has_one(words: str, group: str) -> bool:
    """Whether one of the `spaced` words begins with an entry of the group."""
    return bool(group) and any(f" {entry}" in words for entry in group.split(", "))


@cache
def clauses() -> dict[str, Sought]:
    topics = {each.name: each for needs in glossary().meanings.values() for each in needs.topics}
    return {name: Sought(name, topics[name].wording, **rest) for name, rest in load("clauses.toml").items()}


def topics_in(question: str) -> list[str]:
    """The names of the contract topics that it asks about. A bare "law" or "term" is one too."""
    names = [each.name for each in needs_of(question).topics if each.name in clauses()]
    if not names and (words := set(phrase_of(question))):
        return [name for name in clauses() if words <= set(phrase_of(name))][:1]
    wider = {clauses()[name].narrows for name in names}
    return [name for name in names if name not in wider]


def sentences_of(passages: Iterable[Passage]) -> list[Quote]:
    """With table rows and without headings. Their sources are not numbered yet."""
    quotes = (quote for each in passages for quote in quotes_in(Source(**dict(each) | {"n": 0})))
    return [quote for quote in quotes if quote.said or not is_heading(quote)]


def is_heading(quote: Quote) -> bool:
    """Also one that runs into its paragraph, as "b) Governing Law." does."""
    numbering = _NUMBERING.match(quote.text)
    words = quote.text[numbering.end() if numbering else 0 :].split()
    if not words or (len(words) > 1 and quote.source.section.endswith(quote.text)):
        return True
    is_titled = all(word[0].isupper() for word in words if len(word) > 3) and words[0][0].isupper()
    has_figure = any(char.isdigit() for word in words for char in word)
    return (
        len(words) <= LONGEST_HEADING
        and not has_figure
        and ": " not in quote.text
        and (is_titled or bool(numbering and len(words) <= 3 and words[0][0].isupper()))
    )


def is_a_tail(quote: Quote) -> bool:
    """Of a sentence that a page's end has cut. "b) Either party" is none."""
    return not quote.said and quote.text.split()[0].islower() and not _NUMBERING.match(quote.text)


def ranked(context: ToolContext, sought: Sought, sentences: Sequence[Quote]) -> list[tuple[float, Quote]]:
    """Those that it admits, the likeliest first, each with its closeness to the typical one."""
    usual, named = set(terms(sought.wording)), set(terms(sought.name)) - set(terms("agreement"))

    def bonus(quote: Quote) -> float:
        line = quote.source.text[: quote.start].rpartition("\n")[2]
        above = f"{quote.source.section[-50:]} {line[:50]}"
        return HEADING_WORTH * bool(named & set(terms(above))) - PIECE_COST * is_a_tail(quote)

    def by_words(quote: Quote) -> float:
        return len(usual.intersection(terms(quote.text))) / len(usual) + 3 * bonus(quote)

    admitted = [quote for quote in sentences if sought.admits(quote.text)]
    weighed = sorted(admitted, key=by_words, reverse=True)[:MOST_WEIGHED]
    cosines = context.kit.search.closeness(sought.wording, [each.text for each in weighed]) if weighed else []
    scored = [(cosine + bonus(quote), quote) for cosine, quote in zip(cosines, weighed, strict=True)]
    return sorted(scored, key=lambda pair: -pair[0])


def best_of(context: ToolContext, sought: Sought, sentences: Sequence[Quote]) -> Quote | None:
    close = (quote for score, quote in ranked(context, sought, sentences) if score >= CLOSE_ENOUGH)
    return next(map(with_its_list, close), None)


def with_its_list(quote: Quote) -> Quote:
    """A sentence that ends in a colon goes on to the next full stop at a line's end."""
    if quote.said or not quote.raw.endswith((":", ";", "：")):
        return quote
    stop = quote.source.text.find(".\n", quote.end)
    return replace(quote, end=len(quote.source.text) if stop < 0 else stop + 1)
