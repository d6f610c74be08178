"""Cells from a scripted language model, through the real provider layer and the real checker."""

import asyncio
import io
import json
import re
from dataclasses import replace

import pytest

from rag.errors import ProviderError
from rag.grids.estimating import estimate
from rag.grids.filling import fill
from rag.models.providers.base import PromptMessage
from rag.models.providers.model import count_prompt
from rag.models.providers.prices import Price
from rag.services import Services
from rag.settings import Settings
from rag.tools.base import Progress
from rag.types import LOCAL_USER, Column
from tests.support.waiting import settled
from tests.support.wire import MODEL, WireServer

LAW = "This lease is governed by the laws of the State of Ohio."
SIGNED = "This lease is made on the 3rd day of March, 2026."
DOGS = "The Tenant must not keep dogs in the flat."
CATS = "The Tenant must not keep a cat unless it stays indoors."
NOTICES = "All notices shall be in writing and sent to the addresses above."
MOVED = "From now on the laws of Texas govern this lease."
LEASE = f"""# Lease

{SIGNED} The rent is $2,500 per month. {DOGS} {CATS} {NOTICES} {LAW}

## Accounts (in thousands)

| Line | 2026 |
| --- | --- |
| Repairs | $1,204 |
"""
FILLER = "".join(
    f"Box {n} is kept on shelf {n + 7} of the cellar. " + "\n\n" * (n % 20 == 0) for n in range(260)
)
LONG = f"{LAW}\n\n{FILLER}\n\n{MOVED}"

law = Column(name="Law", question="Which law governs the lease?")
day = Column(name="Date", question="When was the lease made?", type="date")
rent = Column(name="Rent", question="What is the rent?", type="money")
repairs = Column(name="Repairs", question="What did repairs cost?", type="money")
dogs = Column(name="Dogs", question="May the tenant keep dogs?", type="yes_no")
pool = Column(name="Pool", question="Is there a swimming pool?", type="yes_no")
state = Column(name="State", question="Whose law applies?", type="choice", choices=["Ohio", "Texas"])


def said(value="", *quotes, doubt=""):
    return {"quotes": quotes, "value": value, "doubt": doubt}


def row(*replies):
    return json.dumps({f"q{number}": each for number, each in enumerate(replies, start=1)})


def silent(request):
    return row(*[said()] * len(re.findall(r"^q\d+\. ", request["messages"][-1]["content"], re.MULTILINE)))


class Desk:
    def __init__(self, services, wire):
        self.services, self.wire, self.events = services, wire, []
        for name, text in {"lease.md": LEASE, "long.txt": LONG}.items():
            settled(services, services.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id)
        self.base = services.tools.context(LOCAL_USER, None)
        self.records = {record.name: record for record in self.base.scope}

    def context(self, provider="compatible", **changes):
        async def hear(event):
            self.events.append(event)

        model = asyncio.run(self.services.providers.resolve(LOCAL_USER, provider, MODEL))
        return replace(self.base, model=replace(model, **changes), progress=Progress(hear))

    def cells(self, columns, name="lease.md", **model):
        async def run(context):
            return dict([each async for each in fill(context, self.records[name], columns)])

        found = asyncio.run(run(self.context(**{"window": 131_072} | model)))
        return [found[at] for at in range(len(columns))]


@pytest.fixture(scope="module")
def shared(tmp_path_factory, encoders):
    with WireServer(silent) as wire:
        wire.capabilities = {"schema"}
        values = wire.settings("compatible") | {"groq_api_key": "key-0123456789"}
        with Services(Settings(data_dir=tmp_path_factory.mktemp("data"), **values), encoders) as services:
            yield Desk(services, wire)


@pytest.fixture
def desk(shared):
    shared.wire.forget()
    shared.events.clear()
    return shared


