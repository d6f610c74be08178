from functools import partial

import pytest

from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.asking import ask
from tests.support.scripted import wire  # noqa: F401
from ui.web.panels.source import SourceActions

SALES = (
    "Region,Seller,Revenue\nNorth,Ann,$1000.50\nSouth,Bo,$20.00\nNorth,Cy,$3.00\nSouth,Di,\nTotal,,$1023.50\n"
)
LEASE = "The notice period is 30 days. The total rent is 900 euros a month. The landlord lives in the North."
SHARE = "What percentage of the revenue is from the North?"


@pytest.fixture
def settings(tmp_path, wire):  # noqa: F811
    return Settings(data_dir=tmp_path / "data", **wire.settings("ollama") | {"llm_provider": "quotes"})


@pytest.fixture
def answer(services):
    return partial(ask, services)


async def test_a_total_with_its_source_and_follow_up(services, add, answer):
    add("sales.csv", SALES)
    first = await answer("What is the total revenue in the North?")
    assert (first.route, first.answer) == ("table", "Total Revenue where Region is North: **$1,003.50** [1]")
    assert first.coverage == "Computed over 4 rows of sales.csv (2 matching)."
    assert first.notice == "Left out 1 summary row: “Total”."
    assert first.table.rows == [["1003.50"]]
    pane = SourceActions(services).show_source(LOCAL_USER, first.sources[0], [])["html"]
    assert all(part in pane for part in ("SELECT sum(", "$1,003.50", "Query and result"))

    second = await answer("And in the South?", conversation_id=first.conversation_id)
    assert "**$20.00**" in second.answer
    assert "No “Revenue” to compute with in 1 row." in second.notice
    grouped = await answer("Total revenue by region")
    assert grouped.answer.endswith("| North | $1,003.50 |\n| South | $20.00 |")


async def test_without_a_model_a_hard_question_is_declined_and_a_look_up_is_searched(add, answer):
    add("sales.csv", SALES)
    declined = await answer(SHARE)
    assert (declined.outcome, declined.sources) == ("not_found", [])
    assert "without a language model" in declined.answer
    assert (await answer("Which region is Ann in?")).route == "search"
    assert (await answer("How much money did Ann bring?")).route == "search"


async def test_questions_about_texts_are_left_to_search(add, answer):
    add("lease.txt", LEASE)
    assert "no table" in (await answer("Total rent", route="table")).answer
    add("sales.csv", SALES)
    for question in [
        "What is the total rent?",
        "How many days of notice does the landlord in the North give?",
    ]:
        assert (await answer(question)).route == "search"
    assert (await answer("What is the total revenue?")).route == "table"


async def test_sheets_that_fit_equally_are_each_computed(add, answer):
    add("alder.csv", SALES)
    add("birch.csv", "Region,Seller,Revenue\nWest,Ed,7\nWest,Flo,8\n")
    assert (await answer("Total revenue")).table.rows == [["alder.csv", "1023.50"], ["birch.csv", "15"]]
    assert (await answer("Total revenue in birch")).table.rows == [["15"]]


async def test_deleting_a_document_drops_its_tables(services, add, answer):
    document = add("sales.csv", SALES)
    await answer("Total revenue")
    assert len(services.tools.sheets) == 1
    services.library.remove(LOCAL_USER, document.id)
    assert len(services.tools.sheets) == 0


async def test_a_model_writes_the_query_and_repairs_it_once(add, answer, wire):  # noqa: F811
    add("sales.csv", SALES)
    wire.reply("SELECT sum(income) FROM sales")
    wire.reply(
        "```sql\nSELECT round(100 * sum(revenue) FILTER (region = 'north') / sum(revenue)) AS share\n"
        "FROM sales;\n-- Assumed: all sellers count\n```"
    )
    written = await answer(SHARE, provider="ollama")
    assert written.answer == "Result: **98** [1]"
    assert written.sentences[0].verdict == "unchecked"
    assert "It assumed: all sellers count." in written.notice
    assert "income" in wire.requests[1]["messages"][-1]["content"]

    wire.default = "SELECT 98"
    guessed = await answer(SHARE, provider="ollama")
    assert (guessed.outcome, guessed.table, len(wire.requests)) == ("not_found", None, 4)


async def test_a_sheet_of_prose_is_searched(add, answer):
    leave = "Everyone on a permanent contract gets 25 days of paid leave a year, plus public holidays."
    add("faq.csv", f'Topic,Answer\nHoliday,"{leave}"\nIllness,"{leave.replace("25", "10")}"\n')
    assert (await answer("How many days of leave do I get?")).route == "search"


async def test_too_many_sheets_that_fit_are_asked_about(add, answer):
    for n, tree in enumerate(["ash", "elm", "fir", "oak", "yew", "box", "pine"]):
        add(f"{tree}.csv", f"Region,Seller,Revenue\nWest,Ed,{n}\nWest,Flo,10\n")
    asked = await answer("Total revenue")
    assert "Name or tick the one you mean" in asked.answer
    assert (await answer("In yew", conversation_id=asked.conversation_id)).table.rows == [["14"]]
