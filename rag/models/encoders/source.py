"""From a model setting, a hub name or a folder, to files that are ready to run."""

import hashlib
import io
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from filelock import FileLock

from rag.models.encoders import folder as model_folder
from rag.models.encoders.runtime import Session, gpu_provider
from rag.models.encoders.scheduling import Scheduler
from rag.settings import Settings

PINNED = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli": "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7": "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    "deepset/tinyroberta-squad2": "12b287c9df677e28b07f0a023850dba68c997dbf",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
}
SECONDS_TO_ANSWER = 10


Model = TypeVar("Model")
State = Literal["missing", "downloading", "preparing", "ready", "failed"]

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
CONVERTER = "rag.models.encoders.convert"
# Raise this whenever a change to the graphs changes their output: stored vectors are then redone.
GRAPH_VERSION = 2
CTRANSLATE_VERSION = 1


@dataclass(frozen=True)
class PreparedModel:
    name: str
    folder: Path
    graph: Path
    # Differs whenever the graph's output may.
    version: str

    def session(self) -> Session:
        return Session(self.graph, is_ours=not self.graph.is_relative_to(self.folder))


@dataclass(frozen=True)
class ModelRole(Generic[Model]):
    """A job for a local model. A module of this package declares one as its `ROLE`."""

    name: str
    setting: str  # names the model; in capitals, it is the variable
    load: Callable[[PreparedModel, Scheduler], Model]
    default: str = ""  # the model, for a setting that `Settings` has no field for
    revision: str | None = None  # the default model's commit on the hub
    classify: bool = False  # a cross-encoder
    spans: bool = False  # an extractive reader
    # For any other kind than these and an embedder: the files to fetch and use as they are, the graph last.
    files: tuple[str, ...] = ()
    converter: str | None = None  # the module that makes a CTranslate2 model of `files`
    when_off: str | None = None  # completes "VARIABLE=off ..."; None if it cannot be turned off
    on_demand: bool = False  # few users need it, so it has no status until it is first asked for
    idle_seconds: float | None = None  # unused for so long, it is unloaded
    place: int = 50  # in lists of models, lowest first


class DownloadError(Exception):
    pass


