"""A claim's figures against those of invented accounts, contracts and mails. No model runs."""

import pytest

from rag.grounding.evidence import ClaimSearch
from rag.grounding.findings import Context
from rag.grounding.stated import stated_findings

INCOME = """Larkspur 2023 report › Statements of income
(In millions, except per share amounts)
Year Ended June 30, (In millions, except per share amounts) | 2023 | 2022
Revenue: | |
Ferries | $ 6,150 | $ 7,595
Freight | 2,381 | 1,762
Total revenue | 8,531 | 9,357
Cost of revenue: | |
Ferries | 1,788 | 2,141
Freight | 1,490 | 1,162
Total cost of revenue | 3,278 | 3,303
Research and development | 198 | 204
Sales and marketing | 469 | 571
General and administrative | 456 | 461
Operating income | 2,018 | 1,816
Net income (loss) | $ 1,679 | $ (219)
Earnings per share: | |
Diluted | $ 2.10 | $ (0.27)"""
CASH = """Larkspur 2023 report › Statement of cash flows
(Millions) | 2023 | 2022
Depreciation and amortization | 488 | 544
Net cash provided by operating activities | 2,439 | 2,240
Purchases of property, plant and equipment (PP&E) | (577) | (373)"""
BALANCE = """Quillon accounts › Balance sheet
(in thousands) | As of December 31, 2021 | As of December 31, 2020
Accounts payable | $ 359,555 | $ 312,842
Total current liabilities | 4,377,312 | 3,586,657
Long-term debt | 6,499,432 | 3,364,311"""
NO_UNIT = "Halden accounts › Stock\n| 2021 | 2020\nInventories | $ 3,877 | $ 3,104\nReceivables | 912 | 877"
QUARTERS = """Tidewater results
($ million) | Three Months Ended June 30, 2023 | Twelve Months Ended June 30, 2023
EBITDA | 510 | 2,080
Adjusted EBITDA | 540 | 2,118"""
SEGMENTS = "Northgate › Segments\n(€ million) | North | South | Total\nSales | 410 | 220 | 630"
WEEKS = "Alder › Goodwill\n(in millions) | January 1, 2023 | January 2, 2022\nGoodwill | $ 4,523 | $ 3,524"
LEASE = (
    "Berth lease › Terms\n"
    "4.2 The monthly rent is $2,400 and the deposit is $5,000. The lease begins on 5 March 2024. "
    "Either party may end the lease with a notice period of three months. "
    "Invoices are payable within thirty (30) days. The insurer must pay at least $900 for each claim."
)
NEWS = (
    "Fares went from $14 to $16. We carried 114,000 people, 63,000 in the U.S. and 51,000 elsewhere. "
    "Fuel cost $8.9 million in 2023 and $7.1 million in 2022. "
    "Rents were $31 million, $28 million and $22 million in 2023, 2022 and 2021, respectively. "
    "In May we agreed to buy Alder Tugs. The price is $8 million. We expect 67-71 cents a share. "
    "We have 3,500 sailors at 16 ports. We paid $17 million, net of cash acquired, and a fee of $3 million. "
    "Figure 2 shows the 787 and the 777X. The ferry leaves at 7:40 and 15:10."
)
FEES = (
    "The club pays a retainer of fifty thousand dollars ($50,000USD) in 2031 and sixty thousand dollars "
    "($60,000USD) in 2032. Late sums bear interest of one (1%) percent per month.\n"
    "The retainer is paid as follows:\n(i) $35,000 by February 1\n(ii) $15,000 by July 1"
)
NOTES = (
    "Week 7 › Notices\nLab report due 12 May\nTest 19 May, room B2\n"
    "We use the entire Harbour test set, consisting of 204 examples. We use a test set of 231 questions."
)
AGEING = "($m) | Less than 1 year | 1–5 years\n4.5% notes | 310 | 420\n6% notes | 150 | 275"
SCORES = "Accuracy (%) on two sets.\nMethod | Maps | Tides\nPlain | 65.0 | 40.8\nPlain + Search | 73.2 | 68.7"
STAFF = "ID | Name | Start date\n101 | Ada Lind | 2019-04-01\n102 | Bo Kerr | 2021-09-15"
RESULTS = (
    "Sales were 12% higher at $4.2 billion, while operating profit fell 3% to $610 million. "
    "The dividend was raised to $1.10 from $1.04. Europe contributed $1.3 billion and Asia $0.9 billion."
)
DOSES = "Take 500 mg every 6 hours. Children over 6 take 250 mg."
MAIL = (
    "Re: Boat drill\nFrom: Ida Voss\nDate: 2025-03-14 09:12\nApproved, if it ends by 4 pm. It is on 29 April."
)
PIERS = "Berth | Length | Fee per night\nPier 69 | 70 m | 195 crowns\nPier 70 | 75 m | 210 crowns"
ACCOUNTS = [INCOME, CASH]


