"""Each text is a document's opening, a block a line. `#` marks a heading, and ` | ` a table's row."""

import pytest

from rag.library.about.dates import first_date
from rag.library.about.mail import thread_of
from rag.library.about.names import name_at
from rag.library.about.recognise import recognise
from rag.reading.blocks import Block
from rag.types import About
from tests.growth.timing import grows_too_fast


def about(text, name="a.pdf", pages=1):
    def block(line):
        kind = "heading" if line.startswith("# ") else "row" if " | " in line else "paragraph"
        return Block(line.removeprefix("# "), kind, 1 if pages else None)

    return recognise([block(line.strip()) for line in text.strip().splitlines()], pages, name)


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("this 3rd day of May, 2021", "2021-05-03"),
        ("Sept. 9, 2021", "2021-09-09"),
        ("am 1. März 2021", "2021-03-01"),
        ("5 de enero de 2021", "2021-01-05"),
        ("in October 2021", "2021-10"),
        ("03.04.2021", "2021-04-03"),
        ("12/31/99", "1999-12-31"),
        ("3/4/2021", "2021"),
        ("2021年3月4日", "2021-03-04"),
        ("February 30, 2021", None),
        ("section 3.4.12, and 2021 crates", None),
    ],
)
def test_a_date_is_as_exact_as_is_certain(text, date):
    assert first_date(text) == date


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Otter & Plum, Inc., a Maine corporation", "Otter & Plum, Inc."),
        ("the Bank of Skye and Otter Ltd", "Bank of Skye"),
        ("Ministry of Tides and Weather, whose", "Ministry of Tides and Weather"),
        ("Pier 9 Boats LLC of Dover", "Pier 9 Boats LLC"),
        ("Otter Boats 12 Quay Street", "Otter Boats"),
        ("Otter (Europe) Limited. The rest", "Otter (Europe) Limited"),
        ("__________, a company", ""),
    ],
)
def test_where_a_name_ends(text, name):
    assert name_at(text)[0] == name


@pytest.mark.parametrize(
    ("text", "names", "roles", "date"),
    [
        (
            """# Exhibit 10.2
            # SUPPLY AGREEMENT
            This Agreement ("Agreement") is made on June 5, 2020 ("Effective Date") between Otter Paint """
            """Works, Inc., a Maine corporation with offices at 4 Salt and Pepper Road ("OPW"), and Plum """
            """Stores Ltd (hereinafter the "Distributor"), each a "Party".
            WHEREAS, Heron Bank plc (the "Lender") made a loan dated May 1, 2019;
            Copies go to Writ & Brief LLP, 9 Court Street.""",
            ["Otter Paint Works, Inc.", "OPW", "Plum Stores Ltd"],
            {"OPW": "Otter Paint Works, Inc.", "Distributor": "Plum Stores Ltd"},
            "2020-06-05",
        ),
        (
            """# Mietvertrag
            zwischen der Otter Immobilien GmbH & Co. KG (Vermieterin) und Jana Pflaum (Mieterin)
            Das Mietverhältnis beginnt am 1. Mai 2024.""",
            ["Otter Immobilien GmbH & Co. KG", "Jana Pflaum"],
            {"Vermieterin": "Otter Immobilien GmbH & Co. KG", "Mieterin": "Jana Pflaum"},
            "2024-05-01",
        ),
        (
            """RESELLER AGREEMENT
            This Agreement is between Otter Inc., a Maine corporation, and [*] ("Reseller").""",
            ["Otter Inc."],
            {},
            None,
        ),
        (
            """NON-DISCLOSURE AGREEMENT
            This Agreement is between ________ ("Recipient") and the Company (the "Discloser").""",
            [],
            {},
            None,
        ),
        (
            """March 2, 2018
            Re: Talks
            Ladies and Gentlemen:
            You have asked about Otter Corp., a Maine corporation (the "Company"). This Agreement binds you.
            This letter agreement lasts a year. This letter agreement is under the law of Maine.
            OTTER CORP. PLUM CAPITAL LLC
            By: /s/ Ann Lee By: /s/ Bo Ek""",
            ["Otter Corp.", "PLUM CAPITAL LLC"],
            {"Company": "Otter Corp."},
            "2018-03-02",
        ),
        (
            "# Lease\nLandlord: Otter Estates\nTenant: Ann Lee, 4 Quay Street\nDate: 2 May 2022",
            ["Otter Estates", "Ann Lee"],
            {"Landlord": "Otter Estates", "Tenant": "Ann Lee"},
            "2022-05-02",
        ),
        (
            "# Loan Agreement\nTable of Contents\n"
            + "Section 1.01 Defined Terms | 4\n" * 300
            + 'This Agreement is made on 4 May 2020 by and between Otter Bank ("Lender") '
            'and Ann Lee ("Borrower").',
            ["Otter Bank", "Ann Lee"],
            {"Lender": "Otter Bank", "Borrower": "Ann Lee"},
            "2020-05-04",
        ),
        (
            """Our ref: SEA/NDA
            CONFIDENTIALITY AGREEMENT
            PARTIES:
            (1) Otter Company Holdings Ltd, of 4 Quay Street (the "Discloser"); and
            (2) CLIENT NAME (the "Recipient")
            5 STORAGE AND USE OF THE SECRETS
            Prices are those in force as of 1 May 2019.
            IN WITNESS WHEREOF they have signed.
            Date: 2 June 2020""",
            ["Otter Company Holdings Ltd"],
            {"Discloser": "Otter Company Holdings Ltd"},
            "2020-06-02",
        ),
        (
            """# Dealer Agreement
            Otter Paints (Leeds) Ltd hereinafter referred to as ("Otter Leeds")
            Plum Car Repair hereinafter referred to as ("DEALER")""",
            ["Otter Paints (Leeds) Ltd", "Otter Leeds", "Plum Car Repair"],
            {"Otter Leeds": "Otter Paints (Leeds) Ltd", "Dealer": "Plum Car Repair"},
            None,
        ),
    ],
    ids=["preamble", "German", "redacted", "template", "letter", "form", "contents", "listed", "no between"],
)
def test_a_contract_has_its_parties_and_no_others(text, names, roles, date):
    found = about(text)
    assert (found.kind, found.names, found.roles, found.date) == ("contract", names, roles, date)


