"""Which provider and model answer a user's question."""

import asyncio
import copy
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Self, get_args

from rag.errors import InvalidInput, ProviderError
from rag.models.providers import faults
from rag.models.providers.base import (
    ChatModel,
    ModelFacts,
    ModelInfo,
    Preferences,
    ProviderInfo,
    ProviderState,
    PullProgress,
)
from rag.models.providers.budget import plan
from rag.models.providers.counting import counter
from rag.models.providers.endpoint import Endpoint, KeyStore, address, endpoint_of, key_of
from rag.models.providers.listing import ModelLists, capabilities_of, find, pull_model, unlisted
from rag.models.providers.meters import Measured, Meter
from rag.models.providers.model import ProviderModel
from rag.settings import Settings
from rag.types import User, Wait, require_admin
from rag.vendors import OLLAMA, QUOTES, STAYS_HERE, VENDORS, Vendor

WAITS: tuple[Wait, ...] = get_args(Wait)
QUOTES_INFO = ProviderInfo(QUOTES, "Quotes (no language model)", STAYS_HERE, free=True)


class Providers:
    def __init__(self, settings: Settings, preferences: Preferences) -> None:
        self._settings = settings
        self._preferences = preferences
        self._keys = KeyStore(settings.data_dir)
        self._lists = ModelLists()
        self._chosen_since_start: set[tuple[str, str]] = set()
        self._meters: dict[str, Meter] = {}
        self._pinned: Wait | None = None

    def infos(self) -> list[ProviderInfo]:
        return [*(self._info(vendor) for vendor in VENDORS.values()), QUOTES_INFO]

    async def current(self, user: User) -> str:
        chosen = self._choice(user, "provider", self._settings.llm_provider)
        if chosen and (chosen == QUOTES or chosen in VENDORS):
            return chosen
        try:
            ollama = endpoint_of(OLLAMA, self._settings)
        except ProviderError:
            return QUOTES
        # An address in the environment is no more a choice than a key is.
        if ollama.local and _default(ollama, await self._lists.recent(ollama)):
            return OLLAMA.name
        return QUOTES

    async def state(self, user: User, provider: str, model: str | None = None) -> ProviderState:
        """With this model, or else the one that the user last chose."""
        vendor = _vendor(provider)
        if vendor is None:
            return ProviderState(QUOTES_INFO, [], None)
        info, named = self._info(vendor), (model or "").strip() or self._named_model(user, vendor)
        try:
            endpoint = endpoint_of(vendor, self._settings)
        except ProviderError as error:
            if error.type == "missing_key":
                return ProviderState(info, [], named, "missing_key", error.message)
            return ProviderState(info, [], named, "missing_address", error.message)
        try:
            models = await self._lists.live(endpoint)
        except ProviderError as error:
            down = error.type == "unreachable"
            return ProviderState(info, [], named, "unreachable" if down else "failed", error.message)

        offered = [_model_info(endpoint, each) for each in models if each.chats]
        name = named or _default(endpoint, models)
        if name is None:
            pull, advice = OLLAMA.preferred[0] if vendor is OLLAMA else None, _no_model(endpoint, models)
            return ProviderState(info, offered, None, "no_model", advice, pull, vendor.download_bytes)
        facts = find(models, name) or unlisted(name)
        if vendor is OLLAMA and not find(models, name) and not facts.cloud:
            size = vendor.download_bytes if name == OLLAMA.preferred[0] else None
            advice = faults.missing_model(endpoint, name)
            return ProviderState(info, offered, name, "no_model", advice, name, size)
        if vendor is OLLAMA and not facts.chats:
            return ProviderState(info, offered, name, "no_model", _cannot_chat(name))
        if facts.shut_down:
            return ProviderState(info, offered, name, "no_model", _shut_down(endpoint, facts))
        if name not in {each.name for each in offered}:
            offered.insert(0, _model_info(endpoint, facts))
        return ProviderState(info, offered, name)

    async def offers(self, user: User, chosen: str, model: str | None) -> list[ProviderState]:
        """The ways to a language model: the free ones, those that have a key, and the `chosen` one, first.

        A hosted service that has not been chosen is not called, not even for its list.
        """
        offers = []
        for vendor in sorted(VENDORS.values(), key=lambda each: each.name != chosen):
            info = self._info(vendor)
            if vendor.name == chosen or vendor is OLLAMA:
                offers.append(await self.state(user, vendor.name, model if vendor.name == chosen else None))
            elif vendor.hosted and (info.has_key or info.free):
                offers.append(ProviderState(info, [], None, None if info.has_key else "missing_key"))
        return offers

    def choose(self, user: User, provider: str, model: str | None = None) -> None:
        vendor = _vendor(provider)
        self._remember(user, "provider", vendor.name if vendor else QUOTES)
        if vendor and model and model.strip():
            self._remember(user, f"model.{vendor.name}", model.strip())

    def is_chosen(self, user: User, provider: str | None, model: str | None) -> bool:
        """Whether the user or a setting has named these. No server is asked."""
        if self._choice(user, "provider", self._settings.llm_provider) != provider:
            return False
        return provider not in VENDORS or self._named_model(user, VENDORS[provider]) == model

    def wait(self, user: User) -> Wait:
        chosen = self._choice(user, "wait", self._settings.llm_wait)
        return self._pinned or next((each for each in WAITS if each == chosen), "balanced")

    def choose_wait(self, user: User, wait: str) -> None:
        if wait not in WAITS:
            raise InvalidInput(f"There is no wait named {wait!r}. Choose quick, balanced or thorough.")
        self._remember(user, "wait", wait)

    def pinned(self, user: User) -> Self:
        """For a run that must be repeatable: its limits follow neither measurements nor a later choice."""
        pinned = copy.copy(self)
        pinned._pinned = self.wait(user)
        return pinned

    async def resolve(
        self,
        user: User,
        provider: str | None = None,
        model: str | None = None,
        passages: int | None = None,
        wait: Wait | None = None,
    ) -> ChatModel | None:
        """None stands for `quotes`. Its prompts have room for `passages`, or else for what suits it."""
        vendor = _vendor(provider or await self.current(user))
        if vendor is None:
            return None
        endpoint = endpoint_of(vendor, self._settings)
        facts = await self._facts(endpoint, (model or "").strip() or self._named_model(user, vendor))
        settings = (
            self._settings.model_copy(update={"top_k_chunks": passages}) if passages else self._settings
        )
        meter = self._meter(f"{vendor.name} {endpoint.host} {facts.name}")
        measured = Measured() if self._pinned else meter.measured
        limits, window = plan(
            vendor,
            facts,
            settings,
            wait or self.wait(user),
            measured.speed,
            measured.allowance,
            endpoint.local,
        )
        count = await asyncio.to_thread(counter, vendor.name, facts.name)
        capabilities = capabilities_of(vendor, facts, settings)
        return ProviderModel(
            endpoint, facts, limits, window, settings.temperature, capabilities, meter, count
        )

    async def recipient(self, user: User, provider: str, model: str | None) -> tuple[str | None, bool]:
        """Who gets the prompts of what `resolve` gives (None: they stay here), and whether that is sure."""
        vendor = _vendor(provider)
        if vendor is None:
            return None, True
        try:
            endpoint = Endpoint(vendor, address(vendor, self._settings))
            if vendor.hosted:
                return endpoint.recipient(), True
            endpoint = endpoint_of(vendor, self._settings)
            models = await self._lists.recent(endpoint)
        except ProviderError:
            return None, False
        name = (model or "").strip() or self._named_model(user, vendor) or _default(endpoint, models)
        if name is None:
            return endpoint.recipient(), True  # a cloud model is never a default
        listed = find(models, name)
        # Only Ollama's list tells a cloud model that has been copied to another name.
        return endpoint.recipient((listed or unlisted(name)).cloud), bool(listed) or vendor is not OLLAMA

    async def takes_images(self, user: User, provider: str, model: str | None) -> bool:
        """False for one that cannot be asked as yet. A service that is only offered is not called."""
        if (vendor := _vendor(provider)) is None:
            return False
        name = (model or "").strip() or self._named_model(user, vendor)
        try:
            if vendor.hosted and vendor.preferred and provider != await self.current(user):
                facts = unlisted(name or vendor.preferred[0])
            else:
                facts = await self._facts(endpoint_of(vendor, self._settings), name)
        except ProviderError:
            return False
        return "images" in capabilities_of(vendor, facts, self._settings)

    def save_key(self, user: User, provider: str, key: str) -> None:
        require_admin(user, "set keys")
        self._keys.save(_keyed_vendor(provider).name, key)

    async def save_working_key(self, user: User, provider: str, key: str) -> None:
        """Raises the provider's refusal, and keeps no key, unless it lists its models for this one."""
        await asyncio.to_thread(self.save_key, user, provider, key)
        if (state := await self.state(user, provider)).problem and not state.models:
            await asyncio.to_thread(self.forget_key, user, provider)
            raise ProviderError(state.advice or "")

    def forget_key(self, user: User, provider: str) -> None:
        """Forgets the pasted key. One in the environment stays."""
        require_admin(user, "set keys")
        self._keys.forget(_keyed_vendor(provider).name)

    async def pull(self, user: User, model: str) -> AsyncGenerator[PullProgress, None]:
        require_admin(user, "download models")
        if not model.strip():
            raise InvalidInput(f"Name the model to pull, such as {OLLAMA.preferred[0]}.")
        endpoint = endpoint_of(OLLAMA, self._settings)
        async with aclosing(pull_model(endpoint, model.strip())) as steps:
            async for step in steps:
                if step.status == "success":
                    self._lists.forget(endpoint)
                yield step

    async def _facts(self, endpoint: Endpoint, name: str | None) -> ModelFacts:
        vendor = endpoint.vendor
        models = await self._lists.recent(endpoint)
        # A key may be allowed to chat but not to list.
        if vendor.hosted and not models and (name or vendor.preferred):
            return unlisted(name or vendor.preferred[0])
        if not (name or _default(endpoint, models)) or (vendor is OLLAMA and name and not find(models, name)):
            models = await self._lists.live(endpoint)  # it may have just been started, or the model pulled
        name = name or _default(endpoint, models)
        if name is None:
            raise ProviderError(_no_model(endpoint, models), type="model_not_found")
        facts = find(models, name) or unlisted(name)
        if vendor is OLLAMA and not facts.chats:
            raise ProviderError(_cannot_chat(name), type="model_not_found")
        if facts.shut_down:
            raise ProviderError(_shut_down(endpoint, facts), type="model_not_found")
        return facts

    def _meter(self, name: str) -> Meter:
        return self._meters.get(name) or self._meters.setdefault(name, Meter(self._preferences, name))

    def _info(self, vendor: Vendor) -> ProviderInfo:
        try:
            privacy = Endpoint(vendor, address(vendor, self._settings)).privacy()
        except ProviderError:
            privacy = f"sent to the address in {vendor.variable('BASE_URL')}"
        return ProviderInfo(
            vendor.name,
            vendor.label,
            privacy,
            free=vendor.free,
            key_variable=vendor.variable("API_KEY") if vendor.takes_key else None,
            key_url=vendor.key_url,
            has_key=bool(key_of(vendor, self._settings)),
            needs_key=vendor.hosted,
        )

    def _named_model(self, user: User, vendor: Vendor) -> str | None:
        return self._choice(user, f"model.{vendor.name}", getattr(self._settings, f"{vendor.name}_model"))

    def _choice(self, user: User, key: str, configured: str | None) -> str | None:
        """The latest word wins: a choice made while running, then the setting, then an older choice."""
        if configured and (user.id, key) not in self._chosen_since_start:
            return configured
        return self._preferences.get(user.id, key)

    def _remember(self, user: User, key: str, value: str) -> None:
        self._preferences.set(user.id, key, value)
        self._chosen_since_start.add((user.id, key))


