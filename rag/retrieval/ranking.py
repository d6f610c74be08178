"""Ranks the passages of some documents for a question."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rag.models.encoders.embedder import Embedder
from rag.models.encoders.reranker import Reranker
from rag.retrieval import relevance
from rag.retrieval.hybrid import DEPTH, HybridRetriever
from rag.retrieval.naming import find_named, heading_match, named_pages
from rag.retrieval.queries import Queries
from rag.retrieval.tidying import Hit, joined, without_repeats
from rag.text.keywords import terms
from rag.text.language import is_english
from storage.index.base import PassageIndex, passage_id
from storage.passages import PassageRecord, PassageStore

CANDIDATES = 12  # what the cross-encoder reads
# Against a first-stage score from 0 to 1:
RERANK_WEIGHT = 0.1  # of a logit
HEADING_WEIGHT = 0.4
PAGE_WEIGHT = 3.0  # more than the cross-encoder can make up
LANGUAGE_SAMPLE = 3

Scorer = Callable[[str, Sequence[str]], list[float]]
Stages = dict[int, tuple[PassageRecord, dict[str, int | None]]]  # by id: a passage, and its rank in each


@dataclass(frozen=True)
class Parts:
    """Search modes and benchmarks switch parts off."""

    keywords: bool = True
    dense: bool = True
    naming: bool = True
    headings: bool = True
    rerank: bool = True
    tidy: bool = True


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    relevant: bool
    english: bool
    stages: Stages = field(default_factory=dict)


class Ranker:
    def __init__(
        self,
        index: PassageIndex,
        passages: PassageStore,
        embedder: Embedder,
        reranker: Reranker | None,
        names: Mapping[int, str],
    ) -> None:
        """`names` holds a name for each content that is searched."""
        self._index = index
        self._passages = passages
        self._embedder = embedder
        self._reranker = reranker
        self._names = names

    def rank(self, queries: Queries, size: int, room: int, parts: Parts) -> Ranking:
        """`room` is in characters."""
        english = self._is_english(queries.whole)
        # An English-only model's ranking of another language is noise, and would drown the keywords'.
        dense = parts.dense and (english or not self._embedder.english_only or not parts.keywords)
        scores, first = self._first_stage(queries, dense, max(DEPTH, size), parts)
        found = self._passages.by_id(list(scores))
        on_pages = self._on_pages(named_pages(queries.own), scores, found) if parts.naming else {}
        found |= on_pages
        scores |= {key: scores.get(key, 0) + PAGE_WEIGHT for key in on_pages}
        if parts.headings:
            match = heading_match(queries.whole)
            scores = {key: scores[key] + HEADING_WEIGHT * match(each.section) for key, each in found.items()}
        hits = sorted(
            ((each, scores[key]) for key, each in found.items()), key=lambda hit: (-hit[1], hit[0].id)
        )
        hits = hits[: max(CANDIDATES, size) + size]
        stages: Stages = {}
        for rank, (passage, _) in enumerate(hits, start=1):
            keywords, meaning = first[passage.id]["ranks"] if passage.id in first else (None, None)
            stages[passage.id] = passage, {"keywords": keywords, "meaning": meaning, "fused": rank}
        if parts.tidy:
            hits = without_repeats(hits)
        logit = None
        if hits and self._reranker and parts.rerank and (english or not self._reranker.english_only):
            hits, logit = _reranked(self._reranker, queries.whole, hits)
            for rank, (passage, _) in enumerate(hits, start=1):
                stages[passage.id][1]["reranked"] = rank
        texts = [f"{self._names[each.content_id]} {each.context}{each.text}" for each, _ in hits[:CANDIDATES]]
        cosine = max((each["cosine"] for each in first.values() if each["cosine"] is not None), default=None)
        relevant = bool(on_pages) or relevance.is_relevant(queries.whole, texts, cosine, logit)
        return Ranking(joined(hits, size, room) if parts.tidy else hits[:size], relevant, english, stages)

    def by_words(self, words: str, count: int) -> list[PassageRecord]:
        ids = [
            passage_id(hit.node_id)
            for hit in HybridRetriever(self._index, None, self._names, count).retrieve(words)
        ]
        found = self._passages.by_id(ids)
        return [found[key] for key in ids if key in found]

    def _on_pages(
        self, pages: set[int], scores: Mapping[int, float], found: Mapping[int, PassageRecord]
    ) -> dict[int, PassageRecord]:
        """The passages on these pages of the likeliest document."""
        if not (pages and found):
            return {}
        passages = self._passages.of_content(found[max(found, key=lambda key: scores[key])].content_id)
        wanted = {*pages, *passages[-1].pages} if passages and -1 in pages else pages
        return {passage.id: passage for passage in passages if wanted.intersection(passage.pages)}

    def _first_stage(
        self, queries: Queries, dense: bool, depth: int, parts: Parts
    ) -> tuple[dict[int, float], dict[int, dict[str, Any]]]:
        """By passage id: scores of at most 1, and what the search for the question itself says of it."""
        searches: list[tuple[str, float, Collection[int]]] = [
            (text, weight, self._names) for text, weight in queries.weighted
        ]
        if parts.naming and (named := find_named(queries.whole, self._names)):
            searches.append((named.rest if terms(named.rest) else queries.whole, 1.0, named.contents))
        scores: dict[int, float] = defaultdict(float)
        first = {}
        for place, (text, weight, contents) in enumerate(searches):
            retriever = HybridRetriever(
                self._index, self._embedder if dense else None, contents, depth, parts.keywords
            )
            for hit in retriever.retrieve(text):
                scores[passage_id(hit.node_id)] += weight * hit.get_score()
                if place == 0:
                    first[passage_id(hit.node_id)] = hit.metadata
        best = max(scores.values(), default=0) or 1
        return {key: score / best for key, score in scores.items()}, first

    def _is_english(self, query: str) -> bool:
        """A question too short to tell is in the language of the passages that hold its words."""
        if (known := is_english(query)) is not None:
            return known
        return is_english(" ".join(each.text for each in self.by_words(query, LANGUAGE_SAMPLE))) is not False


def _reranked(reranker: Reranker, query: str, hits: Sequence[Hit]) -> tuple[list[Hit], float]:
    """Blended, since the cross-encoder's order alone loses ground on contracts. Also its best logit."""
    logits = reranker.score(query, [passage.context + passage.text for passage, _ in hits[:CANDIDATES]])
    lowest = min(logits)  # so that what it has not read stays behind what it has
    gains = [RERANK_WEIGHT * (logit - lowest) for logit in logits] + [0.0] * len(hits)
    blended = [(passage, score + gain) for (passage, score), gain in zip(hits, gains, strict=False)]
    return sorted(blended, key=lambda hit: -hit[1]), max(logits)
