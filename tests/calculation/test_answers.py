"""A calculation in a stored answer, made through the loop."""

import re

import pytest

from rag.chat.redaction import ALL_REMOVED
from rag.chat.transcript import transcript
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.calculation.support import calculating
from tests.support.asking import ask

QUESTION = "What do the rent and the service charge come to?"


@pytest.fixture
def settings(tmp_path, wire):
    return Settings(data_dir=tmp_path / "data", **wire.settings("openai"))


@pytest.fixture
async def done(services, add, wire):
    add("rent.md", "The monthly rent is €2,400.")
    add("service.md", "The monthly service charge is €315.")
    wire.default = calculating("€2,400 [1] + €315 [1]", "Monthly cost", "They come to €2,715 a month")
    return await ask(services, QUESTION)


async def test_the_answer_carries_its_operands_and_reads_as_text(services, done):
    *operands, result = done.sources
    assert [(each.verdict, each.citations) for each in done.sentences] == [("supported", [result.n])]
    assert {each.document for each in operands} == {"rent.md", "service.md"} and done.value == "€2,715"
    assert re.search(
        r"Monthly cost: €2,400 \[\d\] \+ €315 \[\d\] = €2,715", transcript(done).replace("\\", "")
    )
    assert "Formula: €2,400" in services.conversations.export_markdown(LOCAL_USER, done.conversation_id)


@pytest.mark.parametrize("name", ["rent.md", "service.md"])
async def test_deleting_any_operands_document_removes_it(services, done, name):
    document = next(each.document_id for each in done.sources if each.document == name)
    services.forgetting.remove_document(LOCAL_USER, document, forget_quotes=True)
    stored = services.conversations.messages(LOCAL_USER, done.conversation_id)[-1].answer
    assert stored.notice == ALL_REMOVED and "2,715" not in stored.model_dump_json()


async def test_figures_from_the_question_alone_are_calculated_but_not_confirmed(services, add, wire):
    add("rent.md", "The monthly rent is €2,400. Notice must be given in writing.")
    wire.default = calculating("90 days before 30 June 2027", "", "Give notice by 1 April 2027")
    done = await ask(services, "When must notice be given, if it is 90 days before 30 June 2027?")
    assert done.sentences[0].verdict == "unchecked" and done.sources[0].document_id == ""
    assert services.forgetting.leftovers(LOCAL_USER).answers == 0
