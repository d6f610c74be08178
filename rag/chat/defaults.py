"""The defaults that promotion sets, and how they reach the chat."""

import json
import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from rag.chat.asking import Asking, Steps, Way
from rag.evaluation.shapes import Configuration
from rag.models.providers.base import ChatModel, Preferences
from rag.models.providers.limits import plan
from rag.models.providers.model import Chat
from rag.settings import Settings
from rag.types import LOCAL_USER, Route, User, require_admin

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

    def in_force(self, user: User) -> Configuration:
        """As with providers: a choice made while running, then the setting, then an older choice."""
        chosen, passages = self.answering(user), self.settings.top_k_chunks
        if "passages" in chosen and (passages is None or user.id in self._chosen_since_start):
            passages = chosen["passages"]
        index = {name: getattr(self.settings, name) for name in INDEX_FIELDS}
        return Configuration(mode=chosen.get("mode", "mix"), passages=passages, **index)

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


class Ways:
    """The ways of answering, for any number of passages."""

    def __init__(self, settings: Settings, make: Callable[[Settings], list[Way]]) -> None:
        self._settings = settings
        self._make = make
        self._made: dict[int | None, list[Way]] = {}
        self._making = threading.Lock()

    def following(self, choice: Callable[[User], Configuration]) -> list[Way]:
        """They answer with the chosen passages, and in the chosen mode unless a question names its own."""
        usual = self.with_passages(self._settings.top_k_chunks)
        return [_Following(way.route, place, self, choice) for place, way in enumerate(usual)]

    def with_passages(self, passages: int | None) -> list[Way]:
        with self._making:
            if passages not in self._made:
                self._made[passages] = self._make(self._with(passages))
            return self._made[passages]

    def fitted(self, model: ChatModel | None, passages: int | None) -> ChatModel | None:
        if passages == self._settings.top_k_chunks or not isinstance(model, Chat):
            return model
        limits, window = plan(model.endpoint.vendor, model.facts, self._with(passages))
        return replace(model, limits=limits, window=window)

    def _with(self, passages: int | None) -> Settings:
        return self._settings.model_copy(update={"top_k_chunks": passages})


@dataclass(frozen=True)
class _Following:
    route: Route
    place: int
    ways: Ways
    choice: Callable[[User], Configuration]

    def take(self, asking: Asking, insist: bool) -> Steps | None:
        chosen, question = self.choice(asking.user), asking.question
        if chosen.mode and "mode" not in question.model_fields_set:
            question = question.model_copy(update={"mode": chosen.mode})
        asking = replace(asking, question=question, model=self.ways.fitted(asking.model, chosen.passages))
        return self.ways.with_passages(chosen.passages)[self.place].take(asking, insist)
