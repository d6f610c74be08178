import random

import pytest

from rag.grounding.evidence import ClaimSearch
from rag.library.ingestion.chunker import chunk
from rag.reading.blocks import Reading
from rag.reading.formats import read_file
from rag.reading.tables.model import tables_in, tables_of
from tests.support.asking import ask


@pytest.fixture
def read(tmp_path):
    def read(text, name="file.csv"):
        (tmp_path / name).write_text(text)
        return Reading.from_json(read_file(tmp_path / name, name, lambda _: None).to_json())

    return read


def html(*rows, above=""):
    cells = ("".join(f"<td>{cell}</td>" for cell in row.split(",")) for row in rows)
    return f"<html>{above}<table>{''.join(f'<tr>{each}</tr>' for each in cells)}</table></html>"


def said(reading):
    return [table.say(row) for table in tables_of(reading) for row in table.rows]


@pytest.mark.parametrize(
    ("above", "unit", "scale"),
    [
        ("<p>(In millions, except per share)</p>", "In millions, except per share", "million"),
        ("<h2>Results in € thousands</h2>", "in € thousands", "thousand"),
        ("<p>Sales by site were as follows (£m):</p>", "£m", "million"),
        ("<p>All amounts in $000s.</p>", "$000s", "thousand"),
        ("<p>Our lamps hang in millions of homes.</p>", "", ""),
        ("<p>Width in mm</p>", "", ""),
    ],
)
def test_the_unit_comes_from_above(read, above, unit, scale):
    (table,) = tables_of(read(html("Site,2031,2030", "Ash,5,4", above=above), "a.html"))
    assert (table.columns, table.unit, table.scale) == (["Site", "2031", "2030"], unit, scale)
    assert table.say(table.rows[0], 2) == f"Ash{f' ({unit})' if unit else ''} — 2030: 4"


def test_a_sub_heading_is_no_header_and_names_its_rows(read):
    rows = (
        ",2031,2030",
        "Cash flow,(17),(20)",
        "Per share,,",
        "Basic,1.5,1.2",
        "Total paid out,9,8",
        "Staff,7,6",
    )
    assert said(read(html(*rows), "a.html")) == [
        "Cash flow — 2031: (17); 2030: (20)",
        "Per share › Basic — 2031: 1.5; 2030: 1.2",
        "Total paid out — 2031: 9; 2030: 8",
        "Staff — 2031: 7; 2030: 6",
    ]


def test_an_item_without_figures_is_no_sub_heading(read):
    (table,) = tables_of(read("Name,Paid\nAnn,5\nBob,\nCy,7\n"))
    assert [(row.cells, row.group) for row in table.rows] == [
        (["Ann", "5"], ""),
        (["Bob", ""], ""),
        (["Cy", "7"], ""),
    ]


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        ("East,Ash,1;,Elm,2;West,Oak,3;,Yew,4;,Total,10", ["East", "East", "West", "West", ""]),
        ("A1,Ash,1;A2,Elm,2;,Oak,3;A4,Yew,4;A5,Box,5", ["A1", "A2", "", "A4", "A5"]),
        (",Ash,1;East,Elm,2;,Oak,3", ["", "East", ""]),
    ],
)
def test_a_label_that_is_written_once_is_carried_down(read, rows, labels):
    (table,) = tables_of(read("Area,Site,Sales\n" + rows.replace(";", "\n")))
    assert [row.cells[0] for row in table.rows] == labels


@pytest.mark.parametrize(
    ("rows", "text"),
    [
        ("Buyer,Ann Lee;Seller,Bo Chen", "Buyer: Ann Lee\nSeller: Bo Chen"),
        ("Buyer,Ann Lee;Price,90;Due,1 May 2031", "Buyer: Ann Lee\nPrice: 90\nDue: 1 May 2031"),
        ("Name:,Ann,Age:,34;Town:,Ely,Code:,CB7", "Name: Ann\nAge: 34\nTown: Ely\nCode: CB7"),
        ("Item,Price;Desk,90;Lamp,15", "Item | Price\nDesk | 90\nLamp | 15"),
        ("Name,Team;Ann,Red;Bo,Red;Cy,Blue", "Name | Team\nAnn | Red\nBo | Red\nCy | Blue"),
    ],
)
def test_labels_and_values_have_no_header(read, rows, text):
    assert read(html(*rows.split(";")), "a.html").text == text


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("Item,Cost,,Item,Cost\na,1,,c,3\nb,2,,d,4\n", [4]),  # one list, in two halves
        ("Site,Staff,,Van,Seats\na,1,,c,3\nb,2,,d,4\n,,,e,5\n", [2, 3]),
        ("Line,Note,,2031,2030\na,x,,3,4\nb,y,,5,6\n", [2]),
        ("In CHF,,,,Spring\n,Sales,Profit,,Costs,Tax\n,,,,,\nEast,1,2,,3,4\nWest,5,6,,7,8\n", [2]),
        ("Name,Age,,Town,Code\na,1,,c,3\nb,2,,d,4\n", [2]),
    ],
)
def test_tables_side_by_side_are_told_from_a_spacer(read, text, rows):
    assert [len(table.rows) for table in tables_of(read(text))] == rows


