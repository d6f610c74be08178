"""The LlamaIndex ingestion pipeline.

    Document -> split -> the user's transformations -> store for keyword search -> embed

A run pauses before its last step. The stored passages wait in the catalog, where they are already
searchable and outlast a crash, until the embedding thread resumes it, a batch at a time.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple, replace
from typing import Any, cast

from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.schema import BaseNode, Document, MetadataMode, TextNode, TransformComponent
from llama_index.core.vector_stores.types import BasePydanticVectorStore

from rag.errors import ReadError
from rag.library.ingestion.chunker import CHUNKER_VERSION, Chunk, Chunking, with_headings
from rag.library.ingestion.indexer import Indexer, to_node, to_vector, vector_key
from rag.library.ingestion.pace import Pace
from rag.library.ingestion.transformations import (
    DocumentRun,
    Realign,
    Transformation,
    UserStep,
    fingerprint,
    passage_node,
)
from rag.models.encoders.embedder import Embedder
from rag.models.encoders.loader import Encoders
from rag.reading.blocks import SECTION_SEPARATOR, Block, Reading
from rag.reading.timed import Timeline
from rag.text.language import IDEOGRAPH, is_english
from storage.contents import Job
from storage.index.base import PassageIndex, passage_id
from storage.passages import PassageDraft, PassageRecord, PassageStore, Vector

Timer = Callable[[str], AbstractContextManager[object]]  # takes a stage's name


class Pipeline:
    def __init__(
        self,
        passages: PassageStore,
        encoders: Encoders,
        indexer: Indexer,
        chunking: Chunking,
        transformations: Sequence[Transformation],
        timed: Timer,
        pace: Pace,
    ) -> None:
        self._pace = pace
        self._passages = passages
        self._timed = timed
        self._encoders = encoders
        self._indexer = indexer
        self._chunking = chunking
        self._fingerprint = fingerprint(transformations)
        self.transforms = bool(transformations)
        own = [*map(UserStep.of, transformations), Realign()] if transformations else []
        self._steps = [
            Split(chunking=chunking, timed=timed),
            *own,
            Store(passages=passages, indexer=indexer, timed=timed),
        ]

    def version(self) -> str:
        """Differs whenever the same reading may give other passages."""
        return chunker_version(self._encoders.embedder(), self._chunking) + self._fingerprint

    def transformed_otherwise(self, version: str) -> bool:
        return "".join(version.partition("+")[1:]) != self._fingerprint

    def run(self, job: Job, reading: Reading) -> DocumentRun:
        """Up to the pause."""
        run = DocumentRun(job.content_id, reading, self._encoders.embedder())
        document = Document(id_=str(job.content_id), text=reading.text, metadata={"file_name": job.name})
        self._pipeline(self._indexer.index()).run(documents=[document], run=run)
        return run

    def drafts(self, reading: Reading) -> list[PassageDraft]:
        """What `run` would store, if there are no transformations, without the fixed price of a run."""
        embedder, timeline = self._encoders.embedder(), Timeline.of(reading.blocks)
        with self._timed("chunk"):
            return [
                _draft(
                    c.text,
                    (c.start, c.end),
                    [*c.pages],
                    SECTION_SEPARATOR.join(c.section),
                    embedder,
                    timeline,
                )
                for c in split(reading, embedder, self._chunking)
            ]

    def embed_missing(self, some: Sequence[tuple[PassageRecord, Vector | None]], index: PassageIndex) -> bool:
        """False if the passages or the index have been replaced meanwhile."""
        nodes = [to_node(passage, self._encoders.embedder().identity, vector) for passage, vector in some]
        if missing := [node for node in nodes if node.embedding is None]:
            content_ids = {passage.content_id for passage, _ in some}
            with (
                self._timed("embed"),
                self._pace.measuring("passages", len(missing)),
                self._indexer.writing(*content_ids),
            ):
                saved = self._passages.save_vectors(self.embed(missing, index))
            if not saved or index.lost:  # take these points out again, or put them in the new index
                for content_id in content_ids:
                    self._indexer.refresh(content_id)
                return False
            self._indexer.changed()
        return True

    def embed(self, nodes: Sequence[TextNode], index: PassageIndex) -> dict[int, Vector]:
        """Resume with stored passages. Their vectors go to the index, and are given by passage id."""
        identity = self._encoders.embedder().identity
        return {
            passage_id(node.node_id): to_vector(node.get_content(), node.get_embedding(), identity)
            for node in self._pipeline(index, first=-1).run(nodes=nodes)
        }

    def _pipeline(self, index: PassageIndex, first: int = 0) -> IngestionPipeline:
        return IngestionPipeline(
            transformations=[*self._steps, self._encoders.embedder()][first:],
            vector_store=cast(BasePydanticVectorStore, index),
            disable_cache=True,  # it would keep every document's text in memory, also once that is deleted
        )


class Split(TransformComponent):
    """LlamaIndex's own splitters find offsets by text search, which goes wrong on repetitive text."""

    chunking: Chunking
    timed: Timer

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        (document,), run = nodes, kwargs["run"]
        with self.timed("chunk"):
            chunks = split(run.reading, run.embedder, self.chunking)
            passages: list[BaseNode] = [passage_node(chunk, document) for chunk in chunks]
        if not (chunks or run.reading.is_partial):
            raise ReadError(" ".join(["The file has no text.", *run.reading.warnings]))
        run.chunks = {node.node_id: chunk for node, chunk in zip(passages, chunks, strict=True)}
        return passages


