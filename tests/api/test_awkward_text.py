"""Awkward text, numbers and lists in every field of every route that the OpenAPI schema has."""

import json
import os
import random
import re
import socket
from itertools import cycle, islice
from urllib.parse import quote, urlencode

import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, seed
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from rag.settings import Settings
from tests.support.postgres import postgres  # noqa: F401
from tests.support.teams import PASSWORD, bearer, hash_cheaply, join
from tests.support.waiting import eventually
from ui.api.app import create_api

QUESTION = "When does the ferry leave?"
DOCUMENT = "The ferry leaves at six.\n\nA null \0 is in this line."
REPLY = "The ferry \0 leaves \ud800 at six [1]."
CHARACTERS = "ferry \0 \ud800 \udfff\x1b[2J\r\n\u2028\u202e%s %_ ' \" \\ \\u0000 {0} <b> $(x) 😀"
WORDS = " ".join(f"w{n}" for n in range(1200))
# Short enough for a name, and too long for PostgreSQL's index even when compressed.
DENSE = "".join(map(chr, random.Random(0).sample(range(0x4E00, 0x9FA0), 990)))
# Without "/", "." or "~", so that a path stays in the folder that it is put under.
PIECES = [
    *"\0\ud800\udc00\x7f\x85\t\n%_'\"\\`*[(?#&=+;",
    "%00",
    "--",
    "ß",
    "İ",
    "\u0301",
    "9" * 400,
    " ferry ",
]
TEXTS = st.builds(
    lambda pieces, times: "".join(pieces) * times,
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=8),
    st.sampled_from([1, 30, 20_000]),
).map(lambda text: text[:20_000])
NUMBERS = st.sampled_from([0, -1, 2**31, -(2**63) - 1, 10**400])
FIRST = (CHARACTERS, 2**63, 2)
# Texts, numbers and lengths of lists. Hypothesis begins with the simplest, so every field gets FIRST.
AWKWARD = st.just([FIRST]) | st.lists(st.tuples(TEXTS, NUMBERS, st.just(1200)), min_size=3, max_size=3).map(
    lambda drawn: [(WORDS, 2**31, 70_000), (DENSE, 10**400, 70_000), *drawn]
)
ROUNDS = int(os.environ.get("FOOTNOTE_AWKWARD_ROUNDS", "2"))
NAMES_A_PLACE = re.compile(r"path|address|url|host|webhook|^folder$|embedding_model")


