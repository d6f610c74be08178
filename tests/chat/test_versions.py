"""Regenerate, Edit and Fix destroy nothing."""

import asyncio
import threading
from contextlib import aclosing

import pytest

from rag.chat.conversations import OVERTAKEN
from rag.chat.redaction import ALL_REMOVED
from rag.errors import Conflict, InvalidInput, NotFound
from rag.events import Done, Status, Token
from rag.types import LOCAL_USER, Question
from tests.support.asking import ask
from tests.support.texts import LEASE, TELESCOPE
from ui.web.panels.transcript import Answering
from ui.web.ticks import Ticks

RENT, DUE = "What is the monthly rent?", "When is the rent due?"
RIGHT, WRONG = "The monthly rent is 2,400 euros. [1]", "The monthly rent is 9,900 euros."


@pytest.fixture
def lease(add, wire):
    wire.default = RIGHT
    return add("lease.md", LEASE)


@pytest.fixture
async def conversation(services, lease):
    conversation_id = (await ask(services, RENT)).conversation_id
    await ask(services, DUE, conversation_id=conversation_id)
    return conversation_id


def messages(services, conversation):
    return services.conversations.messages(LOCAL_USER, conversation)


def texts(services, conversation):
    return [message.content for message in messages(services, conversation)]


def again(services, conversation):
    return {"conversation_id": conversation, "replaces": messages(services, conversation)[0].id}


def title(services, conversation):
    return services.conversations.get(LOCAL_USER, conversation).title


def choose(services, conversation, number):
    version = messages(services, conversation)[0].versions[number]
    services.conversations.choose_version(LOCAL_USER, conversation, version)


async def fix(services, conversation, answer_id):
    return [event async for event in services.chat.fix(LOCAL_USER, conversation, answer_id)][-1]


async def test_each_version_keeps_the_turns_that_followed_it(services, conversation, wire):
    await ask(services, "How high is the rent?", **again(services, conversation))
    await ask(services, "Who pays the rent?", conversation_id=conversation)
    assert DUE not in str(wire.requests[-1])
    edited = texts(services, conversation)
    assert edited[::2] == ["How high is the rent?", "Who pays the rent?"]
    choose(services, conversation, 0)
    assert texts(services, conversation)[::2] == [RENT, DUE]
    choose(services, conversation, 1)
    assert texts(services, conversation) == edited


@pytest.mark.parametrize("ending", ["cut", "dropped", "truncated", "stopped"])
async def test_an_unfinished_version_does_not_become_current(services, conversation, wire, ending):
    before = texts(services, conversation)
    wire.reply(["The"], ending="hang" if ending == "stopped" else ending)
    question = Question(question=RENT, **again(services, conversation))
    async with aclosing(services.chat.stream(LOCAL_USER, question)) as events:
        async for event in events:
            if ending == "stopped" and isinstance(event, Token):
                break
    assert texts(services, conversation) == before
    choose(services, conversation, 1)
    assert [text.removesuffix(" [1]") for text in texts(services, conversation)] == [RENT, "The"]


async def test_a_version_stopped_while_it_is_checked_does_not_become_current(services, conversation, wire):
    before = texts(services, conversation)
    wire.reply(WRONG)
    question = Question(question=RENT, **again(services, conversation))
    async with aclosing(services.chat.stream(LOCAL_USER, question)) as events:
        async for event in events:
            if isinstance(event, Status) and event.stage == "checking":
                break
    assert texts(services, conversation) == before


async def test_a_fix_is_a_version_with_the_same_later_turns(services, lease, wire):
    wire.reply(WRONG)
    wrong = await ask(services, RENT)
    conversation = wrong.conversation_id
    await ask(services, DUE, conversation_id=conversation)
    services.evaluations.marks.mark(LOCAL_USER, conversation, wrong.message_id, right=False)

    wire.reply("The monthly rent", ending="truncated")
    assert (await fix(services, conversation, wrong.message_id)).outcome == "truncated"
    assert texts(services, conversation) == [RENT, WRONG, DUE, RIGHT]

    await fix(services, conversation, wrong.message_id)
    assert texts(services, conversation) == [RENT, RIGHT, DUE, RIGHT]
    assert messages(services, conversation)[1].id == wrong.message_id
    assert services.evaluations.marks.of(LOCAL_USER, conversation) == []

    choose(services, conversation, 0)
    assert texts(services, conversation) == [RENT, WRONG, DUE, RIGHT]
    old = messages(services, conversation)[1]
    assert old.answer.message_id == old.id
    assert [mark.message_id for mark in services.evaluations.marks.of(LOCAL_USER, conversation)] == [old.id]


async def test_a_correction_outlives_its_version(services, conversation):
    first = messages(services, conversation)[1]
    services.evaluations.marks.mark(LOCAL_USER, conversation, first.id, False, "2,400 euros")
    await ask(services, RENT, **again(services, conversation))
    assert [case.answers for case in services.evaluations.marks.cases(LOCAL_USER, None)] == [["2,400 euros"]]


async def test_a_change_against_a_stale_view_is_refused(services, conversation):
    stale = services.conversations.transcript(LOCAL_USER, conversation)
    await ask(services, "Who pays the rent?", conversation_id=conversation, seen=stale.state)
    before = messages(services, conversation)
    for change in (again(services, conversation), {"conversation_id": conversation}):
        assert (await ask(services, RENT, **change, seen=stale.state)).error.type == "conflict"
    with pytest.raises(Conflict):
        services.conversations.choose_version(LOCAL_USER, conversation, before[0].id, stale.state)
    assert messages(services, conversation) == before


