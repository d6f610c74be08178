"""A question about each of several documents, without a language model."""

import pytest

from tests.support.asking import ask

OPENING = (
    "SUPPLY AGREEMENT\n\nThis Agreement is made on {} May 2026 between {} Ltd (the “Supplier”) "
    "and Oak Homes Ltd (the “Buyer”).\n\n"
)
CONTRACTS = {
    "alder.txt": OPENING.format(3, "Alder")
    + "a) Governing Law. This Agreement shall be governed by the laws of Norway.\n\n"
    "b) Arbitration. Any dispute shall be settled by arbitration under the rules of the Oslo Chamber.",
    "birch.txt": OPENING.format(4, "Birch") + "This Agreement is governed by the laws of Ohio.\n\n"
    "Any dispute shall be submitted to the courts of Dayton.\n\nDeliveries are made by barge.",
    "cedar.txt": OPENING.format(5, "Cedar") + "The Supplier shall comply with all safety laws.",
}


@pytest.fixture(scope="module", autouse=True)
def library(add):
    for name, text in CONTRACTS.items():
        add(name, text)
    add("lunch.eml", "From: ann@example.org\nTo: bo@example.org\nSubject: Lunch\n\nArbitration over lunch?\n")


async def cells(services, question):
    return {name: own for name, *own in (await ask(services, question)).table.rows}


async def test_every_document_has_a_value_and_its_clause_or_is_not_found(services):
    found = await cells(services, "whose law governs each?")
    assert found.keys() == CONTRACTS.keys() and found["cedar.txt"] == ["Not found"]
    for name, law in (("alder.txt", "Norway"), ("birch.txt", "Ohio")):
        value, clause = found[name][0].split(": ")
        assert law in value and "This Agreement" in clause


async def test_a_clause_on_courts_is_none_on_arbitration(services):
    found = await cells(services, "Which contracts provide for arbitration?")
    assert "Oslo Chamber" in found["alder.txt"][0]
    assert found["birch.txt"] == found["cedar.txt"] == ["No (not found)"]


@pytest.mark.parametrize(
    "question", ["Which contracts are under Ohio law?", "Do any contracts mention barges?"]
)
async def test_the_documents_with_what_is_named_are_the_answer_and_come_first(services, question):
    done = await ask(services, question)
    assert done.answer.startswith("1 of 3 ") and done.table.rows[0][0] == "birch.txt"


async def test_parties_and_dates_are_the_documents_own(services):
    assert (await cells(services, "a table of parties and law"))["cedar.txt"][0].startswith(
        "Cedar Ltd; Oak Homes Ltd ["
    )
    assert (await cells(services, "What is the date of each contract?"))["birch.txt"][0][:10] == "2026-05-04"


async def test_a_question_about_other_things_gets_no_table(services):
    assert (await ask(services, "Which boats make the deliveries?")).table is None
