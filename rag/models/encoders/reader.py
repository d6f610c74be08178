"""An extractive reader: it points at the words of a passage that answer a question."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from rag.models.encoders import folder as model_folder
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


class _Window(NamedTuple):
    starts: np.ndarray  # of each token, in characters
    ends: np.ndarray
    scores: np.ndarray  # of each span, by its first and last token
    no_answer: float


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
        self._session = model.session()
        self._scheduler = scheduler

    def read(self, question: str, passages: Sequence[str]) -> list[Answer]:
        return self._scheduler.run_now(partial(self._read, question), passages)

    def margins(self, question: str, passage: str, spans: Sequence[tuple[int, int]]) -> list[float]:
        """How well each of these stretches of the passage would answer, give or take a word."""
        best = [-np.inf] * len(spans)
        with self._scheduler.foreground():
            for window in self._windows(question, passage):
                for at, (start, end) in enumerate(spans):
                    if len(inside := np.flatnonzero((window.starts < end) & (window.ends > start))):
                        first, last = inside[0], inside[-1]
                        near = window.scores[max(first - 1, 0) : last + 1, first : last + 2]
                        best[at] = max(best[at], float(near.max()) - window.no_answer)
        return best

    def read_sentences(self, question: str, passages: Sequence[Sequence[str]]) -> list[list[Answer]]:
        """The best span of each sentence, which is read together with the others of its passage."""
        return self._scheduler.run_now(partial(self._read_sentences, question), passages)

    def _read(self, question: str, passage: str) -> Answer:
        return self._read_sentences(question, [passage])[0]

    def _read_sentences(self, question: str, sentences: Sequence[str]) -> list[Answer]:
        best = [Answer(0, 0, -np.inf, -np.inf)] * len(sentences)
        for window in self._windows(question, " ".join(sentences)):
            offset = 0
            for at, text in enumerate(sentences):
                inside = np.flatnonzero((window.ends > offset) & (window.ends <= offset + len(text)))
                if len(inside):
                    scores = window.scores[np.ix_(inside, inside)]
                    first, last = inside[list(divmod(int(scores.argmax()), len(inside)))]
                    start, end = max(int(window.starts[first]) - offset, 0), int(window.ends[last]) - offset
                    start, score = end - len(text[start:end].lstrip()), float(scores.max())
                    if score - window.no_answer > best[at].margin:
                        best[at] = Answer(start, end, score, score - window.no_answer)
                offset += len(text) + 1
        return best

    def _windows(self, question: str, passage: str) -> Iterator[_Window]:
        text = _SPACE.sub(" ", well_formed(passage))  # it was trained on text without line breaks
        if not text.strip():
            return
        asked = self._ids(well_formed(question).strip())[:LONGEST_QUESTION]
        head, ids = [self._open, *asked, self._close, self._close], self._ids(text)
        edges = np.cumsum([0, *self._bytes[ids]])
        begun = np.cumsum(np.frombuffer(text.encode(), np.uint8) & 0xC0 != 0x80)  # characters, at each byte
        starts, ends = begun[edges[:-1]] - 1, begun[edges[1:] - 1]
        blank = np.array([text[start:end].isspace() for start, end in zip(starts, ends, strict=True)])
        room = self._window - len(head) - 1
        for at in range(0, max(len(ids) - OVERLAP, 1) if len(ids) > room else 1, max(room - OVERLAP, 1)):
            part = slice(at, at + room)
            row = [*head, *ids[part], self._close]
            logits = self._session.run(PieceEncoding(row, [0] * len(row), [1] * len(row)))
            opens, closes = np.where(blank[part], -np.inf, logits[len(head) : -1].T)
            lengths = np.arange(len(opens)) - np.arange(len(opens))[:, None]
            scores = np.where((lengths >= 0) & (lengths < LONGEST_ANSWER), opens[:, None] + closes, -np.inf)
            yield _Window(starts[part], ends[part], scores, float(logits[0].sum()))

    def _ids(self, text: str) -> list[int]:
        encoding = self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return list(encoding.ids)


ROLE = ModelRole("reader", "reader_model", Reader, spans=True, when_off="does without it", place=32)
