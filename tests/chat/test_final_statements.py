"""What is called final at any point of a growing answer is the opening of the finished one."""

import random
from types import SimpleNamespace

import pytest

from rag.grounding.citations import Grounder
from rag.grounding.evidence import Judgement
from rag.grounding.statements import split_answer
from rag.grounding.streaming import final_statements, settled
from tests.support.sources import sources_of

STATEMENTS = [
    "The rent is 2,400 euros.",
    "Acme Inc. pays approx. 3.5 percent to J. A. Smith!",
    "It is made in the U.S.",
    "iPhones are allowed",
    "and more.",
    "**Rent! Due**",
    "**Notice:** three months.",
    "Use `a[1]. B` here.",
    "According to [2], it ends.",
    "[1] says so.",
    "Source [2] also states it.",
    "Sources differ.",
    "租金是两千。",
    "See [the lease](http://x.example/a.b).",
    "(It is paid monthly.)",
    "## Terms",
    "1. First item.",
    "- An item",
    "\n| Name | Fee [2] |\n| --- | --- |\n| A | 1 [1] |\n| B | 2 |\n",
    "\n```py\nx = y[1]. Z\n```\n",
    "The Tenant repairs:",
    "\nLease Terms\n",
    "\n### Sales rose 5%\n",
    "\n- Acme\n  - the roof\n  a) the drains\n",
    "\nThe rent is paid at the start of each month to Marta\nLindqvist",
    "\nItem\t2023\nRent\t40\n",
    "<source>",
    "</source>",
    "\nSources:\n[1] lease.md. Rent\n- [2] other.md\n",
    "\n**References**\n\n[1] lease.md",
]
MARKS = [
    "",
    "",
    "[1]",
    " [2]",
    " [1], [2]",
    " [1] and [3]",
    " (see [2])",
    " (Source 1)",
    "\n[3]",
    "【1†a. B】",
]
MARKS += [" Source: [2]", "\n\n**Sources:** [1][2].", " [1, p. 4]", " [[2]]", " [Doc 1 and 2]", "[1](x.y)"]


def assert_never_taken_back(answer):
    text, statements = split_answer(answer)
    for end in range(len(answer) + 1):
        opening, final = final_statements(answer[:end])
        assert text.startswith(opening) and final == statements[: len(final)], (answer[:end], answer[end:])


def made_up_answer(seed):
    pick = random.Random(seed).choice
    return "".join(pick(STATEMENTS) + pick(MARKS) + pick([" ", " ", "\n", "\n\n"]) for _ in range(4))


def test_no_prefix_of_a_made_up_answer_is_taken_back():
    for seed in range(50):
        assert_never_taken_back(made_up_answer(seed))


@pytest.mark.parametrize(
    ("written", "final"),
    [
        ("The rent is due [1].", 0),
        ("The rent is due. [1", 0),
        ("The rent is due [1]. It ", 1),
        ("The rent is due [1].\n\n- One [2]\n- Two ", 2),
        ("The rent is due.\n\nSources:\n[1] lease.md, rent ", 0),
        ("租金是两千[1]。每月", 1),
        ("| A | B |\n| --- | --- |\n| a | 1 |\n| b | 2 |\n| c ", 1),
    ],
)
def test_a_statement_is_final_once_the_next_has_begun(written, final):
    assert len(final_statements(written)[1]) == final


def test_a_statement_that_fails_waits_for_the_next_two_and_one_that_passes_does_not():
    def check(claim, passages, cited, context):
        passes = "fee" not in claim or "That is 30 and 10." in context.after
        return Judgement("supported" if passes else "unsupported")

    answer = (
        "It is due. The fee is 40. It is high. That is 30 and 10. Pay it. The fee is old.\n\nPay it now. "
    )
    grounder, shown = Grounder(SimpleNamespace(check=check), sources_of("A text.")), {}
    for end in range(len(answer) + 1):
        final = final_statements(answer[:end])[1]
        shown[answer[:end]] = [grounder.sentence(each).verdict for each in final[: settled(grounder, final)]]
    whole = [each.verdict for each in grounder.ground(answer).sentences]
    assert whole == [*["supported"] * 5, "unsupported", "supported"]
    assert all(each == whole[: len(each)] for each in shown.values())
    assert len(shown["It is due. The "]) == len(shown["It is due. The fee is 40. It is high. That "]) == 1
    assert len(shown[answer]) == 6
