"""A document in parts, each with the passage that is most typical of it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from rag.reading.blocks import SECTION_SEPARATOR
from storage.database import batches
from storage.passages import PassageRecord, Vector

MOST_PARTS = 60


@dataclass(frozen=True)
class Part:
    title: str
    summary: PassageRecord
    centre: np.ndarray | None  # the unit mean of its passages' vectors; None until they are embedded


def parts_of(stored: Iterable[tuple[PassageRecord, Vector | None]]) -> list[Part]:
    """By its outermost headings that divide it. Without such headings, in equal stretches."""
    pairs = list(stored)
    passages = [passage for passage, _ in pairs]
    vectors = {passage.id: vector for passage, vector in pairs if vector}
    runs: list[Sequence[PassageRecord]] = []
    for depth in (1, 2, 3):
        runs = [list(run) for _, run in groupby(passages, key=lambda each: _title(each, depth))]
        if len(runs) > 1:
            break
    if not 1 < len(runs) <= MOST_PARTS:
        runs = list(batches(passages, max(3, math.ceil(len(passages) / MOST_PARTS))))
    return [_part(_title(run[0], depth), run, vectors) for run in runs]


def _title(passage: PassageRecord, depth: int) -> str:
    return SECTION_SEPARATOR.join(passage.section.split(SECTION_SEPARATOR)[:depth])


def _part(title: str, run: Sequence[PassageRecord], vectors: Mapping[int, Vector]) -> Part:
    if len({len(vectors[p.id].data) if p.id in vectors else 0 for p in run}) > 1 or run[0].id not in vectors:
        return Part(title, run[0], None)
    matrix = np.array([np.frombuffer(vectors[passage.id].data, "<f4") for passage in run])
    centre = matrix.mean(axis=0)
    return Part(title, run[int(np.argmax(matrix @ centre))], centre / max(np.linalg.norm(centre), 1e-12))
