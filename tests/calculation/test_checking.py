"""Sentences that state a calculation's or a query's result, against the real checker."""

import pytest

from rag.grounding.checker import Checker
from rag.grounding.citations import Grounder
from rag.tools.calculation import calculate
from rag.types import Source
from tests.calculation.support import context_of

CALCULATIONS = {
    6: ("6,098 [1] / 17,606 [1] * 100", "Operating margin"),
    7: ("(4,756 [1] - 5,217 [1]) / 5,217 [1] * 100", "Change in net income"),
    8: ("17,606 [1] - 15,785 [1]", ""),
    9: ("90 days [3] before 30 June 2027 [3]", "Last day for notice"),
    10: ("2,165 [1] / avg(412,500 [2], 380,100 [2])", "Inventory turnover"),
    11: ("5,802 [1] / 15,785 [1]", "Operating margin 2025"),
    12: ("€2,450.50 [3] * 7", "Rent"),
    13: ("[12] * 2", "The auditors resigned"),
    14: ("(1,204) [1] - (310) [1]", "Change in other expense"),
    15: ("17,606 [1] / 640 [4]", "Revenue per employee"),
}
QUERIES = {
    24: "SELECT team, SUM(amount) AS spent FROM claims WHERE year = 2026 GROUP BY team\n\n"
    "team | spent\nDesign | $12,480.50\nField Sales | $48,210.00\nSupport | $7,905.25",
    25: "SELECT COUNT(*) AS late_orders FROM orders WHERE days_late > 30\n\nlate_orders\n1,284",
    26: "SELECT region FROM orders GROUP BY region ORDER BY SUM(total) DESC LIMIT 1\n\nregion\nNorth",
    27: "SELECT SUM(total) * 1.37 AS gross FROM orders\n\ngross\n9,590",
    28: "SELECT SUM(total) * 1.21 AS taxed FROM orders\n\ntaxed\n8,470",
    29: "SELECT * FROM budgets\n\nteam | spent | limit\nKitchen | 900 | 1,000\nGarden | 750 | 600",
    30: "SELECT * FROM monthly\n\nmonth | claims\n2025-05-01 | 410\n2025-06-01 | 520",
}


@pytest.fixture(scope="module")
def sources():
    context = context_of()
    for expression, label in CALCULATIONS.values():
        calculate(context, expression, label)
    place = {"document_id": "q", "document": "data.csv", "pages": [], "section": "", "version": "v"}
    queries = [
        Source(n=n, id=f"q-query-{n}", text=text, start=0, end=0, **place) for n, text in QUERIES.items()
    ]
    return [*context.evidence, *queries]


@pytest.fixture
def judged(sources, encoders):
    def judged(text, unchecked=None):
        [sentence] = Grounder(Checker(encoders), sources).ground(text, unchecked).sentences
        return sentence

    return judged


