"""Formatting that changes what a document says, in each word processor's format."""

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml

from tests.support.files import fixture, saved, unzipped, zipped

NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
TRACKED = 'w:id="1" w:author="a" w:date="2024-01-01T00:00:00Z"'
END_DELETED = f"<w:rPr><w:del {TRACKED}/></w:rPr>"
SYMBOL = '<w:rFonts w:ascii="Symbol" w:hAnsi="Symbol"/>'
MASTERS = [["Port", "Master"], ["Hull", "Ada"], ["Leith", "Bo"]]


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*pieces, style="Normal", end=""):
    runs = "".join(piece if piece.startswith("<") else run(piece) for piece in pieces)
    return f'<w:p><w:pPr><w:pStyle w:val="{style}"/>{end}</w:pPr>{runs}</w:p>'


def symbol(code, font="Symbol"):
    return f'<w:r><w:sym w:font="{font}" w:char="{code}"/></w:r>'


def deleted(text):
    return f"<w:del {TRACKED}><w:r><w:delText>{text}</w:delText></w:r></w:del>"


def field(code, data, result=""):
    shown = '<w:r><w:fldChar w:fldCharType="separate"/></w:r>' + run(result) if result else ""
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:name w:val="F"/>{data}</w:ffData>'
        "</w:fldChar></w:r>"
        f'<w:r><w:instrText> {code} </w:instrText></w:r>{shown}<w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def box(state):
    return field("FORMCHECKBOX", f'<w:checkBox><w:sizeAuto/><w:default w:val="0"/>{state}</w:checkBox>')


def control(content):
    return f"<w:sdt><w:sdtPr/><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def row(texts, of_row="", of_cell="", of_text=""):
    cells = (f"<w:tc><w:tcPr>{of_cell}</w:tcPr>{paragraph(run(text, of_text))}</w:tc>" for text in texts)
    return f"<w:tr><w:trPr>{of_row}</w:trPr>{''.join(cells)}</w:tr>"


def table(*rows):
    columns = '<w:gridCol w:w="2000"/>' * 2
    return f"<w:tbl><w:tblPr/><w:tblGrid>{columns}</w:tblGrid>{''.join(rows)}</w:tbl>"


def document(*body):
    made = docx.Document()
    made.styles.add_style("Gone", WD_STYLE_TYPE.CHARACTER).font.double_strike = True
    made.styles.add_style("Void", WD_STYLE_TYPE.PARAGRAPH).font.strike = True
    made.styles.add_style("Up", WD_STYLE_TYPE.CHARACTER).font.superscript = True
    made.element.body[:0] = list(parse_xml(f"<w:body {NAMESPACE}>{''.join(body)}</w:body>"))
    return made


def formatted():
    sizes = '<w:result w:val="1"/><w:listEntry w:val="Small"/><w:listEntry w:val="Large"/>'
    made = document(
        paragraph("Take 50 ", symbol("F06D"), "g at ", symbol("F02D"), "20 ", symbol("F0B0"), "C."),
        paragraph(
            "Or 2 ", run("m", SYMBOL), "l, ", run("\uf0b3", SYMBOL), " 1 ", symbol("F0FC", "Wingdings")
        ),
        paragraph("Wait 3", "<w:r><w:noBreakHyphen/></w:r>", "5 days."),
        paragraph(
            "140", run("2", '<w:rStyle w:val="Up"/>'), " in 2019", run("1,2", '<w:rStyle w:val="Up"/>')
        ),
        paragraph("10", run("3", '<w:position w:val="8"/>'), " litres"),
        paragraph("Give ", run("30", "<w:strike/>"), "60 days", run(" at most", "<w:dstrike/>"), "."),
        paragraph("Pay ", run("twice ", '<w:rStyle w:val="Gone"/>'), "yearly."),
        paragraph("No pets.", style="Void"),
        paragraph("Power:", box(""), "Yes", box("<w:checked/>"), "No"),
        paragraph("Size: ", field("FORMDROPDOWN", f"<w:ddList>{sizes}</w:ddList>")),
        paragraph("Name: ", field("FORMTEXT", "<w:textInput/>", "Ada"), " of ", control(run("Hull"))),
        paragraph("Book.", style="ListNumber"),
        paragraph(deleted("Pay."), style="ListNumber", end=END_DELETED),
        paragraph("Collect.", style="ListNumber"),
        paragraph(run("Sign.", "<w:strike/>"), style="ListNumber"),
        paragraph("Leave.", style="ListNumber"),
        table(row(MASTERS[0], of_text="<w:b/>"), row(MASTERS[1]), control(row(MASTERS[2]))),
        paragraph("Table 4: Masters", style="Caption"),
        table(row(["Owner", "Ada Wren"]), row(["Rig", "Ketch"])).join([paragraph("The boat."), paragraph()]),
    )
    footer = made.sections[0].footer.paragraphs[0]
    footer.add_run("Draft").font.strike = True
    footer.add_run("Final")
    return made


