"""The words of a claim, read clause by clause with the real model."""

import pytest

from rag.grounding.checker import Checker
from rag.grounding.clauses import clauses_of
from rag.grounding.findings import Context

POLICY = (
    "Staff handbook › Claims\nClaims must be sent within a month.\nThese costs are never refunded:\nWine\n"
    "Speeding tickets\nSauna visits\nTaxis are refunded after midnight."
)
SUPPLY = (
    'This agreement is made between Quillon Mills Ltd ("Supplier") and Tern Bakeries Ltd ("Customer").\n'
    "The Supplier shall deliver the flour every Monday. The Supplier shall bear the cost of transport. "
    "The Customer shall inspect each delivery. The Customer may return damp sacks."
)
ROLES = {"Supplier": "Quillon Mills Ltd", "Customer": "Tern Bakeries Ltd"}


@pytest.fixture
def checker(encoders):
    return Checker(encoders)


def quotes(judgement, passage):
    return [passage[span.start : span.end] for span in judgement.evidence]


@pytest.mark.parametrize(
    ("claim", "clauses"),
    [
        ("The firm makes flour and sells it abroad.", ["The firm makes flour", "The firm sells it abroad."]),
        ("It keeps sales and stock records.", ["It keeps sales and stock records."]),
        ("Outlook for 2027: higher prices", ["Outlook for 2027: higher prices"]),
        ("It ended on May 3, 2020, because demand fell.", ["It ended on May 3, 2020", "demand fell."]),
        ("Two firms (Tern, Quillon) bid.", ["Two firms (Tern, Quillon) bid."]),
    ],
)
def test_clauses(claim, clauses):
    assert [each.text for each in clauses_of(claim)] == clauses


@pytest.mark.parametrize("claim", ["Sauna visits are refunded.", "Speeding tickets can be claimed back."])
def test_an_item_is_read_with_the_opening_that_denies_it(checker, claim):
    assert checker.check(claim, [POLICY]).verdict in ("unsupported", "contradicted")


def test_an_items_evidence_has_its_opening(checker):
    judgement = checker.check("Sauna visits are not refunded.", [POLICY])
    assert judgement.verdict == "supported"
    assert quotes(judgement, POLICY) == ["Sauna visits", "These costs are never refunded:"]


def test_a_list_ends_at_the_next_sentence(checker):
    judgement = checker.check("After midnight, taxis are refunded.", [POLICY])
    assert (judgement.verdict, quotes(judgement, POLICY)) == (
        "supported",
        ["Taxis are refunded after midnight."],
    )


def test_an_invented_clause_is_named(checker):
    claim = "The Supplier delivers the flour every Monday, and it gives a discount for large orders."
    judgement = checker.check(claim, [SUPPLY])
    assert judgement.verdict == "unsupported"
    assert "“it gives a discount for large orders”" in judgement.reason


def test_a_party_is_found_under_its_role(checker):
    judgement = checker.check("Quillon Mills pays for the transport.", [SUPPLY], context=Context(roles=ROLES))
    assert judgement.verdict == "supported"
    assert quotes(judgement, SUPPLY) == ["The Supplier shall bear the cost of transport."]
    wrong = checker.check("Tern Bakeries pays for the transport.", [SUPPLY], context=Context(roles=ROLES))
    assert wrong.verdict in ("unsupported", "contradicted")


def test_a_firm_whose_name_looks_like_an_amount(checker):
    table = "(in millions)\nItem | 2025 | 2024\nRevenue | $ 812 | 790"
    context = Context(subject=("7M's",))
    assert (
        checker.check("7M's revenue was $812 million in 2025.", [table], context=context).verdict
        == "supported"
    )


def test_a_row_is_not_given_the_words_of_another(checker):
    table = "Pier | Surface\nNorth Quay | Granite\nEel Wharf | Timber"
    assert (
        checker.check("Eel Wharf is made of granite.", [table]).reason
        == "The source says Timber, not Granite."
    )
    assert checker.check("Eel Wharf has a timber surface.", [table]).verdict == "supported"


@pytest.mark.parametrize(
    ("claim", "passes"),
    [
        ("Sales did not rise in 2022.", False),
        ("Sales didn't rise 20% in 2022.", False),
        ("Sales were not $1,200 million in 2022.", False),
        ("Costs did not rise in 2022.", True),
        ("That is correct.", False),
    ],
)
def test_neither_the_denial_of_a_cell_nor_an_unrelated_remark_passes(checker, claim, passes):
    table = "Tern report\n(in millions)\nItem | 2022 | 2021\nSales | $1,200 | $1,000\nCosts | 500 | 600"
    assert (checker.check(claim, [table]).verdict == "supported") == passes


ACCOUNTS = "Results (in millions)\nItem | 2022 | 2021\nRevenue | 1,200 | 1,000\nCosts | 700 | 650"


@pytest.mark.parametrize("claim", ["Revenue was flat in 2022.", "Revenue was unchanged in 2022."])
def test_a_row_does_not_pass_words_that_it_disputes(checker, claim):
    assert checker.check(claim, [ACCOUNTS]).verdict in ("unsupported", "contradicted")


def test_a_formulas_constant_needs_no_source(checker):
    claim = "Revenue was 1,200 million in 2022 against 1,000 million, a rise of 1,200/1,000 - 1 = {}%."
    assert checker.check(claim.format(20), [ACCOUNTS]).verdict == "supported"
    assert checker.check(claim.format(25), [ACCOUNTS]).verdict != "supported"


@pytest.mark.parametrize(
    ("claim", "question", "verdict"),
    [
        ("The locker fee is $40.", "What is the locker fee?", "unsupported"),
        ("The joining fee is $40.", "What is the joining fee?", "supported"),
        ("The fee is $40.", "What is the fee?", "supported"),
    ],
)
def test_a_question_does_not_vouch_for_the_thing_that_a_figure_is_given_for(
    checker, claim, question, verdict
):
    passage = "The club opens at dawn. The membership fee is $40."
    assert checker.check(claim, [passage], context=Context(question=question)).verdict == verdict


def test_a_yearly_sum_that_is_paid_monthly_gives_the_months(checker):
    passage = "The caretaker's wage is $24,000 per year, paid monthly."
    assert checker.check("The caretaker's wage is $2,000 a month.", [passage]).verdict == "supported"
