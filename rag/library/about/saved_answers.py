"""An answer that was saved as a document says so at its head."""

from collections.abc import Sequence

from rag.reading.blocks import Block
from rag.types import About

SAVED_ANSWER = "saved answer"
# Stored files have these, so they must never change.
MARK = "Written by a model and saved from Footnote."
MARK_OF_QUOTES = "An answer given without a language model, and saved from Footnote."
OPENING = 3  # blocks


def saved_answer(blocks: Sequence[Block]) -> About | None:
    if not any(mark in block.text for block in blocks[:OPENING] for mark in (MARK, MARK_OF_QUOTES)):
        return None
    return About(kind=SAVED_ANSWER)  # with no title or names, by which a question would be narrowed to it
