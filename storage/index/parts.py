"""The parts of a large index: which there are, and how they are made, merged, searched and erased.

A part counts once the list of parts names it, so a kill leaves either the old parts or the new.
"""

import heapq
import json
import logging
import math
import secrets
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from storage.disk import sync_folder, write_durably
from storage.errors import StorageError
from storage.index import shards
from storage.index.builder import GraphBuilder
from storage.index.live import Points
from storage.index.part import Hit, Part, Selection
from storage.index.vector_part import VectorPart
from storage.index.word_part import Matches, Postings, WordPart

log = logging.getLogger(__name__)

FULL = 100_000  # rows. Larger parts would be quicker to search, and slower to build and to erase from.
MOST_DROPPED = 0.1  # of a part's rows, before it is made again without them
BEAM, LEAST_BEAM = 512, 128  # for a recall of 0.99 in one full part, and in many
SCOPES = 8  # that are remembered
VERSION = 1

Kind = TypeVar("Kind", WordPart, VectorPart)


class Scope:
    """Working out what thousands of contents take of each part takes longer than the search."""

    def __init__(self, names: list[str] | None) -> None:
        self.names = names
        self.selections: dict[Part, Selection] = {}

    @cached_property
    def wanted(self) -> set[str] | None:
        return None if self.names is None else set(self.names)

    @cached_property
    def _ids(self) -> set[int] | None:
        return None if self.names is None else set(map(int, self.names))

    def within(self, parts: Sequence[Kind]) -> list[tuple[Kind, Selection]]:
        for part in parts:
            if part not in self.selections:
                self.selections[part] = part.select(self._ids)
        return [(part, self.selections[part]) for part in parts if self.selections[part].size]


class WordSearch(NamedTuple):
    size: int  # passages in the scope
    matches: list[tuple[WordPart, Matches]]

    def weights(self, other_size: int, other_holding: Sequence[int]) -> list[float]:
        """Qdrant's IDF of each term, among these passages and some others."""
        holding = (
            others + sum(len(matches[place][0]) for _, matches in self.matches)
            for place, others in enumerate(other_holding)
        )
        return [math.log((self.size + other_size + 1) / (count + 0.5)) for count in holding]

    def hits(self, weights: Sequence[float], limit: int, found: list[Hit]) -> list[Hit]:
        for part, matches in self.matches:
            above = found[-1][0] if len(found) == limit else 0.0
            found = heapq.nlargest(limit, found + part.search(matches, weights, limit, above))
        return found


