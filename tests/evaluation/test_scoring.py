import pytest

from rag.evaluation import grading
from rag.evaluation.lists import items_of
from rag.evaluation.scoring import Scorer
from rag.evaluation.types import Attempt, Case
from rag.types import LOCAL_USER as USER
from rag.types import Answer, Trace
from tests.support.evaluating import CASES, FEE, ended

ROOF = "Who repairs the roof?", "The Landlord must repair the roof, and the Tenant must repair the windows."
COST = "What does a mooring cost?", FEE
DOGS = "Are dogs allowed on board?", "Dogs are allowed on board."
PORTS = "Which ports does it call at?", "Bergen, Oslo"
NEEDS = "What does a skipper need?", "boat licence, radio certificate, insurance policy"
BAIT = "Which two baits were used?", "squid and sand eels"
FALL = "How did the catch change?", "It fell by 14%"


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
        (NEEDS, "A boat licence and a radio certificate.", "unsure"),
        (NEEDS, "Insurance, a boat licence and a radio certificate.", "right"),
        (
            (NEEDS[0], "tide table, first aid kit, harbour permit"),
            "A tide table and a first aid kit.",
            "unsure",
        ),
        (BAIT, "Squid.", "unsure"),
        ((BAIT[0], "The crews used squid and sand eels."), "Squid.", "unsure"),
        (BAIT, "Sand eels and squid.", "right"),
        (("What is the rent?", "$900 a month, paid in advance"), "$900 a month.", "right"),
        (FALL, "It fell to 14%.", "wrong"),
        (FALL, "The catch dropped to about 14%.", "unsure"),
        (FALL, "14%", "right"),
    ],
)
def test_an_answer_is_scored_by_its_meaning(encoders, asked, answer, verdict):
    assert Scorer(encoders).score(asked[0], [asked[1]], answer).verdict == verdict


def test_a_list_is_found_from_any_of_its_items():
    assert items_of("flares", "a map, flares, harbour permit") == ["a map", "flares", "harbour permit"]
    assert items_of("the dean", "However, the dean") == items_of("May 18, 1756", "May 18, 1756") == []


def test_a_refusal_is_not_blamed_on_a_search_that_found_the_evidence(services, stocked, encoders):
    fee, hives = (services.library.passages(USER, each.id) for each in stocked)
    declined = Attempt(answer=Answer(answer="", outcome="not_found", provider="quotes"))

    def graded(retrieved):
        return grading.grade(CASES[0], retrieved, declined, None, Scorer(encoders), lambda _names: fee)

    assert (graded(fee).cause, graded(hives).cause) == ("generation", "retrieval")
    assert "ranked first" in graded(fee).reason


def test_a_sheets_answer_has_no_retrieval_figures_and_its_miss_is_the_querys(encoders):
    asked = Trace(prompt=[{"role": "user", "content": "Write a query."}])
    answer = Answer(answer="", outcome="not_found", provider="ollama", model="m", route="table", trace=asked)
    grade = grading.grade(CASES[0], [], Attempt(answer=answer), None, Scorer(encoders), lambda _names: [])
    assert "recall@5" not in grade.scores and "the model wrote no query" in grade.reason


def test_a_refusal_is_right_where_the_expected_answer_says_so_and_else_gets_a_hint(encoders):
    declined = Attempt(answer=Answer(answer="", outcome="not_found", provider="quotes"))

    def graded(expected):
        case = Case(id="a", question="Who is the mayor?", answers=[expected])
        return grading.grade(case, [], declined, None, Scorer(encoders), lambda _names: [])

    assert graded("Not in the documents").correct and graded("The documents do not say.").correct
    assert "“answerable”" in graded("n/a").reason and graded("No").correct is False


async def test_quotes_are_compared_by_their_value_and_a_run_without_its_document_is_not_offered_again(
    services, stocked, evaluations, evaluate
):
    run = await evaluate(CASES[1:], provider="quotes")
    (result,) = evaluations.results(USER, run.id)
    assert (run.figure("exact_match").value, run.can_ask) == (1, True) and "**" not in result.readable
    services.library.remove(USER, stocked[0].id)
    assert not evaluations.run(USER, run.id).can_ask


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