def test_one_call_fills_typed_and_checked_cells(desk):
    desk.wire.reply(
        row(
            said("Ohio law", LAW),
            said("March 3, 2026", SIGNED),
            said("USD 2500", "The rent is $2,500 per month."),
            said("USD 1.204 million", "Repairs | $1,204"),
            said("No", DOGS),
            said("no"),
            said("ohio", LAW),
        )
    )
    cells = desk.cells([law, day, rent, repairs, dogs, pool, state])
    values = ["Ohio law", "2026-03-03", "$2,500 per month", "$1,204,000", "no", "no", "Ohio"]
    assert [cell.value for cell in cells] == values
    assert not any(cell.unsure for cell in cells)
    silence = cells.pop(5)
    assert (silence.state, silence.coverage[:23]) == ("not_found", "Read the whole document")
    assert {(cell.state, cell.verdict) for cell in cells} == {("filled", "supported")}
    assert cells[0].sources[0].text[cells[0].quote.start : cells[0].quote.end] == LAW
    [request] = desk.wire.requests
    assert request["response_format"] and request["max_tokens"] > 1024  # the chat's


def test_an_exception_is_no_denial(desk):
    desk.wire.reply(row(said("yes", CATS)))
    [cell] = desk.cells([Column(name="Cats", question="May the tenant keep a cat?", type="yes_no")])
    assert (cell.value, cell.unsure) == ("yes", False)


def test_what_the_quote_does_not_bear_out_is_unsure(desk):
    cases = [
        (law, said("Texas", MOVED), "not in the document"),
        (law, said("Texas"), "no quote"),
        (law, said("Texas", LAW), "does not seem to say"),
        (law, said("Ohio", LAW, MOVED), "One of the model's quotes"),
        (day, said("2026-03-04", SIGNED), "but 2026-03-03"),
        (rent, said("EUR 2,500", "The rent is $2,500 per month."), "but $2,500"),
        (repairs, said("$1,204", "Repairs | $1,204"), "but $1,204,000"),
        (dogs, said("yes", DOGS), "opposite"),
        (pool, said("yes", NOTICES), "something else"),
        (pool, said("yes", "Lease"), "heading"),
        (state, said("Texas", LAW), "Ohio"),
    ]
    desk.wire.reply(row(*(reply for _, reply, _ in cases), said("Ohio", LAW, doubt="It may have changed.")))
    *cells, doubted = desk.cells([*(column for column, _, _ in cases), law])
    for cell, (_, _, reason) in zip(cells, cases, strict=True):
        assert cell.unsure and cell.verdict != "supported" and reason in cell.reason, cell
    assert (doubted.unsure, doubted.reason) == (True, "It may have changed.")


@pytest.mark.parametrize("capabilities", [{"schema"}, set()])
def test_a_bad_column_fails_alone(desk, capabilities):
    reply = row(said("soon", SIGNED), {"value": {}}, {"quote": LAW, "value": "Ohio"})
    desk.wire.reply(f"Here it is:\n```json\n{reply}\n```")
    cells = desk.cells([day, rent, law, pool], capabilities=frozenset(capabilities))
    assert [cell.state for cell in cells] == ["failed", "failed", "filled", "failed"]
    assert "“soon” is not a date" in cells[0].reason
    assert ["response_format" in each for each in desk.wire.requests] == [bool(capabilities)]


def test_a_fault_in_one_cells_check_costs_no_other_cell_and_no_call(desk, monkeypatch):
    def broken(*_):
        raise ValueError(SIGNED)

    monkeypatch.setattr("rag.grids.bearing._of_date", broken)
    desk.wire.reply(row(said("2026-03-03", SIGNED), said("Ohio", LAW)))
    failed, found = desk.cells([day, law])
    assert (failed.state, found.value, len(desk.wire.requests)) == ("failed", "Ohio", 1)
    assert "ValueError" in failed.reason and SIGNED not in failed.reason


def test_what_a_cut_reply_did_not_reach_is_asked_again(desk):
    desk.wire.reply(row(said("Ohio", LAW), said("2026-03-03", SIGNED))[:-30], ending="truncated")
    desk.wire.reply(row(said("2026-03-03", SIGNED)))
    assert [cell.value for cell in desk.cells([law, day])] == ["Ohio", "2026-03-03"]
    assert law.question not in desk.wire.requests[1]["messages"][-1]["content"]


def test_a_server_that_takes_no_schema_is_asked_without_and_other_errors_are_raised(desk):
    desk.wire.fail(400, "response_format is not supported")
    desk.wire.reply(row(said("Ohio", LAW)))
    assert desk.cells([law])[0].value == "Ohio"
    desk.wire.fail(400, "Not today")
    with pytest.raises(ProviderError, match="Not today"):
        desk.cells([law])
    assert ["response_format" in each for each in desk.wire.requests] == [True, False, True]


