"""Search in a collection, or in some of its documents."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from rag.encoders.loader import Encoders
from rag.encoders.reranker import Reranker
from rag.errors import InvalidInput, Unavailable
from rag.ingestion.indexer import Indexer
from rag.library import Library, to_passage
from rag.retrieval.filters import narrowed
from rag.retrieval.queries import Queries, plan_queries
from rag.retrieval.ranking import Parts, Ranker, Ranking, Scorer
from rag.types import Filters, ScoredPassage, Turn, User
from storage.documents import DocumentRecord
from storage.passages import PassageStore

DEFAULT_SIZE = 5
MAX_SIZE = 100
MAX_QUESTION = 10_000
REMEMBERED = 64  # searches
ROOM_EACH = 1200  # characters for each passage that is asked for
ALL_PARTS = Parts()

ONLY_KEYWORDS = (
    "The search model reads only English, so this was searched by its exact words. "
    "A multilingual EMBEDDING_MODEL also searches by meaning."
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
    query: str  # the question, with what a follow-up refers to
    relevant: bool = False  # whether any of the passages bears on it
    scorer: Scorer | None = None  # the cross-encoder, if it knows the language
    notices: tuple[str, ...] = ()


class Search:
    def __init__(
        self, library: Library, passages: PassageStore, indexer: Indexer, encoders: Encoders
    ) -> None:
        self._library = library
        self._passages = passages
        self._indexer = indexer
        self._encoders = encoders
        self._recent: OrderedDict[Hashable, Ranking] = OrderedDict()
        self._recent_lock = threading.Lock()
        indexer.on_change(self._forget)

    def search(
        self,
        user: User,
        query: str,
        *,
        collection: str | None = None,
        documents: Sequence[str] | None = None,
        size: int = DEFAULT_SIZE,
        history: Sequence[Turn] = (),
        filters: Filters | None = None,
    ) -> list[ScoredPassage]:
        if not 1 <= size <= MAX_SIZE:
            raise InvalidInput(f"The size must be from 1 to {MAX_SIZE}.")
        scope = narrowed(self._library.scope(user, collection, documents), filters or Filters())
        return self.within(scope, check_question(query), size, history).passages

    def within(
        self,
        scope: Sequence[DocumentRecord],
        query: str,
        size: int,
        history: Sequence[Turn] = (),
        extra: Sequence[str] = (),
        parts: Parts = ALL_PARTS,
        room: int | None = None,
    ) -> Found:
        """Best first. Bytes that several documents share are found once, under the first name."""
        holders = {record.served_id: record for record in reversed(scope) if record.passages}
        queries = plan_queries(query, history, extra)
        if not holders:
            return Found([], queries.whole)
        reranker, notices = self._reranker()
        names = {key: record.name for key, record in holders.items()}
        room = min(room or ROOM_EACH * size, ROOM_EACH * size)
        ranking = self._ranking(queries, names, size, room, reranker, parts)
        if not (ranking.relevant or ranking.english) and self._encoders.embedder().english_only:
            notices.append(ONLY_KEYWORDS)
        passages = [
            ScoredPassage(**dict(to_passage(passage, holders[passage.content_id])), score=round(score, 4))
            for passage, score in ranking.hits
        ]
        scorer = reranker.score if reranker and (ranking.english or not reranker.english_only) else None
        return Found(passages, queries.whole, ranking.relevant, scorer, tuple(notices))

    def _ranking(
        self,
        queries: Queries,
        names: dict[int, str],
        size: int,
        room: int,
        reranker: Reranker | None,
        parts: Parts,
    ) -> Ranking:
        index = self._indexer.index()
        key = queries, hash(tuple(names.items())), size, room, reranker is None, parts
        recent = self._recent  # if the library changes meanwhile, the result goes into the discarded one
        if ranking := recent.get(key):
            return ranking
        with self._encoders.foreground():
            ranker = Ranker(index, self._passages, self._encoders.embedder(), reranker, parts)
            ranking = ranker.rank(queries, names, size, room)
        with self._recent_lock:
            recent[key] = ranking
            if len(recent) > REMEMBERED:
                recent.popitem(last=False)
        return ranking

    def _forget(self) -> None:
        self._recent = OrderedDict()

    def _reranker(self) -> tuple[Reranker | None, list[str]]:
        """Search goes on without one that cannot be had, and says so."""
        failed = [
            model for model in self._encoders.status() if (model.role, model.state) == ("reranker", "failed")
        ]
        try:
            if not failed:
                return self._encoders.reranker(), []
            cause = failed[0].message
        except Unavailable as error:
            cause = error.message
        return None, [f"The passages were not reranked. {cause}"]
