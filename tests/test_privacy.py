from types import SimpleNamespace

import pytest

from rag.chat.reviews import Reviews
from rag.evaluation.types import Configuration, Judge
from rag.models.providers.registry import Providers
from rag.ops.privacy import Privacy
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.providers import MemoryPreferences
from tests.support.wire import MODEL, WireServer


@pytest.fixture(scope="module")
def wire():
    with WireServer() as wire:
        wire.models["copied"] = {"remote_host": "https://cloud.invalid"}
        yield wire


@pytest.fixture
def privacy(tmp_path, wire):
    """Without the stores, so that no address but the wire's is ever contacted."""

    def privacy(**values):
        settings, preferences = Settings(data_dir=tmp_path, **wire.settings() | values), MemoryPreferences()
        providers = Providers(settings, preferences)
        reviews = Reviews(settings, preferences, None, providers)
        return Privacy(
            SimpleNamespace(settings=settings, providers=providers, reviews=reviews, triggered_by=None)
        )

    return privacy


def named(exposure):
    assert exposure.stays_here == (not exposure.recipients)
    return {each.role: each.name for each in exposure.recipients}


@pytest.mark.parametrize(
    ("values", "recipients"),
    [
        ({}, {}),
        ({"review_provider": "groq"}, {}),
        ({"review_provider": "groq", "review_always": True}, {"reviewer": "Groq"}),
        (
            {"review_provider": "groq", "review_always": True, "groq_base_url": "https://gate.invalid/v1"},
            {"reviewer": "gate.invalid"},
        ),
        (
            {"review_provider": "ollama", "review_always": True, "ollama_model": "copied"},
            {"reviewer": "Ollama's cloud"},
        ),
        ({"embedding_model": "ollama:a:cloud"}, {"embedder": "Ollama's cloud"}),
        ({"qdrant_url": "http://[::1]:6333", "database_url": "postgresql://a:pw@localhost:5/b"}, {}),
        ({"qdrant_url": "https://q.invalid:6333"}, {"index": "q.invalid:6333"}),
        ({"database_url": "postgresql://a:pw@db.invalid/b"}, {"catalog": "db.invalid"}),
        ({"database_url": "postgresql://localhost/b?host=db.invalid"}, {"catalog": "db.invalid"}),
        ({"database_url": "postgresql:///b?host=/run/postgresql"}, {}),
    ],
)
async def test_everyone_who_is_called_for_a_question_is_named(privacy, values, recipients):
    assert named(await privacy(**values).of_question(LOCAL_USER, "ollama", MODEL)) == recipients


async def test_nothing_is_promised_of_a_model_that_ollama_does_not_list(privacy):
    unknown, cloud = [await privacy().of_question(LOCAL_USER, "ollama", name) for name in ("x", "x:cloud")]
    assert (unknown.stays_here, unknown.recipients) == (False, ())
    assert named(cloud) == {"model": "Ollama's cloud"}


async def test_a_run_has_its_judge_and_embedder_and_no_second_opinion(privacy):
    tried = Configuration(provider="quotes", embedding_model="ollama:a:cloud")
    exposure = await privacy(review_provider="groq", review_always=True).of_run(
        LOCAL_USER, tried, Judge(provider="openai")
    )
    assert named(exposure) == {"judge": "OpenAI", "embedder": "Ollama's cloud"}
