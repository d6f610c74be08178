"""From a fresh start to a written answer, counting the clicks."""

import socket
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from rag.services import Services
from rag.settings import Settings
from rag.vendors import OLLAMA
from tests.browser.conftest import FEES
from tests.support.browser import Tab
from tests.support.server import page_server
from tests.support.wire import KEY, MODEL, Failure

REQUEST = "Draft a note to my crew about the mooring fee"
WRITTEN = "The mooring fee at Pebble Harbour is $5 a night"
COUNT_CLICKS = "window.clicks = 0; addEventListener('pointerdown', () => window.clicks++, true)"


@pytest.fixture
def start(context, wire, encoders, tmp_path):
    """Sends the request with nothing chosen and no key. Every provider's address is the scripted one."""
    with ExitStack() as stack:

        def start(**changed):
            settings = Settings(data_dir=tmp_path, **wire.settings() | changed)
            services = stack.enter_context(Services(settings, encoders))
            tab = Tab(context, stack.enter_context(page_server(services)))
            stack.callback(tab.page.close)
            stack.callback(lambda: tab.faults and pytest.fail(str(tab.faults)))
            tab.drop({"fees.txt": FEES})
            tab.wait_until_ready(1)
            wire.reply(f"{WRITTEN} [1].")
            tab.page.evaluate(COUNT_CLICKS)
            tab.ask(REQUEST)
            return tab

        yield start


def option(tab, name):
    return tab.turns.last.get_by_role("group", name=name)


def clicks_until_written(tab):
    expect(tab.turns.last.locator(".tally")).to_have_text("1 of 1 statement confirmed")
    expect(tab.answer).to_contain_text(WRITTEN)
    expect(tab.turns.locator(".question")).to_have_text([REQUEST])
    expect(tab.page.locator(".offer")).to_have_count(0)
    return tab.page.evaluate("window.clicks")


def test_ollama_with_a_model_writes_at_once(start):
    assert clicks_until_written(start()) == 0


def test_ollama_without_a_model_shows_the_size_and_the_progress(start, wire, monkeypatch):
    wire.models, rest = {}, threading.Event()
    tab = start()
    expect(tab.answer).to_contain_text("This needs writing")
    expect(tab.turns.last.locator(".nearest")).to_contain_text("Visiting boats may stay for ten nights")
    ollama = option(tab, "Ollama")
    expect(ollama.locator(".privacy")).to_have_text("The text stays on this computer")

    monkeypatch.setattr(wire, "pull_steps", [{"error": "no space left on device"}])
    ollama.get_by_role("button", name="Download 2.5 GB").click()
    expect(ollama.get_by_role("alert")).to_contain_text("no space left")
    tab.page.evaluate("window.clicks = 0")

    half = {"status": "pulling a", "digest": "sha256:a", "total": 2_000_000, "completed": 1_000_000}
    monkeypatch.setattr(wire, "pull_steps", [half, rest, {"status": "success"}])
    ollama.get_by_role("button", name="Download 2.5 GB").click()
    expect(ollama).to_contain_text("1.0 MB of 2.0 MB")
    expect(ollama.get_by_role("progressbar")).to_have_attribute("value", "0.5")
    rest.set()
    assert clicks_until_written(tab) == 1
    assert wire.requests[-1]["model"] == OLLAMA.preferred[0]


def test_a_groq_key_is_tried_before_any_text_is_sent(start, wire):
    wire.models = {}
    tab = start()
    groq = option(tab, "Groq")
    expect(groq.locator(".privacy")).to_have_text("The text is sent to Groq")
    assert not [call for call in wire.calls if call.provider == "groq"]

    wire.models, wire.list_failure = {MODEL: {}}, Failure(401)
    groq.get_by_label("Key for Groq").fill("mistyped")
    groq.get_by_role("button").click()
    expect(groq.get_by_role("alert")).to_contain_text("key")
    expect(tab.page.get_by_label("Provider")).to_have_value("quotes")
    assert not wire.requests
    tab.page.evaluate("window.clicks = 0")

    wire.list_failure = None
    groq.get_by_label("Key for Groq").click()
    groq.get_by_label("Key for Groq").fill(KEY)
    groq.get_by_role("button").click()
    assert clicks_until_written(tab) == 2
    assert [call for call in wire.calls if call.body][-1].headers["authorization"] == f"Bearer {KEY}"
    expect(tab.page.locator(".provider-picker .privacy")).to_have_text("sent to Groq")


def test_a_key_in_the_environment_is_offered_and_not_used_unasked(start, wire):
    wire.models = {}
    tab = start(groq_api_key=KEY)
    expect(option(tab, "Groq").locator(".privacy")).to_have_text("The text is sent to Groq")
    assert not [call for call in wire.calls if call.provider == "groq"]
    wire.models = {MODEL: {}}
    tab.button("Write it with Groq").click()
    assert clicks_until_written(tab) == 1


def test_ollama_that_gets_a_model_meanwhile(start, wire):
    wire.models = {}
    tab = start()
    expect(option(tab, "Ollama")).to_contain_text("It needs a model first")
    wire.models = {MODEL: {}}
    tab.page.evaluate("dispatchEvent(new Event('focus'))")
    tab.button(f"Write it with {MODEL}").click()
    assert clicks_until_written(tab) == 1


def test_with_neither_it_says_how_to_get_one(start):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        tab = start(ollama_base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        tab.reload()  # the offer belongs to the stored answer
        expect(option(tab, "Ollama").get_by_role("link", name="Install Ollama")).to_be_visible()
        expect(option(tab, "Groq").get_by_role("link", name="Get a key")).to_be_visible()
