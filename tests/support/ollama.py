"""A real Ollama server with a small test model.

In a test module: `from tests.support.ollama import ollama`. By hand: `python -m tests.support.ollama [PORT]`.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import platformdirs
import pytest
from filelock import FileLock

MODEL = "smollm2-test:360m"
REPOSITORY = "HuggingFaceTB/SmolLM2-360M-Instruct"
REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951"
FILES = [
    "config.json",
    "model.safetensors",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
]
CHATML = """TEMPLATE \"\"\"{{- range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
\"\"\"
PARAMETER stop <|im_end|>
PARAMETER stop <|im_start|>
"""
# The format that SmolLM2-1.7B-Instruct was trained to call tools in. The test model can only read results.
TOOLS_TEMPLATE = """{{- if .Tools }}<|im_start|>system
You are an expert in composing functions. Make one or more function calls to answer the question.
You have access to the following tools:
<tools>{{ .Tools }}</tools>

A call MUST strictly adhere to the following format, and NO other text MUST be included.
<tool_call>[
{"name": "func_name1", "arguments": {"argument1": "value1", "argument2": "value2"}},
(more tool calls as required)
]</tool_call><|im_end|>
{{ end }}
{{- range .Messages }}<|im_start|>{{ if eq .Role "tool" }}user{{ else }}{{ .Role }}{{ end }}
{{ .Content }}{{ if .ToolCalls }}<tool_call>[{{ range .ToolCalls -}}
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
{{- end }}]</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
ONE_THREAD = "PARAMETER num_thread 1"  # its threads spin while they wait for a core that other tests use
MISSING = "`ollama` is not on PATH: install it from https://ollama.com/download"


@dataclass(frozen=True)
class OllamaServer:
    url: str
    model: str

    def settings(self):
        return {"llm_provider": "ollama", "ollama_base_url": self.url, "ollama_model": self.model}

    def environment(self):
        return {name.upper(): value for name, value in self.settings().items()}


@pytest.fixture(scope="session")
def ollama():
    if not shutil.which("ollama"):
        (pytest.fail if os.environ.get("FOOTNOTE_REQUIRE_ALL") == "1" else pytest.skip)(MISSING)
    with serve() as server:
        yield server


@contextmanager
def serve(port=0):
    with socket.create_server(("127.0.0.1", port)) as probe:  # fails if the port is somebody else's
        port = probe.getsockname()[1]
    models = platformdirs.user_cache_path("footnote-tests", appauthor=False) / "ollama-models"
    models.mkdir(parents=True, exist_ok=True)
    url = f"http://127.0.0.1:{port}"
    # Pruning at start-up would remove the layers that another test run is creating.
    ours = {"OLLAMA_HOST": url, "OLLAMA_MODELS": str(models), "OLLAMA_NO_CLOUD": "1", "OLLAMA_NOPRUNE": "1"}
    environment = os.environ | ours
    with tempfile.TemporaryFile() as log, httpx.Client(base_url=url, trust_env=False) as client:
        process = subprocess.Popen(["ollama", "serve"], env=environment, stdout=log, stderr=log)
        try:
            _wait_until_up(client, process, log)
            with FileLock(models / "create.lock"):
                if not client.post("/api/show", json={"model": MODEL}, timeout=60).is_success:
                    _create_model(environment)
            yield OllamaServer(url, MODEL)
        finally:
            process.terminate()  # it then ends its own runners
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def with_tools(server):
    """The name of a copy of the server's model, whose template has tools."""
    copy = {"model": "with-tools:latest"}
    with httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        recipe = {"from": server.model, "template": TOOLS_TEMPLATE, "stream": False}
        client.post("/api/create", json=copy | recipe).raise_for_status()
        try:
            yield copy["model"]
        finally:
            client.request("DELETE", "/api/delete", json=copy)


def _wait_until_up(client, process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if client.get("/api/version").is_success:
                return
        time.sleep(0.1)
    log.seek(0)
    raise RuntimeError(f"Ollama did not start:\n{log.read().decode(errors='replace')[-2000:]}")


def _create_model(environment):
    from huggingface_hub import snapshot_download

    weights = Path(snapshot_download(REPOSITORY, revision=REVISION, allow_patterns=FILES))
    with tempfile.TemporaryDirectory() as folder:
        for name in FILES:  # Ollama refuses the links in the hub's cache
            shutil.copyfile(weights / name, Path(folder, name))
        Path(folder, "Modelfile").write_text(f"FROM .\n{CHATML}{ONE_THREAD}\n")
        command = ["ollama", "create", MODEL, "-q", "q8_0"]
        made = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if made.returncode:
        raise RuntimeError(f"`ollama create` failed:\n{made.stderr[-2000:]}")


if __name__ == "__main__":
    if not shutil.which("ollama"):
        sys.exit(MISSING)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), serve(int(sys.argv[1]) if sys.argv[1:] else 0) as running:
        print(*(f"{name}={value}" for name, value in running.environment().items()), flush=True)
        while True:
            time.sleep(3600)
