"""What parts have in common. A part is a file of many passages, to which nothing is added."""

import mmap
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from storage.disk import sync_folder

Array = NDArray[Any]
Hit = tuple[float, int]  # a score, and a passage's id
DROPPED = 0  # in place of a content's id


class Selection(NamedTuple):
    """What a scope takes of a part."""

    contents: list[int]
    size: int
    mask: Array | None  # by row, unless it takes all


class Part:
    """Its file starts with the lengths of its arrays. The first two are each row's passage and content."""

    TYPES: tuple[str, ...]

    def __init__(self, path: Path) -> None:
        self.path = path
        ids, contents, *_ = self._mapped()
        self.ids, self.contents = ids.copy(), contents.copy()
        found, counts = np.unique(contents[contents != DROPPED], return_counts=True)
        self.sizes: dict[int, int] = dict(zip(found.tolist(), counts.tolist(), strict=True))  # by content
        self.size = int(counts.sum())
        self.unerased: list[int] = []  # rows that were dropped, and are still in the file

    def passage_ids(self, content_id: int) -> list[int]:
        return self.ids[self.contents == content_id].tolist() if content_id in self.sizes else []

    def holding(self, passage_ids: Sequence[int]) -> list[int]:
        return self.ids[np.isin(self.ids, passage_ids) & (self.contents != DROPPED)].tolist()

    def drop(self, content_id: int, passage_ids: Sequence[int]) -> None:
        rows = np.flatnonzero(self.contents == content_id)
        rows = rows[np.isin(self.ids[rows], passage_ids)]
        self.contents[rows] = DROPPED
        self.unerased += rows.tolist()
        self.size -= len(rows)
        self.sizes[content_id] -= len(rows)
        if not self.sizes[content_id]:
            del self.sizes[content_id]

    def select(self, content_ids: Collection[int] | None) -> Selection:
        chosen = list(self.sizes if content_ids is None else self.sizes.keys() & content_ids)
        size = sum(map(self.sizes.__getitem__, chosen))
        return Selection(chosen, size, np.isin(self.contents, chosen) if 0 < size < len(self.ids) else None)

    def close(self) -> None:
        """Windows deletes no file that is mapped."""

    def _layout(self) -> list[tuple[int, int]]:
        """Each array's offset and length."""
        lengths = np.fromfile(self.path, "<i8", len(self.TYPES)).tolist()
        layout, offset = [], 8 * len(self.TYPES)
        for kind, length in zip(self.TYPES, lengths, strict=True):
            layout.append((offset, length))
            offset += length * np.dtype(kind).itemsize
        if offset != self.path.stat().st_size:
            raise ValueError("a file has changed its size")
        return layout

    def _mapped(self) -> list[Array]:
        """The file stays mapped for as long as one of these is kept."""
        layout = self._layout()
        with self.path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return [np.frombuffer(data, kind, n, at) for kind, (at, n) in zip(self.TYPES, layout, strict=True)]

    @classmethod
    def _write(cls, path: Path, arrays: Sequence[Iterable[Array]]) -> None:
        """Each array comes in pieces. The file appears whole, or not at all."""
        draft, lengths = path.with_suffix(".draft"), [0] * len(arrays)
        try:
            with draft.open("wb") as file:
                file.seek(8 * len(arrays))
                for place, (kind, pieces) in enumerate(zip(cls.TYPES, arrays, strict=True)):
                    for piece in pieces:
                        file.write(np.ascontiguousarray(piece.ravel(), kind).data)
                        lengths[place] += piece.size
                file.seek(0)
                file.write(np.array(lengths, "<i8").data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        sync_folder(path.parent)


def best(scores: Array, ids: Array, limit: int) -> list[Hit]:
    top = np.argpartition(scores, -limit)[-limit:] if len(scores) > limit else slice(None)
    return list(zip(scores[top].tolist(), ids[top].tolist(), strict=True))
