from playwright.sync_api import expect


def test_cards_flip_and_the_quiz_marks_scores_repeats_and_opens_the_source(tab):
    notes = (
        b"Osmosis is the diffusion of <b>water</b> across a membrane. A human body cell has 46 chromosomes."
    )
    tab.page.get_by_label("Provider").select_option("quotes")
    tab.drop({"notes.txt": notes})
    tab.wait_until_ready(2)
    tab.button("Study notes.txt").dispatch_event("click")
    deck, keys = tab.page.locator(".deck"), tab.page.keyboard
    card = deck.locator(".card:visible")
    expect(card).to_contain_text("diffusion of <b>water</b>")
    expect(card.locator(".back")).to_be_hidden()
    card.get_by_role("button", name="Flip").focus()
    keys.press("Space")
    expect(card.locator(".back")).to_be_visible()
    keys.press("ArrowRight")
    expect(card).to_contain_text("chromosomes")

    deck.get_by_role("button", name="Quiz").click()
    for typed, marked in [("osmossis", "Right"), ("64", "Not right")]:
        keys.type(f"{typed}\n")
        expect(card.locator(".marked")).to_have_text(marked)
        if marked != "Right":
            card.get_by_role("button", name="notes.txt").click()
            expect(tab.page.locator(".source mark")).to_have_text("A human body cell has 46 chromosomes.")
        card.get_by_role("button", name="Next").click()
    expect(deck.locator(".score")).to_contain_text("1 of 2 right")
    deck.get_by_role("button", name="Repeat the missed ones").click()
    expect(deck.locator(".deck-place")).to_have_text("1 of 1")
    expect(card).to_contain_text("chromosomes")
    with tab.page.expect_download() as download:
        deck.get_by_role("button", name="Anki").click()
    assert "<b>Osmosis</b>" in download.value.path().read_text(encoding="utf-8")
