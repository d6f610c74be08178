"""A question's words are not always the document's."""

from functools import partial

import pytest

from rag.types import Turn
from tests.support import asking

ask = partial(asking.ask, provider="quotes")

CONTRACT = """# {0} Supply Agreement

This agreement is made on 2 June 2024 between Oak Homes Ltd (the Customer) and {0} Ltd (the Provider).

## 1. Services

The Provider shall:

(a) mow the lawns weekly;

(b) trim the hedges in spring.

## 2. Fees

The Customer shall pay £{1} per quarter. {2}

## 3. Liability

The Provider's liability is capped at £{1},000.
"""
RULES = """# Club rules

## Fees

Junior membership costs 40 euros a year.

## Pool

The indoor pool opens at 07:00.
"""


@pytest.fixture(autouse=True)
def library(add, services):
    add("alder.md", CONTRACT.format("Alder", 900, "Late payments bear interest at 3% a year."))
    add("birch.md", CONTRACT.format("Birch", 650, ""))
    add("club.md", RULES)
    services.encoders.checker()


async def test_a_neighbours_value_is_no_answer(services):
    assert (await ask(services, "When does the indoor pool open?")).value == "07:00"
    for question in ("When does the outdoor pool open?", "How much does senior membership cost?"):
        assert (await ask(services, question)).outcome == "not_found", question


async def test_a_party_is_known_by_its_role(services):
    assert "£650" in (await ask(services, "how much do we pay Birch a quarter?")).value
    assert (await ask(services, "When did we sign with Birch?")).value == "2 June 2024"
    duties = await ask(services, "What does Alder have to do?")
    assert "mow" in duties.answer and "trim" in duties.answer and duties.value is None


async def test_a_bare_name_repeats_the_question_and_never_gets_the_preamble(services):
    earlier = "What interest is charged on late payments to Alder?"
    history = [Turn(role="user", content=earlier), Turn(role="assistant", content="An answer.")]
    assert (await ask(services, "and Birch?", history=history)).outcome == "not_found"


async def test_a_cap_is_found_in_each_contract_and_only_in_contracts(services):
    rows = dict((await ask(services, "What is the liability cap in each contract?")).table.rows)
    assert rows.keys() == {"alder.md", "birch.md"}
    assert "£900,000" in rows["alder.md"] and "£650,000" in rows["birch.md"]


async def test_a_clause_that_a_contract_lacks_gets_no_other(services):
    lacking = await ask(services, "Does the agreement renew?", documents=["birch.md"])
    assert lacking.outcome == "not_found" and "No clause on renewal" in lacking.notice
    assert "£650,000" in (await ask(services, "Is liability capped?", documents=["birch.md"])).answer
