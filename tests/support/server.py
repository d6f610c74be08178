"""A real `python app.py` process, or the same app in this one."""

import os
import re
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from rag.settings import Settings
from tests.support.waiting import eventually
from ui.api.app import create_api
from ui.server import background_api

ROOT = Path(__file__).parents[2]
# Ours, and never listening, so that it stands for an Ollama that is down.
_CLOSED_PORT = socket.socket()
_CLOSED_PORT.bind(("127.0.0.1", 0))


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    log: Path


def clean_environment(data_dir, environment=None):
    """The process's environment without the developer's own Footnote settings, keys or Ollama."""
    ours = {Settings.variable(field) for field in Settings.model_fields} - {"RAG_CACHE_DIR"}
    kept = {name: value for name, value in os.environ.items() if name not in ours}
    return (
        kept
        | {
            "RAG_DATA_DIR": str(data_dir),
            "OLLAMA_BASE_URL": f"http://127.0.0.1:{_CLOSED_PORT.getsockname()[1]}",
        }
        | (environment or {})
    )


@contextmanager
def running_server(data_dir, environment=None, port=0):
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "server.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, str(ROOT / "app.py"), "--port", str(port), "--no-browser"],
                cwd=folder,
                env=clean_environment(data_dir, environment),
                stdout=output,
                stderr=subprocess.STDOUT,
            )

        def announced():
            assert process.poll() is None, log.read_text()
            return re.search(r"Footnote is at (http://\S+)", log.read_text())

        try:
            url = eventually(announced)[1]
            httpx.get(f"{url}/healthz", timeout=60).raise_for_status()
            yield Server(url, process, log)
        finally:
            process.terminate()
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def page_server(services):
    """Gives the address. It spares a process's imports and models."""
    from ui.web.page import mount_page  # Gradio is slow to import

    with background_api(services, mount_page(create_api(services), services)) as url:
        yield url
