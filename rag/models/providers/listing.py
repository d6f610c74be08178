"""Lists a provider's models and pulls Ollama's.

Plain HTTP: the SDKs load slowly, and Ollama's hides the signs of a cloud model.
"""

import asyncio
import json
import re
import threading
from collections.abc import AsyncGenerator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import httpx
from cachetools import LRUCache, TLRUCache

from rag.errors import ProviderError
from rag.models.providers import faults
from rag.models.providers.base import ModelFacts, PullProgress
from rag.models.providers.endpoint import Endpoint
from rag.models.providers.faults import checked, connect
from rag.settings import Settings
from rag.vendors import Capability, Vendor

TIMEOUT_SECONDS = 5
LIST_SECONDS = 300  # how long a list is reused
NO_LIST_SECONDS = 10  # and how long a failure is

WINDOW_FIELDS = (
    "context_window",
    "max_input_tokens",
    "max_model_len",
    "context_length",
    "max_context_length",
)
# These lists have no field for a model's kind, so the name must tell.
NOT_FOR_CHAT = re.compile(
    r"embed|rerank|whisper|orpheus|guard|moderation|transcribe|dall-e|\btts\b|\bsora\b", re.IGNORECASE
)


class ModelLists:
    """Keeps plain values only, so it serves any event loop."""

    def __init__(self) -> None:
        self._lists: TLRUCache[Endpoint, list[ModelFacts]] = TLRUCache(
            64, lambda _, models, now: now + (LIST_SECONDS if models else NO_LIST_SECONDS)
        )
        self._lock = threading.Lock()
        self._shown: LRUCache[tuple[str, str], ModelFacts] = LRUCache(1024)  # by name and digest

    async def live(self, endpoint: Endpoint) -> list[ModelFacts]:
        read = self._ollama if endpoint.vendor.name == "ollama" else _hosted
        try:
            if endpoint.local and not await asyncio.to_thread(endpoint.is_listening):
                raise faults.from_connection(endpoint, ConnectionRefusedError())
            async with connect(endpoint, TIMEOUT_SECONDS) as client:
                return self._keep(endpoint, await read(endpoint, client))
        except ProviderError:
            self._keep(endpoint, [])
            raise

    async def recent(self, endpoint: Endpoint) -> list[ModelFacts]:
        """Empty if the provider gives no list: a named model may work all the same."""
        with self._lock:
            models = self._lists.get(endpoint)
        try:
            return await self.live(endpoint) if models is None else models
        except ProviderError:
            return []

    def forget(self, endpoint: Endpoint) -> None:
        with self._lock:
            self._lists.pop(endpoint, None)

    def _keep(self, endpoint: Endpoint, models: list[ModelFacts]) -> list[ModelFacts]:
        with self._lock:
            self._lists[endpoint] = models
        return models

    async def _ollama(self, endpoint: Endpoint, client: httpx.AsyncClient) -> list[ModelFacts]:
        tags = checked(endpoint, await client.get("api/tags")).json()["models"] or []
        described = [self._describe(client, tag) for tag in tags]
        return list(await asyncio.gather(*described))

    async def _describe(self, client: httpx.AsyncClient, tag: dict[str, Any]) -> ModelFacts:
        name = tag.get("name") or tag["model"]
        listed = ollama_facts(name, tag)
        version = (name, tag.get("digest", ""))
        if listed.cloud:  # asking about it would reach Ollama's servers
            return listed
        with self._lock:
            shown = self._shown.get(version)
        if shown is None:
            response = await client.post("api/show", json={"model": name})
            if not response.is_success:  # one damaged model must not hide the others
                return listed
            with self._lock:
                shown = self._shown[version] = ollama_facts(name, tag | response.json())
        return shown


def find(models: list[ModelFacts], name: str) -> ModelFacts | None:
    spellings = (name.lower(), f"{name.lower()}:latest")
    return next((replace(model, name=name) for model in models if model.name.lower() in spellings), None)


def unlisted(name: str) -> ModelFacts:
    return ModelFacts(name, cloud=_has_cloud_tag(name))


def capabilities_of(vendor: Vendor, model: ModelFacts, settings: Settings) -> frozenset[Capability]:
    """The user's word comes first, then the provider's list, then what is known of the vendor."""
    if vendor.name == "compatible" and settings.compatible_capabilities is not None:
        return settings.compatible_capabilities
    usual = {name: bool(re.search(pattern, model.name)) for name, pattern in vendor.capabilities.items()}
    return frozenset(name for name, has in {**usual, **model.capabilities}.items() if has)


