"""Puts each part of a question, or a follow-up, so that a sentence can be held against it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rag.retrieval.follow_ups import only_names_something, points_back
from rag.retrieval.naming import pointed_at
from rag.retrieval.queries import Queries
from rag.text.words import FUNCTION_WORDS
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.mentions import Wording, whole
from rag.types import Source

LONGEST_SUBJECT = 3  # words
SAME_SUBJECT = 0.75  # of the best passage's share of the earlier question

_ASKS = re.compile(r"\b(?:what|which|who|whom|whose|when|where|why)s?\b|\bhow (?=\w)", re.IGNORECASE)
_AUXILIARY = r"(?:is|are|was|were|has|have|had|do|does|did|can|could|may|must|shall|should|will|would)"
_NO_SPAN = re.compile(rf"\W{{0,9}}(?:{_AUXILIARY}\b|how (?:to|do|does|can|should)\b|what happens\b)", re.I)
_LEAD_IN = re.compile(r"\W{0,9}(?:and )?(?:(?:what|how) about )?", re.IGNORECASE)
_TWO_THINGS = re.compile(
    r"((?:what|who|when|where)(?:['’]?s| is| are| was| were)) (.{3,200}?) and (the .{3,200})", re.I
)
_PAIR = re.compile(r"\b(?:between|both)\b", re.IGNORECASE)


class Attempt(NamedTuple):
    question: str
    sources: Sequence[Source]
    subject: str = ""  # what the sentence, or a heading above it, must speak of


def asks_for_a_span(question: str) -> bool:
    """How to, yes or no, and bare keywords are answered by a sentence."""
    return bool(_ASKS.search(question)) and not _NO_SPAN.match(question)


def two_things(question: str) -> list[str]:
    """As in "What is the deadline and the word count?". It may also be one, so the whole is tried too."""
    found = _TWO_THINGS.fullmatch(question)
    return (
        [f"{found[1]} {thing}" for thing in found.groups()[1:]]
        if found and not _PAIR.search(question)
        else []
    )


def attempts(asked: Asked, plan: Queries) -> Iterator[Attempt]:
    """The likeliest meaning first."""
    question, sources, _ = within_named(plan.own, asked.hits)
    if asked.found.plans[1:]:  # they took turns at the places
        sources = by_words(plan.whole, sources)
    if not plan.earlier:
        yield Attempt(question, sources)
        return
    on_subject = _most_about(plan.earlier, sources, SAME_SUBJECT)
    if only_names_something(question):
        thing = _LEAD_IN.sub("", question, count=1).strip(" ?.")
        about = by_words(plan.earlier, _most_about(thing, sources, 1))
        if again := _put_again(asked, plan.earlier, thing):
            yield Attempt(again, about, thing)
        yield Attempt(thing, about)
        return
    yield Attempt(question, on_subject)
    if not points_back(question) and len(on_subject) < len(sources):
        yield Attempt(question, sources)


def within_named(question: str, sources: Sequence[Source]) -> Attempt:
    """A document's name says where to look. Every sentence that repeats the name would seem to fit."""
    documents = dict(enumerate(dict.fromkeys(source.document for source in sources)))
    if not (named := pointed_at(question, documents)):
        return Attempt(question, sources)
    meant = {documents[place] for place in named.contents}
    return Attempt(named.rest, [source for source in sources if source.document in meant])


def by_words(question: str, sources: Sequence[Source]) -> list[Source]:
    wording = Wording(question, sources)
    return sorted(sources, key=lambda source: -wording.rare_share(whole(source)))


def _most_about(words: str, sources: Sequence[Source], least: float) -> list[Source]:
    """The passages of the documents that hold most of these words, those that hold them first."""
    wording = Wording(words, sources)
    shares = [wording.rare_share(whole(source)) for source in sources]
    meant = {x.document_id for x, share in zip(sources, shares, strict=True) if share >= least * max(shares)}
    return [source for source in sources if source.document_id in meant]


def _put_again(asked: Asked, earlier: str, thing: str) -> str | None:
    """The earlier question, with `thing` in place of the words that are most like it."""
    first = earlier.partition("?")[0]
    words = list(re.finditer(r"\w[\w'’-]*", first))[1:30]
    plain = [place for place, word in enumerate(words) if word[0].lower() not in FUNCTION_WORDS]
    runs = [
        (a, b) for a in plain for b in plain if 0 <= b - a < LONGEST_SUBJECT and set(range(a, b)) <= {*plain}
    ]
    spans = [(words[a].start(), words[b].end()) for a, b in runs]
    bare = " ".join(word for word in thing.split() if word.lower() not in FUNCTION_WORDS)
    if not (spans and bare):
        return None
    closeness = asked.context.kit.search.closeness(bare, [first[start:end] for start, end in spans])
    start, end = spans[closeness.index(max(closeness))]
    return f"{first[:start]}{bare}{first[end:]}?"
