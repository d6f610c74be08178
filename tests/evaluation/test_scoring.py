import pytest

from rag.evaluation import grading
from rag.evaluation.scoring import Scorer
from rag.evaluation.types import Attempt, Case
from rag.types import LOCAL_USER as USER
from rag.types import Answer
from tests.support.evaluating import CASES, FEE, ended

ROOF = "Who repairs the roof?", "The Landlord must repair the roof, and the Tenant must repair the windows."
COST = "What does a mooring cost?", FEE
DOGS = "Are dogs allowed on board?", "Dogs are allowed on board."
PORTS = "Which ports does it call at?", "Bergen, Oslo"


@pytest.mark.parametrize(
    ("asked", "answer", "verdict"),
    [
        (ROOF, "The Tenant must repair the roof, and the Landlord must repair the windows.", "wrong"),
        (ROOF, "The Landlord.", "right"),
        (ROOF, "The Tenant.", "wrong"),
        (COST, FEE.replace("12", "120"), "wrong"),
        (COST, FEE.replace("$", "€"), "wrong"),
        (COST, "$12", "right"),
        (COST, "It is twelve dollars a night, payable at the harbour office.", "right"),
        (DOGS, "Dogs are not allowed on board.", "wrong"),
        (DOGS, "Yes.", "right"),
        (("Is it free?", "No"), "Yes, and there is no fee.", "wrong"),
        (("How did costs change?", "Costs rose by 8% in 2025."), "Costs fell by 8% in 2025.", "wrong"),
        (("What was spent, in USD millions?", "$1577.00"), "It spent $1,577 million.", "right"),
        (("What was spent?", "$1577.00"), "It spent $1,577 million.", "unsure"),
        (("When did it open?", "May 18, 1756"), "On May 18, 1757, a year after 1756.", "wrong"),
        (("特斯拉何时去世？", "1943 年"), "特斯拉于1943年去世。", "right"),
        (PORTS, "Oslo and Bergen.", "right"),
        (PORTS, "Oslo, Bergen and Molde.", "unsure"),
    ],
)
def test_an_answer_is_scored_by_its_meaning(encoders, asked, answer, verdict):
    assert Scorer(encoders).score(asked[0], [asked[1]], answer).verdict == verdict


def test_a_refusal_is_not_blamed_on_a_search_that_found_the_evidence(services, stocked, encoders):
    fee, hives = (services.library.passages(USER, each.id) for each in stocked)
    declined = Attempt(answer=Answer(answer="", outcome="not_found", provider="quotes"))

    def graded(retrieved):
        return grading.grade(CASES[0], retrieved, declined, None, Scorer(encoders), lambda _names: fee)

    assert (graded(fee).cause, graded(hives).cause) == ("generation", "retrieval")
    assert "ranked first" in graded(fee).reason


async def test_unsure_is_counted_apart_and_reuse_and_old_scores_are_told(
    stocked, wire, evaluations, evaluate
):
    wire.default = "A mooring costs $12 million."
    cases = [Case(id="fee", question=CASES[0].question, answers=["$12"])]
    first, second = await evaluate(cases), await evaluate(cases)
    assert [first.figure(name).value for name in ("correct", "wrong", "unsure")] == [0, 0, 1]
    (result,) = evaluations.results(USER, first.id)
    assert (result.correct, result.unsure, result.cause) == (None, True, None)
    assert not first.notices and "Reused from an earlier run" in second.notices[0]

    wire.default = FEE
    third = ended(evaluations, evaluations.repeat(USER, second.id))
    assert (third.figure("correct").value, third.notices) == (1, [])

    def compared():
        (contrast,) = evaluations.compare(USER, [first.id, third.id]).contrasts
        return "correct" in [each.name for each in contrast.differences], " ".join(contrast.notices)

    assert compared()[0]
    setup = evaluations.record(USER, first.id).setup
    del setup["inputs"]["scorer"]
    evaluations._runs.change(first.id, ["done"], setup=setup)
    assert not compared()[0] and "scored in different ways" in compared()[1]
    assert "by shared words" in evaluations.run(USER, first.id).notices[0]
