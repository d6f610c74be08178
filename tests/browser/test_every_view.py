"""Axe on every view, menu, dialog and kind of source, in both themes, on a desktop and on a phone."""

import itertools
import json

import pytest
from playwright.sync_api import expect

from rag.services import Services
from rag.settings import Settings
from tests.browser.test_accessibility import violations
from tests.browser.test_checks import OPINION
from tests.browser.test_evaluate import upload
from tests.browser.test_player import SUBTITLES
from tests.browser.test_team import sign_in
from tests.support import recordings
from tests.support.browser import Tab
from tests.support.server import ROOT, page_server
from tests.support.teams import hash_cheaply, join

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

QUESTIONS = "question,answer\nHow many days of paid leave do staff get?,28 days\nWhat is the rent?,$9\n"


class Tour:
    def __init__(self, services, tab):
        self.services, self.tab, self.page = services, tab, tab.page
        self.found = []

    def look(self, name, shown=None):
        """`shown` says that it has loaded. It ends at a desktop's width."""
        if shown:
            expect(shown.first).to_be_visible()
        for width, scheme in itertools.product((390, 1280), ("dark", "light")):
            self.found += [(name, scheme, width, *each) for each in violations(self.page, scheme, width)]

    def open(self, *buttons, shown=None):
        """Looks at the menu or dialog that these buttons lead to, and closes it."""
        for name in buttons:
            self.tab.button(name).last.click()
        self.look(buttons[-1], self.page.locator(shown or "dialog[open], :popover-open"))
        self.page.keyboard.press("Escape")

    def add_samples(self):
        self.page.locator("[data-action=sample]").first.click()
        self.tab.wait_for_answer()


@pytest.fixture
def tour(browser, encoders, wire, tmp_path):
    settings = Settings(
        data_dir=tmp_path / "data", **wire.settings("compatible") | {"llm_provider": "quotes"}
    )
    with Services(settings, encoders) as services, page_server(services) as url:
        tour = Tour(services, Tab(browser.new_context(reduced_motion="reduce"), url))
        yield tour
        tour.page.goto("about:blank")


def test_the_chat_and_its_sources(tour, wire):
    tab, page = tour.tab, tour.page
    tour.look("empty", page.locator(".drop-zone"))
    tour.add_samples()
    tab.answer.locator(".citation").first.click()
    tour.look("page", tab.source.locator(".highlight"))
    tab.button("Text").click()
    tour.look("text", tab.source.locator("mark"))
    tab.drop({"passengers.csv": (ROOT / "examples/ferry-passengers.csv").read_bytes()})
    tab.wait_until_ready(4)
    tab.ask("Total passengers by route")
    tour.open("More", "Why this answer?", shown=".why")
    tour.open("More")
    tab.button("Study Moonmoth Observatory handbook.md").dispatch_event("click")
    tour.look("cards", page.locator(".deck"))
    tab.button("Quiz").click()
    tour.look("quiz")
    tab.button("New conversation").click()
    tab.ask("Draft a note to the landlord about the rent")
    tour.look("offer", page.locator(".offer .option"))

    page.get_by_label("Provider").select_option("compatible")
    expect(page.get_by_label("Model", exact=True)).to_be_visible()
    wire.reply("The rent is $2,400 a month [1]. The deposit is $9,000 [1]. A parrot is included [1].")
    tab.ask("What are the rent and the deposit?")
    wire.reply(json.dumps(OPINION))
    tab.choose("Second opinion")
    tour.look("second opinion", tab.dialog.locator(".privacy"))
    tab.confirm("Ask")
    tour.look("doubts", page.locator(".review"))
    tour.open("More", "Answer another way")
    tour.open("More", "Correct this answer")
    tour.open("Search mode and research")
    tour.open("Export")
    wire.fail(400, "Not today.")
    tab.ask("Who repairs the roof?")
    page.get_by_label("Provider").select_option("groq")
    tour.look("failure", page.locator(".provider-help"))
    assert tour.found == []


