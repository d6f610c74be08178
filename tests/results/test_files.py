import io
from datetime import datetime

import pytest
from fastapi.testclient import TestClient
from openpyxl import load_workbook
from PIL import Image

from rag.errors import InvalidInput
from rag.results import png
from rag.results.files import to_file
from rag.types import Table
from ui.api.app import create_api


def cells(table):
    return list(load_workbook(io.BytesIO(to_file(table, "xlsx")))["Result"])


def test_in_a_workbook_figures_are_numbers_and_text_is_text():
    texts = ["=1+1", "{=A1}", "https://a.example", "007", "+44 20", "<r><t>a</t></r>", "2024-13-45"]
    rows = [[text, "-1200.50", "12345678901234567", "2024-03-05"] for text in texts]
    header, *body = cells(Table(columns=["=Name", "Sum", "Card no", "Day"], rows=rows, query="SELECT"))
    assert [(row[0].value, row[0].data_type, row[0].hyperlink) for row in (header, *body)] == [
        (text, "s", None) for text in ("=Name", *texts)
    ]
    assert [each.value for each in body[0][1:]] == [-1200.5, "12345678901234567", datetime(2024, 3, 5)]


def test_a_figure_keeps_its_unit_in_a_workbook():
    _, row = cells(Table(columns=["Cost", "Share", "Year"], rows=[["$1,200", "12.5%", "2024"]]))
    assert [(each.value, each.number_format) for each in row] == [
        (1200, '"$"#,##0'),
        (0.125, "#,##0.0%"),
        (2024, "0"),
    ]


def test_a_png_has_its_labels_or_names_the_letter_that_no_font_has(monkeypatch):
    def drawn(label):
        return to_file(Table(columns=["Site", "Sum"], rows=[[label, "1"], ["Elsewhere", "2"]]), "png")

    monkeypatch.setattr(png, "FOLDERS", ())
    assert drawn("Ash") != drawn("Oak")
    with pytest.raises(InvalidInput, match="no font for “東”"):
        drawn("Ash 東京")


def test_downloads_over_http(services, add):
    add("sales.csv", "Region,Revenue\nNorth,5\nSouth,7\nNorth,1\n")
    with TestClient(create_api(services), base_url="http://localhost") as client:

        def download(question):
            answer = client.post("/rag/query", json={"question": question, "provider": "quotes"}).json()
            address = f"/rag/conversations/{answer['conversation_id']}/messages/{answer['message_id']}/table"
            return lambda format: client.get(address, params={"format": format})

        grouped, total = download("Total revenue by region"), download("What is the total revenue?")
        assert "South,7" in grouped("csv").text
        assert ("North", 6) in load_workbook(io.BytesIO(grouped("xlsx").content))["Result"].values
        assert Image.open(io.BytesIO(grouped("png").content)).width == 1424
        assert grouped("svg").headers["content-disposition"] == 'attachment; filename="result.svg"'
        assert (grouped("pdf").status_code in (400, 422), total("xlsx").status_code) == (True, 200)
        assert (total("png").status_code, "no chart" in total("png").text) == (404, True)
