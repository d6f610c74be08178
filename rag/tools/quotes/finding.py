"""The sentence of one document that answers a question, and the value in it."""

from dataclasses import replace

from rag.errors import Unavailable
from rag.text.keywords import terms
from rag.tools.base import ToolContext
from rag.tools.quotes.clauses import sentences_of, with_its_list
from rag.tools.quotes.quote import Quote
from rag.tools.search import find
from storage.documents import DocumentRecord

PASSAGES = 3
MOST_SCORED = 6  # of their sentences, by the cross-encoder
SURE_MARGIN = 2.0  # of the reader
LONGEST_VALUE = 100  # characters


def value_in(context: ToolContext, record: DocumentRecord, question: str) -> tuple[Quote, str] | None:
    """The quote's source is not numbered yet."""
    context = replace(context, scope=[record], focus=(), ticked=(), named_as=())
    quote = _searched(context, question)
    try:
        reader = context.kit.encoders.reader()
    except Unavailable:
        return None
    if reader is None or quote is None or quote.said:
        return None
    (span,) = reader.read(question, [quote.raw])
    value = " ".join(quote.raw[span.start : span.end].split()).strip(" ,.;")
    is_new = set(terms(value)) - set(terms(question))
    return (quote, value) if span.margin >= SURE_MARGIN and len(value) <= LONGEST_VALUE and is_new else None


def _searched(context: ToolContext, question: str) -> Quote | None:
    """A sentence must have all of the question's words, or convince the cross-encoder."""
    found, wanted = find(context, question, PASSAGES), set(terms(question))

    def share(quote: Quote) -> float:
        held = terms(f"{quote.source.section[-60:]} {quote.text}")
        return len(wanted.intersection(held)) / max(len(wanted), 1)

    likely = sorted(
        sentences_of(found.passages), key=lambda x: (share(x), len(wanted & set(terms(x.text)))), reverse=True
    )[:MOST_SCORED]
    if found.scorer and likely:
        scores = found.scorer(question, [each.text for each in likely])
    else:
        scores = [share(each) - 0.5 for each in likely]
    fitting = [(score, x) for score, x in zip(scores, likely, strict=True) if score >= 0 or share(x) == 1]
    return with_its_list(max(fitting, key=lambda pair: pair[0])[1]) if fitting else None
