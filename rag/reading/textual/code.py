"""Source code and settings, kept as written."""

import re

from rag.reading.blocks import Progress, Reading
from rag.reading.parts import Part, to_blocks
from rag.reading.slices import slices

_BEFORE_TOP_LEVEL = re.compile(r"\n\n(?=\S)")  # so a function stays in one block


def read_code(text: str, progress: Progress) -> Reading:
    pieces = (piece for lines in slices(text, progress) for piece in _BEFORE_TOP_LEVEL.split(lines))
    return Reading(to_blocks(Part(piece, "code") for piece in pieces))
