import re
import threading

import httpx
from playwright.sync_api import expect

from tests.support.pdfs import make_pdf
from tests.support.word import Opened

FEE = "The mooring fee is $5 a night [1]."


def test_drop_a_pdf_ask_follow_up_open_a_citation_and_reload(tab, wire, tmp_path):
    pages = [
        "The Lantern Society is fictional.",
        "The lighthouse lamp is cleaned every Tuesday by the keeper.",
    ]
    tab.drop({"lighthouse.pdf": make_pdf(tmp_path / "a.pdf", pages).read_bytes()})
    tab.wait_until_ready(2)
    tab.page.get_by_label("Include fees.txt").uncheck()

    rest = threading.Event()
    wire.reply(["The lamp is cleaned ", rest, "every Tuesday [1]."])
    tab.send("When is the lighthouse lamp cleaned?")
    expect(tab.answer).to_have_text("The lamp is cleaned")
    rest.set()
    tab.wait_for_answer()
    expect(tab.answer).to_contain_text("every Tuesday")
    assert "mooring" not in str(wire.requests[-1])

    wire.reply("The keeper cleans the lamp [1].")
    tab.ask("Who does it?")
    assert "When is the lighthouse lamp cleaned?" in str(wire.requests[-1]["messages"])

    for _ in ("before a reload", "after it"):
        expect(tab.turns).to_have_count(2)
        expect(tab.page.get_by_label("Include fees.txt")).not_to_be_checked()
        tab.turns.first.locator(".citation").click()
        expect(tab.source).to_contain_text("lighthouse.pdf")
        expect(tab.source.locator(".source-file p")).to_contain_text("2")
        expect(tab.source.locator(".passage")).to_contain_text(pages[1])
        tab.page.keyboard.press("Escape")
        expect(tab.source).to_be_hidden()
        expect(tab.turns.first.locator(".citation")).to_be_focused()
        tab.reload()


def test_stop_and_leaving_end_the_request_and_keep_what_was_written(tab, wire):
    wire.reply("", headers=False)
    tab.send("What is the mooring fee?")
    while not wire.requests:
        tab.page.wait_for_timeout(20)
    tab.button("Stop").click()
    expect(tab.turns.last).to_contain_text("Stopped before the end.")
    assert wire.disconnected.wait(10)

    for leave in (tab.button("Stop").click, tab.reload):
        wire.disconnected.clear()
        wire.reply("The fee is", ending="hang")
        tab.wait_for_answer()  # the model is stopped before the page hears of it
        tab.send("And the mooring fee again?")
        expect(tab.turns.last.locator(".status")).to_have_text("")
        leave()
        assert wire.disconnected.wait(10)
    # Gradio logs the stream that the reload cut.
    tab.faults[:] = [
        fault for fault in tab.faults if not re.search("AbortError|Connection errored out", fault)
    ]
    expect(tab.turns).to_have_count(3)
    expect(tab.turns.nth(1)).to_contain_text("The fee is")
    expect(tab.turns.nth(1)).to_contain_text("Stopped before the end.")


def test_two_tabs_neither_block_nor_mix(open_tab, wire):
    first, second = open_tab(), open_tab()
    rest = threading.Event()
    wire.reply(["The mooring fee ", rest, "is $5 a night [1]."])
    first.send("What is the mooring fee?")
    expect(first.answer).to_have_text("The mooring fee")

    wire.reply("Boats may stay for ten nights [1].")
    second.ask("How long may boats stay?")
    second.page.get_by_label("Provider").select_option("quotes")
    rest.set()
    first.wait_for_answer()
    expect(first.answer).to_contain_text("The mooring fee is $5 a night")
    expect(second.answer).to_contain_text("ten nights")
    assert (first.turns.count(), second.turns.count()) == (1, 1)

    first.ask("Is the mooring fee for one night?")
    assert len(wire.requests) == 3
    assert "How long may boats stay?" not in str(wire.requests[-1])


def test_an_answer_goes_on_while_another_conversation_is_open(tab, wire):
    rest = threading.Event()
    wire.reply(["The mooring fee ", rest, "is $5 a night [1]."])
    tab.send("What does a mooring cost?")
    expect(tab.answer).to_have_text("The mooring fee")
    tab.button("New conversation").click()
    expect(tab.turns).to_have_count(0)
    tab.page.get_by_role("link", name="What does a mooring cost?").click()
    expect(tab.answer).to_have_text("The mooring fee")
    rest.set()
    expect(tab.answer).to_contain_text("$5 a night")


def test_regenerate_edit_copy_and_export(tab, wire):
    tab.ask("What is the mooring fee?")
    wire.reply(FEE)
    tab.button("Regenerate answer").click()
    expect(tab.answer).to_contain_text("$5 a night")
    tab.wait_for_answer()

    wire.reply("Boats may stay for ten nights [1].")
    tab.button("Edit question").click()
    tab.page.get_by_role("textbox", name="Edit question").fill("How long may boats stay?")
    tab.page.keyboard.press("Enter")
    expect(tab.answer).to_contain_text("ten nights")
    tab.wait_for_answer()
    expect(tab.turns).to_have_count(1)

    tab.button("Copy answer").click()
    expect(tab.page.locator(".toasts")).to_have_text("Copied")
    copied = tab.page.evaluate("navigator.clipboard.readText()")
    assert copied == "Boats may stay for ten nights. [1]\n\n[1] fees.txt"
    exported = tab.export("Markdown").path().read_text(encoding="utf-8")
    assert "How long may boats stay?" in exported
    assert "fees.txt" in exported
    with tab.page.expect_download() as download:
        tab.choose("Download for Word")
    for file in (download.value, tab.export("Word")):
        assert file.suggested_filename.endswith(".docx")
        [footnote] = Opened(file.path().read_bytes()).footnotes
        assert footnote.startswith("fees.txt") and "ten nights" in footnote


