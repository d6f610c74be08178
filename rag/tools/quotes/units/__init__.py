"""A whole clause, list, procedure, statement, slide, page, figure or mail that is asked for."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from rag.library.about.corrections import is_of_kind
from rag.retrieval.provisions import Span
from rag.tools.base import ToolResult
from rag.tools.figures import for_period
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote
from rag.tools.quotes.units import lists, mail, named, threads
from rag.tools.quotes.units.showing import Opened, likeliest_first
from rag.tools.quotes.units.widening import widen
from storage.records import by_id, readable, selection

MOST_OPENED = 12  # documents
LONGEST_NAMED, LONGEST_TITLED = 12_000, 3500  # characters

_EACH = re.compile(r"\b(?:each|every|all|both|them|these)\b", re.IGNORECASE)

Finder = Callable[[Opened], Iterator[named.Part]]

_slides = selection(lambda record: is_of_kind(record.found_about, record.corrections, "slides"))
_timed = selection(lambda record: record.seconds)


def asked_unit(asked: Asked) -> ToolResult | None:
    context, question = asked.context, asked.question
    scope = readable(context.scope)
    documents = {each.record.id: each for each in likeliest_first(asked, scope, MOST_OPENED + 1)}
    if not documents or (len(documents) > 1 and _is_about_several(asked)):
        return None
    if result := mail.asked_mail(asked):
        return result
    likely = list(documents.values())[:MOST_OPENED]
    if "slide" in question.lower():
        likely = likeliest_first(asked, _slides(scope), MOST_OPENED)[:MOST_OPENED] or likely
    if result := _shown(asked, likely, partial(named.numbered, question), LONGEST_NAMED):
        return result
    timed = likeliest_first(asked, _timed(scope), MOST_OPENED)[:MOST_OPENED]
    if result := _shown(asked, timed, partial(named.spoken, question), LONGEST_NAMED):
        return result
    if written := named.numbered_in(question):
        is_bare = any(not named.rest_of(question, each, *written) for each in likely)
        return asked.unsure(asked.hits[:3], f"I found no {' or '.join(written)}.") if is_bare else None
    reports = [documents[x.id] for x in for_period(context, [each.record for each in likely], question)]
    wants_all = lists.wants_all(question)
    result = (
        _shown(asked, reports, partial(named.statements, question), LONGEST_NAMED)
        or _shown(asked, likely, partial(named.authors, question), LONGEST_TITLED)
        or _shown(asked, likely[:1], partial(named.titled, question, wants_all=wants_all), LONGEST_TITLED)
    )
    if not result and wants_all and (found := lists.best_list(asked, documents)):
        return asked.answered([quote for span in found[1] for quote in found[0].quotes(span)])
    return result or threads.latest_word(asked, next(iter(documents.values())))


def widened(asked: Asked, quote: Quote) -> list[Quote]:
    """A sentence that answers, with what it cannot be understood without."""
    source = quote.source
    record = by_id(asked.context.scope).get(source.document_id)
    if quote.said or not record:
        return [quote]
    document, shift = Opened(asked, record), source.end - len(source.text)
    span = quote.start + shift, quote.end + shift
    if document.lines.text[span[0] : span[1]] != quote.raw:  # a table's repeated header, or a huge sheet
        return [quote]
    spans = [document.shortened(each, LONGEST_TITLED) for each in widen(document.lines, span)]
    quotes = [each for span in spans for each in document.quotes(span)] or [quote]
    return [*threads.later_word(asked, document, span), *mail.signed(document, quotes)]


def _is_about_several(asked: Asked) -> bool:
    is_spread = len({hit.document_id for hit in asked.hits}) > 1 or bool(_EACH.search(asked.question))
    return is_spread and asked.context.kit.intents.of(asked.question).reach == "across"


def _shown(asked: Asked, documents: Sequence[Opened], find: Finder, longest: int) -> ToolResult | None:
    """From the first document that has such parts."""
    holders = [(document, parts) for document in documents if (parts := list(find(document)))]
    if not holders:
        return None
    lacking, holders = holders[0][1][0].name, [x for x in holders if all(part.spans for part in x[1])]
    if not holders:
        return asked.absent(f"I found no {lacking}.")
    (document, parts), quotes, notices = holders[0], [], []
    for part in parts:
        spans = _fitted(document, part.spans, longest // len(parts))
        quotes += [quote for span in spans for quote in document.quotes(span)]
        if spans != list(part.spans):
            notices.append(f"Only the beginning of {part.name} is shown. Open its source to read on.")
    if len(holders) > 1:
        notices.append(f"Other documents have {parts[0].name} too. Name or tick the one that you mean.")
    return asked.answered(quotes, None, *notices)


def _fitted(document: Opened, spans: Sequence[Span], longest: int) -> list[Span]:
    return [document.shortened(span, longest) for span in spans]
