"""Puts each part of a question, or a follow-up, so that a sentence can be held against it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rag.retrieval.follow_ups import is_impersonal, only_names_something, points_back
from rag.retrieval.naming import pointed_at
from rag.retrieval.queries import Queries
from rag.text.keywords import terms
from rag.text.words import FUNCTION_WORDS
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.mentions import Wording, whole
from rag.types import About, Source
from storage.records import with_ids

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
    as_asked: str = ""  # if the question was put in the document's terms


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
    for attempt in _meanings(asked, plan):
        if recast := _in_roles(asked, attempt):
            yield recast
        yield attempt


def _meanings(asked: Asked, plan: Queries) -> Iterator[Attempt]:
    question, sources, *_ = within_named(plan.own, asked.hits)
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
        if not _names_a_document(asked, thing, about):  # else its title page would pass for the answer
            yield Attempt(thing, about)
        elif not again:
            yield Attempt(plan.earlier, about)
        return
    yield Attempt(question, on_subject)
    stands_alone = not points_back(question) or is_impersonal(question, asked.history)
    if stands_alone and len(on_subject) < len(sources):
        yield Attempt(question, sources)


def abouts(asked: Asked, sources: Sequence[Source]) -> dict[str, About]:
    meant, library = {source.document_id for source in sources}, asked.context.kit.library
    return {each.id: library.about(each) for each in with_ids(asked.context.scope, meant)}


def _names_a_document(asked: Asked, thing: str, sources: Sequence[Source]) -> bool:
    words = set(terms(thing))
    parties = (
        name for about in abouts(asked, sources).values() if about.kind == "contract" for name in about.names
    )
    files = (source.document for source in sources)
    return any(words <= set(terms(f"{name} agreement contract")) for name in (*parties, *files))


def _in_roles(asked: Asked, attempt: Attempt) -> Attempt | None:
    """A contract names a party once, and then says "the Supplier". "We" are then the other of the two."""
    described = abouts(asked, attempt.sources)
    recast = {key: _recast(attempt.question, x.roles) for key, x in described.items() if x.kind == "contract"}
    recast = {key: question for key, question in recast.items() if question != attempt.question}
    if len(set(recast.values())) != 1:
        return None
    sources = [source for source in attempt.sources if source.document_id in recast]
    return Attempt(next(iter(recast.values())), sources, attempt.subject, attempt.question)


def _recast(question: str, roles: Mapping[str, str]) -> str:
    unnamed = []
    for role, name in roles.items():
        first, *rest = map(re.escape, re.findall(r"[\w&-]+", name.removeprefix("The ")) or [name])
        if role.lower() in name.lower() or first.lower() in FUNCTION_WORDS:
            continue  # the document uses the name itself
        more = "".join(f"(?:,? {word})?" for word in rest)
        pattern = rf"(?<![\w-])(?:(?i:the) )?(?:{first}|{first.title()}|{first.lower()})(?i:{more})(?![\w-])"
        if (found := re.search(pattern, question)) and not found[0].lower().startswith("the "):
            question = f"{question[: found.start()]}the {role}{question[found.end() :]}"
        else:
            unnamed.append(role)
    if len(roles) == 2 and len(unnamed) == 1 and all(x.lower() not in y.lower() for x, y in roles.items()):
        return re.sub(r"\b(?:[Ww]e|us)\b", lambda _: f"the {unnamed[0]}", question)
    return question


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
