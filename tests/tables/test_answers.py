from functools import partial

import pytest

from rag.settings import Settings
from rag.types import LOCAL_USER, Turn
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


TRIPS = "Date,Driver,Purpose,Cost,Status\n" + "".join(
    f"2024-{1 + n % 12:02}-{1 + n % 27:02},{['Ines Roca', 'Tom Vale', 'Uma Nair'][n % 3]},"
    f"{['Fuel', 'Tolls'][n % 2]},10,{'Late' if n % 10 == 0 else 'Settled'}\n"
    for n in range(240)
)
MAIL = "From: Ines Roca <ines@example.org>\nTo: b@example.org\nSubject: Van\n\nThe van costs 21,000 euros.\n"


@pytest.fixture
def mixed(add):
    for name, text in {"trips.csv": TRIPS, "van.eml": MAIL, "lease.txt": LEASE}.items():
        add(name, text)


async def test_a_loosely_worded_total_among_texts_is_computed(mixed, answer):
    for question, figure in {
        "what does it all come to?": "**2,400**",
        "what did we spend on tolls": "**1,200**",
        "How much did Ines spend altogether?": "**800**",
        "fuel costs from march to may": "**400**",
        "How many trips are late, and what do they add up to?": "**24** (240)",
    }.items():
        assert figure in (await answer(question)).answer, question
    for question in ("What is the total rent?", "How much does the new van cost?"):
        assert (await answer(question)).route == "search"


async def test_a_follow_up_keeps_its_rows_past_thanks(mixed, answer):
    first = await answer("How many trips were for fuel?")
    assert (await answer("great, cheers", conversation_id=first.conversation_id)).route == "chat"
    said = ["How many trips were for fuel?", first.answer, "great, cheers", "You're welcome."]
    own = [Turn(role=("user", "assistant")[n % 2], content=text) for n, text in enumerate(said)]
    for earlier in ({"history": own}, {"conversation_id": first.conversation_id}):
        assert "**40**" in (await answer("how many of those were Uma's?", **earlier)).answer
    assert (
        await answer("And who signed the lease?", conversation_id=first.conversation_id)
    ).route == "search"


async def test_a_model_is_never_given_some_rows_to_add_up(mixed, answer, wire):  # noqa: F811
    question = "how much money has been burnt on filling up the vans so far?"
    wire.reply("SELECT sum(cost) FROM trips WHERE purpose = 'Fuel'")
    assert "**1,200**" in (await answer(question, provider="ollama")).answer
    assert "without a language model" in (await answer("add up whatever went on fuel lately")).answer

    wire.reply("NONE")
    searched = await answer(question, provider="ollama")
    assert "the texts were searched" in searched.notice
    assert "Settled" not in str(wire.requests[2:])


async def test_a_total_may_follow_a_search_of_the_sheet(mixed, answer, wire):  # noqa: F811
    first = await answer("Tolls of Uma Nair", route="search")
    wire.reply("SELECT sum(cost) FROM trips WHERE purpose = 'Tolls' AND driver = 'Uma Nair'")
    total = await answer("and the total?", conversation_id=first.conversation_id, provider="ollama")
    assert total.route == "table" and "**400**" in total.answer


async def test_a_bare_total_is_not_that_of_all_the_rows(mixed, answer):
    rent = await answer("What is the rent?")
    assert (await answer("and the total?", conversation_id=rent.conversation_id)).route == "search"
    listed = await answer("show me the trips of Ines")
    assert "**800**" in (await answer("and the total?", conversation_id=listed.conversation_id)).answer
    vague = await answer("add up whatever went on fuel lately")
    assert "2,400" not in (await answer("and the total cost?", conversation_id=vague.conversation_id)).answer
