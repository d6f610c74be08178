import httpx
from playwright.sync_api import expect

from tests.browser.test_accessibility import violations

RIGHT = "The mooring fee at Pebble Harbour is $5 a night."
WRONG = "Visiting boats may stay for 40 nights."


def start(tab, text):
    box = tab.page.get_by_label("Text to check")
    box.fill(text)
    box.press("Control+Enter")


def test_a_pasted_text_is_marked_and_its_evidence_opens(tab):
    view = tab.page.get_by_role("region", name="Check", exact=True)
    tab.button("Check").click()
    assert violations(tab.page, "light", 1280) == []
    start(tab, f"{RIGHT}\n\n- {WRONG}\n\nA <img src=x> parrot guards the quay.")
    expect(view.locator(".tally")).to_have_text("1 of 3 statements confirmed · 1 contradicted")
    expect(view.locator("li .said")).to_have_attribute("data-verdict", "contradicted")
    expect(view.locator(".answer")).to_contain_text("<img src=x>")
    expect(view.locator(".doubt").first).to_contain_text("not 40")
    view.get_by_role("button", name="Confirmed.", exact=True).press("Enter")
    expect(tab.source.locator("mark")).to_have_text(RIGHT)
    view.locator("li .said").click()
    expect(tab.source.locator("mark")).to_contain_text("ten nights")
    assert violations(tab.page, "dark", 1280) == []
    tab.page.keyboard.press("Escape")

    tab.button("Copy with the verdicts").click()
    expect(tab.page.locator(".toasts")).to_have_text("Copied")
    copied = tab.page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith(f"{RIGHT} [1]\n\n- {WRONG}") and f"Contradicted: “{WRONG}”" in copied

    tab.documents.get_by_role("checkbox").uncheck()
    tab.button("Edit the text").click()
    tab.button("Check the text").click()
    expect(view.get_by_role("alert")).to_contain_text("no documents to check against")


def test_a_dropped_file_is_checked_and_not_added_and_a_long_text_can_be_stopped(tab):
    view = tab.page.get_by_role("region", name="Check", exact=True)
    tab.button("Check").click()
    tab.drop({"draft.html": f"<html><ul><li>{WRONG}</ul></html>".encode()})
    expect(view.locator("li .said")).to_have_text(WRONG)
    collection = tab.page.evaluate("new URLSearchParams(location.search).get('collection')")
    listed = httpx.get(f"{tab.url}/rag/documents", params={"collection": collection}).json()
    assert [each["name"] for each in listed["documents"]] == ["fees.txt"]

    tab.button("Edit the text").click()
    tab.button("Remove the file and its text").click()
    start(tab, " ".join(f"Boat {n} may stay in the harbour for a while." for n in range(600)))
    expect(view.locator(".verdict").first).to_be_visible()
    expect(view.locator(".check-progress")).to_contain_text("of 600")
    tab.page.keyboard.press("Escape")
    expect(view.locator(".tally")).to_contain_text("not checked")


def test_the_working_stands_with_the_evidence_and_stays_text(tab, wire):
    wire.reply(f"{RIGHT} [1]")
    tab.ask("What is the mooring fee?")
    tab.turns.last.evaluate("({turn}) => turn.sentences[0].working.push('<b>2</b> + 3 = 5')")
    tab.answer.locator(".citation").hover()
    expect(tab.page.get_by_role("tooltip")).to_contain_text("Working: <b>2</b> + 3 = 5")
    tab.answer.locator(".citation").click()
    expect(tab.source.get_by_label("Working")).to_contain_text("<b>2</b> + 3 = 5")


def test_the_research_pill_leaves_the_placeholder_whole_on_a_phone(tab):
    tab.page.set_viewport_size({"width": 375, "height": 700})
    tab.button("Search mode and research").click()
    tab.button("On").click()
    expect(tab.page.locator(".composer .mode span")).to_be_visible()
    spare = """(box) => {
        const pen = document.createElement("canvas").getContext("2d");
        pen.font = getComputedStyle(box).font;
        return box.clientWidth - pen.measureText(box.placeholder).width;
    }"""
    assert tab.question.evaluate(spare) >= 0
