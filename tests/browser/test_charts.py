from openpyxl import load_workbook
from PIL import Image
from playwright.sync_api import expect

from tests.browser.test_accessibility import violations

SALES = "Region,Profit\nNorth,500\nΝότος <b>,-70\nNorth,100\n東京,90\n"


def test_groups_come_with_a_chart_that_fits_follows_the_theme_and_downloads(tab, tmp_path):
    tab.drop({"sales.csv": SALES.encode()})
    tab.wait_until_ready(2)
    tab.ask("Total profit by region")
    chart = tab.turns.get_by_role("img", name="Bar chart")
    expect(chart).to_contain_text("Νότος <b>")
    expect(tab.answer.locator("table")).to_be_visible()
    inks = set()
    for scheme, width in [("light", 1280), ("dark", 375)]:
        assert violations(tab.page, scheme, width) == []
        label = chart.get_by_text("North", exact=True)
        inks.add(label.evaluate("(text) => getComputedStyle(text).fill"))
        assert label.bounding_box()["height"] > 12
        assert tab.page.locator(".transcript").evaluate("(box) => box.scrollWidth - box.clientWidth") == 0
    assert len(inks) == 2

    for name in ("Download for Excel", "Download the chart"):
        with tab.page.expect_download() as download:
            tab.choose(name)
        download.value.save_as(tmp_path / download.value.suggested_filename)
    assert ("東京", 90) in load_workbook(tmp_path / "Total profit by region.xlsx")["Result"].values
    picture = Image.open(tmp_path / "Total profit by region.png").convert("RGB")
    assert {(255, 255, 255), (0x1F, 0x66, 0x56), (0x22, 0x27, 0x24)} <= {
        c for _, c in picture.getcolors(2**20)
    }

    tab.ask("What is the total profit?")
    expect(tab.turns.last.locator("[data-action=download]")).to_have_text(
        ["Download for Excel", "Download as CSV"]
    )
