"""The local models by role: loaded at first use, with a status that can be shown meanwhile."""

import pkgutil
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from copy import copy
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from rag.errors import EmbedderDown, Unavailable
from rag.models import encoders
from rag.models.encoders.memory import trim
from rag.models.encoders.scheduling import Scheduler
from rag.models.encoders.source import (
    CONVERTER,
    DownloadError,
    Model,
    ModelRole,
    ModelSource,
    PreparedModel,
    State,
)
from rag.settings import Settings

if TYPE_CHECKING:
    from rag.models.encoders.embedder import Embedder
    from rag.models.encoders.entailment import Entailment
    from rag.models.encoders.reader import Reader
    from rag.models.encoders.reranker import Reranker

REMOTE = ("ollama:", "openai:")

MESSAGES: dict[State, str] = {
    "missing": "Not downloaded yet. It is fetched once, when first needed.",
    "downloading": "Downloading. This happens once.",
    "preparing": "Converting for this computer. This happens once.",
    "ready": "Ready.",
}


@dataclass(frozen=True)
class ModelStatus:
    role: str  # such as "embedder", "reranker" or "checker"
    name: str
    state: State
    progress: float | None
    message: str


def known_roles() -> dict[str, ModelRole[Any]]:
    """The `ROLE` of each module in this package that has one."""
    modules = pkgutil.iter_modules(encoders.__path__, f"{encoders.__name__}.")
    declared = [getattr(import_module(each.name), "ROLE", None) for each in modules if each.name != CONVERTER]
    roles: dict[str, ModelRole[Any]] = {}
    for role in sorted(filter(None, declared), key=lambda role: role.place):
        if roles.setdefault(role.name, role) is not role:
            raise ImportError(f"Two modules of {encoders.__name__} declare the role {role.name!r}.")
    return roles


class Encoders:
    def __init__(self, settings: Settings) -> None:
        self.scheduler = Scheduler()
        self._roles = known_roles()
        self._slots = {name: self._slot(role, settings) for name, role in self._roles.items()}

    @property
    def sent_to(self) -> str | None:
        """Who receives passages and questions, if they leave this computer."""
        slot = self._slots["embedder"]
        return slot.remote.destination if isinstance(slot, _RemoteSlot) else None

    @property
    def embeds_on_a_server(self) -> bool:
        return isinstance(self._slots["embedder"], _RemoteSlot)

    def get(self, role: ModelRole[Model] | str, *, download: bool = True) -> Model | None:
        """The model of a role, loaded at first use. None if it is turned off.

        Without `download`, a model that is not on disk is fetched in the background, and this raises.
        """
        slot = self._slots[role if isinstance(role, str) else role.name]
        return cast("Model", slot.get(download=download)) if slot else None

    def fetch(self, role: str) -> None:
        """Downloads and converts a local model, and leaves the loading to its first use."""
        if isinstance(slot := self._slots[role], _Slot):
            slot.fetch()

    def is_on(self, role: str) -> bool:
        return self._slots[role] is not None

    def embedder(self) -> "Embedder":
        return cast("Embedder", self.get("embedder"))

    def reranker(self) -> "Reranker | None":
        return self.get("reranker")

    def checker(self, *, download: bool = True) -> "Entailment | None":
        return self.get("checker", download=download)

    def reader(self, *, download: bool = True) -> "Reader | None":
        return self.get("reader", download=download)

    def with_embedder(self, settings: Settings) -> "Encoders":
        """With the embedder of these settings. The other models, and the turns at the cores, are shared."""
        other = copy(self)
        other._slots = self._slots | {"embedder": self._slot(self._roles["embedder"], settings)}
        return other

    def status(self) -> list[ModelStatus]:
        """Never waits for a load, and never uses the network."""
        return [status for slot in self._slots.values() if slot and (status := slot.status())]

    def status_of(self, role: str) -> ModelStatus | None:
        slot = self._slots[role]
        return slot.status() if slot else None

    def foreground(self) -> AbstractContextManager[None]:
        """Holds off other threads' `embed_passages`."""
        return self.scheduler.foreground()

    def give_way(self) -> None:
        """Background work calls this between its steps."""
        self.scheduler.give_way()

    def _slot(self, role: ModelRole[Any], settings: Settings) -> "_Slot | _RemoteSlot | None":
        name = settings.local_model(role.setting) or role.default
        if role.when_off and name.lower() == "off":
            return None
        if role.name == "embedder" and name.lower().startswith(REMOTE):
            return _RemoteSlot(settings, self.scheduler)
        return _Slot(role, name, settings, lambda model: role.load(model, self.scheduler))


