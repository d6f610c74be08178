"""Who does what, with the real models."""

import pytest

from rag.grounding.checker import Checker
from rag.grounding.findings import Context

MERGER = (
    "If the merger fails, Halden will be required to pay Brightwell a termination fee of $5 million. "
    "The deal with Brightwell was signed by Halden in May."
)
DEPOSIT = "The Tenant shall pay the Landlord a deposit of EUR 4,800 before moving in."
SALE = "In June, Orlen Foods sold the bakery to Castor Group. It leased the mill to Pike Partners."
PURCHASE = "In June, Orlen Foods acquired Castor Group for cash."
PARTS = (
    "The system has two parts: the Query Planner splits the request into steps, and the Step Runner "
    "executes each of them."
)
MINUTES = "The minutes were taken by Olga Berg. The meeting was chaired by Tom Reyes."
HEADER = "From: Ines Roth <ines@example.com>\nTo: Paul Adler <paul@example.com>\n"
VAN = f"{HEADER}Paul, I will book the van. Could you bring the keys?\nInes"
TRIP = f"{HEADER}Hi Paul,\nApproved, provided that the trip stays under budget.\nInes"


@pytest.fixture
def checker(encoders):
    return Checker(encoders)


@pytest.mark.parametrize(
    ("source", "claim", "right", "wrong"),
    [
        (MERGER, "{0} owes {1} $5 million if the merger fails.", "Halden", "Brightwell"),
        (DEPOSIT, "The {0} must pay a deposit of EUR 4,800.", "tenant", "landlord"),
        (DEPOSIT, "The {0} receives a deposit of EUR 4,800.", "landlord", "tenant"),
        (SALE, "The bakery was sold to {0}.", "Castor Group", "Pike Partners"),
        (PURCHASE, "{0} was bought by {1}.", "Castor Group", "Orlen Foods"),
        (PARTS, "The {0} breaks the request into steps.", "Query Planner", "Step Runner"),
        (MINUTES, "{0} chaired the meeting.", "Tom Reyes", "Olga Berg"),
        (VAN, "{0} is booking the van.", "Ines", "Paul"),
        (VAN, "{0} is asked to bring the keys.", "Paul", "Ines"),
        (TRIP, "{0} approved the trip.", "Ines Roth", "Paul Adler"),
    ],
)
def test_one_party_is_not_taken_for_another(checker, source, claim, right, wrong):
    assert checker.check(claim.format(right, wrong), [source]).verdict == "supported"
    judgement = checker.check(claim.format(wrong, right), [source])
    assert judgement.verdict in ("unsupported", "contradicted")
    theirs, claimed = judgement.reason.split(", not ")
    assert right in theirs and wrong in claimed


def test_a_sure_mixup_is_contradicted_by_its_sentence(checker):
    judgement = checker.check("Olga Berg chaired the meeting.", [MINUTES])
    assert judgement.verdict == "contradicted"
    assert judgement.reason == "The source says this of Tom Reyes, not Olga Berg."
    assert [MINUTES[x.start : x.end] for x in judgement.evidence] == ["The meeting was chaired by Tom Reyes."]


def test_a_role_stands_for_its_holder(checker):
    source = "The Supplier shall insure the goods. The Customer shall unload them."
    context = Context(roles={"Supplier": "Norvik Ltd", "Customer": "Halden GmbH"})
    assert checker.check("Norvik must insure the goods.", [source], context=context).verdict == "supported"
    wrong = checker.check("Halden must insure the goods.", [source], context=context)
    assert wrong.reason == "The source says this of Norvik, not Halden."


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        (MERGER, "Brightwell gets a termination fee from Halden if the merger fails."),
        (SALE, "Castor Group bought the bakery from Orlen Foods."),
        (
            "In June, Orlen Foods signed a deal with Castor Group.",
            "Castor Group signed a deal with Orlen Foods.",
        ),
        ("The Lender will lend the Borrower $2 million.", "The borrower owes the lender $2 million."),
        ("The Lessee shall repair the windows.", "The tenant repairs the windows."),
        (
            "International Business Machines supplies the servers to Castor Group.",
            "IBM supplies the servers.",
        ),
        ("Norvik shall refund the fares, as Norvik Bank has agreed.", "The bank refunds the fares."),
    ],
)
def test_another_name_or_the_other_side_of_a_verb_is_no_mixup(checker, source, claim):
    assert ", not " not in (checker.check(claim, [source]).reason or "")


def test_word_order_is_still_compared_without_the_reader(checker, encoders, monkeypatch):
    monkeypatch.setattr(encoders, "reader", lambda **_: None)
    judgement = checker.check("Brightwell owes Halden $5 million if the merger fails.", [MERGER])
    assert judgement.reason == "The source says this of Halden, not Brightwell."


def test_the_reader_is_not_loaded_unless_two_parties_are_in_question(checker, encoders, monkeypatch):
    monkeypatch.setattr(encoders, "reader", lambda **_: pytest.fail("loaded"))
    source = "The Landlord shall repair the roof."
    assert checker.check("The landlord has to mend the roof.", [source]).verdict == "supported"
