"""An answer that was saved as a document says so at its head."""

from collections.abc import Sequence

from rag.reading.blocks import Block
from rag.types import About

SAVED_ANSWER = "saved answer"
MARK = "Written by a model and saved from Footnote."  # stored files have it, so it must never change
OPENING = 3  # blocks


def saved_answer(blocks: Sequence[Block]) -> About | None:
    if not any(MARK in block.text for block in blocks[:OPENING]):
        return None
    return About(kind=SAVED_ANSWER)  # with no title or names, by which a question would be narrowed to it
