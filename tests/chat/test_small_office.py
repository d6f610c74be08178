"""A few short files of different kinds: none answers for another, and no cell for its neighbour."""

import io

import pptx
import pytest

from rag.reading.formats import read_file
from rag.reading.tables.model import tables_of
from tests.support.asking import ask

ACCOUNTS = """# Tarn Bikes Accounts 2023

## Review

Tarn Bikes builds cargo bicycles in Hull. Demand rose after a city subsidy began.
The company employed 38 people at year end (2022: 31). Its auditor is Vane and Lowe.

## Income statement

In thousands of euros.

| | 2023 | 2022 |
|---|---|---|
| Revenue | 6,300 | 5,100 |
| Cost of sales | (4,000) | (3,400) |
| Gross profit | 2,300 | 1,700 |
| Wages | (900) | (800) |
| Net profit | 640 | 410 |

## Balance sheet

| | 2023 | 2022 |
|---|---|---|
| Cash | 720 | 330 |
| Bank loans | 150 | 260 |

## Opening hours

The workshop opens at eight and closes at five.
"""
ORDERS = """Order,Customer,Date,Amount
PO-311,Ash Cycles,2024-01-08,1250
PO-312,Elm Post,2024-01-19,430
PO-313,Ash Cycles,2024-02-03,2980
"""
CONTRACT = """# Haulage Agreement

This agreement is made on 2 May 2023 between Tarn Bikes Ltd (the Client) and Rook Ltd (the Supplier).

1.1 The Client shall pay £900 per month.

2.1 This agreement lasts 18 months.

2.2 Either party may terminate on 30 days' written notice.

3.1 This agreement is governed by the law of Wales.
"""


@pytest.fixture
def office(services, add):
    add("accounts.md", ACCOUNTS)
    add("orders.csv", ORDERS)

    async def answer(question):
        done = await ask(services, question, provider="quotes")
        return done.answer if done.outcome == "answered" else done.outcome

    return answer


async def test_a_sheet_takes_only_what_is_in_it(office):
    assert "**31**" in await office("How many employees did we have in 2022?")
    assert await office("How many vans did we have in 2022?") == "not_found"
    assert "**330**" in await office("how much cash did we have in 2022")
    assert "**3**" in await office("How many purchases were there in 2024?")


async def test_an_absent_cell_gets_no_neighbour(office):
    for question in (
        "When is PO-312 due?",
        "What is the delivery date of PO-312?",
        "What is the VAT amount of PO-312?",
        "What was operating profit in 2023?",
    ):
        assert await office(question) == "not_found", question
    assert "2024-01-19" in await office("What is the date of PO-312?")
    assert "2,300 thousand" in await office("What was gross profit in 2023?")


async def test_a_short_statement_or_a_heading_is_shown_whole(office):
    for question in ("Show the balance sheet", "Show me the statement of financial position"):
        answer = await office(question)
        assert "| Cash | 720 | 330 |" in answer and "260" in answer and "Hull" not in answer
    assert "closes at five" in await office("Show the opening hours")


async def test_a_summary_has_the_main_rows_and_a_contracts_term(office, add):
    answer = await office("Summarise the accounts")
    assert "a set of accounts" in answer and "6,300" in answer and "640" in answer and "Wages" not in answer
    assert "640" in await office("Key points of the income statement section")
    add("haulage.md", CONTRACT)
    assert "#### Term\n\n- 2.1 This agreement lasts 18 months" in await office("Summarise haulage.md")


async def test_a_deck_is_summarised_slide_by_slide(services, add):
    deck, data = pptx.Presentation(), io.BytesIO()
    for title, text in [("Depot", "A plan"), ("Risks", "Flooding\nLate permits"), ("Cost", "Roof: £9,000")]:
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, text
    deck.save(data)
    add("depot.pptx", data.getvalue())
    opening, risks, cost = (await ask(services, "Summarise the slides", provider="quotes")).answer.split(
        "#### "
    )
    assert "a slide deck" in opening and cost.startswith("Cost") and "£9,000" in cost
    assert risks.startswith("Risks") and "- Flooding" in risks and "- Late permits" in risks


@pytest.mark.parametrize(
    ("line", "scale"),
    [
        ("In thousands of pounds.", "thousand"),
        ("Stated in millions of US dollars, except per share.", "million"),
        ("The figures are in thousands.", "thousand"),
        ("It is sold in millions of homes.", ""),
        ("In thousands of homes, it is the only heating.", ""),
    ],
)
def test_a_line_above_a_table_gives_its_unit_despite_a_full_stop(tmp_path, line, scale):
    path = tmp_path / "sales.md"
    path.write_text(f"{line}\n\n| | 2023 | 2022 |\n|---|---|---|\n| Sales | 12 | 9 |\n| Costs | 7 | 5 |\n")
    [table] = tables_of(read_file(path, path.name, lambda _: None))
    assert table.scale == scale
