from playwright.sync_api import expect

from tests.browser.test_accessibility import violations
from tests.browser.test_viewer import only
from tests.calculation.support import calculating
from tests.support.pdfs import draw_pdf, write_table

ROWS = [
    ["(in millions)", "2026", "2025"],
    ["Revenue", "$17,606", "$15,785"],
    ["Operating income", "6,098", "5,802"],
]


def test_a_result_shows_its_formula_and_each_operand_opens_at_its_cell(tab, wire, tmp_path, monkeypatch):
    only(tab, "income.pdf", draw_pdf(tmp_path / "a.pdf", lambda page: write_table(page, ROWS)).read_bytes())
    model = calculating("6,098 [1] / 17,606 [1] * 100", "<b>Margin</b>", "The operating margin was 34.6%")
    monkeypatch.setattr(wire, "default", model)
    tab.button("Search mode and research").click()
    tab.page.locator("[data-action=research][value=on]").click()
    tab.ask("What was the operating income as a share of revenue in 2026?")
    expect(tab.turns.locator(".tally")).to_contain_text("1 of 1 statement confirmed")
    tab.answer.locator(".citation").click()
    expect(tab.source.locator("h3")).to_have_text("<b>Margin</b>")
    expect(tab.source.locator(".formula")).to_have_text("$6,098 million [1] ÷ $17,606 million [1] × 100")
    assert violations(tab.page, "dark", 1280) == []

    tab.source.get_by_role("button", name="Operating income").click()
    expect(tab.source.locator(".highlight")).to_have_count(1)
    tab.button("Text").click()
    expect(tab.source.locator("mark")).to_have_text("6,098")
    tab.button("Back to the calculation").click()
    expect(tab.source.locator(".result")).to_have_text("34.64%")
    assert tab.page.locator(".toasts").inner_text() == ""  # where a fault in the script would show
