import csv
import io
import random
from collections import Counter
from datetime import date, timedelta
from decimal import Decimal

import openpyxl
import pytest

from rag.tools.tables.planning import compute, plan

SALES = """Order ID,Date,Region,Product,Customer,Units Sold,Unit Price,Revenue
1,2023-01-05,North,Widget,O'Neil,2,$10.00,$20.00
2,2023-03-31,South,Gadget,Birch Ltd,1,$50.00,$50.00
3,2023-04-01,North,Gadget,Cedar,3,$50.00,$150.00
4,2024-03-10,North East,Widget,Cedar,10,$10.00,$100.00
5,2024-06-01,South,Widget,Cedar,12,$10.00,$120.00
"""
HEADER = ["Order ID", "Date", "Region", "Amount"]


@pytest.fixture(scope="module")
def sales(sheets_of):
    return sheets_of(SALES)[0]


def rows_of(sheet, *questions):
    made = plan(questions, sheet, "sales.csv")
    assert made, questions
    return compute(made).result["rows"]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many rows are there in sales.csv?", "5"),
        ("What is the total number of orders?", "5"),
        ("How many sales were made in the South?", "2"),
        ("How many different customers are there?", "3"),
        ("How many units were sold in total?", "28"),
        ("How many units of Widget did we sell in 2024?", "22"),
        ("What's the sum of the revenue column?", "440.00"),
        ("Total revenue for the North region", "170.00"),
        ("Total revenue where region is North East", "100.00"),
        ("Total revenue for O'Neil", "20.00"),
        ("Total revenue from Birch", "50.00"),
        ("Total revenue of widgets, excluding the North or South", "100.00"),
        ("Total revenue in Q1 2023", "70.00"),
        ("Total revenue in March", "150.00"),
        ("Total revenue after March 2023", "370.00"),
        ("Total revenue between 2023-03-31 and 2023-04-01", "200.00"),
        ("How many orders have revenue over $100?", "2"),
        ("How many orders had at least 10 units?", "2"),
        ("How many orders have a revenue between 50 and 100?", "2"),
        ("What is the average revenue per order?", "88"),
        ("What is the median revenue?", "100"),
        ("What is the highest price?", "50.00"),
        ("What is the latest date?", "2024-06-01"),
        ("Which product has the highest revenue?", "Widget 240.00"),
        ("Which product has the highest average revenue?", "Gadget 100"),
        ("Which region has the most orders?", "North 2; South 2"),
        ("What is the most common customer?", "Cedar 3"),
        ("Top 2 customers by revenue", "Cedar 370.00; Birch Ltd 50.00"),
        ("Which region sold more units, North or South?", "South 13"),
        ("What is the region with the lowest revenue?", "North East 100.00"),
        ("What were total sales in 2023?", "220.00"),
        ("Total orders per product", "Gadget 2; Widget 3"),
        ("What is the largest order by revenue?", "3 150.00"),
        ("How many customers are in the North East?", "1"),
        ("Revenue by year", "2023 220.00; 2024 220.00"),
        ("How many orders are there for each product?", "Gadget 2; Widget 3"),
        ("Which customers have a price over 20?", "Birch Ltd; Cedar"),
    ],
)
def test_questions(sales, question, expected):
    assert "; ".join(map(" ".join, rows_of(sales, question))) == expected


@pytest.mark.parametrize(
    "question",
    [
        "What is the total profit?",
        "Total revenue in the West",
        "Total revenue last year",
        "Total revenue without widgets",
        "How many orders were returned?",
        "How many complaints came from the North?",
        "What is the second highest revenue?",
        "Total revenue in the North or for widgets",
        "What is the average number of orders per region?",
        "Which regions have a total revenue over 150?",
        "How many regions have a total revenue over 150?",
        "How many customers have more than 2 orders?",
        "How many orders have revenue over €100?",
        "How much more revenue did the North make than the South?",
        "How many customers bought both widgets and gadgets?",
        "How many customers have widgets and gadgets?",
        "What percentage of revenue is from the North?",
        "How many orders have the highest price?",
        "How many orders over 100?",
        "Which customer placed order 3?",
    ],
)
def test_a_question_with_a_part_left_over_is_not_taken(sales, question):
    assert plan([question], sales, "sales.csv") is None


def test_follow_ups_change_one_part(sales):
    first = "Total revenue in the North"
    assert rows_of(sales, first, "in the South?", "in 2024") == [["120.00"]]
    assert rows_of(sales, first, "the average?") == [["85"]]
    assert rows_of(sales, first, "by product") == [["Gadget", "150.00"], ["Widget", "20.00"]]


