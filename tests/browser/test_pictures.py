from playwright.sync_api import expect

from tests.support.pdfs import draw_pdf
from tests.support.pictures import colours_in, paper


def test_a_figure_is_shown_and_opens_its_page(tab, tmp_path):
    tab.drop({"bees.pdf": draw_pdf(tmp_path / "bees.pdf", paper).read_bytes()})
    tab.wait_until_ready(2)
    tab.ask("Show figure 2")
    picture = tab.turns.last.get_by_role("img", name="Figure 2: The queen bee on a comb.")
    picture.evaluate("(image) => image.decode()")
    assert colours_in(picture.screenshot()) == {"blue"}
    picture.click()
    expect(tab.source.locator(".highlight")).to_be_visible()
