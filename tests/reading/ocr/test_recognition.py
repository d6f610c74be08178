import subprocess
import sys
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image, ImageDraw

from rag.reading.ocr.reader import read_scans, sift
from rag.reading.ocr.recognition import Letter, OcrLine, OcrModels, Strip, split_line
from tests.support.pdfs import draw_pdf, draw_scan, photograph, scanned, write, write_table

FERRY = (
    "The ferry leaves the harbour at seven every morning and returns before dark, unless the wind is too "
    "strong for the crossing. Tickets are sold on board, and bicycles travel free of charge on every day "
    "of the week except public holidays."
)
ORCHARD = (
    "The orchard opens its gates in the last week of August and stays open until the final pears have been "
    "picked. Visitors bring their own baskets and pay by weight at the barn, where juice is also pressed "
    "on most afternoons."
)


@pytest.fixture(scope="module")
def models():
    return OcrModels()


@pytest.fixture
def read(tmp_path, models):
    def read(source, pages=(1,)):
        if isinstance(source, Image.Image):
            source.save(tmp_path / "page.png")
            source = tmp_path / "page.png"
        return read_scans(source, list(pages), models, lambda share: None)

    return read


def notice(canvas):
    y = write(canvas, "Harbour notice", size=20, font="Helvetica-Bold")
    write(canvas, ORCHARD, y=write(canvas, FERRY, y=y) - 6)


