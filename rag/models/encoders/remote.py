"""An embedder on a server, Ollama's or OpenAI's, with the chat providers' addresses, keys and errors."""

import hashlib
import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
from pydantic import PrivateAttr

from rag.errors import EmbedderDown, ProviderError
from rag.models.encoders.embedder import Embedder
from rag.models.encoders.folder import E5_NAME, E5_PREFIXES
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.tokenizer import well_formed
from rag.models.providers import faults
from rag.models.providers.endpoint import Endpoint, address, endpoint_of
from rag.models.providers.faults import checked, connect_blocking
from rag.models.providers.listing import ollama_facts, unlisted
from rag.settings import Settings
from rag.text.tokens import count_tokens, cut_to_tokens
from rag.vendors import OLLAMA, VENDORS
from storage.database import batches

QUESTION_SECONDS = 30  # Ollama may have to load the model
PASSAGES_SECONDS = 300
LONGEST_PAUSE = 3600
USUAL_WINDOW = 512
LARGEST_WINDOW = 2048  # tokens; what Ollama gives an embedder unless told otherwise


BATCH = 16  # a question waits behind one request at most
SPECIAL_TOKENS = 2
# For questions and for passages. These models were trained with them, and no server adds them.
PREFIXES = {
    re.compile("nomic-embed", re.IGNORECASE): ("search_query: ", "search_document: "),
    E5_NAME: E5_PREFIXES,
}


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
        try:
            endpoint = Endpoint(self._vendor, address(self._vendor, self._settings))
        except ProviderError:
            return None  # nothing can be sent
        if self._vendor.hosted and endpoint.url != self._vendor.base_url:
            return endpoint.host
        return endpoint.recipient(unlisted(self.name).cloud)

    def describe(self) -> RemoteFacts:
        dimension = self.embed(["dimension"], QUESTION_SECONDS).shape[1]
        with self._connect(QUESTION_SECONDS) as (endpoint, client):
            if self._vendor is not OLLAMA:
                return RemoteFacts(f"openai:{self.name}@{endpoint.host}", dimension, LARGEST_WINDOW)
            name = self.name.lower().removesuffix(":latest")
            tags = checked(endpoint, client.get("api/tags")).json()["models"] or []
            digests = (tag["digest"] for tag in tags if tag["name"].lower().removesuffix(":latest") == name)
            shown = checked(endpoint, client.post("api/show", json={"model": self.name})).json()
            return RemoteFacts(f"ollama:{name}@{next(digests, '')}", dimension, _window(name, shown))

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
        except faults.TransientError as error:
            self._pause = time.monotonic() + min(error.retry_after or 0, LONGEST_PAUSE), error.reason
            raise self._down(f"{error.reason}.") from None
        except ProviderError as error:
            cause = "The text was too long for it. Lower CHUNK_SIZE." if error.type == "too_large" else None
            raise self._down(cause or error.message) from None

    def _down(self, cause: str) -> EmbedderDown:
        return EmbedderDown(f"The embedder {self.setting} cannot be used now. {cause}")


def _window(name: str, shown: dict[str, Any]) -> int:
    trained = ollama_facts(name, shown).window or USUAL_WINDOW
    parameters = (line.split() for line in (shown.get("parameters") or "").splitlines())
    configured = [int(words[1]) for words in parameters if words[:1] == ["num_ctx"]]
    return min(trained, LARGEST_WINDOW, *configured)


class RemoteEmbedder(Embedder):
    _remote: RemoteModel = PrivateAttr()
    _scheduler: Scheduler = PrivateAttr()
    _prefixes: tuple[str, str] = PrivateAttr()

    @classmethod
    def load(cls, remote: RemoteModel, folder: Path, scheduler: Scheduler) -> "RemoteEmbedder":
        facts = _facts(remote, folder)
        prefixes = next((pair for name, pair in PREFIXES.items() if name.search(remote.name)), ("", ""))
        embedder = cls(
            model_name=remote.setting,
            embed_batch_size=256,
            identity=f"{facts.version}:{facts.dimension}:{prefixes[1]}",
            dimension=facts.dimension,
            max_tokens=facts.window - SPECIAL_TOKENS - count_tokens(prefixes[1]),
            english_only=False,  # a server does not say
        )
        embedder._remote, embedder._scheduler, embedder._prefixes = remote, scheduler, prefixes
        return embedder

    def count_tokens(self, texts: Sequence[str]) -> list[int]:
        """An estimate, on the high side."""
        return [count_tokens(text) for text in texts]

    def embed_passages(self, texts: Sequence[str]) -> np.ndarray:
        rows: list[np.ndarray] = []
        for some in batches(texts, BATCH):
            self._scheduler.give_way()
            rows.extend(self._embed(self._prefixes[1], some, PASSAGES_SECONDS))
        return self._matrix(rows)

    def embed_queries(self, texts: Sequence[str]) -> np.ndarray:
        return self._embed(self._prefixes[0], texts, QUESTION_SECONDS) if texts else self._matrix([])

    def _embed(self, prefix: str, texts: Sequence[str], seconds: float) -> np.ndarray:
        fitted = [prefix + cut_to_tokens(well_formed(text), self.max_tokens) for text in texts]
        vectors = self._remote.embed(fitted, seconds)
        if vectors.shape[1] != self.dimension:
            raise EmbedderDown(
                f"The embedder {self.model_name} now gives {vectors.shape[1]} numbers for a text, not "
                f"{self.dimension}. Restart Footnote, and run `rag reindex`."
            )
        return vectors


def _facts(remote: RemoteModel, folder: Path) -> RemoteFacts:
    """The last ones heard, if the server is down: the index then opens, and files are still read."""
    file = folder / f"embedder-{hashlib.sha256(remote.setting.encode()).hexdigest()[:12]}.json"
    try:
        facts = remote.describe()
    except EmbedderDown as down:
        try:
            return RemoteFacts(**json.loads(file.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise down from None
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.write_text(json.dumps(asdict(facts)))
    return facts
