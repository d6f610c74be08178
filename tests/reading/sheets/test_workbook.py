import datetime

import anydoc
import pytest
from openpyxl import Workbook
from openpyxl.comments import Comment

from rag.errors import ReadError
from rag.reading.tables.rows import split_cells
from tests.support.files import fixture, saved, unzipped, zipped

DAY = datetime.date(2024, 1, 2)


def formatted():
    workbook = Workbook()
    sheet = workbook.active
    sheet.title = "Fees"
    sheet.append(["a", "b", "c", "hiddencol"])
    values = [
        (DAY, "mm-dd-yy"),
        (DAY, "d mmm yyyy"),
        (datetime.datetime(2024, 1, 2, 3, 4), "dd/mm/yyyy hh:mm"),
    ]
    values += [(0.125, "0.0%"), (1234.5, '"$"#,##0.00'), (7, "00000"), (True, "General"), ("=1+1", "General")]
    values += [(0.1 + 0.2, "General"), (-5, "0;(0)"), (datetime.time(3, 4), "h:mm")]
    for value, pattern in values:
        sheet.append([pattern, value, "x"])
        sheet.cell(sheet.max_row, 2).number_format = pattern
    sheet.append(["hiddenrow", 1, 2])
    sheet.row_dimensions[sheet.max_row].hidden = sheet.column_dimensions["D"].hidden = True
    sheet["A1"].comment = Comment("a remark", "office")
    hidden = workbook.create_sheet("Hid")
    hidden["A1"], hidden.sheet_state = "hiddensheet", "hidden"
    return saved(workbook)


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_every_cell_as_displayed_with_its_header(read, kind):
    reading = read(formatted() if kind == "xlsx" else fixture(f"formats.{kind}"), "a.csv")
    rows = [block for block in reading.blocks if block.kind == "row" and block.section == ("Fees",)]
    assert {row.header for row in rows} == {"a | b | c | hiddencol"}
    assert {"12.5%", "$1,234.50", "00007", "TRUE", "0.3", "(5)"} < {split_cells(row.text)[1] for row in rows}
    assert split_cells(rows[2].text)[1] in {"2024-01-02", "2 Jan 2024"}
    assert split_cells(rows[-1].text) == ["hiddenrow", "1", "2", ""]
    assert (reading.blocks[-1].text, reading.blocks[-1].section) == ("hiddensheet", ("Hid (hidden sheet)",))
    assert "comments" in reading.warnings[0] if kind == "xls" else "a remark" in reading.text


def test_formulas_without_results_and_damaged_sheets_are_reported(read):
    assert "“Fees” have no stored result (1)" in read(formatted()).warnings[0]
    parts = unzipped(formatted())
    parts["xl/worksheets/sheet2.xml"] = parts["xl/worksheets/sheet2.xml"][:-200]
    assert "“Hid” is missing or damaged" in read(zipped(parts)).warnings[1]


def test_a_title_is_the_section_and_merged_cells_are_repeated_downwards(read):
    workbook = Workbook()
    for row in [["Fees in May"], [], ["Basin", "Quay", "Fee"], ["Inner", "North", 3], [None, "South", 4]]:
        workbook.active.append(row)
    workbook.active.merge_cells("A1:C2")
    workbook.active.merge_cells("A4:A5")
    workbook.create_sheet("Unused")
    last = read(saved(workbook)).blocks[-1]
    assert (last.text, last.section) == ("Inner | South | 4", ("Sheet", "Fees in May"))


def test_a_workbook_too_large_for_anydoc_is_read_without_formats(read, monkeypatch):
    def refuse(data, kind):
        error = anydoc.ResourceLimitError("too many")
        error.limit = "max_xml_nodes"
        raise error

    monkeypatch.setattr(anydoc, "to_document", refuse)
    reading = read(formatted())
    assert "d mmm yyyy | 2024-01-02 | x |\ndd/mm/yyyy hh:mm | 2024-01-02 03:04:00 | x |" in reading.text
    assert "00000 | 7 | x" in reading.text
    assert "without their formats" in reading.warnings[-1]


def test_an_empty_workbook_has_no_text(read):
    with pytest.raises(ReadError, match="no text"):
        read(saved(Workbook()))
