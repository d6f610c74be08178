"""The keywords of many passages, as an inverted index on the disk.

Edge's own would not do. It keeps a deleted passage's words until it is built again, and it tells nobody how
many passages hold a word, which a score across parts needs.
"""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from storage.index.part import DROPPED, Array, Hit, Part, Selection, best

SAMPLE_STEP = 16


class Postings(NamedTuple):
    """Those of `terms[n]` are `rows` and `weights` from `starts[n]` to `starts[n + 1]`."""

    starts: Array
    terms: Array
    rows: Array
    weights: Array

    @classmethod
    def of(cls, terms: Array, rows: Array, weights: Array) -> Self:
        order = np.argsort(terms, kind="stable")
        terms = terms[order]
        starts = np.flatnonzero(np.append(terms[:1] >= 0, terms[1:] != terms[:-1]))
        return cls(np.append(starts, len(terms)), terms[starts], rows[order], weights[order])

    def only(self, kept_rows: Array) -> "Postings":
        """A term that no kept row has goes too."""
        kept = kept_rows[self.rows]
        starts = self.starts - np.searchsorted(np.flatnonzero(~kept), self.starts)
        used = np.diff(starts) > 0
        return Postings(starts[np.append(used, True)], self.terms[used], self.rows[kept], self.weights[kept])


Matches = list[tuple[Array, Array]]  # for each term of a query: rows, and their weights


class WordPart(Part):
    TYPES = ("<i8", "<i8", "<i8", "<u4", "<u4", "<f4")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._postings = Postings(*self._mapped()[2:])

    @classmethod
    def create(cls, path: Path, ids: Array, contents: Array, postings: Postings) -> Self:
        cls._write(path, [[array] for array in (ids, contents, *postings)])
        return cls(path)

    @classmethod
    def merge(cls, path: Path, parts: Sequence[Self]) -> Self:
        ids, contents, terms, rows, weights, first = [], [], [], [], [], 0
        for part in parts:
            kept = part.contents != DROPPED
            postings = part._postings.only(kept)
            ids.append(part.ids[kept])
            contents.append(part.contents[kept])
            terms.append(np.repeat(postings.terms, np.diff(postings.starts)))
            rows.append((first + np.cumsum(kept) - 1).astype("<u4")[postings.rows])
            weights.append(postings.weights)
            first += part.size
        merged = Postings.of(np.concatenate(terms), np.concatenate(rows), np.concatenate(weights))
        return cls.create(path, np.concatenate(ids), np.concatenate(contents), merged)

    def matches(self, terms: Array, within: Selection) -> Matches:
        starts, known, rows, weights = self._postings
        firsts, ends = (starts[known.searchsorted(terms, side)].tolist() for side in ("left", "right"))
        found = [(rows[first:end], weights[first:end]) for first, end in zip(firsts, ends, strict=True)]
        if within.mask is None:
            return found
        kept = [np.flatnonzero(within.mask.take(rows)) for rows, _ in found]
        return [(rows[some], weights[some]) for (rows, weights), some in zip(found, kept, strict=True)]

    def search(self, matches: Matches, weights: Sequence[float], limit: int, above: float) -> list[Hit]:
        rows = np.concatenate([rows for rows, _ in matches], dtype=np.intp)
        gains = [own * weight for (_, own), weight in zip(matches, weights, strict=True)]
        scores = np.bincount(rows, np.concatenate(gains, dtype=float))
        if not above and len(sample := scores[::SAMPLE_STEP]) > limit:  # or most rows would be ranked
            above = np.nextafter(np.partition(sample, -limit)[-limit], 0)
        rows = np.flatnonzero(scores > above)
        return best(scores[rows], self.ids[rows], limit)

    def erase(self, searching: threading.Lock) -> None:
        """Write the file again without the dropped rows' words. Searches are served from memory meanwhile."""
        postings = self._postings.only(self.contents != DROPPED)
        with searching:
            self._postings = postings
        arrays = [[array] for array in (self.ids, self.contents, *postings)]
        try:
            self._write(self.path, arrays)
        except OSError:  # on a full disk the old file makes the room
            self.path.unlink(missing_ok=True)
            self._write(self.path, arrays)
        self._postings = Postings(*self._mapped()[2:])
        self.unerased = []

    def close(self) -> None:
        self._postings = Postings.of(*np.empty((3, 0)))
