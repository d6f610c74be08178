"""A list of documents that keeps what is worked out from it, so that no question goes through them all.

A list never changes: a change to the collection, by any process, gives a new one. So nothing that is kept
with it can be out of date, or reach a user who may not read the list.
"""

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from cachetools import LRUCache

from storage.lookups import K, Lookup, T, V

if TYPE_CHECKING:
    from storage.documents import DocumentRecord

R = TypeVar("R")
Scope = Sequence["DocumentRecord"]

MOST_PARTS = 8  # of one list, that are kept
FEW = 100  # documents, which are as quickly gone through again

_parts_lock = threading.Lock()


class Records(tuple["DocumentRecord", ...]):
    def __init__(self, _records: Iterable["DocumentRecord"] = ()) -> None:
        self.working = threading.RLock()  # or questions that come together would each do the work
        self.facts: dict[Hashable, Any] = {}
        self.lookups: dict[Callable[[Scope], Any], Any] = {}  # its own, or those of a list like it
        self.parts: LRUCache[Hashable, Records] | None = None

    def like(self, records: Iterable["DocumentRecord"]) -> "Records":
        """A part or a later state of this list, whose lookups start from these."""
        made = Records(records)
        made.lookups = self.lookups.copy()
        return made

    def forget_others(self) -> None:
        """Lookups that it took over still hold the names of documents that may have been deleted."""
        for lookup in list(self.lookups):
            lookup(self)


def once(work_out: Callable[[Scope], R]) -> Callable[[Scope], R]:
    """For a function of nothing but the documents. Its result is shared, so no caller may change it."""

    @wraps(work_out)
    def kept(scope: Scope) -> R:
        if not isinstance(scope, Records):
            return work_out(scope)
        if work_out not in scope.facts:
            with scope.working:
                if work_out not in scope.facts:
                    scope.facts[work_out] = work_out(scope)
        fact: R = scope.facts[work_out]
        return fact

    return kept


def looked_up(
    items_of: Callable[[Scope], Mapping[K, T]], empty: Lookup[K, T, V]
) -> Callable[[Scope], Lookup[K, T, V]]:
    """Gives a list's lookup. It is made from that of a list like it, if there is one."""

    @once
    def lookup(scope: Scope) -> Lookup[K, T, V]:
        known = scope.lookups if isinstance(scope, Records) else {}
        made: Lookup[K, T, V] = known.get(lookup, empty).of(items_of(scope))
        known[lookup] = made
        return made

    return lookup


def part_of(scope: Scope, key: Hashable, choose: Callable[[], Iterable["DocumentRecord"]]) -> Records:
    """The list that `choose` makes of this one. `key` must say all that it goes by."""
    if not isinstance(scope, Records):
        return Records(choose())
    with _parts_lock:
        kept = scope.parts.get(key) if scope.parts else None
    if kept is not None:
        return kept
    part = scope.like(choose())
    if len(part) >= FEW:
        with _parts_lock:
            scope.parts = scope.parts or LRUCache(MOST_PARTS)
            scope.parts[key] = part
    return part


def selection(test: Callable[["DocumentRecord"], object]) -> Callable[[Scope], Scope]:
    """Gives those of a list that pass the test: the list itself, if all do."""

    @once
    def some(scope: Scope) -> Scope | None:
        passed = list(filter(test, scope))
        if len(passed) == len(scope):
            return None  # a list that held itself would outlast a deletion, until the collector came
        return scope.like(passed) if isinstance(scope, Records) else passed

    return lambda scope: scope if (found := some(scope)) is None else found


@once
def by_id(scope: Scope) -> Mapping[str, "DocumentRecord"]:
    return {record.id: record for record in scope}


@once
def _places(scope: Scope) -> Mapping[str, int]:
    return {record.id: place for place, record in enumerate(scope)}


def with_ids(scope: Scope, ids: Iterable[str]) -> list["DocumentRecord"]:
    """In the list's order."""
    places = _places(scope)
    return [scope[place] for place in sorted({places[key] for key in ids if key in places})]


readable = selection(lambda record: record.passages)
