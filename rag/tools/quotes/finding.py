"""What one document says on a question: a short value and its quote, or nothing, with how much was read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from rag.errors import Unavailable
from rag.library.about.dates import dates_in
from rag.library.about.parties import is_short_for
from rag.retrieval.glossary import needs_of, phrase_of
from rag.text.keywords import terms
from rag.text.language import is_english
from rag.tools.base import ToolContext
from rag.tools.focus import kinds_of
from rag.tools.focus.profiles import kind_noun, words_of
from rag.tools.quotes.clauses import best_of, clauses, sentences_of, topics_in, with_its_list
from rag.tools.quotes.quote import Quote
from rag.tools.quotes.statement_rows import row_of
from rag.tools.search import find
from rag.types import About, Passage, Source
from storage.documents import DocumentRecord

PASSAGES = 3  # that a search gives, where the question is on no usual topic
MOST_SCORED = 6  # of their sentences, by the cross-encoder
LONGEST_SCANNED = 3000  # passages
SURE_MARGIN = 2.0  # of the reader
LONGEST_VALUE = 100  # characters

_WHO = frozenset(phrase_of("who what which whom parties party counterparty signed signatories between names"))
_PARTY = _WHO - frozenset(phrase_of("who what which whom names"))
_WHEN = frozenset(phrase_of("what when date dated made sent"))
_ASKS_FOR_A_DATE = re.compile(r"\b(?:when|date)\b", re.IGNORECASE)
_ASKS_FOR_A_VALUE = re.compile(r"\b(?:what|which|whose|who|whom|when|where|how)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Finding:
    quote: Quote | None  # None: not found. Its source is not numbered yet
    value: str | None
    read: int  # passages
    passages: int  # that the document has


def finding_in(
    context: ToolContext, record: DocumentRecord, question: str, naming: Sequence[str] = ()
) -> Finding:
    """The question may be a bare topic. A quote must hold every word of `naming`."""
    context = replace(context, scope=[record], focus=(), ticked=(), named_as=())
    about, kinds, total = context.kit.library.about(record), kinds_of(context, record), record.passages
    needs, topics = needs_of(question), topics_in(question)
    if asks_for_parties(question) and (named := _parties(context, record, about)):
        return Finding(named, named.said, total, total)
    if (words := _own_words(question)) and words <= _WHEN:
        dated = _dated(context, record, about.date)
        return Finding(dated, about.date if dated else None, total, total)
    is_a_line = len(needs.lines) == 1 and not (needs.is_computed or naming)
    if is_a_line and (row := row_of(context, record, needs.lines[0])):
        return Finding(row, None, total, total)
    is_contract = "contract" in kinds or not kinds
    if topics and is_contract and about.language in ("en", None) and total <= LONGEST_SCANNED:
        sought = clauses()[topics[0]]
        sentences = _holding(naming, sentences_of(context.kit.library.passages(context.user, record.id)))
        quote, read = best_of(context, sought, sentences), total
        is_bare = words <= set(phrase_of(f"{sought.name} {sought.asks} whose applies period"))
        asks = sought.asks if is_bare else question if _ASKS_FOR_A_VALUE.search(question) else ""
    else:
        quote, read = _searched(context, question, naming)
        asks = question if _ASKS_FOR_A_VALUE.search(question) else ""
    if quote is None or quote.said or not asks or is_english(quote.text) is False:
        return Finding(quote, None, read, total)
    return Finding(*_with_value(context, asks, quote), read, total)


def asks_for_parties(question: str) -> bool:
    words = _own_words(question)
    return words <= _WHO and not words.isdisjoint(_PARTY)


def _own_words(question: str) -> set[str]:
    """Without "the agreement" and the like."""
    return set(phrase_of(" ".join(word for word in words_of(question) if not kind_noun(word))))


def parties_of(about: About) -> list[str]:
    """Each once, without the short names that the document gives them."""
    full = set(about.roles.values())
    names: list[str] = []
    for name in sorted(about.names, key=len, reverse=True):
        is_short = name in about.roles or any(is_short_for(name, other) for other in names)
        if name in full or not is_short:
            names.append(name)
    return sorted(names, key=about.names.index)


def _parties(context: ToolContext, record: DocumentRecord, about: About) -> Quote | None:
    """Cited to the first passage that names most of them."""
    if about.kind not in ("contract", "court filing") or not (names := parties_of(about)):
        return None

    def places(passage: Passage) -> list[tuple[int, int]]:
        patterns = (r"\s+".join(map(re.escape, name.split())) for name in names)
        return [found.span() for each in patterns if (found := re.search(each, passage.text, re.IGNORECASE))]

    passage = max(context.kit.library.passages(context.user, record.id), key=lambda each: len(places(each)))
    if not (spans := places(passage)):
        return None
    return Quote(Source(**dict(passage), n=0), min(spans)[0], max(spans)[1], "; ".join(names))


def _dated(context: ToolContext, record: DocumentRecord, date: str | None) -> Quote | None:
    """The first sentence that gives the document's own date. Any other date would mislead."""
    passages = context.kit.library.passages(context.user, record.id)
    holding = (each for each in passages if any(found.date == date for found in dates_in(each.text)))
    sentences = sentences_of(islice(holding, 1))
    return next((each for each in sentences if any(x.date == date for x in dates_in(each.text))), None)


