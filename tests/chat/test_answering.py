import asyncio
import threading
from contextlib import aclosing

import pytest

from rag.errors import NotFound
from rag.events import Done, Error, Status, Token
from rag.services import Services
from rag.types import LOCAL_USER, Question, Turn, User
from tests.support.asking import ask, events_of
from tests.support.texts import LEASE, TELESCOPE

RENT = "What is the monthly rent?"
ANSWER = "The monthly rent is 2,400 euros. [1]"


@pytest.fixture(autouse=True)
def library(add, wire):
    wire.default = ANSWER
    add("lease.md", LEASE)
    add("telescope.md", TELESCOPE)


def stored(services, conversation_id):
    return services.conversations.messages(LOCAL_USER, conversation_id)


async def test_a_first_turn_streams_and_costs_one_call(services, wire):
    events = await events_of(services, RENT)
    names = [event.name for event in events]
    assert names[0] == "status" and names.index("sources") < names.index("token")
    assert names.count("token") > 3 and names[-1] == "done" and names.count("done") == 1
    done = events[-1]
    assert (done.answer, done.outcome, done.provider) == (ANSWER, "answered", "ollama")
    assert [(source.n, source.document) for source in done.sources] == [(1, "lease.md")]
    assert done.usage.completion_tokens and {"retrieval", "first_token", "generation", "total"} <= set(
        done.timings
    )
    assert len(wire.requests) == 1


async def test_quotes_needs_no_model_and_says_so(services, wire):
    done = await ask(services, RENT, provider="quotes")
    assert "The monthly rent is 2,400 euros. [1]" in done.answer
    assert "No language model" in done.notice and wire.requests == []


async def test_a_conversation_survives_a_restart_and_its_documents(services, settings, encoders, wire, add):
    first = await ask(services, RENT)
    add("lease.md", LEASE.replace("2,400", "9,999"))
    services.close()
    with Services(settings, encoders) as restarted:
        question, answer = stored(restarted, first.conversation_id)
        assert (question.content, answer.content) == (RENT, ANSWER)
        assert "2,400" in answer.sources[0].text and answer.answer.timings == first.timings
        await ask(restarted, "When is it due?", conversation_id=first.conversation_id)
    prompt = wire.requests[-1]["messages"][-1]["content"]
    assert f"{RENT}\n<answer>\nThe monthly rent is 2,400 euros.\n</answer>" in prompt


async def test_a_caller_with_its_own_history_stores_nothing(services, wire):
    history = [Turn(role="user", content=RENT), Turn(role="assistant", content="It is high.")]
    done = await ask(services, "When is it due?", history=history)
    assert done.conversation_id is None and services.conversations.list(LOCAL_USER) == []
    assert "It is high." in wire.requests[0]["messages"][-1]["content"]


async def test_a_missing_key_is_reported_before_retrieval(services):
    (only,) = await events_of(services, RENT, provider="groq")
    assert only.error.type == "missing_key" and "GROQ_API_KEY" in only.error.message
    assert services.conversations.list(LOCAL_USER) == []


async def test_a_truncated_answer_is_marked(services, wire):
    wire.reply("The monthly rent is", ending="truncated")
    done = await ask(services, RENT)
    assert done.outcome == "truncated" and "LLM_MAX_TOKENS" in done.notice


async def test_a_stream_that_dies_keeps_its_text(services, wire):
    wire.reply("The monthly rent", ending="cut")
    ending = await ask(services, RENT)
    assert isinstance(ending, Error) and ending.partial.answer.startswith("The monthly rent")
    answer = stored(services, ending.partial.conversation_id)[-1]
    assert answer.content == ending.partial.answer and answer.error.type == "stream_cut"


async def test_an_empty_answer_is_an_error(services, wire):
    wire.reply("")
    assert "empty answer" in (await ask(services, RENT)).error.message


