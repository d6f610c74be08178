"""What is called final at any point of a growing answer is the opening of the finished one."""

import random

import pytest

from rag.grounding.statements import split_answer
from rag.grounding.streaming import final_statements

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
