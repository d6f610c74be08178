import json

import pytest

from rag.reading import parts


@pytest.mark.parametrize("gap", ["\n", "\r\n\r\n"])
def test_json_lines(read, gap):
    reading = read(gap.join(['{"quay": "North", "fee": 1.10}', '{"quay": "a\u2028b"}']), "a.txt")
    assert (reading.text, reading.warnings) == ("quay: North; fee: 1.10\nquay: a b", [])


def test_a_bad_json_line_costs_nothing_else(read):
    reading = read('{"a": 1}\n{"a": oops\n{"a": 3}\n', "a.jsonl")
    assert reading.text == 'a: 1\n{"a": oops\na: 3'
    assert "line 2" in reading.warnings[0]


def test_json_values_in_sequence(read):
    assert read('{\n"a": 1\n}\n{\n"a": 2\n}', "a.json").text == "a: 1\na: 2"


def test_a_notebook(read):
    outputs = [
        {"text": ["3\n"]},
        {"data": {"image/png": "iVBOR", "text/plain": "<Figure>"}},
        {"ename": "KeyError", "evalue": "'fee'", "traceback": ["\x1b[31m"]},
    ]
    cells = [
        {"cell_type": "markdown", "source": ["# Fees\n", "In *euros*."]},
        {"cell_type": "code", "source": "if due:\n    print(3)", "outputs": outputs, "execution_count": 1},
    ]
    reading = read(json.dumps({"cells": cells, "nbformat": 4}))
    assert reading.text == "Fees\nIn euros.\nif due:\n    print(3)\n3\nKeyError: 'fee'"


def test_xml_prose_records_and_tables(read):
    text = """<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE a SYSTEM "a.dtd"><a>
        <sec><title>Fees</title><p>The caf&#xe9; is <i>open</i>&nbsp;<b>late</b>.</p>
        <table><tr><th>Quay</th><th>Fee</th><th>Depth</th></tr>
        <tr><td>North</td><td/><td>9</td></tr></table></sec>
        <boat id="7"><name>Tern</name><fee unit="EUR">3</fee><note>&lt;p&gt;Paid&lt;/p&gt;</note></boat>
        </a>"""
    reading = read(text.encode("utf-16"))
    assert [(block.text, block.section) for block in reading.blocks[1:]] == [
        ("The café is open late.", ("Fees",)),
        ("Quay | Fee | Depth", ("Fees",)),
        ("North | | 9", ("Fees",)),
        ("boat id: 7; name: Tern; fee: 3; fee unit: EUR; note: Paid", ()),
    ]
    assert reading.warnings == []


def test_xml_entities_are_neither_expanded_nor_fetched(read, tmp_path):
    (tmp_path / "other").write_text("fetched")
    entities = f'<!ENTITY x SYSTEM "{(tmp_path / "other").as_uri()}"><!ENTITY y "expanded">'
    reading = read(f"<!DOCTYPE a [{entities}]><a>Quay &x; &y;</a>", "a.xml")
    assert (reading.text, reading.warnings) == ("Quay &x; &y;", ["Its entities were not expanded: &x; &y;"])


def test_invalid_xml_loses_no_text(read):
    reading = read("<a><b>Fish & chips</b>\n<c>Quay fo", "a.xml")
    assert reading.text == "Fish & chips\nQuay fo"
    assert "not valid at line 1" in reading.warnings[0]


def test_a_workbook_saved_as_xml(read):
    rows = "<Row><Cell>Quay</Cell><Cell>Fee</Cell><Cell>Depth</Cell></Row>"
    rows += '<Row><Cell>North</Cell><Cell s:Index="3"><Data>9</Data></Cell></Row>'
    space = '"urn:schemas-microsoft-com:office:spreadsheet"'
    text = f'<Workbook xmlns={space} xmlns:s={space}><Worksheet s:Name="Fees">{rows}</Worksheet></Workbook>'
    assert read(text, "a.xls").text == "Fees\nQuay | Fee | Depth\nNorth | | 9"


def test_source_code_keeps_its_indentation(read):
    source = "def fee():\n    a = '<p>'\n\n    return a\n\n\nfee()\n"
    blocks = read(source, "a.PY").blocks
    assert [(block.kind, block.text) for block in blocks] == [("code", source[:-9]), ("code", "fee()")]


@pytest.mark.parametrize("name", ["a.txt", "a.py", "a.jsonl"])
def test_slices_lose_nothing(read, monkeypatch, name):
    text = "".join(f'{{"n": {number}}}\n' + "\n" * (number % 7 == 0) for number in range(99))
    text = text if name == "a.jsonl" else text.replace("{", "(")
    whole = read(text, name).text.split()
    monkeypatch.setattr(parts, "SLICE_CHARS", 30)
    assert read(text, name).text.split() == whole
