"""The application's models: loaded at first use, with a status that can be shown meanwhile."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from rag.errors import Unavailable
from rag.models.encoders.errors import EmbedderDown
from rag.models.encoders.hub import DownloadError
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.source import ModelSource, PreparedModel, State
from rag.settings import Settings

if TYPE_CHECKING:
    from rag.models.encoders.embedder import Embedder
    from rag.models.encoders.entailment import Entailment
    from rag.models.encoders.reranker import Reranker

Model = TypeVar("Model")

REMOTE = ("ollama:", "openai:")

MESSAGES: dict[State, str] = {
    "missing": "Not downloaded yet. It is fetched once, when first needed.",
    "downloading": "Downloading. This happens once.",
    "preparing": "Converting for this computer. This happens once.",
    "ready": "Ready.",
}


@dataclass(frozen=True)
class ModelStatus:
    role: str  # "embedder", "reranker" or "checker"
    name: str
    state: State
    progress: float | None
    message: str


class Encoders:
    def __init__(self, settings: Settings) -> None:
        self._scheduler = Scheduler()
        self._embedder: _Slot[Embedder] | _RemoteSlot
        self.sent_to: str | None = None  # who receives passages and questions, if they leave this computer
        if settings.embedding_model.lower().startswith(REMOTE):
            self._embedder = _RemoteSlot(settings, self._scheduler)
            self.sent_to = self._embedder.remote.destination
        else:
            self._embedder = _Slot("embedder", "embedding_model", settings, self._open_embedder)
        self._reranker = (
            None
            if settings.rerank_model.lower() == "off"
            else _Slot("reranker", "rerank_model", settings, self._open_reranker)
        )
        self._checker = (
            None
            if settings.check_model.lower() == "off"
            else _Slot("checker", "check_model", settings, self._open_checker)
        )

    def embedder(self) -> "Embedder":
        return self._embedder.get()

    def reranker(self) -> "Reranker | None":
        return self._reranker.get() if self._reranker else None

    def checker(self, *, download: bool = True) -> "Entailment | None":
        """Without `download`, a model that is not on disk is fetched in the background, and this raises."""
        if self._checker is None:
            return None
        return self._checker.get() if download else self._checker.get_from_disk()

    def status(self) -> list[ModelStatus]:
        """Never waits for a load, and never uses the network."""
        return [slot.status() for slot in (self._embedder, self._reranker, self._checker) if slot]

    def foreground(self) -> AbstractContextManager[None]:
        """Holds off other threads' `embed_passages`."""
        return self._scheduler.foreground()

    def give_way(self) -> None:
        """Background work calls this between its steps."""
        self._scheduler.give_way()

    def _open_embedder(self, model: PreparedModel) -> "Embedder":
        from rag.models.encoders.local_embedder import LocalEmbedder

        return LocalEmbedder.load(model, self._scheduler)

    def _open_reranker(self, model: PreparedModel) -> "Reranker":
        from rag.models.encoders.reranker import Reranker

        return Reranker(model, self._scheduler)

    def _open_checker(self, model: PreparedModel) -> "Entailment":
        from rag.models.encoders.entailment import Entailment

        return Entailment(model, self._scheduler)


class _RemoteSlot:
    def __init__(self, settings: Settings, scheduler: Scheduler) -> None:
        from rag.models.encoders.remote import RemoteModel

        self.remote = RemoteModel(settings)
        self._folder = settings.data_dir
        self._scheduler = scheduler
        self._loading = threading.Lock()
        self._model: Embedder | None = None
        self._problem: str | None = None

    def get(self) -> "Embedder":
        from rag.models.encoders.remote_embedder import RemoteEmbedder

        with self._loading:
            if self._model is None:
                try:
                    self._model = RemoteEmbedder.load(self.remote, self._folder, self._scheduler)
                except EmbedderDown as error:
                    self._problem = error.message
                    raise
                self._problem = None
            return self._model

    def status(self) -> ModelStatus:
        state: State = "failed" if self._problem else "ready"
        return ModelStatus("embedder", self.remote.setting, state, None, self._problem or "On a server.")


class _Slot(Generic[Model]):
    def __init__(
        self, role: str, field: str, settings: Settings, open_model: Callable[[PreparedModel], Model]
    ) -> None:
        self._role = role
        self._variable = Settings.variable(field)
        self._name: str = getattr(settings, field)
        self._source = ModelSource(self._name, settings, classify=role != "embedder")
        self._open = open_model
        self._loading = threading.Lock()
        self._model: Model | None = None
        self._latest: ModelStatus | None = None

    def get(self) -> Model:
        before = self._latest
        with self._loading:
            if self._model is not None:
                return self._model
            # Callers that waited for an attempt share its failure, rather than each timing out in turn.
            if self._latest and self._latest is not before and self._latest.state == "failed":
                raise Unavailable(self._latest.message)
            self._latest = None
            try:
                self._model = self._open(self._source.prepare(self._report))
            except Exception as error:  # The runtime and the tokenizer raise bare Exceptions.
                self._latest = self._failure(error)
                raise Unavailable(self._latest.message) from error
            self._report("ready")
            return self._model

    def get_from_disk(self) -> Model:
        if self._model is not None or self._source.downloaded():
            return self.get()
        latest = self._latest
        if not self._loading.locked():
            threading.Thread(target=self._try_to_get, name=f"fetch-{self._role}", daemon=True).start()
        if latest and latest.state == "failed":
            raise Unavailable(latest.message)
        raise Unavailable(f"The {self._role} is still being downloaded.")

    def _try_to_get(self) -> None:
        with suppress(Unavailable):  # The status keeps the cause.
            self.get()

    def status(self) -> ModelStatus:
        if latest := self._latest:
            return latest
        try:
            if not self._source.downloaded():
                return self._status("missing")
            if not self._source.converted():
                return ModelStatus(self._role, self._name, "ready", None, "On disk. Converted at first use.")
        except Exception as error:
            return self._failure(error)
        return self._status("ready")

    def _status(self, state: State, progress: float | None = None) -> ModelStatus:
        return ModelStatus(self._role, self._name, state, progress, MESSAGES[state])

    def _report(self, state: State, progress: float | None = None) -> None:
        self._latest = self._status(state, progress)

    def _failure(self, error: Exception) -> ModelStatus:
        cause = " ".join(str(error).split()).rstrip(".")
        folder = "a folder with its config.json, tokenizer.json and model.safetensors or onnx/model.onnx"
        if isinstance(error, DownloadError):
            message = (
                f"The {self._role} {self._name} is not on this computer, and {cause}. Try again, or copy "
                f"the model from another computer and set {self._variable} to {folder}."
            )
        else:
            message = (
                f"The {self._role} {self._name} cannot be used: {cause}. "
                f"Set {self._variable} to a model's hub name, or to {folder}."
            )
        if self._role == "reranker":
            message += f" {self._variable}=off searches without it."
        elif self._role == "checker":
            message += f" {self._variable}=off answers without it."
        return ModelStatus(self._role, self._name, "failed", None, message)