async def test_a_rate_limit_counts_down(services, wire):
    wire.fail(429, retry_after=2)
    events = await events_of(services, RENT)
    assert [e.seconds for e in events if isinstance(e, Status) and e.stage == "waiting"][-2:] == [2, 1]
    assert isinstance(events[-1], Done)


async def test_a_request_that_is_too_large_is_shrunk_once(services, wire, add):
    add("rents.md", "\n\n".join(f"The monthly rent of unit {n} is {n}00 euros." for n in range(150)))
    wire.fail(413)
    done = await ask(services, RENT)
    first, second = (len(request["messages"][-1]["content"]) for request in wire.requests)
    assert second < first * 0.6 and "fewer passages" in done.notice
    wire.fail(413, times=2)
    assert (await ask(services, RENT)).error.type == "too_large"


async def test_stop_ends_the_request_and_keeps_the_text(services, wire):
    wire.reply(["Half an answer"], ending="hang")
    async with aclosing(services.chat.stream(LOCAL_USER, Question(question=RENT))) as events:
        async for event in events:
            if isinstance(event, Token):
                break
    assert await asyncio.to_thread(wire.disconnected.wait, 30)
    answer = stored(services, services.conversations.list(LOCAL_USER)[0].id)[-1].answer
    assert (answer.answer, answer.outcome) == ("Half an answer", "stopped")


async def test_editing_replaces_the_rest_only_once_there_is_a_new_answer(services, wire):
    conversation = (await ask(services, RENT)).conversation_id
    await ask(services, "When is it due?", conversation_id=conversation)
    before = stored(services, conversation)
    edit = {"conversation_id": conversation, "replaces": before[0].id}
    wire.fail(401)
    assert isinstance(await ask(services, "How high is the rent?", **edit), Error)
    assert stored(services, conversation) == before
    await ask(services, "How high is the rent?", **edit)
    assert [message.content for message in stored(services, conversation)] == [
        "How high is the rent?",
        ANSWER,
    ]
    assert "When is it due?" not in wire.requests[-1]["messages"][-1]["content"]


async def test_a_slow_answer_blocks_no_other_and_they_do_not_mix(services, wire):
    conversation, gate = (await ask(services, RENT)).conversation_id, threading.Event()
    wire.reply(["Slow", gate, " reply."])
    wire.reply("Quick reply.")
    slow = asyncio.create_task(ask(services, "Slow rent?", conversation_id=conversation))
    while len(wire.requests) < 2:
        await asyncio.sleep(0.01)
    await ask(services, "Quick rent?", conversation_id=conversation)
    gate.set()
    await slow
    contents = [message.content for message in stored(services, conversation)]
    assert contents[2:] == ["Slow rent?", "Slow reply.", "Quick rent?", "Quick reply."]


async def test_no_ticked_document_is_not_found_without_a_call(services, wire):
    assert (await ask(services, RENT, documents=[])).outcome == "not_found"
    assert wire.requests == []


async def test_conversations_are_searched_renamed_exported_and_deleted(services, wire):
    conversations = services.conversations
    wire.reply(f"{ANSWER} ![x](http://127.0.0.1/x.png) <b>100% Über</b>")
    conversation = (await ask(services, RENT)).conversation_id
    await ask(services, "How big is the telescope's mirror?")
    assert [c.id for c in conversations.list(LOCAL_USER, "über 100%")] == [conversation]
    assert conversations.list(LOCAL_USER, "r_nt") == []
    conversations.rename(LOCAL_USER, conversation, "Rent")
    markdown = conversations.export_markdown(LOCAL_USER, conversation)
    assert markdown.startswith(f"# Rent\n\n## {RENT}\n\n{ANSWER}")
    assert "**[1]** lease.md" in markdown and "> The monthly rent is 2,400 euros." in markdown
    assert r"!\[x]" in markdown and r"\<b>" in markdown
    with pytest.raises(NotFound):
        conversations.messages(User("stranger"), conversation)
    conversations.delete(LOCAL_USER, conversation)
    assert (await ask(services, RENT, conversation_id=conversation)).error.type == "not_found"
