"""Back and Forward, and what the page shows of times and failures."""

from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect


def test_back_closes_the_source_and_then_retraces_the_steps(tab, wire):
    page, questions = tab.page, tab.turns.locator(".question")
    first, second = "What is the mooring fee?", "How long may boats stay?"
    wire.reply("The mooring fee is $5 a night [1].")
    tab.ask(first)
    tab.button("New conversation").click()
    expect(tab.turns).to_have_count(0)
    wire.reply("Visiting boats may stay for ten nights [1].")
    tab.ask(second)
    tab.button("Review").click()
    tab.button("New grid").click()
    page.go_back()
    expect(page.get_by_text("Many documents, the same questions")).to_be_visible()
    page.go_back()

    tab.answer.locator(".citation").click()
    expect(tab.source).to_be_visible()
    page.go_back()
    expect(tab.source).to_be_hidden()
    expect(questions).to_have_text([second])

    # A source that was closed by its button costs no press of Back.
    tab.answer.locator(".citation").click()
    tab.button("Close the source").click()
    page.evaluate("history.back()")
    expect(questions).to_have_text([first])
    page.go_forward()
    expect(questions).to_have_text([second])

    tab.conversations.filter(has_text=second).first.hover()
    tab.conversations.filter(has_text=second).first.get_by_label("Delete conversation").click()
    tab.confirm("Delete")
    expect(tab.turns).to_have_count(0)
    page.go_back()
    expect(page.get_by_text("This conversation has been deleted.")).to_be_visible()
    page.wait_for_url(lambda url: "conversation=" not in url)
    page.go_back()
    expect(questions).to_have_text([first])


def test_days_are_the_browsers_and_failures_show_no_id_or_backtick(open_tab, context):
    tab = open_tab(view="review", grid="0123456789abcdef")
    expect(tab.page.locator(".grid-trouble span")).to_have_text(
        "There is no such grid. It may have been deleted."
    )
    tab.page.evaluate(
        """async () => {
            const beside = document.querySelector("[src$='/root.js']").src;
            const { announce } = await import(new URL("state.js", beside));
            announce("not-asked", { question: "", error: "Run `ollama serve` first." });
        }"""
    )
    expect(tab.page.locator(".composer-error code")).to_have_text("ollama serve")

    now = datetime.now(UTC)
    zone, hours = (
        ("Pacific/Kiritimati", 14) if now.hour >= 11 else ("Etc/GMT+12", -12)
    )  # another day than UTC's
    session = context.new_cdp_session(tab.page)
    session.send("Emulation.setTimezoneOverride", {"timezoneId": zone})
    try:
        tab.button("Chat").click()
        tab.page.get_by_label("Filter by type or date").dispatch_event("click")
        for day, listed in (now, 0), (now + timedelta(hours=hours), 1):
            for field in ("to", "from") if hours > 0 else ("from", "to"):
                tab.page.locator(f".filters [name={field}]").fill(day.date().isoformat())
            expect(tab.documents).to_have_count(listed)
    finally:
        session.detach()
