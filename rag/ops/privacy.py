"""Who gets a user's text, worked out from everything that a piece of work will call."""

import asyncio
import os
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import parse_qs, unquote, urlsplit

from rag.evaluation.types import Configuration, Judge
from rag.models.encoders.loader import REMOTE
from rag.models.encoders.remote import RemoteModel
from rag.models.providers.endpoint import is_loopback
from rag.services import Services
from rag.types import User

Role = Literal["model", "reviewer", "judge", "embedder", "index", "catalog", "evaluation"]
SENTENCES: dict[Role, str] = {
    "model": "The text is sent to {}",
    "reviewer": "Each question, its answer and their passages are sent to {} for a second opinion",
    "judge": "Each question, its answer and the expected one are sent to {} for judging",
    "embedder": "The text of every document and question is sent to {} for embedding",
    "index": "Vectors and word hashes, without the text, are sent to the index at {}",
    "catalog": "Documents and conversations are stored in the database at {}",
    "evaluation": "When documents change, an automatic evaluation sends text from them to {}",
}


@dataclass(frozen=True)
class Recipient:
    """Somebody beyond this computer."""

    role: Role
    name: str
    images: bool = False  # whether it may be sent figures and pages too

    @property
    def sentence(self) -> str:
        return (
            SENTENCES[self.role].format(self.name)
            + ", with the figures and pages that it looks at" * self.images
        )


@dataclass(frozen=True)
class Exposure:
    recipients: tuple[Recipient, ...] = ()
    certain: bool = True  # False: a model could not be looked at, and may be one that is passed on
    providers: frozenset[tuple[str, Role]] = frozenset()  # all that are called, here or elsewhere

    @property
    def stays_here(self) -> bool:
        return self.certain and not self.recipients

    def __add__(self, other: "Exposure") -> "Exposure":
        recipients = tuple(dict.fromkeys(self.recipients + other.recipients))
        return Exposure(recipients, self.certain and other.certain, self.providers | other.providers)


class Privacy:
    def __init__(self, services: Services) -> None:
        self._settings = services.settings
        self._providers = services.providers
        self._reviews = services.reviews
        self._triggered_by = services.triggered_by

    async def of_chat(self, user: User, provider: str, model: str | None, collection: str | None) -> Exposure:
        """Of asking, and of adding documents, which sets off evaluations. `collection=None` means any."""
        found = await self.of_question(user, provider, model)
        everywhere = {each for each in found.recipients if each.role in ("embedder", "index", "catalog")}
        for owner, saved in await asyncio.to_thread(self._triggered_by, user, collection):
            for configuration in saved.configurations:
                run = await self.of_run(owner, configuration, saved.judge)
                # Only who gets the text: the rest of another person's evaluation is private.
                named = (
                    Recipient("evaluation", each.name, each.images)
                    for each in run.recipients
                    if each not in everywhere
                )
                called = frozenset[tuple[str, Role]]((name, "evaluation") for name, _ in run.providers)
                found += Exposure(tuple(named), run.certain, called)
        return found

    async def of_question(self, user: User, provider: str, model: str | None) -> Exposure:
        found = await self._answerer(user, provider, model)
        review = await asyncio.to_thread(self._reviews.choice, user)
        if review.always and review.provider:
            found += await self._model("reviewer", user, review.provider, review.model)
        return found + self._search(self._settings.embedding_model) + self._catalog()

    async def of_run(self, user: User, configuration: Configuration, judge: Judge | None) -> Exposure:
        """An evaluation asks for no second opinion."""
        provider = configuration.provider or await self._providers.current(user)
        found = await self._answerer(user, provider, configuration.model)
        if judge:
            found += await self._model("judge", user, judge.provider, judge.model)
        embedder = configuration.embedding_model or self._settings.embedding_model
        return found + self._search(embedder) + self._catalog()

    async def of_grid(self, user: User, provider: str, model: str | None) -> Exposure:
        """It is sent no pictures."""
        run = await self.of_run(user, Configuration(provider=provider, model=model), None)
        return replace(run, recipients=tuple(replace(each, images=False) for each in run.recipients))

    async def of_call(self, user: User, provider: str, model: str | None) -> Exposure:
        """Work without a search: a second opinion that is asked for, judging, or drafting questions."""
        return await self._model("model", user, provider, model) + self._catalog()

    async def _answerer(self, user: User, provider: str, model: str | None) -> Exposure:
        found = await self._model("model", user, provider, model)
        if not (found.recipients and await self._providers.takes_images(user, provider, model)):
            return found
        return replace(found, recipients=tuple(replace(each, images=True) for each in found.recipients))

    async def _model(self, role: Role, user: User, provider: str, model: str | None) -> Exposure:
        name, certain = await self._providers.recipient(user, provider, model)
        return _to(role, name) + Exposure(certain=certain, providers=frozenset({(provider, role)}))

    def _search(self, embedder: str) -> Exposure:
        found = Exposure()
        if embedder.lower().startswith(REMOTE):
            settings = self._settings.model_copy(update={"embedding_model": embedder})
            found = _to("embedder", RemoteModel(settings).destination)
        return found + _to("index", _other_hosts(self._settings.qdrant_url or ""))

    def _catalog(self) -> Exposure:
        if not self._settings.database_url:
            return Exposure()
        # As libpq reads it: the parameters, then the address, then the environment.
        url = self._settings.database_url.get_secret_value()
        given = parse_qs(urlsplit(url).query)
        if named := given.get("hostaddr") or given.get("host"):
            url = ",".join(named)
        elif not urlsplit(url).hostname:
            url = os.environ.get("PGHOSTADDR") or os.environ.get("PGHOST", "")
        return _to("catalog", _other_hosts(url))


def _to(role: Role, name: str | None) -> Exposure:
    return Exposure((Recipient(role, name),) if name else ())


def _other_hosts(address: str) -> str:
    """Those of an address, or of a list of hosts, that are not this computer. Never its password."""
    hosts = urlsplit(address).netloc.rpartition("@")[2] if "://" in address else address
    return ", ".join(host for host in unquote(hosts).split(",") if not _is_here(host))


def _is_here(host: str) -> bool:
    is_socket = not host or host.startswith("/")
    return is_socket or is_loopback(host) or is_loopback(urlsplit(f"//{host}").hostname or "")
