"""Ranks passages for a question: hybrid search, reranking, and whether the best bear on it at all."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.callbacks import CallbackManager
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode
from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryMode

from rag.library.ingestion.second_vectors import SecondVectors
from rag.models.encoders.embedder import Embedder
from rag.models.encoders.reranker import Reranker
from rag.retrieval.across import LEAST_SPREAD, LEAST_WORDS, SAME_LANGUAGE, Bridge, as_logit
from rag.retrieval.merging import Hit, joined, without_repeats
from rag.retrieval.naming import Names, find_named, heading_match, named_pages
from rag.retrieval.queries import Queries
from rag.text.keywords import query_terms, terms
from rag.text.language import FOREIGN_WORDS, IDEOGRAPH, asks_in_english, is_english, is_plainly_foreign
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
WORDS_BESIDE_MEANING = 0.6  # where the multilingual embedder does, it takes more words to overrule it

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
        content_ids: Collection[int],
        depth: int = DEPTH,
        keywords: bool = True,
        bridge: Bridge | None = None,
        doc_ids: list[str] | None = None,
    ) -> None:
        """`doc_ids` are the contents' ids as text, if the caller has them so."""
        super().__init__(callback_manager=CallbackManager())
        self._index = index
        self._embedder = embedder
        self._contents = content_ids
        self._scope = doc_ids or list(map(str, content_ids))
        self._bridge = bridge
        self._depth = depth
        self._keywords = keywords

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        text = query_bundle.query_str
        words = self._bridge.keywords(text) if self._bridge else text
        by_words = self._search(mode=VectorStoreQueryMode.SPARSE, query_str=words) if self._keywords else {}
        cosines = {}
        if self._embedder:
            cosines = self._search(query_embedding=self._embedder.embed_queries([text])[0].tolist())
        if bridge := self._bridge:
            cosines = {key: cosine for key, cosine in cosines.items() if not bridge.carries(passage_id(key))}
            cosines |= bridge.cosines(text, self._contents, self._depth, by_words)
            ranked = enumerate(sorted(cosines, key=lambda key: -cosines[key]))
            cosines = {key: cosines[key] for place, key in ranked if place < self._depth or key in by_words}
        # Scores keep how far ahead a hit is, which ranks lose: this found more than reciprocal rank fusion.
        fused: dict[str, float] = defaultdict(float)
        for scores in (by_words, cosines):
            if scores:
                is_complete = scores is by_words and len(scores) < self._depth  # all others scored 0
                floor = 0 if is_complete else min(scores.values())
                if bridge and scores is cosines:
                    floor = min(floor, max(scores.values()) - LEAST_SPREAD)
                spread = max(scores.values()) - floor
                for key, score in scores.items():
                    weight = bridge.words_weight if bridge and bridge.carries(passage_id(key)) else 1
                    weight = weight if scores is by_words else 2 - weight
                    fused[key] += weight * ((score - floor) / spread if spread else 1)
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
        return _scores(self._index, self._scope, self._depth, **query)

    def _handle_recursive_retrieval(
        self, query_bundle: QueryBundle, nodes: list[NodeWithScore]
    ) -> list[NodeWithScore]:
        return nodes  # none of them stands for another retriever, and looking takes as long as a search


def holding(index: PassageIndex, doc_ids: list[str], word: str, most: int) -> set[int]:
    """The ids of the passages that have this word."""
    return set(
        map(passage_id, _scores(index, doc_ids, most, mode=VectorStoreQueryMode.SPARSE, query_str=word))
    )


def _scores(index: PassageIndex, doc_ids: list[str], depth: int, **query: Any) -> dict[str, float]:
    result = index.query(VectorStoreQuery(doc_ids=doc_ids, similarity_top_k=depth, **query))
    return dict(zip(result.ids or [], result.similarities or [], strict=True))


