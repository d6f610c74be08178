from playwright.sync_api import expect

from tests.support.site import Site, page


def test_a_link_a_text_and_an_answer_become_documents(tab, wire):
    with Site() as site:
        tab.button("Add link").click()
        tab.confirm("Add", site.serve("/members", status=401))
        expect(tab.dialog).to_contain_text("needs a sign-in")
        tab.confirm("Add", url := site.serve("/pier", page("<p>Dogs are banned from the pier.</p>", "Pier")))
        row = tab.documents.filter(has_text="Pier.html")
        expect(row).to_be_visible()
        expect(row.get_by_role("progressbar")).to_have_count(0)  # until then its buttons may move
        row.locator("[data-action=open]").click()
        expect(tab.source.get_by_role("link", name=url)).to_be_visible()
        site.serve("/pier", status=503)
        row.hover()
        tab.button("Refresh Pier.html").click()
        expect(tab.page.locator(".toasts")).to_contain_text("The earlier snapshot is kept.")

    tab.button("Paste text").click()
    tab.dialog.get_by_label("Title").fill("Tides")
    tab.dialog.get_by_label("Text to add").fill("High tide is at noon.")
    tab.confirm("Add")
    expect(tab.documents.filter(has_text="Tides.txt")).to_be_visible()

    wire.reply("The mooring fee at Pebble Harbour is $5 a night [1].")
    tab.ask("What is the mooring fee?")
    tab.choose("Save as a document")
    tab.confirm("Save", "Fee")
    expect(tab.documents.filter(has_text="Saved answer, not evidence")).to_contain_text("Fee.md")
