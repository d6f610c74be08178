"""Search in a collection, or in some of its documents."""

import threading
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from cachetools import LRUCache, cached

from rag.errors import EmbedderDown, InvalidInput, Unavailable
from rag.library.documents import to_passage
from rag.library.ingestion.indexer import Indexer
from rag.library.ingestion.languages import COMING
from rag.library.ingestion.second_vectors import SecondVectors
from rag.models.encoders.loader import Encoders
from rag.models.encoders.reranker import Reranker
from rag.retrieval.across import fit
from rag.retrieval.follow_ups import earlier_questions, is_impersonal, may_stand_alone
from rag.retrieval.holdings import Holdings, content_names, holdings_of
from rag.retrieval.links import Links
from rag.retrieval.merging import Hit
from rag.retrieval.modes import Finder, FindRequest, FindResult, OutlinePart, parts_of
from rag.retrieval.naming import Names
from rag.retrieval.provisions import Provisions, Vocabularies, Vocabulary
from rag.retrieval.queries import Queries, plan_parts, plan_queries
from rag.retrieval.ranking import Parts, Ranker, Scorer, Stages, holding
from rag.text.keywords import has_phrase, terms
from rag.text.language import is_english
from rag.text.words import FUNCTION_WORDS, tokens
from rag.types import Ranks, ScoredPassage, SearchMode, Trace, Turn
from storage.documents import DocumentRecord
from storage.passages import PassageRecord, PassageStore

T = TypeVar("T")

DEFAULT_SIZE = 5
MAX_SIZE = 100
MAX_QUESTION = 10_000
REMEMBERED = 128  # searches, and documents' clauses and outlines
LARGEST_OUTLINED = 20_000  # passages; anything longer is a sheet of data
SMALLEST_PREPARED = 50  # passages; a search looks through a shorter document in no time
MOST_PREPARED = 2000  # documents
ROOM_EACH = 1200  # characters for each passage that is asked for
SAME_TOPIC = 0.2  # the cosine between two questions
ALL_PARTS = Parts()
_BY_WORD = Parts(dense=False, naming=False, headings=False, rerank=False, tidy=False, strength=False)
ONLY_PASSAGES = Parts(strength=False)

ONLY_KEYWORDS = (
    "The search model reads only English, so this was searched by its exact words. "
    "Unless MULTILINGUAL_MODEL is off, other languages are also searched by meaning."
)


def check_question(text: str) -> str:
    text = text.strip()
    if not text:
        raise InvalidInput("The question is empty.")
    if len(text) > MAX_QUESTION:
        raise InvalidInput(
            f"The question has {len(text):,} characters, and the limit is {MAX_QUESTION:,}. "
            "Add a long text as a document, and ask about it."
        )
    return text.encode(errors="replace").decode()  # JSON can carry half a surrogate pair


@dataclass(frozen=True)
class Found:
    passages: list[ScoredPassage]
    plans: tuple[Queries, ...]  # one for each part of the question
    relevant: bool = False  # whether any of the passages bears on it
    scorer: Scorer | None = None  # the cross-encoder if it knows the language; if `across`, its stand-in
    notices: tuple[str, ...] = ()
    further: list[ScoredPassage] = field(default_factory=list)  # for a prompt that has room for more
    asked_for: int = 0  # how many of the first passages are clauses that the question gives by number
    trace: Trace = field(default_factory=Trace)
    strength: float = 0.0  # from ENOUGH on it is `relevant`; of several parts, the strongest's
    best_logit: float | None = None  # the cross-encoder's; of several parts, the lowest of their bests
    across: bool = False  # whether the best passage is in another language than the question
    english: bool = True  # the question
    multilingual: Scorer | None = None  # by the multilingual embedder, if that took part


