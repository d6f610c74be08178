"""The two LlamaIndex pipelines: a reading into passages, and passages into vectors in the index."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any, cast

from llama_index.core.ingestion import IngestionPipeline
from llama_index.core.schema import BaseNode, Document, TextNode, TransformComponent
from llama_index.core.vector_stores.types import BasePydanticVectorStore

from rag.library.ingestion.chunker import CHUNKER_VERSION, Chunk, index_text
from rag.library.ingestion.chunking import Chunking
from rag.library.ingestion.nodes import to_vector, vector_key
from rag.models.encoders.embedder import Embedder
from rag.reading.blocks import SECTION_SEPARATOR, Reading
from rag.text.language import IDEOGRAPH, is_english
from storage.index.base import PassageIndex, passage_id
from storage.passages import PassageDraft, Vector


class PassageSplitter(TransformComponent):
    """LlamaIndex's own splitters find offsets by text search, which goes wrong on repetitive text."""

    embedder: Embedder
    chunking: Chunking

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[BaseNode]:
        return [
            TextNode(
                text=piece.text,
                start_char_idx=piece.start,
                end_char_idx=piece.end,
                metadata={
                    "pages": list(piece.pages),
                    "section": SECTION_SEPARATOR.join(piece.section),
                    "context": index_text(piece).removesuffix(piece.text),
                },
            )
            for node in nodes
            for piece in self._chunks(node.metadata["reading"])
        ]

    def _chunks(self, reading: Reading) -> list[Chunk]:
        count = self.embedder.count_tokens
        if self.embedder.english_only and is_english(_sample(reading)) is False:
            count = _rough_tokens
        return self.chunking.cut(reading, count, self.embedder.max_tokens)


def _sample(reading: Reading) -> str:
    return " ".join(block.text[:100] for block in reading.blocks[:: len(reading.blocks) // 20 + 1])


def _rough_tokens(texts: Sequence[str]) -> list[int]:
    """An English-only model spells other languages letter by letter, which would make crumbs of them.

    Its vectors of them get no weight in a search, so their passages need not fit its window.
    """
    return [max(len(text) // 4, len(IDEOGRAPH.findall(text)) * 2 // 3) for text in texts]


def chunker_version(embedder: Embedder, chunking: Chunking) -> str:
    return "/".join(map(str, (CHUNKER_VERSION, embedder.max_tokens, *astuple(chunking))))


def split(reading: Reading, embedder: Embedder, chunking: Chunking) -> list[PassageDraft]:
    splitter = PassageSplitter(embedder=embedder, chunking=chunking)
    # The pipeline's cache would keep every document's text in memory, also after it is deleted.
    pipeline = IngestionPipeline(transformations=[splitter], disable_cache=True)
    nodes = cast(list[TextNode], pipeline.run(documents=[Document(metadata={"reading": reading})]))
    return [
        PassageDraft(
            start=node.start_char_idx or 0,
            end=node.end_char_idx or 0,
            text=node.text,
            vector_key=vector_key(embedder.identity, node.metadata["context"] + node.text),
            **node.metadata,
        )
        for node in nodes
    ]


def embed(nodes: Sequence[TextNode], embedder: Embedder, index: PassageIndex) -> dict[int, Vector]:
    """Put the nodes' vectors in the index, and give them for the catalog, by passage id."""
    pipeline = IngestionPipeline(
        transformations=[embedder], vector_store=cast(BasePydanticVectorStore, index), disable_cache=True
    )
    return {
        passage_id(node.node_id): to_vector(node.get_content(), node.get_embedding(), embedder.identity)
        for node in pipeline.run(nodes=nodes)
    }
