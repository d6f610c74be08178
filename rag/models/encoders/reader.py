"""An extractive reader: it points at the words of a passage that answer a question."""

import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from rag.models.encoders import folder as model_folder
from rag.models.encoders.runtime import Session
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.source import ModelRole, PreparedModel
from rag.models.encoders.tokenizer import PieceEncoding, well_formed

# In tokens. The first three are those of its training.
WINDOW = 384
OVERLAP = 128
LONGEST_QUESTION = 64
LONGEST_ANSWER = 48
_SPACE = re.compile(r"\s")


class Answer(NamedTuple):
    """The best span of a passage. Only a blank passage has an empty one."""

    start: int  # in characters
    end: int
    score: float  # a logit
    margin: float  # less the score of "no answer": below zero, the passage seems to have none


class Reader:
    """Reads English only."""

    def __init__(self, model: PreparedModel, scheduler: Scheduler) -> None:
        self._tokenizer = Tokenizer.from_file(model.folder / "tokenizer.json").compile()
        pieces = self._tokenizer.get_vocab()
        if not {"<s>", "</s>", "Ġ"} <= pieces.keys():
            raise ValueError("its tokenizer is not RoBERTa's")
        self._open, self._close = pieces["<s>"], pieces["</s>"]
        # The tokenizer gives no offsets, but each letter of a piece stands for one byte of the text.
        self._bytes = np.zeros(max(pieces.values()) + 1, np.int64)
        self._bytes[list(pieces.values())] = list(map(len, pieces))
        self._window = min(WINDOW, model_folder.window(model.folder))
        self._session = Session(model.graph)
        self._scheduler = scheduler

    def read(self, question: str, passages: Sequence[str]) -> list[Answer]:
        asked = self._ids(well_formed(question).strip())[:LONGEST_QUESTION]
        return self._scheduler.run_now(
            partial(self._read, [self._open, *asked, self._close, self._close]), passages
        )

    def _ids(self, text: str) -> list[int]:
        return list(
            self._tokenizer.encode(
                text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
            ).ids
        )

    def _read(self, question: list[int], passage: str) -> Answer:
        text = _SPACE.sub(" ", well_formed(passage))  # it was trained on text without line breaks
        if not text.strip():
            return Answer(0, 0, -np.inf, -np.inf)
        ids, room = self._ids(text), self._window - len(question) - 1
        edges = np.cumsum([0, *self._bytes[ids]])
        raw = np.frombuffer(text.encode(), np.uint8)
        begun = np.cumsum(raw & 0xC0 != 0x80)  # how many characters have begun, at each byte
        starts, ends = begun[edges[:-1]] - 1, begun[edges[1:] - 1]
        blank = np.array([text[start:end].isspace() for start, end in zip(starts, ends, strict=True)])
        answers = []
        for at in range(0, max(len(ids) - OVERLAP, 1), max(room - OVERLAP, 1)):
            first, last, score, margin = self._best(question, ids[at : at + room], blank[at : at + room])
            start, end = int(starts[at + first]), int(ends[at + last])
            answers.append(Answer(end - len(text[start:end].lstrip()), end, score, margin))
        return max(answers, key=lambda answer: answer.margin)

    def _best(self, question: list[int], ids: list[int], blank: np.ndarray) -> tuple[int, int, float, float]:
        """The first and last token of a window's best span, with its score and margin."""
        row = [*question, *ids, self._close]
        logits = self._session.run(PieceEncoding(row, [0] * len(row), [1] * len(row)))
        opens, closes = np.where(blank, -np.inf, logits[len(question) : -1].T)
        allowed = np.tri(len(ids), k=LONGEST_ANSWER - 1, dtype=bool) & ~np.tri(len(ids), k=-1, dtype=bool)
        scores = np.where(allowed, opens[:, None] + closes, -np.inf)
        first, last = divmod(int(scores.argmax()), len(ids))
        return first, last, float(scores[first, last]), float(scores[first, last] - logits[0].sum())


ROLE = ModelRole("reader", "reader_model", Reader, spans=True, when_off="does without it", place=32)
