"""The wait that a user chooses, and what is learned from a provider's replies."""

from contextlib import aclosing

import pytest

from rag.errors import InvalidInput
from rag.models.providers import meters
from rag.models.providers.base import PrefixMessage, PromptMessage, Waiting
from rag.models.providers.counting import counter
from rag.text.tokens import count_tokens
from rag.types import LOCAL_USER, User
from tests.support import wire_formats
from tests.support.providers import ask, text_of

TABLE = "| Net sales | 34,229 | 35,355 | 32,184 |\n" * 50


def prompt(subject, question="Why?"):
    """About a thousand tokens."""
    return [
        PromptMessage("system", "Be brief."),
        PromptMessage("user", f"{subject} {'dog ' * 1045}{question}"),
    ]


async def size(providers, **options):
    return (await providers.resolve(LOCAL_USER, **options)).limits.prompt_tokens


async def read(wire, providers, messages, seconds):
    wire.reply("Yes.", reading=seconds)
    await ask(await providers.resolve(LOCAL_USER), messages)
    return await size(providers)


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(meters, "monotonic", lambda: now[0])
    return now


def allow(wire, remaining, limit=8000):
    wire.headers = {"x-ratelimit-limit-tokens": limit, "x-ratelimit-remaining-tokens": remaining}


async def test_the_question_s_wait_comes_before_the_choice_and_that_before_the_setting(make):
    providers = make("openai", llm_wait="quick")
    assert await size(providers) == 12_000
    providers.choose_wait(LOCAL_USER, "thorough")
    assert (await size(providers), await size(providers, wait="balanced")) == (119_744, 48_000)
    assert (make("openai").wait(LOCAL_USER), make("openai").wait(User("other"))) == ("thorough", "balanced")
    with pytest.raises(InvalidInput, match="quick, balanced or thorough"):
        providers.choose_wait(LOCAL_USER, "soon")


async def test_ollama_s_speed_sizes_the_prompt_and_is_kept_without_a_reload(wire, make):
    providers = make("ollama")
    assert await size(providers) == 2100
    measured = await read(wire, providers, prompt("Rent"), 5)
    assert measured == pytest.approx(6000, rel=0.02) and await size(make("ollama")) == measured
    await ask(await providers.resolve(LOCAL_USER, wait="quick"))
    assert {request["options"]["num_ctx"] for request in wire.requests} == {8192}
    assert await size(providers.pinned(LOCAL_USER)) == 2100


async def test_a_cached_prefix_is_not_taken_for_speed_even_after_a_restart(wire, make):
    measured = await read(wire, make("ollama"), prompt("Rent"), 10)
    for question in ("When?", "Who?", "How?"):
        assert await read(wire, make("ollama"), prompt("Rent", question), 0.1) == measured


async def test_the_size_stands_until_the_speed_has_really_changed(wire, make):
    providers = make("ollama")
    times = [5, 5.5, 4.5, 30, 6, 10, 10]
    found = [await read(wire, providers, prompt(n), seconds) for n, seconds in enumerate(times)]
    assert len(set(found[:6])) == 1 and found[6] == pytest.approx(3000, rel=0.02)


async def test_groq_waits_for_its_allowance_to_refill_rather_than_be_refused(wire, make, clock):
    model = await make("groq").resolve(LOCAL_USER)
    allow(wire, 500)
    assert not any(isinstance(each, Waiting) for each in await ask(model, prompt("Rent")))
    clock[0] += 3
    events = await ask(model, prompt("Pets"))
    # 1,070 tokens and 800 for the answer, less 500 and three seconds' refill, at 133 a second.
    assert [each.seconds for each in events if isinstance(each, Waiting)] == list(range(8, 0, -1))
    assert text_of(events) and len(wire.requests) == 2
    clock[0] += 20
    assert not any(isinstance(each, Waiting) for each in await ask(model, prompt("Keys")))


@pytest.mark.parametrize(("reset", "seconds"), [("7.66s", 2), ("900ms", 1), ("1m0s", 15), ("soon", 15)])
async def test_the_time_until_it_is_full_tells_how_fast_it_refills(wire, make, clock, reset, seconds):
    model = await make("groq").resolve(LOCAL_USER)
    allow(wire, 0)
    wire.headers["x-ratelimit-reset-tokens"] = reset
    await ask(model)
    assert (await ask(model, prompt("Rent")))[0].seconds == seconds


async def test_requests_queue_for_the_allowance_and_one_that_is_stopped_gives_up_its_place(wire, make, clock):
    model = await make("groq").resolve(LOCAL_USER)
    allow(wire, 0)
    await ask(model)
    async with aclosing(model.stream(prompt("A"))) as first, aclosing(model.stream(prompt("B"))) as second:
        assert [(await anext(each)).seconds for each in (first, second)] == [15, 29]
    assert (await ask(model, prompt("C")))[0].seconds == 15


@pytest.mark.parametrize(("limit", "tokens"), [(250_000, 48_000), (6000, 5136), ("lots", 7136), (0, 7136)])
async def test_groq_s_headers_tell_the_plan(wire, make, limit, tokens):
    allow(wire, 5000, limit)
    await ask(await make("groq").resolve(LOCAL_USER))
    assert await size(make("groq")) == tokens


async def test_a_small_account_at_anthropic_gets_prompts_that_it_may_send(wire, make):
    wire.headers = {"anthropic-ratelimit-input-tokens-limit": 30_000}
    await ask(await make("anthropic").resolve(LOCAL_USER))
    assert 20_000 < await size(make("anthropic")) < 30_000


async def test_anthropic_caches_the_stable_part_and_its_tokens_are_counted(wire, make, monkeypatch):
    monkeypatch.setattr(
        wire_formats, "CACHED", {"cache_read_input_tokens": 900, "cache_creation_input_tokens": 50}
    )
    model = await make("anthropic").resolve(LOCAL_USER)
    finish = (await ask(model, [PrefixMessage("The lease.\nWhy?", stable=11)]))[-1]
    cached = {"type": "text", "text": "The lease.\n", "cache_control": {"type": "ephemeral"}}
    assert wire.requests[0]["messages"][0]["content"] == [cached, {"type": "text", "text": "Why?"}]
    assert finish.usage.prompt_tokens == wire_formats.PROMPT_TOKENS + 950
    await ask(model, [PrefixMessage("The lease.\n", stable=11), PrefixMessage("Why?", stable=0)])
    assert [each["content"] for each in wire.requests[1]["messages"]] == [[cached], "Why?"]


def test_openai_s_tokenizer_counts_a_table_closely_with_no_download(monkeypatch, tmp_path):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    count = counter("groq", "openai/gpt-oss-120b")
    assert 19 * 50 <= count(TABLE) <= 20 * 50 < count_tokens(TABLE) * 0.7
    assert count("<|endoftext|> \ud83d" + " " * 200_000) and not list(tmp_path.iterdir())
    assert counter("groq", "qwen/qwen3.8-27b")(TABLE) == count_tokens(TABLE)
