"""A scriptable loopback server that speaks every provider's wire format.

with WireServer() as wire:
    settings = Settings(data_dir=tmp_path, **wire.settings("groq"))  # or wire.environment("groq")
    wire.fail(429, retry_after=1)                 # queued: each chat request takes the next
    wire.reply("The fee is $5 [1].", delay=0.05)
    wire.reply(["Half ", gate, "and half."])      # pauses until the threading.Event `gate` is set
    wire.reply("It begins", ending="hang")        # stays open until the client leaves
    wire.capabilities = {"tools", "schema"}       # what its list says of the models
    wire.reply("Let me look.", calls=[("search", {"query": "fee"}), ("read", '{"cut')])
    wire.reply({"fee": 5})                        # as JSON
    wire.default = lambda request: "Otherwise this."
    ...
    wire.requests[-1]["messages"], wire.disconnected.wait(5)
    offered_tools(wire.requests[-1]), tool_results(wire.requests[-1])    # from wire_formats
"""

import json
import re
import select
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.wire_formats import FORMATS, error_body, listed_capabilities

PROVIDERS = list(FORMATS)
MODEL = "wire-model"
KEY = "wire-key-0123456789"
# "cut" ends the response properly but early; "dropped" closes the socket in the middle of it.
ENDINGS = {"complete", "truncated", "refused", "cut", "dropped", "error", "overloaded", "hang"}


@dataclass
class Reply:
    """`text` is a string (sent word by word), a dict (as JSON), or a list of tokens and events to await."""

    text: str | dict | list = ""
    delay: float = 0  # seconds before each token
    ending: str = "complete"
    thinking: str = ""  # sent first, in the provider's own field for it
    refusal: str = ""  # OpenAI's field
    headers: bool = True  # False: silence, as from a server that is still loading its model
    calls: list = field(default_factory=list)  # (name, arguments); arguments in a string are sent as they are
    reading: float = 0  # the seconds that Ollama says it took over the prompt

    def __post_init__(self):
        self.text = json.dumps(self.text) if isinstance(self.text, dict) else self.text
        assert self.ending in ENDINGS, self.ending


@dataclass
class Failure:
    status: int
    message: str | None = None
    retry_after: float | None = 0
    code: str | None = None
    raw: str | None = None  # a body in no provider's format


@dataclass
class Call:
    provider: str
    path: str
    headers: Message
    body: dict | None


