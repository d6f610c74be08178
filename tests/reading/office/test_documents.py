import io

import docx
import pytest

from rag.errors import ReadError
from tests.support.files import fixture, ole, picture, saved, unzipped, zipped

KINDS = ["doc", "docx", "odt", "fodt", "rtf"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_word_processor_gives_the_same_content(read, kind):
    reading = read(fixture(f"rules.{kind}"), "rules.txt")
    assert sorted(block.text for block in reading.blocks) == sorted(
        [
            "Harbour office 港",
            "Fees",
            "Berths are let monthly to boats.",
            "Footnote 1: Ferries pay nothing.",
            "The basin holds 10⁶ litres.",
            "Rules follow.",
            "No swimming here.",
            "1. Mooring",
            "1.1 Use two lines.",
            "Quay | Fee | Depth",
            "North | | 12",
            "Printed at the café",
            "Comment: Measure it again.",
        ]
    )
    assert reading.warnings == []


@pytest.mark.parametrize("name", ["rules.doc", "rules.odt", "slides.ppt", "slides.odp", "formats.xls"])
def test_a_cut_file_says_so(read, name):
    with pytest.raises(ReadError, match="cut short"):
        read(fixture(name)[:-3000], name)


def test_cut_rich_text_is_read_as_far_as_it_goes(read):
    reading = read(rb"{\rtf1\ansi Quay four\par {\b is clo")
    assert (reading.text, reading.warnings) == (
        "Quay four\nis clo",
        ["The file is cut short, so its end is missing."],
    )


def test_a_deletion_in_rich_text_ends_where_it_is_reset(read):
    text = (
        rb"{\rtf1\ansi One \deleted caf\'e9 \u28207?\deleted0 two {\deleted\b x}three \deleted y\plain four}"
    )
    assert read(text).text == "One two three four"


@pytest.mark.parametrize(
    "content",
    [
        ole({"EncryptedPackage": b"x" * 99}),
        ole({"WordDocument": b"\xec\xa5\xc1\0" + bytes(6) + b"\0\x01" + bytes(99)}),
        ole({"Workbook": b"\x2f\0\x02\0\x01\0"}),
        ole({"PowerPoint Document": b"x", "Current User": bytes(12) + b"\xdf\xc4\xd1\xf3" + bytes(8)}),
        zipped(unzipped(fixture("rules.odt")) | {"META-INF/manifest.xml": "<m><encryption-data/></m>"}),
    ],
    ids=["ooxml", "doc", "xls", "ppt", "odt"],
)
def test_a_password_is_named(read, content):
    with pytest.raises(ReadError, match="password"):
        read(content)


def test_pictures_that_carry_the_content_are_reported(read):
    document = docx.Document()
    document.add_picture(io.BytesIO(picture(300, 300)))
    with pytest.raises(ReadError, match=r"no text.*pictures"):
        read(saved(document))
    document.add_paragraph("The signed lease:")
    assert "pictures (1)" in read(saved(document)).warnings[0]
    document.add_paragraph("Berths are let by the month. " * 30)
    assert read(saved(document)).warnings == []


def book(**more):
    items = "".join(f'<item id="{name}" href="text/{name}%20.xhtml"/>' for name in "abc")
    spine = "".join(f'<itemref idref="{name}"/>' for name in "bca")
    index = f"<package><metadata><title>Tides</title></metadata>{items}<spine>{spine}</spine></package>"
    return zipped(
        {
            "META-INF/container.xml": '<container><rootfile full-path="book/index.opf"/></container>',
            "book/index.opf": index,
            "book/text/a .xhtml": "<html><head><title/></head><body><h2>Ebb</h2><p>It falls.</p></body>",
            "book/text/b .xhtml": "<html><body><h2>Flood</h2><p>It&nbsp;rises.</p></body></html>",
        }
        | {f"META-INF/{name}.xml": content for name, content in more.items()}
    )


def test_a_book_is_read_in_the_order_of_its_spine(read):
    reading = read(book())
    assert reading.text == "Tides\nFlood\nIt rises.\nEbb\nIt falls."
    assert reading.warnings == ["Its part book/text/c .xhtml is missing or damaged."]


def test_only_locked_chapters_lock_a_book(read):
    assert read(book(encryption='<e><CipherReference URI="book/font.otf"/></e>')).blocks
    with pytest.raises(ReadError, match="DRM"):
        read(book(encryption='<e><CipherReference URI="book/text/a%20.xhtml"/></e>'))
