"""The example programs, and the chat engine as LlamaIndex sees it."""

import ast
import asyncio
import subprocess
import sys
import threading

import pytest
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.chat_engine.types import BaseChatEngine

import rag
from tests.support.server import ROOT, clean_environment
from tests.support.waiting import eventually
from tests.support.wire import WireServer

EXAMPLES = ROOT / "examples"
QUESTION = "How much does membership cost?"
REPLY = "Membership costs $24 a year. [1]"


@pytest.fixture
def wire():
    with WireServer(REPLY) as server:
        yield server


@pytest.fixture
def run(tmp_path, wire):
    def run(name, provider):
        variables = wire.environment(provider) | {"PYTHONPATH": str(ROOT)}
        environment = clean_environment(tmp_path / "own", variables)
        command = [sys.executable, EXAMPLES / name]
        ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        assert not (tmp_path / "own").exists(), "an example must leave the user's library alone"
        return ran.stdout

    return run


def test_simple(run):
    printed = run("simple_rag.py", "quotes")
    assert "Membership costs $24 a year." in printed
    assert "] tool-library.md" in printed


def test_streaming(run, wire):
    wire.reply("It is closed for the whole of February [1].")
    streamed, final = run("streaming_rag.py", "compatible").split("Final (answered): ")
    assert "whole of February" in streamed and "whole of February" in final
    assert "[1] opening-hours.txt" in final


def test_ingestion_pipeline(run):
    printed = run("ingestion_pipeline.py", "quotes")
    assert "Membership costs [price] a year." in printed and "$" not in printed


def test_multi_turn(run, wire):
    assert "Reopened, with 4 messages." in run("multi_turn_rag.py", "compatible")
    assert len(wire.requests) == 3
    assert "For how long may I borrow a ladder?" in str(wire.requests[-1]["messages"])


def test_the_gradio_example_is_short():
    assert len((EXAMPLES / "gradio_chat.py").read_text().splitlines()) < 50


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_uses_only_the_public_api(example):
    imports = [node for node in ast.walk(ast.parse(example.read_text())) if isinstance(node, ast.ImportFrom)]
    (ours,) = (node for node in imports if node.module.partition(".")[0] not in sys.stdlib_module_names)
    assert ours.module == "rag"
    assert {name.name for name in ours.names} <= set(rag.__all__)


@pytest.fixture
def engine(tmp_path, wire):
    with rag.Footnote(rag.Settings(data_dir=tmp_path, **wire.settings("compatible"))) as footnote:
        footnote.ingest(EXAMPLES / "sample")
        yield footnote.chat()


def test_chat_cites_remembers_and_resets(engine, wire):
    assert isinstance(engine, BaseChatEngine)
    response = engine.chat(QUESTION)
    assert response.response == REPLY
    assert [node.metadata["document"] for node in response.source_nodes] == ["tool-library.md"]
    assert [message.content for message in engine.chat_history] == [QUESTION, REPLY]

    engine.reset()
    assert engine.chat_history == []
    engine.chat("When does it open?")
    assert QUESTION not in str(wire.requests[-1]["messages"])


def test_a_given_history_is_used_and_nothing_is_stored(engine, wire):
    history = [
        ChatMessage(role="user", content="Any ladders?"),
        ChatMessage(role="assistant", content="Yes."),
    ]
    engine.chat("What is the deposit?", history)
    assert "Any ladders?" in str(wire.requests[-1]["messages"])
    assert engine.chat_history == []


def test_stream_chat(engine):
    response = engine.stream_chat(QUESTION)
    tokens = list(response.response_gen)
    assert len(tokens) > 1 and "".join(tokens) == response.response == REPLY
    assert "$24" in response.source_nodes[0].text


async def test_the_async_methods(engine):
    assert (await engine.achat(QUESTION)).response == REPLY
    response = await engine.astream_chat("Is that for a year?")
    assert "".join([token async for token in response.async_response_gen()]) == REPLY
    assert len(engine.chat_history) == 4


def test_a_providers_failure_is_raised(engine, wire):
    wire.fail(401, times=2)
    with pytest.raises(rag.FootnoteError, match="COMPATIBLE_API_KEY"):
        engine.chat(QUESTION)
    with pytest.raises(rag.FootnoteError, match="COMPATIBLE_API_KEY"):
        list(engine.stream_chat(QUESTION).response_gen)


def test_the_memory_keeps_its_collection_and_refuses_what_it_cannot_hold(tmp_path, wire):
    said = [ChatMessage(role=role, content=role) for role in ("system", "user", "assistant")]
    with rag.Footnote(rag.Settings(data_dir=tmp_path, **wire.settings("compatible"))) as footnote:
        footnote.ingest(EXAMPLES / "sample", collection="Tools")
        engine = footnote.chat(collection="Tools")
        engine.memory.set(said)
        with pytest.raises(rag.FootnoteError, match="must be the user's"):
            engine.memory.set(said[::-1])
        assert engine.chat_history == said[1:]
        assert footnote.ask(QUESTION, conversation_id=engine.conversation_id).answer == REPLY
        engine.memory.put(said[1])
        with pytest.raises(rag.FootnoteError, match="Put its answer"):
            engine.chat(QUESTION)


async def test_cancelling_achat_stops_the_model(engine, wire):
    wire.reply(["Membership ", threading.Event()])
    asking = asyncio.create_task(engine.achat(QUESTION))
    await asyncio.to_thread(eventually, lambda: wire.requests)
    asking.cancel()
    assert await asyncio.to_thread(wire.disconnected.wait, 10)
