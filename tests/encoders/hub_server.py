"""A loopback server that speaks the hub's protocol, and serves the tiny model."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rag.settings import Settings

NAME = "harbour-trust/tiny"
COMMIT = "ab" * 20


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append(self.path)
        if hub.failure or NAME not in self.path:
            self.send_error(hub.failure or 404)
            return
        if self.path.startswith("/api/"):
            files = [{"rfilename": file.name} for file in hub.folder.iterdir()]
            body = json.dumps({"id": NAME, "sha": COMMIT, "siblings": files}).encode()
        else:
            body = (hub.folder / self.path.rpartition("/")[2]).read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            if self.path.endswith(".safetensors"):
                hub.sending_weights.set()
                hub.may_finish.wait(60)
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.folder, server.requests, server.failure = tiny_model, [], None
        server.sending_weights, server.may_finish = threading.Event(), threading.Event()
        server.may_finish.set()
        server.settings = Settings(
            embedding_model=NAME,
            rerank_model="off",
            check_model="off",
            reader_model="off",
            cache_dir=tmp_path / "cache",
            hf_endpoint=f"http://127.0.0.1:{server.server_port}",
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
