import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from rag.reading.pdf.reader import read_pdf
from tests.support.pdfs import draw_pdf, make_mapped_pdf, write, write_table


def read_lines(tmp_path, lines, font="Helvetica"):
    def page(canvas):
        canvas.setFont(font, 10)
        for number, line in enumerate(lines):
            canvas.drawString(72, 700 - 12 * number, line)

    return read_pdf(draw_pdf(tmp_path / "a.pdf", page)).text


def read_mapped(tmp_path, codes, letters):
    return read_pdf(
        make_mapped_pdf(tmp_path / "a.pdf", f"BT /F 10 Tf 72 700 Td ({codes}) Tj ET", letters)
    ).text


def test_split_words_are_joined_and_compounds_keep_their_hyphen(tmp_path):
    lines = [
        "The long-term plan covers re-",
        "trieval and all other long-",
        "term work for any non-",
        "European firm.",
    ]
    expected = "The long-term plan covers retrieval and all other long-term work for any non-European firm."
    assert read_lines(tmp_path, lines) == expected


def test_capitals_are_joined_only_into_a_word_that_the_document_has(tmp_path):
    lines = ["the rules of navigation say NAVI-", "GATION is barred to all NON-", "MEMBERS of the club."]
    expected = "the rules of navigation say NAVIGATION is barred to all NON-MEMBERS of the club."
    assert read_lines(tmp_path, lines) == expected


def test_typewritten_text_justified_with_spaces_is_no_table(tmp_path):
    lines = ["The  Buyer   shall  pay  Example  Mills", "Ltd  within  sixty  days of  Delivery."]
    text = read_lines(tmp_path, [line.replace(" ", "\xa0") for line in lines], "Courier")
    assert text == "The Buyer shall pay Example Mills Ltd within sixty days of Delivery."


def test_ligatures_become_letters(tmp_path):
    assert read_mapped(tmp_path, "oXce Yles", {"X": "ﬃ", "Y": "ﬁ"}) == "office files"


def test_a_wide_glyph_without_a_name_is_ffi_and_a_narrow_one_stays_visible(tmp_path):
    assert read_mapped(tmp_path, "a dimcult informaxon desk", {"m": "\0", "x": "\0"}).startswith(
        "a difficult "
    )
    assert read_mapped(tmp_path, "the staxon", {"x": "\0"}) == "the sta\ufffdon"


def test_letters_beyond_the_basic_plane_do_not_shift_the_rest(tmp_path):
    assert read_mapped(tmp_path, "let X be small", {"X": "𝑥"}) == "let 𝑥 be small"


def test_arabic_is_in_reading_order_with_lam_alef_the_right_way_round(tmp_path):
    letters = {"a": "م", "b": "لا", "c": "س", "d": "ل", "e": "ا"}
    assert read_mapped(tmp_path, "abcde", letters) == "السلام"


def test_a_column_of_digits_on_a_page_with_hebrew_is_not_one_number(tmp_path):
    content = " ".join(
        f"BT /F 10 Tf 72 {700 - 14 * line} Td ({text}) Tj ET" for line, text in enumerate(["ab", *"45678"])
    )
    path = make_mapped_pdf(tmp_path / "a.pdf", content, {"a": "ם", "b": "ש"})
    assert read_pdf(path).text.split() == ["שם", *"45678"]


def test_chinese_lines_are_joined_without_a_space(tmp_path):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    assert (
        read_lines(tmp_path, ["本公司的仓库每天早上八点开", "门营业。"], "STSong-Light")
        == "本公司的仓库每天早上八点开门营业。"
    )


@pytest.mark.parametrize("drawn", [0, 90, 180, 270])
@pytest.mark.parametrize("shown", [0, 90])
def test_rotation_changes_nothing(tmp_path, drawn, shown):
    def page(canvas):
        canvas.setPageSize((800, 800))
        canvas.setPageRotation(shown)
        canvas.translate(400, 400)
        canvas.rotate(drawn)
        canvas.translate(-400, -400)
        y = write(canvas, "The stock was counted twice, by two separate teams.", width=150)
        write_table(canvas, [["Part", "Count"], ["Bolts", "12"], ["Nuts", "30"]], y=y - 20)

    assert read_pdf(draw_pdf(tmp_path / "a.pdf", page)).text.splitlines() == [
        "The stock was counted twice, by two separate teams.",
        "Part | Count",
        "Bolts | 12",
        "Nuts | 30",
    ]


def test_a_sideways_stamp_in_the_margin_comes_after_the_text(tmp_path):
    prose = "The stock was counted twice, by two separate teams. " * 20

    def page(canvas):
        write(canvas, prose, y=500)
        canvas.rotate(90)
        canvas.drawString(350, -30, "Filed with the registry of mills on the first of May")

    lines = read_pdf(draw_pdf(tmp_path / "a.pdf", page)).text.splitlines()
    assert lines == [prose.strip(), "Filed with the registry of mills on the first of May"]
