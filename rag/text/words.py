"""The words of a text that carry its meaning, in any script."""

import re
import unicodedata
from itertools import pairwise

from Stemmer import Stemmer

from rag.text.language import word_set

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]{{2,}}")
_VOWEL_SIGNS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]+|(?:[^\W\d_{_UNSPACED}]+|[{_VOWEL_SIGNS}]+)+")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}(?!\d))")  # the comma first, which is quickly found
_PLAIN_TOKEN = re.compile(r"[a-z]+|[0-9]+(?:[.,][0-9]+)*")  # the same for most English, in half the time
_NOT_PLAIN = re.compile("[^\x00-\x7f\u2010-\u2027]")  # beyond ASCII, dashes, quotes and bullets
_CONTRACTED_NOT = re.compile(r"\b(?:can(?=not)|(\w+?)n['’]t\b)")
_IRREGULAR = {"ca": "can", "wo": "will", "sha": "shall", None: "can"}

FUNCTION_WORDS = word_set(
    "a an the and or but so of to in on at by for from with as into onto about than then that this these "
    "those there here it its they them their he him his she her we us our you your i me my is are was were "
    "be been being am has have had having do does did will would can could may might shall should must "
    "which who whom whose what when where why how also s t d ll re ve m such while however additionally "
    "furthermore moreover therefore thus overall finally including include includes very just both"
)


def tokens(text: str) -> list[str]:
    """Words and numbers in lower case. Scripts without spaces give pairs of characters."""
    text = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
    if "n't" in text or "n’t" in text or "cannot" in text:
        text = _CONTRACTED_NOT.sub(_spelled_out, text)
    if text.isascii() or not _NOT_PLAIN.search(text):
        return _PLAIN_TOKEN.findall(_THOUSANDS.sub("", text))
    return _TOKEN.findall(_THOUSANDS.sub("", _UNSPACED_RUN.sub(_pairs, text)))


def stems(words: list[str]) -> list[str]:
    # A stemmer may not be shared between threads, and costs a microsecond to make.
    return Stemmer("english", 0).stemWords(words)


def content_stems(words: list[str]) -> list[str]:
    return stems([word for word in words if word not in FUNCTION_WORDS])


def stems_of(text: str) -> frozenset[str]:
    """Of its words that carry meaning."""
    return frozenset(content_stems(tokens(text)))


def _spelled_out(match: re.Match[str]) -> str:
    return f"{_IRREGULAR.get(match[1], match[1])} {'not' if match[1] else ''}"


def _pairs(run: re.Match[str]) -> str:
    return " ".join(["", *map("".join, pairwise(run[0])), ""])
