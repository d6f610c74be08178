"""A real Ollama, with a small real model."""

import pytest

from rag.settings import Settings
from rag.text.tokens import MESSAGE_OVERHEAD, count_tokens
from rag.types import LOCAL_USER
from tests.support.asking import ask, events_of
from tests.support.sources import build_prompt, sources_of
from tests.support.texts import LEASE, TELESCOPE


@pytest.fixture
def settings(tmp_path, ollama):
    return Settings(data_dir=tmp_path, ollama_base_url=ollama.url, temperature=0, llm_max_tokens=60)


def traced_to(answer):
    """This model's wording varies between runs. Where it pads a fact, the evidence is shown but not cited."""
    return {source.document for source in answer.sources or answer.nearest}


async def test_a_conversation_is_traced_to_its_document(services, add):
    add("lease.md", LEASE)
    add("telescope.md", TELESCOPE)
    events = await events_of(services, "How big is the mirror of the Skerry telescope?")
    first = events[-1]
    assert first.provider == "ollama" and [event.name for event in events].count("token") > 1
    assert "3.6" in first.answer and traced_to(first) == {"telescope.md"}
    second = await ask(services, "When was it completed?", conversation_id=first.conversation_id)
    assert "1998" in second.answer and traced_to(second) == {"telescope.md"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "The indemnification obligations survive termination of this Agreement. ",
        "Net sales | $32,765 | $31,657 | (1,204) | 3.5%\n",
        "Die Kündigungsfrist beträgt drei Monate zum Quartalsende. ",
        "Договор вступает в силу с момента подписания. ",
        "يدخل العقد حيز التنفيذ عند التوقيع. ",
        "本合同自双方签字之日起生效。",
    ],
)
async def test_the_budget_never_counts_fewer_tokens_than_the_model(services, text):
    model = await services.providers.resolve(LOCAL_USER)
    messages = build_prompt("Yes?", sources_of(text * 6), [], model.limits.prompt_tokens).messages
    finish = [part async for part in model.stream(messages)][-1]
    assert finish.usage.prompt_tokens <= sum(count_tokens(m.content) + MESSAGE_OVERHEAD for m in messages)
