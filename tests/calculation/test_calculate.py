import pytest

from rag.errors import InvalidInput
from rag.tools.calculation import Cell, calculate, compute
from tests.calculation.support import INCOME, context_of


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("(6,098 [1] / 17,606 [1]) * 100", "34.64%"),
        ("100 * 6098 [1] / 17606 [1]", "34.64%"),
        ("6,098 [1] ÷ 17,606 [1] × 100%", "34.64%"),
        ("6,098 [1] / 17,606 [1]", "0.3464"),
        ("6,098 / 17,606 [1]", "0.3464"),
        ("$17,606 million [1] - 2,165 [1]", "$15,441 million"),
        ("17,606 [1] million -2,165【1】", "$15,441 million"),
        ("$17.606 billion [1] - $1.2 billion [4]", "$16,406 million"),
        ("6,098 [1] + (1,204) [1]", "$4,894 million"),
        ("6,098 [1] + $(1,204) million [1]", "$4,894 million"),
        ("6,098 [1] - 1,204 [1]", "$4,894 million"),
        ("6,098 [1] + -1,204 [1]", "$4,894 million"),
        ("abs((1,204) [1])", "$1,204 million"),
        ("(4,756 [1] - 5,217 [1]) / 5,217 [1] * 100", "-8.84%"),
        ("2,165 [1] / avg(412,500 [2], 380,100 [2])", "5.463"),
        ("2,165 [1] * 1000 / ((412,500 [2] + 380,100 [2]) / 2)", "5.463"),
        ("365 * 2,065,000 [2] / 17,606 [1]", "42.81"),
        ("17,606 [1] / 1000", "$17.606 billion"),
        ("17,606 [1] - 17,000", "$606 million"),
        ("17,606 [1] - 17,000,000,000", "$606 million"),
        ("sum(17,606 [1], 15,785 [1], 11,171 [1])", "$44,562 million"),
        ("max(2,165 [1], 2,065,000 [2])", "$2,165,000 thousand"),
        ("round(6,098 [1] / 17,606 [1] * 100, 1)", "34.6%"),
        ("((17,606 [1] / 11,171 [1]) ^ (1/3) - 1) * 100", "16.37%"),
        ("6,098 [1] * (1 - 21% [1])", "$4,817.42 million"),
        ("6,098 [1] * 21 [1] / 100", "$1,280.58 million"),
        ("6,098 [1] * (1 + 21 [1] / 100)", "$7,378.58 million"),
        ("21% [1] - 15.5% [1]", "5.5 percentage points"),
        ("12.5% [4] of €12,000 [3]", "€1,500"),
        ("10.10 [1] * 471 [1]", "$4,757.1 million"),
        ("4,756 [1] / 471 [1]", "10.10"),
        ("$1.2 billion [4] / 640 employees [4]", "$1.875 million"),
        ("€2,450.50 [3] * 12", "€29,406"),
        ("1,234.50 [5] + 210.25 [5]", "€1,444.75"),
        ("0.1 + 0.2", "0.3"),
        (f"{10**40} ^ 0.25", "10,000,000,000"),
        ("$1.2 billion [4] / 1 thousand", "1.2 million"),
        ("30 June 2027 [3] - 90 days [3]", "1 April 2027"),
        ("ninety (90) days [3] before June 30, 2027 [3]", "1 April 2027"),
        ("2027-06-30 [3] - 90 [3]", "1 April 2027"),
        ("one month [3] after 31 January 2027 [3]", "28 February 2027"),
        ("29 February 2028 + 1 year", "28 February 2029"),
        ("30 June 2027 [3] + 10 business days [3]", "14 July 2027"),
        ("2 weeks before 90 days [3] before 30 June 2027 [3]", "18 March 2027"),
        ("30 June 2027 [3] - 31 January 2027 [3]", "150 days"),
        ("days between 31 January 2027 [3] and 30 June 2027 [3]", "150 days"),
        ("business_days(30 June 2027 [3], 14 July 2027)", "10 business days"),
        ("months(31 January 2027 [3], 30 June 2027 [3])", "5 months"),
    ],
)
def test_results(expression, result):
    assert calculate(context_of(), expression).value == result


