"""Quotes as the text of an answer."""

from collections.abc import Sequence

from rag.grounding.citations import NOT_ASKED, Grounded
from rag.grounding.tally import ONLY_QUOTES
from rag.text.markdown import escape
from rag.tools.quotes.quote import Quote
from rag.types import Evidence, Sentence

NOTICE = ONLY_QUOTES


def as_answer(
    quotes: Sequence[Quote], verify: bool = True, value: str | None = None, named: bool = True
) -> Grounded:
    """The value, then each quote under its document's name. A quote is its own evidence."""
    text, sentences, above = f"**{escape(value)}**\n\n" if value else "", [], None
    for quote in quotes:
        if named and quote.source.document_id != above:
            text += f"From {escape(quote.source.document)}:\n\n"
        start, above = len(text), quote.source.document_id
        shown = quote.markdown or escape(quote.text)
        # A mark after a table's last bar would be dropped as a surplus cell.
        text += shown + ("\n\n" if shown.endswith(("|", "```")) else " ") + f"[{quote.source.n}]"
        sentences.append(
            Sentence(
                text=quote.text,
                citations=[quote.source.n],
                verdict="supported" if verify else "unchecked",
                is_quote=True,
                score=1.0 if verify else None,
                reason=None if verify else NOT_ASKED,
                evidence=[Evidence(n=quote.source.n, start=quote.start, end=quote.end, text=quote.raw)],
                start=start,
                end=len(text),
            )
        )
        text += "\n\n"
    return Grounded(text.rstrip(), sentences)
