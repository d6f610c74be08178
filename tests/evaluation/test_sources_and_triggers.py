import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rag.errors import InvalidInput, NotFound, ProviderError
from rag.evaluation import service
from rag.evaluation.saved import webhook_host, webhook_payload
from rag.evaluation.types import Configuration, RunPlan
from rag.types import LOCAL_USER as USER
from rag.types import Question, User
from tests.support.evaluating import CASES, FEE, MOORING, ended
from tests.support.waiting import eventually
from tests.support.wire import Failure, Reply
from ui.api import evaluations as routes
from ui.web.panels.evaluate import DecidingActions, PlanningActions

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
    evaluations.marks.mark(USER, fee.conversation_id, fee.message_id, True)
    evaluations.marks.mark(USER, hives.conversation_id, hives.message_id, False)
    assert [mark.right for mark in evaluations.marks.of(USER, hives.conversation_id)] == [False]
    assert len(evaluations.marks.cases(USER)) == 1

    evaluations.marks.mark(USER, hives.conversation_id, hives.message_id, False, "Weekly")
    right, corrected = evaluations.marks.cases(USER)
    assert (right.evidence[0].file, corrected.answers) == ("mooring.md", ["Weekly"])
    assert right.answers == [fee.value] == ["$12 a night"]
    services.library.remove(USER, stocked[0].id)
    services.conversations.delete(USER, hives.conversation_id)
    assert evaluations.marks.cases(USER) == []


async def test_drafts_are_model_labelled_and_must_be_in_their_passage(stocked, wire, evaluations):
    wire.default = "**Question:** What is the nightly fee?\n**Answer:** $12"
    (case,) = await evaluations.drafts.wait(USER, (await evaluations.drafts.start(USER, count=2)).id)
    assert (case.question, case.origin, case.evidence[0].text) == (
        "What is the nightly fee?",
        "model-labelled",
        FEE,
    )
    with pytest.raises(InvalidInput, match="language model"):
        await evaluations.drafts.start(USER, provider="quotes")


def draft_one(wire, then):
    def reply(request):
        wire.default = then
        if FEE in request["messages"][-1]["content"]:
            return "Question: What does a mooring cost?\nAnswer: $12"
        return "Question: How often are the hives inspected?\nAnswer: every ninth day"

    wire.default = reply


async def test_drafting_shows_progress_and_keeps_its_questions_when_stopped(
    services, stocked, wire, evaluations
):
    drafts = evaluations.drafts
    draft_one(wire, then=Reply("Question: How", ending="hang"))
    draft = await drafts.start(USER, count=2)
    eventually(lambda: len(wire.requests) == 2)
    now = drafts.get(USER, draft.id)
    assert (now.status, now.activity, now.drafted, now.questions) == ("running", "Question 2 of 2", 1, [])
    with pytest.raises(NotFound):
        drafts.stop(User("another"), draft.id)

    stopped = drafts.stop(USER, draft.id)
    assert (stopped.status, [case.id for case in stopped.questions]) == ("interrupted", ["draft-1"])
    assert wire.disconnected.wait(30)
    for document in stocked:
        services.library.remove(USER, document.id)
    assert drafts.get(USER, draft.id).questions == []


async def test_drafting_fails_only_if_it_has_no_question(stocked, wire, evaluations):
    drafts = evaluations.drafts
    draft_one(wire, then=Failure(400, None))
    draft = await drafts.start(USER, count=2)
    assert len(await drafts.wait(USER, draft.id)) == 1
    assert drafts.get(USER, draft.id).error

    wire.default = "I would rather not."
    with pytest.raises(ProviderError, match="Choose a larger model"):
        await drafts.wait(USER, (await drafts.start(USER, count=2)).id)


async def test_the_saved_list_says_who_gets_the_text(services, stocked, evaluations):
    async def shown(*providers):
        configurations = [Configuration(provider=each) for each in providers]
        evaluations.saved.save(USER, RunPlan(name="Nightly", questions=CASES, configurations=configurations))
        return (await DecidingActions(services).show_saved(USER))["html"]

    assert "stays on this computer" in await shown("quotes")
    html = await shown("quotes", "groq", "groq")
    assert (html.count("The text is sent to"), "stays on" in html) == (1, False)


async def test_a_saved_evaluation_follows_its_collection_and_posts(
    stocked, add, evaluations, hook, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(service, "WATCH_SECONDS", 0.05)
    plan = RunPlan(name="<!channel>", questions=CASES, configurations=[Configuration(provider="quotes")])
    saved = evaluations.saved.save(USER, plan, on_change=True)
    shown = evaluations.saved.set_webhook(USER, saved.id, f"http://127.0.0.1:{hook.server_port}/{SECRET}")
    assert shown.webhook == "127.0.0.1"
    evaluations.watch()
    add("mooring.md", MOORING.replace("12", "15"))
    run = ended(evaluations, eventually(lambda: evaluations.runs(USER))[0])
    assert run.figure("correct").value == 0.5
    (post,) = hook.posts
    assert "Correct: 50%" in post["text"] and "<!channel>" not in post["text"]

    hook.status = 404
    ended(evaluations, (await evaluations.saved.rerun(USER, "<!channel>"))[0])
    assert evaluations.saved.all(USER)[0].problem == "The webhook at 127.0.0.1 answered 404."
    assert len(evaluations.runs(USER)) == 2
    assert SECRET not in caplog.text


def test_teams_gets_a_card():
    (attachment,) = webhook_payload("https://example.logic.azure.com/x", "One\nTwo")["attachments"]
    assert [block["text"] for block in attachment["content"]["body"]] == ["One", "Two"]


@pytest.mark.parametrize(
    "address", ["", "file:///hush", "http://example.com/hush", "https://a:hush@example.com"]
)
def test_a_bad_address_is_refused_and_not_repeated(address):
    with pytest.raises(InvalidInput) as refusal:
        webhook_host(address)
    assert "hush" not in refusal.value.message


def test_saving_on_one_collection_spares_what_another_has_under_that_name(services, evaluations, add):
    for collection in ("Quay", "Pier"):
        add("mooring.md", MOORING, collection)
    for collection in ("Quay", "Pier", "Pier"):
        plan = {"questions": CASES[:1], "collection": collection}
        PlanningActions(services).save_evaluation(USER, RunPlan(name="Marked answers", **plan), False)
        routes.save(services, USER, routes.Saving(**plan))
    assert {each.name: each.collection for each in evaluations.saved.all(USER)} == {
        "Evaluation": "Quay",
        "Evaluation (2)": "Pier",
        "Marked answers": "Quay",
        "Marked answers (2)": "Pier",
    }
