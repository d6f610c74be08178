"""Cells of documents that are not contracts, without a language model."""

import io
from dataclasses import replace

import pytest

from rag.grids.local import LocalReading, answers
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Column
from tests.support.waiting import settled

DOCUMENTS = {
    "talk.txt": "Next, how do we predict an eruption? Scientists watch free warning signs, small "
    "earthquakes, swelling of the ground, and changes in gas. The most dangerous hazard is not lava.",
    "studio.md": """# Invoice #00912

From: Pixel & Pine Studio LLC, 88 Elm St, Austin, TX

To: Harbor Dental Group

Terms: Net 15. Payment due March 4, 2026.

Job code: K-77

| Item | Hours | Total |
|---|---|---|
| Website | 46 | $4,370.00 |
| Sales tax 8.25% | | $360.53 |
| Total | | $4,730.53 |
| Balance due | | $3,730.53 |
""",
    "aufzug.txt": """Müller Aufzugtechnik GmbH
An: Wohnbau Nord eG
Rechnung Nr. 2026-0331
Rechnungsdatum: 31.03.2026
Zahlbar bis: 14.04.2026
Nettobetrag: 1.250,00 €
Umsatzsteuer 19 %: 237,50 €
Gesamtbetrag: 1.487,50 €
""",
    "blocks.txt": """Brightwater Plumbing Inc. | | INVOICE
BILL TO Keller Bakery LLC 9 Main Street | Invoice # Date Due Date | 10482 May 6, 2026 June 5, 2026
Thank you.
PO Number | Terms | Ship via
A-551 | Net 30 | Van
TOTAL $1,311.50
""",
    "report.md": """SECURITIES AND EXCHANGE COMMISSION Washington, D.C.

FORM 10-K

For the fiscal year ended June 30, 2026

Larch Systems, Inc.

(Exact name of registrant as specified in its charter)

## Business

Our subsidiary is Larch Ireland Ltd. As of June 30, 2026, we employed approximately 4,200 people.
Of these, 900 employees were in sales. As of June 30, 2025, we employed 5,100 people.

## Dividends

In 2023 we declared a stock split in the form of a stock dividend. We have never paid any cash dividends.

## Report of Independent Registered Public Accounting Firm

We are a public accounting firm registered with the Public Company Accounting Oversight Board.

/s/ Hale & Dorn LLP

## Consolidated Statements of Operations

| (in millions) | 2026 | 2025 |
|---|---|---|
| Total revenue | $ 500 | $ 400 |
| Cost of revenue | (300) | (250) |
| Gross profit | 200 | 150 |
| Operating income | 100 | 60 |
| Income before income taxes | 95 | 55 |
| Net income | $ 80 | $ 45 |
""",
    "mail.eml": "From: Ann Lee <ann@example.com>\nTo: bo@example.com\nSubject: Lunch\n\nCome at noon.\n",
    "claims.csv": "Date,Customer,Total\n2026-01-05,Acme,10.00\n2026-02-09,Elm,2.00\n2026-03-01,Cole,7.00\n",
}


@pytest.fixture(scope="module")
def cell(tmp_path_factory, encoders):
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), llm_provider="quotes")
    with Services(settings, encoders) as services:
        for name, text in DOCUMENTS.items():
            settled(services, services.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id)

        def cell(name, question, type="text", **more):
            context = replace(services.tools.context(LOCAL_USER, None, [name]), focus=())
            return LocalReading(context, context.scope[0]).cell(Column(question=question, type=type, **more))

        yield cell


