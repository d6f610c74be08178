import io
import zipfile
from datetime import timedelta
from decimal import Decimal

import openpyxl
import pytest

from tests.support.asking import ask


def workbook(*rows, formats=(), results=()):
    """`formats` are the columns'. `results` are those of the formulas, which openpyxl does not store."""
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for row in book.active.iter_rows():
        for cell, number_format in zip(row, formats, strict=False):
            cell.number_format = number_format
    book.save(written := io.BytesIO())
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(saved := io.BytesIO(), "w") as new:
        for name in old.namelist():
            data = old.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            for result in results if "worksheets/" in name else ():
                data = data.replace(b"</f><v></v>", b"</f><v>%a</v>" % result, 1)
            new.writestr(name, data)
    return saved.getvalue()


def amounts(sheet, title="Amount"):
    (column,) = (each for each in sheet.columns if each.title == title)
    assert column.cells.kind == "number"
    return [value and Decimal(value) for value in column.cells.values]


def decimals(text):
    return [Decimal(each) for each in text.split()]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("Desk,410;Lamp,35;Net,445;Tax,89;To pay,534", "410 35"),
        ("Desk,410;Lamp,35;Subtotal,445;Loyalty bonus,20;Carriage,12;Invoice,437", "410 35"),
        ("Desk,410;Lamp,35;Subtotal,445;VAT,89", "410 35"),
        ("Jan,41;Feb,77;Mar,52;So far,170", "41 77 52"),
        ("The county,170;Ash,41;Elm,77;Oak,52", "41 77 52"),
        ("Ash,400;Elm,200;Both sites,600", "400 200"),
        ("Ash,900;Elm,400;East Total,1300;Oak,300;West Total,300;Grand Total,1600", "900 400 300"),
        ("Ash,41;Elm,77;,118;Oak,52;Yew,9;,61;,179", "41 77 52 9"),
        ("Jan,41;Feb,77;Winter,118;Jul,52;Aug,9;Summer,61", "41 77 52 9"),
        ("Fruit,118;Fig,41;Plum,77;Nuts,52;Pecan,52;Everything,170", "41 77 52"),
        ("EU,170;Spain,118;Vigo,41;Leon,77;Italy,52;Bari,52;US,9;Ohio,9;Kent,4;Lima,5", "41 77 52 4 5"),
        ("Sales,500;Rent,120;Wages,230;Profit,150", "500 120 230"),
        # Sums that are chance, and names that only sound like one.
        ("Flat 1,17;Flat 2,26;Flat 3,40;Flat 4,83", "17 26 40 83"),
        ("Ash,10;Elm,20;Oak,30;Yew,40;Box,50", "10 20 30 40 50"),
        ("Ash,5;Elm,5;Oak,7;Yew,7;Box,2;Fir,2", "5 5 7 7 2 2"),
        ("Ash,2;Elm,1;Oak,1;Yew,2;Box,1;Fir,1", "2 1 1 2 1 1"),
        ("Fishing net,12;All-weather coat,80;Balance beam,45", "12 80 45"),
        ("Gifts,40;Fees,60;Total income,100;Rent,30;Heat,25", "40 60 30 25"),
    ],
)
def test_summary_rows_are_told_by_their_arithmetic(sheets_of, rows, kept):
    (sheet,) = sheets_of("Item,Amount\n" + rows.replace(";", "\n"))
    assert amounts(sheet) == decimals(kept)


def test_a_formula_marks_a_summary_row_whatever_it_is_called(sheets_of):
    rows = [["Ash", 10], ["Elm", 20], ["Oak", "=SUM(B2:B3)"], ["Yew", "=B4*0.2"], ["Box", "=MAX(B2:B3)"]]
    (sheet,) = sheets_of(workbook(["Item", "Amount"], *rows, results=[30, 6, 20]), "a.xlsx")
    assert (amounts(sheet), sheet.totals) == ([10, 20], ["Oak", "Yew", "Box"])