async def overtaken(wire, events, meanwhile):
    """The last of the events, whose model waits until something else has been done."""
    gate = threading.Event()
    wire.reply(["Slowly: the rent ", gate, "is 2,400 euros. [1]"])
    async for event in events:
        if "Slowly" in str(event) and not gate.is_set():
            await meanwhile()
            gate.set()
    return event


@pytest.mark.parametrize(
    ("slow", "quick"),
    [
        ("again", "new"),
        ("new", "again"),
        ("again", "again"),
        ("again", "fix"),
        ("fix", "new"),
        ("fix", "again"),
    ],
)
async def test_an_answer_that_is_overtaken_is_kept_and_hides_nothing(services, lease, wire, slow, quick):
    wire.reply(WRONG)
    first = await ask(services, RENT)
    conversation, seen = first.conversation_id, []

    def start(kind):
        if kind == "fix":
            return services.chat.fix(LOCAL_USER, conversation, first.message_id)
        fields = again(services, conversation) if kind == "again" else {"conversation_id": conversation}
        return services.chat.stream(LOCAL_USER, Question(question=RENT, **fields))

    async def meanwhile():
        assert OVERTAKEN not in str([event async for event in start(quick)][-1].notice)
        seen.extend(texts(services, conversation))

    late = await overtaken(wire, start(slow), meanwhile)
    assert texts(services, conversation) == seen and seen[-1] == RIGHT
    assert OVERTAKEN in late.notice
    kept = services.conversations.answer(LOCAL_USER, conversation, late.message_id)[1]
    assert (kept.answer, kept.notice) == (late.answer, None)


async def test_the_page_says_that_an_answer_was_overtaken(services, conversation, wire):
    states = Answering(services).write(
        LOCAL_USER, Question(question=RENT, **again(services, conversation)), Ticks()
    )
    last = await overtaken(wire, states, lambda: ask(services, DUE, conversation_id=conversation))
    assert (last["turn"], last["error"]) == (None, OVERTAKEN)


async def test_two_new_questions_do_not_overtake_each_other(services, conversation, wire):
    events = services.chat.stream(LOCAL_USER, Question(question=RENT, conversation_id=conversation))
    late = await overtaken(wire, events, lambda: ask(services, DUE, conversation_id=conversation))
    assert late.notice is None and texts(services, conversation)[-3:] == [late.answer, DUE, RIGHT]


async def test_an_answer_does_not_give_way_to_one_with_nothing_to_search(services, conversation):
    before = messages(services, conversation)
    refused = await ask(services, RENT, documents=[], **again(services, conversation))
    assert "nothing to search" in refused.error.message and messages(services, conversation) == before


async def test_a_version_of_another_conversation_cannot_be_chosen(services, conversation):
    other = (await ask(services, RENT)).conversation_id
    with pytest.raises(NotFound):
        services.conversations.choose_version(LOCAL_USER, conversation, messages(services, other)[0].id)


async def test_forgetting_reaches_every_version_and_no_other_branch(services, conversation, lease, add, wire):
    add("telescope.md", TELESCOPE)
    wire.reply("Nothing on the mirror has a source.")
    kept = await ask(
        services,
        "How wide is the telescope's mirror?",
        documents=["telescope.md"],
        **again(services, conversation),
    )
    assert services.forgetting.remove_document(LOCAL_USER, lease.id, forget_quotes=True).answers == 2
    assert messages(services, conversation)[1].content == kept.answer
    choose(services, conversation, 0)
    assert [each.answer.notice for each in messages(services, conversation)[1::2]] == [ALL_REMOVED] * 2
    assert "2,400" not in str(messages(services, conversation))


async def test_an_answer_to_a_deleted_conversation_ends_and_stores_nothing(services, conversation, wire):
    gate = threading.Event()
    wire.reply(["The rent ", gate, "is 2,400 euros."])
    async for event in services.chat.stream(
        LOCAL_USER, Question(question=RENT, conversation_id=conversation)
    ):
        if isinstance(event, Token) and not gate.is_set():
            await asyncio.to_thread(services.conversations.delete, LOCAL_USER, conversation)
            gate.set()
    assert isinstance(event, Done)
    assert services.conversations.list(LOCAL_USER) == []


async def test_a_search_may_have_any_number_of_words(services, conversation):
    words = [f"w{number}x" for number in range(1200)]
    long = (await ask(services, " ".join(words), provider="quotes")).conversation_id
    assert [each.id for each in services.conversations.list(LOCAL_USER, " ".join(words))] == [long]
    assert services.conversations.list(LOCAL_USER, " ".join([*words, "absent"])) == []
    with pytest.raises(InvalidInput, match="characters at most"):
        services.conversations.list(LOCAL_USER, "x" * 60_000)


async def test_regenerating_a_summary_asks_the_model_again(services, lease, wire):
    first = await ask(services, "Summarise lease.md")
    calls = len(wire.requests)
    await ask(services, "Summarise lease.md")
    assert len(wire.requests) == calls
    await ask(services, "Summarise lease.md", **again(services, first.conversation_id))
    assert len(wire.requests) == 2 * calls > 0


async def test_an_automatic_title_follows_the_first_question_and_a_given_one_stays(services, conversation):
    await ask(services, "How much is the rent?", **again(services, conversation))
    assert title(services, conversation) == "How much is the rent?"
    choose(services, conversation, 0)
    assert title(services, conversation) == RENT
    services.conversations.rename(LOCAL_USER, conversation, "The flat")
    await ask(services, "What does the flat cost?", **again(services, conversation))
    choose(services, conversation, 1)
    assert title(services, conversation) == "The flat"
