import csv
import io
import json
import threading

from playwright.sync_api import expect

LEASE = b"""# Lease

## 1. Notice

The tenant may end this lease with six months of notice, subject to clause 2.

## 2. Exceptions

Nothing can be ended during the first winter.
"""


def way(tab):
    return tab.turns.last.locator("[data-action=ways]")


def test_a_suggested_question_another_way_a_search_mode_and_why(tab, wire):
    tab.drop({"lease.md": LEASE})
    tab.wait_until_ready(2)
    suggestion = tab.page.locator("[data-action=suggested]").first
    question = suggestion.inner_text()
    suggestion.click()
    expect(tab.turns.locator(".question")).to_have_text(question)
    tab.wait_for_answer()

    tab.button("New conversation").click()
    tab.button("Search mode and research").click()
    tab.page.get_by_role("button", name="By meaning alone").click()
    wire.reply("The mooring fee is $5 a night [1].")
    tab.ask("What is the mooring fee?")
    expect(way(tab)).to_have_attribute("value", "search")
    tab.choose("Why this answer?")
    expect(tab.source).to_contain_text("Naive mode")
    expect(tab.source.locator(".queries")).to_contain_text("mooring fee")
    best = tab.source.locator(".ranks tbody tr").first
    expect(best.locator("td")).to_contain_text(["fees.txt cited as 1", "–", "1"])
    expect(tab.source.locator(".timings")).to_contain_text("In all")
    sent = [message["content"] for message in wire.requests[-1]["messages"]]
    assert tab.source.locator(".prompt pre").all_text_contents() == sent

    tab.choose("Answer another way")
    tab.page.get_by_role("button", name="Lists the documents themselves").click()
    expect(way(tab)).to_have_attribute("value", "catalog")
    expect(tab.answer).to_contain_text("lease.md")
    expect(tab.turns).to_have_count(1)
    expect(tab.source).to_be_hidden()


def test_a_comparison_scrolls_on_a_phone_keeps_its_marks_and_downloads(tab, wire):
    tab.drop({"=quay.txt": b"The mooring fee at Quince Quay is $9 a night. Boats may stay for two nights."})
    tab.wait_until_ready(2)
    tab.page.set_viewport_size({"width": 320, "height": 700})
    fee = {"quotes": ["The mooring fee at Quince Quay is $9 a night."], "value": "$9", "doubt": ""}
    stay = {"quotes": ["Boats may stay for two nights."], "value": "two nights", "doubt": ""}
    for _ in range(2):
        wire.reply(json.dumps({"q1": fee, "q2": stay}))  # true of one of the two
    tab.ask("Compare the mooring fee and how long boats may stay in these documents")
    expect(way(tab)).to_have_attribute("value", "compare")
    right, wrong = (tab.answer.locator("tr", has_text=name) for name in ("=quay.txt", "fees.txt"))
    expect(right.locator("td .citation")).to_have_count(2)
    expect(right.locator("td:last-child .verdict")).to_have_count(0)
    expect(wrong.locator("td:has(.verdict)")).to_have_count(2)
    overflow = "(box) => box.scrollWidth - box.clientWidth"
    assert tab.answer.locator(".grid").evaluate(overflow) > 0
    assert tab.page.locator(".transcript").evaluate(overflow) == 0

    with tab.page.expect_download() as download:
        tab.choose("Download as CSV")
    header, *rows = csv.reader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig")))
    assert header == ["Document", "Mooring fee", "How long boats may stay", "Not confirmed"]
    assert sorted(row[0] for row in rows) == ["'=quay.txt", "fees.txt"]


def test_a_total_shows_its_query_and_a_slow_summary_its_progress(tab, wire):
    rows = [f"Pier {number},{number}" for number in range(1, 41)]
    tab.drop({"berths.csv": "\n".join(["Berth,Length", *rows]).encode(), "lease.md": LEASE})
    tab.wait_until_ready(3)
    tab.ask("What is the total length?")
    expect(tab.answer).to_contain_text("820")
    tab.choose("Why this answer?")
    expect(tab.source.locator(".query pre")).to_contain_text("SELECT")
    expect(tab.source.locator(".query td")).to_contain_text(["820"])

    tab.page.get_by_label("Provider").select_option("ollama")
    expect(tab.page.locator(".provider-picker")).not_to_have_attribute("aria-busy", "true")
    rest = threading.Event()
    wire.reply([rest, "The tenant may end this lease with six months of notice [1]."])
    tab.send("Summarise lease.md")
    expect(tab.answer).to_contain_text("six months")
    expect(tab.turns.last.locator(".status")).to_contain_text("Quotes for now")
    expect(tab.turns.last.locator(".status")).to_be_in_viewport()
    rest.set()
    tab.wait_for_answer()
    expect(way(tab)).to_have_attribute("value", "summary")
