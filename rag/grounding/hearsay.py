"""A saved answer may be cited, and confirms nothing."""

from collections.abc import Iterable, Sequence

from rag.types import Sentence, Source

HEARSAY = "Only a saved answer says this, and that is not evidence."


def discount(sentences: Iterable[Sentence], sources: Sequence[Source]) -> None:
    """For what the checker has not read: a quote, or a result that was computed."""
    written = {source.n for source in sources if source.model_written}
    for each in sentences if written else ():
        grounds = {evidence.n for evidence in each.evidence} or set(each.citations)
        if each.verdict == "supported" and grounds & written:
            each.verdict, each.score, each.reason, each.is_quote = "unsupported", 0.0, HEARSAY, False
