"""Ranks the passages of some documents for a question."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from rag.encoders.embedder import Embedder
from rag.encoders.reranker import Reranker
from rag.language import is_english
from rag.retrieval import relevance
from rag.retrieval.hybrid import DEPTH, HybridRetriever
from rag.retrieval.keywords import terms
from rag.retrieval.naming import find_named
from rag.retrieval.queries import Queries
from rag.retrieval.tidying import Hit, joined, without_repeats
from storage.index.base import PassageIndex, passage_id
from storage.passages import PassageStore

CANDIDATES = 12  # what the cross-encoder reads
RERANK_WEIGHT = 0.1  # of a logit, against a first-stage score from 0 to 1
LANGUAGE_SAMPLE = 3

Scorer = Callable[[str, Sequence[str]], list[float]]


@dataclass(frozen=True)
class Parts:
    """Search modes and benchmarks switch parts off."""

    keywords: bool = True
    dense: bool = True
    naming: bool = True
    rerank: bool = True
    tidy: bool = True


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    relevant: bool
    english: bool


class Ranker:
    def __init__(
        self,
        index: PassageIndex,
        passages: PassageStore,
        embedder: Embedder,
        reranker: Reranker | None,
        parts: Parts,
    ) -> None:
        self._index = index
        self._passages = passages
        self._embedder = embedder
        self._reranker = reranker
        self._parts = parts

    def rank(self, queries: Queries, names: Mapping[int, str], size: int, room: int) -> Ranking:
        """`names` holds a name for each content that is searched. `room` is in characters."""
        english = self._is_english(queries.whole, names)
        # An English-only model's ranking of another language is noise, and would drown the keywords'.
        dense = self._parts.dense and (english or not self._embedder.english_only or not self._parts.keywords)
        searches: list[tuple[str, float, Collection[int]]] = [
            (text, weight, names.keys()) for text, weight in queries.weighted
        ]
        named = find_named(queries.whole, names) if self._parts.naming else None
        if named:
            searches.append((named.rest if terms(named.rest) else queries.whole, 1.0, named.contents))
        scores, cosine = self._first_stage(searches, dense, max(DEPTH, size))
        ids = sorted(scores, key=lambda key: -scores[key])[: max(CANDIDATES, size) + size]
        found = self._passages.by_id(ids)
        hits = [(found[key], scores[key]) for key in ids if key in found]
        if self._parts.tidy:
            hits = without_repeats(hits)
        logit = None
        if hits and self._reranker and self._parts.rerank and (english or not self._reranker.english_only):
            hits, logit = self._reranked(self._reranker, queries.whole, hits)
        places = joined(hits, size, room) if self._parts.tidy else hits[:size]
        texts = [
            f"{names[passage.content_id]} {passage.context}{passage.text}" for passage, _ in hits[:CANDIDATES]
        ]
        return Ranking(places, relevance.is_relevant(queries.whole, texts, cosine, logit), english)

    def _first_stage(
        self, searches: Sequence[tuple[str, float, Collection[int]]], dense: bool, depth: int
    ) -> tuple[dict[int, float], float | None]:
        """Scores of at most 1 by passage id, and the best cosine of the first search."""
        scores: dict[int, float] = defaultdict(float)
        cosines = []
        for place, (text, weight, contents) in enumerate(searches):
            embedder = self._embedder if dense else None
            for hit in HybridRetriever(self._index, embedder, contents, depth, self._parts.keywords).retrieve(
                text
            ):
                scores[passage_id(hit.node_id)] += weight * hit.get_score()
                if place == 0 and hit.metadata["cosine"] is not None:
                    cosines.append(hit.metadata["cosine"])
        best = max(scores.values(), default=0) or 1
        return {key: score / best for key, score in scores.items()}, max(cosines, default=None)

    def _reranked(self, reranker: Reranker, query: str, hits: Sequence[Hit]) -> tuple[list[Hit], float]:
        """Blended, since the cross-encoder's order alone loses ground on contracts. Also its best logit."""
        logits = reranker.score(query, [passage.context + passage.text for passage, _ in hits[:CANDIDATES]])
        lowest = min(logits)  # so that what it has not read stays behind what it has
        gains = [RERANK_WEIGHT * (logit - lowest) for logit in logits] + [0.0] * len(hits)
        blended = [(passage, score + gain) for (passage, score), gain in zip(hits, gains, strict=False)]
        return sorted(blended, key=lambda hit: -hit[1]), max(logits)

    def _is_english(self, query: str, contents: Collection[int]) -> bool:
        """A question too short to tell is in the language of the passages that hold its words."""
        if (known := is_english(query)) is not None:
            return known
        hits = HybridRetriever(self._index, None, contents, LANGUAGE_SAMPLE).retrieve(query)
        found = self._passages.by_id([passage_id(hit.node_id) for hit in hits])
        return is_english(" ".join(passage.text for passage in found.values())) is not False
