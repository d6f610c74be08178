import io
import json
import re
from http.client import HTTPConnection

import httpx
import pytest

from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.texts import LEASE
from tests.support.waiting import eventually, settled
from tests.support.wire import WireServer
from ui.api import streaming
from ui.server import background_api

RENT = {"question": "What is the monthly rent?"}


@pytest.fixture(scope="module")
def served(tmp_path_factory, encoders):
    with WireServer() as wire:
        settings = Settings(data_dir=tmp_path_factory.mktemp("data"), **wire.settings("ollama"))
        with Services(settings, encoders) as services, background_api(services) as url:
            settled(services, services.library.add(LOCAL_USER, "lease.md", io.BytesIO(LEASE.encode())).id)
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                yield http, wire


@pytest.fixture
def http(served):
    return served[0]


@pytest.fixture
def wire(served):
    served[1].forget()
    return served[1]


def parse(stream):
    blocks = [block.splitlines() for block in stream.strip().split("\n\n") if not block.startswith(":")]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def test_a_document_from_upload_to_removal(http):
    files = [
        ("files", ("契約/lease.md", LEASE.encode())),
        ("files", ("empty.txt", b"")),
        ("files", ("..", b"x")),
    ]
    reply = http.post("/rag/documents", files=files, data={"collection": "Work"})
    assert reply.status_code == 202
    lease, _, nameless = reply.json()["documents"]
    assert nameless["status"] == "failed"

    def states():
        return {
            d["name"]: d["status"] for d in http.get("/rag/documents?collection=Work").json()["documents"]
        }

    eventually(lambda: states() == {"契約/lease.md": "ready", "empty.txt": "failed"})
    path = f"/rag/documents/{lease['id']}"
    assert "2,400" in http.get(f"{path}/passages").json()["passages"][0]["text"]
    original = http.get(f"{path}/file")
    assert original.text == LEASE and original.headers["content-disposition"].startswith("attachment")
    best = http.post("/rag/search", json={"query": "rent", "collection": "Work"}).json()["passages"][0]
    assert best["document_id"] == lease["id"] and best["score"] > 0
    assert http.delete(path).status_code == 200
    assert states() == {"empty.txt": "failed"}


def test_query_stream_and_stored_conversation_agree(http, wire):
    wire.default = "The monthly rent\u2028is 2,400 euros [1]."
    whole = http.post("/rag/query", json=RENT).json()
    events = parse(http.post("/rag/stream", json=RENT).text)
    assert "".join(data["text"] for name, data in events if name == "token") == wire.default
    name, done = events[-1]
    assert name == "done" and (done["answer"], done["sources"]) == (whole["answer"], whole["sources"])
    conversation = done["conversation_id"]
    assert http.get(f"/rag/sources?conversation_id={conversation}").json() == {"sources": done["sources"]}
    assert http.get(f"/rag/conversations/{conversation}").json()["messages"][1]["sources"] == done["sources"]


def test_a_stream_is_plain_lines_that_no_proxy_holds_back(http):
    reply = http.post("/rag/stream", json=RENT)
    assert re.fullmatch(r"(event: \w+\ndata: \{[^\r\n]+\}\n\n|: heartbeat\n\n)+", reply.text)
    assert reply.headers["content-type"].startswith("text/event-stream")
    assert (reply.headers["cache-control"], reply.headers["x-accel-buffering"]) == ("no-store", "no")


def test_a_silent_stream_has_heartbeats_and_leaving_it_stops_the_provider(http, wire, monkeypatch):
    monkeypatch.setattr(streaming, "HEARTBEAT_SECONDS", 0.05)
    wire.reply("", ending="hang")
    with http.stream("POST", "/rag/stream", json=RENT) as reply:
        assert any(line == ": heartbeat" and wire.requests for line in reply.iter_lines())
    assert wire.disconnected.wait(30)


def test_leaving_a_query_stops_the_provider(http, wire):
    wire.reply("", ending="hang")
    connection = HTTPConnection(http.base_url.host, http.base_url.port)
    connection.request("POST", "/rag/query", json.dumps(RENT), {"Content-Type": "application/json"})
    eventually(lambda: wire.requests)
    connection.close()
    assert wire.disconnected.wait(30)


def test_a_dead_stream_gives_its_partial_text(http, wire):
    wire.reply("Half", ending="cut")
    reply = http.post("/rag/query", json=RENT)
    assert reply.status_code == 502 and reply.json()["partial"]["answer"] == "Half"


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        ("GET", "/rag/documents?collection=Nope", None, 404, "Nope"),
        ("DELETE", "/rag/documents/nope", None, 404, "no such document"),
        ("GET", "/rag/nowhere", None, 404, "Not Found"),
        ("POST", "/rag/documents", None, 422, "files"),
        ("POST", "/rag/search", {"size": 3}, 422, "query"),
        ("POST", "/rag/query", {"question": " "}, 400, "empty"),
        ("POST", "/rag/query", RENT | {"provider": "nobody"}, 400, "nobody"),
        ("POST", "/rag/stream", RENT | {"provider": "anthropic"}, 400, "ANTHROPIC_API_KEY"),
    ],
)
def test_failures_name_their_cause(http, method, path, body, status, cause):
    reply = http.request(method, path, json=body)
    assert reply.status_code == status
    assert set(reply.json()["error"]) == {"type", "message"} and cause in reply.json()["error"]["message"]


def test_other_web_pages_are_refused(http):
    for headers in (
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example:7860"},
        {"Origin": "https://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ):
        assert http.get("/rag/documents", headers=headers).status_code == 403, headers
    own = {"Origin": str(http.base_url).rstrip("/"), "Sec-Fetch-Site": "same-origin"}
    assert http.get("/rag/documents", headers=own).status_code == 200


def test_the_routes_are_described(http):
    assert {"/healthz", "/rag/query", "/rag/stream"} <= set(http.get("/openapi.json").json()["paths"])


def test_any_text_can_be_verified(http):
    passages = ["Pears are picked before they ripen.", "The monthly rent is 2,400 euros."]
    text = "The monthly rent is 2,400 euros. The moon is made of cheese [1]."
    sentences = http.post("/rag/verify", json={"text": text, "passages": passages}).json()["sentences"]
    assert [(s["verdict"], s["citations"]) for s in sentences] == [("supported", [2]), ("unsupported", [1])]


def test_a_text_is_checked_whole_or_sentence_by_sentence(http, wire):
    asked = {"text": "The monthly rent is 2,400 euros [7].\n\n- The monthly rent is 2,600 euros."}
    checked = http.post("/rag/check", json=asked).raise_for_status().json()
    assert [each["verdict"] for each in checked["sentences"]] == ["supported", "contradicted"]
    sources = {source["n"]: source["text"] for source in checked["sources"]}
    for sentence in checked["sentences"]:
        assert asked["text"][sentence["start"] : sentence["end"]].replace(" [7]", "") == sentence["text"]
        assert sentence["evidence"][0]["text"] in sources[sentence["evidence"][0]["n"]]
    *progress, ending = parse(http.post("/rag/check/stream", json=asked).text)
    assert [(name, data["done"], data["total"]) for name, data in progress] == [
        ("progress", n, 2) for n in (1, 2)
    ]
    assert (ending, wire.requests) == (("done", checked), [])
    assert http.post("/rag/check", json=asked | {"documents": ["absent.md"]}).status_code == 404
    refused = http.post("/rag/check/read", files={"file": ("a.pdf", b"%PDF-1.7 torn")})
    assert refused.status_code == 400 and "“a.pdf” cannot be checked" in refused.json()["error"]["message"]