class Search:
    def __init__(self, passages: PassageStore, indexer: Indexer, encoders: Encoders) -> None:
        self._passages = passages
        self._indexer = indexer
        self._encoders = encoders
        self._recent: LRUCache[Hashable, Any] = LRUCache(REMEMBERED)
        self._of_texts: LRUCache[tuple[str, int], Any] = LRUCache(REMEMBERED)
        self._recent_lock = threading.Lock()
        self._vocabularies = Vocabularies(passages)
        indexer.on_change(self._forget)
        indexer.on_text_change(self._vocabularies.forget)
        indexer.on_text_change(self._forget_texts)

    def warm_up(self) -> None:
        """Finds the terms that the longest documents define, which the first searches would else wait for."""
        for content in self._passages.contents_of_size(SMALLEST_PREPARED, LARGEST_OUTLINED)[:MOST_PREPARED]:
            self._encoders.give_way()
            self._vocabularies.of(content)
        self._indexer.languages.catch_up()

    def within(
        self,
        scope: Sequence[DocumentRecord],
        query: str,
        size: int,
        history: Sequence[Turn] = (),
        extra: Sequence[str] = (),
        parts: Parts = ALL_PARTS,
        mode: SearchMode = "mix",
    ) -> Found:
        """Best first. Bytes that several documents share are found once, under the first name."""
        held = holdings_of(scope)
        holders = held.holders
        if holders and self._changes_topic(query, history):
            history = ()
        plans = (
            (plan_queries(query, history, extra),) if mode == "naive" else plan_parts(query, history, extra)
        )
        if not holders:
            return Found([], plans)
        reranker, notices = self._reranker()
        request = FindRequest(query, plans, size, ROOM_EACH * size, mode, parts)
        names = content_names(scope)
        second, unprepared = self._second_vectors(plans, held, names) if parts.dense else (None, [])
        notices += unprepared
        key = request, held.key, reranker is None, second and second.size
        try:
            result = self.remembered(key, lambda: self._find(request, held, names, reranker, second))
        except EmbedderDown as error:
            request = replace(request, mode="hybrid", parts=replace(parts, dense=False))
            result = self._find(request, held, names, reranker, None)
            notices.append(f"This was searched by its words alone. {error.message}")
        ranking = result.ranking
        if (
            not (ranking.relevant or ranking.english or self._indexer.languages.needed)
            and self._encoders.embedder().english_only
        ):
            notices.append(ONLY_KEYWORDS)
        self._indexer.priorities.ask_about(scope, [holders[hit.content_id] for hit, _ in ranking.hits])
        scorer = reranker.score if reranker and (ranking.english or not reranker.english_only) else None

        def described(hits: Sequence[Hit]) -> list[ScoredPassage]:
            return [
                ScoredPassage(
                    **dict(to_passage(passage, holders[passage.content_id]))
                    | {"link": result.reasons.get((passage.id, passage.start))},
                    score=round(score, 4),
                )
                for passage, score in hits
            ]

        return Found(
            described(ranking.hits),
            plans,
            ranking.relevant,
            partial(fit, second.embedder) if second and ranking.across else scorer,
            (*notices, *result.notices),
            described(result.further),
            result.asked_for,
            _trace(request, result, holders),
            ranking.strength,
            ranking.best_logit,
            ranking.across,
            ranking.english,
            partial(fit, second.embedder) if second else None,
        )

    def by_word(self, scope: Sequence[DocumentRecord], words: str, size: int) -> list[ScoredPassage]:
        """By keyword alone, so no model runs."""
        return self.within(scope, words, size, parts=_BY_WORD, mode="hybrid").passages

    def with_phrase(
        self, scope: Sequence[DocumentRecord], phrase: str, most: int
    ) -> tuple[dict[int, PassageRecord], bool]:
        """Each content's first passage with it. False if some may lack: each word is in `most` or more."""
        index, doc_ids = self._indexer.index_to_search(), holdings_of(scope).doc_ids
        words = set(tokens(phrase)) - FUNCTION_WORDS
        if not (words and doc_ids):
            return {}, bool(words)
        found = [holding(index, doc_ids, word, most) for word in sorted(words)]
        whole = [each for each in found if len(each) < most]
        passages = self._passages.by_id(list(set.intersection(*whole) if whole else set.union(*found)))
        first: dict[int, PassageRecord] = {}
        for each in sorted(passages.values(), key=lambda each: each.start):
            if each.content_id not in first and has_phrase(each.text, phrase):
                first[each.content_id] = each
        return first, bool(whole)

    def passages_of(self, record: DocumentRecord) -> list[PassageRecord]:
        """In reading order. The list is shared, so leave it as it is."""
        content = record.served_id
        if record.passages > LARGEST_OUTLINED:
            return self._passages.of_content(content)
        return self.of_text("passages", content, lambda: self._passages.of_content(content))

    def provisions(self, record: DocumentRecord) -> Provisions:
        if record.passages > LARGEST_OUTLINED:
            return Provisions([])
        return self.of_text("provisions", record.served_id, lambda: Provisions(self.passages_of(record)))

    def remembered(self, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` gave for this key, until the library changes."""
        self._indexer.index_to_search()  # opening it may change it
        return cached(self._recent, key=lambda: key, lock=self._recent_lock)(make)()

    def of_text(self, kind: str, content: int, make: Callable[[], T]) -> T:
        """Likewise, but until this content's passages change, so work on other documents costs nothing."""
        self._indexer.index_to_search()
        return cached(self._of_texts, key=lambda: (kind, content), lock=self._recent_lock)(make)()

    def closeness(self, query: str, texts: Sequence[str]) -> list[float]:
        """The cosine of each text. For a bare topic it tells more than the cross-encoder does."""
        vectors = self._encoders.embedder().embed_queries([query, *texts])
        return list(map(float, vectors[1:] @ vectors[0]))

    def _changes_topic(self, query: str, history: Sequence[Turn]) -> bool:
        earlier = earlier_questions(history)
        is_whole = may_stand_alone(query) or is_impersonal(query, history)
        if not earlier or not is_whole or set(terms(query)) & set(terms(" ".join(earlier[:2]))):
            return False
        is_judged = is_english(query) is not False or not self._encoders.embedder().english_only
        try:
            return not is_judged or max(self.closeness(query, earlier[:2])) < SAME_TOPIC
        except EmbedderDown:  # the search itself will say so
            return True

    def _second_vectors(
        self, plans: Sequence[Queries], held: Holdings, names: Names
    ) -> tuple[SecondVectors | None, list[str]]:
        """None if the question and the documents are English. It may wait, so it is no foreground work."""
        languages = self._indexer.languages
        if not languages.needed:
            return None, []
        ranker = Ranker(
            self._indexer.index_to_search(),
            self._passages,
            self._encoders.embedder(),
            None,
            names,
            held.doc_ids,
        )
        foreign = languages.foreign_among(held.sizes)
        whole = any(ranker.is_foreign(plan, bool(foreign)) for plan in plans)
        second, notices = languages.vectors(held.sizes, whole)
        return second, notices or ([] if held.holders.keys().isdisjoint(languages.preparing) else [COMING])

    def _find(
        self,
        request: FindRequest,
        held: Holdings,
        names: Names,
        reranker: Reranker | None,
        second: SecondVectors | None,
    ) -> FindResult:
        store, holders = self._passages, held.holders

        def vocabulary(content: int) -> Vocabulary:
            if holders[content].passages > LARGEST_OUTLINED:
                return Vocabulary()
            return self._vocabularies.of(content)

        def outline(content: int) -> list[OutlinePart]:
            if holders[content].passages > LARGEST_OUTLINED:
                return []
            return self.remembered(
                ("outline", content), lambda: parts_of(chain(*store.with_vectors(content, LARGEST_OUTLINED)))
            )

        index, embedder = self._indexer.index_to_search(), self._encoders.embedder()
        with self._encoders.foreground():
            ranker = Ranker(index, store, embedder, reranker, names, held.doc_ids, second)
            links = Links(
                names, lambda content: self.provisions(holders[content]), vocabulary, ranker.by_words
            )
            return Finder(ranker, links, embedder, outline).find(request, holders)

    def _forget(self) -> None:
        # Replaced, not cleared: a search that began before the change stores its result in the old one.
        self._recent = LRUCache(REMEMBERED)

    def _forget_texts(self, contents: Collection[int] | None) -> None:
        kept: LRUCache[tuple[str, int], Any] = LRUCache(REMEMBERED)  # a new one, for the same reason
        with self._recent_lock:
            if contents is not None:
                kept.update(
                    {key: self._of_texts[key] for key in list(self._of_texts) if key[1] not in contents}
                )
            self._of_texts = kept

    def _reranker(self) -> tuple[Reranker | None, list[str]]:
        """Search goes on without one that cannot be had, and says so."""
        model = self._encoders.status_of("reranker")
        try:
            if not (model and model.state == "failed"):
                return self._encoders.reranker(), []
            cause = model.message
        except Unavailable as error:
            cause = error.message
        return None, [f"The passages were not reranked. {cause}"]


def _trace(request: FindRequest, result: FindResult, holders: Mapping[int, DocumentRecord]) -> Trace:
    hits = [passage for passage, _ in result.ranking.hits]
    stages: Stages = {passage.id: (passage, {}) for passage in hits}
    stages |= result.ranking.stages
    ranks = []
    for record, places in stages.values():
        passage = to_passage(record, holders[record.content_id])
        holding = (
            place
            for place, hit in enumerate(hits, start=1)
            if hit.content_id == record.content_id and hit.start < record.end and record.start < hit.end
        )
        ranks.append(Ranks(place=passage.place, passage_id=passage.id, final=next(holding, None), **places))
    queries = list(dict.fromkeys(text for plan in request.plans for text, _ in plan.weighted))
    return Trace(mode=result.mode, queries=queries, ranks=ranks)
