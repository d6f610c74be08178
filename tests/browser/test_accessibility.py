from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def violations(page, scheme, width):
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": width, "height": 800})
    found = Axe().run(page).response["violations"]
    return [(each["id"], node["target"]) for each in found for node in each["nodes"]]


def test_axe_finds_nothing_in_the_chat_a_source_or_a_form(tab, wire):
    assert violations(tab.page, "light", 1280) == []
    wire.reply("The mooring fee is $5 a night [1]. Boats may stay for 40 nights [1].")
    tab.ask("What is the mooring fee?")
    tab.answer.locator("[data-action=cite]").first.click()
    expect(tab.source).to_contain_text("Pebble Harbour")
    assert violations(tab.page, "dark", 1280) == []
    tab.button("Evaluate").click()
    tab.button("New evaluation").click()
    assert violations(tab.page, "light", 390) == []

    tab.page.evaluate("document.querySelector('#chat').append(document.createElement('input'))")
    found = Axe().run(tab.page, options={"runOnly": ["label"]}).response["violations"]
    assert [each["id"] for each in found] == ["label"]  # so axe does run under the content policy