def test_a_date_in_figures_is_found_by_the_reading_that_is_written_out():
    context = context_of("It is effective 7/1/98, and needs one month of notice.")
    result = calculate(context, "1 July 1998 [1] - 1 month [1]")
    assert result.value == "1 June 1998" and all(
        each.n == 1 for each in result.sources[0].calculation.operands
    )


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("6,099 [1] / 17,606 [1]", r"6,099 is not in source \[1\]"),
        ("606 [1] * 2", r"606 is not in source \[1\]"),
        ("6,099 [9] * 2", r"no source \[9\]"),
        ("6,098 thousand [1] * 2", r"has \$6,098 million"),
        ("€6,098 [1] * 2", r"has \$6,098 million"),
        ("30 June 2027 [3] - 90 months [3]", "has 90 days"),
        ("17,606 [1] + 12,000 [3]", "different currencies"),
        ("17,606 [1] / 12,000 [3]", "different currencies"),
        ("17,606 [1] + 21% [1]", "cannot be added"),
        ("17,606 [1] / (75 [1] - 75 [1])", "zero"),
        ("9 ^ 9 ^ 9", "at most"),
        ("(999 ^ 999) ^ 999", "too large"),
        ("99 ^ 99", "too large"),
        ("((1,204) [1] / 75 [1]) ^ 0.5", "no root"),
        ("03/05/2027 + 3 days", "not one certain day"),
        ("30 June 2027 [3] + 5", "Say whether"),
        ("30 June 2027 [3] * 2", "A date can only"),
        ("30 June 2027 [3] + 8000 years", "out of range"),
        ("(6,098 + 2,165) [1]", "after each figure"),
        ("revenue / 2", "“revenue” is not understood"),
        ("print(1)", "not understood"),
        ("1 +", "Write one expression"),
        ("", "Write one expression"),
        ("(" * 400 + "1" + ")" * 400, "Write one expression"),
        ("1+" * 900, "characters"),
    ],
    ids=lambda each: each[:40],
)
def test_errors_name_the_cause_and_add_no_source(expression, cause):
    context = context_of()
    with pytest.raises(InvalidInput, match=cause):
        calculate(context, expression)
    assert context.evidence.next_number == 6


def test_the_source_shows_its_working():
    context = context_of()
    [source] = calculate(context, "6,098 [1] / 17,606 [4] * 100", "Operating margin").sources
    assert (source.n, source.document) == (6, "file1.pdf")
    assert source.text.splitlines() == [
        "Operating margin = 34.64%",
        "Formula: $6,098 million [1] ÷ $17,606 million [1] × 100",  # the wrong mark is mended
        "Operating income, 2026: $6,098 million [1]",
        "Revenue, 2026: $17,606 million [1]",
    ]
    assert [INCOME[each.start : each.end] for each in source.calculation.operands] == ["6,098", "$17,606"]
    assert calculate(context, "6098 [1]/17606 [1]*100", "Operating margin").sources == [source]


def test_an_earlier_result_is_used_unrounded_and_passes_on_what_has_no_source():
    context = context_of()
    assert calculate(context, "€12,000 [3] / 7").value == "€1,714.29"
    for expression in ("1,714.29 [6] * 7", "[6] * 7"):
        assert calculate(context, expression).value == "€12,000"
    [source] = calculate(context, "1,714.3 [6] * 2").sources
    assert source.calculation.unsourced == ["7"]
    assert "Not from the documents: 7" in source.text


def test_a_count_of_terms_needs_no_source():
    [source] = calculate(context_of(), "(17,606 [1] + 15,785 [1] + 11,171 [1]) / 3").sources
    assert source.calculation.unsourced == []


@pytest.mark.parametrize(
    ("expression", "note"),
    [
        ("30 June 2027 [3] + 10 business days [3]", "holidays are not known"),
        ("30 June 2027 [3] - 3 months", "it would be 31 March 2027"),
        ("6,098 [1] + 1,204 [1]", "taken as positive"),
    ],
)
def test_assumptions_are_stated(expression, note):
    assert note in calculate(context_of(), expression).sources[0].text


def test_cells_that_are_known_keep_their_signs():
    context = context_of()
    source = next(iter(context.evidence))
    new, old = (Cell(source, at := INCOME.index(text), at + len(text)) for text in ("(1,204)", "(310)"))
    assert compute(context, "(new - old) / abs(old) * 100", {"new": new, "old": old}).value == "-288.39%"


@pytest.mark.parametrize(
    ("header", "row", "read"),
    [
        ("(Millions) | 2026", "Net sales | $500", "$500 million"),
        ("(Dollars in millions) | 2026", "Purchase of treasury shares | 500", "$500 million"),
        ("(in thousands, except per share data) | 2026", "Weighted-average shares | 500", "500 thousand"),
        ("(in thousands, except share and per share data) | 2026", "Weighted-average shares | 500", "500"),
        ("(in thousands, except number of shares) | Common stock Shares", "Options exercised | 500", "500"),
        (
            "($ in millions, except per share data) | 2026",
            "Dividends ($0.30 per share) | 500",
            "$500 million",
        ),
        ("($ in millions, except per share data) | 2026", "Dividends per share | 500", "$500"),
        ("(£m) | 2026", "Number of stores | 500", "500"),
        ("Region | Sales (€000)", "North | 500", "€500 thousand"),
        ("($ in millions) | % change", "Sales | 500", "500%"),
        ("Contract | Notice (days)", "Lease | 500", "500 days"),
    ],
)
def test_a_cell_takes_the_unit_that_holds_for_it(header, row, read):
    assert calculate(context_of(f"{header}\n{row}"), "500 [1]").value == read
