"""The quick check. Other tests call `violations` on their views, and test_every_view.py does them all."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

# Axe's whole report takes longer to carry out of the browser than to make.
RUN = """async () => (await axe.run({resultTypes: ["violations"]})).violations.flatMap(
    ({id, nodes}) => nodes.map(({target}) => [id, target])
)"""


def violations(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    return page.evaluate(RUN)


def test_axe_finds_nothing_in_the_chat_a_source_a_menu_a_dialog_or_a_form(tab, wire):
    assert violations(tab.page, "light", 1280) == []
    wire.reply("The mooring fee is $5 a night [1]. Boats may stay for 40 nights [1].")
    tab.ask("What is the mooring fee?")
    tab.answer.locator("[data-action=cite]").first.click()
    expect(tab.source).to_contain_text("Pebble Harbour")
    tab.button("More").click()
    assert violations(tab.page, "dark", 1280) == []
    tab.button("Second opinion").click()
    expect(tab.dialog.get_by_label("Reviewing model")).to_be_visible()
    assert violations(tab.page, "dark", 390) == []
    tab.confirm("Cancel")
    tab.page.keyboard.press("Escape")
    tab.button("Evaluate").click()
    tab.button("New evaluation").click()
    assert violations(tab.page, "light", 390) == []

    tab.page.evaluate("document.querySelector('#chat').append(document.createElement('input'))")
    assert "label" in dict(violations(tab.page, "light", 390))  # so axe does run under the content policy