def test_running_balances_and_forecasts_are_data(sheets_of):
    rows = [["Ash", 10, "=SUM(B$2:B2)"], ["Elm", "=B2*1.5", "=C2+B3"], ["Oak", "=B3+1", "=SUM(B$2:B4)"]]
    (sheet,) = sheets_of(
        workbook(["Item", "Amount", "So far"], *rows, results=[10, 15, 25, 16, 41]), "a.xlsx"
    )
    assert amounts(sheet) == [10, 15, 16]


async def test_both_figures_are_given_in_doubt(services, add):
    add("sites.csv", "Site,Visits\nAsh,100\nElm,200\nOak,300\nThe wood,600\n")
    answer = await ask(services, "What are the total visits?")
    assert answer.answer == (
        "Total Visits: **1,200** [1]\n\nIf “The wood” is a summary row, total Visits: **600** [2]"
    )


@pytest.mark.parametrize(
    ("number_format", "values", "unit"),
    [
        ("0.00;[Red]0.00", [350, -700.25], ""),
        ("$0", [2.4, 2.4, 0.3], "$"),
        ("#,##0,", [1234567, 7654], ""),
        ('0.0,,"M"', [1234567, 7654321], ""),
        ('_($* #,##0_);_($* (#,##0);_($* "-"_)', [0, 0, -12.5, 0], "$"),
        ('0 "boxes"', [3, 14], ""),
        ("# ?/?", [0.5, 2.25], ""),
    ],
)
def test_stored_values_are_computed_with(sheets_of, number_format, values, unit):
    rows = [[f"Item {place}", value] for place, value in enumerate(values)]
    (sheet,) = sheets_of(workbook(["Item", "Amount"], *rows, formats=["General", number_format]), "a.xlsx")
    assert (amounts(sheet), sheet.columns[1].cells.unit) == ([Decimal(str(each)) for each in values], unit)


def test_percentages_and_durations_keep_their_unit(sheets_of):
    rows = [["Ash", 0.0525, timedelta(hours=26, minutes=30)], ["Elm", 0.1, timedelta(minutes=45)]]
    (sheet,) = sheets_of(workbook(["Item", "Rate", "Time"], *rows, formats=["@", "0%", "[h]:mm"]), "a.xlsx")
    assert (amounts(sheet, "Rate"), amounts(sheet, "Time")) == (decimals("5.25 10"), decimals("26.5 0.75"))
    assert [each.cells.unit for each in sheet.columns] == ["", "%", "h"]


def test_only_its_title_makes_hours_of_a_time(sheets_of):
    (sheet,) = sheets_of("Day,Start,Hours\nMon,8:00,7:30\nTue,9:15,6:45\n")
    assert (sheet.columns[1].cells.kind, amounts(sheet, "Hours")) == ("text", decimals("7.5 6.75"))


def test_typed_decimals_beside_real_numbers(sheets_of):
    rows = [["Ash", 1.125], ["Elm", "2,50"], ["Oak", "3,75"], ["Yew", 4.5]]
    (sheet,) = sheets_of(workbook(["Item", "Amount"], *rows), "a.xlsx")
    assert amounts(sheet) == decimals("1.125 2.5 3.75 4.5")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Item;Amount\nAsh;45.000\nElm;870\n", "45000 870"),
        ("Item;Amount\nAsh;45.000\nElm;8.5\n", "45 8.5"),
        ("Item,Amount\nAsh,45.000\nElm,870\n", "45 870"),
    ],
)
def test_semicolons_suggest_a_decimal_comma(sheets_of, text, values):
    assert amounts(sheets_of(text)[0]) == decimals(values)


async def test_a_scale_is_given_once(services, add):
    rows = [["Site", "Sales"], ["Ash", 1500000], ["Elm", 250400]]
    add("shown.xlsx", workbook(["Figures in thousands"], *rows, formats=["General", "#,##0,"]))
    add("typed.csv", "Figures in thousands\nSite,Sales\nAsh,1500\nElm,250\n")
    shown, typed = [
        await ask(services, "Total sales", documents=[name]) for name in ("shown.xlsx", "typed.csv")
    ]
    assert (shown.answer, typed.answer) == (
        "Total Sales: **1,750,400** [1]",
        "Total Sales: **1,750 thousand** [1]",
    )
    assert "shows 1,500 for 1,500,000" in shown.notice


