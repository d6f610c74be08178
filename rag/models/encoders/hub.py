"""Downloads the few files that a model needs from the Hugging Face hub, once."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from rag.models.encoders import folder as model_folder

PINNED = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    "cross-encoder/nli-deberta-v3-xsmall": "a150876415327c80daeff35ca6f68f5ed8cf5c24",
}
SECONDS_TO_ANSWER = 10


class DownloadError(Exception):
    pass


class HubModel:
    def __init__(self, name: str, cache_dir: Path, endpoint: str) -> None:
        self._name = name
        self._endpoint = endpoint.rstrip("/")
        self._pin = PINNED.get(name, "main")
        self.folder = cache_dir / "models" / f"{name.replace('/', '--')}--{self._pin[:12]}"
        self._receipt = self.folder / "revision.txt"

    def revision(self) -> str | None:
        """The commit on disk, or None unless every file is there."""
        if not self._receipt.is_file():
            return None
        revision, *files = self._receipt.read_text().splitlines()
        return revision if all((self.folder / name).is_file() for name in files) else None

    def version(self) -> str:
        return f"{self._name}@{self.revision()}"

    def download(self, on_progress: Callable[[float], None], *, classify: bool, quantised: bool) -> None:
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
                revision = self._fetch_files(on_progress, classify, quantised)
            except HfHubHTTPError as error:
                code = error.response.status_code
                hint = " (no such model, or it is private)" if code in (401, 403, 404) else ""
                raise DownloadError(f"{self._endpoint} answered {code}{hint}") from error
            except (httpx2.HTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled) as error:
                raise DownloadError(f"{self._endpoint} cannot be reached ({error})") from error
            partial = self._receipt.with_suffix(".partial")
            partial.write_text("\n".join([revision, *model_folder.files_in(self.folder)]))
            partial.replace(self._receipt)

    def _fetch_files(self, on_progress: Callable[[float], None], classify: bool, quantised: bool) -> str:
        from huggingface_hub import HfApi

        # The pinned models are public, and a stale login would make their download fail.
        api = HfApi(endpoint=self._endpoint, token=False if self._name in PINNED else None)
        # Unlike a download, this call does not retry, so a machine with no network learns it at once.
        listing = api.model_info(self._name, revision=self._pin, timeout=SECONDS_TO_ANSWER)
        revision = listing.sha or self._pin
        files = {file.rfilename for file in listing.siblings or []}

        def fetch(name: str, report: Callable[[float], None] = lambda _: None) -> None:
            bar = _progress_bar(report)
            api.hf_hub_download(self._name, name, revision=revision, local_dir=self.folder, tqdm_class=bar)

        model_folder.require_basics(files)
        fetch("config.json")
        # An unusable model is refused before its weights are fetched.
        config = model_folder.read_json(self.folder, "config.json")
        model_folder.require_task(config, classify=classify)
        weights = model_folder.choose_weights(config, files, quantised=quantised)
        for name in ("tokenizer.json", *model_folder.OPTIONAL, *weights[:-1]):
            if name in files:
                fetch(name)
        fetch(weights[-1], on_progress)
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
