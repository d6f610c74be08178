"""Strikes, raised digits, comments and form fields."""

import pytest
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate

from rag.reading.pdf.reader import read_pdf
from tests.support.pdfs import draw_pdf, write


def read_markup(tmp_path, markup):
    SimpleDocTemplate(str(tmp_path / "a.pdf")).build([Paragraph(markup, getSampleStyleSheet()["Normal"])])
    return read_pdf(tmp_path / "a.pdf")


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Pay within <strike>30</strike>60 days.", "Pay within 60 days."),
        ("Pets are <strike>not at any time</strike> allowed.", "Pets are allowed."),
    ],
)
def test_struck_text_is_left_out_with_a_warning(tmp_path, markup, text):
    reading = read_markup(tmp_path, markup)
    assert (reading.text, reading.warnings) == (text, ["Struck-through text was left out (1 place)."])


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Pay within <u>30</u> days.", "Pay within 30 days."),
        ("The hall seats 140<super>2</super> people.", "The hall seats 140² people."),
        ("Up to 10<super>6</super> cells on 85 m<super>2</super>.", "Up to 10⁶ cells on 85 m²."),
    ],
)
def test_underlined_and_raised_text_is_kept_as_it_is_meant(tmp_path, markup, text):
    reading = read_markup(tmp_path, markup)
    assert (reading.text, reading.warnings) == (text, [])


def test_a_comment_is_read_apart_from_the_text(tmp_path):
    def page(canvas):
        write(canvas, "The rent is £900 a month.")
        canvas.textAnnotation("Too high, says the tenant.", Rect=(300, 715, 320, 735))

    first, comment = read_pdf(draw_pdf(tmp_path / "a.pdf", page)).blocks
    assert first.text == "The rent is £900 a month."
    assert comment.text.startswith("Comment") and comment.text.endswith("Too high, says the tenant.")


def test_a_filled_field_goes_with_the_label_beside_it_or_above_it(tmp_path):
    def page(canvas):
        write(canvas, "Tenant", y=700)
        canvas.acroForm.textfield(name="a", value="Kiln Pottery", x=160, y=694, height=18, fontSize=10)
        for x, label, value in ((72, "Town", "Elmby"), (300, "Postcode", "EL1 4QT")):
            write(canvas, label, x=x, y=640, size=8)
            canvas.acroForm.textfield(name=label, value=value, x=x, y=617, height=18, fontSize=10)

    assert [block.text for block in read_pdf(draw_pdf(tmp_path / "a.pdf", page)).blocks] == [
        "Tenant: Kiln Pottery",
        "Town: Elmby",
        "Postcode: EL1 4QT",
    ]
