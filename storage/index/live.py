"""The Edge shard that takes the writes, and is searched exactly. A small library has nothing else."""

import json
import logging
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import qdrant_edge as edge

from storage.index import shards
from storage.index.base import CONTENT_KEY, DENSE, SPARSE, Terms
from storage.index.part import Array, Hit

log = logging.getLogger(__name__)

READ_BATCH = 4000  # ids
COPY_BATCH = 200  # points with their vectors
FLUSH_EVERY = 2000  # points
NEARLY_ALL, NEGLIGIBLE = 0.9, 0.01  # of the points


class Point(NamedTuple):
    id: int
    content: str
    terms: Terms | None  # None if a part has them
    vector: list[float] | None


class Points(NamedTuple):
    """Those that have words, an entry for each of their terms, and those that have a vector."""

    word_ids: Array
    word_contents: Array
    terms: Array
    rows: Array
    weights: Array
    vector_ids: Array
    vector_contents: Array
    vectors: Array


class WordCounts(NamedTuple):
    size: int  # passages in the scope
    holding: list[int]  # of them, for each term
    weights: list[float]  # the IDF that Edge gives each term


class LiveShard:
    """For one thread at a time. Edge's `optimize()` is never called: it would freeze them all for seconds."""

    def __init__(self, path: Path, dimension: int) -> None:
        self.path = path
        self.lost = False
        self._dimension = dimension
        self._unflushed = 0
        self._open()

    def __len__(self) -> int:
        return self._total

    def holding(self, passage_ids: Sequence[int]) -> set[int]:
        return {int(point.id) for point in self.shard.retrieve(list(passage_ids), False, False)}

    def insert(self, points: Sequence[Point]) -> None:
        """They must be new."""
        self._write(edge.UpdateOperation.upsert_points([_to_edge(point) for point in points]), len(points))
        self._sizes.update(point.content for point in points)
        self._wordless.update(point.content for point in points if point.terms is None)
        self._total += len(points)

    def set_vectors(self, vectors: dict[int, list[float]]) -> None:
        """Writing a point's keywords again would take up to a hundred times as long."""
        changes = [edge.PointVectors(key, {DENSE: vector}) for key, vector in vectors.items()]
        self._write(edge.UpdateOperation.update_vectors(changes), len(changes))

    def without_words(self, passage_ids: Collection[int]) -> list[int]:
        if not (self._wordless and passage_ids):
            return []
        among = edge.Filter(must=[edge.HasIdCondition(set(passage_ids))], must_not=[_HAS_WORDS])
        records, _ = self.shard.scroll(edge.ScrollRequest(None, len(passage_ids), among, False, False))
        return [int(record.id) for record in records]

    def set_words(self, points: Sequence[tuple[int, str, Terms]]) -> None:
        """By id and content, for points that have none."""
        changes = [edge.PointVectors(key, {SPARSE: edge.SparseVector(*terms)}) for key, _, terms in points]
        self._write(edge.UpdateOperation.update_vectors(changes), len(changes))
        self._wordless -= Counter(content for _, content, _ in points)

    def drop(self, content: str, passage_ids: Sequence[int]) -> None:
        if content not in self._sizes or not (held := list(self.holding(passage_ids))):
            return
        if content in self._wordless:
            self._wordless -= Counter({content: len(self.without_words(held))})
        # Deleting a point only marks it. Its dense vector is overwritten, and its sparse one freed.
        blanks = [edge.PointVectors(key, {DENSE: [0.0] * self._dimension}) for key in held]
        self._write(edge.UpdateOperation.update_vectors(blanks), 0)
        self._write(edge.UpdateOperation.delete_vectors(list(held), [SPARSE]), 0)
        self._write(edge.UpdateOperation.delete_points(list(held)), len(held))
        self._dropped += len(held)
        self._total -= len(held)
        self._sizes[content] -= len(held)
        if self._sizes[content] <= 0:
            del self._sizes[content]

    def passage_ids(self, content: str, using: Callable[[], AbstractContextManager[None]]) -> set[int]:
        if content not in self._sizes:
            return set()
        return {int(point.id) for point in self._scroll(using, READ_BATCH, _within([content]), False)}

    def counts(self) -> tuple[Counter[str], Counter[str]]:
        """By content: the points that have words, and those that have a vector."""
        dense = _tally(self.shard, edge.Filter(must=[edge.HasVectorCondition(DENSE)]))
        return self._sizes - self._wordless, dense

    def by_meaning(self, vector: list[float], wanted: set[str] | None, limit: int) -> list[Hit]:
        if not (contents := self._among(wanted)):
            return []
        nearest = edge.Query.Nearest(vector, using=DENSE)
        return self._hits(edge.QueryRequest(limit, query=nearest, filter=self._filters(contents)[0]))

    def by_words(self, terms: Terms, wanted: set[str] | None, limit: int) -> list[Hit]:
        if not (contents := self._among(wanted)):
            return []
        return self._hits(_word_request(terms, limit, *self._filters(contents)))

    def word_counts(self, terms: Sequence[int], wanted: set[str] | None) -> WordCounts:
        """Edge does not say how many points hold a term, but the score of any one of them gives it away."""
        counts = WordCounts(0, [0] * len(terms), [1.0] * len(terms))
        contents = self._among(wanted)
        if not (size := sum(self._sizes[each] - self._wordless[each] for each in contents)):
            return counts
        scope, corpus = self._filters(contents, exactly=True)
        requests = [_word_request(Terms([term], [1.0]), 1, scope, corpus, [SPARSE]) for term in terms]
        for place, hits in enumerate(self.shard.query_batch(edge.QueryBatchRequest(requests))):
            if hits:
                own: Any = hits[0].vector
                weight = hits[0].score / own[SPARSE].values[own[SPARSE].indices.index(terms[place])]
                counts.holding[place] = round((size + 1) / math.exp(weight) - 0.5)
                counts.weights[place] = weight
        return counts._replace(size=size)

    def by_weights(self, terms: Terms, counts: WordCounts, wanted: set[str] | None, limit: int) -> list[Hit]:
        """With the terms' own values in place of the IDF of this shard."""
        if not any(counts.holding):
            return []
        values = [value / own for value, own in zip(terms.values, counts.weights, strict=True)]
        filters = self._filters(self._among(wanted), exactly=True)
        return self._hits(_word_request(Terms(terms.indices, values), limit, *filters))

    def copy(self, most: int, using: Callable[[], AbstractContextManager[None]]) -> Iterator[Points]:
        """All the points, `most` at a time. Searches get their turn in between."""
        words: list[tuple[int, int, Array, Array]] = []
        vectors: list[tuple[int, int, Array]] = []
        for number, record in enumerate(self._scroll(using, COPY_BATCH, None, True), start=1):
            own: Any = record.vector
            key, content = int(record.id), int((record.payload or {})[CONTENT_KEY])
            if (terms := own.get(SPARSE)) is not None:
                words.append((key, content, np.array(terms.indices, "<u4"), np.array(terms.values, "<f4")))
            if DENSE in own:
                vectors.append((key, content, np.array(own[DENSE], "<f4")))
            if number % most == 0:
                yield _as_arrays(words, vectors)
                words, vectors = [], []
        yield _as_arrays(words, vectors)

    def empty(self) -> None:
        try:
            self.shard.close()
            shards.remove(self.path)
            self._unflushed = 0
            self._open()
        except BaseException:
            self.lost = True
            raise

    def flush(self) -> None:
        """Edge frees blocks only here, so none can be used again before it has been zeroed."""
        if not self._unflushed:
            return
        try:
            before = shards.blocks_in_use(self.path)
            self.shard.flush()
            shards.zero_freed(self.path, before)
        except BaseException:
            self.lost = True
            raise
        self._unflushed = 0

    def seal(self) -> None:
        self.flush()
        shards.seal(self.path)
        self._sealed = True

    def unseal(self) -> None:
        if self._sealed:
            shards.unseal(self.path)
            self._sealed = False

    def close(self) -> None:
        with suppress(Exception):  # closing would flush too, but would not say that it had failed
            if not self.lost:
                self.flush()
        with suppress(Exception):  # it is closed already if it could not be emptied
            self.shard.close()
        if not self.lost:
            with suppress(OSError):
                shards.seal(self.path)

    def _open(self) -> None:
        self.shard, self._sizes, self._wordless = _load(self.path) or _create(self.path, self._dimension)
        self._total = self._sizes.total()
        self._dropped = 0  # Edge's overall word counts include these until it is reopened
        self._sealed = True
        with suppress(OSError):  # it can be searched on a full disk
            shards.seal(self.path)

    def _among(self, wanted: set[str] | None) -> set[str]:
        return set(self._sizes) if wanted is None else self._sizes.keys() & wanted

    def _filters(
        self, contents: set[str], exactly: bool = False
    ) -> tuple[edge.Filter | None, edge.Filter | None]:
        """What is searched, and among what a word counts as rare or common.

        Both are the scope, whatever other collections hold. But a filter on thousands of contents takes
        longer than the search, so a scope of nearly everything is given by what it leaves out, and
        words are counted afresh only if that could matter.
        """
        outside = self._total - sum(map(self._sizes.__getitem__, contents))
        if outside > (1 - NEARLY_ALL) * self._total:
            scope = _within(list(contents))
        else:
            scope = edge.Filter(must_not=[_one_of(list(self._sizes.keys() - contents))])
        corpus = scope if outside + self._dropped > (0 if exactly else NEGLIGIBLE * self._total) else None
        if self._wordless:
            corpus = edge.Filter(must=[scope, _HAS_WORDS])
        return scope if outside else None, corpus

    def _hits(self, request: edge.QueryRequest) -> list[Hit]:
        return [(hit.score, int(hit.id)) for hit in self.shard.query(request)]

    def _scroll(
        self,
        using: Callable[[], AbstractContextManager[None]],
        size: int,
        only: edge.Filter | None,
        whole: bool,
    ) -> Iterator[edge.Record]:
        offset = None
        while True:
            with using():
                records, offset = self.shard.scroll(edge.ScrollRequest(offset, size, only, whole, whole))
            yield from records
            if offset is None:
                return

    def _write(self, operation: edge.UpdateOperation, points: int) -> None:
        self.unseal()
        try:
            self.shard.update(operation)
        except BaseException:
            self.lost = True  # half a write
            raise
        self._unflushed += points
        if self._unflushed >= FLUSH_EVERY:
            self.flush()


