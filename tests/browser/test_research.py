import threading

import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import violations
from tests.support.wire_formats import offered_tools

QUESTION = "What is the mooring fee?"
FEE = "The mooring fee is $5 a night [1]."
MARKUP = "<img src=x> **fee**"
READ = ("read", {"document": "fees.txt"})


def switch(tab, choice):
    tab.button("Search mode and research").click()
    tab.page.get_by_role("group", name="Research").get_by_role("button", name=choice, exact=True).click()


@pytest.fixture
def tab(tab):
    switch(tab, "On")
    return tab


def test_steps_show_as_they_happen_and_are_then_folded_stored_and_exported(tab, wire):
    calling, answering = threading.Event(), threading.Event()
    wire.reply(["Let me look that up. ", "One moment. ", calling], calls=[("find", {"words": MARKUP})])
    wire.reply(calls=[READ])
    wire.reply([answering, FEE])
    tab.send(QUESTION)
    expect(tab.answer).to_contain_text("Let me look")
    calling.set()
    steps = tab.turns.get_by_role("list", name="Steps").get_by_role("listitem")
    expect(steps).to_contain_text([MARKUP, "Reading fees.txt"])
    expect(tab.answer).to_be_empty()
    assert violations(tab.page, "dark", 375) == []
    answering.set()
    tab.wait_for_answer()
    expect(steps).to_have_count(0)

    tab.page.set_viewport_size({"width": 1280, "height": 800})
    tab.reload()
    expect(tab.turns.locator(".tally")).to_contain_text("Researched in 2 steps")
    tab.choose("Why this answer?")
    expect(tab.source.locator(".steps li")).to_contain_text([MARKUP, "Reading fees.txt"])
    expect(tab.answer).not_to_contain_text("Let me look")
    assert "2. Reading fees.txt" in tab.export("Markdown").path().read_text(encoding="utf-8")
    tab.button("Search mode and research").click()
    expect(tab.button("On")).to_have_attribute("aria-pressed", "true")
    assert violations(tab.page, "light", 1280) == []


def test_stop_keeps_the_steps_so_far(tab, wire):
    wire.reply(calls=[READ])
    wire.reply("", headers=False)
    tab.send(QUESTION)
    expect(tab.turns.locator(".steps li")).to_have_text(["Reading fees.txt"])
    while len(wire.requests) < 2:
        tab.page.wait_for_timeout(20)
    tab.button("Stop").click()
    expect(tab.turns).to_contain_text("Stopped before the end.")
    expect(tab.turns.locator(".tally")).to_contain_text("Researched in 1 step")
    assert wire.disconnected.wait(10)


def test_the_switch_holds_for_a_question_and_for_asking_it_again(tab, wire):
    def has_tools(versions):
        expect(tab.turns.locator(".versions")).to_contain_text(f"{versions} / {versions}")
        tab.wait_for_answer()
        return bool(offered_tools(wire.requests[-1]))

    tab.drop({"bees.txt": b"The hives are inspected every ninth day."})
    tab.wait_until_ready(2)
    tab.ask("What is the mooring fee in fees.txt?")
    assert offered_tools(wire.requests[-1])
    expect(tab.turns.locator(".tally")).not_to_contain_text("Researched")

    switch(tab, "Off")
    expect(tab.button("Search mode and research")).to_have_text("No research")
    tab.button("Regenerate answer").click()
    assert not has_tools(2)

    switch(tab, "On")
    tab.choose("Search all documents")
    assert has_tools(3)

    switch(tab, "Off")
    tab.button("Edit question").click()
    tab.page.get_by_role("textbox", name="Edit question").fill("How long may boats stay?")
    tab.page.keyboard.press("Enter")
    assert not has_tools(4)