class _RemoteSlot:
    def __init__(self, settings: Settings, scheduler: Scheduler) -> None:
        from rag.models.encoders.remote import RemoteModel

        self.remote = RemoteModel(settings)
        self._folder = settings.data_dir
        self._scheduler = scheduler
        self._loading = threading.Lock()
        self._model: Embedder | None = None
        self._problem: str | None = None

    def get(self, *, download: bool) -> "Embedder":
        from rag.models.encoders.remote import RemoteEmbedder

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


class _Slot:
    def __init__(
        self, role: ModelRole[Any], name: str, settings: Settings, load: Callable[[PreparedModel], object]
    ) -> None:
        self._role = role
        self._name = name
        self._source = ModelSource(name, settings, role)
        self._open = load
        self._loading = threading.Lock()
        self._model: object = None
        self._latest: ModelStatus | None = None
        self._unloading: threading.Timer | None = None

    def get(self, *, download: bool) -> object:
        if download or self._model is not None or self._source.downloaded():
            return self._load()
        latest = self._latest
        if not self._loading.locked():
            threading.Thread(target=self._try_to_load, name=f"fetch-{self._role.name}", daemon=True).start()
        if latest and latest.state == "failed":
            raise Unavailable(latest.message)
        raise Unavailable(f"The {self._role.name} is still being downloaded.")

    def fetch(self) -> None:
        with self._loading:
            try:
                self._source.prepare(self._report)
            except Exception as error:
                self._latest = self._failure(error)
                raise Unavailable(self._latest.message) from error
            self._report("ready")

    def _load(self) -> object:
        before = self._latest
        with self._loading:
            if self._model is not None:
                return self._in_use()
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
            return self._in_use()

    def _in_use(self) -> object:
        if self._role.idle_seconds:
            if self._unloading:
                self._unloading.cancel()
            self._unloading = threading.Timer(self._role.idle_seconds, self._unload)
            self._unloading.daemon = True
            self._unloading.start()
        return self._model

    def _unload(self) -> None:
        with self._loading:
            self._model = None
        trim()

    def _try_to_load(self) -> None:
        with suppress(Unavailable):  # The status keeps the cause.
            self._load()

    def status(self) -> ModelStatus | None:
        if (latest := self._latest) or self._role.on_demand:
            return latest
        try:
            if not self._source.downloaded():
                return self._status("missing")
            if not self._source.converted():
                return self._status("ready", message="On disk. Converted at first use.")
        except Exception as error:
            return self._failure(error)
        return self._status("ready")

    def _status(self, state: State, progress: float | None = None, message: str = "") -> ModelStatus:
        return ModelStatus(self._role.name, self._name, state, progress, message or MESSAGES[state])

    def _report(self, state: State, progress: float | None = None) -> None:
        self._latest = self._status(state, progress)

    def _failure(self, error: Exception) -> ModelStatus:
        role, variable = self._role, Settings.variable(self._role.setting)
        cause = " ".join(str(error).split()).rstrip(".")
        files = (
            ", ".join(role.files) or "config.json, tokenizer.json and model.safetensors or onnx/model.onnx"
        )
        if isinstance(error, DownloadError):
            message = (
                f"The {role.name} {self._name} is not on this computer, and {cause}. Try again, or copy "
                f"the model from another computer and set {variable} to a folder with its {files}."
            )
        else:
            message = (
                f"The {role.name} {self._name} cannot be used: {cause}. "
                f"Set {variable} to a model's hub name, or to a folder with its {files}."
            )
        if role.when_off:
            message += f" {variable}=off {role.when_off}."
        return self._status("failed", message=message)
