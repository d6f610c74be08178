import io
import json
import signal
import sys
from typing import get_args

import pytest

from rag.services import Services
from rag.types import LOCAL_USER, About, Route, SearchMode, Wait
from tests.support.evaluating import ended
from tests.support.waiting import eventually
from tests.support.wire import Reply
from ui.cli import options


@pytest.fixture
def questions(tmp_path):
    file = tmp_path / "questions.csv"
    file.write_text(
        "id,question,answer,file\n"
        "fee,What does a mooring cost?,$12,boats/mooring.md\n"
        "hives,How often are the hives inspected?,every ninth day,bees.txt\n"
    )
    return file


def test_run_compare_and_promote(app, rag, wire, notes, questions, tmp_path):
    wire.default = "A mooring costs $12 a night [1]."
    providers = "--provider", "quotes", "--provider", "groq:wire-model"
    ran = rag("eval", "run", questions, "--docs", notes, *providers, "--fail-under", "0.9")
    assert ran.code == 1
    assert ran.err.splitlines()[-1] == "rag: groq wire-model: correct is 0.500, which is under 0.9."
    assert "unknown" in ran.out and "may be noise" in ran.out and "hives: How often" in ran.out
    assert rag("docs", "--json").json() == {"documents": []}

    groq, quotes = (run["id"][:8] for run in rag("eval", "list", "--json").json()["runs"])
    assert quotes in rag("eval", "list").out
    assert "put down to generation" in rag("eval", "show", groq).out
    assert "Prompt, user" in rag("eval", "show", groq, "hives").out
    assert "groq:wire-model" in rag("eval", "prices", "--set", "groq:wire-model", "1", "2").out
    assert "unknown" not in rag("eval", "compare").out
    assert rag("eval", "export", quotes, groq, "-o", "report.html").code == 0
    assert "<svg" in (tmp_path / "report.html").read_text("utf-8")

    assert rag("eval", "promote", groq, "--why", "Reads better").out.startswith("Promoted: groq wire-model.")
    assert rag("eval", "rollback", "--why", "Costs money").code == 0
    assert "Promoted (undone)" in rag("eval", "log").out
    assert rag("eval", "delete", groq).code == 0
    assert rag("eval", "show", groq).code == 1


def test_saved_evaluations_drafts_and_modes(stocked, rag, wire, questions, monkeypatch):
    assert rag("eval", "save", "a/b", questions, "--limit", "1").out.startswith("Saved “a/b”: 1 question")
    assert rag("eval", "rerun", "a/b", "--fail-under", "recall@5=1").code == 0
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{wire.url}/hush\n"))
    assert rag("eval", "webhook", "a/b").out.endswith("posts to 127.0.0.1.\n")
    assert "hush" not in rag("eval", "saved", "--json").out
    assert rag("eval", "forget", "a/b").code == 0

    wire.default = "Question: What does a mooring cost?\nAnswer: $12"
    assert "model-labelled" in rag("eval", "make", "--provider", "ollama", "-o", "made.jsonl").err
    assert "Model-labelled" in rag("eval", "run", "made.jsonl").out
    assert "exists already" in rag("eval", "make", "-o", "made.jsonl").err

    answer = rag("ask", "What does a mooring cost?", "--mode", "naive", "--route", "search", "--json").json()
    assert answer["trace"]["mode"] == "naive"
    assert answer["coverage"] in rag("ask", "What does a mooring cost?").out
    assert "mooring" in rag("search", "mooring", "--mode", "global").out

    questions.write_text("question\nOne?\nTwo?,extra\n")
    assert "questions.csv, line 3" in rag("eval", "run", questions).err


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX signal")
def test_ctrl_c_keeps_the_questions_drafted_so_far(stocked, spawn, wire, tmp_path):
    def reply(request):
        wire.default = Reply("Question: What", ending="hang")
        passage = json.loads(request["messages"][-1]["content"])["text"]
        return f"Question: How does it end?\nAnswer: {' '.join(passage.split()[-2:])}"

    wire.default, made = reply, tmp_path / "made.jsonl"
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = spawn("eval", "make", "--provider", "ollama", "-o", made, **heed)
    eventually(lambda: len(wire.requests) == 2)
    process.send_signal(signal.SIGINT)
    assert b"Made 1 question." in process.communicate(timeout=60)[1]
    assert (process.returncode, json.loads(made.read_text())["question"]) == (130, "How does it end?")
    assert wire.disconnected.wait(30)


@pytest.mark.slow
def test_a_killed_run_asks_only_what_it_had_not_stored(spawn, wire, notes, questions, settings, encoders):
    wire.reply("It costs $12 [1].")
    wire.reply("It begins", ending="hang")
    process = spawn("eval", "run", questions, "--docs", notes, "--provider", "ollama")
    eventually(lambda: len(wire.requests) == 2)
    process.kill()
    process.wait()
    with Services(settings, encoders) as services:
        (run,) = services.evaluations.runs(LOCAL_USER)
        assert (run.status, run.finished) == ("interrupted", 1)
        run = ended(services.evaluations, services.evaluations.resume(LOCAL_USER, run.id))
        assert (run.status, run.error, len(wire.requests)) == ("done", None, run.questions + 1)


@pytest.mark.parametrize(
    "arguments",
    [
        ["run"],
        ["run", "q.jsonl", "--fail-under", "80"],
        ["run", "q.jsonl", "--fail-under", "cost=0.1"],
        ["run", "q.jsonl", "--provider", "nobody"],
        ["promote", "abc"],
    ],
)
def test_usage_errors(rag, arguments):
    assert rag("eval", *arguments).code == 2


def test_the_choices_are_the_products():
    assert get_args(Wait) == options.WAITS
    assert (get_args(SearchMode), get_args(Route)) == (options.MODES, options.ROUTES)
    assert tuple(About.model_fields) == options.ABOUT_FIELDS
