"""A question about a whole collection gets an exact answer, or one that does not look complete."""

import asyncio

import pytest

from rag.chat import router, surveying
from rag.text.keywords import has_phrase
from rag.tools.quotes.mentions import is_a_code_for_a_person
from tests.support.asking import ask


def test_counts_are_exact_and_a_ranking_warns(services, add, monkeypatch):
    monkeypatch.setattr(router, "MOST_ROWS", 3)
    monkeypatch.setattr(surveying, "MOST_QUOTED", 2)
    for n in range(9):
        firm, job = "Tarn" if n < 4 else "Quill", "gutter repairs" if n % 3 else "repair of a gate and gutter"
        add(f"{firm}/letter-{n}.txt", f"Dear Ada,\n\nOur bill for the {job} comes to {n + 1}10 euros.")
    add("hello.eml", "From: bo@example.org\nTo: ada@example.org\nSubject: Keys\n\nVasquez has the keys.\n")

    def answer(question):
        found = asyncio.run(ask(services, question, provider="quotes"))
        assert all(found.answer[x.start : x.end].endswith("]") for x in found.sentences if x.citations)
        return found

    counted = answer("How many files refer to the gutter repair?")
    assert "is in 6 of 10 documents. These are the first 2" in counted.answer
    assert ["gutter repairs" in each.text for each in counted.sentences] == [True, True]
    assert "Vasquez has the keys. [1]" in answer("Which of our files name Vasquez?").answer
    assert "in none of 9 letters" in answer("Which letters mention Vasquez?").answer
    assert "” is in" not in answer("Which files never mention Vasquez?").answer

    assert "has 1 email:" in answer("How many emails have I got?").answer
    letters = answer("Show me the letters from Tarn")
    assert "has 4 letters with “Tarn”" in letters.answer
    assert letters.answer.count("\n- Tarn/") == 4

    ranked = answer("How much is our biggest bill?")
    assert ranked.value is None
    assert not ranked.answer.startswith("**")
    assert "not a complete answer" in ranked.notice
    assert "not a complete answer" not in answer("Who has the keys?").notice

    monkeypatch.setattr(surveying, "MOST_MATCHES", 3)
    assert "is in at least" in answer("How many files mention gutters?").answer


@pytest.mark.parametrize(
    ("text", "has"),
    [("The rent was paid.", True), ("Rents were paid", False), ("The rent was not paid.", False)],
)
def test_a_phrase_keeps_its_small_words(text, has):
    assert has_phrase(text, "rent was paid") == has


def test_a_code_is_no_person_unless_the_text_is_on_the_subject():
    assert is_a_code_for_a_person("Who is my broker?", "Order PO-4471", "Order PO-4471 has shipped.")
    assert not is_a_code_for_a_person("Who is my broker?", "agent B-4471", "Your broker is agent B-4471.")
    assert not is_a_code_for_a_person("Who is my broker?", "Ada Lind", "Ada Lind arranges the cover.")
