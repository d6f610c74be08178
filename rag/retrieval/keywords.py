"""Text as BM25 term weights."""

import unicodedata

import qdrant_edge as edge

from storage.index.base import Terms

KEYWORDS_VERSION = 1  # a new number rebuilds the index from the catalog
TYPICAL_TERMS = 100  # in one passage


class Keywords:
    def __init__(self) -> None:
        # The default tokenizer leaves Chinese and Japanese unsplit.
        self._bm25 = edge.Bm25(
            edge.Bm25Config(avg_len=TYPICAL_TERMS, tokenizer=edge.TokenizerType.Multilingual)
        )

    def encode_passage(self, text: str) -> Terms:
        vector = self._bm25.embed_document(unicodedata.normalize("NFKC", text))
        return Terms(vector.indices, vector.values)

    def encode_query(self, text: str) -> Terms:
        vector = self._bm25.embed_query(unicodedata.normalize("NFKC", text))
        return Terms(vector.indices, vector.values)
