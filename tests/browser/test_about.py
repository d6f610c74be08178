from playwright.sync_api import expect

from tests.about.test_corrections import LEASE


def test_a_document_says_what_it_is_and_can_be_corrected(tab):
    tab.drop({"shop.txt": LEASE.encode()})
    tab.wait_until_ready(2)
    row = tab.documents.filter(has_text="shop.txt")
    expect(row).to_contain_text("Otter Estates Ltd; Plum Books")
    row.locator("[data-action=open]").click()
    expect(tab.source.locator(".about-facts")).to_contain_text("TenantPlum Books")

    def open_dialog():
        row.hover()
        tab.button("Correct the details of shop.txt").click()

    open_dialog()
    expect(tab.button("Undo corrections")).to_be_hidden()
    tab.dialog.get_by_label("Names that").fill("<b>The bookshop</b>\n\nOtter")
    tab.dialog.get_by_label("Who is who").fill("Tenant: Plum\nTenant: Pear")
    tab.dialog.get_by_label("Date").fill("next May")
    tab.confirm("Save")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("“next May” is no date")
    tab.dialog.get_by_label("Date").fill("2026-05")
    tab.confirm("Save")
    expect(row.locator(".whose")).to_have_text("<b>The bookshop</b>; Otter")
    expect(row.locator(".detail")).to_contain_text("Contract · 2026-05")
    expect(tab.source.locator(".about-facts")).to_contain_text("TenantPlum; Pear")

    open_dialog()
    expect(tab.dialog.locator(".corrected")).to_have_count(3)
    tab.confirm("Undo corrections")
    expect(row).to_contain_text("Otter Estates Ltd; Plum Books")


def test_an_answer_says_what_it_took_the_question_to_mean_and_one_click_searches_all(tab, wire):
    tab.drop({"<i>shop.txt": LEASE.encode()})
    tab.wait_until_ready(2)
    wire.reply("Otter Estates Ltd lets the shop [1].")
    tab.ask("Who lets the shop to Plum Books, and what is the mooring fee?")
    expect(tab.turns.locator(".focus small")).to_have_text("Taken to mean: <i>shop.txt.")
    assert "$5 a night" not in str(wire.requests[-1]["messages"])

    for version, button in enumerate(("Search all documents", "Regenerate answer"), start=2):
        wire.reply("The mooring fee is $5 a night [1].")
        if version == 2:
            tab.choose(button)
        else:
            tab.button(button).click()
        expect(tab.turns.locator(".versions")).to_contain_text(f"{version} / {version}")
        expect(tab.turns.locator(".focus")).to_have_count(0)
        assert "$5 a night" in str(wire.requests[-1]["messages"])
