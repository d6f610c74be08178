import re

import pytest
from playwright.sync_api import expect

from tests.support.ink import altered, assert_covers_the_blue, write_lines
from tests.support.pdfs import draw_pdf, make_pdf
from tests.support.pictures import deck

QUOTE = "The lighthouse lamp is cleaned every Tuesday by the keeper."
LINES = [
    "The lighthouse stands on the northern rock. Its tower is painted",
    "red and white. *The lighthouse lamp is cleaned every Tuesday",
    "by the keeper.* The foghorn is tested on the first day of May.",
]
SHARES_OF_THE_PAGE = """(sheet) => {
    const page = sheet.querySelector("img").getBoundingClientRect();
    const [x, y] = [(at) => (at - page.left) / page.width, (at) => (at - page.top) / page.height];
    const boxes = [...sheet.querySelectorAll(".highlight")].map((mark) => mark.getBoundingClientRect());
    return boxes.map((box) => [x(box.left), y(box.top), x(box.right), y(box.bottom)]);
}"""


def only(tab, name, content):
    tab.drop({name: content})
    tab.wait_until_ready(2)
    tab.page.get_by_label("Include fees.txt").uncheck()


@pytest.mark.parametrize("rotation", [0, 90])
def test_the_highlight_covers_the_cited_sentence_and_no_other(tab, wire, tmp_path, rotation):
    path = draw_pdf(
        tmp_path / "a.pdf",
        lambda canvas: write_lines(canvas, ["The Lantern Society is fictional."]),
        lambda canvas: write_lines(canvas, LINES, y=160, size=15),
    )
    only(tab, "light.pdf", altered(path, rotation=rotation, crop=(30, 60, 600, 780)))
    wire.reply(
        "The foghorn is tested on the first day of May [1]. The keeper cleans the lamp every Tuesday [1]."
    )
    tab.ask("When is the lighthouse lamp cleaned and the foghorn tested?")
    citation = tab.answer.locator(".citation").last
    citation.hover()
    expect(tab.page.get_by_role("tooltip").locator("blockquote")).to_have_text(QUOTE)
    citation.click()
    highlights = tab.source.locator(".highlight")
    expect(highlights.first).to_be_in_viewport(ratio=0.99)
    expect(highlights.last).to_be_in_viewport(ratio=0.99)

    tab.page.set_viewport_size({"width": 1700, "height": 1300})
    tab.button("Zoom out").click()  # until all of the page is in view
    expect(tab.source.locator(".desk")).not_to_have_attribute("aria-busy", "true")
    sheet = tab.source.locator(".sheet")
    picture = sheet.locator("img").screenshot(style="#footnote .highlight { opacity: 0; }")
    assert_covers_the_blue(picture, sheet.evaluate(SHARES_OF_THE_PAGE), stray=0.1)

    width = sheet.bounding_box()["width"]
    assert sheet.bounding_box()["height"] > width  # upright, however it is stored
    tab.button("Zoom in").click()
    assert sheet.bounding_box()["width"] > 1.2 * width
    expect(highlights.first).to_be_in_viewport()
    tab.button("Previous page").click()
    expect(sheet.get_by_alt_text("Page 1")).to_be_visible()
    expect(highlights.first).to_be_hidden()
    tab.button("To the quote").click()
    expect(highlights.first).to_be_in_viewport()
    with tab.page.expect_download() as download:
        tab.page.get_by_role("link", name="Download the original").click()
    assert download.value.suggested_filename == "light.pdf"


def test_on_a_phone_the_page_opens_on_the_quote_and_back_closes_it(tab, wire, tmp_path):
    path = draw_pdf(tmp_path / "a.pdf", lambda canvas: write_lines(canvas, LINES, x=300, y=160, size=9))
    only(tab, "light.pdf", altered(path, rotation=270))
    wire.reply("The keeper cleans the lamp every Tuesday [1].")
    tab.page.set_viewport_size({"width": 390, "height": 800})
    tab.ask("When is the lighthouse lamp cleaned?")
    tab.answer.locator(".citation").click()
    for highlight in tab.source.locator(".highlight").first, tab.source.locator(".highlight").last:
        expect(highlight).to_be_in_viewport(ratio=0.99)
    assert tab.source.locator(".sheet").bounding_box()["width"] > 700
    tab.page.go_back()
    expect(tab.source).to_be_hidden()
    expect(tab.answer).to_be_visible()


def test_slides_are_called_slides_and_set_apart(tab, wire):
    only(tab, "depot.pptx", deck())
    expect(tab.documents.filter(has_text="depot.pptx")).to_contain_text("3 slides")
    tab.page.get_by_label("Provider").select_option("quotes")
    tab.ask("What is on slide 2?")
    expect(tab.turns.locator("[data-action=cite] i").first).to_have_text("slide 2")
    assert "depot.pptx, slide 2" in tab.export("Markdown").path().read_text(encoding="utf-8")
    tab.answer.locator(".citation").first.click()
    expect(tab.source.locator(".source-file")).to_contain_text("Slide 2")
    expect(tab.source.locator(".slide > .eyebrow")).to_have_text(["Slide 1", "Slide 2", "Slide 3"])
    expect(tab.source.locator(".slide:has(mark)")).to_contain_text(["Sales"])
    tab.page.get_by_label("Provider").select_option("compatible")


def test_a_table_shows_the_row_under_its_header(tab, wire):
    rows = [f"Pier {number},{number + 5} m,{number * 3} crowns" for number in range(120)]
    rows[90] = "Quince Quay,14 m,77 crowns"
    only(tab, "berths.csv", "\n".join(["Berth,Length,Fee", *rows]).encode())
    wire.reply("The fee at Quince Quay is 77 crowns [1].")
    tab.ask("What is the fee at Quince Quay?")
    tab.answer.locator("button").first.focus()
    expect(tab.page.get_by_role("tooltip")).to_contain_text("Quince Quay")
    tab.page.keyboard.press("Enter")
    row = tab.source.locator("tr:has(mark)", has_text="Quince")
    expect(row.locator("td")).to_have_text(["Quince Quay", "14 m", "77 crowns"])
    expect(row).to_be_in_viewport()
    expect(tab.source.locator("th")).to_have_text(["Berth", "Length", "Fee"])
    expect(tab.source.locator("th").first).to_be_in_viewport()


def test_a_document_opens_as_it_was_read_and_says_what_is_missing(tab, tmp_path):
    pages = [f"Chapter {'ab' * n} tells of the {'very ' * n}long pier." for n in range(30)]
    whole = make_pdf(tmp_path / "a.pdf", pages).read_bytes()
    tab.drop({"pier.pdf": whole.replace(b"%%EOF", b"")})
    tab.wait_until_ready(2)
    row = tab.documents.filter(has_text="pier.pdf")
    expect(row).to_contain_text("cut short")
    row.locator(".name").click()
    expect(row.get_by_role("checkbox")).to_be_checked()
    expect(tab.source.locator(".note")).to_contain_text("cut short")
    expect(tab.source.locator(".passage").first).to_have_text(pages[0])
    tab.button("Later").click()
    expect(tab.source.locator(".passage")).to_have_text(pages[25:])
    expect(tab.source.locator("section").last).to_contain_text(re.compile(r"Page 30"))
