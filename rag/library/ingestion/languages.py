"""Decides which passages get second vectors, by the multilingual embedder, and makes and keeps them.

A passage in another language gets them at upload, and an English one once it is asked about in another
language. They are few in most libraries, so they are kept with what is derived from a content, and
searched in memory. A library that is English throughout never has any, nor the model.
"""

import base64
import hashlib
import json
import logging
import threading
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import attrgetter
from typing import cast

import numpy as np
from cachetools import LRUCache

from rag.characters import Public
from rag.errors import Unavailable
from rag.library.ingestion.sampling import SAMPLE, Sampler
from rag.library.ingestion.second_vectors import VERSION, SecondVectors, row_type, rows_of
from rag.models.encoders.embedder import Embedder
from rag.models.encoders.loader import Encoders
from rag.models.encoders.scheduling import stand_back
from rag.text.language import foreign_places
from storage.catalog import Catalog
from storage.database import batches
from storage.errors import StorageError
from storage.passages import PassageRecord

log = logging.getLogger(__name__)

ROLE = "multilingual embedder"
FOREIGN = "foreign passages"  # the key of their ids
LARGEST = 20_000  # passages; anything longer is a sheet of data
BATCH = 32  # passages that are embedded and stored together
KEPT_BYTES = 256 * 2**20
MOST_SEARCHED = 100_000  # passages: the vectors of more would not stay in memory, and take days to make
RECENT = 16  # scopes
PATIENCE = 30.0  # seconds, from when the background work began, for which searches wait for it
RETRY_SECONDS = 300.0  # after a failed download, or each file would wait for its own

COMING = "Search across languages is being prepared, so some of this was searched by its words alone."
TOO_MANY = (
    f"Search across languages covers up to {MOST_SEARCHED:,} passages, so some of this was searched by its "
    "words alone. Name a document, tick fewer, or set EMBEDDING_MODEL to a multilingual one."
)

_NONE: frozenset[int] = frozenset()
_Recent = LRUCache[int, tuple[Mapping[int, int], Mapping[int, frozenset[int]]]]


