"""Search in a collection, or in some of its documents."""

from collections.abc import Sequence
from dataclasses import dataclass

from llama_index.core.schema import QueryBundle

from rag.encoders.loader import Encoders
from rag.errors import InvalidInput
from rag.ingestion.indexer import Indexer
from rag.library import Library, to_passage
from rag.retrieval.hybrid import HybridRetriever
from rag.retrieval.reranking import Scorer
from rag.types import ScoredPassage, Turn, User
from storage.documents import DocumentRecord
from storage.index.base import passage_id
from storage.passages import PassageStore

DEFAULT_SIZE = 5
MAX_SIZE = 100
MAX_QUESTION = 10_000
DEPTH = 50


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

    def search(
        self,
        user: User,
        query: str,
        *,
        collection: str | None = None,
        documents: Sequence[str] | None = None,
        size: int = DEFAULT_SIZE,
        history: Sequence[Turn] = (),
    ) -> list[ScoredPassage]:
        if not 1 <= size <= MAX_SIZE:
            raise InvalidInput(f"The size must be from 1 to {MAX_SIZE}.")
        return self.within(
            self._library.scope(user, collection, documents), check_question(query), size, history
        ).passages

    def within(
        self, scope: Sequence[DocumentRecord], query: str, size: int, history: Sequence[Turn]
    ) -> Found:
        """Best first. Bytes that several documents share are found once, under the first name."""
        holders = {record.served_id: record for record in reversed(scope) if record.passages}
        if not holders:
            return Found([], query)
        # A follow-up finds its subject in the question before it, without a call to a model.
        earlier = [turn.content for turn in history if turn.role == "user"][-1:]
        queries = [query, *(f"{question} {query}" for question in earlier)]
        retriever = HybridRetriever(
            self._indexer.index(), self._encoders.embedder(), holders, max(DEPTH, size)
        )
        with self._encoders.foreground():
            hits = retriever.retrieve(QueryBundle(query, custom_embedding_strs=queries))[:size]
        scores = {passage_id(hit.node_id): hit.get_score() for hit in hits}
        found = self._passages.by_id(list(scores))
        passages = [
            ScoredPassage(**dict(to_passage(found[key], holders[found[key].content_id])), score=score)
            for key, score in scores.items()
            if key in found
        ]
        reranker = self._encoders.reranker()
        return Found(passages, queries[-1], bool(passages), reranker.score if reranker else None)
