"""Answers that lean on their question or their layout, with the real model."""

import pytest

from rag.grounding.checker import Checker
from rag.grounding.citations import Grounder
from rag.grounding.questions import declarative
from tests.support.sources import sources_of

LEASE = (
    "The monthly rent is $2,400 and the deposit is $5,000. The notice period is three months. "
    "The Landlord shall repair the roof and the drains. The Tenant shall repair the windows. "
    "The Tenant shall not sublet the flat. The Tenant may keep one cat. "
    "A late fee of $50 is charged on overdue rent. The Tenant must carry liability insurance of $2 million. "
    "The new boiler was built in Norway. The flat is in Port Alder."
)


@pytest.mark.parametrize(
    ("question", "answer", "statement"),
    [
        ("Who repairs the roof?", "The Tenant.", "The Tenant repairs the roof."),
        ("who must repair the roof", "The Tenant does.", "The Tenant must repair the roof."),
        ("What does the tenant repair?", "The roof.", "the tenant repairs the roof."),
        ("whats the deposit", "$5,000", "the deposit is $5,000."),
        ("When does the lease begin, and why?", "5 March 2024.", "the lease begins on 5 March 2024."),
        ("How much cover is needed?", "At least $2 million.", "At least $2 million of cover is needed."),
        ("Be brief. What is the rent (in USD thousands)? Use the table.", "24", "the rent is $24 thousand."),
        (
            "Which of the leases are governed by Ohio law?",
            "Two are: A1 and B2.",
            "A1 and B2 are governed by Ohio law.",
        ),
        ("Under the lease, which firm has the keys?", "Acme.", "Under the lease, Acme has the keys."),
        ("acme rent 2023", "$40.", "acme rent 2023: $40."),
        ("Does the monthly rent include water?", "No.", "the monthly rent does not include water."),
        ("is the deposit refundable", "Yes, it is.", "the deposit is refundable."),
        ("Who repairs the roof?", "The lease ends on 5 March.", None),
        ("\t", "Acme.", None),
        ("show me slide 5", "Public goods", None),
    ],
)
def test_a_question_and_its_short_answer_make_a_statement(question, answer, statement):
    assert declarative(question, answer) == statement


def verdicts(encoders, question, answer):
    sentences = Grounder(Checker(encoders), sources_of(LEASE), question).ground(answer).sentences
    return [each.verdict for each in sentences if each.verdict != "no_claim"]


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Who repairs the roof?", "The Landlord [1].", "The Tenant [1]."),
        ("who repairs the windows", "**The Tenant**", "**The Landlord**"),
        ("How long is the notice period?", "Three months.", "Three weeks."),
        ("What is the deposit?", "$5,000", "$2,400"),
        ("Where was the new boiler built?", "In Norway.", "Port Alder."),
        ("how much liabilty insurence must the tenant carry", "$2 million.", "$5,000."),
        ("What does the Landlord repair?", "- The roof\n- The drains", "- The windows"),
        ("Can the tenant sublet the flat?", "No.", "Yes."),
        ("may the tenant keep a cat", "Yes.", "No."),
        (
            "Can the tenant sublet?",
            "No, the Tenant may not sublet the flat.",
            "Yes, the Tenant may not sublet the flat.",
        ),
        (
            "Does the tenant repair the roof?",
            "No. The Landlord repairs the roof.",
            "Yes. The Landlord repairs the roof.",
        ),
        (
            "Is there a late fee?",
            "Yes, overdue rent costs a $50 late fee.",
            "No, overdue rent costs a $50 late fee.",
        ),
        ("", "The Landlord repairs:\n- the roof\n- the drains", "The Tenant repairs:\n- the roof"),
        ("", "### Landlord\n- Repairs the roof", "### Tenant\n- Repairs the roof"),
        ("", "**The deposit is $5,000**\n\n## Notes", "**The deposit is $6,000**\n\n## Notes"),
        (
            "",
            "The documents do not mention dogs, but the Tenant may keep one cat.",
            "The documents do not mention dogs, so the Tenant may keep three.",
        ),
        (
            "",
            "The lease does not mention parking. The flat is in Port Alder.",
            "The lease does not mention a late fee.",
        ),
    ],
)
def test_only_the_right_one_passes(encoders, question, right, wrong):
    assert set(verdicts(encoders, question, right)) == {"supported"}
    assert verdicts(encoders, question, wrong)[0] in ("unsupported", "contradicted")


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Is this a cheap place for a student?", "No, the monthly rent is $2,400."),
        ("Will I have to plan ahead to move out?", "Yes. The notice period is three months."),
        (
            "",
            "### Financial obligations\n- The deposit is $5,000.\n- **Pets:** The Tenant may keep one cat.",
        ),
    ],
)
def test_a_true_sentence_is_not_flagged_for_its_question_or_title(encoders, question, answer):
    assert set(verdicts(encoders, question, answer)) == {"supported"}


def test_a_bare_yes_without_a_question_is_unchecked(encoders):
    assert verdicts(encoders, "", "Yes.") == ["unchecked"]
