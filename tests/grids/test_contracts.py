"""Cells for contracts, with no language model."""

import io
from dataclasses import replace

import pytest

from rag.grids.local import LocalReading
from rag.grounding.questions import proposition
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Column
from tests.support.waiting import settled

SUPPLY = """SUPPLY AGREEMENT

This Agreement is made on 3 May 2026 between Alder Ltd (the “Supplier”) and Oak Homes Ltd (the “Buyer”).

1. Term. This Agreement begins on 1 June 2026 and continues for three (3) years. It then renews \
automatically for successive periods of twelve (12) months unless either party gives \
ninety (90) days' notice of non-renewal.

2. Restrictions. During the term the Buyer shall not:

(a) relabel the goods; or

(b) manufacture or sell any product that competes with the goods.

3. Assignment. Neither party may assign this Agreement without the prior written consent of the other.

4. Liability. The Supplier's total liability shall not exceed £50,000.

5. Delivery. The Supplier shall deliver the timber by barge.

6. Law. This Agreement is governed by the laws of Norway.
"""
LICENCE = """LICENCE AGREEMENT

This Agreement is made between Birch LLC (the “Licensor”), a limited liability company, \
and Elm Inc (the “Licensee”).

“Share Agreement” means the agreement between the parties dated as of 9 July 2019.

The Licensor grants the Licensee a non-exclusive licence to use the marks. Either party may terminate this \
Agreement on thirty days' notice if the other fails to cure a material breach. If a court of competent \
jurisdiction holds a provision invalid, the rest shall stand. This Agreement binds successors and assigns.
"""
AMENDMENT = """AMENDMENT TO SERVICES AGREEMENT

This Amendment is effective 1 March 2026 and amends the Agreement effective 1 January 2025 between Fir Ltd \
(the “Provider”) and Yew Ltd (the “Customer”).

The fee is increased from $4,000 per month to $4,600 per month. The Agreement shall not renew automatically. \
Either party may assign the Agreement without consent. Any dispute shall be heard in the courts of Salem. \
Oregon law governs.
"""


@pytest.fixture(scope="module")
def services(tmp_path_factory, encoders):
    with Services(Settings(data_dir=tmp_path_factory.mktemp("contracts")), encoders) as opened:
        for name, text in (("supply.txt", SUPPLY), ("licence.txt", LICENCE), ("amendment.txt", AMENDMENT)):
            settled(opened, opened.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id)
        yield opened


@pytest.fixture
def cell(services):
    def cell(name, question, type="yes_no", choices=()):
        context = replace(services.tools.context(LOCAL_USER, None, [f"{name}.txt"]), focus=())
        return LocalReading(context, context.scope[0]).cell(
            Column(name="", question=question, type=type, choices=choices)
        )

    return cell


@pytest.mark.parametrize(
    ("question", "type", "value", "quoted"),
    [
        ("Non-compete", "yes_no", "yes", "competes with the goods"),
        ("Is consent needed to hand the contract over?", "yes_no", "yes", "may assign"),
        ("Can we assign it freely?", "yes_no", "no", "may assign"),
        ("Is it under Norwegian law?", "yes_no", "yes", "Norway"),
        ("Is it under Ohio law?", "yes_no", "no", "Norway"),
        ("Is the timber delivered by barge?", "yes_no", "yes", "by barge"),
        ("Governing law", "text", "Norway", "Norway"),
        ("Who are the parties?", "text", "Alder Ltd; Oak Homes Ltd", "Alder Ltd"),
        ("When was it signed?", "date", "2026-05-03", "3 May 2026"),
        ("For how long does it renew?", "number", "12 months", "renews"),
        ("How much notice stops the renewal?", "number", "90 days", "non-renewal"),
        ("Liability cap", "money", "GBP 50,000", "shall not exceed"),
    ],
)
def test_a_value_with_its_clause(cell, question, type, value, quoted):
    found = cell("supply", question, type)
    assert found.value == value
    assert quoted in found.sources[0].text[found.quote.start : found.quote.end]


@pytest.mark.parametrize(
    ("question", "type", "value"),
    [
        ("What is the monthly fee?", "money", "$4,600 per month"),
        ("What is the monthly rent?", "money", None),
        ("When does it start?", "date", "2026-03-01"),
        ("Which law applies?", "text", "Oregon"),
        ("Can it be assigned without consent?", "yes_no", "yes"),
    ],
)
def test_the_value_that_is_in_force(cell, question, type, value):
    assert cell("amendment", question, type).value == value


def test_a_denial_is_quoted(cell):
    found = cell("amendment", "Does it renew automatically?")
    assert (found.value, found.quote.text) == ("no", "The Agreement shall not renew automatically.")
    found = cell("licence", "Is it exclusive?")
    assert found.value == "no" and "non-exclusive" in found.quote.text


def test_a_choice_among_kinds_of_clause(cell):
    assert cell("amendment", "Where do disputes go?", "choice", ["Arbitration", "Court"]).value == "Court"


def test_an_end_that_is_worked_out_says_so(cell):
    found = cell("supply", "When does it expire?", "date")
    assert (found.value, found.unsure) == ("2029-06-01", True)
    assert "3 years from 2026-06-01" in found.reason


def test_a_cap_does_not_make_liability_unlimited(cell):
    assert cell("supply", "Is liability unlimited?").value == "no"


@pytest.mark.parametrize(
    "question",
    [
        "Non-compete",
        "Is liability limited?",
        "Can it be ended without cause?",
        "Insurance",
    ],
)
def test_a_clauses_words_in_another_sense_are_no_such_clause(cell, question):
    found = cell("licence", question)
    assert (found.state, found.value) == ("not_found", "no")
    assert "whole document" in found.coverage


def test_silence_is_not_leave(cell):
    assert cell("licence", "Can we assign it freely?").value is None


def test_another_agreements_date_is_not_its_own(cell):
    assert cell("licence", "What is the date of the agreement?", "date").state == "not_found"


def test_a_document_that_was_only_searched_gets_no_no(cell, monkeypatch):
    monkeypatch.setattr("rag.grids.local.document.LONGEST_WHOLE", 0)
    found = cell("licence", "Must a party carry insurance?")
    assert (found.state, found.value) == ("not_found", None)
    assert "likeliest" in found.coverage


def test_a_document_with_unread_pages_gets_no_no(services):
    context = replace(services.tools.context(LOCAL_USER, None, ["licence.txt"]), focus=())
    reading = LocalReading(context, context.scope[0]._replace(scans=2))
    found = reading.cell(Column(name="", question="Insurance", type="yes_no"))
    assert found.value is None and "2 scanned pages" in found.coverage


def test_a_question_may_open_with_may_or_a_gerund():
    assert proposition("May the Tenant sublet?") == "the Tenant may sublet."
    assert proposition("Does assigning the lease need consent?") == "assigning the lease needs consent."
