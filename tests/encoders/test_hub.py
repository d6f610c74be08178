"""Downloads, against a loopback server that speaks the hub's protocol."""

import io
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from rag.errors import Unavailable
from rag.library.ingestion.languages import COMING
from rag.models.encoders import embedder
from rag.models.encoders.loader import Encoders
from rag.models.encoders.source import ModelSource
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.encoders.hub_server import COMMIT, NAME
from tests.support.texts import LEASE
from tests.support.waiting import settled


def states(encoders):
    return [status.state for status in encoders.status()]


def test_only_needed_files_are_fetched_and_only_once(hub):
    (hub.folder / "pytorch_model.bin").write_bytes(b"unneeded")
    first = Encoders(hub.settings).embedder()
    fetched = {path.rpartition("/")[2] for path in hub.requests if not path.startswith("/api/")}
    assert fetched == {"config.json", "tokenizer.json", "model.safetensors"}
    assert COMMIT in first.identity

    hub.requests.clear()
    restarted = Encoders(hub.settings)
    assert states(restarted) == ["ready"]
    assert restarted.embedder().identity == first.identity
    assert hub.requests == []


def test_status_answers_during_a_download(hub):
    encoders = Encoders(hub.settings)
    assert (states(encoders), hub.requests) == (["missing"], [])
    hub.may_finish.clear()
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(encoders.embedder)
        hub.sending_weights.wait(60)
        during = states(encoders)
        hub.may_finish.set()
        loading.result()
    assert (during, states(encoders)) == (["downloading"], ["ready"])


def test_progress_runs_from_nothing_to_all(hub):
    reports = []
    ModelSource(NAME, hub.settings, embedder.ROLE).prepare(lambda *report: reports.append(report))
    assert reports[0] == ("downloading", 0)
    assert reports[-2:] == [("downloading", 1), ("preparing", None)]


def test_a_failed_download_is_tried_again(hub):
    encoders = Encoders(hub.settings)
    hub.failure = 503
    with pytest.raises(Unavailable, match="answered 503"):
        encoders.embedder()
    assert states(encoders) == ["failed"]
    hub.failure = None
    assert encoders.embedder().dimension == 16
    assert states(encoders) == ["ready"]


def test_a_file_deleted_from_the_cache_is_fetched_again(hub):
    Encoders(hub.settings).embedder()
    next(hub.settings.cache_dir.glob("models/*/tokenizer.json")).unlink()
    encoders = Encoders(hub.settings)
    assert states(encoders) == ["missing"]
    assert encoders.embedder().count_tokens(["winter ferry"]) == [2]


def test_an_unknown_name_is_reported(hub):
    with pytest.raises(Unavailable, match=r"harbour-trust/other.*no such model"):
        Encoders(hub.settings.model_copy(update={"embedding_model": "harbour-trust/other"})).embedder()


def test_an_unsupported_model_is_refused_before_its_weights_are_fetched(hub):
    (hub.folder / "config.json").write_text('{"model_type": "t5"}')
    with pytest.raises(Unavailable, match="architecture is t5"):
        Encoders(hub.settings).embedder()
    assert not hub.sending_weights.is_set()


def test_with_no_network_the_error_says_how_to_use_a_folder(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        settings = Settings(cache_dir=tmp_path, hf_endpoint=f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(Unavailable) as failure:
            Encoders(settings).embedder()
    for words in (settings.embedding_model, "cannot be reached", "EMBEDDING_MODEL to a folder"):
        assert words in failure.value.message


def test_an_answer_never_waits_for_the_checkers_download(hub):
    settings = hub.settings.model_copy(update={"check_model": NAME})
    hub.may_finish.clear()
    encoders = Encoders(settings)
    with pytest.raises(Unavailable, match="still being downloaded"):
        encoders.checker(download=False)
    hub.may_finish.set()
    # The background fetch goes as far as learning that this model is no cross-encoder.
    for thread in threading.enumerate():
        if thread.name == "fetch-checker":
            thread.join()
    assert states(encoders)[-1] == "failed"
    with pytest.raises(Unavailable, match="not a cross-encoder"):
        encoders.checker(download=False)


def test_the_multilingual_embedder_is_fetched_for_the_first_foreign_document(hub, settings, encoders):
    vocabulary = hub.folder / "tokenizer.json"
    vocabulary.write_text(vocabulary.read_text().replace("harbour", "h\\u00e4fen"))
    local = {
        "multilingual_model": NAME,
        "embedding_model": str(english_model()),
        "data_dir": settings.data_dir,
    }
    with Services(hub.settings.model_copy(update=local)) as services:

        def add(name, text):
            return services.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id

        settled(services, add("lease.md", LEASE))
        assert hub.requests == []
        hub.may_finish.clear()
        ferry = add("ferry.txt", "Die Fähre legt im Winter nur morgens ab, und sie nimmt keine Autos mit.")
        assert hub.sending_weights.wait(60)
        during = states(services.encoders), services.library.document(LOCAL_USER, ferry).status
        found = services.search.within(services.library.scope(LOCAL_USER, None), "Wann legt die Fähre ab?", 5)
        hub.may_finish.set()
        assert during == (["ready", "downloading"], "searchable")
        assert found.passages[0].document == "ferry.txt" and found.notices == (COMING,)
        assert settled(services, ferry).status == "ready" and states(services.encoders) == ["ready", "ready"]


def english_model():
    return ModelSource(Settings().embedding_model, Settings(), embedder.ROLE).folder
