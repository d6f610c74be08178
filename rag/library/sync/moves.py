"""Finds where the bytes of a document went."""

from collections import defaultdict, deque
from collections.abc import Mapping, Set
from typing import NamedTuple


class Trace(NamedTuple):
    sha256: str
    inode: int


def match_moves(left: Mapping[str, Trace], arrived: Mapping[str, Trace]) -> dict[str, str]:
    """Old name to new. Among files with equal bytes, the inode says which is which."""
    moves: dict[str, str] = {}
    for fields in (2, 1):
        taken = set(moves.values())
        free: defaultdict[tuple[object, ...], deque[str]] = defaultdict(deque)
        for name in sorted(arrived.keys() - taken):
            free[arrived[name][:fields]].append(name)
        for name in sorted(left.keys() - moves.keys()):
            if candidates := free[left[name][:fields]]:
                moves[name] = candidates.popleft()
    return moves


def blocked_moves(moves: Mapping[str, str], staying: Set[str]) -> set[str]:
    """The old names of the moves that end, directly or by a chain, at a name that is `staying`."""
    sources = {new: old for old, new in moves.items()}
    blocked: set[str] = set()
    for name in staying:
        while (source := sources.get(name)) and source not in blocked:
            blocked.add(name := source)
    return blocked
