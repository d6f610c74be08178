"""What every provider must do, against a server that speaks its wire format."""

import asyncio
import threading
import traceback

import anyio
import pytest

from rag.errors import ProviderError
from rag.models.providers.base import Finish, PromptMessage, Text, Waiting
from rag.models.providers.model import ATTEMPTS
from rag.types import LOCAL_USER, Usage
from tests.support.providers import PROMPT, ask, text_of
from tests.support.wire import KEY, MODEL, PROVIDERS, WireServer
from tests.support.wire_formats import BROKEN, PROMPT_TOKENS

OVERFLOW = {
    "ollama": "the input length exceeds the context length",
    "groq": "Please reduce the length of the messages or completion.",
    "openai": "This model's maximum context length is 8192 tokens.",
    "anthropic": "prompt is too long: 210000 tokens > 200000 maximum",
    "compatible": "the request exceeds the available context size",
}


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
async def model(make, provider):
    return await make(provider).resolve(LOCAL_USER)


async def failure(model):
    events = []
    with pytest.raises(ProviderError) as caught:
        async for event in model.stream(PROMPT):
            events.append(event)
    assert not any(isinstance(event, Finish) for event in events)
    return caught.value, text_of(events)


async def test_an_answer_costs_one_request_and_reports_usage(wire, model, provider):
    wire.reply(["Five", " €", " 一年."])
    usage = Usage(prompt_tokens=PROMPT_TOKENS, completion_tokens=3)
    assert await ask(model) == [Text("Five"), Text(" €"), Text(" 一年."), Finish("complete", usage)]
    assert (model.provider, model.model, len(wire.requests)) == (provider, MODEL, 1)


async def test_a_token_arrives_before_the_next_is_sent(wire, model):
    gate = threading.Event()
    wire.reply(["First", gate, " second"])
    stream = model.stream(PROMPT)
    assert await anext(stream) == Text("First")
    gate.set()
    assert text_of([event async for event in stream]) == " second"


async def test_the_messages_and_the_answer_limit_are_sent_as_given(wire, make, provider):
    turns = [("system", "Rules {x}"), ("user", "One"), ("assistant", "Two"), ("user", "Três")]
    model = await make(provider, llm_max_tokens=321).resolve(LOCAL_USER)
    await ask(model, [PromptMessage(*turn) for turn in turns])
    [request] = wire.requests
    system = [("system", request["system"])] if provider == "anthropic" else []
    assert system + [(message["role"], message["content"]) for message in request["messages"]] == turns
    field = {"ollama": "num_predict", "anthropic": "max_tokens", "compatible": "max_tokens"}
    assert request.get("options", request)[field.get(provider, "max_completion_tokens")] == 321


async def test_a_name_that_no_library_knows_works(wire, make, provider):
    model = await make(provider).resolve(LOCAL_USER, model="brand-new-9000")
    assert (await ask(model))[-1].reason == "complete"
    assert wire.requests[0]["model"] == "brand-new-9000"


@pytest.mark.parametrize(
    ("status", "kind", "said"),
    [(401, "auth", "credentials"), (403, "auth", "denied"), (404, "model_not_found", MODEL),
     (413, "too_large", "too large"), (400, "provider_error", "Bad request")],
)  # fmt: skip
async def test_a_lasting_failure_is_named_and_not_retried(wire, model, status, kind, said):
    wire.fail(status)
    error, _ = await failure(model)
    assert (error.type, len(wire.requests)) == (kind, 1)
    assert said in error.message


async def test_context_overflow_is_too_large(wire, model, provider):
    wire.fail(400, OVERFLOW[provider])
    assert (await failure(model))[0].type == "too_large"


async def test_a_rate_limit_is_waited_out(wire, model):
    wire.fail(429, retry_after=0.2)
    wire.reply("Done")
    waiting, text, finish = await ask(model)
    assert isinstance(waiting, Waiting) and waiting.seconds == 1 and "limiting" in waiting.reason
    assert (text, finish.reason, len(wire.requests)) == (Text("Done"), "complete", 2)


@pytest.mark.parametrize(
    ("status", "kind"), [(429, "rate_limited"), (503, "overloaded"), (529, "overloaded")]
)
async def test_retries_are_bounded_and_do_not_multiply(wire, model, status, kind):
    wire.fail(status, times=20)
    assert ((await failure(model))[0].type, len(wire.requests)) == (kind, ATTEMPTS)


@pytest.mark.parametrize(
    ("message", "seconds", "said"),
    [("Limit reached on tokens per day (TPD)", 30, "daily limit"), ("Slow down", 1500, "in 25 minutes")],
)
async def test_a_long_limit_is_an_error_that_says_so(wire, model, message, seconds, said):
    wire.fail(429, message, retry_after=seconds)
    error, _ = await failure(model)
    assert (error.type, len(wire.requests)) == ("rate_limited", 1)
    assert said in error.message


async def test_truncation_is_marked(wire, model):
    wire.reply("The fee is", ending="truncated")
    events = await ask(model)
    assert (text_of(events), events[-1].reason) == ("The fee is", "truncated")


