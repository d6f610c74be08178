import pytest

from rag.errors import Conflict, InvalidInput, NotFound
from rag.evaluation.types import Configuration, RunPlan
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER as USER
from rag.types import Question
from tests.support.evaluating import CASES, ended
from tests.support.wire import MODEL


async def ask(services, **options):
    question = Question(question="What does a mooring cost, and how often are hives inspected?", **options)
    return [event async for event in services.chat.stream(USER, question)][-1]


async def test_promotion_changes_the_chat_until_it_is_rolled_back(
    services, stocked, wire, evaluations, evaluate
):
    run = await evaluate(provider="compatible", model=MODEL, mode="naive", passages=1)
    before = await ask(services)
    assert (before.provider, before.trace.prompt[-1]["content"].count("</source>")) == ("ollama", 2)
    with pytest.raises(InvalidInput, match="Say why"):
        await evaluations.promotion.approve(USER, run.id, " ")

    assert evaluations.promotion.effects(USER, run.id).everyones is None and not run.in_force
    decision = await evaluations.promotion.approve(USER, run.id, "Cheaper")
    assert evaluations.run(USER, run.id).in_force
    with pytest.raises(Conflict, match="already"):
        await evaluations.promotion.approve(USER, run.id, "Twice")
    services.providers.choose(USER, "quotes")
    assert not evaluations.run(USER, run.id).in_force
    services.providers.choose(USER, "compatible")
    assert (decision.who, decision.why) == ("local", "Cheaper")
    assert decision.notices[0].startswith("LLM_PROVIDER=ollama overrides")
    after = await ask(services)
    assert (after.provider, after.trace.mode) == ("compatible", "naive")
    assert after.trace.prompt[-1]["content"].count("</source>") == 1
    assert (await ask(services, mode="hybrid")).trace.mode == "hybrid"
    with pytest.raises(Conflict):
        evaluations.promotion.reject(USER, run.id, "No")

    evaluations.promotion.roll_back(USER, "Worse on tables")
    undone = await ask(services)
    assert (undone.provider, undone.trace.prompt) == ("ollama", before.trace.prompt)
    evaluations.promotion.reject(USER, run.id, "Not again")
    log = [(each.action, each.undone) for each in evaluations.promotion.log(USER)]
    assert log == [("rejected", False), ("rolled_back", False), ("approved", True)]
    with pytest.raises(NotFound):
        evaluations.promotion.roll_back(USER, "Once more")


async def test_promoted_chunking_holds_from_the_next_start(
    services, settings, encoders, stocked, evaluations
):
    plan = RunPlan(questions=CASES, configurations=[Configuration(provider="quotes", chunk_size=400)])
    run = ended(evaluations, (await evaluations.start(USER, plan))[0])
    warning = evaluations.promotion.effects(USER, run.id).everyones
    assert (
        f"every user and collection, this also changes the passage size from {settings.chunk_size} to 400"
        in warning
    )
    decision = await evaluations.promotion.approve(USER, run.id, "Smaller is better")
    assert "CHUNK_SIZE 400. Restart Footnote, then run `rag reindex`" in decision.notices[-1]
    services.close()
    with Services(settings, encoders) as restarted:
        restarted.indexer.index()
        assert (restarted.settings.chunk_size, restarted.library.outdated(USER)) == (400, 2)
    with Services(Settings(data_dir=settings.data_dir, chunk_size=900), encoders) as overridden:
        assert overridden.settings.chunk_size == 900
