"""The parts of the product that evaluation works with."""

from dataclasses import dataclass
from pathlib import Path

from rag.chat.answering import Chat
from rag.chat.conversations import Conversations
from rag.chat.defaults import Defaults
from rag.chat.reviews import Reviews
from rag.evaluation.shapes import Configuration
from rag.evaluation.shelves import Shelf
from rag.grounding.checker import Checker
from rag.models.providers.registry import Providers
from rag.settings import Settings
from storage.catalog import Catalog


class _NothingChosen:
    def get(self, user_id: str, key: str) -> str | None:
        return None

    def set(self, user_id: str, key: str, value: str) -> None:
        raise TypeError("A run chooses nothing.")


@dataclass(frozen=True)
class Workshop:
    settings: Settings
    folder: Path  # for a run's own library
    catalog: Catalog
    live: Shelf
    providers: Providers
    conversations: Conversations
    checker: Checker
    defaults: Defaults

    def chat(self, shelf: Shelf, configuration: Configuration) -> Chat:
        """The product's own, but without second opinions, which would send every answer to another model."""
        settings = self.settings.model_copy(update={"review_always": False})
        reviews = Reviews(settings, _NothingChosen(), self.conversations, self.providers, self.checker)
        ways = shelf.ways.following(lambda _user: configuration)
        return Chat(ways, shelf.library, self.conversations, self.providers, reviews, self.checker)
