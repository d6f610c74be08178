"""Opens a graph of ours without reading its large weights into memory.

The runtime would read the file whole, and keep each word table, of which a text needs a few rows. So it is
given the graph with those weights cut out and named as external data, which lies in the same file. The file
is protobuf, and is walked here because the `onnx` package can only load all of it.
"""

import mmap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

LEAST_BYTES = 2**16
# Field numbers and values of onnx.proto.
GRAPH = 7
NODE, INITIALIZER = 1, 5
INPUT, OP_TYPE = 1, 4
DIMS, DATA_TYPE, NAME, RAW_DATA, EXTERNAL_DATA, DATA_LOCATION = 1, 2, 8, 9, 13, 14
KEY, VALUE, EXTERNAL = 1, 2, 1
UINT8, INT8 = 2, 3  # only these are cut out: a wider number might not be aligned in the file
# Its wire types.
VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5


class _Field(NamedTuple):
    number: int
    whole: slice  # with its tag
    content: slice
    value: int  # of a varint


class MappedGraph:
    def __init__(self, file: Path) -> None:
        self._name = file.name
        with file.open("rb") as opened:
            self._data = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
        self.tables: dict[str, np.ndarray] = {}  # by name: the word tables, which stay in the file

    def without_weights(self) -> bytes:
        """Also finds the `tables`."""
        parts = [
            _encoded(GRAPH, self._graph(each.content)) if each.number == GRAPH else self._data[each.whole]
            for each in self._fields(slice(0, len(self._data)))
        ]
        return b"".join(parts)

    def release(self) -> None:
        """Leaves what was looked up to the system's file cache. Other threads may be reading meanwhile."""
        if hasattr(mmap, "MADV_DONTNEED"):
            self._data.madvise(mmap.MADV_DONTNEED)

    def _graph(self, content: slice) -> bytes:
        fields = list(self._fields(content))
        nodes = (self._by_number(each.content) for each in fields if each.number == NODE)
        looked_up = {
            self._data[node[INPUT][0].content]
            for node in nodes
            if self._data[node[OP_TYPE][0].content] == b"Gather"
        }
        return b"".join(
            self._tensor(each, looked_up) if each.number == INITIALIZER else self._data[each.whole]
            for each in fields
        )

    def _tensor(self, tensor: _Field, looked_up: set[bytes]) -> bytes:
        fields = self._by_number(tensor.content)
        (raw,), kind = fields[RAW_DATA], fields[DATA_TYPE][0].value
        start, length = raw.content.start, raw.content.stop - raw.content.start
        if kind not in (UINT8, INT8) or length < LEAST_BYTES:
            return self._data[tensor.whole]
        if kind == INT8 and (name := self._data[fields[NAME][0].content]) in looked_up:
            shape = [each.value for each in fields[DIMS]]
            self.tables[name.decode()] = np.frombuffer(self._data, np.int8, length, start).reshape(shape)
        place = {"location": self._name, "offset": str(start), "length": str(length)}
        parts = [
            self._data[tensor.content.start : raw.whole.start],
            self._data[raw.whole.stop : tensor.content.stop],
            *(
                _encoded(EXTERNAL_DATA, _encoded(KEY, key.encode()) + _encoded(VALUE, value.encode()))
                for key, value in place.items()
            ),
            _varint(DATA_LOCATION << 3 | VARINT) + _varint(EXTERNAL),
        ]
        return _encoded(INITIALIZER, b"".join(parts))

    def _by_number(self, message: slice) -> dict[int, list[_Field]]:
        found: dict[int, list[_Field]] = {}
        for each in self._fields(message):
            found.setdefault(each.number, []).append(each)
        return found

    def _fields(self, message: slice) -> Iterator[_Field]:
        at = message.start
        while at < message.stop:
            first = at
            tag, at = self._varint_at(at, message.stop)
            value, at = self._varint_at(at, message.stop) if tag & 7 in (VARINT, BYTES) else (0, at)
            length = {VARINT: 0, FIXED64: 8, BYTES: value, FIXED32: 4}.get(tag & 7)
            if length is None or at + length > message.stop:
                raise self._damaged()
            yield _Field(tag >> 3, slice(first, at + length), slice(at, at + length), value)
            at += length

    def _varint_at(self, start: int, end: int) -> tuple[int, int]:
        value = 0
        for place, byte in enumerate(self._data[start : min(start + 10, end)]):
            value |= (byte & 127) << 7 * place
            if byte < 128:
                return value, start + place + 1
        raise self._damaged()

    def _damaged(self) -> ValueError:
        return ValueError(f"its graph {self._name} in the cache is damaged; delete it to have it made again")


def _encoded(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | BYTES) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