def findings(claim, passages, **context):
    passages = [passages] if isinstance(passages, str) else passages
    return stated_findings(claim, ClaimSearch(claim, passages), passages, Context(**context))


def faults(claim, passages, **context):
    return [each for each in findings(claim, passages, **context) if each.verdict != "supported"]


def short(value):
    return value[:50] if isinstance(value, str) and "\n" not in value else ""


@pytest.mark.parametrize(
    ("claim", "passages"),
    [
        ("Larkspur reported total revenue of $8,531 million for fiscal 2023.", ACCOUNTS),
        ("Revenue stood at about $8.5 billion in FY23.", ACCOUNTS),
        ("Net sales were $9,357 million in the year ended June 30, 2022.", ACCOUNTS),
        (
            "Freight revenue was $2,381 million in 2023, compared with $1,762 million a year earlier.",
            ACCOUNTS,
        ),
        ("R&D was $198 million and sales and marketing $469 million in 2023.", ACCOUNTS),
        ("FY2023 capex was $577 million, shown in the cash flow statement.", ACCOUNTS),
        ("Cash from operations came to $2,439 million in FY2023.", ACCOUNTS),
        ("Diluted EPS was $2.10 in 2023.", ACCOUNTS),
        ("Larkspur posted a net loss of $219 million in 2022.", ACCOUNTS),
        ("Freight: Revenue ($ millions) is 2,381.", ACCOUNTS),
        ("Quillon had total current liabilities of about $4,377 million as of December 31, 2021.", BALANCE),
        ("Long-term debt was $3.4 billion at the end of FY2020.", BALANCE),
        ("Inventories were $3,877 million in FY2021.", NO_UNIT),
        ("Adjusted EBITDA for FY2023 (the twelve months ended June 30, 2023) was $2,118 million.", QUARTERS),
        ("Adjusted EBITDA was $540 million in the three months ended June 30, 2023.", QUARTERS),
        ("Fourth-quarter adjusted EBITDA was $540 million.", QUARTERS),
        ("Non-cash items were $155 million.", "($m) | 2023\nNon-cash items | 155\nTax | 30"),
        ("Q4 adjusted EBITDA was $540 million.", QUARTERS),
        ("Sales were €630 million, with €410 million in the North.", SEGMENTS),
        ("Goodwill was $4,523 million in fiscal 2022.", WEEKS),
        ("The 4.5% notes in 1-5 years are $420 million.", AGEING),
        ("Pier 70 has a length of 75 m and a fee per night of 210 crowns.", PIERS),
    ],
    ids=short,
)
def test_a_claim_about_cells_is_wholly_explained(claim, passages):
    found = findings(claim, passages)
    assert [each.reason for each in found if each.verdict != "supported"] == []
    assert ClaimSearch(claim, []).stems - {x for each in found for x in each.explained} == set()


