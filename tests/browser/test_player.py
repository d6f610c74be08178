import re

from playwright.sync_api import expect

from tests.support import recordings

PLAYER = "document.querySelector('.player')"
# A tone stands for the microphone: the shared browser has none.
MICROPHONE = """() => { navigator.mediaDevices.getUserMedia = async () => {
    const sound = new AudioContext();
    return (window.heard = sound.createMediaStreamDestination().stream);
} }"""


def test_a_citation_opens_the_player_at_its_sentence(tab, wire):
    tab.drop({"ferry.webm": recordings.CLIP.read_bytes()})
    tab.wait_until_ready(2)
    expect(tab.documents.filter(has_text="ferry.webm")).to_contain_text(re.compile(r"0:0\d long"))
    tab.page.get_by_label("Include fees.txt").uncheck()
    wire.reply("Please bring your ticket [1].")
    tab.ask("What must I bring?")
    expect(tab.turns.locator(".cited")).to_contain_text("0:00")
    tab.answer.locator(".citation").click()

    lines = tab.source.locator(".line")
    expect(lines.last.locator("mark")).to_contain_text("ticket")
    expect(lines.last).to_have_attribute("aria-current", "true")
    tab.page.wait_for_function(
        f"() => {PLAYER}.readyState > 1 && {PLAYER}.currentTime > 1 && {PLAYER}.paused"
    )

    tab.source.locator(".spoken").press("Home")
    tab.page.keyboard.press("Enter")
    tab.page.wait_for_function(f"() => {PLAYER}.played.length && {PLAYER}.played.start(0) < 1")
    player = tab.source.locator(".player").element_handle()
    player.evaluate("(player) => { player.loop = true; player.play(); }")
    tab.button("Close the source").click()
    assert player.evaluate("(player) => player.paused && !player.getAttribute('src')")


def test_dictated_words_are_put_in_the_box_and_not_sent(tab):
    page, sent = tab.page, []
    tab.button("Dictate").click()
    expect(page.locator(".composer-error")).to_contain_text(re.compile("No microphone|microphone is blocked"))

    page.evaluate(MICROPHONE)
    page.route("**/rag/dictation?*", lambda route: (sent.append(1), route.fulfill(json={"text": "the fee?"})))
    tab.question.fill("What is")
    tab.button("Dictate").click()
    expect(page.locator(".dictation")).to_contain_text("Recording")
    page.keyboard.press("Escape")
    expect(page.locator(".dictation")).to_be_hidden()
    assert not page.evaluate("heard.active")

    tab.button("Dictate").click()
    tab.button("Done").click()
    expect(tab.question).to_have_value("What is the fee?")
    assert (sent, tab.turns.count(), page.evaluate("heard.active")) == ([1], 0, False)