@pytest.mark.parametrize(
    "degrees", [4, 90, 180, *(pytest.param(more, marks=pytest.mark.slow) for more in (0, -9, 272))]
)
def test_a_page_is_read_whichever_way_it_lies(read, degrees):
    page = photograph(notice).crop((0, 0, 1020, 420))
    reading = read(page.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white"))
    assert [(block.kind, block.text) for block in reading.blocks] == [
        ("heading", "Harbour notice"),
        ("paragraph", FERRY),
        ("paragraph", ORCHARD),
    ]
    assert reading.blocks[2].section == ("Harbour notice",) and reading.warnings == []


def test_small_type_keeps_its_spaces(read):
    assert read(photograph(lambda c: write(c, FERRY, font="Times-Roman"), dpi=80)).text == FERRY


def test_columns_are_read_one_after_the_other(read):
    def columns(canvas):
        write(canvas, FERRY, width=220)
        write(canvas, ORCHARD, x=315, width=220)

    assert read(photograph(columns)).text == f"{FERRY}\n{ORCHARD}"


def test_a_broken_word_is_joined_and_each_line_has_its_box(read):
    def lines(canvas):
        write(canvas, "Every passenger must keep the ticket until the inspec-")
        write(canvas, "tor has seen it (twice).", y=708)

    (block,) = read(photograph(lines)).blocks
    assert [block.text[start:end] for start, end, *_ in block.boxes] == [
        "Every passenger must keep the ticket until the inspec",
        "tor has seen it (twice).",
    ]
    assert block.boxes[1][2:] == pytest.approx((72 / 612, 76 / 792, 170 / 612, 87 / 792), abs=0.01)


def test_table_rows_keep_their_header(read):
    rows = [["Route", "Adults", "Children"], ["North pier", "1,204", "7"], ["Lighthouse", "7", "96"]]
    blocks = read(photograph(lambda canvas: write_table(canvas, rows))).blocks
    assert [block.text for block in blocks] == [" | ".join(row) for row in rows]
    assert blocks[2].header == "Route | Adults | Children"
    assert [[block.text[a:b] for a, b, *_ in block.boxes] for block in blocks] == rows
    assert blocks[1].boxes[2][3] < blocks[2].boxes[1][3]


@pytest.mark.parametrize("degrees", [1.2, -0.8])
def test_a_slight_skew_does_not_shift_the_rows_of_a_wide_table(read, degrees):
    labels = "Diesel", "Wages", "Repairs", "Mooring", "Permits", "Cleaning"
    rows = [[label, f"{at + 2},480", f"{at + 3}15"] for at, label in enumerate(labels)]
    page = photograph(lambda canvas: write_table(canvas, rows, step=270))
    reading = read(page.rotate(degrees, Image.Resampling.BICUBIC, fillcolor="white"))
    assert [block.text for block in reading.blocks] == [" | ".join(row) for row in rows]


def test_boxes_follow_a_pdf_page_as_it_is_displayed(read, tmp_path):
    with pdfium.PdfDocument(draw_pdf(tmp_path / "a.pdf", draw_scan, scanned(notice))) as document:
        document[1].set_rotation(90)
        document.save(tmp_path / "b.pdf")
    reading = read(tmp_path / "b.pdf", [1, 2])
    heading = reading.blocks[0]
    assert (heading.page, heading.text) == (2, "Harbour notice")
    assert heading.boxes[0][2:] == pytest.approx((716 / 792, 72 / 612, 738 / 792, 212 / 612), abs=0.015)
    assert reading.warnings == ["OCR found no text on page 1."]


def test_typed_text_is_kept_as_it_is_and_once(read, tmp_path):
    def titled(draw):
        return lambda canvas: (draw(canvas), write(canvas, "Il1lI 0O0O ref", y=760, size=5))

    def recognised_before(canvas):
        scanned(lambda canvas: write(canvas, FERRY))(canvas)
        canvas.drawString(72, 720, "The fcrry lcaves", mode=3)

    pages = titled(scanned(lambda canvas: write(canvas, ORCHARD))), titled(draw_scan), recognised_before
    reading = read(draw_pdf(tmp_path / "a.pdf", *pages), [1, 2, 3])
    assert [(b.page, b.text) for b in reading.blocks] == [(1, "Il1lI 0O0O ref"), (1, ORCHARD), (3, FERRY)]
    assert reading.warnings == []


def unknown_script(picture, top):
    """Lines of made-up glyphs."""
    random, pen = np.random.default_rng(3), ImageDraw.Draw(picture)
    for y in range(top, top + 120, 30):
        for x in range(120, 800, 13):
            if random.random() > 0.15:
                pen.line([(x + random.integers(10), y + random.integers(15)) for _ in range(5)], "black", 2)
    return picture


def test_an_unknown_script_is_reported_and_not_indexed(read):
    alone = read(unknown_script(photograph(lambda canvas: None), 100))
    assert alone.blocks == [] and alone.warnings[0].startswith("The text on page 1 could not be recognised")
    mixed = read(unknown_script(photograph(lambda canvas: write(canvas, FERRY)), 400))
    assert mixed.text == FERRY and mixed.warnings[0].startswith("Some of the text on page 1")


def test_ink_that_the_model_passes_over_counts_as_lost():
    line = np.full((48, 960, 3), 255, np.uint8)
    line[12:36, ::3] = 0
    letters = [Letter(text, 0.01 + 0.02 * at, 1.0) for at, text in enumerate("Payment is due")]
    kept, shortfall = sift(split_line(Strip(480, 24, 960, 48, 0), line, letters))
    assert ([seen.text for seen in kept], shortfall) == (["Payment is due"], "partial")


def test_a_doubtful_figure_is_reported_and_a_doubtful_mark_is_not():
    line, mark = OcrLine("Total assets", 1.0, Strip(0, 0, 400, 20, 0)), Strip(500, 0, 30, 20, 0)
    assert sift([line, OcrLine("98", 0.75, mark)]) == ([line], "partial")
    assert sift([line, OcrLine("S", 0.9, mark)]) == ([line], None)


def test_a_language_with_letters_that_the_model_lacks_is_reported():
    assert sift([OcrLine("Vé đưc bán trên tàu", 1.0, Strip(0, 0, 400, 20, 0))])[1] == "partial"


@pytest.mark.skipif(sys.platform == "win32", reason="priorities have other numbers there")
def test_it_runs_at_low_priority_without_telemetry_or_a_downloader(tmp_path):
    Image.new("L", (40, 40)).save(path := tmp_path / "a.png")
    code = (
        "import os, sys, pathlib; os.environ.pop('ORT_DISABLE_TELEMETRY', 0)\n"
        "from rag.reading.ocr.reader import recognize; assert 'onnxruntime' not in sys.modules\n"
        "recognize(pathlib.Path(sys.argv[1]), [1], float)\n"
        "print(os.nice(0) >= 10, os.environ['ORT_DISABLE_TELEMETRY'], 'rapidocr' in sys.modules)"
    )
    root = Path(__file__).parents[3]
    done = subprocess.run([sys.executable, "-c", code, path], cwd=root, capture_output=True, check=True)
    assert done.stdout.split() == [b"True", b"1", b"False"]