@pytest.mark.parametrize(
    ("claim", "passages"),
    [
        ("Under clause 4.2 the deposit is 5,000 dollars and the rent $2,400 a month.", LEASE),
        ("Three months' notice is needed, and invoices fall due in 30 days.", LEASE),
        ("The lease starts in March 2024.", LEASE),
        ("Fares went up to $16, from $14.", NEWS),
        ("They carried 63,000 people in the US.", NEWS),
        ("In 2023, fuel rose from $7.1 million to $8.9 million.", NEWS),
        ("Rents were $28 million in 2022.", NEWS),
        ("The 787 and the 777X are in Figure 2.", NEWS),
        ("They agreed to buy Alder Tugs for $8 million.", NEWS),
        ("They expect $0.67 to $0.71 a share.", NEWS),
        ("Sailors: 3,500", NEWS),
        ("They paid $17 million net of cash acquired.", NEWS),
        ("The retainer is $50,000 for 2031 and $60,000 for 2032.", FEES),
        ("The retainer includes $15,000 by July 1.", FEES),
        ("Interest is a monthly 1%.", FEES),
        ("The lab report is due on 12 May.", NOTES),
        (
            "Net income was $95 million.",
            "($m) | 2023\nNet income | 99\nNet income attributable to Alder plc | 95",
        ),
        ("Operating income was $2,018 million, against $1,816 million in 2022.", ACCOUNTS),
        ("It earned less operating income, but research cost $198 million.", ACCOUNTS),
        ("It took effect on 7/1/98.", "This Agreement is effective 7/1/98."),
        (
            "It renews for one year each time, after an initial three-year term, unless terminated.",
            "The initial term is three (3) years. "
            "After the initial term, unless terminated, it renews each time for one (1) year.",
        ),
        ("Two lines made up revenue of $8,531 million.", ACCOUNTS),
        ("Plain with Search reaches 68.7% on Tides, against 40.8% for Plain.", SCORES),
        ("Ada Lind joined in 2019.", STAFF),
        ("Revenue grew 12% to $4.2 billion; operating profit was down 3%, at $610 million.", RESULTS),
        ("It has 12 ropes.", "Item | Qty | Amount\nRope | 12 | €102.00\nPaint | 4 | €124.00"),
        ("It weighs about 41 grams.", "Part | Detail\nWeight | 40.9 g"),
        ("It has a 6-inch base.", "Draw a cone with a 6” base."),
        ("Ida approved the drill on 14 March 2025.", [MAIL, "Ida must approve the drill by 18 March."]),
        ("It leaves at 3:10 pm.", NEWS),
        ("Ida Voss approved it on 14 March 2025, for 29 April.", MAIL),
        ("Der Umsatz lag 2023 bei 8.531 Millionen Dollar.", ACCOUNTS),
        ("In 2023 revenue fell from $9,357 million to $8,531 million.", ACCOUNTS),
    ],
    ids=short,
)
def test_a_figure_that_is_given_for_that_thing_passes(claim, passages):
    assert findings(claim, passages)
    assert [each.reason for each in faults(claim, passages)] == []