async def _hosted(endpoint: Endpoint, client: httpx.AsyncClient) -> list[ModelFacts]:
    """Newest first."""
    vendor = endpoint.vendor
    if vendor.models_path is None:
        return [ModelFacts(name) for name in vendor.preferred]
    body = checked(endpoint, await client.get(vendor.models_path)).json()
    entries = (body if isinstance(body, list) else body["data"]) or []
    newest_first = sorted(entries, key=lambda entry: -(_number(entry, "created") or 0))
    return [_listed_facts(vendor, entry) for entry in newest_first]


def _listed_facts(vendor: Vendor, entry: dict[str, Any]) -> ModelFacts:
    name, shut_down = entry["id"], _day_passed(entry.get("shutdown_date"))
    # llama.cpp's. Its `n_ctx_train` is not what the server has room for.
    meta = entry["meta"] if isinstance(entry.get("meta"), dict) else {}
    is_served = entry.get("active", True) and entry.get("lifecycle") != "retired" and not shut_down
    is_other_kind = NOT_FOR_CHAT.search(name) or (
        vendor.not_for_chat and re.search(vendor.not_for_chat, name)
    )
    return ModelFacts(
        name,
        window=_number(meta, "n_ctx") or _number(entry, *WINDOW_FIELDS),
        longest_answer=_number(entry, "max_completion_tokens", "max_tokens"),
        chats=bool(is_served and not is_other_kind),
        cloud=_has_cloud_tag(name),  # the compatible server may be Ollama
        parameters=_number(meta, "n_params"),
        shut_down=shut_down,
        capabilities=_listed_capabilities(entry),
    )


def _day_passed(given: Any) -> str | None:
    try:
        day = datetime.fromisoformat(given).date()
    except (TypeError, ValueError):
        return None
    return day.isoformat() if day <= datetime.now(UTC).date() else None


def _listed_capabilities(entry: dict[str, Any]) -> dict[Capability, bool]:
    """Anthropic's and Mistral's lists have `capabilities`, and Groq's the other two fields."""
    found: dict[Capability, bool] = {}
    if isinstance(said := entry.get("capabilities"), dict) and "image_input" in said:
        found["images"] = said["image_input"]["supported"]
        found["schema"] = said["structured_outputs"]["supported"]
    elif isinstance(said, dict) and "function_calling" in said:
        found["tools"], found["images"] = bool(said["function_calling"]), bool(said.get("vision"))
    if isinstance(features := entry.get("supported_features"), list):
        found["tools"], found["schema"] = "tools" in features, "structured_outputs" in features
    if isinstance(inputs := entry.get("input_modalities"), list):
        found["images"] = "image" in inputs
    return found


def ollama_facts(name: str, entry: dict[str, Any]) -> ModelFacts:
    about = entry.get("model_info") or {}
    family = about.get("general.architecture") or (entry.get("details") or {}).get("family", "")
    capabilities = entry.get("capabilities")
    # A schema is enforced while sampling, so every model has that.
    has: dict[Capability, bool] = (
        {"tools": "tools" in capabilities, "images": "vision" in capabilities} if capabilities else {}
    )
    return ModelFacts(
        name,
        window=_number(about, f"{family}.context_length"),
        chats="completion" in capabilities if capabilities else not NOT_FOR_CHAT.search(name),
        cloud=bool(entry.get("remote_host") or entry.get("remote_model")) or _has_cloud_tag(name),
        family=family,
        parameters=_number(about, "general.parameter_count"),
        capabilities=has,
    )


def _has_cloud_tag(name: str) -> bool:
    return ":" in name and re.search(r"[:-]cloud$", name, re.IGNORECASE) is not None


def _number(entry: dict[str, Any], *fields: str) -> int | None:
    return next(
        (entry[field] for field in fields if isinstance(entry.get(field), int) and entry[field] > 0), None
    )


async def pull_model(endpoint: Endpoint, model: str) -> AsyncGenerator[PullProgress, None]:
    """Asks Ollama to download a model."""
    completed: dict[str, int] = {}
    totals: dict[str, int] = {}
    status = ""
    async with (
        connect(endpoint) as client,
        client.stream("POST", "api/pull", json={"model": model}) as response,
    ):
        if not response.is_success:
            await response.aread()
            checked(endpoint, response)
        async for line in response.aiter_lines():
            step = json.loads(line)
            if "error" in step:
                cure = "Check the name, the network and the free disk space."
                raise ProviderError(f"Ollama could not pull {model}. {cure} It said: {step['error']}")
            if layer := step.get("digest"):
                totals[layer] = step.get("total") or totals.get(layer, 0)
                completed[layer] = step.get("completed") or completed.get(layer, 0)
            status = step.get("status", "")
            yield PullProgress(status, sum(completed.values()), sum(totals.values()))
    if status != "success":
        raise faults.cut(endpoint)
