"""Picks the sentences that the entailment model reads for a claim, by their words and by their meaning."""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from rag.grounding.evidence import ClaimSearch, EvidencePiece, Span
from rag.text.words import stems_of

Embed = Callable[[Sequence[str]], np.ndarray]

WIDEST = 160  # words; longer premises measured worse
MOST_EMBEDDED = 16
_PLAIN = 0.8  # of a claim's weight in one sentence, for its words alone to pick that one
_LABEL = 4  # words, of a line that only names something
_LONGEST_EMBEDDED = 400  # characters
# What counts beside the words that a sentence has itself.
_AROUND, _WHOLE, _TOPIC, _FIGURE, _CITED, _TITLE = 0.4, 0.35, 0.075, 0.25, 0.05, 0.2

# Keyed by a hash, so that a deleted document's text does not stay here.
_vectors: LRUCache[tuple[int, int], np.ndarray] = LRUCache(4000)
_vectors_lock = threading.Lock()


class Premises:
    def __init__(
        self, claim: str, search: ClaimSearch, topic: str, found: Iterable[Span], embed: Embed | None
    ) -> None:
        """`topic` is what the text spoke of before. `found` is where the claim's figures stand."""
        self._claim, self._search, self._embed = claim, search, embed
        self._places = {piece: at for at, piece in enumerate(search.pieces)}
        self._around = {
            piece: piece.context_stems().union(*(each.stems for each in self._neighbours(piece, (-1,))))
            for piece in search.pieces
        }
        about, spans = stems_of(topic) - search.stems, list(found)
        self._prior = {
            piece: _TOPIC * len(about & (piece.stems | self._around[piece])) / math.sqrt(len(about) or 1)
            + _FIGURE * any(piece.span.overlaps(span) for span in spans)
            + _CITED * (piece.span.passage in search.cited)
            - _TITLE * (piece.is_context or len(piece.words) <= _LABEL < len(search.words) / 2)
            for piece in search.pieces
        }

    @cached_property
    def ranked(self) -> list[EvidencePiece]:
        return sorted(self._candidates, key=lambda piece: -self._worth[piece])

    def for_clause(self, text: str, stems: frozenset[str]) -> list[EvidencePiece]:
        """The best sentence, and one more if it has words that the first lacks."""
        close = self._closeness(text)
        worth = {
            x: self._by_words(x, stems) + min(self._prior[x], 0) + close.get(x, 0) + _WHOLE * self._worth[x]
            for x in self._candidates
        }
        best = max(worth, key=worth.__getitem__)
        rest = stems - self._search.held([best])
        more = [x for x in worth if x.span.passage == best.span.passage and x.stems & rest]
        return [best, *sorted(more, key=lambda x: -worth[x])[:1]]

    def window(self, piece: EvidencePiece) -> list[EvidencePiece]:
        """With the sentence that it may lean on, and the next if that goes on with the claim."""
        wanted = self._search.stems - self._search.held([piece])
        before = [x for x in self._neighbours(piece, (-1,)) if x.stems & wanted]
        after = [x for x in self._neighbours(piece, (1,)) if x.stems & wanted]
        return [*before, piece, *after]

    def widened(self, core: Sequence[EvidencePiece]) -> list[EvidencePiece]:
        near = [each for piece in core for each in self._neighbours(piece, (-1, 1))]
        titles = [piece.title for piece in core if piece.title]
        chosen = list(dict.fromkeys(core))
        words = sum(len(piece.words) for piece in chosen)
        for piece in (*titles, *self.ranked[:3], *near):
            if words + len(piece.words) <= WIDEST and piece not in chosen:
                chosen.append(piece)
                words += len(piece.words)
        return chosen

    @cached_property
    def _lexical(self) -> dict[EvidencePiece, float]:
        return {x: self._by_words(x, self._search.stems) + self._prior[x] for x in self._search.pieces}

    @cached_property
    def _candidates(self) -> list[EvidencePiece]:
        ranked = sorted(self._lexical, key=lambda piece: -self._lexical[piece])
        cover = self._search.cover(most=5, least_gain=0.04)
        return list(dict.fromkeys([*ranked[:2], *cover, *ranked]))[:MOST_EMBEDDED]

    @cached_property
    def _worth(self) -> dict[EvidencePiece, float]:
        close = self._closeness(self._claim)
        return {piece: self._lexical[piece] + close.get(piece, 0) for piece in self._candidates}

    def _by_words(self, piece: EvidencePiece, wanted: frozenset[str]) -> float:
        share = self._search.share
        wanted &= self._search.stems
        near = share(wanted & self._around[piece] - piece.stems)
        return (share(wanted & piece.stems) + _AROUND * near) / (share(wanted) or 1)

    def _closeness(self, text: str) -> dict[EvidencePiece, float]:
        search, pieces = self._search, self._candidates
        if not self._embed or len(pieces) < 3 or search.share(search.held(pieces[:1])) >= _PLAIN:
            return {}
        own = self._vector(text)
        return {x: float(own @ self._vector(x.prose()[:_LONGEST_EMBEDDED])) for x in pieces}

    def _vector(self, text: str) -> np.ndarray:
        assert self._embed
        key = hash(self._embed), hash(text)
        with _vectors_lock:
            vector = _vectors.get(key)
        if vector is None:
            vector = self._embed([text])[0]
            with _vectors_lock:
                _vectors[key] = vector
        return vector

    def _neighbours(self, piece: EvidencePiece, steps: Sequence[int]) -> list[EvidencePiece]:
        pieces, at = self._search.pieces, self._places[piece]
        near = (pieces[at + step] for step in steps if 0 <= at + step < len(pieces))
        return [
            each
            for each in near
            if each.span.passage == piece.span.passage and not (each.header or piece.header)
        ]