_HAS_WORDS = edge.HasVectorCondition(SPARSE)


def stored_dimension(path: Path) -> int | None:
    with suppress(FileNotFoundError, ValueError, KeyError):
        return int(json.loads((path / "edge_config.json").read_bytes())["vectors"][DENSE]["size"])
    return None


def _to_edge(point: Point) -> edge.Point:
    vectors: dict[str, Any] = {} if point.terms is None else {SPARSE: edge.SparseVector(*point.terms)}
    if point.vector is not None:
        vectors[DENSE] = point.vector
    return edge.Point(point.id, vectors, {CONTENT_KEY: point.content})


def _as_arrays(words: list[tuple[int, int, Array, Array]], vectors: list[tuple[int, int, Array]]) -> Points:
    word_ids, word_contents, terms, weights = zip(*words, strict=True) if words else ([], [], [], [])
    vector_ids, vector_contents, dense = zip(*vectors, strict=True) if vectors else ([], [], [])
    return Points(
        np.array(word_ids),
        np.array(word_contents),
        np.concatenate([np.empty(0, "<u4"), *terms]),
        np.repeat(np.arange(len(words), dtype="<u4"), [len(each) for each in terms]),
        np.concatenate([np.empty(0, "<f4"), *weights]),
        np.array(vector_ids),
        np.array(vector_contents),
        np.array(dense),
    )


