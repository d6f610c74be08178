"""Tables in the chat. A scripted model fills the cells, so these are about what is made of them."""

import asyncio
import io
import json
import re
import threading

import pytest
from fastapi.testclient import TestClient

from rag import events
from rag.chat.tabulating import answering
from rag.chat.tabulating.places import lies_in, places_in
from rag.chat.tabulating.reading import new_table
from rag.grids import model_reading
from rag.grounding.tally import tally
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Question
from tests.support.asking import ask, events_of
from tests.support.waiting import settled
from tests.support.wire import WireServer
from ui.api.app import create_api

# By a word of the question: the value, and its sentence.
FACTS = {
    "alder.txt": {
        "law": ("Delaware", "This agreement is governed by the laws of Delaware."),
        "arbitrat": ("yes", "Any dispute shall be settled by arbitration in Zurich."),
        "where": ("Zurich", "Any dispute shall be settled by arbitration in Zurich."),
        "expir": ("2031-03-31", "This agreement expires on 31 March 2031."),
        "notice": ("six months", "Either party may terminate on six months' notice."),
        "cap": ("$250,000", "Liability is capped at $250,000."),
        "rate": ("1.5%", "Late sums bear interest at 1.5% monthly."),
    },
    "birch.txt": {
        "law": ("Ontario", "This agreement is governed by the laws of Ontario."),
        "where": ("Toronto", "Any dispute shall be heard by the courts of Toronto."),
        "expir": ("2029-06-30", "This agreement expires on 30 June 2029."),
        "notice": ("ninety (90) days", "Either party may terminate on ninety (90) days' notice."),
        "cap": ("EUR 3 million", "Liability is capped at EUR 3 million."),
        "rate": ("8%", "Late sums bear interest at 8% per annum."),
    },
    "cedar.txt": {
        "law": ("Ruritania", "This agreement is governed by the laws of Ruritania."),
        "cap": ("$90,000", "Liability is capped at $90,000."),
    },
    "dogwood.txt": {},
}
SMALL, CAPABLE, NONE = ({"provider": each} for each in ("ollama", "openai", "quotes"))


def cells(request):
    prompt = request["messages"][-1]["content"]
    facts = next(own for name, own in FACTS.items() if f"{name[:-4].title()} Ltd" in prompt)
    row = {}
    for key, question in re.findall(r"^(q\d+)\. (.*)", prompt, re.MULTILINE):
        word = "where" if "Where" in question else next((x for x in facts if x in question.lower()), "")
        value, *quotes = facts.get(word, [""])
        row[key] = {
            "quotes": quotes,
            "value": value,
            "doubt": "Is it so?" * (value in ("Ruritania", "$90,000")),
        }
    return json.dumps(row)


@pytest.fixture(scope="module")
def server():
    with WireServer() as opened:
        yield opened


@pytest.fixture
def wire(server, monkeypatch):
    """A small model needs no call to plan. Its second reading is slow, and has tests of its own."""
    monkeypatch.setattr(model_reading.LocalReading, "cell", lambda *_: None)
    monkeypatch.setattr(model_reading, "seconded", lambda context, column, cell, local: cell)
    server.forget()
    server.default = cells
    return server


def fill_library(services, collection=None):
    for name, facts in FACTS.items():
        opening = f"SUPPLY AGREEMENT\n\nThis Agreement is between {name[:-4].title()} Ltd and Oak Homes Inc."
        text = "\n\n".join([opening, *dict.fromkeys(sentence for _, sentence in facts.values())])
        added = services.library.add(LOCAL_USER, name, io.BytesIO(text.encode()), collection)
        settled(services, added.id)


@pytest.fixture(scope="module")
def services(tmp_path_factory, server, encoders):
    providers = server.settings("ollama") | server.settings("openai") | {"llm_provider": "quotes"}
    with Services(Settings(data_dir=tmp_path_factory.mktemp("data"), **providers), encoders) as opened:
        fill_library(opened)
        yield opened


async def talk(services, *turns, **options):
    """Each turn is a question and who answers it. Gives the last answer."""
    known = None
    for question, writer in turns:
        answer = await ask(services, question, conversation_id=known, **writer, **options)
        known = answer.conversation_id
    return answer


def lead(answer):
    return answer.answer.partition("\n")[0]


def names(answer):
    return [row[0].removesuffix(".txt") for row in answer.table.rows]


