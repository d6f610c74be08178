import socket

import pytest

from tests.support.wire import MODEL


@pytest.fixture
def nobody():
    """An address of our own at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def checks(ran):
    return {check["name"]: (check["status"], check["detail"]) for check in ran.json()["checks"]}


def test_a_sound_set_up_passes_and_no_cloud_provider_is_contacted(shared, rag, wire):
    ran = rag("doctor", "--json")
    found = checks(ran)
    assert (ran.code, ran.json()["ok"]) == (0, True)
    assert found["Catalog"] == ("ok", "2 documents.")
    assert found["Index"] == ("ok", "2 passages in embedded Qdrant.")
    assert found["Embedder"][0] == "ok"
    assert "ANTHROPIC_API_KEY" in found["Anthropic"][1]
    assert {call.provider for call in wire.calls} == {"ollama", "compatible"}
    assert "key-of-the-app" not in ran.out


def test_the_chosen_cloud_provider_is_asked_for_its_models_only(shared, rag, wire):
    ran = rag("doctor", "--json", LLM_PROVIDER="groq", GROQ_MODEL=MODEL)
    status, detail = checks(ran)["Provider: groq"]
    assert status == "ok" and "sent to Groq" in detail
    assert {call.provider for call in wire.calls} == {"groq", "ollama", "compatible"}
    assert wire.requests == []


@pytest.mark.parametrize(
    ("variables", "cure"),
    [
        ({"LLM_PROVIDER": "anthropic"}, "Set ANTHROPIC_API_KEY"),
        ({"LLM_PROVIDER": "ollama", "OLLAMA_MODEL": "absent:1b"}, "ollama pull absent:1b"),
    ],
)
def test_a_chosen_provider_that_cannot_answer_is_a_problem(shared, rag, variables, cure):
    ran = rag("doctor", **variables)
    (problem,) = (line for line in ran.out.splitlines() if line.startswith("problem"))
    assert ran.code == 1 and cure in problem


def test_ollama_being_down_matters_only_if_it_is_chosen(rag, nobody):
    assert rag("doctor", OLLAMA_BASE_URL=nobody).code == 0
    ran = rag("doctor", OLLAMA_BASE_URL=nobody, LLM_PROVIDER="ollama")
    assert ran.code == 1 and "ollama serve" in ran.out


def test_a_first_run_without_a_network_says_how_to_use_a_folder(rag, nobody, tmp_path):
    ran = rag("doctor", "--json", RAG_CACHE_DIR=tmp_path / "empty", HF_ENDPOINT=nobody)
    status, detail = checks(ran)["Embedder"]
    assert (ran.code, status) == (1, "problem")
    assert "set EMBEDDING_MODEL to a folder" in detail


def test_a_qdrant_server_that_is_down_is_a_problem(rag, nobody):
    ran = rag("doctor", "--json", QDRANT_URL=nobody)
    status, detail = checks(ran)["Index"]
    assert (ran.code, status) == (1, "problem") and "QDRANT_URL" in detail


def test_a_damaged_catalog_is_left_alone_and_the_rest_is_checked(rag, settings):
    settings.data_dir.mkdir()
    catalog = settings.data_dir / "catalog.sqlite"
    catalog.write_bytes(b"not a database" * 100)
    ran = rag("doctor", "--json")
    found = checks(ran)
    assert ran.code == 1
    assert [found[name][0] for name in ("Catalog", "Embedder", "Provider: ollama")] == ["problem", "ok", "ok"]
    assert catalog.read_bytes() == b"not a database" * 100


def test_a_data_folder_that_cannot_be_made_is_named_and_the_rest_is_checked(rag, settings):
    settings.data_dir.write_text("A file is in the way.")
    found = checks(rag("doctor", "--json"))
    assert found["Data folder"][0] == "problem" and "RAG_DATA_DIR" in found["Data folder"][1]
    assert found["Embedder"][0] == "ok"


def test_an_automatic_second_opinion_is_named_and_nothing_is_promised(rag):
    assert checks(rag("doctor", "--json"))["Privacy"] == ("ok", "Text stays on this computer.")
    ran = rag("doctor", "--json", REVIEW_PROVIDER="groq", REVIEW_ALWAYS="true")
    found = checks(ran)
    assert "sent to Groq for a second opinion" in found["Privacy"][1] and "stays" not in ran.out
    assert found["Groq"][0] == "warning" and "second opinion" in found["Groq"][1]  # it has no key
