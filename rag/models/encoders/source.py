"""From a model setting, a hub name or a folder, to files that are ready to run."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rag.models.encoders import folder as model_folder
from rag.models.encoders.convert import GRAPH_VERSION, convert
from rag.models.encoders.hub import HubModel
from rag.models.encoders.session import gpu_provider
from rag.settings import Settings

State = Literal["missing", "downloading", "preparing", "ready", "failed"]

HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class PreparedModel:
    name: str
    folder: Path
    graph: Path
    # Differs whenever the graph's output may.
    version: str


class ModelSource:
    def __init__(self, setting: str, settings: Settings, *, classify: bool) -> None:
        self._cache_dir = settings.cache_dir
        self._classify = classify
        path = Path(setting).expanduser()
        on_hub = HUB_NAME.fullmatch(setting) and not path.is_dir()
        self._hub = HubModel(setting, settings.cache_dir, settings.hf_endpoint) if on_hub else None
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
        quantised = _quantised()
        if self._hub and not self.downloaded():
            report("downloading", 0.0)
            self._hub.download(
                lambda share: report("downloading", share), classify=self._classify, quantised=quantised
            )
        weights = self._weights()
        graph = self._graph(weights)
        if not graph.is_file():
            report("preparing", None)
            convert(self.folder, graph, classify=self._classify, quantised=quantised)
        origin = self._hub.version() if self._hub else self._content_hash(weights)
        return PreparedModel(self._name, self.folder, graph, f"{origin}:{_variant(weights)}")

    def _weights(self) -> list[str]:
        if not self.folder.is_dir():
            raise ValueError("it is neither a folder nor a hub name of the form owner/model")
        files = model_folder.files_in(self.folder)
        model_folder.require_basics(files)
        config = model_folder.read_json(self.folder, "config.json")
        model_folder.require_task(config, classify=self._classify)
        return model_folder.choose_weights(config, files, quantised=_quantised())

    def _graph(self, weights: list[str]) -> Path:
        if weights[0] != model_folder.SAFETENSORS:
            return self.folder / weights[0]
        if self._hub:
            origin = self._hub.version()
        else:
            stats = [(self.folder / name).stat() for name in ("config.json", *weights)]
            origin = repr((str(self.folder), [(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]))
        key = hashlib.sha256(origin.encode()).hexdigest()[:16]
        return self._cache_dir / "graphs" / f"{key}-{_variant(weights)}.onnx"

    def _content_hash(self, weights: list[str]) -> str:
        digest = hashlib.sha256()
        for name in (*model_folder.REQUIRED, *weights):
            with (self.folder / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return f"folder@{digest.hexdigest()[:40]}"


def _quantised() -> bool:
    # The int8 operators run only on the CPU.
    return gpu_provider() is None


def _variant(weights: list[str]) -> str:
    if weights[0] != model_folder.SAFETENSORS:
        return weights[0]
    return f"{'int8' if _quantised() else 'float32'}-v{GRAPH_VERSION}"
