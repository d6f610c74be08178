"""The multilingual embedder's vectors: a few for each passage, at a byte a number."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rag.models.encoders.embedder import Embedder
from rag.text.sentences import sentence_spans
from storage.passages import PassageRecord

# The model was trained on sentences. A passage's best piece found more than the mean of them, or longer ones.
PIECE_TOKENS, LEAST_TOKENS, MOST_TOKENS = 25, 12, 100
VERSION = 1  # a new number has the vectors made again
SCALE = 400  # makes a byte of each number, which in a unit vector is rarely above 0.3


@dataclass(frozen=True)
class SecondVectors:
    """Those of one search's documents."""

    embedder: Embedder
    pieces: Mapping[int, np.ndarray]  # by content: rows of `passage` and `vector`
    foreign: frozenset[int]  # passages

    @property
    def size(self) -> int:
        return sum(map(len, self.pieces.values()))

    def nearest(
        self, text: str, contents: Collection[int], only_foreign: bool, count: int, also: Collection[int]
    ) -> dict[int, float]:
        """The cosines of the `count` nearest passages, and of those in `also`."""
        held = [self.pieces[content] for content in contents if content in self.pieces]
        if not held:
            return {}
        query = self.embedder.embed_queries([text])[0] / SCALE
        cosines = np.concatenate([np.einsum("ij,j->i", rows["vector"], query) for rows in held])
        passages, owners = np.unique(np.concatenate([rows["passage"] for rows in held]), return_inverse=True)
        best = np.full(len(passages), -1, np.float32)
        np.maximum.at(best, owners, cosines)
        order = np.argsort(-best, kind="stable")
        if only_foreign:
            order = order[np.isin(passages[order], list(self.foreign))]
        kept = order[(np.arange(len(order)) < count) | np.isin(passages[order], list(also))]
        return dict(zip(passages[kept].tolist(), best[kept].tolist(), strict=True))


def rows_of(passages: Sequence[PassageRecord], embedder: Embedder) -> np.ndarray:
    pieces = [(each.id, piece) for each in passages for piece in _pieces(each, embedder.count_tokens)]
    rows = np.empty(len(pieces), row_type(embedder))
    rows["passage"] = [owner for owner, _ in pieces]
    rows["vector"] = np.clip(
        np.rint(SCALE * embedder.embed_passages([text for _, text in pieces])), -127, 127
    )
    return rows


def _pieces(passage: PassageRecord, count_tokens: Callable[[Sequence[str]], list[int]]) -> list[str]:
    """A sentence each, or a few short ones. One that is too long for the model's window is cut."""
    text = passage.context + passage.text
    sentences = [text[start:end] for start, end in sentence_spans(text)] or [text]
    pieces, size = [""], 0
    for sentence, tokens in zip(sentences, count_tokens(sentences), strict=True):
        parts = tokens // MOST_TOKENS + 1
        for place in range(parts):
            if size > LEAST_TOKENS and size + tokens // parts > PIECE_TOKENS:
                pieces, size = [*pieces, ""], 0
            pieces[-1] += (
                f" {sentence[place * len(sentence) // parts : (place + 1) * len(sentence) // parts]}"
            )
            size += tokens // parts
    return [piece.strip() for piece in pieces]


def row_type(embedder: Embedder) -> np.dtype:
    return np.dtype([("passage", "<i8"), ("vector", "i1", embedder.dimension)])
