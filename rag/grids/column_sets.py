"""`services.column_sets`: lists of columns to use again. Some are shipped, and each user has their own."""

from __future__ import annotations

import builtins
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from rag.errors import Conflict, InvalidInput, NotFound
from rag.grids.columns import checked_columns
from rag.grids.types import ColumnSet
from rag.text import names
from rag.types import Column, User
from storage.grids import ColumnSetStore

MOST_SETS = 200  # of one user


class ColumnSets:
    def __init__(self, store: ColumnSetStore) -> None:
        self._store = store

    def list(self, user: User) -> builtins.list[ColumnSet]:
        """The user's own by name, and then the shipped ones."""
        own = [ColumnSet(name=name, columns=columns) for name, columns in self._store.of(user.id).items()]
        return own + [ColumnSet(name=name, columns=each, shipped=True) for name, each in _shipped().items()]

    def get(self, user: User, name: str) -> ColumnSet:
        """Case does not count, nor does a hyphen for a space."""
        if found := self._named(user, name):
            return found
        known = ", ".join(each.name for each in self.list(user))
        raise NotFound(f"There is no column set “{name}”. There are: {known}.")

    def save(self, user: User, name: str, columns: Sequence[Column], replace: bool = False) -> ColumnSet:
        """One of the user's own with this name is a `Conflict`, unless it is to be replaced."""
        name = names.title(name, "column set")
        columns = [each.model_copy(update={"id": ""}) for each in checked_columns(columns)]
        if earlier := self._named(user, name):
            if earlier.shipped:
                raise InvalidInput(f"“{earlier.name}” comes with Footnote. Give your set another name.")
            if not replace:
                raise Conflict(f"You have a column set “{earlier.name}”. Replace it, or choose another name.")
            name = earlier.name
        elif len(self._store.of(user.id)) >= MOST_SETS:
            raise InvalidInput(f"You may have {MOST_SETS} column sets at most. Delete one first.")
        self._store.put(user.id, name, [each.model_dump() for each in columns])
        return ColumnSet(name=name, columns=columns)

    def delete(self, user: User, name: str) -> None:
        """Grids that were made from it keep their columns."""
        if (found := self.get(user, name)).shipped:
            raise InvalidInput(f"“{found.name}” comes with Footnote, and cannot be deleted.")
        self._store.delete(user.id, found.name)

    def _named(self, user: User, name: str) -> ColumnSet | None:
        return next((each for each in self.list(user) if _key(each.name) == _key(name)), None)


@cache
def _shipped() -> dict[str, list[dict[str, object]]]:
    return tomllib.loads(files("rag.grids").joinpath("column_sets.toml").read_text("utf-8"))


def _key(name: str) -> str:
    return names.one_line(name.replace("-", " ").replace("_", " ")).casefold()