def _holding(words: Sequence[str], sentences: Sequence[Quote]) -> list[Quote]:
    wanted = set(terms(" ".join(words)))
    return [quote for quote in sentences if not wanted or wanted <= set(terms(quote.text))]


def _searched(context: ToolContext, question: str, naming: Sequence[str]) -> tuple[Quote | None, int]:
    """A sentence must have all of the question's words, or convince the cross-encoder."""
    found, wanted = find(context, question, PASSAGES), set(terms(question))
    read = min(len(found.passages), context.scope[0].passages)

    def share(quote: Quote) -> float:
        held = terms(f"{quote.source.section[-60:]} {quote.text}")
        return len(wanted.intersection(held)) / max(len(wanted), 1)

    sentences = _holding(naming, sentences_of(found.passages))
    likely = sorted(
        sentences, key=lambda each: (share(each), len(wanted & set(terms(each.text)))), reverse=True
    )
    likely = likely[:MOST_SCORED]
    if found.scorer and likely:
        scores = found.scorer(question, [each.text for each in likely])
    else:
        scores = [share(each) - 0.5 for each in likely]
    fitting = [
        (score, quote)
        for score, quote in zip(scores, likely, strict=True)
        if score >= 0 or share(quote) == 1 or (naming and len(wanted) <= len(terms(" ".join(naming))) + 1)
    ]
    return with_its_list(max(fitting, key=lambda pair: pair[0])[1]) if fitting else None, read


def _with_value(context: ToolContext, question: str, quote: Quote) -> tuple[Quote, str | None]:
    """The value may stand in the next sentence of the paragraph, which is then quoted too."""
    try:
        reader = context.kit.encoders.reader()
    except Unavailable:  # the quote alone is an answer
        reader = None
    if reader is None:
        return quote, None
    text = quote.source.text
    after = [each for each in sentences_of([quote.source]) if each.start >= quote.end and not each.said][:1]
    ends = [quote.end, *(each.end for each in after if "\n" not in text[quote.end : each.start])]
    for end in ends:
        (span,) = reader.read(question, [text[quote.start : end]])
        value = " ".join(text[quote.start + span.start : quote.start + span.end].split()).strip(" ,.;")
        if (
            span.margin >= SURE_MARGIN
            and len(value) <= LONGEST_VALUE
            and set(terms(value)) - set(terms(question))
        ):
            is_no_date = _ASKS_FOR_A_DATE.search(question) and not any(map(str.isdigit, value))
            return (quote, None) if is_no_date else (replace(quote, end=end), value)
    return quote, None
