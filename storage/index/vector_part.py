"""The vectors of many passages on the disk. They are scanned exactly until the part has its graph."""

import math
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import qdrant_edge as edge

from storage.index import graph, shards
from storage.index.part import DROPPED, Array, Hit, Part, Selection, best

ROWS_AT_ONCE = 4096
SCAN_ROWS = 10_000  # up to so many, a scan is as quick as a walk through the graph
SPARE = 1.5  # times the hits that a walk needs, if those in the scope are evenly spread among the rest


class VectorPart(Part):
    TYPES = ("<i8", "<i8", "<f4")

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.graph_folder = path.with_suffix(".graph")
        self._graph: edge.EdgeShard | None = None
        self._scanned: Array | None = None

    @classmethod
    def create(cls, path: Path, ids: Array, contents: Array, vectors: Iterable[Array]) -> Self:
        cls._write(path, [[ids], [contents], vectors])
        return cls(path)

    @classmethod
    def merge(cls, path: Path, parts: Sequence[Self]) -> Self:
        ids = np.concatenate([part.ids[part.contents != DROPPED] for part in parts])
        contents = np.concatenate([part.contents[part.contents != DROPPED] for part in parts])
        return cls.create(path, ids, contents, (some for part in parts for some in part._kept_vectors()))

    @property
    def has_graph(self) -> bool:
        return self._graph is not None

    @property
    def source(self) -> graph.Source:
        _, (contents_at, rows), (vectors_at, numbers) = self._layout()
        return graph.Source(str(self.path), rows, numbers // rows, contents_at, vectors_at)

    def load_graph(self) -> None:
        """One that is damaged is deleted, and so built again."""
        try:
            if shards.is_sealed(self.graph_folder):
                self._graph, self._scanned = edge.EdgeShard.load(str(self.graph_folder)), None
                return
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # a panic in Rust is no `Exception`
            pass
        shards.discard(self.graph_folder)

    def search(
        self, vector: list[float], within: Selection, limit: int, above: float | None, beam: float
    ) -> list[Hit]:
        """`beam` is HNSW's `ef`.

        The walk takes no filter, with which it is five times as slow and loses its way. It asks for more
        instead, and if too few of those are in the scope, the scope is scanned.
        """
        if self._graph is None:
            return self._scan(np.array(vector, "<f4"), within, limit)
        shard, nearest = self._graph, edge.Query.Nearest(vector, using=graph.VECTOR)

        def ask(most: int, params: edge.SearchParams, only: edge.Filter | None) -> tuple[list[Hit], bool]:
            request = edge.QueryRequest(
                most, None, nearest, filter=only, score_threshold=above, params=params
            )
            hits = [(hit.score, int(hit.id)) for hit in shard.query(request)]
            kept = [hit for hit in hits if within.mask is None or within.mask[hit[1]]][:limit]
            enough = len(kept) == limit or len(hits) < most
            return [(score, self.ids.item(row)) for score, row in kept], enough

        if within.size > SCAN_ROWS:
            thinning = len(self.ids) / within.size
            most = limit if within.mask is None else math.ceil(SPARE * limit * thinning)
            found, enough = ask(most, edge.SearchParams(max(most, round(beam * thinning**0.5))), None)
            if enough:
                return found
        contents = edge.FieldCondition(graph.CONTENT, match=edge.MatchAny(within.contents))
        dropped = len(self.ids) - self.size  # they stay in the graph, with a score of 0 once erased
        only = None if within.mask is None else edge.Filter(must=[contents])
        return ask(limit + min(dropped, len(self.unerased) + limit), edge.SearchParams(exact=True), only)[0]

    def erase(self, searching: threading.Lock) -> None:
        """The mark of a dropped row comes last, so that after a crash the row is dropped again."""
        source = self.source
        if self.graph_folder.exists():
            quantised = graph.quantised(self.graph_folder)
            _zero(quantised, 0, quantised.stat().st_size // source.rows, self.unerased)
        _zero(self.path, source.vectors_at, 4 * source.dimension, self.unerased)
        _zero(self.path, source.contents_at, 8, self.unerased)
        self.unerased = []

    def close(self) -> None:
        if self._graph:
            self._graph.close()
        self._graph = self._scanned = None

    def _scan(self, vector: Array, within: Selection, limit: int) -> list[Hit]:
        if self._scanned is None:
            self._scanned = self._vectors()
        rows = np.arange(len(self.ids)) if within.mask is None else np.flatnonzero(within.mask)
        # Not `@`, whose threads would go on spinning while the models need the cores.
        if len(rows) < ROWS_AT_ONCE:
            return best(np.einsum("ij,j", self._scanned[rows], vector), self.ids[rows], limit)
        span = self._scanned[rows[0] : rows[-1] + 1]
        return best(np.einsum("ij,j", span, vector)[rows - rows[0]], self.ids[rows], limit)

    def _vectors(self) -> Array:
        return self._mapped()[2].reshape(len(self.ids), -1)

    def _kept_vectors(self) -> Iterator[Array]:
        vectors, rows = self._vectors(), np.flatnonzero(self.contents != DROPPED)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            yield vectors[rows[start : start + ROWS_AT_ONCE]]


def _zero(path: Path, offset: int, width: int, rows: Sequence[int]) -> None:
    ordered = np.sort(rows)
    with path.open("r+b") as file:
        for run in np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1):
            file.seek(offset + int(run[0]) * width)
            file.write(bytes(len(run) * width))
        file.flush()
        os.fsync(file.fileno())