def test_waits_and_bad_endings_are_named(tab, wire):
    wire.fail(429, retry_after=2)
    wire.reply(FEE, ending="truncated")
    tab.send("What is the mooring fee?")
    expect(tab.turns.last.locator(".status")).to_contain_text("1")
    expect(tab.turns.last).to_contain_text("Cut short")

    wire.reply("The fee is", ending="dropped")
    tab.ask("Tell me the mooring fee again.")
    expect(tab.answer).to_contain_text("The fee is")
    expect(tab.turns.last.locator(".problem")).to_be_visible()


def test_hostile_names_documents_and_answers_stay_text(tab, wire):
    markup = f"<img src='{wire.url}/leak' onerror='window.ran=1'><script>window.ran=1</script>"
    name = "<img src=x onerror=window.ran=1> ${window.ran=1} {{x}}.txt"
    tab.drop({name: f"The crane costs $5 and $10. {markup}".encode()})
    tab.wait_until_ready(2)
    tab.page.get_by_label("Include fees.txt").uncheck()
    expect(tab.documents.locator(".name").first).to_have_text(name)

    wire.reply(f"The crane costs $5 and $10 [1]. {markup} ![x]({wire.url}/leak) [y](javascript:window.ran=1)")
    tab.ask(f"What does the crane cost? {markup}")
    expect(tab.answer).to_contain_text("$5 and $10")
    expect(tab.answer).to_contain_text(markup)
    tab.answer.locator(".citation").first.click()
    expect(tab.source.locator("h3")).to_have_text(name)
    expect(tab.source.locator(".passage")).to_contain_text(markup)
    assert tab.page.locator("#footnote :is(img:not(.brand img), script, [href^=javascript])").count() == 0
    assert tab.page.evaluate("window.ran") is None
    assert not [call for call in wire.calls if "leak" in call.path]


def test_the_policy_blocks_an_image_from_elsewhere_and_inline_script(tab, wire):
    markup = f"<img src='{wire.url}/leak' onerror='window.ran=1'>"
    with tab.page.expect_console_message(lambda message: "inline event handler" in message.text):
        tab.page.evaluate("(markup) => document.body.insertAdjacentHTML('beforeend', markup)", markup)
    assert tab.page.evaluate("window.ran") is None
    assert not [call for call in wire.calls if "leak" in call.path]
    assert any("Content Security Policy" in fault for fault in tab.faults)
    tab.faults.clear()


def test_the_page_survives_a_server_that_dies_in_mid_answer(tab, wire, server):
    wire.reply("The fee is", ending="hang")
    tab.send("What is the mooring fee?")
    expect(tab.answer).to_have_text("The fee is")
    server.kill()
    expect(tab.page.locator(".composer-error")).to_contain_text("did not answer")
    expect(tab.answer).to_have_text("The fee is")
    tab.question.fill("What is the mooring fee, again?")

    server.ensure_running()
    expect(tab.turns).to_contain_text("Stopped before the end.")  # the page has reloaded itself
    tab.faults.clear()  # the requests that found no server
    wire.reply(FEE)
    tab.button("Send").click()
    expect(tab.answer).to_contain_text("$5 a night")
    expect(tab.turns).to_have_count(2)


def test_a_long_conversation_opens_at_its_end_and_a_reader_can_scroll_away_from_the_stream(tab, wire):
    collection = tab.page.get_by_label("Collection", exact=True).input_value()
    body = {"question": "What is the mooring fee?", "collection": collection}
    for _ in range(12):
        body["conversation_id"] = httpx.post(f"{tab.url}/rag/query", json=body).json()["conversation_id"]
    tab.page.goto(f"{tab.url}/?conversation={body['conversation_id']}")
    expect(tab.turns).to_have_count(12)
    expect(tab.turns.last).to_be_in_viewport(ratio=0.9)

    rest = threading.Event()
    wire.reply(["The fee ", rest, "is $5.\n\n" * 10])
    tab.send("And the mooring fee now?")
    expect(tab.answer).to_have_text("The fee")
    tab.page.get_by_role("region", name="Conversation").press("Home")
    expect(tab.turns.first).to_be_in_viewport()
    rest.set()
    tab.wait_for_answer()
    expect(tab.turns.first).to_be_in_viewport()


def test_an_answer_that_arrives_all_at_once_still_opens_its_conversation(tab, wire):
    wire.reply("The mooring fee is $5 a night [1].")

    def skip_to_the_end(route):
        events = route.fetch().text().split("\n\n")
        kept = [event for event in events if "process_generating" not in event]
        route.fulfill(content_type="text/event-stream", body="\n\n".join(kept))

    tab.page.route("**/queue/data*", skip_to_the_end)
    tab.ask("What is the mooring fee?")
    assert "conversation=" in tab.page.url