def filing(form, ended, rest=""):
    return about(f"""# SECURITIES AND EXCHANGE COMMISSION
        Washington, D.C. 20549
        # FORM {form}
        For the period ended {ended}
        Commission file number 1-234 OTTER BOATS, INC. | (Exact name of registrant)
        {rest}""")


@pytest.mark.parametrize(
    ("form", "ended", "rest", "period"),
    [
        ("10-K", "June 30, 2021", "", "FY2021"),
        ("10-K", "January 2, 2022", "", "FY2021"),
        ("10-K", "January 29, 2022", "fiscal 2022 fiscal 2021 " * 5, "FY2022"),
        ("10-K", "January 29, 2022", "fiscal 2021 fiscal 2020 " * 5, "FY2021"),
        ("10-Q", "March 31, 2021", "", "Q1 2021"),
        ("10-Q", "December 31, 2021", "Six Months Ended " * 3, "Q2 2022"),
        ("10-Q", "September 30, 2021", "Nine months ended " * 3, "Q3 2021"),
    ],
)
def test_a_period_is_in_the_company_s_own_years(form, ended, rest, period):
    found = filing(form, ended, rest)
    assert (found.period, found.date, found.names) == (period, first_date(ended), ["OTTER BOATS, INC."])
    assert found.kind == ("annual report" if form == "10-K" else "quarterly report")


@pytest.mark.parametrize(
    ("rest", "ticker"),
    [
        ("Title | Trading Symbol | Exchange\nClass A Common Stock | OTR | NYSE", "OTR"),
        ("Filler.\n" * 2000 + "Our common stock trades under the symbol “OTR”.", "OTR"),
        ("Otter Boats (Nasdaq: OTR) builds boats.", "OTR"),
        ("We bought Plum Corp. (NYSE: PLM) in May.", None),
    ],
    ids=["cover", "far in", "listed", "another's"],
)
def test_a_ticker(rest, ticker):
    assert filing("10-K", "June 30, 2021", rest).roles.get("Ticker") == ticker


def test_an_earnings_release():
    found = about("""# Otter Reports Third Quarter 2021 Results
        DOVER, Del., Oct. 28, 2021 -- Otter Boats, Inc. (NYSE: OTR) today reported that sales rose.""")
    assert (found.kind, found.period, found.date) == ("earnings release", "Q3 2021", "2021-10-28")
    assert found.names == ["Otter Boats, Inc.", "OTR", "Otter"]


