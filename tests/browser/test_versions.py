from playwright.sync_api import expect

FEE, STAY = "The mooring fee is $5 a night [1].", "Boats may stay for ten nights [1]."


def test_versions_have_arrows_and_a_failed_one_changes_nothing(tab, wire):
    wire.reply(FEE)
    tab.ask("What is the mooring fee?")
    wire.reply(STAY)
    tab.ask("How long may visiting boats stay?")
    first, failure = tab.turns.first, tab.page.locator(".composer-error")

    wire.fail(401)
    first.get_by_role("button", name="Regenerate answer").click()
    expect(failure).to_contain_text("The earlier answer is kept.")
    expect(tab.turns).to_have_count(2)

    wire.fail(400, "No editing today.")
    first.get_by_role("button", name="Edit question").click()
    editor = tab.page.get_by_role("textbox", name="Edit question")
    editor.fill("What does a mooring cost?")
    editor.press("Enter")
    expect(failure).to_contain_text("No editing today.")
    expect(editor).to_have_value("What does a mooring cost?")
    expect(tab.turns).to_have_count(2)

    wire.reply("A mooring costs $5 a night [1].")
    editor.press("Enter")
    expect(first.locator(".versions")).to_have_text("2 / 2")
    expect(tab.turns).to_have_count(1)
    tab.button("Previous version").click()
    expect(tab.turns).to_have_count(2)
    expect(first.locator(".question")).to_have_text("What is the mooring fee?")
    expect(tab.button("Next version")).to_be_focused()

    wire.reply("The", ending="dropped")
    first.get_by_role("button", name="Regenerate answer").click()
    expect(first.locator(".versions")).to_have_text("1 / 3")
    expect(failure).to_contain_text("The earlier answer is kept.")
    expect(tab.answer).to_contain_text("ten nights")


def test_tabs_follow_each_other_and_a_stale_one_is_refused(open_tab, wire):
    first = open_tab()
    wire.reply(FEE)
    first.ask("What is the mooring fee?")
    second = open_tab(conversation=first.page.url.partition("conversation=")[2][:32])
    expect(second.turns).to_have_count(1)

    # A tab holds still while a question is being edited in it.
    second.button("Edit question").click()
    wire.reply(STAY)
    first.ask("How long may visiting boats stay?")
    second.page.get_by_role("textbox", name="Edit question").press("Enter")
    expect(second.page.locator(".composer-error")).to_contain_text("changed elsewhere")
    expect(second.turns).to_have_count(2)
    assert len(wire.requests) == 2

    wire.reply("The fee", ending="hang")
    first.send("What is the mooring fee again?")
    expect(second.turns.last).to_contain_text("Being answered elsewhere")
    row = second.conversations.filter(has=second.page.locator("[aria-current=page]"))
    row.hover()
    row.get_by_role("button", name="Delete").click()
    second.confirm("Delete")
    expect(first.page.locator(".toasts")).to_contain_text("has been deleted")
    expect(first.turns).to_have_count(0)
    expect(first.button("Send")).to_be_visible()
    assert wire.disconnected.wait(10)
