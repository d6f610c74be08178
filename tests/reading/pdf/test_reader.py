import subprocess
import sys
from pathlib import Path

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from rag.errors import ReadError
from rag.reading.pdf import reader
from rag.reading.pdf.reader import read_pdf
from tests.support.pdfs import draw_pdf, draw_scan, make_mapped_pdf, make_pdf, write


def test_blocks_know_their_page_across_reopenings(tmp_path, monkeypatch):
    monkeypatch.setattr("rag.reading.pdf.pages._PAGES_PER_OPENING", 2)
    steps = []
    reading = read_pdf(make_pdf(tmp_path / "a.pdf", ["One.", "", "Three.", "Four.", "Five."]), steps.append)
    assert [(b.page, b.text) for b in reading.blocks] == [
        (1, "One."),
        (3, "Three."),
        (4, "Four."),
        (5, "Five."),
    ]
    assert (reading.pages, reading.warnings) == (5, [])
    assert steps == sorted(steps) and len(steps) > 5 and steps[-1] == 1


def test_a_password_is_named(tmp_path):
    with pytest.raises(ReadError, match="password"):
        read_pdf(make_pdf(tmp_path / "a.pdf", ["Secret."], password="open"))


def test_an_owner_password_does_not_stop_reading(tmp_path):
    locked = StandardEncryption("", ownerPassword="owner", canCopy=0)
    assert read_pdf(make_pdf(tmp_path / "a.pdf", ["Open text."], password=locked)).text == "Open text."


@pytest.mark.parametrize("share", [0, 0.05, 0.5])
def test_a_cut_file_is_named(tmp_path, share):
    path = make_pdf(tmp_path / "a.pdf", ["Some text."] * 5)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ReadError, match="cut short"):
        read_pdf(path)


def test_a_cut_file_that_still_opens_gets_a_warning(tmp_path):
    path = make_pdf(tmp_path / "a.pdf", ["Some text."])
    path.write_bytes(path.read_bytes()[:-8])
    assert "cut short" in read_pdf(path).warnings[0]


def test_too_many_pages_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_PAGES", 2)
    with pytest.raises(ReadError, match="3 pages, and the limit is 2"):
        read_pdf(make_pdf(tmp_path / "a.pdf", ["Text."] * 3))


def test_scanned_pages_wait_for_ocr_and_blank_ones_do_not(tmp_path):
    def stamped_scan(canvas):
        draw_scan(canvas)
        write(canvas, "Received by the registry")

    pages = [lambda c: write(c, "Typed."), draw_scan, draw_scan, lambda c: None, stamped_scan]
    reading = read_pdf(draw_pdf(tmp_path / "a.pdf", *pages))
    assert (reading.scans, reading.warnings) == ([2, 3, 5], [])


def test_a_scan_inside_a_form_object_is_found(tmp_path):
    def wrapped(canvas):
        canvas.beginForm("scan")
        draw_scan(canvas)
        canvas.endForm()
        canvas.doForm("scan")
        write(canvas, "Case 24-117, document 3, filed with the registry. " * 4)

    assert read_pdf(draw_pdf(tmp_path / "a.pdf", wrapped)).scans == [1]


def test_a_blank_file_fails(tmp_path):
    with pytest.raises(ReadError, match="no text"):
        read_pdf(make_pdf(tmp_path / "a.pdf", [""]))


def test_large_pictures_are_named_but_not_logos_or_backgrounds(tmp_path):
    def page(width, height):
        def draw(canvas):
            draw_scan(canvas, width, height)
            write(canvas, "The ferry leaves the harbour at seven every morning. " * 14)

        return draw

    reading = read_pdf(draw_pdf(tmp_path / "a.pdf", page(120, 60), page(600, 400), page(612, 792)))
    assert reading.warnings == ["Large pictures beside the text on page 2 were not read."]
    assert reading.scans == []


@pytest.mark.parametrize(
    ("pieces", "expected"),
    [
        ("(Item 1. Busines)-260(s.)", "Item 1. Business."),
        ("(Director)-240(s, Officers and Staff)", "Directors, Officers and Staff"),
        ("(Spaces of Dimension)-380(n.)", "Spaces of Dimension n."),
    ],
)
def test_a_letter_pushed_off_a_title_is_put_back(tmp_path, pieces, expected):
    def draw(canvas):
        canvas.setFont("Times-Bold", 10)
        canvas.addLiteral(f"BT 72 700 Td [{pieces}] TJ ET")

    assert read_pdf(draw_pdf(tmp_path / "a.pdf", draw)).text == expected


def test_glyphs_without_letters_are_not_indexed(tmp_path):
    letters = {code: chr(0xE000 + ord(code)) for code in "abcdef"}
    reading = read_pdf(
        make_mapped_pdf(tmp_path / "a.pdf", "BT /F 10 Tf 72 700 Td (abc def fed) Tj ET", letters)
    )
    assert (reading.blocks, reading.scans) == ([], [1])


def test_filled_fields_stand_beside_their_labels(tmp_path):
    def form(canvas):
        write(canvas, "Company:", y=700)
        canvas.acroForm.textfield(value="Example Mills", x=130, y=695, height=16)
        write(canvas, "PIN:", y=650)
        canvas.acroForm.textfield(value="4711", x=130, y=645, height=16, fieldFlags="password")
        for y, label, checked in ((600, "Express", True), (560, "Insured", False)):
            canvas.acroForm.checkbox(checked=checked, x=72, y=y - 3, size=12)
            write(canvas, label, x=90, y=y)

    lines = read_pdf(draw_pdf(tmp_path / "a.pdf", form)).text.splitlines()
    assert lines == ["Company: Example Mills", "PIN:", "☒ Express", "☐ Insured"]


def test_the_layout_code_needs_no_pdfium_and_the_reader_nothing_heavy():
    folder = Path(reader.__file__).parent
    code = (
        "import sys, rag.reading.pdf; print(*{'numpy', 'PIL', 'pydantic', 'llama_index'} & set(sys.modules))"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=folder.parents[2], capture_output=True, check=True
    )
    assert loaded.stdout.split() == []
    users = {path.stem for path in folder.glob("*.py") if "import pypdfium2" in path.read_text("utf-8")}
    assert users == {"reader", "pages", "glyphs", "forms", "drawing"}
