"""What particular services, servers and systems do differently."""

import asyncio
import socket
from contextlib import ExitStack

import pytest
from pydantic import BaseModel

from rag.errors import ProviderError
from rag.models.providers import endpoint, listing
from rag.types import LOCAL_USER as ME
from tests.providers.test_capabilities import TOOLS
from tests.providers.test_thinking import ANSWER, REASONING, kept
from tests.support.providers import ask, text_of
from tests.support.wire import KEY, MODEL, Reply
from tests.support.wire_formats import PROMPT_TOKENS

GONE = {"shutdown_date": "2020-01-31"}


@pytest.fixture
def slow_to_refuse():
    """A port that gives a connection no answer, as Windows does for two seconds: its queue is full."""
    with ExitStack() as held:
        address = held.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0)).getsockname()
        with pytest.raises(OSError):
            for _ in range(200):
                held.enter_context(socket.create_connection(address, 0.05))
        yield f"http://127.0.0.1:{address[1]}"


async def test_an_absent_ollama_is_not_waited_for(make, slow_to_refuse, monkeypatch):
    monkeypatch.setattr(listing, "TIMEOUT_SECONDS", 600)
    monkeypatch.setattr(endpoint, "CONNECT_SECONDS", 600)
    providers = make(ollama_base_url=slow_to_refuse)
    async with asyncio.timeout(60):
        assert await providers.current(ME) == "quotes"
        assert "ollama serve" in (await providers.state(ME, "ollama")).advice


async def test_a_model_that_is_shut_down_is_neither_offered_nor_asked(wire, make):
    wire.models = {
        "gpt-5.4-mini": GONE,
        "gpt-6-luna": {"shutdown_date": "2999-01-01"},
        "x": {"shutdown_date": "?"},
    }
    providers = make("openai", openai_model=None)
    state = await providers.state(ME, "openai")
    assert (state.model, [each.name for each in state.models]) == ("gpt-6-luna", ["gpt-6-luna", "x"])
    assert (await providers.state(ME, "openai", "gpt-5.4-mini")).problem == "no_model"
    with pytest.raises(ProviderError, match=r"down on 2020-01-31.*OPENAI_MODEL"):
        await providers.resolve(ME, model="gpt-5.4-mini")


@pytest.mark.parametrize("provider", ["groq", "openai", "anthropic", "compatible"])
async def test_a_model_of_unknown_price_is_left_to_the_user(wire, make, provider):
    wire.models = {"dear": {"created": 2}, "gpt-5.4-mini": GONE}
    providers = make(provider, **{f"{provider}_model": None})
    with pytest.raises(ProviderError, match=f"choose a model yourself, or set {provider.upper()}_MODEL"):
        await providers.resolve(ME)
    await providers.save_working_key(ME, provider, KEY)  # the key is not at fault
    state = await providers.state(ME, provider)
    assert (state.problem, state.model, state.models[0].name) == ("no_model", None, "dear")
    providers.choose(ME, provider, "dear")
    assert (await providers.resolve(ME)).model == "dear"


async def test_a_keyless_server_on_this_computer_has_a_default(wire, make):
    wire.models = {"old": {"created": 1}, "new": {"created": 2}}
    assert (await make().resolve(ME, "compatible")).model == "new"


async def test_llama_cpp_tells_its_window_size_and_speed(wire, make):
    wire.models[MODEL] = {"meta": {"n_ctx": 32_768, "n_ctx_train": 262_144, "n_params": 4_000_000_000}}
    providers = make("compatible")
    model = await providers.resolve(ME)
    assert (model.window, model.is_capable) == (32_768, False) and model.limits.prompt_tokens > 20_000
    wire.reply(["Five.", {"timings": {"prompt_n": 2000, "prompt_ms": 20_000.0}}])
    await ask(model)
    assert (await providers.resolve(ME)).limits.prompt_tokens == 100 * 30

    wire.models[MODEL] = {"meta": {"n_ctx_train": 262_144}}
    assert (await make("compatible").resolve(ME)).window == 4096


async def test_mistral_s_list_and_its_content_in_parts(wire, make):
    wire.models[MODEL] = {
        "max_context_length": 40_000,
        "capabilities": {"function_calling": False, "vision": True},
    }
    model = await make("compatible").resolve(ME)
    assert (model.window, model.capabilities) == (40_000, {"schema", "images"})
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": REASONING}]}
    parts = [[thought], [], [thought, {"type": "text", "text": "The fee"}], [{"type": "reference"}]]
    wire.reply([*({"content": each} for each in parts), " is five."])
    assert text_of(await ask(model)) == ANSWER


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
async def test_an_internal_error_inside_a_stream_is_retried_before_any_text(wire, make, provider):
    wire.reply([], ending="error")
    wire.reply(ANSWER)
    assert text_of(await ask(await make(provider).resolve(ME))) == ANSWER


@pytest.mark.parametrize(
    "cut",
    [
        {"text": [], "thinking": REASONING},
        {"text": f"<think>{REASONING}"},
        {"text": []},  # the server hides it
        {"text": "The f", "thinking": REASONING},
    ],
)
async def test_a_model_that_spends_its_tokens_on_thinking_is_given_more(wire, make, cut):
    wire.models[MODEL] = {"meta": {"n_ctx": 8192}}
    wire.default = lambda sent: ANSWER if sent["max_tokens"] > 2000 else Reply(**cut, ending="truncated")
    providers = make("compatible")
    events = await ask(model := await providers.resolve(ME))
    assert (kept(events), events[-1].reason) == (ANSWER, "complete")
    assert events[-1].usage.prompt_tokens == 2 * PROMPT_TOKENS
    assert model.limits.with_reasoning(model.limits.prompt_tokens) > 2000  # after the longest prompt too
    assert text_of(await ask(await providers.resolve(ME))) == ANSWER
    assert [each["max_tokens"] for each in wire.requests] == [1024, 5120, 5120]


async def test_a_reply_by_schema_is_given_more_too_but_only_once(wire, make):
    class Fee(BaseModel):
        fee: int

    wire.default = Reply(f"<think>{REASONING}", ending="truncated")
    [finish] = await ask(await make("compatible").resolve(ME), schema=Fee)
    assert (finish.reason, [each["max_tokens"] for each in wire.requests]) == ("truncated", [1024, 5120])


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "registry.ollama.ai/library/gemma3:latest does not support tools"),
        (404, "No endpoints found that support tool use."),
        (500, "tools param requires --jinja flag"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
    ],
)
async def test_a_refusal_of_tools_is_known_as_one(wire, make, status, message):
    wire.fail(status, message)
    with pytest.raises(ProviderError, match="cannot call tools") as caught:
        await ask(await make("compatible").resolve(ME), tools=TOOLS)
    assert caught.value.type == "unsupported"
