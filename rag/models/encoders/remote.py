"""The embedding routes of Ollama and OpenAI, with the chat providers' addresses, keys and errors."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import httpx
import numpy as np

from rag.errors import ProviderError
from rag.models.encoders.errors import EmbedderDown
from rag.models.providers import faults
from rag.models.providers.configured import address, endpoint_of
from rag.models.providers.endpoint import Endpoint
from rag.models.providers.listing import unlisted
from rag.models.providers.plain_http import checked, connect_blocking
from rag.settings import Settings
from rag.vendors import OLLAMA, VENDORS

QUESTION_SECONDS = 30  # Ollama may have to load the model
PASSAGES_SECONDS = 300
LONGEST_PAUSE = 3600
USUAL_WINDOW = 512
LARGEST_WINDOW = 2048  # tokens; what Ollama gives an embedder unless told otherwise


@dataclass(frozen=True)
class RemoteFacts:
    version: str  # differs whenever the vectors may
    dimension: int
    window: int


class RemoteModel:
    """Named by a setting such as `ollama:nomic-embed-text`. Makes no request until it is asked to."""

    def __init__(self, settings: Settings) -> None:
        provider, _, name = settings.embedding_model.partition(":")
        self.setting = settings.embedding_model
        self.name = name.strip()
        self._vendor = VENDORS[provider.lower()]
        self._settings = settings
        self._pause: tuple[float, str] = 0.0, ""  # until when, and why

    @property
    def destination(self) -> str | None:
        """Who receives the text; None if it stays on this computer."""
        if self._vendor is OLLAMA and unlisted(self.name).cloud:
            return "Ollama's cloud"
        try:
            endpoint = Endpoint(self._vendor, address(self._vendor, self._settings))
        except ProviderError:
            return None  # nothing can be sent
        if endpoint.local:
            return None
        is_official = self._vendor.hosted and endpoint.url == self._vendor.base_url
        return self._vendor.label if is_official else endpoint.host

    def describe(self) -> RemoteFacts:
        dimension = self.embed(["dimension"], QUESTION_SECONDS).shape[1]
        with self._connect(QUESTION_SECONDS) as (endpoint, client):
            if self._vendor is not OLLAMA:
                return RemoteFacts(f"openai:{self.name}@{endpoint.host}", dimension, LARGEST_WINDOW)
            name = self.name.lower().removesuffix(":latest")
            tags = checked(endpoint, client.get("api/tags")).json()["models"] or []
            digests = (tag["digest"] for tag in tags if tag["name"].lower().removesuffix(":latest") == name)
            shown = checked(endpoint, client.post("api/show", json={"model": self.name})).json()
            return RemoteFacts(f"ollama:{name}@{next(digests, '')}", dimension, _window(shown))

    def embed(self, texts: Sequence[str], seconds: float) -> np.ndarray:
        """Unit vectors, one row for each text."""
        request = {"model": self.name, "input": list(texts)}
        with self._connect(seconds) as (endpoint, client):
            if self._vendor is OLLAMA:
                rows = self._post(endpoint, client, "api/embed", request)["embeddings"]
            else:
                data = self._post(endpoint, client, "embeddings", request)["data"]
                rows = [entry["embedding"] for entry in sorted(data, key=lambda entry: entry["index"])]
            vectors = np.array(rows, dtype=np.float32)
            has_a_row_each = vectors.ndim == 2 and len(vectors) == len(texts)
            if not (has_a_row_each and np.isfinite(vectors).all() and vectors.any()):
                raise faults.unreadable(endpoint)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def _post(self, endpoint: Endpoint, client: httpx.Client, route: str, request: dict[str, Any]) -> Any:
        response = client.post(route, json=request)
        if response.status_code == 404 and "model" in response.text:
            pull = f"Run `ollama pull {self.name}`, or change" if self._vendor is OLLAMA else "Change"
            raise ProviderError(f"{endpoint.name} has no such model. {pull} EMBEDDING_MODEL.")
        return checked(endpoint, response).json()

    @contextmanager
    def _connect(self, seconds: float) -> Iterator[tuple[Endpoint, httpx.Client]]:
        until, reason = self._pause
        if time.monotonic() < until:
            raise self._down(f"{reason}, for another {faults.duration(until - time.monotonic())}.")
        if not self.name:
            raise self._down("EMBEDDING_MODEL needs the model's name after the colon.")
        try:
            endpoint = endpoint_of(self._vendor, self._settings)
            with connect_blocking(endpoint, seconds) as client:
                yield endpoint, client
        except faults.Passing as error:
            self._pause = time.monotonic() + min(error.retry_after or 0, LONGEST_PAUSE), error.reason
            raise self._down(f"{error.reason}.") from None
        except ProviderError as error:
            cause = "The text was too long for it. Lower CHUNK_SIZE." if error.type == "too_large" else None
            raise self._down(cause or error.message) from None

    def _down(self, cause: str) -> EmbedderDown:
        return EmbedderDown(f"The embedder {self.setting} cannot be used now. {cause}")


def _window(shown: dict[str, Any]) -> int:
    about = shown.get("model_info") or {}
    trained = about.get(f"{about.get('general.architecture')}.context_length") or USUAL_WINDOW
    parameters = (line.split() for line in (shown.get("parameters") or "").splitlines())
    configured = [int(words[1]) for words in parameters if words[:1] == ["num_ctx"]]
    return min(trained, LARGEST_WINDOW, *configured)