def _word_request(
    terms: Terms,
    limit: int,
    scope: edge.Filter | None,
    corpus: edge.Filter | None,
    with_vector: list[str] | None = None,
) -> edge.QueryRequest:
    nearest = edge.Query.Nearest(edge.SparseVector(*terms), using=SPARSE)
    params = edge.SearchParams(idf=edge.IdfParams(corpus=corpus))
    return edge.QueryRequest(limit, query=nearest, filter=scope, params=params, with_vector=with_vector)


def _one_of(content_ids: list[str]) -> edge.FieldCondition:
    return edge.FieldCondition(CONTENT_KEY, match=edge.MatchAny(content_ids))


def _within(content_ids: list[str]) -> edge.Filter:
    return edge.Filter(must=[_one_of(content_ids)])


def _tally(shard: edge.EdgeShard, only: edge.Filter | None) -> Counter[str]:
    limit = max(shard.info().points_count, 1)
    hits = shard.facet(edge.FacetRequest(CONTENT_KEY, limit=limit, exact=True, filter=only)).hits
    return Counter({str(hit.value): hit.count for hit in hits if hit.count})


def _load(path: Path) -> tuple[edge.EdgeShard, Counter[str], Counter[str]] | None:
    """With its points by content: all of them, and those without words."""
    if not path.exists():
        return None
    cause: object = "it was not closed, or its files have changed since"
    try:
        if shards.is_sealed(path):
            shard = edge.EdgeShard.load(str(path))
            return shard, _tally(shard, None), _tally(shard, edge.Filter(must_not=[_HAS_WORDS]))
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no `Exception`
        cause = str(error)
    log.warning("The search index will be rebuilt from the catalog: %s", cause)
    shards.remove(path)
    return None


def _create(path: Path, dimension: int) -> tuple[edge.EdgeShard, Counter[str], Counter[str]]:
    path.parent.mkdir(parents=True, exist_ok=True)
    shards.check_room(path.parent)
    path.mkdir(exist_ok=True)
    config = edge.EdgeConfig(
        vectors={DENSE: edge.EdgeVectorParams(dimension, edge.Distance.Dot)},
        sparse_vectors={SPARSE: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)},
        wal_enabled=False,
    )
    shard = edge.EdgeShard.create(str(path), config)
    shard.update(edge.UpdateOperation.create_field_index(CONTENT_KEY, edge.PayloadSchemaType.Keyword))
    shard.flush()
    return shard, Counter(), Counter()
