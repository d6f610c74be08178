"""What a line asserts where it stands. An empty claim is none."""

import pytest

from rag.grounding.statements import split_answer

ROOF = ["", "The Tenant repairs the roof", "The Tenant repairs the drains"]


def claims(text):
    return [each.claim for each in split_answer(text)[1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Tenant repairs:\n- the roof; and\n- the drains", ROOF),
        ("The Tenant repairs:\n•the roof [4]\n•\tthe drains", ROOF),
        ("The Tenant repairs:\na) the roof\n(ii) the drains", ROOF),
        ("The Tenant repairs:\r\n\r\nThe roof\r\nThe drains\r\n\r\nRent is due.", [*ROOF, "Rent is due."]),
        ("**The Tenant repairs**\n1. the roof\n2. the drains", ROOF[1:]),
        ("The Tenant may not:\n- Sublet the berth.", ["", "The Tenant may not sublet the berth."]),
        ("The following are prohibited:\n- Dogs", ["", "Dogs are prohibited"]),
        ("These renew yearly:\n- Acme and Bolt: in May", ["", "Acme and Bolt renew yearly: in May"]),
        ("Acme may end it if:\n- The rent is late.", ["", "Acme may end it if the rent is late."]),
        ("Acme has two sites:\n- Leeds", ["Acme has two sites.", "Acme has two sites, including Leeds"]),
        ("Sales rose 5%, led by:\n- Asia", ["Sales rose 5%.", "Sales rose 5%, led by Asia"]),
        ("Here are the key points:\n- Rent is due.", ["", "Rent is due."]),
        ("The requirements are as follows:", [""]),
        ("You may not do any of the following:\n1. Keep dogs.", ["", "You may not keep dogs"]),
        ("Acme repairs the roof, as follows:", ["Acme repairs the roof."]),
        ("Acme must pay, and these rules apply:", ["Acme must pay."]),
        ("Der Mieter repariert:\n- das Dach", ["", "Der Mieter repariert: das Dach"]),
        (
            "- Tenant\n  - Repairs:\n    - roof\n  - Pays the rent\n- Landlord\n  - must insure it",
            ["", "", "Tenant: Repairs: roof", "Tenant pays the rent", "", "Landlord must insure it"],
        ),
        ("1. **Acme lease**\n- Notice: 90 days", ["", "Acme lease: Notice: 90 days"]),
        ("- **Dogs:** Not mentioned in the lease.\n- Cats: the lease is silent.", ["", ""]),
        ("- **Landlord** – repairs the roof", ["Landlord repairs the roof"]),
    ],
)
def test_an_item_is_completed_by_what_it_stands_under(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Summary\nRent is due.", ["Rent is due."]),
        (
            "# Acme and Bolt\n## Acme lease\n- It ends in May.\n## Bolt lease\n- Rent: $40\n\nBoth are old.",
            ["Acme lease: It ends in May.", "Bolt lease: Rent: $40", "Both are old."],
        ),
        ("Acme Lease\n\nIt ends in May.", ["", "Acme Lease: It ends in May."]),
        ("### FY2023\n- Sales were $4 in FY2022.", ["Sales were $4 in FY2022."]),
        ("**The Tenant repairs the roof**\n\nIt is old.", ["The Tenant repairs the roof.", "It is old."]),
        ("## Sales Up 12%\n## Outlook", ["Sales Up 12%."]),
        ("**The Tenant**", ["The Tenant"]),
        ("Leeds\nYork\nHull", ["Leeds", "York", "Hull"]),
        ("**Who repairs the roof?**\nThe Tenant.", ["The Tenant repairs the roof."]),
    ],
)
def test_a_heading_names_or_asserts(text, expected):
    assert claims(text) == expected


@pytest.mark.parametrize(
    ("table", "claim"),
    [
        (
            "| Site | Sales ($M) | Share (%) |\n|--|--|--|\n| Leeds | 1,200 | 38.8 |",
            "Sales for Leeds was $1,200 million; Share for Leeds was 38.8%.",
        ),
        (
            "Acme's sales grew in FY2022:\n\nSite | Sales\n--- | ---\nLeeds | $5m",
            "Acme: FY2022: Sales for Leeds was $5m.",
        ),
        (
            "Acme (in thousands of dollars):\n| | 2022 | 2023 |\n|--|--|--|\n| Profit | (12) | – |",
            "Acme: Profit in 2022 was -$12 thousand.",
        ),
        (
            "Acme (in millions):\n| | 2023 |\n|--|--|\n| Diluted EPS | $1.20 |",
            "Acme: Diluted EPS in 2023 was $1.20.",
        ),
        (
            "| Firm | Year | Staff | Source |\n|--|--|--|--|\n| Acme | 2021 | 90 | p. 4 |",
            "Staff for Acme was 90 in 2021.",
        ),
        ("| Lease | Break clause |\n|--|--|\n| Acme | No |", "Acme has no break clause."),
        ("Item\t2023\nSales (€ bn)\t1.2", "Sales in 2023 was €1.2 billion."),
        ("Item\t2023\tChange\nRent\t$5\t+25%", "Rent in 2023 was $5; Change in Rent was +25%."),
        ("Landlord\tAcme", "Landlord is Acme."),
    ],
)
def test_a_row_is_said_with_its_headers_and_units(table, claim):
    assert claims(table)[-1] == claim


def test_a_wrapped_sentence_is_one_statement():
    text = "The rent for the berth is paid each month to Marta Elin\nLindqvist, of Hull."
    assert claims(text) == [text.replace("\n", " ")]


def test_a_statement_knows_the_claims_before_it_and_the_next_two_of_its_paragraph():
    statements = split_answer("Notes:\n\nIt is red. It is old. It is big. It is wet.\n\nIt is new.")[1]
    assert statements[1].after == ("It is old.", "It is big.")
    assert statements[4].after == ()
    assert statements[3].before == ("It is red.", "It is old.")
