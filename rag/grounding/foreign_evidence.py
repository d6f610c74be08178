"""Finds the sentences that a claim speaks of when its words may not be theirs: by meaning and by figures."""

import re
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache

from rag.grounding.evidence import ClaimSearch, EvidencePiece, column
from rag.grounding.mentions import Date, Mention, Name, Quantity, mentions, stated_scale
from rag.text.figures import is_foreign
from rag.text.words import content_stems, tokens

if TYPE_CHECKING:
    from rag.models.encoders.embedder import Embedder

_MOST_EMBEDDED = 160  # sentences for one claim; one takes about 5 ms
_FIGURE_WORTH = 0.25  # beside the cosine
_WORDS_WORTH = 0.3
_SECTION = re.compile(r"(?:§|\bArt\.) ?$")

# An answer's claims read the same sentences. The keys are hashes, so no text is kept.
_vectors: LRUCache[int, np.ndarray] = LRUCache(2000)
_vectors_lock = threading.Lock()


class Held(NamedTuple):
    """A figure, date or time of the sources."""

    piece: EvidencePiece
    mention: Mention

    @property
    def is_a_section(self) -> bool:
        """As in "§ 4"."""
        return bool(_SECTION.search(self.piece.text, max(self.mention.start - 6, 0), self.mention.start))

    @property
    def heading(self) -> str:
        """Of its column."""
        cells = self.piece.cells
        return cells[min(column(self.piece, self.mention), len(cells) - 1)][0] if cells else ""


def figures_of(text: str, scale: float = 1.0, foreign: bool | None = None) -> list[Mention]:
    return [each for each in mentions(text, scale, foreign=foreign) if not isinstance(each, Name)]


def years_of(figures: Sequence[Mention]) -> set[int]:
    dated = {each.year for each in figures if isinstance(each, Date) and each.year}
    return dated | {int(each.written) for each in figures if isinstance(each, Quantity) and each.is_year}


def _digits(text: str) -> list[str]:
    return [word for word in tokens(text) if word[0].isdigit()]


class ForeignEvidence:
    def __init__(
        self,
        search: ClaimSearch,
        pieces: Sequence[EvidencePiece],
        passages: Sequence[str],
        figures: Sequence[Mention],
        embedder: "Embedder | None",
    ) -> None:
        self._search, self._embedder = search, embedder
        self._years = years_of(figures)
        foreign = [is_foreign(passage) or None for passage in passages]
        scales = [stated_scale(passage) for passage in passages] if figures else []
        self.held = [
            Held(piece, each)
            for piece in (pieces if figures else ())
            for each in figures_of(piece.text, scales[piece.span.passage], foreign[piece.span.passage])
        ]
        self.holders = {figure: self._holding(figure) for figure in figures}
        holding = {each.piece for some in self.holders.values() for each in some}
        likely = sorted(
            (piece for piece in pieces if not piece.is_context),
            key=lambda x: (
                x not in holding,
                x.span.passage not in search.cited,
                -len(x.stems & search.stems),
            ),
        )
        self._pieces = likely[:_MOST_EMBEDDED] or list(pieces)

    def ranked(self, text: str, figures: Sequence[Mention]) -> list[EvidencePiece]:
        """The likeliest first."""
        stems = self._search.stems.intersection(content_stems(tokens(text)))
        worths = self._cosines(text)
        for figure in figures:
            holders = {each.piece for each in self.holders[figure]}
            for piece in holders & worths.keys():
                worths[piece] += _FIGURE_WORTH / len(holders) ** 0.5
        whole = self._search.share(stems) or 1
        for piece in worths:
            worths[piece] += _WORDS_WORTH * self._search.share(stems & piece.stems) / whole
        return sorted(worths, key=lambda piece: -worths[piece])

    def before(self, piece: EvidencePiece) -> list[EvidencePiece]:
        """The sentence that its "he" or "this" may point to."""
        place = self._search.pieces.index(piece)
        earlier = self._search.pieces[max(place - 1, 0) : place]
        return [each for each in earlier if each.span.passage == piece.span.passage and not piece.header]

    def premise(self, pieces: Sequence[EvidencePiece]) -> str:
        titles = [piece.title for piece in pieces[:1] if piece.title]
        ordered = sorted({*titles, *pieces}, key=lambda piece: piece.span)
        return " ".join(f"{x.text}:" if x.is_context else self._as_claimed(x) for x in ordered)

    def _as_claimed(self, piece: EvidencePiece) -> str:
        """With figures as the claim writes them: the model cannot tell that 15.77亿 is 1,577 million."""
        own = {
            each.mention: (each, figure.text)
            for figure, holders in self.holders.items()
            for each in holders
            if each.piece is piece and type(each.mention) is type(figure) and not getattr(figure, "vague", 0)
        }
        if piece.header:
            cells = ", ".join(f"{each.heading}: {text}" for each, text in own.values())
            return f"{piece.cells[0][1]}, {cells}." if own else piece.prose()
        text = piece.text
        for mention in sorted(own, key=lambda mention: -mention.start):
            if (
                isinstance(mention, Quantity)
                and not mention.vague
                and _digits(mention.text) != _digits(own[mention][1])
            ):
                text = text[: mention.start] + own[mention][1] + text[mention.end :]
        return text

    def is_timely(self, held: Held) -> bool:
        """False for a cell under another year than the claim's."""
        years = years_of(figures_of(held.heading)) if self._years else set()
        return not years or not years.isdisjoint(self._years)

    def _holding(self, figure: Mention) -> list[Held]:
        found = [each for each in self.held if figure.fits(each.mention) and self.is_timely(each)]
        if not (isinstance(figure, Quantity) and (figure.unit or figure.text.isalpha())):
            return found
        # A bare 3 may have a unit that was not read, but not where the sources give 3 of another.
        has_twin = figure.unit and any(
            isinstance(x, Quantity) and x.unit and x.written == figure.written and not figure.fits(x)
            for _, x in self.held
        )
        is_bare = (x for x in found if not (x.piece.header or getattr(x.mention, "unit", None)))
        unfit = {x for x in is_bare if has_twin or x.is_a_section}
        return [each for each in found if each not in unfit]

    def _cosines(self, text: str) -> dict[EvidencePiece, float]:
        if not (embedder := self._embedder):
            return dict.fromkeys(self._pieces, 0.0)
        texts = [text, *(piece.cells[0][1] if piece.header else piece.text for piece in self._pieces)]
        keys = [hash((embedder.identity, each)) for each in texts]
        with _vectors_lock:
            known = {key: _vectors[key] for key in keys if key in _vectors}
        new = {key: each for key, each in zip(keys, texts, strict=True) if key not in known}
        known |= dict(zip(new, embedder.embed_queries(list(new.values())), strict=True))
        with _vectors_lock:
            _vectors.update(known)
        return {x: float(known[keys[0]] @ known[key]) for x, key in zip(self._pieces, keys[1:], strict=True)}