@pytest.mark.parametrize(
    ("claim", "passages", "reason"),
    [
        ("Total revenue was $9,357 million in FY2023.", ACCOUNTS, "says 8,531 million, not $9,357 million"),
        ("Revenue was $6,150 million in 2023.", ACCOUNTS, "says 8,531 million, not"),
        ("Revenue was $3,278 million in 2023.", ACCOUNTS, "says 8,531 million, not"),
        ("Operating income was $1,679 million in 2023.", ACCOUNTS, "says 2,018 million, not"),
        ("Sales and marketing was $456 million in 2023.", ACCOUNTS, "says 469 million, not"),
        ("FY2023 capex was $488 million.", ACCOUNTS, "says 577 million, not"),
        ("Operating income was $2,018 billion in 2023.", ACCOUNTS, "says 2,018 million, not"),
        ("Operating income was €2,018 million in 2023.", ACCOUNTS, "says 2,018 million, not"),
        ("Total current liabilities were $4,377 thousand in 2021.", BALANCE, "says 4,377,312 thousand"),
        ("Adjusted EBITDA for FY2023 was $540 million.", QUARTERS, "says 2,118 million"),
        ("Adjusted EBITDA for FY2023 was $2,080 million.", QUARTERS, "says 2,118 million"),
        ("Sales were €410 million.", SEGMENTS, "says 630 million"),
        ("Goodwill was $3,524 million in fiscal 2022.", WEEKS, "says $ 4,523 million"),
        ("Pier 70 is 70 m in length.", PIERS, "says 75 m, not 70 m"),
        ("The monthly rent is $5,000.", LEASE, "says $2,400, not $5,000"),
        ("The monthly rent is €2,400.", LEASE, "says $2,400, not €2,400"),
        ("The notice period is three weeks.", LEASE, "says three months, not three weeks"),
        ("The insurer must pay at most $900 for each claim.", LEASE, "opposite limit at $900"),
        ("The lease begins on 6 March 2024.", LEASE, "says 5 March 2024, not 6 March 2024"),
        ("The lease begins in 2025.", LEASE, "says 5 March 2024, not 2025"),
        ("Late sums carry interest of 1% a year.", FEES, "says one (1%) percent per month, not per year"),
        ("The retainer is $50,000 for 2032.", FEES, "says $60,000USD, not $50,000"),
        ("Fares went from $16 to $14.", NEWS, "says $14, not $16"),
        ("Fuel cost $7.1 million in 2023.", NEWS, "says $8.9 million, not $7.1 million"),
        ("Rents were $22 million in 2022.", NEWS, "says $28 million, not $22 million"),
    ],
    ids=short,
)
def test_another_value_for_that_very_thing_is_contradicted(claim, passages, reason):
    fault = faults(claim, passages)[0]
    assert (fault.verdict, len(fault.evidence)) == ("contradicted", 1)
    assert reason in fault.reason


@pytest.mark.parametrize(
    ("claim", "passages"),
    [
        ("Net income was $219 million in 2022.", ACCOUNTS),
        ("Larkspur posted a net loss of $1,679 million in 2023.", ACCOUNTS),
        ("Freight revenue was $1,490 million in 2023.", ACCOUNTS),
        ("Operating income was $2,018 in 2023.", ACCOUNTS),
        ("Operating income rose by $2,018 million in 2023.", ACCOUNTS),
        ("Revenue rose from $8,531 million in 2022 to $9,357 million in 2023.", ACCOUNTS),
        ("Total revenue was $8,531 million in 2019.", ACCOUNTS),
        ("Long-term debt was $6,499 million as of March 31, 2021.", BALANCE),
        ("You put down a deposit of $2,400 and owe rent of $5,000.", LEASE),
        ("The monthly rent is $2,400 million.", [LEASE, INCOME]),
        ("The tip was $5 million.", ["Alder › Deal\nWe paid $17 million, and a tip of $5.", WEEKS]),
        ("The lab report is due on 19 May, they say.", NOTES),
        ("The authors took the whole Harbour test set, which has 231 examples.", NOTES),
        ("Stop above 300 kPa.", "Stop if it exceeds 300 mmHg (40 kPa)."),
        ("Operating income was $2,018 million in 2022.", [INCOME, "Operating income of $2,018 million."]),
        ("Cash from operations was $1,862 million.", f"{CASH}\nFree cash flow | 1,862 | 1,867"),
        ("Inventories were $950 million.", [NO_UNIT, "| 2021 | 2020\nFuel inventories | $ 950 | $ 900"]),
        ("A gain of $20 million came in Q2.", "We booked a gain of $20 million in the third quarter."),
        ("The 6% notes in 1-5 years are $420 million.", AGEING),
        ("The 4.5% notes in less than one year are $420 million.", AGEING),
        ("Plain scores 40.8% on Maps.", SCORES),
        ("Plain with Search reaches 40.8% on Tides.", SCORES),
        ("Ada Lind started in 2021.", STAFF),
        ("Revenue was $610 million.", RESULTS),
        ("Operating profit fell by $610 million.", RESULTS),
        ("The dividend is now $1.04.", RESULTS),
        ("Asia brought in $1.3 billion.", RESULTS),
        ("Children take 500 mg.", DOSES),
        ("The notice to quit is 30 days.", LEASE),
        ("Under clause 7.1 the deposit is $5,000.", LEASE),
        ("The ferry leaves at 7:45.", NEWS),
        ("Ida Voss approved it on 15 March 2025.", MAIL),
        ("Der Umsatz lag 2022 bei 8.531 Millionen Dollar.", ACCOUNTS),
    ],
    ids=short,
)
def test_a_figure_that_is_not_given_for_that_thing_fails(claim, passages):
    assert faults(claim, passages)