def test_parts_that_disagree_are_unsure_and_silence_in_all_is_no(desk):
    desk.wire.reply(row(said("Ohio", LAW), said()))
    desk.wire.reply(row(said("Texas", MOVED), said()))
    conflict, silence = desk.cells([law, pool], "long.txt", provider="groq", window=5500)
    assert conflict.unsure and "Texas" in conflict.reason
    assert LAW in conflict.sources[0].text and MOVED in conflict.sources[1].text
    assert (silence.value, len(desk.wire.requests)) == ("no", 2)


def test_silence_in_excerpts_is_not_no(desk):
    desk.wire.reply(row(said("Ohio", LAW), said()))
    found, silence = desk.cells([law, pool], "long.txt", provider="groq", window=3600)
    assert found.verdict == "supported"
    assert (silence.state, silence.value) == ("not_found", None)
    assert re.search(r"likeliest \d+ of \d+ passages", silence.coverage)


def test_a_doubt_without_a_value_shows_what_it_speaks_of(desk):
    doubt = "Texas law is said to govern from now on."
    desk.wire.reply(row(said(doubt=doubt), said("", LAW, doubt=doubt), said("", LAW)))
    searched, quoted, undoubted = desk.cells([pool] * 3, "long.txt")
    assert (searched.state, searched.unsure) == ("not_found", True) and MOVED in searched.sources[0].text
    assert (quoted.quote.text, undoubted.quote) == (LAW, None)


def test_a_request_that_is_too_large_is_made_in_parts(desk):
    desk.wire.fail(413, "Request too large")
    [cell] = desk.cells([pool], "long.txt", provider="groq", window=8000)
    assert cell.value == "no" and len(desk.wire.requests) == 3


def test_a_small_models_answers_need_a_second_reading(desk):
    desk.wire.reply(row(said("Ohio", LAW), said("the flat", DOGS), said()))
    cells = desk.cells([law, law, law], provider="ollama", window=8192)
    assert [cell.unsure for cell in cells] == [False, True, True]
    assert cells[1].verdict != "supported" and LAW in cells[2].sources[0].text


@pytest.mark.parametrize("window", [3600, 5500, 131_072])
def test_the_estimate_agrees_with_what_is_done(desk, window):
    model, columns = {"provider": "groq", "window": window}, [law, pool]
    expected = estimate(desk.context(**model), [(record, columns) for record in desk.records.values()])
    assert not desk.wire.requests and "of a free day's tokens" in expected.summary
    for name in desk.records:
        desk.cells(columns, name, **model)
    prompts = [
        [PromptMessage(x["role"], x["content"]) for x in each["messages"]] for each in desk.wire.requests
    ]
    assert (expected.cells, expected.calls, expected.dollars) == (4, len(prompts), 0)
    assert 0.7 < sum(map(count_prompt, prompts)) / expected.tokens <= 1
    for messages, request in zip(prompts, desk.wire.requests, strict=True):
        assert count_prompt(messages) + request["max_completion_tokens"] < window


def test_the_estimate_knows_prices_and_many_documents(desk):
    work, context = [(desk.records["long.txt"], [law, pool])], desk.context(window=131_072)
    assert estimate(context, work).dollars is None
    desk.services.tools.prices.replace(
        LOCAL_USER, [Price(provider="compatible", model=MODEL, input=2, output=2)]
    )
    one, many = estimate(context, work), estimate(context, work * 500)
    assert one.dollars == pytest.approx(one.tokens * 2e-6, abs=1e-4)
    assert (many.calls, many.tokens) == (500, pytest.approx(500 * one.tokens, rel=0.1))
    alone = estimate(desk.base, work * 500)
    assert (alone.calls, alone.seconds, alone.dollars) == (0, 500, 0)


def test_a_rate_limit_is_waited_for_and_told(desk, monkeypatch):
    monkeypatch.setattr("rag.models.providers.model.sleep", lambda _: asyncio.sleep(0))
    desk.wire.fail(429, retry_after=2)
    desk.wire.reply(row(said("Ohio", LAW)))
    assert desk.cells([law])[0].value == "Ohio"
    assert [each.seconds for each in desk.events if each.stage == "waiting"] == [2, 1]
