import numpy as np
import pytest

from benchmarks.arithmetic.fitting import digest
from rag.chat.router import NAME_THE_CELLS, NO_SUM_OF_RATES, ONLY_QUOTED
from rag.figures.operations import WEIGHTS
from rag.figures.terms import NEGATIVE_BASE, SIGNS, SIZES
from rag.tools.arithmetic import computed_sources, problem_of
from rag.types import LOCAL_USER
from tests.support.asking import ask

CLUB = """# Rowing club

Regatta fees rose by 40 after Henley was added. Spending is shown below.

| | Year ended 31 March | | |
| --- | --- | --- | --- |
| | 2025 | 2024 | 2023 |
| | (in thousands) | | |
| Boat repairs | £120 | £100 | £50 |
| Coaching | 300 | 240 | 210 |
| Regatta fees | 180 | 140 | 190 |
| Total spending | £600 | £480 | £450 |
| Average fuel price | 1.50 | 1.20 | 1.10 |
| Long-term debt | 75 | 60 | 0 |
| Deferred income | 30 | 20 | 10 |
| Income taxes paid | 44 | 33 | 22 |
"""
REPORT = """# {name} Ltd

Annual report for the year ended 31 December 2024

## Income statement

| (in {scale}) | 2024 | 2023 |
| --- | --- | --- |
| Net sales | $2,000 | $1,600 |
| Cost of sales | (1,200) | (1,000) |
| Operating income | {income} | 160 |
| Income before income taxes | 250 | 150 |
| Net income | 200 | 120 |

## Balance sheet

| (in {scale}) | 2024 | 2023 |
| --- | --- | --- |
| Cash and cash equivalents | $100 | $90 |
| Inventories | 350 | 250 |
| Total current assets | 900 | 700 |
| Total assets | 3,000 | 2,000 |
| Total current liabilities | 600 | 500 |
"""
ACCOUNTS = """# Annual report and accounts for the year ended 30 June 2025

## Profit and loss account

| | 2025 £'000 | 2024 £'000 |
| --- | --- | --- |
| Turnover | 1,000 | 800 |
| Cost of sales | (600) | (500) |
| Gross profit | 400 | 300 |
| Haulage | (100) | (80) |
| Administrative expenses | (180) | (240) |
| Operating profit/(loss) | 120 | (20) |
| Interest payable | (20) | (25) |
| Profit/(loss) before tax | 100 | (45) |
| Tax on profit | (25) | 9 |
| Profit/(loss) for the year | 75 | (36) |

## Balance sheet

| | 2025 £'000 | 2024 £'000 |
| --- | --- | --- |
| Stocks | 70 | 50 |
| Debtors | 90 | 80 |
| Cash at bank and in hand | 40 | 20 |
| Total current assets | 200 | 150 |
| Creditors: amounts falling due within one year | (100) | (90) |
| Net assets | 100 | 60 |
"""
TRUST = """# Tree trust

## Money

| £ | 2022/23 | 2023/24 | 2024/25 |
| --- | --- | --- | --- |
| Gifts | 500 | 800 | 700 |
| Deficit | (10) | (30) | (20) |

## Work

| Year | Trees planted | Wardens | Survival |
| --- | --- | --- | --- |
| 2022 | 100 | 5 | 60% |
| 2023 | 250 | 7 | 70% |
| 2024 | 300 | 6 | 80% |
"""


async def conversation(services, *questions):
    answers = [await ask(services, questions[0])]
    for question in questions[1:]:
        answers.append(await ask(services, question, conversation_id=answers[0].conversation_id))
    return answers


def test_the_weights_are_fitted_to_the_examples():
    assert np.load(WEIGHTS)["examples"] == digest(), "run python -m benchmarks.arithmetic --fit"


async def test_the_common_steps(services, add):
    add("club.md", CLUB)
    expected = {
        "By how much did coaching go up between 2023 and 2025?": "£90 thousand",
        "percent change in boat repairs, 2024 vs 2025": "20%",
        "What share of total spending was coaching in 2025?": "50%",
        "Regatta fees as a percentage of the total in 2025": "30%",
        "What was the mean of boat repairs over 2023-2025?": "£90 thousand",
        "What were boat repairs and coaching together in 2024?": "£340 thousand",
        "How much higher was coaching than regatta fees in 2024?": "£100 thousand",
        "In which year were regatta fees the lowest?": "Regatta fees, 2024: £140 thousand",
        "What was the growth in tax paid from 2023 to 2024?": "50%",
    }
    assert {question: (await ask(services, question)).value for question in expected} == expected


async def test_each_operand_opens_at_its_cell(services, add):
    add("club.md", CLUB)
    answer = await ask(services, "How did coaching change from 2024 to 2025?")
    sources = {source.n: source for source in answer.sources}
    [calculation] = [source.calculation for source in answer.sources if source.calculation]
    assert answer.route == "calculate"
    assert calculation.formula in answer.answer
    assert [(sources[x.n].text[x.start : x.end], x.period) for x in calculation.operands] == [
        ("240", "2024"),
        ("300", "2025"),
    ]


async def test_a_table_that_rounds_the_result_is_quoted_too(services, add):
    add(
        "fleet.md",
        "| | 2025 | 2024 | Change |\n|---|---|---|---|\n| Sculls | 20 | 30 | (33)% |\n| Oars | 9 | 6 | 7% |",
    )
    sculls = await ask(services, "What was the percentage change in sculls in 2025?")
    assert sculls.value == "-33.33%"
    assert sculls.answer.endswith("The table gives (33)% [1]")
    assert "gives" not in (await ask(services, "What was the percentage change in oars in 2025?")).answer


