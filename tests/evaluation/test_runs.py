import io
from dataclasses import replace

import pytest

from rag.errors import Conflict, InvalidInput, NotFound
from rag.evaluation.execution import Execution
from rag.evaluation.types import Case, EvidenceLabel, Judge, Price, RunPlan
from rag.library.ingestion import pipeline
from rag.retrieval.search import Search
from rag.services import Services
from rag.types import LOCAL_USER as USER
from rag.types import User
from tests.support.evaluating import BEES, CASES, FEE, MOORING, ended, files_holding, knowing
from tests.support.waiting import eventually
from tests.support.wire import MODEL


async def test_a_wrong_model_is_blamed_and_a_right_one_is_not(services, stocked, wire, evaluations, evaluate):
    wire.default = knowing
    good = await evaluate()
    assert (good.status, good.misses) == ("done", {})
    assert [good.figure(name).value for name in ("correct", "recall@1", "supported", "cost")] == [1, 1, 1, 0]

    again = await evaluate()
    assert (again.versions, again.reused) == (good.versions, {"retrieve": 2, "generate": 2})
    assert len(wire.requests) == 2

    wire.default = "<script>It is $99 on Tuesdays</script> [1]."
    bad = await evaluate(plan={"fresh": True})
    assert (bad.misses, bad.figure("correct").value) == ({"generation": 2}, 0)
    assert bad.versions["retrieve"] == good.versions["retrieve"]
    opened = evaluations.detail(USER, bad.id[:8], 0)
    assert FEE in opened.answer.trace.prompt[-1]["content"]
    assert opened.given[0].id in opened.holding_evidence

    (contrast,) = evaluations.compare(USER, [good.id, bad.id]).contrasts
    assert ([each.after.id for each in contrast.worse], contrast.better) == (["fee", "hives"], [])
    page = evaluations.export(USER, [good.id, bad.id], "html").text
    assert "&lt;script&gt;" in page and "<script" not in page and page.count("<circle") == 4
    assert len(evaluations.export(USER, [good.id, bad.id], "csv").text.splitlines()) == 5
    for format in ("html", "csv", "json"):
        assert "0 of 1 statement confirmed" in evaluations.export(USER, [bad.id], format).text
    assert services.conversations.list(USER) == []
    with pytest.raises(NotFound):
        evaluations.run(User("another"), good.id)


async def test_a_broken_retriever_and_unread_evidence_are_told_apart(
    stocked, evaluations, evaluate, monkeypatch
):
    within = Search.within

    def wrong_document(search, scope, *arguments, **options):
        found = within(search, [each for each in scope if each.name == "bees.txt"], *arguments, **options)
        return replace(found, relevant=True)

    monkeypatch.setattr(Search, "within", wrong_document)
    in_a_picture = EvidenceLabel(file="bees.txt", text="Seventeen frames were taken for honey last August.")
    unread = Case(
        id="frames", question="How many frames were taken?", answers=["17"], evidence=[in_a_picture]
    )
    run = await evaluate([CASES[0], unread])
    assert [result.cause for result in evaluations.results(USER, run.id)] == ["retrieval", "reading"]
    assert run.figure("recall@10").value == 0


async def test_a_providers_failure_is_an_error_and_is_asked_again(stocked, wire, evaluations, evaluate):
    wire.default = knowing
    wire.fail(400)
    run = await evaluate(provider="compatible", model=MODEL)
    assert (run.status, run.errors, run.misses) == ("done", 1, {})
    assert (run.figure("correct").value, run.figure("correct").count) == (1, 1)
    assert (run.figure("cost").value, run.figure("cost").text) == (None, "unknown")

    run = ended(evaluations, evaluations.resume(USER, run.id))
    assert (run.errors, run.figure("correct").count, len(wire.requests)) == (0, 2, 3)
    evaluations.prices.replace(USER, [Price(provider="compatible", model=MODEL, input=1, output=3)])
    run = evaluations.run(USER, run.id)
    tokens = run.figure("prompt_tokens").value + 3 * run.figure("completion_tokens").value
    assert run.figure("cost").value == pytest.approx(tokens / 1e6) != 0


async def test_a_judge_decides_and_refusals_are_counted(stocked, wire, evaluations, evaluate):
    moon = Case(id="moon", question="Who composed the opera Turandot?", answerable=False)
    wire.reply("WRONG")
    wire.reply("Hard to say.")
    run = await evaluate([*CASES, moon], {"judge": Judge(provider="ollama")}, provider="quotes")
    fee, hives, moon = evaluations.results(USER, run.id)
    assert (fee.correct, fee.scores["factuality"], hives.error.type) == (False, 0, "bad_judgement")
    assert (moon.correct, run.figure("right_refusals").value, run.figure("wrong_refusals").value) == (
        True,
        1,
        0,
    )