def test_the_library(tour, tmp_path):
    tab, page = tour.tab, tour.page
    sound = recordings.recording(recordings.silence(1))
    files = {f"note {n}.txt": f"Berth {n} is free.".encode() for n in range(8)}
    tab.drop(files | {"talk.vtt": SUBTITLES, "broken.pdf": b"%PDF-1.4 cut short", "quiet.wav": sound})
    expect(page.locator(".document:is([data-status=ready], [data-status=failed])")).to_have_count(11)
    (papers := tmp_path / "papers").mkdir()
    (papers / "bees.txt").write_text("Bees swarm in May.")
    tour.open("Collection actions")
    tab.button("Collection actions").click()
    tab.button("Sync a folder").click()
    tab.confirm("Sync", str(papers))
    tab.button("Filter by type or date").click()
    page.set_viewport_size({"width": 390, "height": 800})
    tab.button("Open the library").click()
    tour.look("library", page.locator(".folder"))
    page.keyboard.press("Escape")
    tour.open("Paste text")
    tour.open("Add link")
    for name in ("Correct the details of note 1.txt", "Remove note 1.txt"):
        tab.documents.filter(has_text="note 1.txt").hover()
        tour.open(name)
    for name in ("note 1.txt", "talk.vtt", "quiet.wav"):
        tab.documents.filter(has_text=name).locator(".about").click()
        tour.look(name, tab.source.get_by_role("heading", name=name))
    assert tour.found == []


def test_review_and_check(tour):
    tab, page = tour.tab, tour.page
    tour.add_samples()
    tab.button("Review").click()
    tour.look("no grids", tab.button("New grid"))
    tab.button("New grid").click()
    page.get_by_label("What to find").fill("What is the rent?")
    tour.look("new grid", page.locator(".grid-form .cost *"))
    tab.button("Fill the grid").click()
    tour.look("grid", page.get_by_text("cells reviewed"))
    page.get_by_role("gridcell").filter(has_text="2,400").click()
    tour.look("cell", tab.source.locator("mark"))
    page.keyboard.press("Escape")
    for buttons in (["Add columns"], ["Keys and marks"], ["Grid actions"], ["Export the grid"]):
        tour.open(*buttons)
    page.get_by_role("columnheader").last.click()
    tour.open("Filter by value")
    tab.button("All grids").click()
    tour.look("grids", page.locator(".grid-list li"))

    tab.button("Check").click()
    tour.look("check")
    page.get_by_label("Text to check").fill("The rent is $2,400 a month. Staff get 40 days of paid leave.")
    tab.button("Check the text").click()
    tour.look("checked", tab.button("Edit the text"))
    assert tour.found == []


def test_evaluate(tour):
    tab, page = tour.tab, tour.page
    tour.add_samples()
    tab.button("Evaluate").click()
    tour.look("no runs", page.locator(".evaluate .greeting"))
    tab.button("New evaluation").click()
    upload(tab, "questions.csv", QUESTIONS)
    tab.button("Add another to compare").click()
    second = page.locator(".configurations > li").last
    second.get_by_label("Service").select_option("compatible")
    second.get_by_text("Settings").click()
    page.get_by_text("More options").click()
    page.get_by_label("Save it").check()
    tour.look("new evaluation", page.locator(".cases *"))
    tab.button("Start").click()
    runs = page.locator(".runs > li[data-status=done]")
    expect(runs).to_have_count(2)
    tour.look("runs")
    for place in range(2):
        runs.nth(place).get_by_role("checkbox").check()
    tab.button("Compare").click()
    tour.look("comparison", page.locator(".plots svg"))
    tab.button("Runs").click()
    runs.get_by_role("button", name="wire-model").click()
    tour.look("run", page.locator(".headline"))
    page.locator(".evaluate .result").first.click()
    tour.look("miss", tab.source.locator(".prompt"))
    page.keyboard.press("Escape")
    tour.open("Make default")
    tab.button("Reject").click()
    tab.confirm("Reject", "Wrong twice")
    tour.look("decisions", page.locator(".decisions"))
    tab.button("Saved").click()
    tour.look("saved", page.locator(".saved"))
    tab.button("Prices").click()
    tab.button("Add a price").click()
    tour.look("prices")
    assert tour.found == []


def test_accounts(tour):
    tab, page = tour.tab, tour.page
    tab.drop({"fees.txt": b"The fee is $5."})
    tab.wait_until_ready(1)
    page.goto("about:blank")
    hash_cheaply(tour.services)
    for name in ("ada", "ben"):
        join(tour.services, name, is_admin=name == "ada")
    page.goto(tab.url)
    sign_in(page, "ada", "a wrong one")
    tour.look("sign-in", page.get_by_role("alert"))
    sign_in(page, "ada")
    tab.wait_until_loaded()
    tour.open("Collection actions", "Share collection", shown="dialog[open] li")
    tab.button("ada").click()
    tab.confirm("Make a token", "A script")
    tab.dialog.get_by_text("Change your password").click()
    tour.look("account", tab.dialog.get_by_label("Copy it now"))
    assert tour.found == []
