import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rag.errors import InvalidInput
from rag.evaluation import runner, webhook
from rag.evaluation.shapes import Configuration, Plan
from rag.types import LOCAL_USER as USER
from rag.types import Question
from tests.support.evaluating import CASES, FEE, MOORING, ended
from tests.support.waiting import eventually
from ui.api import evaluations as routes
from ui.web.panels.planning import PlanningActions

SECRET = "T000/B000/hush"


@pytest.fixture
def hook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status = [], 200
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def test_marked_answers_become_questions(services, stocked, evaluations):
    questions = (Question(question=case.question, provider="quotes") for case in CASES)
    fee, hives = [[event async for event in services.chat.stream(USER, each)][-1] for each in questions]
    evaluations.mark(USER, fee.conversation_id, fee.message_id, True)
    evaluations.mark(USER, hives.conversation_id, hives.message_id, False)
    assert [mark.right for mark in evaluations.marks(USER, hives.conversation_id)] == [False]
    assert len(evaluations.marked_questions(USER)) == 1

    evaluations.mark(USER, hives.conversation_id, hives.message_id, False, "Weekly")
    right, corrected = evaluations.marked_questions(USER)
    assert (right.evidence[0].file, corrected.answers) == ("mooring.md", ["Weekly"])
    assert FEE in right.answers[0] and "[1]" not in right.answers[0]
    services.library.remove(USER, stocked[0].id)
    services.conversations.delete(USER, hives.conversation_id)
    assert evaluations.marked_questions(USER) == []


async def test_drafts_are_model_labelled_and_must_be_in_their_passage(stocked, wire, evaluations):
    wire.default = "**Question:** What is the nightly fee?\n**Answer:** $12"
    (case,) = await evaluations.draft_questions(USER, count=2)
    assert (case.question, case.origin, case.evidence[0].text) == (
        "What is the nightly fee?",
        "model-labelled",
        FEE,
    )
    with pytest.raises(InvalidInput, match="language model"):
        await evaluations.draft_questions(USER, provider="quotes")


async def test_a_saved_evaluation_follows_its_collection_and_posts(
    stocked, add, evaluations, hook, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(runner, "WATCH_SECONDS", 0.05)
    plan = Plan(name="<!channel>", questions=CASES, configurations=[Configuration(provider="quotes")])
    saved = evaluations.save(USER, plan, on_change=True)
    shown = evaluations.set_webhook(USER, saved.id, f"http://127.0.0.1:{hook.server_port}/{SECRET}")
    assert shown.webhook == "127.0.0.1"
    evaluations.watch()
    add("mooring.md", MOORING.replace("12", "15"))
    run = ended(evaluations, eventually(lambda: evaluations.runs(USER))[0])
    assert run.figure("correct").value == 0.5
    (post,) = hook.posts
    assert "Correct: 50%" in post["text"] and "<!channel>" not in post["text"]

    hook.status = 404
    ended(evaluations, (await evaluations.rerun(USER, "<!channel>"))[0])
    assert evaluations.saved(USER)[0].problem == "The webhook at 127.0.0.1 answered 404."
    assert len(evaluations.runs(USER)) == 2
    assert SECRET not in caplog.text


def test_teams_gets_a_card():
    (attachment,) = webhook.payload("https://example.logic.azure.com/x", "One\nTwo")["attachments"]
    assert [block["text"] for block in attachment["content"]["body"]] == ["One", "Two"]


@pytest.mark.parametrize(
    "address", ["", "file:///hush", "http://example.com/hush", "https://a:hush@example.com"]
)
def test_a_bad_address_is_refused_and_not_repeated(address):
    with pytest.raises(InvalidInput) as refusal:
        webhook.host(address)
    assert "hush" not in refusal.value.message


def test_saving_on_one_collection_spares_what_another_has_under_that_name(services, evaluations, add):
    for collection in ("Quay", "Pier"):
        add("mooring.md", MOORING, collection)
    for collection in ("Quay", "Pier", "Pier"):
        plan = {"questions": CASES[:1], "collection": collection}
        PlanningActions(services).save_evaluation(USER, Plan(name="Marked answers", **plan), False)
        routes.save(services, USER, routes.Saving(**plan))
    assert {each.name: each.collection for each in evaluations.saved(USER)} == {
        "Evaluation": "Quay",
        "Evaluation (2)": "Pier",
        "Marked answers": "Quay",
        "Marked answers (2)": "Pier",
    }
