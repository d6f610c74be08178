import threading

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rag.errors import Unavailable
from rag.library.health import Readiness
from rag.metrics import Metrics
from rag.types import LOCAL_USER
from storage.errors import StorageError
from tests.support.waiting import eventually


def samples(text):
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


def raising(error):
    def broken(*_arguments):
        raise error

    return broken


def test_a_stage_is_timed_even_when_it_fails_and_registries_are_apart():
    metrics, other = Metrics(1), Metrics(1)
    with metrics.timed("read"):
        pass
    with pytest.raises(KeyError), metrics.timed("read"):
        raise KeyError
    found = samples(metrics.exposition({"queued": 7}).decode())
    assert found["footnote_stage_seconds_count", "read"] == 2
    assert found["footnote_stage_failures_total", "read"] == 1
    assert (found["footnote_queue_files", "queued"], found["footnote_queue_files", "reading"]) == (7, 0)
    assert b'"read"' not in other.exposition({})


def test_metrics_count_stages_outcomes_and_routes_without_the_users_words(
    http, services, add, wire, monkeypatch
):
    document = add("ferry.txt", "The ferry leaves at nine.")
    wire.reply("The ferry leaves at nine [1].")
    wire.fail(400)
    for _ in range(2):
        http.post("/rag/query", json={"question": "When does the ferry leave?"})
    http.get(f"/rag/documents/{document.id}")
    http.get("/ferry")

    text = http.get("/metrics").text
    found = samples(text)
    assert "ferry" not in text and document.id not in text
    for stage in ("read", "chunk", "index", "embed"):
        assert found["footnote_stage_seconds_sum", stage] > 0
    for stage in ("retrieval", "first_token", "generation", "verification", "total"):
        assert found["footnote_stage_seconds_count", f"answer_{stage}"] == 1
    assert found["footnote_answers_total", "answered"] == found["footnote_answers_total", "error"] == 1
    assert found[("footnote_answers_in_progress",)] == found["footnote_queue_files", "queued"] == 0
    assert found["footnote_http_responses_total", "/rag/documents/{document_id}", "200"] == 1
    assert found["footnote_http_responses_total", "/rag/query", "502"] == 1
    assert found["footnote_http_responses_total", "other", "404"] == 1
    assert http.get("/metrics", headers={"host": "footnote.example"}).status_code == 403

    monkeypatch.setattr(services.library, "queue_depth", raising(StorageError("It is down.")))
    without_catalog = samples(http.get("/metrics").text)
    assert ("footnote_queue_files", "queued") not in without_catalog
    assert without_catalog["footnote_answers_total", "answered"] == 1


def test_readiness_names_the_part_that_is_down_and_recovers(http, services, monkeypatch):
    eventually(lambda: http.get("/readyz").status_code == 200)
    well = {"catalog": "ok", "embedder": "ok", "index": "ok", "disk": "ok"}
    for part, owner, method, error in (
        ("catalog", services.library._catalog.contents, "depth", StorageError("It is down.")),
        ("embedder", type(services.encoders.embedder()), "embed_queries", Unavailable("It is down.")),
        ("index", type(services.indexer.index()), "holding", StorageError("It is down.")),
    ):
        with monkeypatch.context() as outage:
            outage.setattr(owner, method, raising(error))
            reply = http.get("/readyz")
            assert reply.status_code == 503
            assert reply.json() == {"ready": False, "checks": well | {part: "It is down."}}
            assert http.get("/healthz").status_code == 200
    assert http.get("/readyz").json() == {"ready": True, "checks": well}


async def test_a_store_that_hangs_is_not_waited_for_and_is_asked_only_once(services, monkeypatch):
    asked, back = [], threading.Event()
    monkeypatch.setattr(services.library, "queue_depth", lambda: (asked.append(1), back.wait(60)))
    readiness = Readiness(services.library, services.indexer, services.encoders)
    for _ in range(3):
        assert (await readiness.check(LOCAL_USER, patience=0.05)).checks["catalog"].startswith("No reply")
    back.set()
    assert asked == [1]
    assert (await readiness.check(LOCAL_USER, patience=60)).ready