class Parts:
    """Changes need `changing`, and searches `searching`, which a change takes only for a moment."""

    def __init__(
        self, folder: Path, dimension: int, changing: threading.Condition, searching: threading.Lock
    ) -> None:
        self._folder = folder
        self._dimension = dimension
        self._searching = searching
        self._scopes: list[Scope] = []
        self._builder = GraphBuilder(lambda: self.vectors, changing, searching)
        self.words: list[WordPart] = []
        self.vectors: list[VectorPart] = []
        if folder.exists():
            self._load()

    def __bool__(self) -> bool:
        return bool(self.words or self.vectors)

    @property
    def building(self) -> bool:
        return self._builder.busy

    def scope(self, names: list[str] | None) -> Scope:
        known = next((scope for scope in self._scopes if scope.names == names), None)
        scope = known or Scope(names and list(names))
        self._scopes = [scope, *(other for other in self._scopes if other is not scope)][:SCOPES]
        return scope

    def by_words(self, terms: Sequence[int], scope: Scope) -> WordSearch:
        wanted, taken = np.array(terms, "<u4"), scope.within(self.words)
        matches = [(part, part.matches(wanted, within)) for part, within in taken]
        return WordSearch(sum(within.size for _, within in taken), matches)

    def by_meaning(self, vector: list[float], scope: Scope, limit: int, found: list[Hit]) -> list[Hit]:
        taken = scope.within(self.vectors)
        # Of many parts each gives only its very best, which a narrow beam finds too.
        beam = max(BEAM / math.sqrt(max(sum(within.size for _, within in taken) / FULL, 1)), LEAST_BEAM)
        for part, within in taken:
            above = found[-1][0] if len(found) == limit else None
            found = heapq.nlargest(limit, found + part.search(vector, within, limit, above, beam))
        return found

    def passage_ids(self, content_id: int) -> set[int]:
        return {key for part in self._all() for key in part.passage_ids(content_id)}

    def counts(self) -> tuple[Counter[int], Counter[int]]:
        """By content: the passages whose words are here, and those whose vectors are."""
        words: Counter[int] = Counter()
        vectors: Counter[int] = Counter()
        for part in self._all():
            (words if isinstance(part, WordPart) else vectors).update(part.sizes)
        return words, vectors

    def drop(self, content_id: int, passage_ids: Sequence[int]) -> None:
        with self._searching:
            for part in self._all():
                if content_id in part.sizes:
                    part.drop(content_id, passage_ids)
                    for scope in self._scopes:
                        scope.selections.pop(part, None)

    def erase(self) -> None:
        """Take what was dropped off the disk. A part that cannot be rewritten is deleted."""
        failure = None
        for part in (part for part in self._all() if part.unerased):
            if isinstance(part, VectorPart):
                self._builder.interrupt(part)
            try:
                if part.size:
                    part.erase(self._searching)
                    continue
            except (OSError, ValueError) as error:
                failure = error
            self._remove([part])
        if failure:
            raise failure

    def write(self, batches: Iterable[Points]) -> list[WordPart | VectorPart]:
        """Parts of these points, which do not count until they are added."""
        self._folder.mkdir(exist_ok=True)
        made: list[WordPart | VectorPart] = []
        try:
            for points in batches:
                if len(points.word_ids):
                    postings = Postings.of(points.terms, points.rows, points.weights)
                    made.append(
                        WordPart.create(self._path("words"), points.word_ids, points.word_contents, postings)
                    )
                if len(points.vector_ids):
                    made.append(
                        VectorPart.create(
                            self._path("vectors"), points.vector_ids, points.vector_contents, [points.vectors]
                        )
                    )
        except BaseException:
            _delete(made)
            raise
        return made

    def add(self, made: Sequence[WordPart | VectorPart]) -> None:
        """With `searching` held."""
        try:
            self._list([*self._all(), *made])
        except OSError:
            _delete(made)
            raise
        self._set([*self._all(), *made])

    def tend(self) -> None:
        """Merge small parts, make worn ones again, and order the graphs that are missing."""
        try:
            self._merge(self.words)
            self._merge(self.vectors)
        except (OSError, StorageError):
            log.warning("The search index was not compacted, and stays as it is. Is the disk full?")
        for part in self.vectors:
            self._builder.order(part, at_once=part.size >= FULL / 2)

    def close(self) -> None:
        self._builder.close()
        with self._searching:
            for part in self._all():
                part.close()
            self._set([])

    def _merge(self, parts: list[Kind]) -> None:
        worn = [part for part in parts if 0 < part.size < (1 - MOST_DROPPED) * len(part.ids)]
        groups: list[list[Kind]] = [[part] for part in worn if part.size >= FULL / 2]
        small: list[Kind] = []
        for part in (part for part in parts if 0 < part.size < FULL / 2):
            small.append(part)
            if sum(each.size for each in small) >= FULL:
                groups.append(small)
                small = []
        groups += [[part] for part in small if part in worn]
        for group in groups:
            self._replace(group)

    def _replace(self, old: list[Kind]) -> None:
        shards.check_room(self._folder, sum(part.path.stat().st_size for part in old))
        new = type(old[0]).merge(self._path(old[0].path.suffix[1:]), old)
        then = [*(part for part in self._all() if part not in old), new]
        try:
            self._list(then)
        except OSError:
            _delete([new])
            raise
        self._remove(old, then)

    def _remove(
        self, old: Sequence[WordPart | VectorPart], then: list[WordPart | VectorPart] | None = None
    ) -> None:
        with self._searching:
            self._set(then or [part for part in self._all() if part not in old])
        for part in old:
            if isinstance(part, VectorPart):
                self._builder.interrupt(part)
        _delete(old)
        if then is None:
            with suppress(OSError):  # a name without a file does no harm
                self._list(self._all())

    def _all(self) -> list[WordPart | VectorPart]:
        """Vectors first, so that a passage's words are the last of it to be erased."""
        return [*self.vectors, *self.words]

    def _set(self, parts: Sequence[WordPart | VectorPart]) -> None:
        self.words = [part for part in parts if isinstance(part, WordPart)]
        self.vectors = [part for part in parts if isinstance(part, VectorPart)]
        self._scopes = []

    def _path(self, kind: str) -> Path:
        return self._folder / f"{secrets.token_hex(6)}.{kind}"

    def _list(self, parts: Sequence[Part]) -> None:
        listed = {
            "version": VERSION,
            "dimension": self._dimension,
            "parts": [part.path.name for part in parts],
        }
        draft = self._path("draft")
        try:
            write_durably(draft, json.dumps(listed))
            draft.replace(self._folder / shards.PART_LIST)
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(self._folder)

    def _load(self) -> None:
        listed = read_list(self._folder)
        parts: list[WordPart | VectorPart] = []
        for path in (self._folder / name for name in listed.parts):
            try:
                parts.append(WordPart(path) if path.suffix == ".words" else VectorPart(path))
            except (OSError, ValueError):
                log.warning("A damaged part of the search index will be rebuilt from the catalog.")
        self._set(parts)
        kept = {part.path.stem for part in parts}
        for path in shards.part_files(self._folder):
            if path.suffix == ".draft" or path.stem not in kept:
                with suppress(OSError):  # on Windows, a killed process's build may still have it open
                    shards.discard(path)
        for part in self.vectors:
            part.load_graph()


class Listed(NamedTuple):
    dimension: int | None
    parts: list[str]


def read_list(folder: Path) -> Listed:
    with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
        listed = json.loads((folder / shards.PART_LIST).read_bytes())
        if listed["version"] == VERSION:
            return Listed(listed["dimension"], listed["parts"])
    return Listed(None, [])


def holding(parts: Sequence[Part], passage_ids: Sequence[int], contents: set[int] | None = None) -> set[int]:
    """Those of them that are in these parts. It is quicker if their contents are known."""
    likely = (part for part in parts if contents is None or not part.sizes.keys().isdisjoint(contents))
    return {key for part in likely for key in part.holding(passage_ids)}


def _delete(parts: Sequence[WordPart | VectorPart]) -> None:
    for part in parts:
        part.close()
        shards.discard(part.path.with_suffix(".graph"))
        shards.discard(part.path)
