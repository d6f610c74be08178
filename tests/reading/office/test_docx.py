import docx
import pytest

from rag.errors import ReadError
from rag.reading.blocks import Block
from rag.reading.office import package as reader
from tests.support.files import saved, zipped

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text, style=None):
    properties = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{properties}{run(text)}</w:p>"


def package(body, **parts):
    def relationships(targets):
        links = "".join(
            f'<Relationship Id="{k}" Type="{OFFICE}/{k}" Target="{v}"/>' for k, v in targets.items()
        )
        return f'<Relationships xmlns="{OFFICE.replace("officeDocument", "package")}">{links}</Relationships>'

    members = {
        "_rels/.rels": relationships({"officeDocument": "word/document.xml"}),
        "word/_rels/document.xml.rels": relationships({name: f"{name}.xml" for name in parts}),
    }
    for name, content in {"document": f"<w:body>{body}</w:body>", **parts}.items():
        members[f"word/{name}.xml"] = f"<w:{name} {NAMESPACES}>{content}</w:{name}>"
    return zipped(members)


def test_headings_tables_and_page_margins(read):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Harbour Trust\tConfidential"
    document.sections[0].footer.paragraphs[0].text = "Page 1 of 3"
    document.sections[0].footer.add_paragraph("Revised in March")
    document.add_heading("Fees", 1)
    table = document.add_table(3, 3)
    for cell, text in zip(
        table._cells, ["Quay", "Time", "Fee", "North", "Day", "12", "", "Night", "15"], strict=True
    ):
        cell.text = text
    table.cell(1, 0).merge(table.cell(2, 0))
    rows = ["Quay | Time | Fee", "North | Day | 12", "North | Night | 15"]
    assert read(saved(document), "fees.txt").blocks == [
        Block("Harbour Trust Confidential"),
        Block("Fees", "heading", section=("Fees",)),
        *(Block(row, "row", None, ("Fees",), rows[0]) for row in rows),
        Block("Revised in March"),
    ]


def test_tracked_changes_are_accepted(read):
    changes = f"<w:del><w:r><w:delText>ten</w:delText></w:r></w:del><w:ins>{run('twelve')}</w:ins>"
    moves = f"<w:moveFrom>{run(' net')}</w:moveFrom>{run(' pounds')}<w:moveTo>{run(' net')}</w:moveTo>"
    body = f"<w:p>{run('Pay ')}{changes}{moves}</w:p>"
    assert read(package(body, header=body)).text == "Pay twelve pounds net\nPay twelve pounds net"


def test_a_footnote_follows_the_paragraph_that_cites_it(read):
    body = f'<w:p>{run("Fee")}<w:r><w:footnoteReference w:id="7"/></w:r></w:p>{paragraph("Hours")}'
    notes = f'<w:footnote w:id="7">{paragraph("Without tax.")}</w:footnote>'
    assert read(package(body, footnotes=notes)).text == "Fee\nFootnote 1: Without tax.\nHours"


def test_text_boxes_and_comments(read):
    content = f"<w:txbxContent>{paragraph('Boxed')}</w:txbxContent>"
    box = f"<w:pict><v:shape><v:textbox>{content}</v:textbox></v:shape></w:pict>"
    body = f"<w:p>{run('Beside')}<w:r>{box}</w:r></w:p>"
    comments = f"<w:comment>{paragraph('Too high?')}</w:comment>"
    text = read(package(body, footer=body, comments=comments)).text
    assert text == "Beside\nBoxed\nBeside\nBoxed\nComment: Too high?"


def test_clause_numbers_from_styles(read):
    levels = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]
    definitions = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for level, (kind, text) in enumerate(levels)
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{definitions}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="L{level}"><w:pPr><w:numPr>'
        f'<w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        for level in range(3)
    )
    body = "".join(paragraph("x", f"L{level}") for level in (0, 1, 1, 2, 2, 0, 1))
    lines = read(package(body, numbering=numbering, styles=styles)).text.split("\n")
    assert lines == ["1. x", "1.1 x", "1.2 x", "(a) x", "(b) x", "2. x", "2.1 x"]


def test_a_power_is_not_read_as_more_digits(read):
    power = '<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>6</w:t></w:r>'
    assert read(package(f"<w:p>{run('10')}{power}</w:p>")).text == "10⁶"


def test_inserted_files_are_reported_as_missing(read):
    assert "not read" in read(package(paragraph("Fee") + "<w:altChunk/>")).warnings[0]


def test_the_unpacked_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(ReadError, match="limit of 1 MB"):
        read(package(paragraph("a" * 2**20)))
