"""Real Chromium on the page. A tab records console errors and requests to other hosts as faults."""

import base64
import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "chrome")
PATIENCE = int(
    os.environ.get("FOOTNOTE_PATIENCE", 30_000)
)  # milliseconds; only a failing test waits this long

DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, data] of files) {
        dataTransfer.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
    }
    for (const type of ["dragenter", "dragover", "drop"]) {
        const event = new DragEvent(type, {dataTransfer, bubbles: true, cancelable: true});
        document.querySelector("#chat").dispatchEvent(event);
    }
}"""


@contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, PROGRAMS)), None)
    if program is None:
        give_up = pytest.fail if os.environ.get("FOOTNOTE_REQUIRE_ALL") == "1" else pytest.skip
        give_up(f"Chromium is not installed: none of {', '.join(PROGRAMS)} is on PATH.")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


class Tab:
    def __init__(self, context, url, page=None, **query):
        self.url = url
        self.faults = []
        self.page = page = page or context.new_page()
        page.bring_to_front()  # a tab behind another is drawn seldom, and each click waits for that
        page.set_default_timeout(PATIENCE)
        self._size = page.viewport_size
        self._listeners = {
            "console": lambda message: message.type == "error" and self.faults.append(message.text),
            "pageerror": lambda error: self.faults.append(str(error)),
            "request": self._check_host,
        }
        for event, listener in self._listeners.items():
            page.on(event, listener)
        self.question = page.get_by_role("textbox", name="Question", exact=True)
        self.turns = page.locator(".turn")
        self.answer = page.locator(".turn:last-child > .answer")
        self.documents = page.locator(".document")
        self.conversations = page.locator(".conversations .item")
        self.source = page.get_by_role("complementary", name="Source")
        self.dialog = page.get_by_role("dialog")
        page.goto(f"{url}/?{urlencode(query)}")
        self.wait_until_loaded()

    def _check_host(self, request):
        if not request.url.startswith((f"{self.url}/", f"blob:{self.url}/", "data:")):
            self.faults.append(f"Request to another host: {request.url}")

    def leave(self):
        """Makes the page as good as new. It stays on the site, to keep its process and compiled scripts."""
        for event, listener in self._listeners.items():
            self.page.remove_listener(event, listener)
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.goto(f"{self.url}/ui/icons/chevron.svg")
        self.page.evaluate("localStorage.clear(); sessionStorage.clear()")
        self.page.set_viewport_size(self._size)
        self.page.emulate_media(color_scheme="light")

    def wait_until_loaded(self):
        expect(self.page.get_by_label("Provider")).to_be_attached()  # only the chat shows it
        expect(self.page.locator(".documents .rows li").first).to_be_attached()

    def reload(self):
        self.page.reload()
        self.wait_until_loaded()

    def button(self, name):
        self.page.bring_to_front()
        return self.page.get_by_role("button", name=name, exact=True)

    def drop(self, files):
        """`files` maps names to bytes."""
        self.page.evaluate(DROP, [[name, base64.b64encode(data).decode()] for name, data in files.items()])

    def wait_until_ready(self, count):
        expect(self.page.locator(".document[data-status=ready]")).to_have_count(count)

    def send(self, question):
        self.page.bring_to_front()
        self.question.fill(question)
        self.question.press("Enter")

    def ask(self, question):
        self.send(question)
        expect(self.turns.last.locator(".question")).to_have_text(question)
        self.wait_for_answer()

    def wait_for_answer(self):
        expect(self.turns.last.get_by_role("button", name="Regenerate answer")).to_be_visible()
        expect(self.button("Send")).to_be_visible()

    def choose(self, item):
        """From the last answer's menu."""
        self.button("More").last.click()
        self.page.locator(".answer-menu:popover-open").get_by_role("button", name=item).click()

    def export(self, form):
        self.button("Export").click()
        with self.page.expect_download() as download:
            self.page.locator(":popover-open").get_by_text(form, exact=True).click()
        return download.value

    def confirm(self, button, text=None):
        if text is not None:
            self.dialog.get_by_role("textbox").fill(text)
        self.dialog.get_by_role("button", name=button).click()
