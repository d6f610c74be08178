"""Finds items by their words without going through them all, and follows a change at the cost of its size."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from typing import Generic, Self, TypeVar

K = TypeVar("K")
T = TypeVar("T")
V = TypeVar("V")

_PAST_ANY = chr(0x10FFFF)


class Lookup(Generic[K, T, V]):
    """It never changes, so threads share it without a lock."""

    def __init__(self, describe: Callable[[T], V], words_of: Callable[[V], Iterable[str]]) -> None:
        self._describe = describe
        self._words_of = words_of
        self._ordered: list[str] = []
        self.items: Mapping[K, T] = {}
        self.described: dict[K, V] = {}
        self.holders: dict[str, frozenset[K]] = {}  # by word

    def starting_with(self, prefix: str) -> list[str]:
        words = self._ordered
        return words[bisect_left(words, prefix) : bisect_left(words, prefix + _PAST_ANY)]

    def having(self, words: Iterable[str]) -> frozenset[K]:
        """Those that have any of them."""
        found = [self.holders[word] for word in set(words) if word in self.holders]
        return found[0] if len(found) == 1 else frozenset().union(*found)

    def of(self, items: Mapping[K, T]) -> Self:
        """The same for these items. One that is the same here is not described again."""
        old, made = self.items, copy(self)
        fresh = {key: self._describe(item) for key, item in items.items() if old.get(key) != item}
        made.items = items
        if 2 * len(items) < len(old):  # quicker than taking most of them out
            fresh = {key: self.described[key] for key in items if key not in fresh} | fresh
            made.described, made.holders, made._ordered, gone = {}, {}, [], set[K]()
        else:
            made.described, made.holders = self.described.copy(), self.holders.copy()
            gone = old.keys() - items.keys()
        made._change(fresh, gone)
        return made

    def _change(self, fresh: Mapping[K, V], gone: Iterable[K]) -> None:
        flipped: dict[str, list[K]] = defaultdict(list)  # who gains or loses each word
        for key in (*fresh, *gone):
            words = set(self._words_of(fresh[key]) if key in fresh else ())
            if key in self.described:
                words ^= set(self._words_of(self.described.pop(key)))
            for word in words:
                flipped[word].append(key)
        self.described.update(fresh)
        new, lost = [word for word in flipped if word not in self.holders], set()
        for word, keys in flipped.items():
            if holders := self.holders.pop(word, frozenset()) ^ frozenset(keys):
                self.holders[word] = holders
            else:
                lost.add(word)
        if lost:
            self._ordered = [word for word in self._ordered if word not in lost]
        if new:
            self._ordered = sorted(self._ordered + new)
