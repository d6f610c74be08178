import io

import pytest

from rag.library.viewing.pages import pdf_highlights, picture_of
from rag.reading.pdf.reader import read_pdf
from tests.support.ink import altered, assert_covers_the_blue, write_lines
from tests.support.pdfs import draw_pdf, make_mapped_pdf

PROSE = [
    "The north gate opens at six. The fee is five crowns a night. Dogs are",
    "welcome. The south gate opens at nine. *The fee is five crowns a",
    "night.* Cats are not welcome, since the gulls object to them.",
]


def highlights(path, quote, nth=0):
    text = read_pdf(path).text
    start = -1
    for _ in range(nth + 1):
        start = text.index(quote, start + 1)
    return pdf_highlights(path, 1, text, [(start, start + len(quote))])


def check(path, quote, nth=0):
    picture = io.BytesIO()
    picture_of(path, 1, 2_000_000).save(picture, "BMP")
    assert_covers_the_blue(picture.getvalue(), highlights(path, quote, nth))


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("sideways", [False, True])
def test_the_second_of_two_equal_sentences_on_a_turned_and_cropped_page(tmp_path, rotation, sideways):
    def draw(canvas):
        if sideways:
            canvas.translate(850, 100)
            canvas.rotate(90)
        write_lines(canvas, PROSE)

    path = draw_pdf(tmp_path / "a.pdf", draw)
    path.write_bytes(altered(path, rotation=rotation, crop=(50, 130, 560, 760)))
    check(path, "The fee is five crowns a night.", nth=1)


def test_a_word_broken_at_the_end_of_a_line(tmp_path):
    lines = [
        "Boats are moored by the staff of the harbour office. *All naviga-",
        "tion stops at dusk.* It resumes at dawn.",
    ]
    path = draw_pdf(tmp_path / "a.pdf", lambda canvas: write_lines(canvas, lines))
    text = read_pdf(path).text
    check(path, text[text.index("All") : text.index(" It")])


def test_ligatures(tmp_path):
    content = (
        "BT /F 14 Tf 72 700 Td (It is shut. ) Tj 0 0 1 rg (The o#ce Qles it.) Tj 0 g ( Ask there.) Tj ET"
    )
    check(make_mapped_pdf(tmp_path / "a.pdf", content, {"#": "ﬃ", "Q": "ﬁ"}), "The office files it.")


def test_a_row_of_a_table_that_is_drawn_column_by_column_with_repeated_values(tmp_path):
    def draw(canvas):
        write_lines(canvas, ["Item", "Rope", "Fuel", "*Paint*", "Nails"])
        write_lines(canvas, ["2030", "7", "12", "*7*", "7"], x=250)
        write_lines(canvas, ["2031", "12", "7", "*12*", "127"], x=400)

    check(draw_pdf(tmp_path / "a.pdf", draw), "Paint | 7 | 12")


def test_a_value_in_a_form_field(tmp_path):
    def draw(canvas):
        write_lines(canvas, ["Name of the boat:"])
        canvas.acroForm.textfield(name="boat", value="Sea Sprout", x=300, y=694, width=200, height=20)

    (rect,) = highlights(draw_pdf(tmp_path / "a.pdf", draw), "Sea Sprout")
    assert rect.left * 612 == pytest.approx(300, abs=3)
    assert 694 < 792 * (1 - rect.bottom) < 792 * (1 - rect.top) < 714


def test_words_that_are_not_on_the_page_get_no_highlight(tmp_path):
    path = draw_pdf(tmp_path / "a.pdf", lambda canvas: write_lines(canvas, PROSE))
    text = "The fee for submarines remains undecided."
    assert pdf_highlights(path, 1, text, [(0, len(text))]) == []
