import json
import threading

from playwright.sync_api import expect

RIGHT = "The mooring fee at Pebble Harbour is $5 a night [1]."
OPINION = {
    "passed": False,
    "criteria": {"faithfulness": 4, "completeness": 8},
    "issues": ["The <b>stay</b> is wrong."],
    "suggestions": ["Say ten nights."],
    "confidence": 9,
}


def test_a_wrong_sentence_is_marked_reviewed_and_fixed(tab, wire):
    wire.reply(f"{RIGHT}\n\n- Visiting boats may stay for 40 nights [1].")
    tab.ask("What is the mooring fee, and how long may boats stay?")
    turn = tab.turns.last
    expect(turn.locator(".answer-line")).to_contain_text("1 of 2 statements confirmed")
    mark = turn.locator("li .verdict")
    expect(turn.locator(".verdict")).to_have_count(1)
    mark.hover()
    expect(tab.page.get_by_role("tooltip")).to_contain_text("ten nights")
    mark.click()
    expect(tab.source.locator("mark")).to_have_text("Visiting boats may stay for ten nights.")
    expect(tab.source.locator(".note")).to_have_text(mark.get_attribute("aria-label"))

    wire.reply(json.dumps(OPINION))
    tab.choose("Second opinion")
    expect(tab.dialog).to_contain_text("The text stays on this computer")
    assert len(wire.requests) == 1
    tab.confirm("Ask")
    expect(turn.locator(".review")).to_contain_text("not passed, 60%")
    expect(turn.locator(".review li")).to_have_text([*OPINION["issues"], *OPINION["suggestions"]])

    wire.fail(400, "No rewriting today.")
    tab.button("Fix this answer").click()
    expect(tab.page.locator(".toasts")).to_contain_text("No rewriting today.")
    expect(tab.answer).to_contain_text("40 nights")

    rest = threading.Event()
    wire.reply([RIGHT, rest, " Visiting boats may stay for ten nights [1]."])
    tab.button("Fix this answer").click()
    expect(tab.answer).to_contain_text("$5")
    expect(turn.locator(".previous")).to_contain_text("40 nights")
    rest.set()
    for _ in ("before a reload", "after it"):
        expect(turn.locator(".answer-line .tally")).to_have_text("2 of 2 statements confirmed")
        expect(tab.turns).to_have_count(1)
        expect(tab.button("Fix this answer")).to_have_count(0)
        if turn.locator(".previous:not([open])").count():
            turn.get_by_text("First version").click()
        turn.locator(".previous .verdict").click()
        expect(tab.source.locator("mark")).to_contain_text("ten nights")
        tab.reload()


def test_a_second_opinion_after_every_answer_until_it_is_turned_off(tab, wire):
    for always in (True, False):
        wire.reply(RIGHT)
        if not always:
            wire.reply(json.dumps(OPINION))
        tab.ask("What is the mooring fee?")
        expect(tab.turns.last.locator(".review")).to_have_count(int(not always))
        tab.choose("Second opinion")
        expect(tab.dialog.get_by_role("button", name="Ask")).to_be_enabled()
        tab.page.get_by_label("After every answer").set_checked(always)
        tab.confirm("Only save")
        expect(tab.dialog).to_be_hidden()
    wire.reply(RIGHT)
    tab.ask("And the mooring fee again?")
    assert len(wire.requests) == 4


def test_a_question_that_the_documents_do_not_answer_shows_the_nearest_passages(tab, wire):
    wire.reply("I can't find this in the documents.")
    tab.ask("What is the mooring fee for submarines in winter?")
    expect(tab.turns.last.locator(".tally")).to_have_text("")
    tab.turns.last.locator(".nearest button").click()
    expect(tab.source.locator("h2")).to_have_text("Passage, not an answer")
    expect(tab.source.locator(".passage")).to_contain_text("Pebble Harbour")
