from playwright.sync_api import expect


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
