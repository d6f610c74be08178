import csv
import io
from datetime import UTC, datetime

from openpyxl import load_workbook

from rag.grids.export import file_name, status, to_file
from rag.grids.types import Cell, CellQuote, Grid, Row
from rag.types import Column, Passage


def filled(value, quote="It says\nso.", pages=(3,), **more):
    source = Passage(
        id="p",
        document_id="d",
        document="a.pdf",
        pages=pages,
        section="Fees",
        text=quote,
        start=0,
        end=9,
        version="v",
    )
    words = CellQuote(text=quote, start=0, end=len(quote))
    return Cell(state="filled", value=value, sources=[source], quote=words, verdict="supported", **more)


def grid_of(type, *cells, name="Value"):
    return Grid(
        id="g",
        name="Leases: 2027/28",
        status="done",
        collection="Work",
        provider="quotes",
        updated_at=datetime.now(UTC),
        columns=[Column(name=name, question="Which?", type=type)],
        rows=[Row(document=f"{n}.pdf", document_id=str(n), cells=[cell]) for n, cell in enumerate(cells)],
    )


def sheet_of(grid):
    return load_workbook(io.BytesIO(to_file(grid, "xlsx")))["Review"]


def rows_of(grid):
    return list(csv.reader(io.StringIO(to_file(grid, "csv").decode("utf-8-sig"), newline="")))


def test_sums_are_numbers_that_keep_their_currency_with_quote_and_page_beside_them():
    cells = filled("EUR 1,234.50"), filled("-$5 per month", pages=(3, 4)), filled("5%", pages=())
    grid = grid_of("money", *cells, name="Fee")
    header = ["Document", "Fee", "Fee: unit", "Fee: quote", "Fee: page", "Fee: status"]
    sheet = sheet_of(grid)
    assert list(map(list, sheet.values)) == [
        header,
        ["0.pdf", 1234.5, "EUR", "It says so.", 3, "confirmed"],
        ["1.pdf", -5, "$ per month", "It says so.", "3–4", "confirmed"],
        ["2.pdf", 0.05, "%", "It says so.", "Fees", "confirmed"],
    ]
    assert [each.number_format for each in sheet["B"][1:]] == ['"EUR "#,##0.00', '"$"0', "0%"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("B2", "A1:F4")
    assert [row[1:3] for row in rows_of(grid)[1:]] == [["1234.50", "EUR"], ["-5", "$ per month"], ["5", "%"]]
    assert (rows_of(grid)[0], file_name(grid, "csv")) == (header, "Leases 2027 28.csv")


def test_dates_are_dates_and_show_no_more_than_is_known():
    values = ["2027-03-31", "2027-03", "2027", "1899-01-02", "on signing"]
    grid = grid_of("date", *map(filled, values))
    _, day, month, year, *texts = sheet_of(grid)["B"]
    assert [(each.value, each.number_format) for each in (day, month, year)] == [
        (datetime(2027, 3, 31), "yyyy-mm-dd"),
        (datetime(2027, 3, 1), "yyyy-mm"),
        (datetime(2027, 1, 1), "yyyy"),
    ]
    assert [each.value for each in texts] == values[3:]
    assert [row[1] for row in rows_of(grid)[1:]] == values
    assert rows_of(grid)[2][-1] == "confirmed; only the month is known"


def test_text_stays_text():
    texts = ["=1+1", "@SUM(A1)", "007", "2027-03-31", "https://a.example", "<r><t>a</t></r>", 'a,"b"\nc']
    grid = grid_of("text", *(filled(text, quote="=A1") for text in texts), name="+Name")
    sheet = sheet_of(grid)
    assert [(each.value, each.data_type) for each in sheet["B"]] == [(x, "s") for x in ["+Name", *texts]]
    assert (sheet["C2"].value, sheet["C2"].data_type) == ("=A1", "s")
    assert [row[1] for row in rows_of(grid)] == ["'+Name", "'=1+1", "'@SUM(A1)", *texts[2:]]
    assert rows_of(grid)[1][2] == "'=A1"


def test_what_a_spreadsheet_cannot_hold_is_not_silently_changed():
    grid = grid_of("number", filled("12345678901234567", quote="😀" * 20_000), filled("a\x07b\ufffe"))
    sheet = sheet_of(grid)
    assert [each.value for each in sheet["B"][1:]] == ["12345678901234567", "a b "]
    assert sheet["D2"].value == rows_of(grid)[1][3] == "😀" * 16_000 + " … [cut]"


def test_the_status_says_what_a_reader_must_know():
    cells = {
        "pending": Cell(),
        "failed (It timed out)": Cell(state="failed", reason="It timed out."),
        "not found (Read all 9 passages)": Cell(
            state="not_found", value="no", coverage="Read all 9 passages."
        ),
        "unsure (Two differ)": filled("yes", unsure=True, reason="Two differ."),
        "confirmed; reviewed": filled("yes", unsure=True, reviewed=True),
        "corrected (found: yes)": filled("no", corrected=True, found="yes"),
    }
    grid = grid_of("yes_no", *cells.values())
    sheet = sheet_of(grid)
    assert [each.value for each in sheet["E"][1:]] == list(cells)
    assert [bool(each.fill.fill_type) for each in sheet["B"][1:]] == [False, True, False, True, False, False]
    assert status(filled("yes"), is_stale=True) == "stale (the document has changed); confirmed"
    assert [sheet["B4"].value, sheet["B7"].value] == [rows_of(grid)[3][1], "no"] == ["No (not found)", "no"]
