"""The wire server, with the embedding routes of Ollama and OpenAI. A vector counts a text's words."""

import json
import re
import zlib

from tests.support.wire import MODEL, Call, WireServer, _Handler


class EmbeddingWire(WireServer):
    def __init__(self):
        super().__init__()
        self.http.RequestHandlerClass = _EmbeddingHandler
        self.embedded = []  # every text that got a vector
        self.trouble = None  # a Failure, for as long as it is set
        self.dimension = 64

    def embedder_settings(self, provider, model=MODEL):
        return self.settings(provider) | {"llm_provider": "quotes", "embedding_model": f"{provider}:{model}"}

    def vector(self, text):
        counts = [0] * self.dimension
        for word in re.findall(r"\w+", text.lower()):
            counts[zlib.crc32(word.encode()) % self.dimension] += 1
        return counts


class _EmbeddingHandler(_Handler):
    def do_POST(self):
        if self.path not in ("/api/embed", "/openai/v1/embeddings"):
            return super().do_POST()
        wire = self.server.wire
        self.close_connection = True
        self.provider = "ollama" if self.path == "/api/embed" else "openai"
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        wire.calls.append(Call(self.provider, self.path, self.headers, body))
        if wire.trouble:
            return self._fail(wire.trouble)
        if body["model"] not in wire.models:
            return self._send(404, {"error": f"model {body['model']} not found"})
        wire.embedded += body["input"]
        rows = [wire.vector(text) for text in body["input"]]
        if self.provider == "ollama":
            return self._send(200, {"embeddings": rows})
        # The index says where a vector belongs, not its place in the list.
        return self._send(200, {"data": [{"index": n, "embedding": row} for n, row in enumerate(rows)][::-1]})