class Store(TransformComponent):
    """Puts the passages in the catalog and the keyword index. It passes none on, which is the pause."""

    passages: PassageStore
    indexer: Indexer
    timed: Timer

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        run = kwargs["run"]
        timeline = Timeline.of(run.blocks)
        drafts = [_node_draft(node, run.embedder, timeline) for node in cast(Sequence[TextNode], nodes)]
        with self.timed("index"):
            if self.passages.replace(run.content_id, run.reading.to_json(run.transformed), drafts):
                self.indexer.refresh(run.content_id)
                run.stored = len(drafts)
        return []


def _node_draft(node: TextNode, embedder: Embedder, timeline: Timeline) -> PassageDraft:
    """As in LlamaIndex, the metadata that is not excluded is embedded with the text."""
    span = node.start_char_idx or 0, node.end_char_idx or 0
    place = node.metadata["pages"], node.metadata["section"]
    return _draft(node.text, span, *place, embedder, timeline, node.get_metadata_str(MetadataMode.EMBED))


def _draft(
    text: str,
    span: tuple[int, int],
    pages: list[int],
    section: str,
    embedder: Embedder,
    timeline: Timeline,
    extra: str = "",
) -> PassageDraft:
    context = with_headings(tuple(section.split(SECTION_SEPARATOR)), f"{extra}\n" if extra else "")
    key = vector_key(embedder.identity, context + text)
    return PassageDraft(*span, pages, section, context, text, key, timeline.seconds(*span))


def chunker_version(embedder: Embedder, chunking: Chunking) -> str:
    return "/".join(map(str, (CHUNKER_VERSION, embedder.max_tokens, *astuple(chunking))))


def split(reading: Reading, embedder: Embedder, chunking: Chunking) -> list[Chunk]:
    sample = " ".join(block.text[:100] for block in reading.blocks[:: len(reading.blocks) // 20 + 1])
    is_foreign = embedder.english_only and is_english(sample) is False
    return chunking.cut(reading, _rough_tokens if is_foreign else embedder.count_tokens, embedder.max_tokens)


def _rough_tokens(texts: Sequence[str]) -> list[int]:
    """An English-only model spells other languages letter by letter, which would make crumbs of them.

    Its vectors of them get no weight in a search, so their passages need not fit its window.
    """
    return [max(len(text) // 4, len(IDEOGRAPH.findall(text)) * 2 // 3) for text in texts]


def on_pages(reading: Reading, pages: list[int]) -> list[Block]:
    wanted = set(pages)
    return [block for block in reading.blocks if block.page in wanted]


def with_scanned(reading: Reading, pages: list[int], scanned: Reading) -> Reading:
    """What OCR found on a page takes the place of what its text layer gave."""
    recognised = {block.page for block in scanned.blocks}
    blocks = [block for block in reading.blocks if block.page not in recognised] + scanned.blocks
    return replace(
        reading,
        blocks=sorted(blocks, key=lambda block: block.page or 0),
        scans=[page for page in reading.scans if page not in pages],
        warnings=reading.warnings + scanned.warnings,
    )


def with_heard(reading: Reading, stored: str | None) -> Reading:
    """A recording keeps what was transcribed before, which is too slow to repeat."""
    earlier = Reading.from_json(stored) if stored and reading.unheard else None
    return earlier if earlier and any(block.seconds for block in earlier.blocks) else reading
