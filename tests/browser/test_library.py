import httpx
import pytest
from playwright.sync_api import expect

from tests.support.files import zipped
from ui.web.panels.library import ROWS_A_PAGE, SAMPLES

FEE = "The mooring fee is $5 a night [1]."


def collection_action(tab, name):
    tab.button("Collection actions").click()
    tab.button(name).click()


def test_each_sample_question_gets_a_cited_answer_without_a_model(tab):
    tab.page.get_by_label("Provider").select_option("quotes")
    collection_action(tab, "New collection")
    tab.confirm("Create", "Nothing yet")
    for sample, fact in zip(SAMPLES, ["battery power", "28 days", "six months"], strict=True):
        tab.page.get_by_role("button", name=sample.question).click()
        tab.wait_for_answer()
        expect(tab.answer).to_contain_text(fact)
        tab.answer.locator(".citation").first.click()
        expect(tab.source.locator("h3")).to_have_text(sample.file)
        tab.button("New conversation").click()


@pytest.mark.parametrize("way", ["drop", "pick"])
def test_a_folder_keeps_its_paths_and_a_bad_file_fails_alone(tab, tmp_path, way):
    folder = tmp_path / "docs"
    (folder / "deep").mkdir(parents=True)
    (folder / "deep" / "notes.txt").write_text("High tide is at noon.")
    (folder / "broken.pdf").write_bytes(b"%PDF-1.7 and nothing more")
    (folder / ".hidden.txt").write_text("Not a document.")
    if way == "pick":
        with tab.page.expect_file_chooser() as chooser:
            tab.button("Add folder").click()
        chooser.value.set_files(folder)
    else:
        devtools = tab.page.context.new_cdp_session(tab.page)
        data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            devtools.send("Input.dispatchDragEvent", {"type": step, "x": 700, "y": 300, "data": data})
    tab.wait_until_ready(2)
    tab.button("1 failed").wait_for()
    names = tab.documents.evaluate_all("(rows) => rows.map((row) => row.dataset.name)")
    assert sorted(names) == ["docs/broken.pdf", "docs/deep/notes.txt", "fees.txt"]
    tab.button("1 failed").click()
    expect(tab.documents).to_have_count(1)
    expect(tab.documents.locator(".detail")).to_contain_text("PDF")


def test_progress_disturbs_neither_typing_nor_focus_nor_menus(tab):
    collection = tab.page.get_by_label("Collection", exact=True).input_value()

    def add_from_outside(name, total):
        files = {"files": (name, f"A note called {name}.".encode())}
        httpx.post(f"{tab.url}/rag/documents", data={"collection": collection}, files=files)
        tab.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # polls now
        tab.wait_until_ready(total)

    tab.question.fill("half a quest")
    tick = tab.page.get_by_label("Include fees.txt")
    tick.uncheck()
    add_from_outside("a.txt", 2)
    expect(tick).to_be_focused()
    expect(tick).not_to_be_checked()
    tab.button("Collection actions").click()
    add_from_outside("b.txt", 3)
    expect(tab.button("Rename collection")).to_be_visible()
    expect(tab.question).to_have_value("half a quest")
    expect(tab.page.locator(".tick-all")).to_have_text("2 of 3 included")


def test_ticks_reach_members_and_outlast_a_filter_a_rename_and_a_reload(tab, wire):
    members = {f"berth {n}.md": f"The mooring fee for berth {n} is a secret." for n in range(7)}
    tab.drop({"pack.zip": zipped(members)})
    tab.wait_until_ready(9)
    count, member = tab.page.locator(".tick-all"), tab.page.get_by_label("Include pack.zip/berth 1.md")
    tab.page.get_by_label("Include pack.zip", exact=True).uncheck()
    expect(member).not_to_be_checked()
    expect(count).to_have_text("1 of 9 included")

    tab.button("Filter by type or date").click()
    tab.page.get_by_label("File type").select_option("txt")
    expect(tab.documents).to_have_count(1)
    count.get_by_role("checkbox").uncheck()
    expect(count).to_have_text("0 of 9 included")
    count.get_by_role("checkbox").check()
    expect(count).to_have_text("1 of 9 included")
    tab.reload()
    expect(tab.page.get_by_label("File type")).to_have_value("txt")
    tab.button("Filter by type or date").click()
    expect(tab.documents).to_have_count(9)
    collection_action(tab, "Rename collection")
    tab.confirm("Rename", "Slipway")
    expect(tab.page.get_by_label("Collection", exact=True)).to_have_value("Slipway")
    member.check()
    expect(count).to_have_text("2 of 9 included")
    tab.ask("What is the mooring fee for a berth?")
    assert [n for n in range(7) if f"berth {n} is" in str(wire.requests)] == [1]


def test_ticking_all_leaves_what_the_search_hides(tab):
    tab.drop({f"berth {n}.md": f"Berth {n} is free.".encode() for n in range(8)})
    tab.wait_until_ready(9)
    count = tab.page.locator(".tick-all")
    tab.page.get_by_label("Include fees.txt").uncheck()
    tab.page.locator(".narrow .search input").fill("berth")
    expect(tab.documents).to_have_count(8)
    count.get_by_role("checkbox").uncheck()
    expect(count).to_have_text("0 of 9 included")
    count.get_by_role("checkbox").check()
    expect(count).to_have_text("8 of 9 included")