async def test_follow_ups(services, add):
    add("club.md", CLUB)
    answers = await conversation(
        services,
        "How much did boat repairs rise in 2025?",
        "and as a percentage?",
        "what about the year before?",
        "and regatta fees?",
        "why?",
    )
    assert [each.value for each in answers[:-1]] == ["£20 thousand", "20%", "100%", "-26.32%"]
    assert answers[-1].route == "search"


async def test_uncertain_cells_are_declined_aloud(services, add):
    add("club.md", CLUB)
    for question in (
        "What was the change in coaching from 2021 to 2025?",
        "What was the change in short-term debt from 2024 to 2025?",
        "What was the change in Henley regatta fees from 2024 to 2025?",
        "What was the percentage change in long-term debt from 2023 to 2024?",
        "What was the change in coaching in July 2025?",
        "What was the change in income from 2024 to 2025?",
    ):
        answer = await ask(services, question)
        assert (answer.route, answer.value) == ("search", None), question
        assert ONLY_QUOTED in answer.notice, question
    chosen = await ask(services, "Who coaches?", route="calculate")
    assert (chosen.outcome, chosen.answer) == ("not_found", NAME_THE_CELLS)


async def test_look_ups_and_sheets_are_left_alone(services, add):
    add("club.md", CLUB)
    for question in (
        "What was total spending in 2025?",
        "How much did the club lay out on boat repairs in 2025?",
        "How much did we spend on coaching in 2024?",
        "What was the maximum spending in 2025?",
        "What was the average fuel price in 2024?",
        "Why did regatta fees increase in 2025?",
    ):
        answer = await ask(services, question)
        assert answer.route == "search", question
        assert ONLY_QUOTED not in answer.notice, question
    add("orders.csv", "Region,Amount\nNorth,10\nSouth,20\nNorth,5\n", "sheets")
    assert (await ask(services, "Total amount for North and South?", collection="sheets")).route == "table"


def test_a_question_without_arithmetic_costs_no_search(services, add, monkeypatch):
    add("club.md", CLUB)
    monkeypatch.setattr(services.tools.search, "within", lambda *_, **__: pytest.fail("it searched"))
    assert problem_of(services.tools.context(LOCAL_USER, None), "Who pays for coaching?") is None


async def test_measures_of_one_company_and_of_several(services, add):
    add("alder.md", REPORT.format(name="Alder", scale="millions", income=300))
    add("birch.md", REPORT.format(name="Birch", scale="thousands", income=500))
    expected = {
        "What was Alder's gross margin in 2024?": "40%",
        "Alder inventory turnover 2024": "4",
        "What was Birch's current ratio in 2023?": "1.4",
        "Alder's revenue growth in 2024": "25%",
        "What was Alder's adjusted operating margin?": None,
        "What was Alder's return on assets in 2023?": None,  # it needs the assets of 2022
    }
    assert {question: (await ask(services, question)).value for question in expected} == expected
    best = await ask(services, "Which company has the highest operating margin?")
    assert "birch" in best.value.lower()
    assert best.value.endswith("25%")
    most = await ask(services, "Which company has the highest operating income?")
    assert most.value.endswith("$300 million")


def test_computed_sources_join_the_evidence(services, add):
    add("club.md", CLUB)
    context = services.tools.context(LOCAL_USER, None)
    assert not computed_sources(context, "What was the change in coaching from 2019 to 2025?")
    assert not list(context.evidence)
    sources = computed_sources(context, "What was the percentage change in coaching in 2025?")
    assert sources == list(context.evidence)
    assert sources[-1].calculation.result == "25%"


async def test_costs_in_brackets_are_taken_by_size(services, add):
    add("Quarry accounts.md", ACCOUNTS)
    for question, value in {
        "How much did cost of sales increase in 2025?": "£100 thousand",
        "What was the percentage change in administrative expenses?": "-25%",
        "In which year was haulage highest?": "Haulage, 2025: £100 thousand",
        "How much higher were administrative expenses than haulage in 2025?": "£80 thousand",
        "Haulage as a percentage of turnover in 2025?": "10%",
        "What is the total of haulage and administrative expenses in 2025?": "£280 thousand",
        "What was Quarry's current ratio?": "2",
        "What was the quick ratio in 2025?": "1.3",
        "What was the stock turnover in 2025?": "10",
        "What was the interest cover in 2025?": "6",
        "What was the effective tax rate in 2025?": "25%",
    }.items():
        answer = await ask(services, question)
        assert (answer.value, SIZES in answer.answer) == (value, True), question
    profit = await ask(services, "How much did operating profit change in 2025?")
    assert (profit.value, SIGNS in profit.answer) == ("£140 thousand", True)
    assert (
        NEGATIVE_BASE in (await ask(services, "What was the percentage change in operating profit?")).answer
    )
    assert (await ask(services, "What was the change in tax on profit in 2025?")).value is None
    assert (await ask(services, "What was Pebble's current ratio?")).value is None


async def test_split_years_and_series(services, add):
    add("trust.md", TRUST)
    add("orders.csv", "Region,Amount\nNorth,10\nSouth,20\nTotal,30\n")
    expected = {
        "How much did gifts rise in 2023/24?": "£300",
        "How much did gifts change in 2024?": None,
        "How many trees were planted in total?": "650",
        "What were total gifts over all years?": "£2,000",
    }
    assert {question: (await ask(services, question)).value for question in expected} == expected
    rates = await ask(services, "What is the total survival from 2022 to 2024?")
    each_year = "Survival, 2022: 60%; Survival, 2023: 70%; Survival, 2024: 80%"
    assert (rates.value, NO_SUM_OF_RATES in rates.notice) == (each_year, True)
    table = (await ask(services, "In which year were gifts highest?")).table
    assert table.columns == ["Period", "Gifts (£)"]
    assert table.rows == [["2022/23", "500"], ["2023/24", "800"], ["2024/25", "700"]]
