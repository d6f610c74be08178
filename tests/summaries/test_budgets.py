"""How many calls a summary takes, what it says of them beforehand, and what it says was read."""

import random
import re

import pytest

from rag import events
from rag.text.tokens import count_tokens
from rag.types import LOCAL_USER
from tests.support.asking import ask, events_of
from tests.support.wire import Failure, Reply

CROPS = ["barley", "clover", "flax", "hops", "lentils", "millet"]
WORDS = ["field", "barn", "rain", "frost", "plough", "market", "cart", "hedge", "ditch", "mill", "orchard"]


def report(paragraphs):
    chance = random.Random(0)

    def paragraph(crop):
        return " ".join(f"The {crop} {' '.join(chance.choices(WORDS, k=14))} was seen." for _ in range(8))

    text = "".join(
        f"# {crop.title()}\n\n" + "".join(f"{paragraph(crop)}\n\n" for _ in range(paragraphs))
        for crop in CROPS
    )
    return text + "# References\n\n" + "".join(f"{paragraph('cited')}\n\n" for _ in range(paragraphs // 4))


@pytest.fixture(scope="module", autouse=True)
def library(add):
    add("long.md", report(12), "long")
    add("short.md", report(2), "short")
    for n, crop in enumerate(CROPS * 2):
        add(f"{crop}-{n}.txt", f"The {crop} was sold for {n} pounds.", "many")


def given(wire):
    prompts = "".join(request["messages"][-1]["content"] for request in wire.requests)
    return re.findall(r"<source>\n\[\d+\] Text.*\n([^<]*)\n</source>", prompts)


def shown(stream):
    return {source.text for each in stream if isinstance(each, events.Sources) for source in each.sources}


def forecast(stream):
    return next(each.message for each in stream if getattr(each, "message", "").startswith("This takes"))


async def test_a_long_text_takes_few_calls_that_are_announced_and_reach_every_part(services, wire, model):
    stream = await events_of(services, "Summarise long.md", collection="long", **model)
    done, read = stream[-1], given(wire)
    assert len(wire.requests) <= 9 and f"about {len(wire.requests)} calls" in forecast(stream)
    assert all(any(f"The {crop}" in text for text in read) and crop.title() in done.answer for crop in CROPS)
    assert sum("The cited" in text for text in read) <= 1
    total = services.library.scope(LOCAL_USER, "long")[0].passages
    assert done.coverage == f"The model read {len(read)} of {total} passages, chosen from all of long.md."
    assert "thorough" in done.notice and set(read) <= shown(stream)


async def test_a_thorough_summary_reads_everything(services, wire, model):
    stream = await events_of(services, "Summarise long.md", collection="long", wait="thorough", **model)
    assert stream[-1].coverage == "Read all of long.md."
    assert all(line in "".join(given(wire)) for line in report(12).splitlines() if line[:1] != "#")


async def test_on_free_groq_it_is_one_request_and_its_share_of_the_day_is_said(services, wire):
    stream = await events_of(services, "Summarise long.md", collection="long", provider="groq")
    [request] = wire.requests
    assert 6000 < sum(count_tokens(each["content"]) for each in request["messages"]) <= 7136
    assert forecast(stream) == "This takes about 1 call and 4% of a free day's tokens"


async def test_a_text_that_fits_one_prompt_is_read_whole_in_one_call(services, wire):
    done = await ask(services, "Summarise short.md", collection="short", provider="openai")
    assert (len(wire.requests), done.coverage) == (1, "Read all of short.md.")
    assert all(f"#### {crop.title()}" in done.answer for crop in CROPS)


async def test_many_documents_share_prompts_under_their_names(services, wire, model):
    done = await ask(services, "Summarise all my documents", collection="many", **model)
    [request] = wire.requests
    assert len({source.document for source in done.sources}) == 12
    assert all(source.document in request["messages"][-1]["content"] for source in done.sources)


async def test_a_speed_measured_meanwhile_does_not_lose_the_stored_replies(services, wire, model):
    usual = wire.default
    wire.default = lambda request: Reply(usual(request), reading=0.5)
    first = await ask(services, "Summarise long.md", collection="long", **model)
    calls = len(wire.requests)
    assert (await services.providers.resolve(LOCAL_USER, **model)).limits.prompt_tokens > 7000
    again = await ask(services, "Summarise long.md", collection="long", **model)
    assert (again.answer, len(wire.requests)) == (first.answer, calls)


async def test_what_was_sent_is_shown_even_if_the_provider_then_fails(services, wire, model):
    usual = wire.default
    wire.default = lambda request: usual(request) if len(wire.requests) < 2 else Failure(401)
    stream = await events_of(services, "Summarise long.md", collection="long", **model)
    assert stream[-1].error.type == "auth" and set(given(wire)) <= shown(stream)
