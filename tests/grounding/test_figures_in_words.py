"""Signs, halves, fractions and sums over sentences, in invented sources. No model runs."""

import pytest

from rag.grounding.findings import Context
from rag.grounding.mentions import mentions
from tests.grounding.test_derived import findings, workings

HERON = """heron › Heron Mills › Income statement
(in thousands of US dollars) | 2024 | 2023
Revenue | 61,000 | 70,000
Cost of sales | (45,140) | (44,300)
Gross profit | 15,860 | 25,700
Operating income (loss) | 400 | 3,100
Net income (loss) | (1,450) | 2,600"""
TERN = """tern › Tern Boats › Income statement
(in millions of US dollars) | 2024 | 2023
Revenue | 75 | 52
Net loss | 4 | 6"""
SEGMENT = """heron › Heron Mills › Flour
(in thousands of US dollars) | 2024 | 2023
Revenue | 500 | 450
Gross profit | 140 | 90"""
NOTES = (
    "Heron notes\nWe recorded a pre-tax net gain on the sale of $31 million. The fund had a deficit of "
    "$8 million. The rent is £1,500 per month. The deposit is £4,000. We took the offer of Birch for "
    "2,100 euros. The offer of Rowan was 2,750 euros. We had 95 employees, compared with 81 a year before. "
    "Exports were 67% of sales. Late sums bear interest of one and one-half percent. "
    "The margin fell by 50 basis points."
)


def verdicts(claim, *sources, **context):
    return {each.verdict for each in findings(claim, list(sources), **context)}


def faults(claim, *sources):
    return [(x.verdict, x.reason) for x in findings(claim, list(sources)) if x.verdict != "supported"]


@pytest.mark.parametrize(
    ("claim", "source", "verdict"),
    [
        ("Heron made a profit in 2024.", HERON, "contradicted"),
        ("Heron was profitable in 2024.", HERON, "contradicted"),
        ("Heron made an operating loss in 2024.", HERON, "contradicted"),
        ("Heron was profitable in 2023 and 2024.", HERON, "unsupported"),
        ("Tern reported a profit in 2023.", TERN, "contradicted"),
        ("Heron was profitable in 2023.", HERON, "supported"),
        ("Heron did not make a profit in 2024.", HERON, "supported"),
        ("Heron made a gross profit in 2024.", HERON, "supported"),
        ("Tern was loss-making in 2024.", TERN, "supported"),
        ("Heron swung from a profit of $2.6 million to a loss of $1.45 million.", HERON, "supported"),
    ],
)
def test_a_profit_or_a_loss_is_held_against_the_result(claim, source, verdict):
    assert verdicts(claim, source) == {verdict}


@pytest.mark.parametrize("claim", ["Heron opened a mill in 2024.", "The bakeries were profitable in 2023."])
def test_a_year_above_a_column_bears_nothing_out(claim):
    assert not verdicts(claim, HERON)


def test_a_correction_keeps_the_sign():
    assert faults("Net income was $1.45 million in 2024.", HERON) == [
        ("contradicted", "The source says −1,450 thousand, not $1.45 million.")
    ]
    assert faults("We booked a pre-tax loss of $31 million on the sale.", NOTES) == [
        ("contradicted", "The source gives a gain of $31 million.")
    ]
    assert faults("The fund had a surplus of $8 million.", NOTES)


def test_the_year_of_the_sentence_before_contradicts_nothing():
    before = ("Heron had 81 employees in 2023.",)
    assert verdicts("Cost of sales rose to $45.1 million.", HERON, before=before) == {"supported"}
    assert verdicts("Cost of sales was $45.1 million.", HERON, before=before) == {"unsupported"}
    assert verdicts("Cost of sales was $45.1 million.", HERON, question="And in 2023?") == {"contradicted"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("half a basis point", 0.5),
        ("one and one-half percent", 1.5),
        ("one-half of one percent", 0.5),
        ("two and a half million", 2.5e6),
        ("half a million", 5e5),
    ],
)
def test_halves(text, value):
    assert [(x.text, x.written * x.scale) for x in mentions(text)] == [(text, value)]


@pytest.mark.parametrize(
    ("right", "working", "wrong"),
    [
        ("The annual rent is £18,000.", "£1,500 × 12 = 18,000", "The annual deposit is £18,000."),
        (
            "Birch was 650 euros cheaper than Rowan.",
            "2,100 euros − 2,750 euros = −650",
            "Rowan was 650 euros cheaper than Birch.",
        ),
        ("Employees grew by 14 to 95.", "95 − 81 = 14", "Employees fell by 14 to 95."),
        ("The margin fell by half a percentage point.", None, "The margin fell by half a basis point."),
        ("Late sums bear interest of 1.5%.", None, "Late sums bear interest of 1%."),
    ],
)
def test_figures_from_sentences(right, working, wrong):
    assert workings(findings(right, [NOTES])) == [working] * bool(working)
    assert faults(wrong, NOTES)


def test_a_fraction_is_put_in_the_place_of_its_percentage():
    (found,) = findings("Exports were about two thirds of sales.", [NOTES])
    assert found.prose == "Exports were about two thirds of sales."
    assert "supported" not in verdicts("Exports were about a third of sales.", NOTES)


def test_one_line_of_two_firms():
    assert workings(findings("Tern's revenue was higher than Heron's in 2024.", [HERON, TERN])) == [
        "75,000,000 > 61,000,000"
    ]
    assert verdicts("Tern's revenue was higher than Heron's in 2023.", HERON, TERN) == {"contradicted"}


def test_the_operands_that_a_sentence_gives_are_the_ones_used():
    claim = "About {}%, based on gross profit of $15,860 thousand and revenue of $61,000 thousand."
    context = Context(question="What was the gross margin in 2024?").__dict__
    assert workings(findings(claim.format(26), [SEGMENT, HERON], **context)) == ["15,860 ÷ 61,000 = 26%"]
    assert "unsupported" in verdicts(claim.format(28), SEGMENT, HERON, **context)


def test_a_rate_of_growth_contradicts_no_share():
    source = "Sales rose 9%, with an increase of 4% and 27% in sales of bread and cakes, respectively."
    assert verdicts("Cakes made up 35% of sales.", source) == {"unsupported"}


def test_a_sentence_with_the_very_words_contradicts_a_neighbours_figure():
    source = "Profit before tax was $4.4 million. Profit after tax was $3.1 million."
    assert verdicts("Profit after tax was $4.4 million.", source) == {"contradicted"}


def test_a_year_from_another_passage_does_not_date_a_figure():
    sources = "We issued 3.5% notes due 2031.", "The lease ends in 2032."
    assert "unsupported" in verdicts("We issued 3.5% notes maturing in 2032.", *sources)
    assert verdicts("We issued 3.5% notes maturing in 2031.", *sources) == {"supported"}


def test_the_earlier_end_of_a_swing_is_not_of_the_year_before_it():
    claim = "Heron swung from a profit of $2.6 million to a loss of $1.45 million."
    assert verdicts(claim, HERON, before=("Revenue fell in 2024.",)) == {"supported"}
