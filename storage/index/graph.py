"""Builds a part's graph: an Edge shard with 8-bit vectors, HNSW and a payload index, all read from the disk.

It runs as a process of its own, because Edge's `optimize()` holds the GIL. A point's id is its row.
"""

import ctypes
import json
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import qdrant_edge as edge

VECTOR, CONTENT = "meaning", "content"
LINKS, BEAM = 16, 100  # HNSW's `m` and `ef_construct`
BATCH = 1000
_PR_SET_PDEATHSIG = 1


class Source(NamedTuple):
    path: str
    rows: int
    dimension: int
    contents_at: int  # offsets in the file
    vectors_at: int


def command(source: Source, folder: Path) -> list[str]:
    return [sys.executable, "-P", __file__, json.dumps(source), str(folder)]


def quantised(folder: Path) -> Path:
    """The only file that holds the vectors: a row after another, in the layout of the pinned release."""
    (path,) = folder.glob(f"segments/*/vector_storage-{VECTOR}/tq_vectors.dat")
    return path


def build(source: Source, folder: Path) -> None:
    folder.mkdir()
    shard = edge.EdgeShard.create(str(folder), _config(source.dimension))
    lookup = edge.IntegerIndexParams(lookup=True, range=False, enable_hnsw=False, memory=edge.Memory.Cold)
    shard.update(edge.UpdateOperation.create_field_index(CONTENT, lookup))
    contents = np.fromfile(source.path, "<i8", source.rows, offset=source.contents_at).tolist()
    with Path(source.path).open("rb") as file:
        file.seek(source.vectors_at)
        for start in range(0, source.rows, BATCH):
            vectors = np.fromfile(file, "<f4", BATCH * source.dimension).reshape(-1, source.dimension)
            points = [
                edge.Point(row, {VECTOR: vector}, {CONTENT: contents[row]})
                for row, vector in enumerate(vectors.tolist(), start)
            ]
            shard.update(edge.UpdateOperation.upsert_points(points))
    shard.optimize()
    shard.flush()
    shard.close()
    edge.EdgeShard.load(str(folder)).close()  # the first load rewrites its settings
    if quantised(folder).stat().st_size % source.rows:
        sys.exit("Edge has laid out the vectors in a way that could not be erased.")


def _config(dimension: int) -> edge.EdgeConfig:
    cold, eight_bits = edge.Memory.Cold, edge.VectorStorageDatatype.Turbo8
    return edge.EdgeConfig(
        vectors={
            VECTOR: edge.EdgeVectorParams(dimension, edge.Distance.Dot, datatype=eight_bits, memory=cold)
        },
        # The thresholds are as low as they go: each search says whether it wants a scan.
        hnsw_config=edge.HnswIndexConfig(LINKS, BEAM, 10, max_indexing_threads=1, payload_m=0, memory=cold),
        optimizers=edge.EdgeOptimizersConfig(
            default_segment_number=1, max_segment_size=2**30, indexing_threshold=1
        ),
        max_search_threads=1,
        wal_enabled=False,
    )


if __name__ == "__main__":
    if sys.platform == "linux":  # elsewhere it outlives a killed parent, and the next start deletes its work
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    build(Source(*json.loads(sys.argv[1])), Path(sys.argv[2]))