class ModelSource:
    def __init__(self, setting: str, settings: Settings, role: ModelRole[Any]) -> None:
        self._cache_dir = settings.cache_dir
        self._role = role
        path = Path(setting).expanduser()
        on_hub = HUB_NAME.fullmatch(setting) and not path.is_dir()
        self._hub = HubModel(setting, settings, role) if on_hub else None
        self.folder = self._hub.folder if self._hub else path.resolve()
        # In the hub's own cache, a model is named two folders above its files.
        named = self.folder.parents[1] if self.folder.parent.name == "snapshots" else self.folder
        self._name = setting if self._hub else named.name

    def downloaded(self) -> bool:
        return self._hub is None or self._hub.revision() is not None

    def converted(self) -> bool:
        """Looks only at small files. Raises ValueError if the folder is no usable model."""
        return self._graph(self._weights()).is_file()

    def prepare(self, report: Callable[[State, float | None], None]) -> PreparedModel:
        if self._hub and not self.downloaded():
            report("downloading", 0.0)
            self._hub.download(lambda share: report("downloading", share))
        weights = self._weights()
        graph = self._graph(weights)
        if not graph.is_file():
            report("preparing", None)
            _convert(self._role, self.folder, graph)
        origin = self._hub.version() if self._hub else self._content_hash(weights)
        return PreparedModel(self._name, self.folder, graph, f"{origin}:{_variant(weights)}")

    def _weights(self) -> list[str]:
        if not self.folder.is_dir():
            raise ValueError("it is neither a folder nor a hub name of the form owner/model")
        files = model_folder.files_in(self.folder, self._role.files)
        model_folder.require(self._role.files or model_folder.REQUIRED, files)
        return _choose_weights(self._role, self.folder, files)

    def _graph(self, weights: list[str]) -> Path:
        if (self._role.files and not self._role.converter) or weights[0] != model_folder.SAFETENSORS:
            return self.folder / weights[0]
        if self._hub:
            origin = self._hub.version()
        else:
            stats = [(self.folder / name).stat() for name in ("config.json", *weights)]
            origin = repr((str(self.folder), [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]))
        key = hashlib.sha256(origin.encode()).hexdigest()[:16]
        if self._role.converter:
            return self._cache_dir / "graphs" / f"{key}-ct2-v{CTRANSLATE_VERSION}" / "model.bin"
        return self._cache_dir / "graphs" / f"{key}-{_variant(weights)}.onnx"

    def _content_hash(self, weights: list[str]) -> str:
        digest = hashlib.sha256()
        for name in self._role.files or (*model_folder.REQUIRED, *weights):
            with (self.folder / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return f"folder@{digest.hexdigest()[:40]}"


class HubModel:
    """Downloads the few files that a model needs from the Hugging Face hub, once."""

    def __init__(self, name: str, settings: Settings, role: ModelRole[Any]) -> None:
        self._name = name
        self._role = role
        self._endpoint = settings.hf_endpoint.rstrip("/")
        self._pin = (role.revision if name == role.default else None) or PINNED.get(name, "main")
        self.folder = settings.cache_dir / "models" / f"{name.replace('/', '--')}--{self._pin[:12]}"
        self._receipt = self.folder / "revision.txt"

    def revision(self) -> str | None:
        """The commit on disk, or None unless every file is there."""
        if not self._receipt.is_file():
            return None
        revision, *files = self._receipt.read_text().splitlines()
        return revision if all((self.folder / name).is_file() for name in files) else None

    def version(self) -> str:
        return f"{self._name}@{self.revision()}"

    def download(self, on_progress: Callable[[float], None]) -> None:
        import httpx2
        from huggingface_hub import constants
        from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled

        # The library may have read its variables already. Without Xet, all goes over the one HTTPS client,
        # which honours the system's certificates and proxy.
        constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_XET = True
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.folder}.lock"):
            if self.revision():
                return
            try:
                revision = self._fetch_files(on_progress)
            except HfHubHTTPError as error:
                code = error.response.status_code
                hint = " (no such model, or it is private)" if code in (401, 403, 404) else ""
                raise DownloadError(f"{self._endpoint} answered {code}{hint}") from error
            except (httpx2.HTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled) as error:
                raise DownloadError(f"{self._endpoint} cannot be reached ({error})") from error
            partial = self._receipt.with_suffix(".partial")
            partial.write_text("\n".join([revision, *model_folder.files_in(self.folder, self._role.files)]))
            partial.replace(self._receipt)

    def _fetch_files(self, on_progress: Callable[[float], None]) -> str:
        from huggingface_hub import HfApi

        # The pinned models are public, and a stale login would make their download fail.
        api = HfApi(endpoint=self._endpoint, token=None if self._pin == "main" else False)
        # Unlike a download, this call does not retry, so a machine with no network learns it at once.
        listing = api.model_info(self._name, revision=self._pin, timeout=SECONDS_TO_ANSWER)
        revision = listing.sha or self._pin
        files = {file.rfilename for file in listing.siblings or []}

        def fetch(name: str, report: Callable[[float], None] = lambda _: None) -> None:
            bar = _progress_bar(report)
            api.hf_hub_download(self._name, name, revision=revision, local_dir=self.folder, tqdm_class=bar)

        wanted = self._role.files
        model_folder.require(wanted or model_folder.REQUIRED, files)
        if not wanted:
            fetch("config.json")  # an unusable model is refused before its weights are fetched
            weights = _choose_weights(self._role, self.folder, files)
            wanted = ("tokenizer.json", *(name for name in model_folder.OPTIONAL if name in files), *weights)
        for name in wanted[:-1]:
            fetch(name)
        fetch(wanted[-1], on_progress)
        return revision


def _progress_bar(report: Callable[[float], None]) -> Any:
    from tqdm import tqdm

    class Reporting(tqdm):
        monitor_interval = 0

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *args: Any, **options: Any) -> None:
            if self.total:
                report(min(self.n / self.total, 1.0))

    return Reporting


def _choose_weights(role: ModelRole[Any], folder: Path, files: Collection[str]) -> list[str]:
    if role.files:
        return [role.files[-1]]
    config = model_folder.read_json(folder, "config.json")
    model_folder.require_task(config, classify=role.classify, spans=role.spans)
    return model_folder.choose_weights(config, files, quantised=_quantised())


def _convert(role: ModelRole[Any], folder: Path, target: Path) -> None:
    """Make `target` unless it exists. It appears whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        if target.exists():
            return
        job = {
            "folder": str(folder),
            "target": str(target),
            "classify": role.classify,
            "quantised": _quantised(),
        }
        # A process of its own, so that its memory is given back.
        child = subprocess.run(
            [sys.executable, "-P", "-m", role.converter or CONVERTER],
            input=json.dumps(job),
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            text=True,
            errors="replace",
        )
    if child.returncode:
        last_words = child.stderr.strip().rpartition("\n")[2]
        raise ValueError(last_words or f"converting it ended with code {child.returncode}")


def _quantised() -> bool:
    # The int8 operators run only on the CPU.
    return gpu_provider() is None


def _variant(weights: list[str]) -> str:
    if weights[0] != model_folder.SAFETENSORS:
        return weights[0]
    return f"{'int8' if _quantised() else 'float32'}-v{GRAPH_VERSION}"