@pytest.mark.parametrize(
    "text",
    [
        "The operating margin was 34.64% [6].",
        "The operating margin (operating income, divided by revenue) was 34.64% [6].",
        "In FY2026 the operating margin was about **35%** [6].",
        "34.6% [6]",
        "The FY26 operating margin was 0.35 [6].",
        "Operating income of $6,098 million on revenue of $17.6 billion gives a margin of 34.6% [6][1].",
        "Operating margin = 6,098 / 17,606 × 100 = 34.6% [6].",
        "The operating margin fell from 36.8% in 2025 to 34.6% in 2026 [11][6].",
        "Net income fell 8.8% [7].",
        "Net income changed by -8.84% [7].",
        "Net income saw an 8.8% decrease, from $5,217 million in 2025 to $4,756 million in 2026 [7].",
        "Revenue rose by $1.8 billion [8].",
        "Revenue grew by $1,821 million, and the tax rate was 21% in 2026 [8][1].",
        "You must give notice by April 1, 2027, which is 90 days before the term ends on 30 June 2027 [9].",
        "Inventory turned over 5.5 times in 2026 [10].",
        "Cost of revenue was 5.46 times the average inventories of $396.3 million [10].",
        "Field Sales spent $48,210 in 2026 [24].",
        "Field Sales spent the most, about $48,000 [24].",
        "Design spent $12,480.50 and Support spent $7,905.25 [24].",
        "| Support | $7,905.25 [24] |",
        "There were 1,284 orders more than 30 days late [25].",
        "North had the highest total [26].",
        "Other expense rose by $894 million [14].",
        "Revenue per employee was $27.5 million [15].",
        "Kitchen spent £900, which is under its limit of £1,000 [29].",
        "Kitchen spent £900 and did not exceed its limit of £1,000 [29].",
        "Garden spent £750, which is over its limit [29].",
        "Claims were highest in June, at £520 [30].",
    ],
)
def test_a_result_is_confirmed(judged, text):
    sentence = judged(text)
    assert (sentence.verdict, sentence.reason) == ("supported", None)
    assert max(sentence.citations) > 5


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("The operating margin was 36.4% [6].", "gives 34.64%, not 36.4%"),
        ("The operating margin was 34.7% [6].", "gives 34.64%"),
        ("The operating margin was 21% [6][1].", "gives 34.64%"),
        ("The operating margin was not 34.6% [6].", "is 34.64%"),
        ("The operating margin was 34.6% in 2023 [6].", "not for 2023"),
        ("The operating margin of Globex was 34.6% [6].", "Globex"),
        ("The operating margin rose from 36.8% to 34.6% [11][6].", "no rise"),
        ("The operating margin was 34.6%, because factories were closed in Spain [6].", "Spain"),
        ("The operating margin was 34.6%, driven by cheaper raw materials [6].", "raw materials"),
        ("The operating margin improved from 36.8% to 34.6% [11][6].", "no rise"),
        ("The operating margin was 36.8% in 2026 and 34.6% in 2025 [11][6].", "for 2025"),
        ("The gross margin was 34.6% [6].", "not of “gross margin”"),
        ("Initech had an operating margin of 34.6% [6].", "Initech"),
        ("The operating margin was negative 34.6% [6].", "is 34.64%"),
        ("Net income rose 8.8% [7].", "a fall"),
        ("Net income changed by 8.8% [7].", "-8.84%"),
        ("Net income fell 8.8%, to $5,217 million in 2026 [7].", "for 2025"),
        ("Revenue fell by $1,821 million [8].", "a rise"),
        ("Revenue rose by $1,821 billion [8].", "gives $1,821 million"),
        ("Revenue rose by €1,821 million [8].", "gives $1,821 million"),
        ("Revenue rose by $1,821 million to $11,171 million [8][1].", "neither the result"),
        ("Net income rose by $1,821 million [8].", "does not use “Net income”"),
        ("You must give notice by 2 April 2027 [9].", "gives 1 April 2027"),
        ("The auditors resigned [13].", ""),
        ("Design spent $48,210 [24].", "gives $12,480.50"),
        ("Design spent $7,905.25 and Support spent $12,480.50 [24].", "query gives"),
        ("Design spent the most, $12,480.50 [24].", "not the highest"),
        ("There were 1,248 late orders [25].", "gives 1,284"),
        ("There were 30 late orders [25].", ""),
        ("Other expense fell by $894 million [14].", "a rise"),
        ("Revenue per employee was $27.51 [15].", "gives $27.51 million"),
        ("Kitchen spent £900, which is over its limit of £1,000 [29].", "not above"),
        ("Kitchen spent £900, which is over its limit [29].", "not above"),
        ("Kitchen exceeded its limit of £1,000, and spent £900 [29].", "not above"),
        ("Garden spent £750, well within its limit of £600 [29].", "not below"),
        ("Garden spent £900 [29].", "750 for “spent” and 600 for “limit”"),
        ("Claims were highest in May, at £520 [30].", "gives 410"),
        ("Claims were highest in May, at £410 [30].", "not the highest"),
        ("South had the highest total [26].", ""),
    ],
)
def test_anything_else_is_flagged(judged, text, reason):
    sentence = judged(text)
    assert sentence.verdict in ("unsupported", "contradicted")
    assert reason in sentence.reason


@pytest.mark.parametrize("text", ["The rent comes to €17,153.50 [12].", "That makes €34,307 [13]."])
def test_a_figure_from_nowhere_is_not_confirmed(judged, text):
    sentence = judged(text)
    assert (sentence.verdict, sentence.reason) == (
        "unchecked",
        "The arithmetic is right, but no source gives 7.",
    )
    assert sentence.citations


def test_nor_is_a_query_that_computes_with_one(judged):
    assert "no source gives 1.37" in judged("The gross total is 9,590 [27].").reason
    assert judged("The taxed total is 8,470 [28].").verdict == "supported"  # a source has 21%


def test_a_missing_or_wrong_mark_is_mended(judged):
    for mark in ("", "[1]", "[8]"):
        assert judged(f"The operating margin was 34.6% {mark}.").citations == [6]


def test_operands_are_evidenced_by_their_cells(judged):
    sentence = judged("The margin was 34.6% on revenue of $17.6 billion [6].")
    assert [(each.n, each.text) for each in sentence.evidence] == [
        (6, "Operating margin = 34.64%"),
        (1, "$17,606"),
    ]


def test_unchecked_and_translated_sentences_keep_their_marks(judged):
    unchecked = judged("Net income fell 8.8% in 2026 [7].", "No check was asked for.")
    german = judged("Die operative Marge lag im Jahr 2026 bei 34,64 % und ist damit gesunken [6].")
    assert [(each.verdict, each.citations) for each in (unchecked, german)] == [
        ("unchecked", [7]),
        ("unchecked", [6]),
    ]


def test_a_currency_in_a_tables_corner_is_kept(encoders):
    context = context_of("£ | 2023/24 | 2024/25\nGifts | 1,500 | 1,840\nGrants | 900 | 700")
    assert (
        calculate(context, "1,840 [1] - 1,500 [1]", "Change in gifts").sources[0].calculation.result == "£340"
    )
    grounded = Grounder(Checker(encoders), list(context.evidence)).ground("Gifts rose by $340 [2].", None)
    assert grounded.sentences[0].verdict == "contradicted"
