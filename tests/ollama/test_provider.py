"""The Ollama adapter against the real server."""

import asyncio
from typing import Literal

import httpx
import pytest
from pydantic import BaseModel

from rag.errors import ProviderError
from rag.models.providers.base import CallMessage, PromptMessage, ResultMessage, Text, ToolCall, ToolSpec
from rag.models.providers.registry import Providers
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.ollama import with_tools
from tests.support.providers import MemoryPreferences, ask, text_of

pytestmark = pytest.mark.slow

LONG = [PromptMessage("user", "Write a very long story about a lighthouse.")]


@pytest.fixture
def make(ollama, tmp_path):
    def make(**overrides):
        return Providers(
            Settings(data_dir=tmp_path, ollama_base_url=ollama.url, **overrides), MemoryPreferences()
        )

    return make


async def test_a_local_model_is_found_and_chosen(make, ollama):
    assert await make().current(LOCAL_USER) == "ollama"
    state = await make().state(LOCAL_USER, "ollama")
    assert (state.problem, state.model) == (None, ollama.model)
    assert [(model.local, model.privacy) for model in state.models] == [(True, "stays on this computer")]


async def test_it_streams_an_answer_in_the_window_that_we_set(make, ollama):
    prompt = [
        PromptMessage("system", "Answer in one short sentence."),
        PromptMessage("user", "The ferry leaves from Pier 7. Which pier does the ferry leave from?"),
    ]
    events = await ask(await make(temperature=0).resolve(LOCAL_USER), prompt)
    assert "7" in text_of(events)
    assert sum(isinstance(event, Text) for event in events) > 1
    assert events[-1].reason == "complete" and events[-1].usage.prompt_tokens > 20
    [loaded] = httpx.get(f"{ollama.url}/api/ps", trust_env=False).json()["models"]
    assert loaded["context_length"] == 8192


async def test_it_replies_by_a_schema(make):
    class Ferry(BaseModel):
        pier: int
        season: Literal["summer", "winter"]

    prompt = [
        PromptMessage("user", "In winter the ferry leaves from Pier 7. Give its pier and season as JSON.")
    ]
    [finish] = await ask(await make(temperature=0).resolve(LOCAL_USER), prompt, schema=Ferry)
    assert finish.value == Ferry(pier=7, season="winter")


async def test_a_model_has_tools_if_its_template_does(make, ollama):
    assert (await make().resolve(LOCAL_USER)).capabilities == {"schema"}
    call = ToolCall("1", "timetable", {"line": "ferry"})
    tool = ToolSpec(
        "timetable", "Gives a line's pier.", {"type": "object", "properties": {"line": {"type": "string"}}}
    )
    asked = PromptMessage("user", "Which pier does the ferry leave from?")
    with with_tools(ollama) as name:
        model = await make(temperature=0, llm_max_tokens=40).resolve(LOCAL_USER, model=name)
        assert model.capabilities == {"tools", "schema"}
        turns = [asked, CallMessage("", [call]), ResultMessage("The ferry leaves from Pier 7.", call)]
        assert "7" in text_of(await ask(model, turns, tools=[tool], must_answer=True))


async def test_the_answer_limit_truncates(make):
    finish = (await ask(await make(llm_max_tokens=5).resolve(LOCAL_USER), LONG))[-1]
    assert (finish.reason, finish.usage.completion_tokens) == ("truncated", 5)


async def test_the_trained_length_caps_the_window(make):
    assert (await make(context_window=100_000).resolve(LOCAL_USER)).window == 8192


async def test_an_overlong_prompt_is_an_error_and_not_silently_cut(make):
    with pytest.raises(ProviderError) as caught:
        await ask(await make().resolve(LOCAL_USER), [PromptMessage("user", "word " * 9000)])
    assert caught.value.type == "too_large"


async def test_a_missing_model_says_how_to_pull_it(make):
    with pytest.raises(ProviderError, match="ollama pull absent") as caught:
        await ask(await make().resolve(LOCAL_USER, model="absent"))
    assert caught.value.type == "model_not_found"


async def test_the_model_answers_again_after_a_stop(make):
    stream = (await make().resolve(LOCAL_USER)).stream(LONG)
    await anext(stream)
    await stream.aclose()
    events = await asyncio.wait_for(ask(await make(llm_max_tokens=3).resolve(LOCAL_USER), LONG), 120)
    assert text_of(events)