async def test_a_run_goes_on_after_a_restart(settings, encoders, wire):
    wire.reply(FEE)
    wire.reply("It begins", ending="hang")
    wire.default = knowing
    with Services(settings, encoders) as first:
        texts = {"mooring.md": MOORING, "bees.txt": BEES}
        files = {
            name: first.evaluations.add_file(USER, io.BytesIO(text.encode())) for name, text in texts.items()
        }
        (run,) = await first.evaluations.start(USER, RunPlan(questions=CASES, files=files))
        eventually(lambda: len(wire.requests) == 2)
    with Services(settings, encoders) as second:
        run = second.evaluations.run(USER, run.id)
        assert (run.status, run.finished) == ("interrupted", 1)
        run = ended(second.evaluations, second.evaluations.resume(USER, run.id))
        assert (run.status, run.figure("correct").value, len(wire.requests)) == ("done", 1, 3)
        assert second.library.documents(USER) == []
        second.evaluations.delete(USER, run.id)
        assert files_holding(settings.data_dir, "Quillhaven") == []


async def test_nothing_is_embedded_twice(services, add, evaluations, evaluate, monkeypatch):
    add("mooring.md", MOORING)
    embedded, embed = [], pipeline.Pipeline.embed
    monkeypatch.setattr(pipeline.Pipeline, "embed", lambda *given: embedded.extend(given[1]) or embed(*given))
    texts = {"mooring.md": MOORING, "bees.txt": BEES}
    files = {name: evaluations.add_file(USER, io.BytesIO(text.encode())) for name, text in texts.items()}
    for size in (None, 500):
        run = await evaluate(plan={"files": files}, provider="quotes", chunk_size=size)
        assert run.figure("correct").value == 1
    assert [node.text for node in embedded] == [BEES.strip()]
    assert [document.name for document in services.library.documents(USER)] == ["mooring.md"]


async def test_deleting_a_document_removes_its_text_and_keeps_the_figures(
    services, settings, add, wire, evaluations, evaluate
):
    wire.default = knowing
    files = {"mooring.md": evaluations.add_file(USER, io.BytesIO(MOORING.encode()))}
    await evaluate(CASES[:1], {"files": files})  # before the library has it
    mooring, _ = add("mooring.md", MOORING), add("bees.txt", BEES)
    evaluations.saved.save(USER, RunPlan(name="Nightly", questions=CASES))
    run = await evaluate()
    assert files_holding(settings.data_dir, "Quillhaven")

    wire.reply("It begins", ending="hang")
    plan = RunPlan(questions=CASES, configurations=[{"chunk_size": 300}])
    (under_way,) = await evaluations.start(USER, plan)
    eventually(lambda: len(wire.requests) == 4)
    services.library.remove(USER, mooring.id)
    assert ended(evaluations, under_way).status == "failed"

    assert files_holding(settings.data_dir, "Quillhaven") == []
    assert evaluations.run(USER, run.id).figure("correct").value == 1
    assert evaluations.detail(USER, run.id, 0).answer is None
    assert [each.questions for each in evaluations.saved.all(USER)] == [1]
    with pytest.raises(Conflict, match="deleted"):
        evaluations.resume(USER, under_way.id)
    with pytest.raises(InvalidInput, match=r"“fee” names “mooring\.md”"):
        await evaluate()


async def test_another_embedder_is_tried_beside_the_library(services, stocked, wire, evaluate):
    usual = services.indexer.embedder
    for mode in ("naive", "hybrid"):
        run = await evaluate(provider="quotes", embedding_model=f"ollama:{MODEL}", mode=mode)
        assert (run.status, run.figure("recall@1").value) == ("done", 1)
    assert wire.embedded.count(BEES.strip()) == 1
    assert services.indexer.embedder == usual != run.inputs["embedder"]


async def test_a_run_waits_for_a_rate_limit_and_can_be_stopped(stocked, wire, evaluations, evaluate):
    wire.fail(429, retry_after=60)
    (run,) = await evaluations.start(USER, RunPlan(questions=CASES))
    eventually(lambda: "Trying again" in (evaluations.record(USER, run.id).activity or ""))
    assert evaluations.stop(USER, run.id).status == "interrupted"

    wire.fail(429, retry_after=3600)
    run = ended(evaluations, evaluations.resume(USER, run.id))
    assert (run.status, run.errors, len(wire.requests)) == ("interrupted", 1, 2)
    assert "rate limit" in run.error


async def test_runs_that_another_process_has_interrupted_ask_nothing_more(
    services, stocked, wire, evaluations
):
    wire.reply("It begins", ending="hang")
    await evaluations.start(USER, RunPlan(questions=CASES, configurations=[{}, {"passages": 1}]))
    eventually(lambda: wire.requests)
    services.library._catalog.evaluation_runs.interrupt_all("Another began.")
    eventually(lambda: not services.jobs.is_busy(Execution))
    assert ([run.error for run in evaluations.runs(USER)], len(wire.requests)) == (["Another began."] * 2, 1)


async def test_quotes_are_not_counted_as_supported_sentences(stocked, evaluate):
    run = await evaluate(provider="quotes")
    assert run.figure("correct").value == 1 and run.figure("supported").value is None
