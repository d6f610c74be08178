"""Rows and clauses, restated truly and falsely as a small model does."""

import pytest

from rag.grounding.checker import Checker

ROWS = "Pier 69 | 70 m | 195 crowns\nPier 70 | 75 m | 210 crowns\nPier 75 | 80 m | 225 crowns"
PIERS = f"Harbour › Berths\nBerth | Length | Fee per night\n{ROWS}"
CREW = "Name | Role | Salary\nAda Lind | Pilot | 52,000\nBo Lind | Clerk | 38,500"
LEASE = (
    "The Tenant shall pay a deposit of EUR 4,800 within 14 days of signing. "
    "Either party may end this Agreement by giving ninety (90) days' written notice. "
    "The rent is $1,850 per month for the first year and $1,950 per month thereafter."
)


@pytest.fixture
def check(encoders):
    return lambda sentence, passage: Checker(encoders).check(sentence, [passage])


@pytest.mark.parametrize(
    ("sentence", "passage"),
    [
        ("Pier 70 costs 210 crowns per night.", PIERS),
        ("The fee for Pier 70 is 210 crowns.", PIERS),
        ("Pier 70 has a length of 75 m and a fee per night of 210 crowns.", PIERS),
        ("The 75 m berth is Pier 70.", PIERS),
        ("Pier 70 is 75 m long and costs 210 crowns.", ROWS),
        ("Bo Lind earns 38,500.", CREW),
        ("After the first year, the rent is $1,950 per month.", LEASE),
        ("The notice period is 90 days.", LEASE),
        ("The tenant must pay a deposit of EUR 4,800.", LEASE),
    ],
    ids=lambda text: text[:30],
)
def test_a_true_restatement_passes(check, sentence, passage):
    judgement = check(sentence, passage)
    assert (judgement.verdict, judgement.reason) == ("supported", None)


@pytest.mark.parametrize(
    ("sentence", "passage", "reason"),
    [
        ("Pier 70 costs 225 crowns per night.", PIERS, "says 210, not 225"),
        ("Pier 70 is 70 m long.", PIERS, "says 75 m, not 70 m"),
        ("Pier 70 has a length of 75 m and a fee per night of 225 crowns.", PIERS, "says 210, not 225"),
        ("Pier 70 is 80 m long.", ROWS, "says 75 m, not 80 m"),
        ("Bo Lind earns 52,000.", CREW, "says 38,500, not 52,000"),
        ("Bo Lind is a Pilot.", CREW, "says Clerk, not Pilot"),
        ("The rent is $1,950 per month for the first year.", LEASE, "says $1,850, not $1,950"),
        ("The notice period is 14 days.", LEASE, "14 days only for something else"),
        ("The landlord must pay a deposit of EUR 4,800.", LEASE, "of the tenant, not the landlord"),
    ],
    ids=lambda text: text[:30],
)
def test_a_false_one_fails_for_the_right_reason(check, sentence, passage, reason):
    judgement = check(sentence, passage)
    assert judgement.verdict in ("contradicted", "unsupported")
    assert reason in judgement.reason
