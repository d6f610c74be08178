import re

import pytest
from playwright.sync_api import expect

from rag.library.viewing.recordings import recording
from rag.reading.blocks import Block
from rag.types import Document
from tests.support import recordings
from ui.web.templating import render, static_address

PLAYER = "document.querySelector('.player')"
# Silence stands for the microphone: the shared browser has none.
MICROPHONE = """() => { navigator.mediaDevices.getUserMedia = async () => {
    const sound = new AudioContext();
    return (window.heard = sound.createMediaStreamDestination().stream);
} }"""
SHOW = """async ([html, module]) => {
    const view = document.querySelector(".source-view");
    (await import(`./${module}/js/dom.js`)).patch(view, html);
    (await import(`./${module}/js/player.js`)).showRecording(view);
}"""
SUBTITLES = b"WEBVTT\n\n12:05.000 --> 12:09.000\nWe sail.\n\n12:09.000 --> 12:12.000\nBring a ticket.\n"


def test_the_transcript_follows_the_sound_and_seeks_in_it(tab):
    page, lines = tab.page, tab.source.locator(".line")
    tab.drop({"talk.vtt": SUBTITLES})
    tab.documents.filter(has_text="12:12 long").locator(".about").click()
    expect(lines).to_have_text(["12:05We sail.", "12:09Bring a ticket."])
    expect(tab.source.locator(".player")).to_have_count(0)

    def show(version, sound, count):
        """A transcript without the wait for Whisper."""
        headers = {"Content-Range": f"bytes 0-{len(sound) - 1}/{len(sound)}", "Accept-Ranges": "bytes"}
        page.route(
            f"**/media?version={version}", lambda x: x.fulfill(status=206, body=sound, headers=headers)
        )
        blocks = [Block(f"Line {n:02}.", seconds=(n / 4, (n + 1) / 4)) for n in range(count)]
        document = Document(
            id="a", name="a.wav", collection="", status="reading", version=version, seconds=20
        )
        shown = recording("audio/wav", blocks, [(50 * 9, 50 * 9 + 4)])
        html = render("source_transcript.html", document=document, recording=shown)
        page.evaluate(SHOW, [html, static_address()])

    silence = recordings.recording(recordings.silence(20))
    show("1", silence, 60)
    expect(lines.nth(50).locator("mark")).to_be_in_viewport()
    page.wait_for_function(
        f"() => {PLAYER}.readyState > 1 && {PLAYER}.currentTime == 12.5 && {PLAYER}.paused"
    )
    lines.nth(2).click()
    show("1", silence, 80)  # more has been transcribed, and it plays on
    page.wait_for_function("() => document.querySelector('.line[aria-current]').dataset.start > 0.5")
    assert page.evaluate(f"{PLAYER}.played.start(0)") == 0.5

    show("2", b"RIFF and no sound", 60)
    expect(tab.source.get_by_role("alert")).to_contain_text("cannot play")
    expect(lines.nth(50)).to_be_visible()


@pytest.mark.slow
def test_a_citation_opens_the_player_at_its_sentence(tab, wire):
    tab.drop({"ferry.webm": recordings.CLIP.read_bytes()})
    expect(tab.page.locator(".document[data-status=ready]")).to_have_count(2, timeout=300_000)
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

    page.evaluate("Object.defineProperty(window, 'isSecureContext', {value: false})")
    tab.button("Dictate").click()
    expect(page.locator(".composer-error")).to_contain_text("only over HTTPS or on localhost")
