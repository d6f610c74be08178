"""A document that only the research came across leaves the stored answer as well."""

import pytest

from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.asking import ask
from tests.support.texts import BRIDGE, LEASE

RENT = "What is the monthly rent in lease.md?"
RIGHT = "The monthly rent is 2,400 euros. [1]"


@pytest.fixture
def settings(tmp_path, wire):
    wire.default = RIGHT
    return Settings(data_dir=tmp_path / "data", **wire.settings("openai"))


def after_forgetting(services, document, answer):
    services.forgetting.remove_document(LOCAL_USER, document.id, forget_quotes=True)
    return services.conversations.messages(LOCAL_USER, answer.conversation_id)[-1].answer


@pytest.mark.parametrize(
    "call",
    [
        ("read", {"document": "zebra.md"}),
        ("find", {"words": "nowhere", "document": "zebra.md"}),
        ("list", {}),
    ],
    ids=lambda call: call[0],
)
async def test_steps_go_with_a_document_that_was_read_named_or_listed(services, add, wire, call):
    add("lease.md", LEASE)
    zebra = add("zebra.md", BRIDGE)
    wire.reply(calls=[call])
    wire.reply(calls=[("search", {"query": "Tarn"})])
    answer = await ask(services, RENT)
    assert len(answer.steps) == 2 and [source.document for source in answer.sources] == ["lease.md"]
    stored = after_forgetting(services, zebra, answer)
    assert (stored.answer, stored.steps) == (RIGHT, [])
    assert "zebra" not in stored.model_dump_json() and "Tarn" not in stored.model_dump_json()


async def test_steps_stay_when_another_document_goes(services, add, wire):
    add("lease.md", LEASE)
    zebra = add("zebra.md", BRIDGE)
    wire.reply(calls=[("read", {"document": "lease.md"})])
    answer = await ask(services, RENT)
    assert after_forgetting(services, zebra, answer).steps == answer.steps != []


async def test_a_value_goes_with_either_sheet_of_a_join(services, add, wire):
    add("sales.csv", "Region,Amount\nNorth,10\nSouth,20\n")
    rates = add("zebra.csv", "Region,Rate\nNorth,7\nSouth,33\n")
    sql = "SELECT sum(Amount * Rate) AS due FROM sales JOIN zebra USING (Region)"
    wire.reply(calls=[("query_table", {"sql": sql})])
    wire.reply("It comes to 730 [1].")
    answer = await ask(services, "What is the total amount?")
    assert answer.value == "730"
    stored = after_forgetting(services, rates, answer)
    assert (stored.value, stored.steps, stored.table) == (None, [], None)
    assert "730" not in stored.answer and "zebra" not in stored.model_dump_json()
