from functools import partial

import pytest

from rag.errors import Unavailable
from rag.models.encoders.loader import Encoders
from rag.tools.quotes.asked import UNSURE
from rag.tools.quotes.mentions import about_another, unmentioned
from rag.tools.quotes.prose import DIFFER, NO_READER
from tests.support import asking
from tests.support.sources import sources_of
from tests.support.texts import BRIDGE, LEASE

ask = partial(asking.ask, provider="quotes")


async def test_the_value_comes_first_and_then_its_sentence_under_the_documents_name(services, add):
    add("bridge.md", BRIDGE)
    add("lease.md", LEASE)
    answer = await ask(services, "What is the monthly rent?")
    assert answer.value == "2,400 euros"
    assert answer.answer.startswith("**2,400 euros**\n\nFrom lease.md:\n\nThe monthly rent is 2,400 euros.")
    (sentence,) = answer.sentences
    assert answer.answer[sentence.start : sentence.end].startswith("The monthly rent")


async def test_each_part_is_answered_or_said_to_be_missing(services, add):
    add("bridge.md", BRIDGE)
    add("lease.md", LEASE)
    both = await ask(services, "What is the monthly rent, and when was the Tarn bridge completed?")
    assert both.value == "2,400 euros; 1974"
    assert both.answer.index("lease.md") < both.answer.index("rent is") < both.answer.index("bridge.md")
    assert (await ask(services, "What is the monthly rent and the span of the bridge?")).value == (
        "2,400 euros; 410 metres"
    )
    half = await ask(services, "What is the monthly rent, and who painted the Mona Lisa?")
    assert "2,400" in half.answer and half.value is None and "who painted the Mona Lisa" in half.notice


async def test_a_heading_is_no_answer(services, add):
    add(
        "deal.txt", "a) Fees. Fees are due in May.\n\nb) Governing Law. The laws of Malta apply to this deal."
    )
    answer = await ask(services, "What is the governing law?")
    assert "The laws of Malta apply" in answer.answer and "Fees" not in answer.answer


async def test_yes_or_no_and_keywords_get_a_sentence_and_no_value(services, add):
    add(
        "pool.txt",
        "The pool is shut in March because the tiles are renewed. Children may swim without a cap.",
    )
    for question, words in {
        "May children swim without a cap?": "Children may",
        "pool shut": "March",
    }.items():
        answer = await ask(services, question)
        assert words in answer.answer and answer.value is None, question
    assert "tiles are renewed" in (await ask(services, "Why is the pool shut in March?")).answer


async def test_a_near_miss_is_no_answer(services, add):
    add("bridge.md", BRIDGE)
    near = await ask(services, "Who designed the Tarn bridge?")
    assert (near.outcome, near.value, near.sources) == ("not_found", None, [])
    assert near.nearest[0].document == "bridge.md" and UNSURE in near.notice
    assert (await ask(services, "When was the Orwell bridge completed?")).outcome == "not_found"
    far = await ask(services, "Who composed the Magic Flute?")
    assert far.outcome == "not_found" and UNSURE not in far.notice and "1 document" in far.coverage


async def test_another_numbered_thing_does_not_stand_in(services, add):
    for number, member in (54, "Ruth"), (57, "Omar"):
        fee = f" Its fee is {number + 3} euros." * (number == 54)
        add(f"{member}.txt", f"Locker {number} belongs to {member}.{fee}")
    assert (await ask(services, "What is the fee of locker 54?")).value == "57 euros"
    for number in 57, 58:
        assert (await ask(services, f"What is the fee of locker {number}?")).outcome == "not_found"


@pytest.mark.parametrize(
    ("question", "absent"),
    [
        ("Who signed PO-1187?", "PO-1187"),
        ("Who signed po-118?", None),
        ("Who signed PO118 in FY2024?", None),
        ("What was signed in 2019?", "2019"),
        ("What is the fee on 250 euros?", None),
    ],
)
def test_a_code_or_year_must_be_mentioned(question, absent):
    assert unmentioned(question, sources_of("PO-118 was signed in 2024."), years=True) == absent


def test_a_text_is_about_another_thing_only_if_it_names_one():
    texts = "Order PO-118 is late.", "Order PO-119 is late.", "It is late."
    assert [about_another("Is PO-118 late?", text) for text in texts] == [False, True, None]


async def test_documents_that_differ_are_quoted_apart_and_give_no_value(services, add):
    add("north.txt", "The monthly rent is 700 euros.")
    add("south.txt", "The monthly rent is 950 euros.")
    answer = await ask(services, "What is the monthly rent?")
    assert answer.value is None and DIFFER in answer.notice
    assert "north.txt:\n\nThe monthly rent is 700" in answer.answer
    assert "south.txt:\n\nThe monthly rent is 950" in answer.answer


@pytest.mark.parametrize("is_off", [True, False])
async def test_without_the_reader_the_sentence_is_quoted_and_it_says_so(services, add, monkeypatch, is_off):
    def reader(self, download=True):
        if not is_off:
            raise Unavailable("The reader is still being downloaded.")

    add("lease.md", LEASE)
    monkeypatch.setattr(Encoders, "reader", reader)
    answer = await ask(services, "What is the monthly rent?")
    assert answer.value is None and "2,400" in answer.answer and NO_READER in answer.notice
    assert ("READER_MODEL is off" if is_off else "still being downloaded") in answer.notice
