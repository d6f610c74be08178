"""Puts the multilingual embedder's cosines on the scales of the English models."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from rag.library.ingestion.second_vectors import SecondVectors
from rag.models.encoders.embedder import Embedder
from rag.text.language import FOREIGN_WORDS
from storage.index.base import node_id, passage_id

SECOND_OFFSET = 0.1  # its cosines run higher than the English embedder's
LEAST_SPREAD = 0.4  # of cosines: among passages that are all alike, a shared number must still decide
LEAST_WORDS = 0.15  # the keywords' least weight, of 2; the meaning gets the rest
LOGIT_SLOPE, LOGIT_ZERO = 25, 0.4  # make a cosine stand in for the cross-encoder, which reads only English
USUAL_CHANCE, DEVIATION = 0.22, 0.09  # of cosines with sentences that have nothing to do with a question
SAME_LANGUAGE = 0.5  # a passage that holds this share of a question's words is in its language


@dataclass(frozen=True)
class Bridge:
    """The multilingual embedder's part in a search: the foreign passages, or for a foreign question all."""

    vectors: SecondVectors
    english: bool  # the question
    words_weight: float

    def carries(self, passage: int) -> bool:
        return not self.english or passage in self.vectors.foreign

    def beyond_chance(self, cosine: float) -> float:
        """Among many sentences, one is close to any question."""
        return cosine + USUAL_CHANCE - DEVIATION * math.sqrt(2 * math.log(max(self.vectors.size, 10)))

    def keywords(self, text: str) -> str:
        """Where languages are mixed, "der" is rare, and would find whatever is German."""
        return (
            text
            if self.english
            else " ".join(w for w in text.split() if w.lower().lstrip("¿") not in FOREIGN_WORDS)
        )

    def cosines(
        self, text: str, contents: Collection[int], depth: int, by_words: Iterable[str]
    ) -> dict[str, float]:
        """Also of what the keywords found, which would else lose to any passage that is a little nearer."""
        nearest = self.vectors.nearest(text, contents, self.english, depth, set(map(passage_id, by_words)))
        return {node_id(key): cosine - SECOND_OFFSET for key, cosine in nearest.items()}


def as_logit(cosine: float) -> float:
    return LOGIT_SLOPE * (cosine - LOGIT_ZERO)


def fit(embedder: Embedder, query: str, texts: Sequence[str]) -> list[float]:
    """In place of the cross-encoder's logits."""
    vectors = embedder.embed_queries([query, *texts])
    return [as_logit(float(cosine) - SECOND_OFFSET) for cosine in vectors[1:] @ vectors[0]]
