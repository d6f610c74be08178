import httpx
from playwright.sync_api import expect

from tests.support.waiting import eventually
from ui.web.panels.conversations import TURNS_AT_ONCE

FEE = "The mooring fee at Pebble Harbour is $5 a night [1]."


def test_quotes_are_removed_on_request_after_a_replacement_or_with_a_document(tab, wire):
    wire.reply(FEE)
    tab.ask("What is the mooring fee?")
    tab.drop({"fees.txt": b"The mooring fee at Pebble Harbour is $7 a night."})
    tab.confirm("Replace")
    wire.reply(FEE.replace("5", "7"))
    collection = tab.page.get_by_label("Collection", exact=True).input_value()
    search = {"query": "fee", "collection": collection}
    eventually(lambda: "$7" in httpx.post(f"{tab.url}/rag/search", json=search).text)
    tab.button("Collection actions").click()
    tab.button("Remove old quotes").click()
    expect(tab.dialog).to_contain_text("deleted or replaced documents")
    tab.confirm("Remove")
    expect(tab.turns).to_contain_text("This answer was removed")
    expect(tab.turns).not_to_contain_text("$5")

    tab.ask("And what is the fee now?")
    expect(tab.answer).to_contain_text("$7")
    tab.documents.first.hover()
    tab.button("Remove fees.txt").click()
    option = tab.dialog.get_by_label(
        "Also remove its quotes, and what rests on them, from 1 answer in 1 conversation"
    )
    expect(option).not_to_be_checked()
    option.check()
    tab.confirm("Remove")
    expect(tab.turns.last).to_contain_text("This answer was removed")
    expect(tab.turns.last).not_to_contain_text("$7")


def test_a_long_conversation_opens_at_its_end_and_shows_the_rest_on_request(open_tab, server):
    conversation = None
    with httpx.Client(base_url=server.url, timeout=60) as http:
        for text in ["Hello", "Thanks", *["Hi"] * TURNS_AT_ONCE]:
            asked = {"question": text, "conversation_id": conversation, "provider": "quotes"}
            conversation = http.post("/rag/query", json=asked).json()["conversation_id"]
    tab = open_tab(conversation=conversation)
    expect(tab.turns).to_have_count(TURNS_AT_ONCE)
    expect(tab.turns.last).to_be_in_viewport()
    tab.button("Show earlier turns (2)").click()
    expect(tab.turns.locator(".question")).to_have_text(["Hello", "Thanks", *["Hi"] * TURNS_AT_ONCE])
    expect(tab.turns.nth(2)).to_be_in_viewport()
    expect(tab.page.locator(".earlier")).to_be_hidden()
