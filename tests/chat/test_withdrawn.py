"""A stored answer shows a model nothing of a document that has been unticked or removed since."""

import re

import pytest

from rag.chat.redaction import ALL_WITHDRAWN, SOME_WITHDRAWN
from rag.errors import InvalidInput
from rag.types import LOCAL_USER, Question
from tests.support.asking import ask
from tests.support.texts import BRIDGE, TELESCOPE
from ui.web.panels.reviewer import ReviewerActions
from ui.web.panels.transcript import Answering, Fix
from ui.web.ticks import Tick, Ticks

SPAN, MIRROR = "The Tarn bridge has a span of 410 metres.", "The Skerry telescope has a mirror of 3.6 metres."


@pytest.fixture
async def first(services, add, wire):
    """It cites both documents, and has a sentence that is wrong."""
    add("bridge.md", BRIDGE)
    add("telescope.md", TELESCOPE)
    wire.reply(f"{SPAN} {MIRROR} The Skerry telescope was completed in 1950.")
    answer = await ask(services, "How large are the Tarn bridge and the Skerry telescope?")
    assert len(answer.sources) == 2
    wire.default = SPAN
    wire.requests.clear()
    return answer


async def through_the_page(services, first, kind, ticks):
    place = {"conversation_id": first.conversation_id, "collection": "My documents"}
    if kind == "fix":
        request = Fix(**place, answer_id=first.message_id, provider=None, model=None)
    else:
        request = Question(**place, question="Make it shorter")
    return [state async for state in Answering(services).write(LOCAL_USER, request, ticks)][-1]


def withdraw(services, add, how, name):
    (record,) = services.library.scope(LOCAL_USER, None, [name])
    if how == "removed":
        services.library.remove(LOCAL_USER, record.id)
    elif how == "replaced":
        add(name, "Nothing to see here.")
    return [Tick.of(record, False)] if how == "unticked" else []


@pytest.mark.parametrize(
    ("kind", "how"), [("rework", "unticked"), ("rework", "removed"), ("fix", "unticked"), ("fix", "replaced")]
)
async def test_reworking_and_fixing_leave_it_out_and_say_so(services, add, wire, first, kind, how):
    ticks = Ticks(choices=withdraw(services, add, how, "telescope.md"))
    ended = await through_the_page(services, first, kind, ticks)
    (sent,) = (str(request["messages"]) for request in wire.requests)
    assert SPAN in sent and not re.search(r"3\.6|1998|41 million", sent)
    assert SOME_WITHDRAWN in ended["turn"]["html"]


@pytest.mark.parametrize("kind", ["rework", "fix"])
async def test_no_model_is_called_if_nothing_is_left(services, wire, first, kind):
    assert ALL_WITHDRAWN in str(await through_the_page(services, first, kind, Ticks(all=False)))
    assert wire.requests == []


async def test_it_is_not_reviewed_and_a_program_is_held_to_the_same(services, add, wire, first):
    place = (LOCAL_USER, first.conversation_id, first.message_id)
    with pytest.raises(InvalidInput, match="not sent for review"):
        await ReviewerActions(services).review_answer(
            *place, "ollama", None, "My documents", Ticks(all=False)
        )
    for name in ("bridge.md", "telescope.md"):
        withdraw(services, add, "removed", name)
    assert [event async for event in services.chat.fix(*place)][-1].error.message == ALL_WITHDRAWN
    with pytest.raises(InvalidInput, match="not sent for review"):
        await services.reviews.review(*place, services.chat.withdrawn(LOCAL_USER), "ollama")
    assert wire.requests == []
