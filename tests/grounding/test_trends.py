import pytest

from rag.grounding.checker import Checker
from rag.grounding.evidence import ClaimSearch
from rag.grounding.exact import reversed_trend

ACCOUNTS = """Accounts (in millions)
Item | 2024 | 2023 | 2022
Sales | $910 | $840 | $955
Fuel costs | 61 | 77 | 52
Net loss | (12) | (30) | (8)"""
OLDEST_FIRST = "Port | FY2022 | FY2023\nVisitors | 4,100 | 3,650"
TWO_A_YEAR = "Item | Q4 2024 | Q4 2023 | Year 2024 | Year 2023\nSales | 200 | 240 | 910 | 840"


def fault(claim, passage=ACCOUNTS):
    return reversed_trend(claim, ClaimSearch(claim, [passage]), [passage])


@pytest.mark.parametrize(
    ("claim", "passage", "reason"),
    [
        ("Sales fell to $910 million in 2024.", ACCOUNTS, "a rise, from $840 to $910"),
        ("Sales declined by 8% in 2024, to $910 million.", ACCOUNTS, "a rise, from $840 to $910"),
        ("Sales were $910 million, down from $840 million.", ACCOUNTS, "a rise, from $840 to $910"),
        ("Sales rose from $955 million in 2022 to $910 million in 2024.", ACCOUNTS, "from $955 to $910"),
        ("Fuel costs increased sharply to 61 million.", ACCOUNTS, "a fall, from 77 to 61"),
        ("Sales rose to $910 million and fuel costs grew to 61 million.", ACCOUNTS, "a fall, from 77 to 61"),
        ("Visitors climbed to 3,650.", OLDEST_FIRST, "a fall, from 4,100 to 3,650"),
    ],
    ids=lambda text: text[:30],
)
def test_a_move_against_the_row_is_a_fault(claim, passage, reason):
    assert reason in fault(claim, passage).reason


@pytest.mark.parametrize(
    ("claim", "passage"),
    [
        ("Sales rose to $910 million in 2024.", ACCOUNTS),
        ("Sales fell to $910 million in 2024 from $955 million in 2022.", ACCOUNTS),
        ("Sales rose to $910 million while fuel costs fell to 61 million.", ACCOUNTS),
        ("Sales were $910 million as prices fell.", ACCOUNTS),
        ("Sales have not fallen to $910 million.", ACCOUNTS),
        ("Sales fell to $955 million.", ACCOUNTS),  # the table has no earlier year
        ("Fuel costs were up to 61 million.", ACCOUNTS),
        ("The net loss rose to 12 million.", ACCOUNTS),
        ("Sales rose to 200.", TWO_A_YEAR),
    ],
    ids=lambda text: text[:30],
)
def test_a_true_or_open_move_is_left_to_the_model(claim, passage):
    assert fault(claim, passage) is None


def test_the_checker_contradicts_it_and_shows_the_row(encoders):
    judgement = Checker(encoders).check("Fuel costs rose to 61 million in 2024.", [ACCOUNTS])
    assert judgement.verdict == "contradicted"
    assert [ACCOUNTS[span.start : span.end] for span in judgement.evidence] == ["Fuel costs | 61 | 77 | 52"]