@pytest.mark.parametrize(
    ("request_", "columns"),
    [
        ("Which of these have an arbitration clause?", {"Arbitration clause": "yes_no"}),
        ("is there a non-compete in any of them?", {"Non-compete": "yes_no"}),
        ("find contracts without a cap on liability", {"Cap on liability": "yes_no"}),
        (
            "check every agreement for a non-solicit or an audit right",
            {"Non-solicit": "yes_no", "Audit right": "yes_no"},
        ),
        ("governing law per contract", {"Governing law": "text"}),
        ("show me all agreements governed by New York law", {"Governing law": "text"}),
        ("when does each one expire?", {"When does the agreement expire": "date"}),
        ("which contract expires first", {"Expiry date": "date"}),
        ("rank the contracts by price", {"Price": "money"}),
        ("For each contract, is there a cap on liability?", {"Is there a cap on liability": "yes_no"}),
        (
            "make a table of parties, start date, term, fee, notice period, non-compete and governing law",
            {"Parties": "text", "Start date": "date", "Term": "text", "Fee": "money", "Notice period": "text"}
            | {"Non-compete": "yes_no", "Governing law": "text"},
        ),
        (
            "Which ones have a liability cap, and what is it?",
            {"Liability cap": "yes_no", "What is the liability cap": "text"},
        ),
        ("Who's the counterparty on each?", {"Who is the counterparty on the agreement": "text"}),
        ("Who's the counterparty on each contract?", {"Who is the counterparty on the agreement": "text"}),
        ("who signed each?", {"Who signed the agreement": "text"}),
        ("What are the differences between these contracts?", {}),
        ("Who are the suppliers, and what is the fee of each?", {}),
        ("Which party pays for shipping?", {}),
        ("What documents must the supplier deliver?", {}),
        ("what do the contracts have in common", {}),
        ("which contract is best for us", {}),
        ("which one is bigger", {}),
        ("what is each of my contracts about? one line apiece", {}),
    ],
)
def test_a_request_becomes_typed_columns(services, request_, columns):
    context = services.tools.context(LOCAL_USER, None)
    plan = new_table(context, request_, services.tools.intents.of(request_), False)
    assert {each.name: each.type for each in (plan.columns if plan else ())} == columns


async def test_a_sentence_answers_and_only_values_are_counted(services, wire):
    heard = await events_of(services, "Which of these have an arbitration clause, and where?", **SMALL)
    done = heard[-1]
    assert lead(done).startswith("1 of 4 has one: alder.txt. Nothing was found in the other 3.")
    assert done.table.rows[0][1:] == [f"Yes: {FACTS['alder.txt']['arbitrat'][1]} [1]", "Zurich [1]"]
    assert done.table.rows[1] == ["birch.txt", "No (not found)", "Not found"]  # its courts are no answer
    assert " of 2 statements" in tally(done.sentences).line
    assert all(each.text in done.answer[each.start : each.end] for each in done.sentences)
    first = next(place for place, each in enumerate(heard) if isinstance(each, events.Token))
    assert any("8 cells: 4 calls" in getattr(each, "message", "") for each in heard[:first])
    given = {x.document for each in heard if isinstance(each, events.Sources) for x in each.sources}
    assert given == FACTS.keys() and {each.document for each in done.sources} == {"alder.txt"}


async def test_follow_ups_judge_only_what_can_be_judged(services, wire):
    table = ("Make a table of the governing law, expiry date and notice period of each contract", SMALL)
    first = await talk(services, table)
    assert first.table.rows[2][1] == "Ruritania (unsure) [3]" and lead(first).endswith(" unsure.")

    async def then(question):
        return await ask(services, question, conversation_id=first.conversation_id, **NONE)

    foreign = await then("which are not under US law?")
    assert lead(foreign).startswith(
        "1 of 4 is not: birch.txt. 1 is. Nothing was found in 1. I cannot tell from the values for 1 of 4"
    )
    assert names(foreign) == ["birch", "cedar", "dogwood"]
    assert lead(await then("which are under American law?")).startswith("1 of 4 is: alder.txt.")
    assert lead(await then("which have a notice period over 100 days?")).startswith("1 of 4 does: alder.txt.")
    assert lead(await then("which expire before 2030?")).startswith("1 of 4 does: birch.txt. 1 does not.")
    assert "earliest in birch.txt, of the 2 that can be compared" in lead(await then("which expires first?"))
    assert names(await then("sort by notice period, longest first")) == ["alder", "birch", "cedar", "dogwood"]
    assert names(await then("sort by date"))[:2] == ["birch", "alder"]
    assert (await then("drop the notice period")).table.columns[1:] == ["Governing law", "Expiry date"]
    assert len(wire.requests) == len(FACTS)
    assert (await then("Which court hears disputes under the Birch agreement?")).route == "search"