class Api:
    """Sends each route a request that is right in all but one field."""

    def __init__(self, client, wire, folder):
        self.client, self._wire, self._folder = client, wire, folder
        self._schema = client.get("/openapi.json").json()
        self.right = {
            "question": QUESTION,
            "query": QUESTION,
            "content": QUESTION,
            "password": PASSWORD,
            "name": "bob",
            "user": "bob",
            "provider": "ollama",
            "model": "default",
            "path": str(folder),
            "address": f"{wire.url}/hook",
            "position": 0,
        }

    def routes(self):
        for path, methods in self._schema["paths"].items():
            for method, operation in methods.items():
                yield method.upper(), path, operation

    def requests(self, operation, text, number, many):
        """Each as the field that is awkward, and the parameters and the body."""
        fields = {each["name"]: each["schema"] for each in operation.get("parameters", [])}
        required = [each["name"] for each in operation.get("parameters", []) if each["required"]]
        for content in operation.get("requestBody", {}).get("content", {}).values():
            fields["body"] = content["schema"]
            required.append("body")
        whole = {"type": "object", "properties": fields, "required": required}
        return self._spoiled(whole, "", text, number, many)

    def usual(self, operation):
        fields = (each for each in operation.get("parameters", []) if each["required"])
        return {each["name"]: self._plain(each["schema"], each["name"]) for each in fields}

    def send(self, method, path, operation, values):
        values, options = dict(values), {}
        if (body := values.pop("body", None)) is not None:
            if "application/json" in operation["requestBody"]["content"]:
                options = {"content": json.dumps(body), "headers": {"content-type": "application/json"}}
            elif isinstance(body, str):
                options = {"content": body.encode(errors="surrogatepass")}
            else:
                options = _form(body)
        path = re.sub(r"\{(\w+)\}", lambda name: quote(_in_address(values.pop(name[1])), safe=""), path)
        pairs = [(name, each) for name, value in values.items() for each in _listed(value)[:1200]]
        query = urlencode([(name, _in_address(value)) for name, value in pairs])
        return self.client.request(method, f"{path}?{query}", **options)

    def _choices(self, schema):
        if "$ref" in schema:
            return self._choices(self._schema["components"]["schemas"][schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:
            return [choice for each in schema["anyOf"] for choice in self._choices(each)]
        return [] if schema.get("type") == "null" else [schema]

    def _plain(self, schema, name):
        schema = self._choices(schema)[0]
        if "contentMediaType" in schema:
            return ("notes.jsonl",)
        if schema.get("type") == "object":
            return {key: self._plain(schema["properties"][key], key) for key in schema.get("required", [])}
        if schema.get("type") == "array":
            return [self._plain(schema["items"], name)]
        if "enum" in schema:
            return "user" if "user" in schema["enum"] else schema["enum"][0]
        return self.right.get(name, {"string": "text", "boolean": False}.get(schema.get("type"), 1))

    def _spoiled(self, schema, name, text, number, many):
        for choice in self._choices(schema):
            kind = choice.get("type")
            if "contentMediaType" in choice:
                yield name, (text,)
            elif kind == "object":
                for key, inner in choice.get("properties", {}).items():
                    for field, value in self._spoiled(inner, key, text, number, many):
                        yield field, self._plain(choice, name) | {key: value}
                if choice.get("additionalProperties"):
                    yield name, {text: text}
            elif kind == "array":
                for field, value in self._spoiled(choice["items"], name, text, number, min(many, 200)):
                    yield field, [value]
                item = self._plain(choice["items"], name)
                if isinstance(item, str):
                    yield name, [f"n{n}" for n in range(many)]
            elif kind == "string" and NAMES_A_PLACE.search(name):
                base = self._folder if name in ("path", "embedding_model") else f"{self._wire.url}/hook"
                yield name, f"{base}/x{text}"
            elif kind == "string":
                yield name, text
            elif kind in ("integer", "number"):
                yield name, number


def _listed(value):
    return value if isinstance(value, list) else [value]


def _in_address(value):
    return str(value)[:7000].encode(errors="surrogatepass")


def _form(fields):
    """By hand, since httpx would refuse or mend the names. A file is its name, in a tuple."""
    parts = []
    for name, value in fields.items():
        for each in _listed(value):
            head = f'--edge\r\nContent-Disposition: form-data; name="{name}"'
            if isinstance(each, tuple):
                file_name = re.sub('["\r\n]', lambda found: quote(found[0]), each[0][:1000])
                head += f'; filename="{file_name}.txt"'
                each = json.dumps({"question": each[0][:2000]})
            parts.append(f"{head}\r\n\r\n{each}\r\n")
    content = "".join([*parts, "--edge--\r\n"]).encode(errors="surrogatepass")
    return {"content": content, "headers": {"content-type": "multipart/form-data; boundary=edge"}}


@pytest.fixture(params=["sqlite", "postgresql"])
def settings(request, tmp_path, wire, monkeypatch):
    ports, values = {wire.http.server_port}, wire.settings("ollama") | {"hf_endpoint": wire.url}
    if request.param == "postgresql":
        server = request.getfixturevalue("postgres")
        values["database_url"] = server.empty_database("awkward")
        ports.add(server.port)
    connect = socket.socket.connect

    def only_ours(line, address):
        assert address[0] == "127.0.0.1" and address[1] in ports, address
        return connect(line, address)

    with monkeypatch.context() as patch:
        patch.setattr(socket.socket, "connect", only_ours)
        yield Settings(data_dir=tmp_path / "data", **values)


@pytest.fixture
def api(services, add, wire, tmp_path):
    wire.default = REPLY
    document = add("ferry.txt", DOCUMENT)
    hash_cheaply(services)
    _, token = join(services, "ada")
    join(services, "bob")
    (folder := tmp_path / "synced").mkdir()
    options = {"base_url": "http://localhost", "headers": bearer(token), "raise_server_exceptions": False}
    with TestClient(create_api(services), **options) as client:

        def post(route, **body):
            return client.post(f"/rag/{route}", json=body).raise_for_status().json()

        api = Api(client, wire, folder)
        answer = post("query", question=QUESTION)
        plan = {"name": "kept", "questions": [{"id": "1", "question": QUESTION}]}
        run = post("eval/runs", **plan)["runs"][0]["id"]
        eventually(lambda: client.get(f"/rag/eval/runs/{run}").json()["status"] == "done")
        api.right |= {
            "model": document.collection,
            "document_id": document.id,
            "conversation_id": answer["conversation_id"],
            "message_id": answer["message_id"],
            "folder_id": post("folders", path=str(folder))["id"],
            "saved": post("eval/saved", **plan)["id"],
            "draft_id": post("eval/drafts", count=1)["id"],
            "run_id": run,
            "run": run,
            "grid_id": post("grids", columns=[{"name": "Leaves", "question": QUESTION}], start=False)["id"],
        }
        yield api


@pytest.mark.parametrize("rounds", [1, pytest.param(ROUNDS, marks=pytest.mark.slow)], ids=["short", "long"])
def test_no_field_breaks_a_route_or_the_library(api, services, caplog, rounds):
    faults, sent, accepted = [], [], set()

    def check(method, path, operation, values, field=""):
        response = api.send(method, path, operation, values)
        broke = re.search(r'"type": ?"(internal|unavailable)"', response.text)  # also in a stream
        # The scripted reply is no draft of a question, and that is rightly the provider's failure.
        if broke or (response.status_code >= 500 and '"bad_draft"' not in response.text):
            faults.append(f"{method} {path} {field}: {response.status_code} {response.text[-160:]!a}")
        if response.is_success:
            accepted.add((path, field))

    @seed(7)
    @hypothesis_settings(
        max_examples=rounds,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(AWKWARD)
    def send_to_all(awkward):
        sent.append(awkward)
        # Each field gets one of them in turn, and the other database starts at another.
        turns = islice(cycle(awkward), services.settings.database_url is not None, None)
        for method, path, operation in api.routes():
            for versions in zip(*(api.requests(operation, *each) for each in awkward), strict=True):
                field, values = versions[awkward.index(next(turns))]
                check(method, path, operation, values, field)

    send_to_all()
    assert sent[0] == [FIRST] and len(sent) == rounds
    client = api.client
    eventually(
        lambda: {"queued", "running"}.isdisjoint(
            run["status"] for run in client.get("/rag/eval/runs").raise_for_status().json()["runs"]
        )
    )
    for method, path, operation in api.routes():
        if method == "GET":
            check(method, path, operation, api.usual(operation))
    assert not faults, "\n".join(faults)
    assert not [record.exc_info for record in caplog.records if record.levelname == "ERROR"]
    # The awkward values were not all turned away at the door.
    assert {("/rag/query", "content"), ("/v1/chat/completions", "content"), ("/rag/eval/runs", "question"),
            ("/rag/documents", "files"), ("/rag/conversations", "search")} <= accepted  # fmt: skip
    client.get("/rag/conversations", params={"search": WORDS}).raise_for_status()

    answer = client.post("/rag/query", json={"question": QUESTION, "documents": ["ferry.txt"]}).json()
    assert answer["answer"].startswith("The ferry \ufffd leaves \ufffd at six")
    deleted = client.delete(f"/rag/documents/{api.right['document_id']}?forget_quotes=true")
    assert deleted.raise_for_status().json()["quotes"]["answers"] > 1
