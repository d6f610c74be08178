import pytest

from rag.grounding.checker import Checker
from rag.grounding.derived import with_derived
from rag.grounding.evidence import ClaimSearch
from rag.grounding.findings import Context
from rag.grounding.stated import stated_findings
from rag.grounding.statements import split_answer
from rag.grounding.streaming import final_statements

INCOME = """Income statement (in millions)
Item | 2024 | 2023 | 2022
Sales | $910 | $840 | $955
Cost of sales | (540) | (520) | (570)
Gross profit | 370 | 320 | 385
Fuel costs | 61 | 77 | 52
Marketing | 88 | 70 | 66
Operating income | 221 | 173 | 267
Net loss | (12) | (30) | (8)"""
CASH = """Cash flows (in millions)
Item | 2024 | 2023
Net cash from operations | $305 | $262
Capital expenditures | (118) | (97)"""
ROUTES = """Fares by route (in thousands)
Route | 2024 | 2023
Harbour | $4,120 | $3,900
Island | 2,655 | 2,800
River | 1,025 | 700
Total fares | 7,800 | 7,400"""
LETTERS = [
    "Sent on 4 May 2024.\nThe survey of the hull is booked for 10 June. "
    "The yard charges €3,400 for the survey.",
    "Sent on 9 May 2024.\nThe survey of the hull has moved to 24 June. The fee for the survey is now €4,150.",
    "The charter begins on 1 March 2024. The charter has a term of eighteen months. The crew is paid "
    "$2,500 a month. The cook gets $18,000 and the pilot gets $27,500. "
    "The fleet has these ferries: Alma, Berta and Cora.",
]
SOURCES = [INCOME, CASH, ROUTES, *LETTERS]


def findings(claim, sources=SOURCES, **context):
    search, context = ClaimSearch(claim, sources), Context(**context)
    return with_derived(claim, search, sources, context, stated_findings(claim, search, sources, context))


def workings(found):
    assert [each.reason for each in found if each.verdict != "supported"] == []
    return [each.working for each in found if each.working]


def faults(found):
    return [(each.verdict, each.reason) for each in found if each.verdict != "supported"]


RIGHT = [
    # From the cells that it names.
    ("Sales rose by $70 million in 2024.", "910 − 840 = 70"),
    ("Sales grew 8.3%.", "(910 − 840) ÷ 840 = 8.33%"),
    ("Revenue fell 4.7% between 2022 and 2024.", "(910 − 955) ÷ 955 = −4.71%"),
    ("The change in fuel costs from 2023 to 2024 was -16 million.", "61 − 77 = −16"),
    ("Cost of sales rose by $20 million in 2024.", "540 − 520 = 20"),
    ("Marketing averaged $74.7 million over 2022-2024.", "(66 + 70 + 88) ÷ 3 = 74.67"),
    ("Fuel costs and marketing came to $149 million in total in 2024.", "61 + 88 = 149"),
    ("Marketing was $27 million higher than fuel costs in 2024.", "88 − 61 = 27"),
    ("Gross profit less marketing was $282 million in 2024.", "370 − 88 = 282"),
    ("The cook and the pilot get $45,500 in all: $18,000 for one and $27,500 for the other.", "= 45,500"),
    ("Marketing was 9.7% of sales in 2024.", "88 ÷ 910 = 9.67%"),
    ("Capex was 13% of sales in 2024.", "118 ÷ 910 = "),
    ("The Harbour route made up 52.8% of fares in 2024.", "4,120 ÷ 7,800 = 52.82%"),
    ("The operating margin was 20.6% in 2023.", "173 ÷ 840 = 20.6%"),
    ("The gross margin improved from 38.1% in 2023 to 40.7% in 2024.", "370 ÷ 910 = 40.66%"),
    ("The gross margin widened by 2.6 percentage points in 2024.", "= 2.56%"),
    ("Free cash flow was $187 million in 2024.", "305 − 118 = 187"),
    ("Marketing grew at a compound rate of 15.5% from 2022 to 2024.", "(88 ÷ 66) ^ (1/2) − 1 = 15.47%"),
    # From the operands that it gives.
    ("That leaves $282 million: gross profit of $370 million less marketing of $88 million.", "= 282"),
    ("Free cash flow = 305 − 118 = $187 million", "305 − 118 = 187"),
    ("The margin = (370 − 88) / 910 × 100 = 31.0%", "= 30.99%"),
    ("The cook and the pilot get $45,500 together: $18,000 and $27,500.", "$18,000 + $27,500 = 45,500"),
    ("The pilot gets $27,500 and the cook $18,000, a gap of $9,500.", "$27,500 − $18,000 = 9,500"),
    ("The crew is paid $2,500 a month, or $30,000 a year.", "$2,500 × 12 = 30,000"),
    ("The fee for the survey is now €4,150, up €750.", "€4,150 − €3,400 = 750"),
    ("The fee for the survey rose 22%, from €3,400 to €4,150.", "= 22.06%"),
    # Dates and counts.
    ("The survey has moved to 24 June, two weeks later than booked.", "10 June to 24 June = 14 days"),
    ("The charter ends on 31 August 2025.", "1 March 2024 + eighteen months = 31 August 2025"),
    ("The charter runs out in September 2025.", "= 1 September 2025"),
    ("The fleet has three ferries.", "3 are listed"),
    ("The cook and the pilot get $45,500 in total.", "$18,000 + $27,500 = 45,500"),
    ("Island brought in about a third of fares.", "2,655 ÷ 7,800 = 34.04%"),
    ("Marketing for Change was +25.7%.", "= 25.71%"),
    # Rises and ranks.
    ("Fuel costs fell in 2024.", "From 77 to 61"),
    ("The gross margin improved in 2024.", "From 38.1% to 40.66%"),
    ("Marketing was higher than fuel costs in 2024.", "88 > 61"),
    ("Sales were lower in 2023 than in 2022.", "840 < 955"),
    ("Harbour was the largest route in 2024.", "4,120 > 2,655"),
    ("Marketing grew faster than sales in 2024.", "25.71% > 8.33%"),
    ("Marketing has grown every year since 2022.", "From 66 to 88"),
    ("River had the lowest fares.", "1,025 < 2,655"),
]


