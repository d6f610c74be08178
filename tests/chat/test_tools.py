"""Tools called as plain functions, and the engine's memory."""

import pytest
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.memory import BaseMemory

from rag.chat.engine import ChatEngine
from rag.errors import InvalidInput, NotFound
from rag.tools.documents import list_documents, read
from rag.tools.search import search
from rag.tools.summaries.subjects import Portion
from rag.tools.summaries.summarise import summarise
from rag.tools.tables.query import match_tables, query_table
from rag.types import LOCAL_USER, Question

LEASE = "The monthly rent is $2,400.\n\nThe tenant may keep one cat."
FERRY = "The ferry leaves the north pier at nine every morning."


@pytest.fixture
def context(services, add):
    add("lease.txt", LEASE)
    add("ferry.md", FERRY)
    add("sales.csv", "region,revenue\nNorth,10\nSouth,5\nNorth,7\n")
    return lambda *documents: services.tools.context(LOCAL_USER, None, documents or None)


async def test_every_tool_adds_to_one_list_in_which_a_number_never_changes(context):
    shared = context()
    (lease,) = list_documents(shared, "LEASE")
    ferry = search(shared, "When does the ferry leave?", size=1).sources[0]
    first = read(shared, "lease.txt").sources[0]
    assert [(ferry.n, ferry.document), (first.n, first.document)] == [(1, "ferry.md"), (2, "lease.txt")]

    summary = await summarise(shared, [Portion(lease)])
    assert {n for sentence in summary.answer.sentences for n in sentence.citations} == {2}
    total = await query_table(shared, match_tables(shared, ["Total revenue"]))
    assert "**22** [3]" in total.answer.text
    assert [(each.n, each.document) for each in shared.evidence] == [
        (1, "ferry.md"),
        (2, "lease.txt"),
        (3, "sales.csv"),
    ]


async def test_a_tool_sees_only_its_scope(context):
    ticked = context("ferry.md")
    assert [each.name for each in list_documents(ticked)] == ["ferry.md"]
    assert {each.document for each in search(ticked, "What is the monthly rent?").sources} == {"ferry.md"}
    assert (await query_table(ticked, match_tables(ticked, ["Total revenue"]))).outcome == "not_found"
    with pytest.raises(NotFound, match=r"lease\.txt"):
        read(ticked, "lease.txt")


def test_the_engines_memory_is_the_stored_conversation(services, add):
    add("lease.txt", LEASE)
    engine = ChatEngine(services.chat, LOCAL_USER, Question(question=""))
    assert isinstance(engine.memory, BaseMemory)
    told = [
        ChatMessage(role="user", content="I rent a flat."),
        ChatMessage(role="assistant", content="Noted."),
    ]
    engine.memory.put_messages(told)
    answer = engine.ask("What is the monthly rent?")

    expected = ["I rent a flat.", "Noted.", "What is the monthly rent?", answer.answer]
    assert [each.content for each in engine.memory.get()] == expected
    assert [
        each.content for each in services.conversations.messages(LOCAL_USER, answer.conversation_id)
    ] == expected
    with pytest.raises(InvalidInput, match="must be the user's"):
        engine.memory.put(told[1])

    engine.reset()
    assert engine.chat_history == []
    assert len(services.conversations.messages(LOCAL_USER, answer.conversation_id)) == 4
