import pytest

from rag.errors import InvalidInput
from rag.types import LOCAL_USER as USER
from rag.types import Question
from tests.support.evaluating import CASES


async def test_a_marked_calculation_is_right_again_with_no_retrieval_figures(
    services, add, evaluations, evaluate
):
    add("costs.csv", "Item,Category,Cost\nBus,Travel,12\nFerry,Travel,30\nRope,Gear,7\n")
    question = Question(question="Total Cost where Category is Travel", provider="quotes")
    answer = [event async for event in services.chat.stream(USER, question)][-1]
    evaluations.marks.mark(USER, answer.conversation_id, answer.message_id, True)
    (case,) = evaluations.marks.cases(USER)
    run = await evaluate([case], provider="quotes")
    assert (run.figure("correct").value, run.figure("recall@5").value) == (1, None)
    assert "42" in case.answers[0] and "*" not in case.answers[0]


async def test_a_mark_keeps_the_ticks_and_can_be_edited_or_ask_for_a_refusal(
    services, stocked, evaluations, monkeypatch, add
):
    async def asked(**ticks):
        question = Question(question=CASES[0].question, provider="quotes", **ticks)
        answer = [event async for event in services.chat.stream(USER, question)][-1]
        return USER, answer.conversation_id, answer.message_id

    marks, (mooring, bees), other = evaluations.marks, stocked, add("tides.txt", "High tide is at noon.")
    fee = await asked(documents=[mooring.id])
    marks.mark(*fee, True)
    (expected,) = marks.cases(USER)[0].answers
    assert "$12" in expected and "**" not in expected and "mooring.md" not in expected
    assert marks.mark(*fee, True, expected=" $12 ").expected == "$12"
    (case,) = marks.cases(USER)
    assert (case.answers, case.scope, case.evidence[0].file) == (["$12"], ["mooring.md"], "mooring.md")

    marks.mark(*fee, False, should_decline=True)
    (case,), (mark,) = marks.cases(USER), marks.of(*fee[:2])
    assert (case.answerable, case.answers, mark.should_decline, mark.correction) == (False, [], True, None)
    for bad in ({"right": True}, {"right": False, "correction": "$9"}, {"right": False, "expected": "$9"}):
        with pytest.raises(InvalidInput):
            marks.mark(*fee, **bad, should_decline=True)

    monkeypatch.setattr("rag.chat.engine.FEW", 0)
    marks.mark(*await asked(excluded=[bees.id]), False, "$9")
    assert [case.scope for case in marks.cases(USER)] == [["mooring.md"], ["mooring.md", "tides.txt"]]
    services.library.remove(USER, mooring.id)
    assert [case.scope for case in marks.cases(USER)] == [[other.name]]