@pytest.mark.parametrize(("claim", "working"), RIGHT, ids=lambda text: text[:30])
def test_a_result_is_recomputed(claim, working):
    found = workings(findings(claim))
    assert any(working in each for each in found), found


@pytest.mark.parametrize(
    "claim",
    [
        "Sales rose by $50 million in 2024.",  # as the gross profit did
        "Sales rose by $70 million in 2023.",
        "Sales rose by $70 billion in 2024.",
        "Sales rose by €70 million in 2024.",
        "Sales were $70 million in 2024.",  # no operation is named
        "Marketing averaged $63.3 million over 2022-2024.",  # as fuel costs did
        "The operating margin was 24.3% in 2023.",  # that of 2024
        "The gross margin was 24.3% in 2024, on operating income of $221 million and sales of $910 million.",
        "The Island route made up 52.8% of fares in 2024.",
        "The fee for the survey is now €4,150, up €850.",
        "The fee for the survey is now €4,150, down €750.",
        "The survey has moved to 24 June, three weeks later than booked.",
        "The survey has moved to 24 June, two weeks earlier than booked.",
        "The charter ends on 31 October 2025.",
        "The fleet has four ferries.",
        "Island brought in about half of fares.",
        "Marketing doubled in 2024.",
        "Operating cash flow less capex was $423 million in 2024.",
        "Marketing was about 19.6% of gross profit in 2023.",
        "Sales have grown every year since 2022.",
        "Marketing was $27 million lower than fuel costs in 2024.",
        "Sales rose by $70 million to $955 million.",
        "The fleet has four ferries: Alma, Berta and Cora.",
    ],
    ids=lambda text: text[:45],
)
def test_a_figure_of_another_row_year_unit_or_operation_fails(claim):
    assert faults(findings(claim))


@pytest.mark.parametrize(
    ("claim", "reason"),
    [
        ("Sales rose by $85 million in 2024.", "910 − 840 = 70, not $85 million"),
        ("Sales fell by $70 million in 2024.", "a rise"),
        ("Sales grew 18.3%, from $840 million to $910 million.", "= 8.33%, not 18.3%"),
        ("That leaves $292 million: gross profit of $370 million less marketing of $88 million.", "= 282"),
        ("Sales fell to $910 million in 2024.", "a rise, from 840 to 910"),
        ("Sales were $910 million, down from $840 million.", "a rise, from $840 million to $910 million"),
        ("Sales rose from $955 million in 2022 to $910 million in 2024.", "a fall"),
        ("Fuel costs increased sharply to 61 million.", "a fall, from 77 to 61"),
        ("Sales rose to $910 million and fuel costs grew to 61 million.", "a fall, from 77 to 61"),
        ("Fuel costs rose in 2024.", "a fall, from 77 to 61"),
        ("The gross margin declined in 2024.", "a rise, from 38.1% to 40.66%"),
        ("Fuel costs were higher than marketing in 2024.", "61 (Fuel costs) < 88 (Marketing)"),
        ("Island was the largest route in 2024.", "2,655 (Island) < 4,120 (Harbour)"),
    ],
    ids=lambda text: text[:30],
)
def test_a_sure_mistake_is_contradicted(claim, reason):
    found = faults(findings(claim))
    assert any(verdict == "contradicted" and reason in said for verdict, said in found), found


