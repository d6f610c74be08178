"""A conversation as a tree: each turn has versions, and each version has its own later turns."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Shown = list[tuple[str, int]]


class TurnRecord(NamedTuple):
    question_id: str
    answer_id: str
    follows: str | None
    branch: str
    priority: int


class Turns:
    def __init__(self, records: Iterable[TurnRecord]) -> None:
        """`records` come oldest first."""
        self._records = list(records)
        self._versions: dict[str | None, list[TurnRecord]] = {}
        for record in self._records:
            self._versions.setdefault(record.follows, []).append(record)

    def __iter__(self) -> Iterator[TurnRecord]:
        """Every version, each after the turns that it follows."""
        branches: list[str | None] = [None]
        for branch in branches:
            versions = self._versions.get(branch, [])
            yield from versions
            branches += dict.fromkeys(version.branch for version in versions)

    @property
    def state(self) -> str:
        """Changes when a turn or a version is added, or another version becomes current."""
        choices = [(record.question_id, record.priority) for record in self._records]
        return hashlib.sha256(repr(choices).encode()).hexdigest()[:16]

    @property
    def shown(self) -> Shown:
        """Changes with what a reader sees. Unlike `state`, it does not for a version that is not current."""
        rewrites = Counter(record.branch for record in self._records)
        return [(turn.question_id, rewrites[turn.branch]) for turn in self.current()]

    def find(self, message_id: str) -> TurnRecord | None:
        return next(
            (each for each in self._records if message_id in (each.question_id, each.answer_id)), None
        )

    def versions(self, turn: TurnRecord) -> list[TurnRecord]:
        return self._versions[turn.follows]

    def current(self) -> list[TurnRecord]:
        path: list[TurnRecord] = []
        while versions := self._versions.get(path[-1].branch if path else None):
            path.append(max(versions, key=lambda version: version.priority))
        return path

    def leading_to(self, turn: TurnRecord) -> list[TurnRecord]:
        """From the first turn to this one."""
        by_branch = {each.branch: each for each in sorted(self._records, key=lambda each: each.priority)}
        path = [turn]
        while (follows := path[-1].follows) is not None:
            path.append(by_branch[follows])
        return path[::-1]
