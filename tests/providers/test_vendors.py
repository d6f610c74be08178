"""What is particular to one provider's requests and replies."""

import pytest

from rag.errors import ProviderError
from rag.models.providers.base import PromptMessage, Waiting
from rag.types import LOCAL_USER
from tests.support.providers import ask, text_of
from tests.support.wire import MODEL, PROVIDERS


@pytest.fixture
def request_of(wire, make):
    async def request_of(provider, model=None, **settings):
        await ask(await make(provider, **settings).resolve(LOCAL_USER, model=model))
        return wire.requests[-1]

    return request_of


async def test_ollama_gets_a_small_window_and_may_not_truncate(request_of):
    request = await request_of("ollama")
    assert request["options"]["num_ctx"] == 8192  # not the model's 131,072
    assert (request["truncate"], request["think"], request["keep_alive"]) == (False, False, "30m")


async def test_ollama_window_is_capped_by_the_trained_length(wire, request_of):
    wire.models[MODEL] = {"model_info": {"general.architecture": "tiny", "tiny.context_length": 2048}}
    assert (await request_of("ollama", context_window=16384))["options"]["num_ctx"] == 2048


async def test_gpt_oss_thinks_as_little_as_it_can(request_of):
    assert (await request_of("ollama", "gpt-oss:20b"))["think"] == "low"
    assert (await request_of("groq", "openai/gpt-oss-120b"))["reasoning_effort"] == "low"
    assert (await request_of("groq", "qwen/qwen3.8-27b"))["reasoning_effort"] == "none"
    assert "reasoning_effort" not in await request_of("groq", "other")


@pytest.mark.parametrize("provider", ["openai", "anthropic", "compatible"])
async def test_no_temperature_is_sent_unless_set(request_of, provider):
    assert "temperature" not in await request_of(provider)


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_temperature_of_zero_is_sent(request_of, provider):
    request = await request_of(provider, temperature=0)
    assert request.get("options", request)["temperature"] == 0


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
async def test_a_model_that_rejects_temperature_is_asked_without(wire, request_of, provider, caplog):
    wire.fail(400, "`temperature` is not supported with this model")
    assert "temperature" not in await request_of(provider, temperature=0.3)
    assert len(wire.requests) == 2 and "TEMPERATURE" in caplog.text


@pytest.mark.parametrize("provider", ["groq", "compatible"])
async def test_openai_credentials_go_to_nobody_else(wire, request_of, provider, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "for-openai-only")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: for-openai-only")
    await request_of(provider, compatible_api_key=None)
    assert not any("for-openai-only" in str(call.headers) for call in wire.calls)


@pytest.mark.parametrize("workspace", [None, "wrkspc_1"])
async def test_the_anthropic_workspace_is_sent_only_when_set(wire, request_of, workspace):
    await request_of("anthropic", anthropic_workspace_id=workspace)
    assert [call.headers["anthropic-workspace-id"] for call in wire.calls] == [workspace, workspace]


async def test_anthropic_gets_no_empty_turn(wire, make):
    turns = [PromptMessage("user", "One"), PromptMessage("assistant", ""), PromptMessage("user", "Two")]
    await ask(await make("anthropic").resolve(LOCAL_USER), turns)
    assert [message["content"] for message in wire.requests[0]["messages"]] == ["One", "Two"]


async def test_openai_refusal_text_is_shown(wire, make):
    wire.reply([], refusal="I can't help with that.")
    events = await ask(await make("openai").resolve(LOCAL_USER))
    assert (text_of(events), events[-1].reason) == ("I can't help with that.", "refused")


@pytest.mark.parametrize(
    ("provider", "status", "message", "code", "kind", "said"),
    [
        ("groq", 400, "It has been decommissioned", "model_decommissioned", "model_not_found", "GROQ_MODEL"),
        ("openai", 429, "You exceeded your quota", "insufficient_quota", "rate_limited", "credit"),
        ("openai", 429, "Request too large for this model on TPM", None, "too_large", "Shorten"),
        ("anthropic", 400, "anthropic-workspace-id is required", None, "auth", "ANTHROPIC_WORKSPACE_ID"),
        ("ollama", 500, "model requires more system memory", None, "provider_error", "more system memory"),
    ],
)
async def test_failures_that_waiting_cannot_cure(
    wire, request_of, provider, status, message, code, kind, said
):
    wire.fail(status, message, code=code)
    with pytest.raises(ProviderError, match=said) as caught:
        await request_of(provider)
    assert (caught.value.type, len(wire.requests)) == (kind, 1)


async def test_without_a_header_the_countdown_follows_the_message(wire, make, pauses):
    wire.fail(429, "Rate limit reached. Please try again in 1.4s.", retry_after=None)
    events = await ask(await make("groq").resolve(LOCAL_USER))
    assert [event.seconds for event in events if isinstance(event, Waiting)] == [2, 1]
    assert pauses == [1, 1]


async def test_stopping_during_a_countdown_sends_nothing_more(wire, make):
    wire.fail(429, retry_after=60)
    stream = (await make("groq").resolve(LOCAL_USER)).stream([PromptMessage("user", "Hello")])
    assert (await anext(stream)).seconds == 60
    await stream.aclose()
    assert len(wire.requests) == 1
