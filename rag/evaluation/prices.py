"""The user's table of prices."""

from collections.abc import Sequence

from pydantic import TypeAdapter

from rag.errors import InvalidInput
from rag.evaluation.shapes import Price
from rag.evaluation.stored import Setup
from rag.models.providers.base import Preferences
from rag.types import User
from rag.vendors import VENDORS

_TABLE = TypeAdapter(list[Price])


class Prices:
    def __init__(self, preferences: Preferences) -> None:
        self._preferences = preferences

    def table(self, user: User) -> list[Price]:
        return _TABLE.validate_json(self._preferences.get(user.id, "prices") or "[]")

    def replace(self, user: User, prices: Sequence[Price]) -> list[Price]:
        table: dict[tuple[str, str], Price] = {}
        for price in prices:
            provider, model = price.provider.strip().lower(), price.model.strip()
            if provider not in VENDORS or not model:
                raise InvalidInput(f"A price needs a model, and one of the providers {', '.join(VENDORS)}.")
            if (provider, model) in table:
                raise InvalidInput(f"{provider} {model} has two prices.")
            table[provider, model] = price.model_copy(update={"provider": provider, "model": model})
        self._preferences.set(
            user.id, "prices", _TABLE.dump_json([table[key] for key in sorted(table)]).decode()
        )
        return self.table(user)

    def of(self, user: User, setup: Setup) -> tuple[float, float] | None:
        """Dollars for one token in and one out. None if they are unknown."""
        for price in self.table(user):
            if (price.provider, price.model) == (setup.configuration.provider, setup.configuration.model):
                return price.input / 1e6, price.output / 1e6
        return (0, 0) if setup.is_free else None