@pytest.mark.parametrize("kind", ["docx", "doc", "odt", "rtf"])
def test_formatting_is_read_for_what_it_means(read, kind):
    reading = read(saved(formatted()) if kind == "docx" else fixture(f"formatted.{kind}"))
    assert reading.text.split("\n") == [
        "Take 50 µg at −20 °C.",
        "Or 2 µl, ≥ 1 ✓",
        "Wait 3-5 days.",
        "140² in 2019¹,²",
        "10³ litres",
        "Give 60 days.",
        "Pay yearly.",
        "Power:YesNo" if kind == "rtf" else "Power: ☐ Yes ☑ No",  # LibreOffice saved no state there
        "Size: Large",
        "Name: Ada of Hull",
        "1. Book.",
        "2. Collect.",
        "4. Leave.",  # a struck item keeps its number on the page
        "Table 4: Masters",
        *(" | ".join(cells) for cells in MASTERS),
        "The boat.",
        "Owner: Ada Wren",
        "Rig: Ketch",
        "Final",
    ]
    assert reading.warnings == ["Struck-through text was left out (6 places)."]


def test_rich_text_as_word_writes_it(read):
    fonts = rb"{\fonttbl{\f0\froman Times;}{\f3\fbidi \froman\fcharset2\fprq2{\*\panose 0505}Symbol;}}"
    tick = rb"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres%d\ffdefres1}}}{\fldrslt}}"
    cells = rb"\cellx900\cellx1800\intbl %b\cell %b\cell\row"
    lines = [
        rb'5 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f3\fs24}}m \f3\'b3\f0  4 m\par',
        tick % 0 + b"Yes" + tick % 25 + rb"No\par",
        rb"\trowd\trhdr" + cells % (b"Port", b"Master") + rb"\trowd" + cells % (b"Hull", b"Ada"),
    ]
    text = read(rb"{\rtf1\ansi" + fonts + b"\n".join(lines) + b"}").text
    assert text == "5 µm ≥ 4 m\n☐ Yes ☑ No\nPort | Master\nHull | Ada"


def test_form_controls_of_open_document(read):
    parts = unzipped(fixture("formatted.odt"))
    form = (
        "<office:forms><form:form>"
        '<form:checkbox form:id="a" form:label="Insured" form:current-state="checked"/>'
        '<form:text form:id="b" form:current-value="Tern"/></form:form></office:forms>'
        '<text:p><draw:control draw:control="a"/>Boat:<draw:control draw:control="b"/></text:p>'
        "<text:sequence-decls>"
    )
    parts["content.xml"] = parts["content.xml"].replace(b"<text:sequence-decls>", form.encode())
    assert read(zipped(parts)).blocks[0].text == "☑ Insured Boat: Tern"


def test_a_symbol_of_an_unknown_font_is_seen_to_be_missing(read):
    assert read(saved(document(paragraph("3", symbol("F041", "Tidal Signs"), "5")))).text == "3\ufffd5"


def test_a_deleted_row_and_a_deleted_paragraph_end(read):
    rows = [row(MASTERS[0], "<w:tblHeader/>"), row(MASTERS[1], f"<w:del {TRACKED}/>"), row(MASTERS[2])]
    body = [paragraph("Due in ", deleted("May."), end=END_DELETED), paragraph("June."), table(*rows)]
    assert read(saved(document(*body))).text == "Due in June.\nPort | Master\nLeith | Bo"


GREY = '<w:shd w:val="clear" w:fill="CCCCCC"/>'


@pytest.mark.parametrize(
    ("first", "others", "header"),
    [
        ({"of_row": "<w:tblHeader/>"}, {}, "Port | Master"),
        ({"of_cell": GREY}, {}, "Port | Master"),
        ({"of_row": '<w:tblHeader w:val="0"/>'}, {}, ""),
        ({"of_cell": GREY}, {"of_cell": GREY}, ""),
        ({"of_text": "<w:b/>"}, {"of_text": "<w:b/>"}, ""),
    ],
)
def test_a_header_is_a_row_that_is_set_apart(read, first, others, header):
    rows = [row(MASTERS[0], **first), *(row(cells, **others) for cells in MASTERS[1:])]
    assert read(saved(document(table(*rows)))).blocks[-1].header == header


@pytest.mark.parametrize("is_below", [False, True])
def test_each_table_gets_its_own_caption(read, is_below):
    body = []
    for name in ("North", "South"):
        pair = [paragraph(name, style="Caption"), table(row(["Quay", "Fee", "Depth"]), row([name, "1", "2"]))]
        body += pair[::-1] if is_below else pair
    rows = [block for block in read(saved(document(*body))).blocks if block.text.endswith("| 2")]
    assert [(block.caption, block.text[:5]) for block in rows] == [("North", "North"), ("South", "South")]
