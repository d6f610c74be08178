"""The Review view, on a server in this process, so that a stand-in can fill the cells and be held up."""

import io
import re
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from rag.errors import InvalidInput
from rag.grids import filling
from rag.services import Services
from rag.settings import Settings
from rag.teams.access import Share
from rag.types import LOCAL_USER as ME
from rag.types import Column
from tests.browser.test_accessibility import violations
from tests.support.browser import Tab
from tests.support.grids import Filler
from tests.support.server import page_server
from tests.support.teams import bearer, hash_cheaply, join
from tests.support.waiting import settled

FILES = {
    "a.txt": "Law: <b>Ohio</b>. Term: 30 days. Fee: $5.",
    "b.txt": "Law: Utah. Term: 2 weeks. Fee: $7.",
    "c.txt": "Term: 1 year.",
}
COLUMNS = [Column(name="Law", question="Law"), Column(name="Term", question="Term", type="number")]


@pytest.fixture(scope="module")
def site(tmp_path_factory, encoders, shared_wire):
    chosen = shared_wire.settings("compatible") | {"llm_provider": "quotes"}
    settings = Settings(data_dir=tmp_path_factory.mktemp("review"), **chosen)
    with Services(settings, encoders) as services, page_server(services) as url:
        yield services, url


class Desk:
    def __init__(self, services, url, context):
        self.services, self.url, self.context = services, url, context
        self.filler, self.collection, self.tab = Filler(), f"Deals {uuid4().hex[:6]}", None
        for name, text in FILES.items():
            self.add(name, text)

    def add(self, name, text):
        settled(
            self.services, self.services.library.add(ME, name, io.BytesIO(text.encode()), self.collection).id
        )

    async def fill(self, context, record, columns):
        async for index, cell in self.filler(context, record, columns):
            if cell.value in ("Utah", "1 year"):
                cell.unsure, cell.reason = True, "Another clause differs."
            yield index, cell

    def open(self, **query):
        query = {"collection": self.collection, "view": "review"} | query
        self.tab = Tab(self.context, self.url, next(iter(self.context.pages), None), **query)
        return self.tab, self.tab.page

    def cell(self, document, column):
        return self.tab.page.get_by_role("row").filter(has_text=document).get_by_role("gridcell").nth(column)

    def choose(self, header, item):
        self.tab.page.get_by_role("columnheader", name=header).click()
        self.tab.button(item).click()


@pytest.fixture
def desk(site, context, wire, monkeypatch):
    desk = Desk(*site, context)
    monkeypatch.setattr(filling, "fill", desk.fill)
    yield desk
    desk.filler.go.set()
    desk.tab.leave()
    desk.tab.page.set_extra_http_headers({})
    assert desk.tab.faults == []


def test_what_is_typed_at_once_is_kept_and_an_answer_opens_as_a_grid(desk):
    held = []
    desk.context.route("**/js/composer.js", lambda route: held.append(route), times=1)
    tab, page = desk.open(view="")
    tab.question.fill("Make a table of")
    held[0].continue_()
    expect(tab.button("Send")).to_be_enabled()
    tab.button("Check").click()
    page.keyboard.type("A draft")
    expect(page.get_by_label("Text to check")).to_have_value("A draft")
    tab.button("Chat").click()
    page.keyboard.type(" the term of each document\n")
    expect(tab.turns.last.locator(".question")).to_have_text("Make a table of the term of each document")
    tab.choose("Open as a grid")
    expect(page.get_by_role("rowheader")).to_have_text(list(FILES))
    assert f"grid={desk.services.grids.list(ME, desk.collection)[0].id}" in page.url


