"""The steps of research, and its switch, in the ways in that programs use."""

import json
import logging

import pytest

from rag import Footnote
from rag.chat.engine import ChatEngine
from rag.settings import Settings
from rag.types import LOCAL_USER, Question
from tests.mcp_server.test_tools import connected
from tests.support.texts import LEASE
from tests.support.wire_formats import offered_tools

RENT = "What is the monthly rent?"
RIGHT = "The monthly rent is 2,400 euros."
STEPS = [{"tool": "read", "summary": "Reading lease.md"}]


@pytest.fixture
def settings(tmp_path, wire):
    wire.default = f"{RIGHT} [1]"
    return Settings(data_dir=tmp_path / "data", **wire.settings("openai"))


@pytest.fixture
def one_step(add, wire):
    add("lease.md", LEASE)
    wire.reply("Let me look. It will take a moment.", calls=[("read", {"document": "lease.md"})])


def test_steps_are_streamed_at_any_detail_and_stored(http, one_step):
    lines = http.post("/rag/stream", json={"question": RENT, "detail": "tokens"}).text.splitlines()
    names = [line.removeprefix("event: ") for line in lines if line.startswith("event: ")]
    data = [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]
    at, done = names.index("step"), data[-1]
    assert [data[at]] == done["steps"] == STEPS
    assert "".join(each.get("text", "") for each in data[at:]) == done["answer"] == f"{RIGHT} [1]"
    stored = http.get(f"/rag/conversations/{done['conversation_id']}").json()
    assert stored["messages"][-1]["answer"]["steps"] == STEPS


def test_a_step_stays_text_in_an_export_and_out_of_the_log(http, services, add, wire, caplog):
    add("lease.md", LEASE)
    caplog.set_level(logging.INFO)
    wire.reply(calls=[("find", {"words": "zebra ![x](y) <b>"}), ("read", {"document": "zebra.md"})])
    answer = http.post("/rag/query", json={"question": RENT}).json()
    exported = services.conversations.export_markdown(LOCAL_USER, answer["conversation_id"])
    assert "### Steps\n\n1. Looking for “zebra !\\[x\\](y) \\<b>”" in exported
    assert caplog.records and "zebra" not in caplog.text and "lease.md" not in caplog.text


def test_the_openai_style_reply_has_the_steps_and_nothing_said_before_them(http, one_step, wire):
    asked = {"model": "My documents", "messages": [{"role": "user", "content": RENT}]}
    reply = http.post("/v1/chat/completions", json=asked).json()
    assert reply["choices"][0]["message"]["content"].startswith(f"{RIGHT} [1]\n\n---")
    assert reply["footnote"]["steps"] == STEPS
    http.post("/v1/chat/completions", json=asked | {"research": False}).raise_for_status()
    assert not offered_tools(wire.requests[-1])


async def test_mcp_reports_and_returns_the_steps(http, settings, one_step, wire):
    reported = []

    async def note(progress, total, message):
        reported.append(message)

    async with connected(settings, None) as client:
        result = await client.call_tool("ask", {"question": RENT}, progress_callback=note)
        assert result.structured_content["steps"] == STEPS and "Reading lease.md" in reported
        await client.call_tool("ask", {"question": RENT, "research": False})
    assert len(wire.requests) == 3 and not offered_tools(wire.requests[-1])


def test_llamaindex_deltas_set_apart_what_came_before_a_step(services, one_step):
    replies = list(ChatEngine(services.chat, LOCAL_USER, Question(question="")).stream_chat(RENT).chat_stream)
    assert replies[-1].message.content == f"{RIGHT} [1]"
    assert "".join(each.delta for each in replies).endswith(f"\n\n{RIGHT} [1]")


def test_python_has_the_switch(settings, wire, tmp_path):
    (lease := tmp_path / "lease.md").write_text(LEASE)
    with Footnote(settings) as footnote:
        footnote.ingest(lease)
        for research in (None, False):
            footnote.ask(RENT, research=research)
    assert [bool(offered_tools(request)) for request in wire.requests] == [True, False]
