"""Whether retrieved passages hold a question's labelled evidence."""

import unicodedata
from collections.abc import Sequence

from pydantic import BaseModel

from rag.types import Passage

RUN = 12  # letters; runs of them match whatever the spacing, punctuation and cuts between passages
ENOUGH_RUNS = 300  # of a long span; of a short one, half


class Label(BaseModel):
    file: str
    page: int | None = None
    text: str | None = None


def is_found(label: Label, passages: Sequence[Passage]) -> bool:
    there = [
        passage.text
        for passage in passages
        if passage.document == label.file and (label.page is None or label.page in passage.pages)
    ]
    if not (there and label.text):
        return bool(there)
    wanted = _runs(label.text)
    missing = wanted.difference(*map(_runs, there))
    return len(wanted) - len(missing) >= min(ENOUGH_RUNS, len(wanted) / 2)


def _runs(text: str) -> set[str]:
    bare = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
    return {bare[start : start + RUN] for start in range(len(bare) - RUN + 1)} or {bare}