async def test_a_refusal_is_named_where_the_format_has_one(wire, model, provider):
    wire.reply("I can't help.", ending="refused")
    events = await ask(model)
    assert text_of(events) == "I can't help."
    assert events[-1].reason == ("complete" if provider == "ollama" else "refused")


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ("cut", "stream_cut"),
        ("dropped", "stream_cut"),
        ("error", "provider_error"),
        ("overloaded", "overloaded"),
    ],
)
async def test_a_stream_that_dies_keeps_its_text_and_is_not_retried(wire, model, ending, kind):
    wire.reply("The fee is", ending=ending)
    error, partial = await failure(model)
    assert (error.type, partial, len(wire.requests)) == (kind, "The fee is", 1)
    assert ending != "error" or BROKEN in error.message


async def test_overload_inside_a_stream_is_retried_before_any_text(wire, model):
    wire.reply([], ending="overloaded")
    wire.reply("Done")
    assert (text_of(await ask(model)), len(wire.requests)) == ("Done", 2)


async def test_thinking_stays_out(wire, model):
    wire.reply(["<th", "ink>inline</", "think>\n\n", "Five."], thinking="in its own field")
    assert text_of(await ask(model)) == "Five."


@pytest.mark.parametrize(
    ("tokens", "ending"), [([], "truncated"), (["<think>so"], "truncated"), (["<think>so"], "complete")]
)
async def test_an_answer_spent_on_thinking_is_truncated(wire, model, tokens, ending):
    for _ in range(2):  # a compatible server is asked again, with more room
        wire.reply(tokens, thinking="Let me see", ending=ending)
    [finish] = await ask(model)
    assert finish.reason == "truncated"


async def test_an_empty_answer_is_an_error(wire, model):
    wire.reply(["\n"])
    assert "empty answer" in (await failure(model))[0].message


@pytest.mark.parametrize("status", [200, 302, 422])
async def test_a_web_page_in_place_of_the_api_is_an_error(wire, model, status):
    wire.fail(status, raw="<html>" + "Sign in. " * 500 + "</html>")
    error, text = await failure(model)
    assert text == "" and len(error.message) < 500 and len(wire.requests) == 1


async def test_closing_the_stream_closes_the_socket(wire, model):
    wire.reply("Begun", ending="hang")
    stream = model.stream(PROMPT)
    await anext(stream)
    assert not wire.disconnected.is_set()
    await stream.aclose()
    assert wire.disconnected.wait(10)  # blocks the loop, so no later clean-up can be what closed it


@pytest.mark.parametrize(("tokens", "headers"), [([], False), ([], True), (["Begun"], True)])
async def test_cancelling_closes_the_socket(wire, model, tokens, headers):
    wire.reply(tokens, ending="hang", headers=headers)
    task = asyncio.create_task(ask(model))
    while not wire.requests:
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.05)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert wire.disconnected.wait(10)
    assert len(wire.requests) == 1


async def test_a_web_servers_repeated_cancelling_closes_the_socket(wire, model):
    wire.reply("Begun", ending="hang")
    with anyio.CancelScope() as scope:
        async for _ in model.stream(PROMPT):
            scope.cancel()
    assert await asyncio.to_thread(wire.disconnected.wait, 10)


async def test_a_server_that_went_away_is_unreachable(make, provider):
    with WireServer() as other:
        model = await make(**other.settings(provider)).resolve(LOCAL_USER)
    error, _ = await failure(model)
    assert error.type == "unreachable"
    assert ("ollama serve" if provider == "ollama" else f"{provider.upper()}_BASE_URL") in error.message


async def test_loopback_never_goes_through_a_proxy(wire, make, provider, monkeypatch):
    with WireServer() as proxy:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        await ask(await make(provider).resolve(LOCAL_USER))
    assert (proxy.calls, len(wire.requests)) == ([], 1)


@pytest.mark.parametrize("provider", [name for name in PROVIDERS if name != "ollama"])
@pytest.mark.parametrize("status", [400, 401, 403])
async def test_the_key_is_sent_and_never_repeated(wire, model, status):
    wire.fail(status, f"Something is wrong with {KEY}")
    error, _ = await failure(model)
    headers = wire.calls[-1].headers
    assert KEY in (headers["x-api-key"] or headers["authorization"])
    assert KEY not in "".join(traceback.format_exception(error)) + repr(model)


def test_one_model_serves_several_event_loops(wire, make, provider):
    model = asyncio.run(make(provider).resolve(LOCAL_USER))
    wire.reply("One")
    wire.reply("Two")
    assert [text_of(asyncio.run(ask(model))) for _ in range(2)] == ["One", "Two"]


async def test_two_streams_neither_block_nor_mix(wire, model):
    gate = threading.Event()
    wire.reply(["Slow", gate, " one"])
    wire.reply("Quick one")
    slow = model.stream(PROMPT)
    first = await anext(slow)
    assert text_of(await ask(model)) == "Quick one"
    gate.set()
    assert text_of([first, *[event async for event in slow]]) == "Slow one"
