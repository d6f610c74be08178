"""The search and index settings in force, which an evaluation's promotion can change."""

import json
import logging
from typing import Any

from pydantic import ValidationError

from rag.chat.answering import SearchOptions
from rag.models.providers.base import Preferences
from rag.settings import Settings
from rag.types import LOCAL_USER, User, require_admin

log = logging.getLogger(__name__)

INDEX_FIELDS = ("chunk_strategy", "chunk_size", "chunk_overlap", "embedding_model")
CHANGE_INDEX = "change the chunking or the embedder, which are everyone's"


class Defaults:
    """The mode and passages are a user's, and hold at once. The index is everyone's, and is set at start."""

    def __init__(self, configured: Settings, preferences: Preferences) -> None:
        self.configured = configured
        self._preferences = preferences
        self._chosen_since_start: set[str] = set()
        promoted = {k: v for k, v in self.index().items() if k not in configured.model_fields_set}
        try:
            self.settings = changed(configured, promoted)
        except ValidationError:
            log.warning("The promoted chunking does not fit CHUNK_SIZE or CHUNK_OVERLAP, and is not used.")
            self.settings = configured

    def search_options(self, user: User) -> SearchOptions:
        """As with providers: a choice made while running, then the setting, then an older choice."""
        chosen, passages = self.answering(user), self.settings.top_k_chunks
        if "passages" in chosen and (passages is None or user.id in self._chosen_since_start):
            passages = chosen["passages"]
        return SearchOptions(
            chosen.get("mode", "mix"), passages, self.settings.multi_query, self.settings.hyde
        )

    def answering(self, user: User) -> dict[str, Any]:
        return dict(json.loads(self._preferences.get(user.id, "promoted.answering") or "{}"))

    def index(self) -> dict[str, Any]:
        return dict(json.loads(self._preferences.get(LOCAL_USER.id, "promoted.index") or "{}"))

    def set(self, user: User, answering: dict[str, Any], index: dict[str, Any] | None) -> None:
        """An `index` of None leaves it as it is."""
        if index not in (None, self.index()):
            require_admin(user, CHANGE_INDEX)
            self._preferences.set(LOCAL_USER.id, "promoted.index", json.dumps(index))
        self._preferences.set(user.id, "promoted.answering", json.dumps(answering))
        self._chosen_since_start.add(user.id)


def changed(settings: Settings, values: dict[str, Any]) -> Settings:
    """Validated, which `model_copy` alone is not."""
    Settings.model_validate(dict(settings) | values)
    return settings.model_copy(update=values) if values else settings