def _vendor(provider: str) -> Vendor | None:
    name = provider.strip().lower()
    if name != QUOTES and name not in VENDORS:
        raise InvalidInput(
            f"There is no provider named {provider!r}. Choose {', '.join(VENDORS)} or {QUOTES}."
        )
    return VENDORS.get(name)


def _keyed_vendor(provider: str) -> Vendor:
    vendor = _vendor(provider)
    if vendor is None or not vendor.takes_key:
        raise InvalidInput(f"The provider {provider} takes no key.")
    return vendor


def _default(endpoint: Endpoint, models: list[ModelFacts]) -> str | None:
    """No list gives prices. So where a model may cost money, Footnote never picks among unknown ones."""
    names = [model.name for model in models if model.chats and not model.cloud]
    is_free = endpoint.vendor is OLLAMA or (endpoint.local and not endpoint.key)
    others = names if is_free or len(models) == 1 else []
    return next((name for name in (*endpoint.vendor.preferred, *others) if name in names), None)


def _model_info(endpoint: Endpoint, model: ModelFacts) -> ModelInfo:
    return ModelInfo(model.name, not endpoint.recipient(model.cloud), endpoint.privacy(model.cloud))


def _no_model(endpoint: Endpoint, models: list[ModelFacts]) -> str:
    if endpoint.vendor is OLLAMA:
        return (
            f"Ollama has no local chat model. Pull one, for example with `ollama pull {OLLAMA.preferred[0]}`."
        )
    variable, preferred = endpoint.vendor.variable("MODEL"), endpoint.vendor.preferred
    if not any(model.chats for model in models):
        return f"{endpoint.name} lists no chat model. Name one in {variable}."
    lack = f"does not offer {preferred[0]}, the default" if preferred else "has no default model"
    return f"{endpoint.name} {lack}. Prices differ, so choose a model yourself, or set {variable}."


def _shut_down(endpoint: Endpoint, model: ModelFacts) -> str:
    cure = f"Choose another model, or change {endpoint.vendor.variable('MODEL')}."
    return f"{endpoint.name} shut {model.name} down on {model.shut_down}. {cure}"


def _cannot_chat(model: str) -> str:
    return f"Ollama's {model} is not a chat model. Choose another model, or change OLLAMA_MODEL."
