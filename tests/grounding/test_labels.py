"""An item must have been found under the label that the text gives it."""

import pytest

from rag.grounding.checker import Checker
from rag.grounding.citations import verify
from rag.grounding.evidence import Span
from rag.grounding.labels import misplaced

SOURCE = """Licence revenue grew slowly.
Service revenue by region was as follows:
| Region | 2024 |
| North | 4,310 |
| South | 2,150 |
The group's results were these:
| Item | 2024 |
| Operating profit | 870 |
| Underlying operating profit | 1,020 |
The grant is paid in parts. The sum of $8,000 is due by 1 May 2021. The sum of $9,500 is due by 1 May 2022.
A visit lasts not more than 3 hours."""


@pytest.mark.parametrize(
    ("item", "right", "wrong"),
    [
        ("North: 4,310", "Service revenue", "Licence revenue"),
        ("Operating profit: 870", "Group results", "Underlying results"),
        ("$9,500 by 1 May", "Payments in 2022", "Payments in 2021"),
        ("Visit: 3 hours", "Maximum length", "Minimum length"),
    ],
)
def test_a_neighbours_label_is_noticed(item, right, wrong):
    evidence = [Span(0, 0, len(SOURCE))]
    assert misplaced(f"{right}: {item}", item, "", evidence, [SOURCE]) is None
    assert misplaced(f"{wrong}: {item}", item, "", evidence, [SOURCE])


def test_it_turns_the_verdict(encoders):
    right, wrong = (
        verify(Checker(encoders), f"**{kind} revenue**\n\n- North: 4,310", [SOURCE])[-1]
        for kind in ("Service", "Licence")
    )
    assert right.verdict == "supported"
    assert wrong.verdict in ("unsupported", "contradicted")
