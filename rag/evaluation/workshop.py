"""The parts of the product that evaluation works with."""

from dataclasses import dataclass
from pathlib import Path

from rag.chat.answering import SearchOptions
from rag.chat.conversations import Conversations
from rag.chat.defaults import INDEX_FIELDS, Defaults
from rag.chat.engine import Chat
from rag.evaluation.shapes import Configuration
from rag.evaluation.shelves import Shelf
from rag.models.providers.registry import Providers
from rag.settings import Settings
from rag.types import User
from storage.catalog import Catalog


@dataclass(frozen=True)
class Workshop:
    settings: Settings
    folder: Path  # for a run's own library
    catalog: Catalog
    live: Shelf
    providers: Providers
    conversations: Conversations
    defaults: Defaults

    def in_force(self, user: User) -> Configuration:
        options = self.defaults.search_options(user)
        index = self.defaults.settings.model_dump(include=set(INDEX_FIELDS))
        return Configuration(mode=options.mode, passages=options.passages, **index)

    def chat(self, shelf: Shelf, configuration: Configuration) -> Chat:
        """The product's own, but without second opinions, which would send every answer to another model."""
        options = SearchOptions(
            configuration.mode or "mix", configuration.passages, self.settings.multi_query, self.settings.hyde
        )
        return Chat(shelf.tools, self.conversations, self.providers, lambda _user: options)
