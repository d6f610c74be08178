import json
import textwrap

import pytest

from rag.reading.blocks import Block
from rag.reading.decode import decode

PROSE = (
    "The harbour office lets each berth by the month and collects the fee on the first working day. "
    "Owners who pay late lose their place to the next boat on the list of the Northern Harbour Trust, "
    "which the office keeps at its counter for anyone to read."
)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("A **bold**\n[link](x.html), `a<b` &amp; \\*", "A bold link, a<b & *"),
        ("Use List<String> in <your folder> or <title>x", "Use List<String> in <your folder> or <title>x"),
        ("<div align=center><b>Quay</b></div>\n\n<script>go()</script>\n\n<!-- no -->", "Quay"),
        ("3. a\n   - b\n4. c\n\n> d", "3. a\nb\n4. c\nd"),
        ("```html\n<p>\n  *a*\n```", "<p>\n  *a*"),
        ("Fee[^1]\n\n[^1]: Net.", "Fee[^1]\n[^1]: Net."),
        ("Quay ![](data:image/svg+xml;base64,AAAA)", "Quay"),
        ("---\ntitle: 'Port'\nyear: 2024\n---\nQuay", "Port\nyear: 2024\nQuay"),
    ],
)
def test_markdown_becomes_plain_text(read, source, text):
    assert read(source, "a.md").text == text


def test_markdown_tables(read):
    blocks = read("# Fees\n\n| Quay | Fee |\n|---|--:|\n| South | 9 |\n| *North* | 12 |", "a.md").blocks
    assert blocks[-1] == Block("North | 12", "row", None, ("Fees",), "Quay | Fee")


@pytest.mark.parametrize("width", [45, 60, 72, 80, 100])
@pytest.mark.parametrize("space", [" ", "\xa0"])
def test_wrapped_lines_are_joined(read, width, space):
    wrapped = textwrap.fill(PROSE, width).replace(" ", space)
    assert (
        read(f"Berths\n{wrapped}\n\n{wrapped}\n- Pay early").text == f"Berths\n{PROSE}\n{PROSE}\n- Pay early"
    )


def test_wrapped_japanese_is_joined_without_spaces(read):
    text = "港の食堂は朝早くに開きますので乗組員は出港の前にそこで朝食をとります。" * 3
    assert read(textwrap.fill(text, 24)).text == text


def test_a_hyphen_at_the_margin_goes_only_if_the_word_is_known_without_it(read):
    text = "The harbour office is in a well-\nknown house on the old inner har-\nbour wall."
    assert read(text).text.endswith("well-known house on the old inner harbour wall.")


@pytest.mark.parametrize(
    "text",
    [
        "Harbour Office\n1 Quay Street\nExampleton",
        "\n".join(f"2024-03-0{day} 10:00 the north gate was opened by the watch" for day in range(1, 8)),
        "\n".join(f"Berth {number} is let by the month to a fishing boat." for number in range(8)),
        "\n".join(f"north quay berth {number},let by the month to a fishing boat" for number in range(8)),
        "\n".join(f"total = total + fee_for_the_berth({number}) * months" for number in range(8)),
    ],
)
def test_other_lines_stay_apart(read, text):
    assert read(text).text == text


def test_underlined_headings_and_colour_codes(read):
    blocks = read(f"Port\n====\n\nFees\n----\n\x1b[32m{PROSE}\x1b[0m\n\n*****\n").blocks
    assert blocks[2:] == [Block(PROSE, section=("Port", "Fees"))]


def test_json_records_are_sections(read):
    records = [{"title": "Fees", "content": "One.\n\nTwo.", "year": 2024}, {"Content": "No title."}]
    assert [(block.text, block.section) for block in read(json.dumps(records)).blocks] == [
        ("Fees", ("Fees",)),
        ("One.", ("Fees",)),
        ("Two.", ("Fees",)),
        ("year: 2024", ("Fees",)),
        ("No title.", ()),
    ]


def test_other_json_keeps_every_value_as_written(read):
    source = '{"quays": [{"fee": 1.10, "fee": 2, "open": true, "tags": ["a", "b"], "crane": {"t": 1e3}}]}'
    expected = "quays.fee: 1.10; quays.fee: 2; quays.open: true; quays.tags: a, b\nquays.crane.t: 1e3"
    assert read(source).text == expected


@pytest.mark.parametrize("sign", ["€", "£", "§", "°C"])
def test_a_lone_sign_is_not_taken_for_another_alphabet(sign):
    text = "Artikel;Preis\n" + "".join(f"A{n};{n},50 {sign}\n" for n in range(200))
    assert decode(text.encode("cp1252")) == (text, [])


def test_struck_markdown_is_left_out_and_reported(read):
    reading = read("Give ~~30~~60 days<strike> at most</strike>, ~5 or ~6 `~~a~~`.", "a.md")
    assert reading.text == "Give 60 days, ~5 or ~6 ~~a~~."
    assert reading.warnings == ["Struck-through text was left out (2 places)."]


def test_the_first_row_of_a_markdown_table_need_not_be_a_header(read):
    assert read("| Boat | Tern |\n|-|-|\n| Rig | Ketch |", "a.md").text == "Boat: Tern\nRig: Ketch"


def test_fenced_csv_in_markdown_is_a_table(read):
    blocks = read('# Fees\n\n```csv\nQuay,Fee\n"North, old",12\nSouth,9\n```\n\n```\na,b\n```', "a.md").blocks
    assert blocks[2] == Block("North, old | 12", "row", None, ("Fees",), "Quay | Fee")
    assert (blocks[-1].kind, blocks[-1].text) == ("code", "a,b")


@pytest.mark.parametrize(
    ("quoted", "text"),
    [
        (
            "> The ferry to the islands now leaves on\n> Friday at noon, and the fare is\n"
            "> 14 pounds.\n>\n> Bo",
            "> The ferry to the islands now leaves on Friday at noon, and the fare is 14 pounds.\n> Bo",
        ),
        (
            "> > Could we have the berth\n> > for a week?\n> yes, but not the one\n> by the crane.\nthanks",
            "> > Could we have the berth for a week?\n> yes, but not the one by the crane.\nthanks",
        ),
        (
            ">> The ferry to the islands now leaves on\n> the\n>> first Friday of the month.",
            ">> The ferry to the islands now leaves on the first Friday of the month.",
        ),
        ("> Please bring all of these things along:\n> - rope\n> - oars\n> Kind regards\n> Bo", None),
        ("> From: Ada Wren of the harbour office\n> Sent: Monday\n> To: Bo", None),
        (">>> total = fee + tax\n>>> print(total)", None),
    ],
    ids=range(6),
)
def test_quoted_lines_are_joined(read, quoted, text):
    assert read(quoted, "a.txt").text == (text or quoted)