@pytest.mark.parametrize(
    "claim",
    [
        "Organic sales grew 6.1% in 2024.",
        "Sales grew 8.4% in 2024.",  # the source may have unrounded figures
        "The operating margin was 26% in 2024.",  # it may be defined otherwise
        "Sales in Norway fell in 2024.",
        "Sales fell to $910 million in 2024 from $955 million in 2022.",
        "Sales rose to $910 million while fuel costs fell to 61 million.",
        "Sales were $910 million as prices fell.",
        "Sales have not fallen to $910 million.",
        "Sales fell to $955 million.",  # the table has no earlier year
        "Fuel costs were up to 61 million.",
        "River had the largest increase in 2024.",
        "Island was the second largest route.",
    ],
    ids=lambda text: text[:30],
)
def test_what_may_be_true_is_not_contradicted(claim):
    assert "contradicted" not in dict(faults(findings(claim)))


def test_the_working_may_follow_in_the_next_sentence():
    after = (
        "That is operating income of $221 million plus fuel costs of $61 million, "
        "divided by sales of $910 million.",
    )
    assert "= 30.99%" in workings(findings("The margin before fuel was 31%.", after=after))[0]
    assert faults(findings("The margin before fuel was 34%.", after=after))


def test_a_working_with_its_own_result_says_nothing_of_the_next_figure():
    before = ("Spare cash was $187 million: $305 million from operations less $118 million of capex.",)
    assert "contradicted" not in dict(faults(findings("The reserve is $150 million.", before=before)))


def test_an_operand_that_no_source_has_proves_nothing():
    after = (
        "That is operating income of $221 million plus fuel costs of $88.4 million, "
        "divided by sales of $910 million.",
    )
    assert faults(findings("The margin before fuel was 34%.", after=after))


def test_a_short_answer_takes_its_row_and_year_from_the_question():
    question = "By how much did marketing grow in 2023?"
    assert workings(findings("It grew by 6.1%.", question=question)) == ["(70 − 66) ÷ 66 = 6.06%"]


def test_a_list_bears_out_its_lead_in():
    items = ("Harbour: 52.8%", "Island: 34.0%")
    assert len(workings(findings("Two routes each made up more than 30% of fares:", items=items))) == 2
    assert faults(findings("Three routes each made up more than 30% of fares:", items=items))
    assert faults(findings("Two routes each made up more than 40% of fares:", items=items))


def test_a_segments_revenue_is_not_the_companys():
    segment = "Report › Charter Segment\nItem | 2024 | 2023\nSales | 120 | 150"
    sources = [INCOME, segment]
    assert workings(findings("Charter sales fell 20% in 2024.", sources)) == ["(120 − 150) ÷ 150 = −20%"]
    assert faults(findings("Sales fell 20% in 2024.", sources))


def test_a_lead_in_knows_its_items_once_the_list_is_whole():
    text = "There are two routes:\n\n- Harbour. It is short.\n  - by day\n- Island\n"
    assert len(split_answer(text)[1][0].items) == 2
    growing, whole = (final_statements(each)[1][0] for each in (text, f"{text}\nBoth are busy. So"))
    assert (growing.items, growing.is_waiting, len(whole.items)) == ((), True, 2)


def test_a_table_in_markdown_is_read():
    table = "| | 2021 | 2020 |\n| --- | --- | --- |\n| Berths | 48 | 40 |\n| Cranes | 9 | 6 |"
    assert workings(findings("The number of berths rose 20% in 2021.", [table])) == ["(48 − 40) ÷ 40 = 20%"]


def test_the_checker_shows_the_working_and_the_rows(encoders):
    judgement = Checker(encoders).check("Free cash flow was $187 million in 2024.", SOURCES)
    assert (judgement.verdict, judgement.working) == ("supported", ("305 − 118 = 187",))
    assert [SOURCES[at][start:end] for at, start, end in judgement.evidence][-2:] == CASH.split("\n")[2:]