def test_a_column_called_total(sheets_of):
    [sheet] = sheets_of("Shop,Tax,Total\nAsh,1,10\nElm,2,20\n")
    assert rows_of(sheet, "What is the total tax?") == [["3"]]
    assert rows_of(sheet, "What is the sum of Total?") == [["30"]]
    assert rows_of(sheet, "Which shop has the highest total?") == [["Elm", "20"]]
    assert rows_of(sheet, "How many shops are there in total?") == [["2"]]


def delimited(rows, separator, encoding="utf-8"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def spelled(spelling, rows, total):
    if spelling == "plain.csv":
        return delimited([HEADER, *rows], ",")
    if spelling == "dollars.tsv":
        body = [[n, f"{day:%m/%d/%Y}", region, f"${amount:,}"] for n, day, region, amount in rows]
        return delimited(
            [["Sales report"], [], HEADER, *body, ["Total", "", "", f"${total:,}"]], "\t", "utf-16"
        )
    if spelling == "euros.csv":
        swap = str.maketrans(",.", ".,")
        body = [[n, f"{day:%d.%m.%Y}", r, f"{amount:,} €".translate(swap)] for n, day, r, amount in rows]
        return delimited([HEADER, *body, ["Summe", "", "", f"{total:,} €".translate(swap)]], ";", "utf-8-sig")
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [HEADER, *rows, ["Total", None, None, total]]:
        book.active.append(row)
    for cell in book.active["D"]:
        cell.number_format = "#,##0.00"
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize("spelling", ["plain.csv", "dollars.tsv", "euros.csv", "book.xlsx"])
def test_five_thousand_rows_equal_a_direct_calculation(sheets_of, spelling):
    draw, regions = random.Random(5), ["North", "South", "East", "West"]
    days = [date(2023, 1, 1) + timedelta(draw.randrange(730)) for _ in range(5000)]
    rows = [
        [n, d, draw.choice(regions), Decimal(draw.randrange(900_000)).scaleb(-2)] for n, d in enumerate(days)
    ]
    sums = Counter()
    for _, _, region, amount in rows:
        sums[region] += amount
    in_may = sum(row[3] for row in rows if row[2] == "East" and f"{row[1]:%Y-%m}" == "2024-05")

    [sheet] = sheets_of(spelled(spelling, rows, sums.total()), spelling)

    assert rows_of(sheet, "How many orders are there?") == [["5000"]]
    assert rows_of(sheet, "What is the total amount?") == [[str(sums.total())]]
    assert rows_of(sheet, "What is the total amount in the East in May 2024?") == [[str(in_may)]]
    assert rows_of(sheet, "Total amount by region") == [[key, str(sums[key])] for key in sorted(sums)]


def test_a_period_may_be_in_the_name_of_the_file(sheets_of):
    [sheet] = sheets_of("Shop,Tax\nAsh,1\nElm,2\n")
    assert plan(["Total tax in March 2024"], sheet, "march_2024.csv")
    assert not plan(["Total tax in March 2024"], sheet, "march_2023.csv")


def test_a_verb_picks_among_columns_of_dates(sheets_of):
    [sheet] = sheets_of("Item,Order Date,Ship Date\nPen,2023-12-30,2024-01-02\nInk,2024-01-05,2024-01-06\n")
    assert rows_of(sheet, "How many items were shipped in 2024?") == [["2"]]
    assert rows_of(sheet, "How many items were ordered in 2024?") == [["1"]]


def test_a_total_takes_the_one_column_of_money_unless_it_names_another_amount(sheets_of):
    (sheet,) = sheets_of("Player,Round,Prize\nAnn,first,$70\nAnn,second,$30\n")
    assert plan(["What does it add up to?"], sheet, "golf.csv").heading == "total Prize"
    assert plan(["What is the total score?"], sheet, "golf.csv") is None
    (sheet,) = sheets_of("Player,Score,Prize\nAnn,70-71,$70\nBo,72-75,$30\n")
    assert plan(["What is the total score?"], sheet, "golf.csv") is None


@pytest.mark.parametrize(
    ("header", "second", "expected"), [("Order", 502, "2"), ("Orders", 502, "1003"), ("Order", 501, "1002")]
)
def test_a_column_that_numbers_the_rows_is_counted_and_not_added_up(sheets_of, header, second, expected):
    (sheet,) = sheets_of(f"{header},Region\n501,West\n{second},West\n700,East\n")
    assert rows_of(sheet, "How many orders are there in the West region?") == [[expected]]