@pytest.mark.parametrize(
    ("name", "question", "type", "value", "quoted"),
    [
        ("studio.md", "Who issued the invoice?", "text", "Pixel & Pine Studio LLC", "From:"),
        ("studio.md", "Client", "text", "Harbor Dental Group", "To:"),
        ("studio.md", "Invoice no.", "text", "00912", "#00912"),
        ("studio.md", "When is payment due?", "date", "2026-03-04", "March 4"),
        ("studio.md", "How much VAT was charged?", "money", "$360.53", "Sales tax"),
        ("studio.md", "What is the job code?", "text", "K-77", "Job code"),
        ("aufzug.txt", "Vendor", "text", "Müller Aufzugtechnik GmbH", "Müller"),
        ("aufzug.txt", "What is the invoice number?", "text", "2026-0331", "Rechnung Nr."),
        ("aufzug.txt", "Date", "date", "2026-03-31", "Rechnungsdatum"),
        ("aufzug.txt", "Total", "money", "EUR 1,487.50", "Gesamtbetrag"),
        ("blocks.txt", "Customer", "text", "Keller Bakery LLC", "BILL TO"),
        ("blocks.txt", "Due date", "date", "2026-06-05", "June 5"),
        ("blocks.txt", "Purchase order", "text", "A-551", "PO Number"),
        ("report.md", "Company", "text", "Larch Systems, Inc.", "Larch Systems"),
        ("report.md", "When did the fiscal year end?", "date", "2026-06-30", "fiscal year ended"),
        ("report.md", "Who is the company's auditor?", "text", "Hale & Dorn LLP", "/s/"),
        ("report.md", "Headcount", "number", "4200", "4,200"),
        ("report.md", "Net income", "money", "$80,000,000", "Net income"),
        ("report.md", "Cost of revenue", "money", "$300,000,000", "Cost of revenue"),
        ("report.md", "Did the company pay a dividend?", "yes_no", "no", "never paid"),
        ("mail.eml", "Who sent it?", "text", "Ann Lee", "Ann Lee"),
    ],
)
def test_a_value_comes_from_its_usual_place(cell, name, question, type, value, quoted):
    found = cell(name, question, type)
    assert (found.value, found.verdict, found.unsure) == (value, "supported", False)
    assert quoted in found.quote.text


def test_a_rival_label_makes_a_cell_unsure(cell):
    total, due = cell("studio.md", "Total", "money"), cell("studio.md", "Amount due", "money")
    assert (total.value, total.unsure, due.value, due.unsure) == ("$4,730.53", True, "$3,730.53", True)
    assert "$3,730.53" in total.reason


def test_a_measure_comes_with_its_working(cell):
    margin = cell("report.md", "Operating margin", "number")
    assert (margin.value, margin.unsure) == ("20%", False)
    assert "÷ $500 million" in margin.reason


def test_a_labels_value_is_one_of_the_choices(cell):
    assert cell("aufzug.txt", "Currency", "choice", choices=["USD", "EUR"]).value == "EUR"


@pytest.mark.parametrize(
    ("name", "question", "type"),
    [
        ("studio.md", "Customer number", "text"),
        ("aufzug.txt", "Purchase order", "text"),
        ("report.md", "How many employees are in Ireland?", "number"),
        ("claims.csv", "Customer", "text"),
    ],
)
def test_something_like_it_does_not_pass_for_the_value(cell, name, question, type):
    found = cell(name, question, type)
    assert found.value is None or found.unsure, found.quote


def test_cells_are_not_sure_of_what_only_a_model_could_tell(cell, encoders, monkeypatch):
    get = encoders.get
    off = ("reader", "reranker", "checker")
    monkeypatch.setattr(encoders, "get", lambda role, **how: None if role in off else get(role, **how))
    assert cell("aufzug.txt", "Tax", "money").value == "EUR 237.50"
    for question, type in (
        ("Employees", "number"),
        ("Dividend", "yes_no"),
        ("What is the subsidiary?", "text"),
    ):
        found = cell("report.md", question, type)
        assert found.value is None or found.unsure


def test_a_value_is_unsure_if_its_sentence_has_no_word_of_the_question(cell, monkeypatch):
    monkeypatch.setattr(answers, "SURE_MARGIN", -100)
    monkeypatch.setattr(answers.quotes, "answer", first_quote)
    assert cell("talk.txt", "What is the alert level?").unsure
    assert not cell("talk.txt", "What kind of warning signs do scientists watch?").unsure


def first_quote(asked):
    (quote,) = (x for x in answers.quotes.quotes_in(asked.hits[0]) if "free" in x.text)
    return asked.answered([quote], "free")
