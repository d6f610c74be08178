"""Answers without a language model: the sentences from the sources that best fit the question."""

from collections.abc import Sequence

from rag.encoders.loader import Encoders
from rag.sentences import sentence_spans
from rag.types import Source

NOTICE = "These are quotes from your documents. No language model wrote them."
MOST_SENTENCES = 3


def best_quotes(question: str, sources: Sequence[Source], encoders: Encoders) -> list[str]:
    candidates = {
        source.text[start:end]: source.n
        for source in reversed(sources)
        for start, end in sentence_spans(source.text)
    }
    vectors = encoders.embedder().embed_queries([question, *candidates])
    ranked = sorted(zip(vectors[1:] @ vectors[0], candidates, strict=True), reverse=True)
    return [f"{text} [{candidates[text]}]\n\n" for _, text in ranked[:MOST_SENTENCES]]