class Languages:
    def __init__(self, catalog: Catalog, encoders: Encoders) -> None:
        self._passages, self._derived = catalog.passages, catalog.derived
        self._encoders = encoders
        self._foreign: dict[int, frozenset[int]] = {}
        self._sampled: dict[int, int] = {}  # how many passages of a long content are worth a vector
        self._recent: _Recent = LRUCache(RECENT)
        self._pieces = _piece_cache()
        self._state = threading.Condition()
        self._wanted: dict[int, bool] = {}  # by content, in turn: whether its English passages are too
        self._worker: threading.Thread | None = None
        self._patient_until = self._retry_at = 0.0
        self._closed = False
        self.preparing: frozenset[int] = frozenset()  # contents that are not ready for want of their vectors

    @property
    def needed(self) -> bool:
        """Not beside an embedder that knows other languages itself."""
        return self._encoders.is_on(ROLE) and self._encoders.embedder().english_only

    def prepare(self, content_id: int) -> Iterator[float]:
        """Makes a content's foreign passages findable, in steps. Each gives the share that is done."""
        if self.needed and self._survey(content_id):
            self.preparing |= {content_id}
            try:
                yield 0.0
                yield from self._embed(content_id, whole=False)
            except Unavailable as error:  # the file is still found by keyword, and a search says why
                log.warning("%s", Public(error.message))
            finally:
                self.preparing -= {content_id}

    def survey_all(self, passages: Iterable[PassageRecord]) -> list[int]:
        """Given all the passages of some small contents, in order. Gives those that need `prepare`."""
        if not self.needed:
            return []
        ids = {
            content: _foreign_ids(list(own)) for content, own in groupby(passages, attrgetter("content_id"))
        }
        self._derived.put_each(FOREIGN, {content: json.dumps(each) for content, each in ids.items()})
        self.forget(ids)
        return [content for content in ids if ids[content]]

    def catch_up(self) -> None:
        """For files that an earlier release stored, or that came while the model could not be had."""
        if self.needed:
            for some in batches(self._passages.contents_of_size(1, LARGEST)):
                stored = self._derived.of_each(some, FOREIGN)
                for content in some:
                    if stored.get(content) == "[]":
                        self._foreign.setdefault(content, _NONE)
                        continue
                    self._encoders.give_way()
                    if not self._closed and self.foreign_in([content]):
                        self._want([content], whole=False)

    def foreign_among(self, sizes: Mapping[int, int]) -> Mapping[int, frozenset[int]]:
        """As `foreign_in`, for the contents of a search, which are mostly those of the last ones."""
        with self._state:
            recent = self._recent  # if they change meanwhile, the result goes into the discarded one
            kept = recent.get(id(sizes))
        if kept is None:
            kept = sizes, self.foreign_in(sizes)  # holding `sizes` keeps its id from being used again
            with self._state:
                recent[id(sizes)] = kept
        return kept[1]

    def foreign_in(self, contents: Collection[int]) -> dict[int, frozenset[int]]:
        """The passages in another language than English, of those contents that have any."""
        known = self._foreign
        if unknown := [content for content in contents if content not in known]:
            stored = self._derived.of_each(unknown, FOREIGN)
            for content in unknown:
                ids = json.loads(stored[content]) if content in stored else self._survey(content)
                known[content] = frozenset(ids) or _NONE
        return {content: ids for content in contents if (ids := known.get(content))}

    def vectors(self, sizes: Mapping[int, int], whole: bool) -> tuple[SecondVectors | None, list[str]]:
        """Of the foreign passages in these contents, or of all; and notices. `sizes` are in passages.

        What is missing is made in the background, the shortest content first.
        """
        foreign, too_many = self.foreign_among(sizes), []
        if whole and sum(sizes.values()) > MOST_SEARCHED:
            whole, too_many = False, [TOO_MANY]
        counts = {content: len(ids) for content, ids in foreign.items()}
        if whole:
            counts = {content: self._count(content, size) for content, size in sizes.items()}
        if sum(counts.values()) > MOST_SEARCHED:
            return None, [TOO_MANY]
        if not counts:
            return None, too_many
        try:
            embedder = cast(Embedder, self._encoders.get(ROLE, download=False))
        except Unavailable as error:
            self._want(list(counts), whole)
            return None, [f"Other languages were searched by their words alone. {error.message}"]

        def lacking() -> list[int]:
            held = {content: len(np.unique(self._stored(content, embedder)["passage"])) for content in counts}
            return sorted(
                (content for content in counts if held[content] < counts[content]), key=sizes.__getitem__
            )

        if missing := lacking():
            self._want(missing, whole)
            stand_back()
            with self._state:
                seconds = self._patient_until - time.monotonic()
                self._state.wait_for(lambda: self._wanted.keys().isdisjoint(missing), seconds)
        pieces = {content: self._stored(content, embedder) for content in counts}
        notices = [COMING] if missing and lacking() else too_many
        return SecondVectors(embedder, pieces, frozenset(chain(*foreign.values()))), notices

    def forget(self, contents: Collection[int] | None) -> None:
        """Their passages have changed; with None, any may have."""
        with self._state:
            self._recent = LRUCache(RECENT)
            if contents is None:
                self._foreign, self._sampled, self._pieces = {}, {}, _piece_cache()
            for content in contents or ():
                self._foreign.pop(content, None)
                self._sampled.pop(content, None)
                self._pieces.pop(content, None)

    def close(self) -> None:
        with self._state:
            self._closed, worker = True, self._worker
        if worker:
            worker.join(timeout=10)  # not for a download, which resumes next time

    def _embedder(self) -> Embedder:
        """Waits for its download."""
        for model in self._encoders.status() if time.monotonic() < self._retry_at else ():
            if (model.role, model.state) == (ROLE, "failed"):
                raise Unavailable(model.message)
        try:
            return cast(Embedder, self._encoders.get(ROLE))
        except Unavailable:
            self._retry_at = time.monotonic() + RETRY_SECONDS
            raise

    def _survey(self, content_id: int) -> list[int]:
        ids = _foreign_ids(self._passages.of_content(content_id, LARGEST + 1))
        self._derived.put(content_id, FOREIGN, json.dumps(ids))
        self.forget([content_id])
        return ids

    def _count(self, content_id: int, size: int) -> int:
        known = self._sampled
        if size > SAMPLE and content_id not in known:
            known[content_id] = len(_sample(self._passages.of_content(content_id)))
        return known.get(content_id, size)

    def _stored(self, content_id: int, embedder: Embedder) -> np.ndarray:
        with self._state:  # or rows that were read before a change could be kept after it
            if (rows := self._pieces.get(content_id)) is None:
                values = self._derived.starting_with(content_id, _prefix(embedder))
                rows = np.frombuffer(b"".join(map(base64.b64decode, values)), row_type(embedder))
                if rows.nbytes < KEPT_BYTES:
                    self._pieces[content_id] = rows
            return rows

    def _embed(self, content_id: int, whole: bool) -> Iterator[float]:
        foreign = self.foreign_in([content_id]).get(content_id, frozenset())
        embedder = self._embedder()
        done = set(self._stored(content_id, embedder)["passage"].tolist())
        passages = self._passages.of_content(content_id)
        wanted = foreign.union(each.id for each in _sample(passages)) if whole else foreign
        missing = [each for each in passages if each.id in wanted and each.id not in done]
        for number, some in enumerate(batches(missing, BATCH)):
            yield number * BATCH / len(missing)
            value = base64.b64encode(rows_of(some, embedder).tobytes()).decode()
            self._derived.put(content_id, f"{_prefix(embedder)}{some[0].id}", value)
            with self._state:
                self._pieces.pop(content_id, None)

    def _want(self, contents: Sequence[int], whole: bool) -> None:
        with self._state:
            asked = {content: whole or self._wanted.get(content, False) for content in contents}
            self._wanted = asked | self._wanted | asked  # the latest search's go first
            if not (self._worker or self._closed):
                self._patient_until = time.monotonic() + PATIENCE
                self._worker = threading.Thread(target=self._work, name="second-vectors", daemon=True)
                self._worker.start()

    def _work(self) -> None:
        while job := self._next():
            content, whole = job
            try:
                if not all(self._next(end=False) == job for _ in self._embed(content, whole)):
                    continue
            except (Unavailable, StorageError) as error:
                log.warning("%s", Public(str(error)))
                with self._state:
                    self._wanted.clear()  # the next search that needs them asks again
            except Exception:
                log.exception("Content %s could not be embedded across languages", content)
            with self._state:
                if self._wanted.get(content) == whole:
                    del self._wanted[content]
                self._state.notify_all()

    def _next(self, end: bool = True) -> tuple[int, bool] | None:
        with self._state:
            job = None if self._closed else next(iter(self._wanted.items()), None)
            if end and not job:
                self._worker = None
            return job


def _sample(passages: Sequence[PassageRecord]) -> list[PassageRecord]:
    return list(filter(Sampler().takes, passages))


def _foreign_ids(passages: Sequence[PassageRecord]) -> list[int]:
    passages = _sample(passages) if len(passages) <= LARGEST else []
    return [passages[place].id for place in foreign_places([each.text for each in passages])]


def _prefix(embedder: Embedder) -> str:
    return f"vectors {VERSION} {hashlib.sha256(embedder.identity.encode()).hexdigest()[:16]} "


def _piece_cache() -> LRUCache[int, np.ndarray]:
    return LRUCache(KEPT_BYTES, lambda rows: rows.nbytes + 1)