class WireServer:
    def __init__(self, default="This is the scripted answer [1]."):
        self.default = default  # text, a Reply, a Failure, or a function of the request that gives one
        self.requests = []  # the body of each chat request
        self.calls = []  # every request, lists of models included
        self.disconnected = threading.Event()
        self.models = {MODEL: {}}  # name: further fields of its entry in the provider's list
        self.capabilities = None  # None: Ollama's models have only `schema`, and other lists say nothing
        self.list_failure = None
        self.headers = {}  # of every response
        self.pull_steps = [
            {"status": "pulling manifest"},
            {"status": "pulling a", "digest": "sha256:a", "total": 1000},
            {"status": "pulling a", "digest": "sha256:a", "total": 1000, "completed": 1000},
            {"status": "pulling b", "digest": "sha256:b", "total": 24, "completed": 24},
            {"status": "success"},
        ]
        self.closing = threading.Event()
        self._script = deque()
        self.http = _Server(("127.0.0.1", 0), _Handler)
        self.http.wire = self
        self.url = f"http://127.0.0.1:{self.http.server_port}"

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.http.shutdown()
        self.http.server_close()

    def settings(self, provider=None):
        """Points every provider here. The one named is also chosen, and given a model and a key."""
        values = {f"{name}_base_url": f"{self.url}/{name}/v1" for name in ("groq", "openai", "compatible")}
        values |= {"ollama_base_url": self.url, "anthropic_base_url": f"{self.url}/anthropic"}
        if provider:
            values["llm_provider"] = provider
        if provider in PROVIDERS:
            values[f"{provider}_model"] = MODEL
            if provider != "ollama":
                values[f"{provider}_api_key"] = KEY
        return values

    def environment(self, provider=None):
        return {name.upper(): value for name, value in self.settings(provider).items()}

    def reply(self, text="", delay=0, ending="complete", **options):
        self._script.append(Reply(text, delay, ending, **options))

    def fail(self, status, message=None, *, times=1, **options):
        self._script.extend([Failure(status, message, **options)] * times)

    def forget(self):
        """For the next test that shares it. What a failed one left in the script would fail that too."""
        for record in (self.requests, self.calls, self.disconnected, self._script):
            record.clear()

    def next_step(self, request):
        try:
            step = self._script.popleft()
        except IndexError:
            step = self.default(request) if callable(self.default) else self.default
        return step if isinstance(step, Reply | Failure) else Reply(step)


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.wire = wire = self.server.wire
        self.close_connection = True
        size = int(self.headers.get("content-length", 0))
        body = json.loads(self.rfile.read(size)) if size else None
        first, _, route = self.path.partition("?")[0].lstrip("/").partition("/")
        self.provider = "ollama" if first == "api" else first
        wire.calls.append(Call(self.provider, self.path, self.headers, body))
        try:
            if route in ("chat", "v1/chat/completions", "v1/messages"):
                wire.requests.append(body)
                self._chat(body, wire.next_step(body))
            elif route in ("tags", "v1/models"):
                self._list()
            elif route == "show" and body["model"] in wire.models:
                about = {"general.architecture": "llama", "llama.context_length": 131072}
                shown = listed_capabilities("ollama", wire.capabilities or ())
                self._send(200, {**shown, "model_info": about, **wire.models[body["model"]]})
            elif route == "pull":
                self._pull(body["model"])
            else:
                self._send(404, "404 page not found")
        except OSError:
            if not wire.closing.is_set():
                wire.disconnected.set()

    do_POST = do_GET

    def _chat(self, request, step):
        if isinstance(step, Failure):
            self._fail(step)
            return
        if not step.headers:
            self._wait_for(lambda: False)
        form = FORMATS[self.provider](self.provider, request)
        form.reading = step.reading
        if not request.get("stream", self.provider == "ollama"):
            self._send(200, form.whole("".join(step.text), step.ending))
            return
        self._begin(form.content_type)
        self._write(form.start())
        if step.thinking:
            self._write(form.thinking(step.thinking))
        if step.refusal:
            self._write(form.refusal(step.refusal))
        tokens = re.findall(r"\s*\S+|\s+", step.text) if isinstance(step.text, str) else step.text
        for token in tokens:
            if isinstance(token, str):
                due = time.monotonic() + step.delay
                self._wait_for(lambda due=due: time.monotonic() >= due)
                self._write(form.token(token))
            elif isinstance(token, dict):
                self._write(form.chunk(token))
            else:
                self._wait_for(token.is_set)
        for name, arguments in step.calls:
            self._write(form.call(name, arguments if isinstance(arguments, str) else json.dumps(arguments)))
        if step.ending == "hang":
            self._wait_for(lambda: False)
        if step.ending not in ("cut", "dropped"):
            self._write(form.end(step.ending, sum(isinstance(token, str) for token in tokens)))
        if step.ending != "dropped":
            self.wfile.write(b"0\r\n\r\n")

    def _list(self):
        models = self.wire.models.items()
        if self.wire.list_failure:
            self._fail(self.wire.list_failure)
        elif self.provider == "ollama":
            self._send(200, {"models": [{"name": name, "digest": name, **rest} for name, rest in models]})
        else:
            has = self.wire.capabilities
            said = {} if has is None else listed_capabilities(self.provider, has)
            entries = [{"id": name, **said, **rest} for name, rest in models]
            self._send(200, {"data": entries, "has_more": False})

    def _pull(self, model):
        self._begin("application/x-ndjson")
        for step in self.wire.pull_steps:
            if isinstance(step, threading.Event):
                self._wait_for(step.is_set)
                continue
            if step.get("status") == "success":
                self.wire.models[model] = {}
            self._write(json.dumps(step) + "\n")
        self.wfile.write(b"0\r\n\r\n")

    def _fail(self, failure):
        body = failure.raw or error_body(self.provider, failure.status, failure.message, failure.code)
        self._send(failure.status, body, failure.retry_after)

    def _send(self, status, body, retry_after=None):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        headers = {"content-length": len(data)} | (
            {} if retry_after is None else {"retry-after": retry_after}
        )
        self._head(status, "text/html" if isinstance(body, str) else "application/json", headers)
        self.wfile.write(data)

    def _begin(self, content_type):
        self._head(200, content_type, {"transfer-encoding": "chunked"})

    def _head(self, status, content_type, headers):
        self.send_response(status)
        for name, value in {
            "content-type": content_type,
            "connection": "close",
            **self.server.wire.headers,
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _write(self, text):
        if data := text.encode():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _wait_for(self, condition):
        while not condition():
            # The request has been read, so a readable socket is a closed one.
            if select.select([self.connection], [], [], 0.005)[0] or self.wire.closing.is_set():
                raise ConnectionResetError