@pytest.mark.parametrize(
    "credits",
    [
        "Ann Lee¹, Bo van Ek² and Cy Young¹\n¹Skye University ²Microsoft\n{ann, cy}@skye.example\n# Abstract",
        "Ann Lee Bo van Ek\nCy Young*\nDepartment of Tides, Skye University, UK\nMicrosoft\n"
        "Abstract: We count.",
        "Ann Lee 1 Bo van Ek 2 Cy Young 1\n# Abstract\nWe count.\n1Skye University, UK 2Microsoft",
    ],
)
def test_a_paper_has_authors_and_institutions(credits):
    found = about(f"Published as a paper at TIDES\n# Counting Otters with\n# Contract Theory\n{credits}")
    assert (found.kind, found.title) == ("paper", "Counting Otters with Contract Theory")
    assert found.roles == {
        "Authors": "Ann Lee; Bo van Ek; Cy Young",
        "Institutions": "Skye University; Microsoft",
    }


def test_a_mail_as_it_is_read(add):
    mail = (
        'From: "Lee, Ann" <ann@example.com>\nTo: Bo Ek <bo@example.com>, cy@example.com\n'
        "Subject: AW: Fwd: Date: the lease\nDate: Mon, 03 Mar 2025 23:30:00 -0800\n\n"
        "This is the lease that you asked for.\n\nFrom: Di Fox <di@example.com>\n"
    )
    assert add("a.eml", mail).about == About(
        title="AW: Fwd: Date: the lease",
        kind="email",
        names=["Ann Lee", "Bo Ek", "cy@example.com"],
        roles={"From": "Ann Lee", "To": "Bo Ek; cy@example.com"},
        date="2025-03-03",
        language="en",
        thread="Date: the lease",
    )
    assert [thread_of(each) for each in ("RE[2]: [EXT] Tea", "Report: May", "Re:")] == [
        "Tea",
        "Report: May",
        None,
    ]


@pytest.mark.parametrize(
    ("text", "name", "kind", "names"),
    [
        ("# Tidemaster 3\n# User Manual\n" + "Open the Otter app over Bluetooth.\n" * 8,
         "a.pdf", "manual", ["Tidemaster 3", "Otter"]),
        ("# User Manual\n# TX40 Tide Gauge", "a.pdf", "manual", ["TX40 Tide Gauge"]),
        ("Skye Harbour Council\n# Strategic Plan", "a.pdf", "plan", ["Skye Harbour Council"]),
        ("# Report on Tides\n" + "Otter Limited measures them.\n" * 8, "a.pdf", "report", ["Otter Limited"]),
        ("# Employee Handbook\nBe kind.", "a.docx", "manual", []),
        ("# Otter Boats Annual Report 2021\n© 2022 Otter Boats Limited. All rights reserved.",
         "a.pdf", "annual report", ["Otter Boats", "Otter Boats Limited"]),
        ("Otter Boats Ltd\n# Invoice No. 17\nTotal | 40", "a.pdf", "invoice", ["Otter Boats Ltd"]),
        ("# Minutes of the harbour board\nAll came.", "a.docx", "minutes", []),
        ("4 May 2021\nDear Ms Lee,\nThank you.", "a.docx", "letter", []),
        ("High Court\nOTTER LTD\nv.\nAnn LEE", "a.pdf", "court filing", ["OTTER LTD", "Ann LEE"]),
        ("# Supply Agreement\nWhat we signed", "a.pptx", "slides", []),
        ("# Invoice\nNo | Sum", "a.xlsx", "spreadsheet", []),
        ("# Contract Law in Brief\nA war between France and Spain (the Habsburgs) began.", "a.md", None, []),
        ("# Time limit (minutes)\n# Create a custom policy", "a.md", None, []),
        ("# Renew your permit | Self Help Guide", "a.md", "manual", []),
        ("# Policy Gradient Methods\nPhoto © Ann Lee", "a.pdf", None, []),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
def test_other_kinds(text, name, kind, names):
    found = about(text, name)
    assert (found.kind, found.names) == (kind, names)


def test_the_language_is_that_of_the_prose():
    german = (
        "Die Fähre fährt im Winter zweimal am Tag, wenn das Wetter es erlaubt, und sie ist nicht sehr teuer."
    )
    assert about(f"# The ferry\n{german}").language == "de"
    assert about("12 | 13\n14 | 15").language is None


@pytest.mark.parametrize("piece", ["between A and ", '("B") ', "Re: ", "1 May 2020 ", "By:\n", "© 2020 "])
def test_the_time_grows_no_faster_than_the_text(piece):
    assert not grows_too_fast(about, lambda size: "# Lease\n" + piece * (size // len(piece)), 20_000, 0.01)