def test_a_long_list_is_paged_by_keyboard_and_its_conversation_outlives_it(tab, wire):
    wire.reply(FEE)
    tab.ask("What is the mooring fee?")
    tab.drop({"logs.zip": zipped({f"day {n:03}.txt": "Calm." for n in range(ROWS_A_PAGE + 1)})})
    page, count = tab.page, tab.page.locator(".tick-all label")
    expect(count).to_have_text("103 of 103 included")
    tab.button("Next documents").press("Enter")
    expect(tab.documents.locator(".name")).to_have_text(["day 098.txt", "day 099.txt", "day 100.txt"])
    expect(tab.button("Next documents")).to_be_focused()
    page.get_by_label("Find a document").fill("day ")
    expect(tab.documents).to_have_count(ROWS_A_PAGE)
    count.get_by_role("checkbox").uncheck()
    expect(count).to_have_text("2 of 103 included")
    assert len(page.evaluate("JSON.stringify(sessionStorage)")) < 1000
    page.get_by_label("Page of documents").fill("7")
    page.keyboard.press("Enter")
    expect(tab.documents).to_have_count(1)
    expect(tab.documents.locator("input")).not_to_be_checked()

    collection_action(tab, "Delete collection")
    tab.confirm("Delete")
    expect(page.locator(".transcript")).to_contain_text(
        "collection has been deleted. A new question will search"
    )


def test_an_upload_follows_a_collection_that_was_renamed_in_another_tab(tab, open_tab):
    picker = tab.page.get_by_label("Collection", exact=True)
    old, other = picker.input_value(), open_tab()
    expect(other.page.get_by_label("Collection", exact=True)).to_have_value(old)
    collection_action(other, "Rename collection")
    other.confirm("Rename", "Boatyard")
    tab.drop({"tides.txt": b"High tide is at noon."})
    expect(picker).to_have_value("Boatyard")
    tab.wait_until_ready(2)
    assert old not in httpx.get(f"{tab.url}/rag/collections").text


def test_conversations_documents_and_collections_can_be_renamed_and_deleted(tab, wire):
    wire.reply(FEE)
    tab.ask("What is the mooring fee?")
    row = tab.conversations.first
    row.hover()
    row.get_by_label("Rename conversation").click()
    tab.confirm("Rename", "Zebra crossing")
    expect(tab.page.get_by_role("heading", level=1)).to_have_text("Zebra crossing")
    tab.page.get_by_label("Search conversations").fill("zebra")
    expect(tab.conversations).to_have_text(["Zebra crossing"])

    tab.documents.first.hover()
    tab.button("Remove fees.txt").click()
    tab.confirm("Remove")
    expect(tab.documents).to_have_count(0)
    tab.answer.locator(".citation").click()
    expect(tab.source).to_contain_text("no longer in the library")
    expect(tab.source).to_contain_text("$5 a night")

    row.hover()
    row.get_by_label("Delete conversation").click()
    tab.confirm("Delete")
    expect(tab.conversations).to_have_count(0)
    expect(tab.turns).to_have_count(0)

    select = tab.page.get_by_label("Collection", exact=True)
    collection_action(tab, "Rename collection")
    tab.confirm("Rename", "Quay")
    expect(select).to_have_value("Quay")
    collection_action(tab, "New collection")
    tab.confirm("Create", "Quay")
    expect(tab.dialog).to_contain_text("already a collection")
    tab.confirm("Cancel")
    collection_action(tab, "Delete collection")
    tab.confirm("Delete")
    expect(select).not_to_contain_text("Quay")


def test_on_a_phone_the_side_panes_open_over_the_chat(tab, wire):
    wire.reply(FEE)
    tab.page.set_viewport_size({"width": 375, "height": 700})
    expect(tab.documents.first).to_be_hidden()
    tab.ask("What is the mooring fee?")
    tab.answer.locator(".citation").click()
    expect(tab.source.locator(".passage")).to_be_in_viewport(ratio=1)
    tab.button("Close the source").click()
    expect(tab.button("Send")).to_be_in_viewport(ratio=1)
    tab.button("Open the library").click()
    expect(tab.documents.first).to_be_in_viewport(ratio=1)


def test_the_theme_is_kept_and_the_manifest_is_valid(tab):
    paper = "getComputedStyle(document.querySelector('#chat')).backgroundColor"
    light = tab.page.evaluate(paper)
    tab.button("Switch between light and dark").click()
    tab.reload()
    assert tab.page.evaluate(paper) != light

    manifest = tab.page.context.new_cdp_session(tab.page).send("Page.getAppManifest")
    assert manifest["errors"] == []
    assert manifest["manifest"]["startUrl"] == f"{tab.url}/"
    icons = [httpx.get(icon["url"]) for icon in manifest["manifest"]["icons"]]
    assert [icon.headers["content-type"] for icon in icons] == ["image/png", "image/png"]