async def test_sums_in_a_text_column_are_compared_and_a_riddle_is_no_column(services, wire):
    first = await talk(services, ("List the liability cap in every contract", SMALL))
    assert first.table.grid.columns[0].type == "text"
    assert "$90,000 in 1 (unsure)" in lead(first)

    async def then(question):
        return await ask(services, question, conversation_id=first.conversation_id, **NONE)

    highest = lead(await then("Which is the highest?"))
    assert "unlike currencies" in highest and "$250,000 in alder.txt; EUR 3 million in birch.txt" in highest
    assert "$90,000 in cedar.txt (unsure)" in lead(await then("And the lowest?"))
    for riddle in (
        "Only the big ones",
        "only the nice ones",
        "which are over 3 years?",
        "only the ones before 2030",
    ):
        refused = await then(riddle)
        assert (refused.answer, refused.table) == (answering.UNCLEAR, None)
    assert lead(await then("which are over $500,000?")).startswith(
        "2 of 4 are not (1 unsure). Nothing was found in 1, so a match is not ruled out. I cannot tell"
    )
    assert names(await then("sort them, lowest first")) == ["cedar", "alder", "birch", "dogwood"]
    over = await then("Only the ones over 200,000")
    assert (names(over), over.table.columns[1:]) == (["alder", "birch", "dogwood"], ["Liability cap"])
    assert "unlike currencies" in lead(over) and len(wire.requests) == len(FACTS)
    rates = await ask(services, "add the interest rate", conversation_id=first.conversation_id, **SMALL)
    assert [row.cells[1].value for row in rates.table.grid.rows] == ["1.5% per month", "8% per year", None]
    assert lead(await then("which have a cap of 300k or more?")).startswith("1 of 4 does: birch.txt.")


def test_a_sort_of_contract_is_told_by_title_or_name(services):
    titles = {"a.txt": "OFFICE LEASE", "b.txt": "TENANCY AGREEMENT", "c.txt": "SUPPLY AGREEMENT"}
    for name, title in titles.items():
        text = f"{title}\n\nThis Agreement is between Elm Ltd and Oak Homes Inc. The parties agree to it."
        settled(services, services.library.add(LOCAL_USER, name, io.BytesIO(text.encode()), "Sorts").id)
    context = services.tools.context(LOCAL_USER, "Sorts")
    for said, rows in {
        "Monthly rent and deposit for the two leases": 2,
        "Which leases have a break clause?": 2,
        "Which contracts have a break clause?": 3,
    }.items():
        plan = new_table(context, said, services.tools.intents.of(said), False)
        assert [each.origin.document for each in plan.lines] == list(titles)[:rows]


async def test_a_value_whose_quote_is_invented_is_no_match(services, wire):
    wire.default = json.dumps(
        {"q1": {"quotes": [FACTS["alder.txt"]["law"][1]], "value": "Delaware", "doubt": ""}}
    )
    done = await ask(services, "Which of these are under US law?", **SMALL)
    assert [row.matches for row in done.table.grid.rows] == [True, None, None, None]


async def test_an_added_column_is_all_that_is_asked_and_those_are_the_matches(services, wire):
    done = await talk(services, ("the governing law of each", SMALL), ("add the notice period", SMALL))
    assert done.table.rows[1] == ["birch.txt", "Ontario [2]", "ninety (90) days [2]"]
    assert all("Governing law" not in str(each) for each in wire.requests[len(FACTS) :])
    which = ("Which of these have an arbitration clause?", SMALL)
    assert names(await talk(services, which, ("which of those are under US law?", SMALL))) == ["alder"]


