"""A question is narrowed to the documents that it means."""

import io

import pytest

from rag.services import Services
from rag.settings import Settings
from rag.tools.focus import focused
from rag.types import LOCAL_USER, Turn
from tests.support.asking import ask
from tests.support.office import FILES
from tests.support.waiting import settled

HALCYON, OSPREY = ["halcyon-2024.md", "halcyon-2021.md"], ["osprey-2024.md"]
MAILS = ["m1.eml", "m2.eml", "m3.eml"]


@pytest.fixture(scope="module")
def office(tmp_path_factory, encoders):
    with Services(
        Settings(data_dir=tmp_path_factory.mktemp("office"), llm_provider="quotes"), encoders
    ) as opened:
        for name, text in FILES.items():
            settled(opened, opened.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id)
        yield opened


def meant(office, *questions):
    history = [Turn(role=role, content=text) for text in questions[:-1] for role in ("user", "assistant")]
    return {
        each.name for each in focused(office.tools.context(LOCAL_USER, None), questions[-1], history).focus
    }


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("What was Osprey's revenue?", OSPREY),
        ("ospreys free cash flow", OSPREY),
        ("net income of HLCY", HALCYON),
        ("halcyon revenue in fy21", HALCYON[1:]),
        ("Which is more profitable, Halcyon or Osprey?", HALCYON + OSPREY),
        ("When does the timber deal end?", ["a-17.md"]),
        ("What is the notice under the Brightwater agreemnet?", ["b_2.md"]),
        ("What is the fee in A-17.md?", ["a-17.md"]),
        ("what does b_2 say about the law", ["b_2.md"]),
        ("What was in the mail of 9 may?", ["m2.eml"]),
        ("What did Priya propose?", MAILS),
        ("Which contracts renew by themselves?", ["a-17.md", "b_2.md"]),
    ],
)
def test_a_name_or_description_narrows(office, question, names):
    assert meant(office, question) == set(names)


@pytest.mark.parametrize(
    "question",
    [
        "What is the notice period?",
        "What is the fee in the Zorblax contract?",
        "What was Kestrel's revenue?",
        "What is the fee in c_3.md?",
        "What did the company report about staff?",
        "Which of them mention Osprey?",
        "did anyone see an osprey at the lake",
        "Which law applies in all contracts except Brightwater?",
        "apart from Marlow, who delivers something?",
        "What is the fee in the other contract, not the Brightwater one?",
        "Is timber mentioned anywhere besides a-17.md?",
    ],
)
def test_what_names_nothing_never_narrows(office, question):
    assert meant(office, question) == set()


def test_a_follow_up_stays_until_something_else_is_named_or_plainly_meant(office):
    first = "What was Osprey's revenue?"
    assert meant(office, first, "And the year before?", "What was the net income?") == set(OSPREY)
    assert meant(office, first, "And Halcyon?") == set(HALCYON)
    assert meant(office, "Halcyon's revenue in 2024?", "and in 2021?") == {"halcyon-2021.md"}
    assert meant(office, first, "Where will the summer picnic for the staff be held?") == set()
    assert meant(office, first, "is the bus booked") == set()
    assert meant(office, first, "And Halcyon?", "Which of them has the higher margin?") == {*HALCYON, *OSPREY}
    assert meant(office, "What does the Brightwater contract cost?", "is timber included") == {"b_2.md"}


async def test_the_answer_names_its_focus_and_can_be_widened(office):
    done = await ask(office, "What was Osprey's operating income?")
    assert [each.name for each in done.focus] == OSPREY and "1,207" in done.answer
    await ask(office, "Thanks!", conversation_id=done.conversation_id)
    later = await ask(office, "and net income?", conversation_id=done.conversation_id)
    assert {each.document for each in later.sources} == set(OSPREY) and "933" in later.answer
    wide = await ask(office, "What was Osprey's operating income?", widen=True)
    assert wide.focus == [] and f"{len(FILES)} documents" in wide.coverage
    assert (await ask(office, "and net income?", conversation_id=wide.conversation_id)).focus == []
