from base64 import b64encode
from urllib.parse import parse_qs, urlsplit

import httpx
from playwright.sync_api import expect

from tests.browser.conftest import FEES
from tests.support.browser import DROP
from tests.support.waiting import eventually


def test_a_folder_is_followed_from_the_page(tab, tmp_path):
    papers = tmp_path / "<b>papers"
    papers.mkdir()
    (papers / "bees.txt").write_text("Bees swarm in May.")
    (papers / "fees.txt").write_text("This is not the upload.")
    panel = tab.page.get_by_role("region", name="Synced folders")
    expect(panel).to_be_hidden()

    tab.button("Collection actions").click()
    tab.button("Sync a folder").click()
    tab.confirm("Sync", str(tmp_path / "nothing"))
    expect(tab.dialog).to_contain_text("There is no folder")
    tab.confirm("Sync", str(papers))
    expect(panel).to_contain_text("Watching · 1 file")
    tab.wait_until_ready(2)
    panel.get_by_text("1 skipped").click()
    expect(panel.get_by_text("a different document of this name")).to_be_visible()

    tab.documents.filter(has_text="bees.txt").hover()
    tab.button("Remove bees.txt").click()
    tab.confirm("Remove")
    panel.get_by_text("1 left out").click()
    expect(tab.documents).to_have_count(1)
    tab.button("Bring back bees.txt").click()
    tab.wait_until_ready(2)

    papers.rename(tmp_path / "unplugged")
    papers.mkdir()
    expect(panel).to_contain_text("nothing was removed (1 document kept)")
    expect(tab.documents).to_have_count(2)
    tab.button("Remove those documents").click()
    tab.confirm("Remove")
    expect(tab.documents).to_have_count(1)

    tab.button("Actions for the folder <b>papers").click()
    tab.button("Stop syncing").click()
    tab.confirm("Stop syncing")
    expect(panel).to_be_hidden()


def test_a_different_file_under_a_taken_name_is_asked_about(tab):
    def texts():
        collection = parse_qs(urlsplit(tab.page.url).query)["collection"]
        listed = httpx.get(f"{tab.url}/rag/documents", params={"collection": collection}).json()["documents"]
        return {
            each["name"]: httpx.get(f"{tab.url}/rag/documents/{each['id']}/file").content for each in listed
        }

    def drop(*files):
        tab.page.evaluate(DROP, [[name, b64encode(data).decode()] for name, data in files])

    drop(("fees.txt", FEES), ("<b>.txt", b"One."), ("<b>.txt", b"Two."), ("fees.txt", b"Free."))
    expect(tab.dialog).to_contain_text("a different file called “<b>.txt”")
    expect(tab.dialog).to_contain_text("Do the same with the other file")
    tab.confirm("Keep both")
    expect(tab.dialog).to_contain_text("“fees.txt”")
    tab.confirm("Cancel")
    expect(tab.page.get_by_text("fees.txt was not added")).to_be_visible()
    tab.wait_until_ready(3)
    assert texts() == {"fees.txt": FEES, "<b>.txt": b"One.", "<b> (2).txt": b"Two."}

    drop(("fees.txt", b"Free."), ("<b>.txt", b"Three."))
    tab.dialog.get_by_role("checkbox").check()
    tab.confirm("Replace")
    eventually(lambda: texts() == {"fees.txt": b"Free.", "<b>.txt": b"Three.", "<b> (2).txt": b"Two."})
