"""The two sides of a comparison, each in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import psutil

from rag.settings import Settings

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 240  # seconds for any one step


def wait_until(done: Callable[[], object], pause: float = 0.05) -> None:
    deadline = time.monotonic() + PATIENCE
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"A step took more than {PATIENCE} seconds.")
        time.sleep(pause)


def seconds(work: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    started = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - started


class Server:
    """`rag serve` with the default settings, whatever the environment and `.env` hold."""

    def __init__(self, folder: Path, **settings: str) -> None:
        folder.mkdir(exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE, trust_env=False)
        ours = {Settings.variable(field) for field in Settings.model_fields} - {
            "RAG_CACHE_DIR",
            "HF_ENDPOINT",
        }
        environment = {name: value for name, value in os.environ.items() if name not in ours}
        environment |= {"RAG_DATA_DIR": str(folder), "LLM_PROVIDER": "quotes"}
        environment |= {"OLLAMA_BASE_URL": self.url, **settings}  # it finds no Ollama unless one is named
        command = [sys.executable, str(ROOT / "app.py"), "--no-browser", "--port", str(self.port)]
        self.process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)

    def is_listening(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"The server ended with code {self.process.returncode}.")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def call(self, method: str, route: str, **request: Any) -> Any:
        response = self.http.request(method, route, **request)
        if response.is_error:
            raise RuntimeError(f"{route} gave {response.status_code}: {response.text[:200]}")
        return response.json() if response.content else None

    def load_models(self) -> None:
        """Uses each model once, in a collection of its own."""
        wait_until(self.is_listening)
        fact = "The ferry to the island leaves at nine in the morning."
        self.wait_for("ready", self.upload({"ferry.txt": fact.encode()}, "Warm-up"), "Warm-up")
        self.ask("When does the ferry leave?", "Warm-up")
        self.call("POST", "/rag/verify", json={"text": "A boat sails before noon.", "passages": [fact]})

    def upload(self, files: dict[str, bytes], collection: str) -> set[str]:
        parts = [("files", file) for file in files.items()]
        reply = self.call("POST", "/rag/documents", files=parts, data={"collection": collection})
        return {document["id"] for document in reply["documents"]}

    def has_reached(self, status: str, ids: set[str], collection: str) -> bool:
        listed = self.call("GET", "/rag/documents", params={"collection": collection})["documents"]
        documents = [document for document in listed if document["id"] in ids]
        if errors := [document["error"] for document in documents if document["status"] == "failed"]:
            raise RuntimeError(errors[0])
        return all(document["status"] in (status, "ready") for document in documents)

    def wait_for(self, status: str, ids: set[str], collection: str) -> None:
        wait_until(lambda: self.has_reached(status, ids, collection), 0.2 if status == "ready" else 0.05)

    def search(self, query: str, collection: str, size: int = 5) -> list[str]:
        reply = self.call(
            "POST", "/rag/search", json={"query": query, "collection": collection, "size": size}
        )
        if not reply["passages"]:
            raise RuntimeError(f"Nothing was found for “{query}”.")
        return [passage["text"] for passage in reply["passages"]]

    def ask(self, question: str, collection: str, **options: Any) -> Any:
        return self.call(
            "POST", "/rag/query", json={"question": question, "collection": collection, **options}
        )

    def megabytes(self) -> float:
        """Resident memory of the server and its workers, in units of a million bytes."""
        server = psutil.Process(self.process.pid)
        return sum(member.memory_info().rss for member in [server, *server.children(recursive=True)]) / 1e6

    def is_idle(self) -> bool:
        """Whether the server and its workers use next to no processor time for half a second."""
        server = psutil.Process(self.process.pid)
        try:
            family = [server, *server.children(recursive=True)]
            before = sum(sum(member.cpu_times()[:2]) for member in family)
            time.sleep(0.5)
            return sum(sum(member.cpu_times()[:2]) for member in family) - before < 0.05
        except psutil.NoSuchProcess:
            return False

    def loaded_models(self) -> int | None:
        """By the graphs that it has mapped. None on macOS, which does not tell."""
        maps = getattr(psutil.Process(self.process.pid), "memory_maps", None)
        return sum(each.path.endswith(".onnx") for each in maps()) if maps else None

    def close(self) -> None:
        self.http.close()
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(15)
        self.process.kill()


class Baseline:
    """Calls the methods of `benchmarks.baseline` in its own environment."""

    def __init__(self, python: Path | None) -> None:
        if python is None:
            raise RuntimeError("This row needs --baseline-python.")
        quiet = {"TQDM_DISABLE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "PYTHONWARNINGS": "ignore"}
        self.process = subprocess.Popen(
            [python.absolute(), "-m", "benchmarks.baseline"],
            cwd=ROOT,
            env=os.environ | quiet,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def call(self, method: str, **arguments: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({"method": method, **arguments}), file=self.process.stdin, flush=True)
        limit = threading.Timer(PATIENCE, self.process.kill)
        limit.start()
        try:
            line = self.process.stdout.readline()
        finally:
            limit.cancel()
        reply = json.loads(line) if line else {"error": f"it ended, or took more than {PATIENCE} seconds"}
        if "error" in reply:
            raise RuntimeError(f"The baseline failed: {reply['error']}")
        return reply["result"]

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
