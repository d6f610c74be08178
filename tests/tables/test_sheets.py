import pytest

from rag.reading.blocks import Block, Reading
from rag.reading.formats import read_file
from rag.reading.tables.values import typed
from rag.tools.tables import sheets


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["$1,200.50", "($30.00)", "-$5", "n/a"], ["1200.50", "-30.00", "-5", None], "$"),
        (["1.200,50 €", "3,5 €", "1.000 €"], ["1200.50", "3.5", "1000"], "€"),
        (["1 200", "1'300", "12,34,567"], ["1200", "1300", "1234567"], ""),
        (["12.5%", "−3%", ""], ["12.5", "-3", None], "%"),
        (["1.5E+03", "2"], ["1500", "2"], ""),
        (["13/01/2024", "02/03/2024"], ["2024-01-13", "2024-03-02"], ""),
        (["1/13/24", "2/3/24"], ["2024-01-13", "2024-02-03"], ""),
        (["5 March 2024", "Sept. 6, 2024", "07-Jan-24"], ["2024-03-05", "2024-09-06", "2024-01-07"], ""),
        (["2024-03-05T14:30:00", "2024-03-06"], ["2024-03-05 14:30:00", "2024-03-06 00:00:00"], ""),
    ],
)
def test_spellings(cells, values, unit):
    column = typed(cells)
    assert (column.values, column.unit, column.assumed) == (values, unit, "")


@pytest.mark.parametrize("cells", [["00123", "456"], ["$5", "€6"], ["1" * 22, "2"], ["12 B", "x", "3"]])
def test_what_only_looks_like_amounts_stays_text(cells):
    assert (typed(cells).kind, typed(cells).values) == ("text", cells)


def test_a_doubtful_spelling_is_stated():
    assert "read as 1.25" in typed(["1.250", "3"]).assumed
    assert "read as 1250" in typed(["1.250", "3"], sheet_comma=True).assumed
    assert "03 April 2024" in typed(["03.04.2024"]).assumed


def test_an_unreadable_cell_is_reported(sheets_of):
    [sheet] = sheets_of("Item,Cost\na,1\nb,2\nc,3\nd,4\ne,ask Ann\n")
    assert "Skipped 1 cell of “Cost”" in sheet.columns[1].notes[0]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("a,x,1\nb,y,2\nTotal,,3", ["1", "2"]),
        ("a,x,1\nb,y,2\n,,3", ["1", "2"]),
        ("Total,,3\na,x,1\nb,y,2", ["1", "2"]),
        ("a,x,1\nb,x,2\nx total,,3\nc,y,4\nd,y,5\ny total,,9\nGrand Total,,12", ["1", "2", "4", "5"]),
        ("a,x,1\nb,y,2\nc,z,3", ["1", "2", "3"]),
        ("Shell,x,1\nTotal,y,7\nTotal Energies,z,4", ["1", "7", "4"]),
        ("Shell,x,1\nEsso,y,7\nTotal,z,4", ["1", "7", "4"]),
        ("a,x,1\nName,Kind,Cost\nb,y,2", ["1", "2"]),
    ],
)
def test_totals_rows(sheets_of, rows, kept):
    [sheet] = sheets_of(f"Name,Kind,Cost\n{rows}\n")
    assert sheet.columns[2].cells.values == kept


def test_headers_of_two_lines_and_repeated_names(sheets_of):
    [sheet] = sheets_of("Shop,Sales,,Note,Note\n,Food,Drink,,\nA,1,2,x,y\nB,3,4,x,y\n")
    assert [each.name for each in sheet.columns] == ["shop", "sales_food", "sales_drink", "note", "note_2"]


def test_only_the_tables_in_a_span_are_typed_and_each_once(tmp_path, monkeypatch):
    path = tmp_path / "report.md"
    table = "# {0}\n\n| Shop | Sales |\n| --- | --- |\n| {0} 1 | 5 |\n| {0} 2 | 7 |\n\n"
    path.write_text("".join(map(table.format, ["Ash", "Elm", "Oak"])))
    reading = read_file(path, path.name, lambda _: None)
    titles, to_sheet = [], sheets.to_sheet
    monkeypatch.setattr(sheets, "to_sheet", lambda table, **_: titles.append(table.title) or to_sheet(table))
    tables, start = sheets.Sheets(reading), reading.text.index("Elm 2")

    [sheet] = tables.overlapping(start, start + 3)

    assert sheet.columns[0].cells.values == ["Elm 1", "Elm 2"]
    assert titles == ["Elm"]
    assert tables.all()[1] is sheet
    assert titles == ["Elm", "Ash", "Oak"]


def test_the_cell_count_covers_a_table_whose_first_row_is_short():
    rows = ["Ash | 1", "Elm | 2 | 3 | 4", "Oak | 5 | 6 | 7"]
    tables = sheets.Sheets(Reading([Block(text=row, kind="row") for row in rows]))
    [sheet] = tables.all()
    assert tables.cell_count >= sheet.rows * len(sheet.columns) == 12
