"""What both indexes offer beyond LlamaIndex's vector store interface.

A node is a passage: its id is the passage's id as a UUID, and its source document is the content.
A query in `SPARSE` mode searches `query_str` by keyword; any other searches `query_embedding`.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from llama_index.core.schema import BaseNode
from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryResult

DENSE = "meaning"
SPARSE = "words"
CONTENT_KEY = "doc_id"  # the name that LlamaIndex's Qdrant store filters on


class Terms(NamedTuple):
    indices: list[int]
    values: list[float]


class KeywordEncoder(Protocol):
    def encode_passage(self, text: str) -> Terms: ...
    def encode_query(self, text: str) -> Terms: ...


class PassageIndex(Protocol):
    @property
    def lost(self) -> bool:
        """Whether it has turned out to be missing or damaged. Opening it again gives an empty one."""

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """Index nodes by keyword, and by meaning too where they have an embedding.

        An id always stands for the same text.
        """

    def delete(self, ref_doc_id: str, **kwargs: Any) -> None: ...

    def drop(self, content_id: int, passage_ids: Sequence[int]) -> None:
        """Delete some of the points that a content has."""

    def erase_deleted(self) -> None:
        """Remove the last bytes of deleted points from the disk, where that can be done."""

    def passage_ids(self, content_id: int) -> set[int]: ...

    def holding(self, passage_ids: Sequence[int]) -> set[int]:
        """Those of them that have a point."""

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """`doc_ids` of None searches everything, and an empty list nothing."""

    def counts(self, expected: Mapping[int, tuple[int, int]] | None = None) -> dict[int, tuple[int, int]]:
        """For each content: its points, and how many of them have a dense vector.

        It may answer from `expected` for contents whose sums agree with it.
        """

    def close(self) -> None: ...


def node_id(passage_id: int) -> str:
    digits = f"{passage_id:032x}"  # as `UUID` writes it, in a fifth of the time
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def passage_id(node_id: str) -> int:
    return int(node_id.replace("-", ""), 16)
