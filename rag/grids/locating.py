"""Finds a model's quote in the passages that it was given. Only spacing, case and marks may differ."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from rag.grids.types import CellQuote
from rag.types import Passage

LONGEST_OMISSION = 1500  # characters, that an ellipsis may stand for
LONGEST_FOOTER = 200  # characters, of the lines that a page break puts into a sentence
LEAST_RUN = 12  # letters, before and after those lines
MOST_TRIES = 50  # places, for a quote's first words

_UNSPACED = "\u0e00-\u0e7f\u2e80-\u9fff\uf900-\ufaff"
# A number keeps its point and commas, so that 1.5 is not 15.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|[\u0300-\u036f]|(?<=\d)[.,](?=\d))++")
_ELLIPSIS = re.compile(r"\.(?: ?\.){2}|…")
_PAGE_NUMBER = re.compile(r"\W{0,9}(?:page )?\d{1,3}(?: of \d{1,3})?\W{0,9}", re.IGNORECASE)

Span = tuple[int, int]


class Located(NamedTuple):
    text: str  # the document's own words, with any that the model left out
    sources: list[Passage]  # the one that holds most of them first
    quote: CellQuote  # the part in that one


class Shown:
    """Passages in reading order, as a model is given them."""

    def __init__(self, passages: Sequence[Passage], is_excerpt: bool = False) -> None:
        self.passages = passages
        self.text = ""
        self._places: list[Span] = []  # of each passage's text, less a header that is not repeated
        for before, passage in zip([None, *passages], passages, strict=False):
            own = passage.text
            if before and passage.start - before.end < LEAST_RUN:
                own = own[max(0, len(own) - passage.end + max(passage.start, before.end)) :]
                self.text += "\n"
            elif is_excerpt:
                self.text += f"\n\n[Excerpt{f' under: {passage.section}' if passage.section else ''}]\n"
            elif before:
                self.text += "\n"
            self._places.append((len(self.text), len(self.text) + len(own)))
            self.text += own
        words = list(_WORD.finditer(self.text))
        keys = [_key(word[0]) for word in words]
        self._words = [word.span() for word in words]
        self._key = "".join(keys)
        self._starts = [0, *accumulate(map(len, keys))]  # of each word in `_key`

    def locate(self, quote: str) -> Located | None:
        span = self._in_order(_ELLIPSIS.split(quote), LONGEST_OMISSION) or self._row(quote)
        if span is None:
            return None
        start, end = span
        before, after = self.text[max(0, start - 3) : start], self.text[end : end + 3]
        start -= len(before) - len(before.rstrip('$€£¥(["“‘'))
        end += len(after) - len(after.lstrip('%)]"”’.;。'))
        shares = {
            at: (max(start, first), min(end, last))
            for at, (first, last) in enumerate(self._places)
            if first < end and start < last
        }
        if not shares:  # it is of our own words between excerpts
            return None
        holders = sorted(shares, key=lambda at: shares[at][0] - shares[at][1])
        (first, last), passage = shares[holders[0]], self.passages[holders[0]]
        shift = len(passage.text) - self._places[holders[0]][1]
        part = CellQuote(text=self.text[first:last], start=first + shift, end=last + shift)
        return Located(self.text[start:end], [self.passages[at] for at in holders], part)

    def _row(self, quote: str) -> Span | None:
        """Some of a row's cells, perhaps below its header. Gives the whole row."""
        lines = [line for line in quote.split("\n") if _WORD.search(line)] if "|" in quote else []
        spans = [self._in_order(_ELLIPSIS.sub("|", line).split("|"), None) for line in lines]
        if not spans or None in spans or not (span := spans[-1]):
            return None
        return self.text.rfind("\n", 0, span[0]) + 1, f"{self.text}\n".find("\n", span[1])

    def _in_order(self, fragments: Sequence[str], longest: int | None) -> Span | None:
        """With at most `longest` characters between two, or else on one line. The tightest place wins."""
        keys = [key for each in fragments if (key := "".join(map(_key, _WORD.findall(each))))]
        spans = []
        for first, last in islice(self._runs(keys[0], 0), MOST_TRIES) if keys else ():
            for key in keys[1:]:
                if not (run := next(self._runs(key, last), None)):
                    break
                between = self._between(last, run[0])
                if len(between) > longest if longest else "\n" in between:
                    break
                last = run[1]
            else:
                spans.append((self._words[first][0], self._words[last - 1][1]))
        return min(spans, key=lambda span: (span[1] - span[0]) // LONGEST_FOOTER, default=None)

    def _runs(self, key: str, word: int) -> Iterator[Span]:
        """Each run of whole words, from that one on, that spells the key."""
        at = self._starts[word] - 1
        while (at := self._key.find(key[:LEAST_RUN], at + 1)) >= 0:
            first = bisect_left(self._starts, at)
            if self._starts[first] == at and (last := self._spelled(key, first)):
                yield first, last

    def _spelled(self, key: str, first: int, may_skip: bool = True) -> int | None:
        """The word after its end. It may step over one page break."""
        word, done = first, 0
        while done < len(key) and word < len(self._words):
            own = self._key[self._starts[word] : self._starts[word + 1]]
            if not key.startswith(own, done):
                break
            word, done = word + 1, done + len(own)
        if done == len(key):
            return word
        if not may_skip or done < LEAST_RUN:
            return None
        # The footer may begin as the rest of the sentence does.
        for stop in range(word, max(first, word - 3), -1):
            rest = key[self._starts[stop] - self._starts[first] :]
            for after in range(stop + 1, min(stop + LONGEST_FOOTER // 4, len(self._words))):
                if self._is_page_break(stop, after) and (last := self._spelled(rest, after, False)):
                    return last
        return None

    def _is_page_break(self, first: int, after: int) -> bool:
        """Whole lines that hold a page's number, or that stand where a page ends."""
        between = self._between(first, after)
        if len(between) > LONGEST_FOOTER or "\n" not in self._between(first, first):
            return False
        if "\n" not in self._between(after, after):
            return False
        places = (
            bisect_right(self._places, (self._words[at][0], len(self.text))) for at in (first - 1, after)
        )
        pages = {page for at in places for page in self.passages[max(at - 1, 0)].pages}
        return len(pages) > 1 or any(map(_PAGE_NUMBER.fullmatch, between.split("\n")))

    def _between(self, first: int, after: int) -> str:
        """Those words, with the spaces and marks on both sides."""
        return self.text[self._words[first - 1][1] : self._words[after][0]]


def _key(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()
