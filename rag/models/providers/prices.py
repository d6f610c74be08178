"""What each user says that models cost."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, Field, TypeAdapter

from rag.errors import InvalidInput
from rag.models.providers.base import Preferences
from rag.types import User
from rag.vendors import VENDORS

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Price(BaseModel):
    """US dollars for a million tokens."""

    provider: str
    model: str
    input: Dollars
    output: Dollars


_TABLE = TypeAdapter(list[Price])


class Prices:
    """A model that is not in a user's table has an unknown cost, unless it runs on this computer's Ollama."""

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

    def of(
        self, user: User, provider: str | None, model: str | None, is_free: bool
    ) -> tuple[float, float] | None:
        """Dollars for one token in and one out. None if they are unknown."""
        for price in self.table(user):
            if (price.provider, price.model) == (provider, model):
                return price.input / 1e6, price.output / 1e6
        return (0, 0) if is_free else None
