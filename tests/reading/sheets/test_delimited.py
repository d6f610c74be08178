import csv
import io

import pytest

from rag.reading import parts
from rag.reading.tables.rows import split_cells

TABLE = [
    ["Vessel", "Quay", "Fee"],
    ['Gull, "II"', "Süd", "1.250,75"],
    ["Tern; a | b", "", "9,5"],
    ["Skua", "Ost", ""],
]


def written(delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(TABLE)
    return text.getvalue()


def rows(reading):
    return [split_cells(block.text) for block in reading.blocks if block.kind == "row"]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "opening", ["", "sep={}\r\n", "Arrivals, May\r\n\r\n", "Arrivals{0}{0}\r\n{0}{0}\r\n"]
)
def test_as_spreadsheets_save_it(read, delimiter, encoding, opening):
    reading = read((opening.format(delimiter) + written(delimiter)).encode(encoding), "A.CSV")
    assert rows(reading) == TABLE
    assert (reading.blocks[-1].header, reading.warnings) == ("Vessel | Quay | Fee", [])


@pytest.mark.parametrize("name", ["export.xls", "export.txt", "export"])
def test_a_table_is_known_by_its_content(read, name):
    assert rows(read(written("\t", lineterminator="\r"), name)) == TABLE


def test_prose_with_commas_is_no_table(read):
    assert rows(read("Tern, Gull, and Skua\nNorth, South, and East\nOne, two, three\n", "a.txt")) == []


def test_one_column_with_decimal_commas(read):
    assert rows(read("Fee\n1,5\n2,25\n3\n", "a.csv")) == [["Fee"], ["1,5"], ["2,25"], ["3"]]


def test_a_cell_over_several_lines_and_slices(read, monkeypatch):
    monkeypatch.setattr(parts, "SLICE_CHARS", 4)
    reading = read('Quay,Remark\nNorth,"Closed,\n\nfor now"\n', "a.csv")
    assert (rows(reading)[1], reading.warnings) == (["North", "Closed, for now"], [])


def test_an_unclosed_quotation_mark_is_reported(read):
    reading = read('Quay,Fee\nEast,2\nNorth,"3\nSouth,4\n', "a.csv")
    assert "line 3" in reading.warnings[0]
    assert "South,4" in reading.text


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ("```csv\n", "```\n", "a.csv"),
        ("\n```\n", "```", "a.csv"),
        ("~~~ CSV\n", "", "a.csv"),
        ("Sure, here it is.\n\n```csv\n", "```\n\nMore, perhaps?\n", "a.csv"),
        ("```csv\n", "```\n", "a.txt"),
    ],
)
def test_a_markdown_fence_is_no_row(read, before, after, name):
    reading = read(f"{before}Quay,Fee\nNorth,12\nSouth,9\n{after}", name)
    assert [row.text for row in reading.blocks if row.kind == "row"] == [
        "Quay | Fee",
        "North | 12",
        "South | 9",
    ]
    assert ("Sure" in reading.text, "More" in reading.text) == ("Sure" in before, "More" in after)


def test_a_fence_inside_a_cell_is_kept(read):
    assert "1 | Run ``` ls ```" in read('Step,Text\n1,"Run\n```\nls\n```\n"\n2,Stop\n', "a.csv").text
