"""Two people, through nginx and under a sub-path."""

from urllib.parse import parse_qs, urlsplit

import httpx
from playwright.sync_api import expect

from tests.browser.test_accessibility import violations
from tests.support.browser import Tab
from tests.support.nginx import nginx_in_front_of
from tests.support.server import page_server
from tests.support.teams import PASSWORD, bearer, hash_cheaply

FEES = b"The mooring fee at Pebble Harbour is $5 a night."
UPLOAD = """() => {
    const body = new FormData();
    body.append("files", new File(["Ben's diary."], "diary.txt"));
    fetch("rag/documents", {method: "POST", body});
}"""


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Password", exact=True).fill(password)
    page.get_by_role("button", name="Sign in").click()


def test_two_people_share_a_collection_behind_a_proxy(browser, services, settings):
    hash_cheaply(services)
    # Chromium at times never closes this context, so it is emptied and left to end with the browser.
    context = browser.new_context(reduced_motion="reduce")
    with page_server(services) as direct, nginx_in_front_of(direct) as url:
        for name in ("ada", "ben"):
            holder, account = (
                bearer((settings.data_dir / "pass").read_text()),
                {"name": name, "password": PASSWORD},
            )
            httpx.post(f"{direct}/rag/users", json=account, headers=holder).raise_for_status()
        door = context.new_page()
        door.goto(url)
        sign_in(door, "ada", "a wrong one")
        expect(door.get_by_role("alert")).to_have_text("The name or the password is wrong.")
        assert violations(door, "dark", 390) == []
        sign_in(door, "ada")
        door.wait_for_url(f"{url}/*")
        door.close()
        (cookie,) = context.cookies()
        assert (cookie["path"], cookie["httpOnly"], cookie["sameSite"]) == ("/footnote", True, "Lax")

        tab = Tab(context, url)
        tab.drop({"fees.txt": FEES})
        tab.wait_until_ready(1)
        tab.ask("What is the mooring fee?")
        expect(tab.page.locator(".privacy")).to_have_text("stays on the server")
        tab.button("Collection actions").click()
        tab.button("Share collection").click()
        with tab.page.expect_response("**/component_server/"):
            tab.dialog.get_by_label("ben").select_option("read")
        wide = tab.page.viewport_size
        tab.page.set_viewport_size({"width": 390, "height": 800})
        tab.confirm("Done")
        tab.page.set_viewport_size(wide)
        assert tab.faults == []

        behind = Tab(context, url, conversation=parse_qs(urlsplit(tab.page.url).query)["conversation"][0])
        expect(behind.answer).to_contain_text("$5")
        behind.question.fill("Ada's unsent question")
        tab.button("Sign out").click()
        expect(behind.button("Sign in")).to_be_visible()
        assert (behind.page.url, behind.page.evaluate("sessionStorage.length")) == (f"{url}/", 0)
        sign_in(tab.page, "ben")
        tab.wait_until_loaded()
        expect(tab.conversations).to_have_count(0)
        tab.page.get_by_label("Collection", exact=True).select_option("ada/My documents")
        expect(tab.page.get_by_text("Shared with you for reading.")).to_be_visible()
        expect(tab.button("Add files")).to_be_hidden()
        tab.wait_until_ready(1)
        tab.ask("What is the mooring fee?")
        expect(tab.answer).to_contain_text("$5")

        tab.button("ben").click()
        tab.confirm("Make a token", "A script")
        signed = bearer(tab.dialog.get_by_label("Copy it now").input_value())
        assert httpx.get(f"{url}/rag/me", headers=signed).json()["name"] == "ben"
        tab.button("Revoke A script").click()
        expect(tab.dialog.get_by_role("listitem")).to_have_count(0)
        assert httpx.get(f"{url}/rag/me", headers=signed).status_code == 401
        tab.confirm("Done")

        # A session that ends elsewhere leads to the form, and from there back to the conversation.
        tab.question.fill("Ben's unsent question")
        tab.page.get_by_label("Include fees.txt").uncheck()
        context.request.post(f"{url}/sign-out")
        tab.page.evaluate("dispatchEvent(new Event('focus'))")
        expect(tab.button("Sign in")).to_be_visible()
        sign_in(tab.page, "ben")
        expect(tab.answer).to_contain_text("$5")
        expect(tab.question).to_have_value("Ben's unsent question")

        # Ada's cookie takes the place of his, and no tab is told. His must not upload as her.
        context.request.post(f"{url}/sign-in", form={"name": "ada", "password": PASSWORD}, max_redirects=0)
        tab.page.evaluate(UPLOAD)
        expect(tab.button("ada")).to_be_visible()
        expect(tab.page.get_by_label("Include fees.txt")).to_be_checked()
        expect(tab.question).to_have_value("")
        expect(tab.documents).to_have_count(1)
        assert "conversation" not in tab.page.url

        tab.button("Evaluate").click()
        tab.button("Decisions").click()
        tab.button("ada").click()
        tab.dialog.get_by_text("Change your password").click()
        tab.dialog.get_by_label("Current password").fill(PASSWORD)
        tab.dialog.get_by_label("New password", exact=True).fill("a brand new one")
        tab.dialog.get_by_label("New password again").fill("a brand new eno")
        tab.confirm("Change it")
        expect(tab.dialog.get_by_role("alert")).to_contain_text("differ")
        tab.dialog.get_by_label("New password again").fill("a brand new one")
        tab.confirm("Change it")
        expect(tab.page.get_by_text("Your password has been changed.")).to_be_visible()
        sign_in(tab.page, "ada", "a brand new one")
        expect(tab.button("Decisions")).to_have_attribute("aria-current", "page")
        assert tab.page.url.startswith(f"{url}/?")
        for page in context.pages:
            page.wait_for_load_state()
            page.goto("about:blank")
