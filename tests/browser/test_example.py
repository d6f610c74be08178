"""examples/gradio_chat.py, as its user meets it."""

import re
import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.server import ROOT, clean_environment
from tests.support.waiting import eventually

REPLY = "Membership costs $24 a year [1]."


@pytest.fixture
def url(tmp_path, wire, encoders):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = wire.environment("compatible") | {
        "LLM_PROVIDER": "quotes",
        "PYTHONPATH": str(ROOT),
        "GRADIO_SERVER_PORT": str(port),
        "GRADIO_TEMP_DIR": str(tmp_path / "gradio"),
        "GRADIO_ANALYTICS_ENABLED": "False",
    }
    command, log = [sys.executable, "-u", ROOT / "examples/gradio_chat.py"], tmp_path / "log"
    with log.open("wb") as output:
        environment = clean_environment(tmp_path / "own", variables | {"TMPDIR": str(tmp_path)})
        process = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=output, stderr=output)

    def announced():
        assert process.poll() is None, log.read_text()
        return re.search(r"http://127\S+", log.read_text())

    try:
        yield eventually(announced)[0]
    finally:
        process.kill()
        process.wait()
    assert not (tmp_path / "own").exists(), "an example must leave the user's library alone"


def test_attach_ask_change_the_provider_and_follow_up(browser, url, wire):
    with browser.new_context() as context:
        context.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page = context.new_page()
        page.goto(url)
        box, reply = page.get_by_test_id("textbox"), page.get_by_test_id("bot").last
        with page.expect_response("**/upload?*"):
            page.locator("input[type=file]").set_input_files(ROOT / "examples/sample/tool-library.md")
        expect(page.locator(".thumbnail-item")).to_be_visible()
        box.fill("How much does membership cost?")
        box.press("Enter")
        expect(reply).to_contain_text("[1] tool-library.md")
        expect(reply).to_contain_text("$24")
        assert wire.requests == []

        page.get_by_label("Provider").click()
        page.get_by_role("option", name="compatible").click()
        wire.reply(f"Yes. {REPLY}")
        box.fill("Is that for a year?")
        box.press("Enter")
        expect(reply).to_contain_text(re.compile(r"Yes.*\[1\] tool-library.md", re.S))
        assert "How much does membership cost?" in str(wire.requests[-1]["messages"])

        wire.fail(401)
        box.fill("And for how long may I borrow?")
        box.press("Enter")
        expect(reply).to_contain_text("COMPATIBLE_API_KEY")
        expect(box).to_be_enabled()
