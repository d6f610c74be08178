"""What becomes of somebody's evaluations on a collection that they may no longer read."""

import re

import pytest

from rag.errors import NotFound
from rag.evaluation.types import Configuration, Judge, RunPlan
from rag.ops import doctor
from rag.teams.access import Share
from rag.types import LOCAL_USER
from tests.support.evaluating import CASES, FEE, knowing
from tests.support.teams import hash_cheaply, join
from tests.support.waiting import eventually
from tests.support.wire import Reply
from ui.web.panels.providers import ProviderActions

SHARED = "ada/My documents"
PLAN = RunPlan(questions=CASES, collection=SHARED, configurations=[Configuration(chunk_size=300)])


@pytest.fixture
def share(services):
    return lambda access: services.sharing.set(LOCAL_USER, None, Share(user="ben", access=access))


@pytest.fixture
def ben(services, stocked, share):
    hash_cheaply(services)
    _, ben = (join(services, name)[0] for name in ("ada", "ben"))
    share("read")
    return ben


async def test_a_run_on_its_own_copy_ends_with_the_share(evaluations, wire, ben, share):
    def reaches(status):
        eventually(lambda: evaluations.record(ben, run.id).status == status, 30)
        return evaluations.run(ben, run.id)

    wire.reply(FEE)
    wire.reply("The hives", ending="hang")
    saved, (run,) = evaluations.saved.save(ben, PLAN), await evaluations.start(ben, PLAN)
    eventually(lambda: len(wire.requests) == 2)
    assert FEE in evaluations.results(ben, run.id)[0].answer
    share("none")
    assert "no longer shared" in reaches("interrupted").error
    assert wire.disconnected.wait(30)

    detail = evaluations.detail(ben, run.id, 0)
    assert (detail.answer, detail.retrieved, detail.given, detail.result.correct) == (None, [], [], True)
    assert FEE not in evaluations.export(ben, [run.id], "json").text
    with pytest.raises(NotFound, match="no longer shared with you"):
        evaluations.resume(ben, run.id)
    with pytest.raises(NotFound, match="no longer shared with you"):
        await evaluations.saved.rerun(ben, saved.id)

    wire.default = knowing
    share("read")
    evaluations.resume(ben, run.id)
    assert reaches("done").figure("correct").value == 1


async def test_a_run_ends_with_its_account(services, evaluations, wire, ben):
    wire.default = Reply("A mooring", ending="hang")
    await evaluations.start(ben, PLAN)
    eventually(lambda: wire.requests)
    services.accounts.remove(LOCAL_USER, "ben")
    assert wire.disconnected.wait(30)


async def test_drafting_ends_with_the_share(evaluations, wire, ben, share):
    def unshare(_request):
        share("none")
        return "Question: What does a mooring cost?\nAnswer: $12"

    wire.default = unshare
    with pytest.raises(NotFound, match="no longer shared"):
        await evaluations.drafts.wait(ben, (await evaluations.drafts.start(ben, SHARED, 2)).id)
    assert len(wire.requests) == 1


async def test_the_owner_is_told_who_gets_text_through_a_readers_trigger(services, evaluations, ben, share):
    async def told(collection="My documents"):
        shown = await ProviderActions(services).show_provider(LOCAL_USER, "quotes", None, collection, True)
        return shown["privacy"]

    services.library.create_collection(LOCAL_USER, "Other")
    hosted = {"configurations": [Configuration(provider="groq")] * 2, "judge": Judge(provider="openai")}
    plan = RunPlan(name="Secret plan", questions=CASES, collection=SHARED, **hosted)
    evaluations.saved.save(ben, plan)
    assert "stays on" in await told()

    evaluations.saved.save(ben, plan, on_change=True)
    lines = await told()
    assert [lines.count(f"sends text from them to {name}") for name in ("Groq", "OpenAI")] == [1, 1]
    assert not re.search(r"stays on|Secret|\bben\b|judg", lines)
    assert "stays on" in await told("Other")
    found = {check.name: check for check in (await doctor.examine(services, LOCAL_USER)).checks}
    assert "to Groq" in found["Privacy"].detail and found["Groq"].status != "unused"

    share("none")
    assert "stays on" in await told()