@dataclass(frozen=True)
class Parts:
    """Search modes and benchmarks switch parts off."""

    keywords: bool = True
    dense: bool = True
    naming: bool = True
    glossary: bool = True
    headings: bool = True
    rerank: bool = True
    tidy: bool = True
    strength: bool = True  # off for a caller that takes only the passages; it changes none of them


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    strength: float  # how plainly the best passages bear on the question
    english: bool
    stages: Stages = field(default_factory=dict)
    best_logit: float | None = None  # the cross-encoder's, if it read them
    across: bool = False  # whether the best passage is in another language than the question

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
        names: Names,
        doc_ids: list[str],
        second: SecondVectors | None = None,
    ) -> None:
        """`names` holds a name for each content that is searched, and `doc_ids` their ids as text."""
        self._index = index
        self._passages = passages
        self._embedder = embedder
        self._reranker = reranker
        self._names = names
        self._doc_ids = doc_ids
        self._second = second

    def rank(self, queries: Queries, size: int, room: int, parts: Parts) -> Ranking:
        """`room` is in characters."""
        english = self._is_english(queries)
        bridge = self._bridge(queries, english) if parts.dense else None
        # An English-only model's ranking of another language is noise, and would drown the keywords'.
        dense = parts.dense and (english or not self._embedder.english_only or not (parts.keywords or bridge))
        scores, first = self._first_stage(queries, dense, bridge, max(DEPTH, size), parts)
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
        carried = {key for key in found if bridge and bridge.carries(key)}
        cosines = {key: each["cosine"] for key, each in first.items() if each["cosine"] is not None}
        cosine = max((cosines[key] for key in cosines.keys() - carried), default=None)
        across = max((cosines[key] for key in cosines.keys() & carried), default=None)
        logit = None
        if hits and self._reranker and parts.rerank and (english or not self._reranker.english_only):
            unread = dict.fromkeys(carried if self._reranker.english_only else (), as_logit(across or 0))
            hits, logit = _reranked(self._reranker, queries.whole, hits, unread)
            for rank, (passage, _) in enumerate(hits, start=1):
                stages[passage.id][1]["reranked"] = rank
        texts = [
            f"{self._names.items[each.content_id]} {each.context}{each.text}" for each, _ in hits[:CANDIDATES]
        ]
        if bridge and across is not None:
            across = bridge.beyond_chance(across)
        judged = texts if parts.strength else []
        bearing = CERTAIN if on_pages else strength(queries.whole, judged, cosine, logit, across)
        is_across = bool(hits) and hits[0][0].id in carried
        is_across = is_across and (english or _share(queries.whole, texts[:1]) < SAME_LANGUAGE)
        hits = joined(hits, size, room) if parts.tidy else hits[:size]
        return Ranking(hits, bearing, english, stages, logit, is_across)

    def is_foreign(self, queries: Queries, has_foreign: bool) -> bool:
        """Whether English passages need second vectors for it. Not for a foreign phrase that they hold."""
        if has_foreign:
            return not self._is_english(queries)
        return any(
            asks_in_english(text) is False and self._held(text) < 1 and is_plainly_foreign(text)
            for text in {queries.own, queries.whole}
        )

    def by_words(self, words: str, count: int) -> list[PassageRecord]:
        scores = _scores(self._index, self._doc_ids, count, mode=VectorStoreQueryMode.SPARSE, query_str=words)
        ids = [passage_id(key) for key in sorted(scores, key=lambda key: (-scores[key], key))]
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
        self, queries: Queries, dense: bool, bridge: Bridge | None, depth: int, parts: Parts
    ) -> tuple[dict[int, float], dict[int, dict[str, Any]]]:
        """By passage id: scores of at most 1, and what the search for the question itself says of it."""
        searches: list[tuple[str, float, Collection[int], list[str] | None]] = [
            (text, weight, self._names.items, self._doc_ids) for text, weight in queries.weighted
        ]
        if parts.naming and (named := find_named(queries.whole, self._names)):
            searches.append((named.rest if terms(named.rest) else queries.whole, 1.0, named.contents, None))
        scores: dict[int, float] = defaultdict(float)
        first = {}
        for place, (text, weight, contents, doc_ids) in enumerate(searches):
            retriever = HybridRetriever(
                self._index,
                self._embedder if dense else None,
                contents,
                depth,
                parts.keywords,
                bridge,
                doc_ids,
            )
            for hit in retriever.retrieve(text):
                key = passage_id(hit.node_id)
                scores[key] += weight * hit.get_score()
                if place == 0:
                    first[key] = hit.metadata
        best = max(scores.values(), default=0) or 1
        return {key: score / best for key, score in scores.items()}, first

    def _is_english(self, queries: Queries) -> bool:
        """A question too short to tell is in the language of the passages that hold its words."""
        if (
            known := asks_in_english(queries.own) is not False and asks_in_english(queries.whole)
        ) is not None:
            return known
        sample = self.by_words(queries.whole, LANGUAGE_SAMPLE)
        return is_english(" ".join(each.text for each in sample)) is not False

    def _bridge(self, queries: Queries, english: bool) -> Bridge | None:
        """The words that another language shares with a question are mostly chance, unless they are many."""
        if not self._second or (english and not self._second.foreign):
            return None
        weight = max(LEAST_WORDS, min(self._held(queries.whole) / SAME_LANGUAGE, 1) ** 2)
        return Bridge(self._second, english, weight)

    def _held(self, question: str) -> float:
        sample = self.by_words(question, LANGUAGE_SAMPLE)
        return _share(question, [each.context + each.text for each in sample])


def _reranked(
    reranker: Reranker, query: str, hits: Sequence[Hit], unread: Mapping[int, float]
) -> tuple[list[Hit], float | None]:
    """Blended, since the cross-encoder's order alone loses ground on contracts. Also its best logit.

    `unread` has a logit for each passage that it cannot read.
    """
    read = {each.id: each.context + each.text for each, _ in hits[:CANDIDATES] if each.id not in unread}
    own = dict(zip(read, reranker.score(query, list(read.values())), strict=True))
    logits = [own[each.id] if each.id in own else unread[each.id] for each, _ in hits[:CANDIDATES]]
    lowest = min(logits)  # so that what it has not read stays behind what it has
    gains = [RERANK_WEIGHT * (logit - lowest) for logit in logits] + [0.0] * len(hits)
    blended = [(passage, score + gain) for (passage, score), gain in zip(hits, gains, strict=False)]
    return sorted(blended, key=lambda hit: -hit[1]), max(own.values(), default=None)


def strength(
    question: str,
    texts: Sequence[str],
    cosine: float | None,
    logit: float | None,
    across: float | None = None,
) -> float:
    """`texts` are the best passages, and the rest the best scores of the models that ran.

    `across` is the multilingual embedder's cosine.
    """
    if not texts:
        return 0.0
    held = [set(terms(text)) for text in texts]
    share = max(_shares(question, held))
    if share == 1:
        return CERTAIN
    if cosine is None:
        own = ENOUGH * (share / (ENOUGH_PAIRS if IDEOGRAPH.search(question) else ENOUGH_WORDS))
        own *= 1 if across is None else WORDS_BESIDE_MEANING
    else:
        own = _in_english(question, held, share, cosine, logit)
    if across is None:
        return own
    points = bool(_THE_DOCUMENT.search(question))
    return max(own, across + COVERAGE * share + POINTS_AT_DOCUMENT * points)


def _in_english(
    question: str, held: Sequence[set[str]], share: float, cosine: float, logit: float | None
) -> float:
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


def _share(question: str, texts: Sequence[str]) -> float:
    return max(_shares(question, [set(terms(text)) for text in texts]), default=0)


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
