"""Which part of a page or slide each caption is given."""

import zipfile

import pytest

from rag.errors import ReadError
from rag.pictures import pages, slides
from rag.pictures.labels import labels_in, opening
from tests.support.pdfs import draw_pdf, scanned, write, write_table
from tests.support.pictures import PROSE, bars, colours_in, deck, paper, photo, png


def captions_above(canvas):
    write(canvas, "Exhibit 4 Costs by month", y=700)
    bars(canvas, "red", 72, 560)
    write(canvas, "Abbildung 3: Ertrag", y=525)
    bars(canvas, "green", 72, 390)
    write(canvas, PROSE, y=340)


def two_columns(canvas):
    for x, y, colour, caption in [(60, 580, "red", "Fig. 2. Left."), (316, 550, "blue", "Figure 2.1 Right")]:
        bars(canvas, colour, x, y, 230)
        write(canvas, caption, x=x, y=y - 30)
        write(canvas, PROSE, x=x, y=y - 60, width=236)


def panels(canvas):
    write(canvas, PROSE)
    photo(canvas, "red", 100, 520), photo(canvas, "green", 320, 520), bars(canvas, "blue", 200, 360)
    write(canvas, "Figure A.1: Three views.", x=230, y=325)


def no_captions(canvas):
    photo(canvas, "red", 72, 600)
    canvas.setFont("Helvetica", 10)
    canvas.drawString(
        72, 580, "Figure 3 shows that the hives in the valley were heavier, and so does the map in"
    )
    canvas.drawString(72, 568, "Figure 4. The keeper moved all of them there in the spring that followed.")
    write(canvas, "Figure 5: Yield . . . . . . . . 7", y=520)
    for place in range(3):
        write(canvas, f"Figure {6 + place}: Losses in winter 12", y=480 - 14 * place)
    canvas.grid([70, 250, 310, 390], [300 - 15 * row for row in range(7)])
    write_table(canvas, [["Hives in the upper valley", "12,000", "14,000"]] * 6, y=289)


def sideways(canvas):
    canvas.translate(612, 0), canvas.rotate(90)
    bars(canvas, "green", 200, 300)
    write(canvas, "Figure 7: The yield of all the hives in the valley, month by month.", x=200, y=265)


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (paper, {"Figure 1: Honey yield by month.": {"red"}, "Figure 2: The queen bee on a comb.": {"blue"}}),
        (captions_above, {"Exhibit 4 Costs by month": {"red"}, "Abbildung 3: Ertrag": {"green"}}),
        (two_columns, {"Fig. 2. Left.": {"red"}, "Figure 2.1 Right": {"blue"}}),
        (panels, {"Figure A.1: Three views.": {"red", "green", "blue"}}),
        (no_captions, {"": {"red"}}),
        (sideways, {"Figure 7: The yield of all the hives in the valley, month by month.": {"green"}}),
    ],
)
def test_each_caption_gets_its_own_picture_and_no_prose(tmp_path, draw, expected):
    path = draw_pdf(tmp_path / "a.pdf", draw)
    found = pages.find(path, True, 1, [])
    assert len(found) == len(expected)
    assert {x.caption: colours_in(pages.draw(path, True, 1, x.region, 20_000)) for x in found} == expected
    assert not any("keeper" in each.words or each.region == "page" for each in found)


def test_a_scan_is_cut_by_the_lines_that_ocr_read(tmp_path):
    def page(canvas):
        bars(canvas, "red", 200, 520), photo(canvas, "blue", 200, 100)
        write(canvas, "Figure 1: Yield", x=200, y=490)

    path = draw_pdf(tmp_path / "a.pdf", scanned(page))
    first = pages.find(path, True, 1, [("Figure 1: Yield", (0.32, 0.37, 0.45, 0.385))])[0]
    assert (first.caption, colours_in(pages.draw(path, True, 1, first.region, 20_000))) == (
        "Figure 1: Yield",
        {"red"},
    )


def test_slides_give_pictures_as_cropped_and_charts_but_no_logos(tmp_path):
    (path := tmp_path / "a.pptx").write_bytes(deck())
    assert [[x.region for x in slides.find(path, "pptx", n)] for n in (1, 2, 3)] == [["1"], ["chart1"], []]
    assert colours_in(slides.draw(path, "pptx", 1, "1", 20_000)) == {"green"}
    assert slides.draw(path, "pptx", 2, "chart1", 20_000).convert("L").getextrema()[0] < 100
    with pytest.raises(ReadError, match="no such picture"):
        slides.draw(path, "pptx", 1, "../2", 20_000)


def test_an_odp_picture_with_its_caption(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.odp", "w") as archive:
        archive.writestr("Pictures/a.png", png("blue").read())
        archive.writestr(
            "content.xml",
            '<c xmlns:s="s"><presentation><page><frame s:width="9cm" s:height="5cm">'
            '<image s:href="Pictures/a.png"/></frame>'
            "<frame><p>Figure 3: Hives</p></frame></page></presentation></c>",
        )
    (found,) = slides.find(path, "odp", 1)
    assert (found.caption, colours_in(slides.draw(path, "odp", 1, found.region, 9000))) == (
        "Figure 3: Hives",
        {"blue"},
    )


def test_a_question_and_a_caption_agree_on_a_number():
    assert next(labels_in("show fig a-1"))[:2] == opening("FIGURE A-1 Costs")[:2]
    assert [each.number for each in labels_in("figures 2.1, 3 and 12b")] == ["2.1", "3", "12"]
    assert not list(labels_in("the picture I sent has figures Q3, the figure 2019, a figure 12% higher"))