async def test_a_table_in_a_text_is_computed_over_but_a_statement_is_not(services, add):
    rows = "".join(f"| Van {n} | {'North' if n % 3 else 'South'} | {n * 7} |\n" for n in range(1, 120))
    add("fleet.md", f"# Fleet\n\nWe run vans.\n\n| Van | Depot | Mileage |\n|-|-|-|\n{rows}")
    add(
        "accounts.md",
        "| Line | Costs 2031 | Costs 2030 |\n|-|-|-|\n| Rent | 5 | 4 |\n| Of which land | 2 | 1 |\n",
    )
    answer = await ask(services, "What is the total mileage in the South?")
    assert answer.answer == f"Total Mileage where Depot is South: **{sum(range(21, 840, 21)):,}** [1]"
    assert (await ask(services, "What is the total of costs 2031?")).route == "search"


def test_opening_and_closing_balances_are_no_entries(sheets_of):
    lines = [
        "Day,Text,Amount",
        "1 May 2031,Opening balance,900",
        "2 May 2031,Wages,250",
        "3 May 2031,Rent,-120",
    ]
    (sheet,) = sheets_of("\n".join([*lines, "31 May 2031,Net movement,130", "31 May 2031,Balance c/f,1030"]))
    assert amounts(sheet) == decimals("250 -120")
    assert sheet.totals == ["Opening balance", "Net movement", "Balance c/f"]


def test_a_row_that_follows_in_every_column_is_a_summary_whatever_its_name(sheets_of):
    rows = [
        "Goods,100,110,120",
        "Repairs,40,45,50",
        "Turnover,140,155,170",
        "Stock,60,62,70",
        "Margin,80,93,100",
    ]
    assert sheets_of("\n".join(["Line,May,June,July", *rows]))[0].totals == ["Turnover", "Margin"]


def test_marks_after_a_figure_leave_it_a_figure(sheets_of):
    (sheet,) = sheets_of("Item\tAmount\nAsh\t12¹\nElm\t60*\nOak\t1,100[^1]\nYew\t2'000.–\nFir\t7 (a)\n")
    assert amounts(sheet) == decimals("12 60 1100 2000 7")
    assert sheets_of("Tube,Cells\nA,10⁶\nB,10⁵\nC,10⁴\n")[0].columns[1].cells.kind == "text"


def test_full_width_digits_are_figures(sheets_of):
    assert amounts(sheets_of("Item\tAmount\nAsh\t１，２００．５\nElm\t8\n")[0]) == decimals("1200.5 8")
    assert sheets_of("Item,Code\nAsh,００７\nElm,０１２\n")[0].columns[1].cells.kind == "text"


def test_a_dash_in_a_row_of_units_is_no_part_of_a_name(sheets_of):
    (sheet,) = sheets_of("Sample,Mass,Ratio\n-,kg,-\nA,1.5,0.2\nB,2.5,0.4\nC,3.5,0.1\n")
    assert [column.title for column in sheet.columns] == ["Sample", "Mass kg", "Ratio"]


def test_struck_cells_are_left_out(sheets_of):
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(["Item", "Amount"], ["Ash", 5], ["Elm", 90], ["Oak", 7]))
    )
    for cell in book.active[3]:
        cell.font = openpyxl.styles.Font(strike=True)
    book.active.row_dimensions[4].hidden = True
    book.save(saved := io.BytesIO())
    assert amounts(sheets_of(saved.getvalue(), "a.xlsx")[0]) == decimals("5 7")


def test_a_tables_unit_spares_the_columns_that_it_is_not_for(sheets_of):
    header = "Site,Takings,Berths,Employees,Area (m²)"
    (sheet,) = sheets_of(f'"($ in millions, except berths)"\n{header}\nAsh,1.5,9,4,80\nElm,2.5,8,3,45\n')
    assert [(each.cells.unit, each.scale) for each in sheet.columns[1:]] == [("$", "million")] + [
        ("", "")
    ] * 3
    assert "in the table's unit" in sheet.columns[1].notes[0]