async def test_a_capable_model_words_the_columns_and_judges_the_rows(services, wire):
    column = {"name": "Law", "question": "Which law governs it?", "type": "text", "choices": []}
    rest = {"needs_all": True, "order_by": "", "descending": False, "show_quotes": False, "is_table": True}
    wanted = {"column": "Law", "wanted": "It is the law of a fictional country"}
    wire.reply(json.dumps({"columns": [column], "conditions": [wanted]} | rest))
    verdicts = [{"row": row, "meets": meets} for row, meets in enumerate(["no", "no", "yes", "yes"])]
    wire.default = lambda request: (
        json.dumps({"rows": verdicts}) if "RowV" in str(request) else cells(request)
    )
    done = await ask(services, "Which of these are under a fictional country's law?", **CAPABLE)
    assert lead(done).startswith("1 of 4 is: cedar.txt (unsure). 2 are not. Nothing was found in 1.")
    assert tally(done.sentences).line == "2 of 3 statements confirmed · 1 not checked"
    assert done.table.columns == ["Document", "Law"] and "Ltd" not in str(wire.requests[0])

    wire.reply("Certainly!")
    done = await ask(services, "the governing law of each", **CAPABLE)
    assert done.table.columns[1] == "Governing law" and "in your own words" in done.notice


async def test_stop_keeps_whole_rows_and_the_grid_has_the_rest_to_fill(services, wire):
    gate = threading.Event()
    wire.default = lambda request: cells(request) if "Alder" in str(request) else [gate, cells(request)]
    stream = services.chat.stream(LOCAL_USER, Question(question="the governing law of each", **SMALL))
    known = (await anext(stream)).conversation_id
    while "alder" not in getattr(await anext(stream), "text", ""):
        pass
    await stream.aclose()
    gate.set()
    stopped = services.conversations.messages(LOCAL_USER, known)[-1].answer
    assert (stopped.outcome, names(stopped)) == ("stopped", ["alder"]) and stopped.answer.endswith("[1] |")

    grid = await asyncio.to_thread(services.answer_grids.create, LOCAL_USER, known, stopped.message_id)
    assert [row.cells[0].state for row in grid.rows] == ["filled", "pending", "pending", "pending"]
    cell = grid.rows[0].cells[0]
    assert (cell.value, cell.verdict) == ("Delaware", stopped.sentences[0].verdict)
    assert cell.sources[0].text[cell.quote.start : cell.quote.end] == FACTS["alder.txt"]["law"][1]


async def test_too_much_is_said_and_not_begun(services, wire, monkeypatch):
    monkeypatch.setattr(answering, "MOST_ROWS", 3)
    done = await ask(services, "the governing law of each", **SMALL)
    assert "read none of the 4 documents. 4 cells: 4 calls" in done.answer and not wire.requests
    assert (done.outcome, done.table.rows, len(done.table.grid.rows)) == ("not_found", [], 4)
    client = TestClient(create_api(services), "http://localhost")
    offered, refused = (
        client.post(f"/rag/conversations/{each.conversation_id}/messages/{each.message_id}/grid")
        for each in (done, await ask(services, "Hello"))
    )
    assert (offered.status_code, offered.json()["status"], len(offered.json()["rows"])) == (201, "stopped", 4)
    assert refused.status_code == 404 and "no table" in refused.text and not wire.requests


async def test_forgetting_a_document_takes_its_row_and_leaves_the_others(services, wire):
    fill_library(services, "Other")
    turns = ("the governing law of each", SMALL), ("sort by governing law", NONE)
    known = (await talk(services, *turns, collection="Other")).conversation_id
    for each in services.library.documents(LOCAL_USER, "Other"):
        if each.name in ("birch.txt", "dogwood.txt"):
            services.forgetting.remove_document(LOCAL_USER, each.id, forget_quotes=True)
    transcript = services.conversations.transcript(LOCAL_USER, known)
    assert not re.search("Ontario|birch|dogwood", transcript.model_dump_json(), re.IGNORECASE)
    left = transcript.messages[-1].answer
    grid = await asyncio.to_thread(services.answer_grids.create, LOCAL_USER, known, left.message_id)
    assert {row.document: row.cells[0].value for row in grid.rows} == {
        "alder.txt": "Delaware",
        "cedar.txt": "Ruritania",
    }


@pytest.mark.parametrize(
    ("value", "place", "expected"),
    [
        ("the State of New Mexico", "Mexican", False),
        ("New York, USA", "California", False),
        ("People’s Republic of China", "Asia", True),
        ("England and Wales", "UK", True),
        ("Scotland", "English", False),
        ("Norway", "EU", False),
        ("the United Kingdom", "English", None),
        ("Georgia", "US", None),
        ("State of Georgia", "US", True),
        ("Texas or Alberta", "US", None),
    ],
)
def test_where_a_place_lies(value, place, expected):
    assert lies_in(value, places_in(place)[0]) is expected
