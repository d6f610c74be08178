"""A short answer is of the kind that was asked for."""

import pytest

from rag.tools.quotes.kinds import is_of_another_kind


@pytest.mark.parametrize(
    ("question", "value", "is_wrong"),
    [
        ("How much is the charge for a lost key?", "within ten days", True),
        ("How much does a renewal cost?", "on 3 June 2031", True),
        ("What is the booking fee?", "two weeks", True),
        ("How long is the warranty?", "$300", True),
        ("Who signs the order?", "within 48 hours", True),
        ("How much is the charge for a lost key?", "$15 per day", False),
        ("How much is the break fee?", "two months' rent", False),
        ("How much notice must I give?", "30 days", False),
        ("What is the fee deadline?", "3 June", False),
        ("Who signs the order?", "Ada Lind", False),
    ],
)
def test_a_bare_value_of_another_kind_is_told_apart(question, value, is_wrong):
    assert is_of_another_kind(question, value) == is_wrong
