import asyncio
import json
import threading

import pytest

from rag.errors import InvalidInput, ProviderError
from rag.events import Verification
from rag.types import LOCAL_USER, Question
from tests.support.asking import ask, events_of
from tests.support.texts import HANDBOOK, LEASE

QUESTION = "What is the monthly rent?"
RIGHT, WRONG = "The monthly rent is 2,400 euros.", "The monthly rent is 2,600 euros."
OPINION = {
    "passed": False,
    "criteria": {"accuracy": 2, "completeness": 8},
    "issues": ["The amount is wrong."],
    "suggestions": ["Copy it from the lease."],
    "confidence": 9,
}


@pytest.fixture(autouse=True)
def library(add):
    add("lease.md", LEASE)
    add("orchard.md", HANDBOOK)


def stored_answer(services, done):
    return services.conversations.messages(LOCAL_USER, done.conversation_id)[-1].answer


async def test_a_sentence_is_checked_while_later_ones_arrive(services, wire):
    gate = threading.Event()
    wire.reply(["The monthly rent is 2,400 euros [", "9", "]. It", *[" is"] * 400, gate, " due."], delay=0.01)
    async with asyncio.timeout(60):
        async for event in services.chat.stream(LOCAL_USER, Question(question=QUESTION)):
            if isinstance(event, Verification) and not gate.is_set():
                assert [(s.text, s.verdict) for s in event.sentences] == [(RIGHT, "supported")]
                gate.set()
    assert event.answer.startswith(f"{RIGHT} [1] It is")


@pytest.mark.parametrize(
    ("detail", "names", "verdict"),
    [
        ("tokens", set(), "unchecked"),
        ("sources", {"sources"}, "unchecked"),
        ("verification", {"sources", "verification"}, "supported"),
    ],
)
async def test_a_caller_chooses_how_much_is_streamed(services, wire, detail, names, verdict):
    wire.reply(RIGHT)
    events = await events_of(services, QUESTION, detail=detail)
    assert {event.name for event in events} == {"status", "token", "done"} | names
    assert [(s.verdict, s.citations) for s in events[-1].sentences] == [(verdict, [1])]


async def test_nothing_relevant_is_not_found_without_a_call(services, wire):
    done = await ask(services, "Who won the football world cup in 1966?")
    assert (done.outcome, done.sources, wire.requests) == ("not_found", [], [])
    assert done.nearest and "Try" in done.notice


async def test_a_model_that_declines_is_not_found(services, wire):
    wire.reply("I can't find this in the documents. [1]")
    done = await ask(services, "Does the monthly rent include heating?")
    assert (done.outcome, done.sources, len(wire.requests)) == ("not_found", [], 1)
    assert done.nearest[0].document == "lease.md"


async def test_a_greeting_has_no_sources(services, wire):
    done = await ask(services, "Hello there!")
    assert (done.outcome, done.sources, done.nearest, wire.requests) == ("answered", [], [], [])


async def test_a_second_opinion_and_a_fix(services, wire):
    wire.reply(f"{WRONG} [1]")
    first = await ask(services, QUESTION)
    place = LOCAL_USER, first.conversation_id, first.message_id
    assert first.sentences[0].verdict == "contradicted" and first.sources[0].document == "lease.md"

    wire.reply(f"Here it is:\n```json\n{json.dumps(OPINION)}\n```")
    review = await services.reviews.review(*place, services.chat.withdrawn(LOCAL_USER), "ollama")
    assert (review.passed, review.score, review.confidence) == (False, 0.5, 0.9)
    assert stored_answer(services, first).review == review

    wire.reply("The monthly", ending="cut")
    assert [event async for event in services.chat.fix(*place)][-1].name == "error"
    assert stored_answer(services, first).answer == f"{WRONG} [1]"

    wire.reply(RIGHT)
    done = [event async for event in services.chat.fix(*place)][-1]
    request = wire.requests[-1]["messages"][-1]["content"]
    assert "The amount is wrong." in request and first.sentences[0].reason in request
    fixed = stored_answer(services, first)
    assert fixed.answer == done.answer == f"{RIGHT} [1]" and fixed.sentences[0].verdict == "supported"
    assert (fixed.previous.answer, fixed.previous.review) == (f"{WRONG} [1]", review)


async def test_a_reply_that_is_no_review_is_never_a_pass(services, wire):
    wire.reply(RIGHT)
    done = await ask(services, QUESTION)
    place = LOCAL_USER, done.conversation_id, done.message_id
    with pytest.raises(InvalidInput, match="Choose a language model"):
        await services.reviews.review(*place, services.chat.withdrawn(LOCAL_USER))
    wire.reply('Looks fine. {"passed": true}')
    with pytest.raises(ProviderError, match="no opinion"):
        await services.reviews.review(*place, services.chat.withdrawn(LOCAL_USER), "ollama")
    assert stored_answer(services, done).review is None
    for passed, mark, confidence, shown in [(True, 1, 0.9, 1), (False, 0.4, 0.9, 0.4), (False, 1, 9, 0.1)]:
        wire.reply(json.dumps({"passed": passed, "criteria": {"accuracy": mark}, "confidence": confidence}))
        review = await services.reviews.review(*place, services.chat.withdrawn(LOCAL_USER), "ollama")
        assert (review.score, review.confidence) == (shown, 0.9)  # on either scale


async def test_every_answer_is_reviewed_by_the_setting(services, wire):
    services.reviews.choose(LOCAL_USER, "ollama", None, always=True)
    wire.reply(RIGHT)
    wire.reply(json.dumps(OPINION))
    assert (await ask(services, QUESTION)).review.issues == OPINION["issues"]
    wire.reply(RIGHT)
    wire.fail(401)
    done = await ask(services, QUESTION)
    assert done.outcome == "answered" and done.review is None and "no second opinion" in done.notice
