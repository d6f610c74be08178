import numpy as np
import pytest

from rag.errors import EmbedderDown
from rag.models.encoders.loader import Encoders
from rag.models.providers.endpoint import KeyStore
from rag.settings import Settings
from tests.support.embedding_wire import EmbeddingWire
from tests.support.wire import KEY, MODEL, Failure

both = pytest.mark.parametrize("provider", ["ollama", "openai"])


@pytest.fixture
def wire():
    with EmbeddingWire() as wire:
        yield wire


@pytest.fixture
def open_encoders(wire, tmp_path):
    def open_encoders(provider, model=MODEL, **changes):
        return Encoders(Settings(data_dir=tmp_path, **wire.embedder_settings(provider, model) | changes))

    return open_encoders


@both
def test_each_text_gets_its_own_unit_vector(open_encoders, wire, provider):
    texts = [f"ferry ferry number {number}" for number in range(20)]
    vectors = open_encoders(provider).embedder().embed_passages(texts)
    sent = np.array([wire.vector(text) for text in texts])
    assert vectors == pytest.approx(sent / np.linalg.norm(sent, axis=1, keepdims=True))
    assert wire.calls[-1].headers["authorization"] == (f"Bearer {KEY}" if provider == "openai" else None)


def test_a_key_is_needed_and_may_be_pasted_later(open_encoders, wire, tmp_path):
    encoders = open_encoders("openai", openai_api_key=None)
    with pytest.raises(EmbedderDown, match="OPENAI_API_KEY"):
        encoders.embedder()
    assert (encoders.status()[0].state, wire.calls) == ("failed", [])
    KeyStore(tmp_path).save("openai", "pasted")
    assert encoders.embedder().dimension == 64
    assert (encoders.status()[0].state, wire.calls[0].headers["authorization"]) == ("ready", "Bearer pasted")


@both
@pytest.mark.parametrize(
    ("failure", "words"),
    [
        (Failure(401), "credentials"),
        (Failure(429), "limiting requests"),
        (Failure(413), "CHUNK_SIZE"),
        (Failure(200, raw="<html>"), "cannot be read"),
        (Failure(200, raw='{"embeddings": [], "data": []}'), "cannot be read"),
    ],
)
def test_a_failure_names_its_cause(open_encoders, wire, provider, failure, words):
    embedder = open_encoders(provider).embedder()
    wire.trouble = failure
    with pytest.raises(EmbedderDown, match=f"{provider}:{MODEL} cannot be used now.*{words}"):
        embedder.embed_queries(["ferry"])


def test_a_missing_model_says_how_to_get_it(open_encoders):
    with pytest.raises(EmbedderDown, match="ollama pull absent:v2"):
        open_encoders("ollama", "absent:v2").embedder()


def test_a_server_that_asks_for_a_pause_gets_it(open_encoders, wire):
    embedder = open_encoders("openai").embedder()
    wire.calls.clear()
    wire.trouble = Failure(429, retry_after=100)
    for words in ("limiting requests", "for another"):
        with pytest.raises(EmbedderDown, match=words):
            embedder.embed_passages(["ferry"])
    assert len(wire.calls) == 1


def test_other_weights_under_the_same_name_are_another_embedder(open_encoders, wire):
    first = open_encoders("ollama").embedder()
    assert open_encoders("ollama").embedder().identity == first.identity
    wire.models[MODEL] = {"digest": "pulled again"}
    assert open_encoders("ollama").embedder().identity != first.identity
    wire.dimension = 8
    with pytest.raises(EmbedderDown, match="rag reindex"):
        first.embed_queries(["ferry"])


def test_a_models_prefixes_and_window_are_kept_to(open_encoders, wire):
    wire.models["nomic-embed-text"] = {"parameters": "num_ctx   64"}
    embedder = open_encoders("ollama", "nomic-embed-text").embedder()
    embedder.embed_passages(["ferry " * 500])
    embedder.embed_queries(["when?"])
    passage, query = wire.embedded[-2:]
    assert passage.startswith("search_document: ferry") and len(passage.split()) < 64
    assert query == "search_query: when?"


@pytest.mark.parametrize(
    ("values", "receiver"),
    [
        ({}, None),
        ({"embedding_model": "ollama:a"}, None),
        ({"embedding_model": "ollama:a:cloud"}, "Ollama's cloud"),
        ({"embedding_model": "ollama:a", "ollama_host": "attic.example"}, "attic.example:11434"),
        ({"embedding_model": "openai:a"}, "OpenAI"),
        ({"embedding_model": "openai:a", "openai_base_url": "https://gate.example/v1"}, "gate.example"),
    ],
)
def test_it_is_known_without_a_request_who_gets_the_text(values, receiver):
    assert Encoders(Settings(**values)).sent_to == receiver
