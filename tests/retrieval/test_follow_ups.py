import pytest

from rag.retrieval.follow_ups import leans_on_history, may_stand_alone


@pytest.mark.parametrize(
    "question",
    [
        "Where is the clause that limits liability?",
        "Which is the main clause that expressly limits liability?",
        "Are there clauses that limit liability for floods?",
        "What are the safety rules that apply?",
        "Are steam turbines better than old steam engines that use pistons?",
        "Which is the largest purchase that Acme has made?",
        "List suppliers that sell ladders.",
        "Name the firm that built Tarn bridge.",
        "Who owns the Danish firm that built the Tarn bridge?",
        "Who runs the shipping company that signed in March?",
        "What is the late fee that the tenant pays?",
        "Which repair costs that are not covered fall on tenants?",
        "Is there a deposit that can't be refunded?",
        "Is there anything that tenants must insure?",
        "Does the lease say that pets are allowed?",
        "Does the report state that Acme owns land?",
        "Is it true that plum trees are pruned in July?",
        "How are pears stored so that we can sell in May?",
    ],
)
def test_a_that_which_opens_a_clause_points_at_nothing(question):
    assert not leans_on_history(question) and may_stand_alone(question)


@pytest.mark.parametrize(
    "question",
    [
        "What does that mean for commercial tenants?",
        "Is that the monthly rent before tax?",
        "Which local company owns that land today?",
        "Which engineer designed that bridge in Norway?",
        "Must the tenant pay that fee each month?",
        "Must the tenant pay that fee a month early?",
        "What is due if the tenant pays that fee late?",
        "Why did the board approve that process last year?",
        "How did the council finance that?",
        "Which board member said that about the budget?",
        "What happened after that the following spring in Oslo?",
        "Why is the monthly rent that high?",
        "What are the penalties under that clause for late rent?",
        "Where is the clause that limits that liability?",
        "Where is the clause that limits their liability?",
        "And the clause that limits liability for floods?",
    ],
)
def test_a_that_which_points_back_still_does(question):
    assert leans_on_history(question) and not may_stand_alone(question)