def test_a_grid_is_priced_filled_live_and_finished_by_keyboard(desk):
    tab, page = desk.open(grid="new")
    keys, cell, card = page.keyboard, desk.cell, page.get_by_role("region", name="Cell")
    desk.filler.hold = ("b.txt", "Law")
    page.get_by_label("What to find").fill("Law")
    keys.press("Enter")
    keys.type("Term")
    page.get_by_label("Type", exact=True).last.select_option("number")
    page.get_by_label("Service").select_option("compatible")
    expect(page.locator(".grid-form .cost")).to_contain_text(re.compile(r"6 cells: \d calls.*The text", re.S))
    assert desk.filler.asked == []
    tab.button("Fill the grid").click()

    expect(cell("a.txt", 0)).to_have_text("<b>Ohio</b>")
    expect(cell("a.txt", 0)).to_be_focused()
    keys.press("Enter")
    expect(tab.source.locator("mark")).to_contain_text("Law: <b>Ohio</b>")
    keys.press("ArrowRight")
    expect(card.locator(".quote")).to_have_text("Term: 30 days")
    keys.type("esoon")
    desk.filler.go.set()
    expect(page.locator(".grid-progress")).to_have_text("0 of 6 cells reviewed")
    editor = card.get_by_role("textbox")
    expect(editor).to_be_focused()
    expect(editor).to_have_value("soon")
    keys.press("Enter")
    expect(card.get_by_role("alert")).to_contain_text("“soon” is not a number")
    keys.type("ten days\n")
    expect(cell("a.txt", 1)).to_have_accessible_name("10 days Corrected")
    expect(card).to_contain_text("Footnote found “30 days”")

    keys.press("n")
    expect(card).to_contain_text("Unsure. Another clause differs.")
    assert violations(page, "dark", 1280) == []
    keys.type("rn")
    expect(cell("c.txt", 1)).to_be_focused()
    expect(cell("b.txt", 0)).to_have_accessible_name("Utah Reviewed")
    keys.press("ArrowLeft")
    expect(card).to_contain_text("Nothing found. Read all of it.")
    keys.press("Escape")
    expect(cell("c.txt", 0)).to_be_focused()

    names = page.get_by_role("rowheader")
    desk.choose("Term", "Sort descending")
    expect(names).to_have_text(["c.txt", "b.txt", "a.txt"])  # a year, two weeks, ten days
    cell("a.txt", 1).click()
    keys.press("u")
    expect(cell("a.txt", 1)).to_have_accessible_name("30 days")
    expect(names).to_have_text(["c.txt", "b.txt", "a.txt"])  # no row moves by itself
    tab.button("Apply again").click()
    expect(names).to_have_text(["c.txt", "a.txt", "b.txt"])
    page.get_by_label("Rows to show").select_option("unsure")
    expect(names).to_have_text(["c.txt"])
    tab.button("Clear filters").click()
    desk.choose("Law", "Filter by value")
    tab.dialog.get_by_label("Not found").uncheck()
    tab.confirm("Apply")
    expect(names).to_have_text(["a.txt", "b.txt"])
    page.get_by_label("Find in the grid").fill("UTAH")
    expect(names).to_have_text(["b.txt"])

    tab.button("Add columns").click()
    keys.type("Fee")
    expect(tab.dialog.locator(".cost")).to_contain_text("3 cells")
    tab.confirm("Add")
    expect(cell("b.txt", 2)).to_have_text("$7")
    tab.button("Export the grid").click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="CSV").click()
    assert "Term: 2 weeks" in saved.value.path().read_text("utf-8")


def test_unlike_sums_are_kept_apart_and_a_date_is_typed(desk):
    for name, fee in {"d.txt": "GBP 950", "e.txt": "GBP 20"}.items():
        desk.add(name, f"Fee: {fee}.")
    columns = [Column(name=x, question=x, type=type) for x, type in [("Fee", "money"), ("End", "date")]]
    made = desk.services.grids.create(ME, columns, collection=desk.collection)
    desk.services.grids.wait(ME, made.id)
    tab, page = desk.open(grid=made.id)
    desk.cell("a.txt", 1).click()
    page.keyboard.type("e30.04.2027\n")
    expect(desk.cell("a.txt", 1)).to_have_accessible_name("2027-04-30 Corrected")
    expect(page.get_by_text("sorted apart")).to_be_hidden()
    desk.choose("Fee", "Sort descending")
    expect(page.get_by_text("sorted apart")).to_be_visible()
    desk.choose("Fee", "Filter by value")
    tab.dialog.locator(".range select").first.select_option(label="$5")
    expect(tab.dialog.locator(".range option:checked")).to_have_text(["$5", "$7"])
    tab.confirm("Apply")
    expect(page.get_by_role("rowheader")).to_have_text(["b.txt", "a.txt"])


def test_a_grid_is_mended_changed_and_shared_for_reading(desk):
    grids, cell = desk.services.grids, desk.cell
    desk.filler.trouble["b.txt", "Term"] = InvalidInput("It broke.")
    made = grids.create(ME, COLUMNS, collection=desk.collection, documents=["a.txt", "b.txt"])
    grids.wait(ME, made.id)
    desk.add("a.txt", "Law: Iowa. Term: 3 days.")
    tab, page = desk.open(grid=made.id)
    expect(cell("b.txt", 1)).to_contain_text("Failed")
    tab.button("Retry 1 failed").click()
    expect(cell("b.txt", 1)).to_have_text("2 weeks")
    expect(page.get_by_role("rowheader").first).to_have_accessible_name(re.compile("a.txt Stale"))
    tab.button("Refresh 1 stale").click()
    expect(cell("a.txt", 0)).to_have_text("Iowa")
    desk.choose("Law", "Move right")
    expect(page.get_by_role("columnheader")).to_have_text(["Document", "Term", "Law"])

    desk.filler.hold = ("c.txt", "Term")
    tab.button("Grid actions").click()
    tab.button("Add documents").click()
    tab.dialog.get_by_label("c.txt").check()
    tab.confirm("Add")
    assert desk.filler.held.wait(10)
    tab.button("Stop").click()
    expect(page.locator(".grid-progress")).to_have_text("Stopped · 4 of 6 cells filled")
    tab.button("Resume").click()
    expect(cell("c.txt", 0)).to_have_accessible_name("1 year Unsure")

    # Last, since accounts close the site to those without one.
    hash_cheaply(desk.services)
    page.evaluate("sessionStorage.clear()")
    page.goto("about:blank")
    join(desk.services, "ada")
    page.set_extra_http_headers(bearer(join(desk.services, "ben")[1]))
    desk.services.sharing.set(ME, desk.collection, Share(user="ben", access="read"))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{desk.url}/?view=review&grid={made.id}")
    cell("b.txt", 1).click()
    expect(tab.source.locator("mark")).to_have_text("Law: Utah")
    expect(page.get_by_role("button", name=re.compile("^(Correct|Reviewed|Add columns)$"))).to_have_count(0)
    page.keyboard.press("r")
    expect(page.locator(".toasts")).to_have_text("You can read this grid, but not change it.")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
