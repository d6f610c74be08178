from decimal import Decimal
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rag.results.chart import chart_of
from rag.results.drawing import Box, Path, Words, draw
from rag.results.svg import to_svg
from rag.types import Table


def table(text, query="SELECT"):
    columns, *rows = (line.split(",") for line in text.split(";"))
    return Table(columns=columns, rows=rows, query=query)


def values(chart):
    return [
        {one.name: [each and float(each) for each in one.values] for one in panel} for panel in chart.panels
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Region,Sales;North,5",
        "Region,Seller;North,Ann;South,Bo",
        "Region,Order ID;North,5;South,6",
        "Region,Phone;North,+44 20;South,0031",
        "Region,Sales;North,5;North,6",
        "Price,Weight;1,5;2,6",
        "Region,Sales;North,;South,",
    ],
)
def test_no_chart(text):
    assert chart_of(table(text)) is None


@pytest.mark.parametrize(
    ("labels", "shown"),
    [
        ("2023,2021,2022", "2021,2022,2023"),
        ("2024-11,2024-12,2025-01", None),
        ("2024-Q4,2025-Q1,2025-Q2", None),
        ("Nov 2024,Dec 2024,Jan 2025", None),
        ("FY2021,FY2022,FY2023", None),
        ("2024-03-05,2024-03-09,2024-04-01", None),
        ("2024-01-01,2024-02-01,2024-03-01", "2024-01,2024-02,2024-03"),
    ],
)
def test_a_series_in_time_is_a_line(labels, shown):
    rows = ";".join(f"{label},{n}" for label, n in zip(labels.split(","), (5, 9, 7), strict=True))
    chart = chart_of(table(f"Period,Sales;{rows}"))
    assert chart.times
    assert ",".join(chart.labels) == (shown or labels)


@pytest.mark.parametrize(
    "text",
    [
        "Month,Sales;2024-03,9;2024-01,7;2024-08,5",  # the best three
        "Year,Sales;2023,4;2024,5",
        "Name,Hired,Pay;Ann,2020-01-05,4;Bo,2021-03-05,7;Cy,2022-01-05,5",
        "Month,Sales;Nov,4;Dec,7;Jan,5",
    ],
)
def test_bars_keep_the_order_of_the_rows(text):
    chart = chart_of(table(text))
    assert (chart.times, chart.labels) == (None, [row[0] for row in table(text).rows])


def test_measures_share_a_scale_only_if_they_are_alike():
    assert values(chart_of(table("Team,plan,spent;A,10,12;B,20,"))) == [
        {"Plan": [10, 20], "Spent": [12, None]}
    ]
    assert len(chart_of(table("Team,orders,revenue;A,3,2019;B,4,2020")).panels) == 2
    assert chart_of(table("stars,n;1,5;2,6", "SELECT GROUP BY 1")).title == "N by Stars"


def test_a_second_label_makes_series_and_a_gap_breaks_a_line():
    chart = chart_of(table("Site,Year,Sales;A,2021,1;A,2022,2;A,2023,3;B,2021,6;B,2023,4"))
    assert values(chart) == [{"A": [1, 2, 3], "B": [6, None, 4]}]
    assert "B: from 6 (2021) to 4 (2023), highest 6 (2021), lowest 4 (2023)." in chart.description
    assert [each.colour for each in draw(chart, 320).shapes if isinstance(each, Path) and each.width > 1] == [
        "series-0"
    ]


def test_of_many_groups_the_largest_are_drawn_and_that_is_said():
    chart = chart_of(table("Name,Sum;" + ";".join(f"n{n},{n if n else -99}" for n in range(50))))
    assert (chart.labels[:2], chart.note) == (["n0", "n31"], "The 20 largest of 50.")


def test_bars_are_in_proportion_on_both_sides_of_zero():
    shapes = draw(chart_of(table("Site,Profit;A,$300;B,($100)", query=None)), 320).shapes
    gain, loss = (each for each in shapes if isinstance(each, Box))
    assert (gain.width, gain.x) == pytest.approx((3 * loss.width, loss.x + loss.width))
    assert {"$300", "−$100"} <= {each.text for each in shapes if isinstance(each, Words)}


@pytest.mark.parametrize(
    ("figures", "ticks"),
    [
        ("0,2400000,900000", "0 0.5M 1M 1.5M 2M 2.5M"),
        ("1000001,1000003,1000002", "1,000,001 1,000,001.5 1,000,002 1,000,002.5 1,000,003"),
        ("1.001,1.004,1.002", "1.001 1.002 1.003 1.004"),
        ("-30,10,5", "−30 −20 −10 0 10"),
    ],
)
def test_the_axis_tells_its_ticks_apart(figures, ticks):
    rows = ";".join(f"{2020 + n},{each}" for n, each in enumerate(figures.split(",")))
    shapes = draw(chart_of(table(f"Year,Sum;{rows}")), 320).shapes
    assert [each.text for each in shapes if isinstance(each, Words) and each.anchor == "end"] == ticks.split()


FIGURES = st.just("") | st.decimals(allow_nan=False, allow_infinity=False).map(lambda each: f"{each:f}")


@settings(max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.text(), FIGURES, FIGURES), min_size=2, max_size=5), st.booleans())
def test_any_result_is_drawn_within_its_frame_and_its_text_stays_text(rows, in_time):
    rows = [[str(2020 + n) if in_time else f"<b>{n}{label}", *rest] for n, (label, *rest) in enumerate(rows)]
    rows[0][1] = rows[0][1] or str(Decimal(0))
    drawing = draw(chart_of(Table(columns=["Year", "A</text>", "B"], rows=rows, query="SELECT")), 320)
    tags = {node.tag.partition("}")[2] for node in ElementTree.fromstring(to_svg(drawing)).iter()}
    assert tags <= {"svg", "text", "rect", "polyline"}
    for box in (each for each in drawing.shapes if isinstance(each, Box)):
        assert 0 <= box.x <= box.x + box.width <= 320 and 0 <= box.y <= drawing.height