@pytest.mark.parametrize(
    "claim",
    [
        "Revenue fell by $826 million in 2023.",
        "Average operating income was $1,917 million.",
        "The sum of freight revenue and ferry revenue in 2023 was $8,530 million.",
        "The change in operating income from 2022 to 2023 was $202 million.",
        "The operating margin was 23.7% in 2023.",
        "Free cash flow was $1,862 million in 2023.",
    ],
)
def test_a_figure_that_was_worked_out_is_not_contradicted(claim):
    assert [each.verdict for each in faults(claim, ACCOUNTS)] == ["unsupported"]


@pytest.mark.parametrize(
    ("claim", "context", "passes"),
    [
        ("$2,018 million.", {"question": "What was the operating income in 2023?"}, True),
        ("$1,816 million.", {"question": "What was the operating income in 2023?"}, False),
        ("$1,679 million.", {"question": "What was the operating income in 2023?"}, False),
        ("It stood at $1,816 million in 2022.", {"before": ("Operating income rose.",)}, True),
        ("It stood at $3,303 million in 2022.", {"before": ("Operating income rose.",)}, False),
        ("Revenue was $2,381 million.", {"question": "How did freight do in 2023?"}, True),
    ],
)
def test_what_went_before_completes_a_clause(claim, context, passes):
    assert (not faults(claim, ACCOUNTS, **context)) == passes


def test_words_that_no_cell_accounts_for_are_left_to_the_model():
    claim = "Operating income was not $2,018 million in 2023, thanks to cheap fuel."
    amount = findings(claim, ACCOUNTS)[0]
    assert amount.explained.isdisjoint({"not", "cheap", "fuel"})
    assert amount.prose == "Operating income was $2,018 million in 2023."


def test_a_sentence_is_given_to_the_model_with_the_figure_as_the_claim_writes_it():
    (amount,) = findings("Invoices must be paid in 30 days.", LEASE)
    assert (amount.prose, amount.explained) == ("Invoices are payable within 30 days.", {"30", "day"})


WAGES = "The porter earns €24,000 per annum, payable weekly. The annual levy is $600, billed quarterly."
HARVEST = "Barley yields dropped by 12% on wet land. Farm prices rose 4%. Exports grew by 6%."
BURSARY = ["The study bursary is at most $800.", "Item | Price\nLaptop | 950"]


@pytest.mark.parametrize(
    ("claim", "passages", "reason"),
    [
        ("The porter earns €24,000 a week.", WAGES, "per year, not per week"),
        ("The porter's weekly pay is €24,000.", WAGES, "per year, not per week"),
        ("The levy is $600 per quarter.", WAGES, "per year, not per quarter"),
        ("Barley yields dropped to 12% on wet land.", HARVEST, "by 12%, not to 12%"),
        ("Farm prices climbed sharply to 4%.", HARVEST.replace("rose", "sharply rose"), "by 4%, not to 4%"),
        ("The bursary is no less than $800.", BURSARY, "opposite limit"),
    ],
)
def test_the_right_number_in_another_sense_fails_and_says_so(claim, passages, reason):
    assert reason in faults(claim, passages)[0].reason


@pytest.mark.parametrize(
    ("claim", "passages"),
    [
        ("The porter earns €24,000 a year.", WAGES),
        ("The porter's €24,000 is paid weekly.", WAGES),
        ("The levy of $600 is billed each quarter.", WAGES),
        ("Barley yields fell 12%.", HARVEST),
        ("Farm inflation rose to 4%.", HARVEST),
        ("Export growth fell to 6%.", HARVEST),
        ("Wet land led to a 12% drop in barley yields.", HARVEST),
    ],
)
def test_the_same_sense_in_other_words_passes(claim, passages):
    assert faults(claim, passages) == []
