"""Ranks passages for a question: hybrid search, reranking, and whether the best bear on it at all."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryMode

from rag.models.encoders.embedder import Embedder
from rag.models.encoders.reranker import Reranker
from rag.retrieval.merging import Hit, joined, without_repeats
from rag.retrieval.naming import find_named, heading_match, named_pages
from rag.retrieval.queries import Queries
from rag.text.keywords import query_terms, terms
from rag.text.language import FOREIGN_WORDS, IDEOGRAPH, is_english
from rag.text.words import FUNCTION_WORDS, tokens
from storage.index.base import PassageIndex, passage_id
from storage.passages import PassageRecord, PassageStore

DEPTH = 50

CANDIDATES = 12  # what the cross-encoder reads
# Against a first-stage score from 0 to 1:
RERANK_WEIGHT = 0.1  # of a logit
HEADING_WEIGHT = 0.6
PAGE_WEIGHT = 3.0  # more than the cross-encoder can make up
LANGUAGE_SAMPLE = 3

Scorer = Callable[[str, Sequence[str]], list[float]]
Stages = dict[int, tuple[PassageRecord, dict[str, int | None]]]  # by id: a passage, and its rank in each

# Weights beside the best cosine, which has 1.
LOGIT, COVERAGE, POINTS_AT_DOCUMENT, ABSENT_NAME = 0.02, 0.2, 0.15, -0.1
ENOUGH = 0.26
CERTAIN = 1.0  # a passage holds all the words, or is what the question names
# Where no model knows the language. Pairs of ideographs often straddle two words, and so match less.
ENOUGH_WORDS, ENOUGH_PAIRS = 0.3, 0.2

_THE_DOCUMENT = re.compile(
    r"\b(?:the|this|these|my|our) (?:document|file|text|contract|agreement|report|paper|article|manual"
    r"|policy|letter|presentation|slide|book|study)s?\b",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"\b(?:it|its|this|they|their|he|she)\b", re.IGNORECASE)
_NAME = re.compile(r"(?<![.?!] )(?<!^)\b[A-Z][a-z]{2,}")


class HybridRetriever(BaseRetriever):
    """Its nodes carry ids and scores only: the text is in the catalog.

    Without an embedder it searches by keyword alone. A node has its `cosine` and its
    `ranks` by keyword and by meaning, each None where that search did not find it.
    """

    def __init__(
        self,
        index: PassageIndex,
        embedder: Embedder | None,
        content_ids: Iterable[int],
        depth: int = DEPTH,
        keywords: bool = True,
    ) -> None:
        super().__init__(callback_manager=CallbackManager())
        self._index = index
        self._embedder = embedder
        self._scope = [str(content_id) for content_id in content_ids]
        self._depth = depth
        self._keywords = keywords

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        text = query_bundle.query_str
        by_words = self._search(mode=VectorStoreQueryMode.SPARSE, query_str=text) if self._keywords else {}
        cosines = {}
        if self._embedder:
            cosines = self._search(query_embedding=self._embedder.embed_queries([text])[0].tolist())
        # Scores keep how far ahead a hit is, which ranks lose: this found more than reciprocal rank fusion.
        fused: dict[str, float] = defaultdict(float)
        for scores in (by_words, cosines):
            if scores:
                is_complete = scores is by_words and len(scores) < self._depth  # all others scored 0
                floor = 0 if is_complete else min(scores.values())
                spread = max(scores.values()) - floor
                for node_id, score in scores.items():
                    fused[node_id] += (score - floor) / spread if spread else 1
        ranks = [{key: rank for rank, key in enumerate(found, start=1)} for found in (by_words, cosines)]
        return [
            NodeWithScore(
                node=TextNode(
                    id_=key, metadata={"cosine": cosines.get(key), "ranks": [each.get(key) for each in ranks]}
                ),
                score=score,
            )
            for key, score in sorted(fused.items(), key=lambda item: (-item[1], item[0]))
        ]

    def _search(self, **query: Any) -> dict[str, float]:
        result = self._index.query(
            VectorStoreQuery(doc_ids=self._scope, similarity_top_k=self._depth, **query)
        )
        return dict(zip(result.ids or [], result.similarities or [], strict=True))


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
    strength: float  # how plainly the best passages bear on the question
    english: bool
    stages: Stages = field(default_factory=dict)
    best_logit: float | None = None  # the cross-encoder's, if it read them

    @property
    def relevant(self) -> bool:
        return self.strength >= ENOUGH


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
        bearing = CERTAIN if on_pages else strength(queries.whole, texts, cosine, logit)
        hits = joined(hits, size, room) if parts.tidy else hits[:size]
        return Ranking(hits, bearing, english, stages, logit)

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


def strength(question: str, texts: Sequence[str], cosine: float | None, logit: float | None) -> float:
    """`texts` are the best passages; `cosine` and `logit` the best scores, of the models that ran."""
    if not texts:
        return 0.0
    held = [set(terms(text)) for text in texts]
    share = max(_shares(question, held))
    if share == 1:
        return CERTAIN
    if cosine is None:
        return ENOUGH * (share / (ENOUGH_PAIRS if IDEOGRAPH.search(question) else ENOUGH_WORDS))
    known = set().union(*held)
    names = [name for name in _NAME.findall(question) if name.lower() not in FUNCTION_WORDS]
    if _PRONOUN.search(question) and len(terms(question)) <= 2:
        return cosine + POINTS_AT_DOCUMENT  # "How hot is it?" gives the cross-encoder nothing to go on
    return (
        cosine
        + LOGIT * (logit or 0)
        + COVERAGE * share
        + POINTS_AT_DOCUMENT * bool(_THE_DOCUMENT.search(question))
        + ABSENT_NAME * any(known.isdisjoint(query_terms(name)) for name in names)
    )


def _shares(question: str, held: Sequence[set[str]]) -> list[float]:
    """How much of the question's words each passage holds. Long words say more, and count more."""
    empty = FUNCTION_WORDS if is_english(question) is not False else FOREIGN_WORDS
    words = {word: query_terms(word) for word in tokens(question) if word not in empty}
    total = sum(map(len, words))
    if not total:
        return [1.0]  # "What is this?" asks about whatever there is
    return [
        sum(len(word) for word, stems in words.items() if not found.isdisjoint(stems)) / total
        for found in held
    ]
