"""Two leases and a thread of mails, which say nearly the same and must not stand in for each other."""

import io

import pytest

from rag.grounding.claims import unmentioned
from rag.grounding.every import readings
from rag.grounding.mails import voice_at
from rag.grounding.statements import split_answer
from rag.services import Services
from rag.settings import Settings
from rag.tools.check import check_text
from rag.types import LOCAL_USER
from tests.support import office
from tests.support.waiting import settled

LEASE = """# {title}

This lease{site} is made on 2 May 2021 between {owner} (the "Landlord") and {user} (the "Tenant").

## 1. Rent
The Tenant shall pay a deposit of £{deposit}. The Tenant shall clean the yard.

## 2. Repairs
The {repairer} shall repair the boiler. The Tenant {may} keep animals on the premises.
"""
REPLY = """The audit has been put off, and is now on 19 March.

On Mon, 3 Feb 2025 at 9:12 AM, Ines Rocha <ines@example.com> wrote:
> The audit is on 5 March. The auditors need 6 laptops.
> I will book the room.
"""
FILES = {
    "a.md": LEASE.format(
        title="Lease: Quarry Street",
        site="",
        owner="Ashby Land Ltd",
        user="Tern Books Ltd",
        deposit="4,100",
        repairer="Landlord",
        may="may not",
    ),
    "b.md": LEASE.format(
        title="Lease",
        site=" of the shop at Fenwick Square",
        owner="Dunmore Homes Ltd",
        user="Pike Tools Ltd",
        deposit="5,300",
        repairer="Tenant",
        may="may",
    ),
    "audit.eml": office.mail("Joel Marsh", 9, "Re: Audit", REPLY),
    "fair1.eml": office.mail("Ines Rocha", 2, "Book fair", "Our stand at the book fair costs 700 euros."),
    "fair2.eml": office.mail("Joel Marsh", 4, "Re: Book fair", "Correction: the stand costs 950 euros."),
}


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory, encoders):
    with Services(
        Settings(data_dir=tmp_path_factory.mktemp("like"), llm_provider="quotes"), encoders
    ) as opened:
        for name, text in FILES.items():
            settled(opened, opened.library.add(LOCAL_USER, name, io.BytesIO(text.encode())).id)
        yield lambda text: [
            x.verdict for x in check_text(opened.tools.context(LOCAL_USER, None), text).sentences
        ]


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("The Quarry Street deposit is £{}.", "4,100", "5,300"),
        ("The deposit at Fenwick Square is £{}.", "5,300", "4,100"),
        ("## Quarry Street\nThe deposit is £{}.", "4,100", "5,300"),
        (
            "# Notes for Monday's call\n\n## Quarry Street\n\nThe {} repairs:\n- the boiler",
            "Landlord",
            "Tenant",
        ),
        ("# Memo on the Pike lease\n\nThe deposit is £{}.", "5,300", "4,100"),
        ("Under both leases the Tenant {}.", "cleans the yard", "repairs the boiler"),
        ("Both tenants must {}.", "clean the yard", "repair the boiler"),
        ("The audit is on {} March.", "19", "5"),
        ("The audit {} 5 March.", "was originally on", "will be on"),
        ("The auditors need {} laptops.", "6", "19"),
        ("The stand at the book fair costs {} euros.", "950", "700"),
        ("{} will book the room.", "Ines", "Joel"),
    ],
)
def test_only_the_right_one_passes(verdicts, text, right, wrong):
    assert verdicts(text.format(right))[-1] == "supported"
    assert verdicts(text.format(wrong))[-1] in ("unsupported", "contradicted")


def test_neither_must_hold_in_each(verdicts):
    assert verdicts("Neither lease allows the Tenant to keep animals.")[0] in ("unsupported", "contradicted")


def test_an_absence_is_flagged_only_if_a_passage_treats_the_topic(verdicts):
    assert verdicts("The Tern lease does not say anything about animals.") == ["unsupported"]
    assert verdicts("The Tern lease is silent on parking.") == ["no_claim"]
    assert verdicts("The Tern lease does not mention the audit.") == ["no_claim"]
    assert unmentioned("The lease does not mention when the deposit is returned.") is None


@pytest.mark.parametrize(
    ("claim", "reading"),
    [
        ("Neither lease allows pets.", ("lease", 2, "The lease does not allow pets.")),
        ("All three companies' sales rose.", ("company", 3, "The company's sales rose.")),
        ("None of the contracts can be ended.", ("contract", None, "The contract can not be ended.")),
    ],
)
def test_a_claim_on_all_is_said_of_one(claim, reading):
    assert reading in readings(claim)


def test_a_rule_for_all_of_something_is_not_about_the_documents():
    assert readings("All reports are due in May.") == []


def test_a_quoted_line_is_its_writers():
    mail = f"From: Joel Marsh\nTo: Ines Rocha\n{REPLY}"
    assert voice_at(mail, mail.index("put off")) == ("Joel Marsh", "Ines Rocha", 0)
    assert voice_at(mail, mail.index("I will")) == ("Ines Rocha", "Joel Marsh", 1)
    copied = "From: Joel Marsh\nFine.\n-----Original Message-----\nFrom: Ines Rocha\nI will pay."
    assert voice_at(copied, copied.index("I will")) == ("Ines Rocha", "Joel Marsh", 1)


@pytest.mark.parametrize(
    ("title", "claim"),
    [
        ("Notes for the 2025 board meeting", "Sales: $5m"),
        ("Summary of the 2022 accounts", "2022: Sales: $5m"),
        ("Export business", "Export business: Sales: $5m"),
    ],
)
def test_a_texts_own_title_claims_nothing_but_its_period(title, claim):
    assert split_answer(f"# {title}\n\n- Sales: $5m")[1][-1].claim == claim