def test_every_passage_of_a_long_table_says_what_the_whole_does(read):
    rows = [
        row for area in ("East", "West") for row in (f"{area},,", *(f"Site {n},{n},7" for n in range(90)))
    ]
    reading = read(html(",2031,2030", *rows, above="<p>Table 4: Sales</p><p>(in millions)</p>"), "a.html")
    passages = chunk(reading, lambda texts: [len(text) // 4 for text in texts], 200)
    assert len(passages) > 4 and all(each.text.startswith("Table 4: Sales\n") for each in passages)
    tables = [table for each in passages for table in tables_in(each.text)]
    assert [table.say(row) for table in tables for row in table.rows] == said(reading)
    assert said(reading)[-1] == "West › Site 89 (in millions) — 2031: 89; 2030: 7"


def test_the_checker_has_the_same_cells():
    pieces = ClaimSearch(
        "Ash", ["Date | Entry | Debit | Credit\n| Ash | | 86.00\n2 May | Elm | 9.40 |"]
    ).pieces
    assert pieces[1].cells == [("Date", ""), ("Entry", "Ash"), ("Debit", ""), ("Credit", "86.00")]


async def test_a_cell_that_is_asked_for_is_the_value(services, add):
    add("fares.csv", "Route,Summer,,Winter,\n,Adult,Child,Adult,Child\nAsh,18,9,12,6\nElm,24,12,16,12\n")
    answer = await ask(services, "What is the winter child fare for Elm?")
    assert answer.value == "12" and "Winter Child" in answer.answer
    assert answer.sentences[0].evidence[0].end == len(answer.sources[0].text)


def test_a_statements_results_are_under_no_sub_heading(read):
    rows = ",2031,2030;Other:,,;Interest,1,2;Net income,9,8;Investing:,,;Net cash used,3,4;Cash,5,6"
    (table,) = tables_of(read(html(*rows.split(";")), "a.html"))
    assert [row.group for row in table.rows] == ["Other", "", "Investing", ""]


def test_two_labels_to_a_row_are_a_form(read):
    rows = "Owner,Ann Lee,Skipper,Bo Kim", "Built,1 May 2001,Sold,3 June 2020", "Fee,£240,Deposit,£720"
    fields = read(html(*rows), "a.html").text.splitlines()
    assert fields[:2] + fields[-1:] == ["Owner: Ann Lee", "Skipper: Bo Kim", "Deposit: £720"]


def test_signs_and_brackets_in_cells_of_their_own_join_their_figure(read):
    head = "<tr><td></td><td colspan=3>2031</td><td colspan=3>2030</td></tr>"
    page = html("Sales,$,842,,$,791,", "Loss,$,(61,),,(88,)").replace("<table>", f"<table>{head}")
    assert said(read(page, "a.html")) == ["Sales — 2031: $842; 2030: $791", "Loss — 2031: $(61); 2030: (88)"]


def test_a_date_is_carried_down_after_an_undated_opening_row(read):
    lines = "Day,Text,Out\n,Brought forward,\n2031-05-01,Fuel,9\n,Rope,4\n2031-05-02,Paint,7\n,Nails,1\n"
    (table,) = tables_of(read(lines))
    assert [row.cells[0][-2:] for row in table.rows] == ["", "01", "01", "02", "02"]


def test_a_unit_is_said_only_of_the_figures_that_it_is_for(read):
    page = html("Grant,Lead,Award,Length (months)", "Kelp,Ann,450,24", above="<p>(in thousands)</p>")
    assert said(read(page, "a.html")) == [
        "Grant: Kelp; Lead: Ann; Award: 450 (in thousands); Length (months): 24"
    ]


def test_the_captions_of_a_pivot_table_name_no_column(read):
    (table,) = tables_of(read("Sum of Fees,Column Labels,\nRow Labels,May,June\nAsh,1,2\nElm,3,4\n"))
    assert table.columns[1:] == ["May", "June"]


def test_a_narrower_table_may_follow_with_no_line_between():
    wide, narrow = tables_in("Site | 2023 | 2024\nLeeds | 4 | 5\nYork | 6 | 7\nItem | Cost\nDesk | 410")
    assert [wide.say(row) for row in wide.rows] == ["Leeds — 2023: 4; 2024: 5", "York — 2023: 6; 2024: 7"]
    assert [narrow.say(row) for row in narrow.rows] == ["Desk — Cost: 410"]


@pytest.mark.parametrize("seed", range(3))
def test_every_cell_of_ragged_rows_can_be_found_and_said(seed):
    chance = random.Random(seed)
    cells = ["", "-", "Rent", "Total", "Assets:", "2023", "2024", "1,200", "(35)", "Q1 2024", "(in millions)"]
    for _ in range(1000):
        widths = chance.choices(range(1, 5), k=chance.randint(1, 7))
        text = "\n".join(" | ".join(chance.choices(cells, k=width)) for width in widths)
        for table in tables_in(text):
            for row in table.rows:
                for column, cell in enumerate(row.cells):
                    assert text[slice(*row.span(column))] == cell, text
                    assert cell.rstrip(":") in table.say(row, column), text
