"""A request's words and letters as numbers. Letters carry typos, and languages that the embedder lacks."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

if TYPE_CHECKING:
    from rag.models.encoders.embedder import LocalEmbedder

BUCKETS = 1 << 14

_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"
# A quotation is one word, and so is a file's name.
_WORD = re.compile(
    rf"[“\"][^“”\"]{{1,200}}[”\"]|[^\W{_IDEOGRAPHS}]++(?:[-.'’/&;][^\W{_IDEOGRAPHS}]++)*+|\S",
)
_DIGITS = re.compile(r"\d+")

Sparse = tuple[np.ndarray, np.ndarray]  # buckets, and their values


def words_of(text: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(text))


def plain_words(text: str) -> list[str]:
    return [_plain(word[0]) for word in words_of(text) if word[0] not in ".?!,¿¡。？！，"]


def of_request(text: str) -> Sparse:
    words = plain_words(text)
    ends = ["^", *words, "$"]
    letters = [
        f"~{padded[start : start + size]}"
        for padded in (f" {word} " for word in words)
        for size in (3, 4, 5)
        for start in range(len(padded) - size + 1)
    ]
    return _hashed(
        ["always", f"length {len(words).bit_length()}"],
        words,
        map(" ".join, pairwise(ends)),
        (f"{first} _ {third}" for first, third in zip(ends, ends[2:], strict=False)),
        letters,
    )


def of_each_word(words: Sequence[str]) -> list[Sparse]:
    """Each with its neighbours."""
    plain = ["^", "^", *map(_plain, words), "$", "$"]
    found = []
    for place, written in enumerate(words):
        far_left, left, word, right, far_right = plain[place : place + 5]
        near = [f"-1 {left}", f"+1 {right}", f"-2 {far_left}", f"+2 {far_right}"]
        pairs = [f"< {far_left} {left}", f"- {left} {word}", f"+ {word} {right}", f"> {right} {far_right}"]
        own = ["always", word, f"{word[:4]}~", f"~{word[-3:]}", f"capital {place > 0 and written.istitle()}"]
        before = (f"<< {each}" for each in plain[2 : place + 2])
        after = (f">> {each}" for each in plain[place + 3 : -2])
        found.append(_hashed(own, near, pairs, before, after))
    return found


def word_states(embedder: "LocalEmbedder", words: Sequence[str]) -> np.ndarray:
    """The state of each word's first token."""
    states = embedder.token_states(" ".join(words))
    starts = np.cumsum([1, *embedder.count_tokens(words[:-1])])
    return states[starts.clip(max=len(states) - 1)]


def _plain(word: str) -> str:
    if len(word) > 2 and word[0] in '“"':
        return "“”"
    stem, _, ending = word.rpartition(".")
    return "a.file" if stem and ending[1:].isalpha() else _DIGITS.sub("0", word.casefold().replace("’", "'"))


def _hashed(*groups: Iterable[str]) -> Sparse:
    """Each group weighs the same, however many members it has."""
    buckets: list[int] = []
    values: list[float] = []
    for group in map(set, groups):
        buckets += sorted(crc32(name.encode(errors="replace")) % BUCKETS for name in group)
        values += [len(group) ** -0.5 for _ in group]
    return np.array(buckets, dtype=np.intp), np.array(values, dtype=np.float32)
