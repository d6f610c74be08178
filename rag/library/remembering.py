"""Caches of what is worked out from documents' names and titles, which must not outlive a deletion."""

from collections.abc import Callable
from functools import lru_cache
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")

MOST = 50_000  # results of each function

_clearers: list[Callable[[], None]] = []


def until_a_deletion(function: Callable[P, T], most: int = MOST) -> Callable[P, T]:
    cached = lru_cache(most)(function)
    _clearers.append(cached.cache_clear)
    return cast(Callable[P, T], cached)


def forget_names() -> None:
    for clear in _clearers:
        clear()
