import threading

from playwright.sync_api import expect

from tests.support.wire import KEY, MODEL, Failure


def test_a_pasted_key_is_used_and_never_shown(tab, wire):
    tab.page.get_by_label("Provider").select_option(label="Groq (free)")
    expect(tab.page.get_by_role("link", name="Get a free key")).to_be_visible()
    tab.send("What is the mooring fee?")
    expect(tab.page.locator(".composer-error")).to_contain_text("GROQ_API_KEY")
    expect(tab.question).to_have_value("What is the mooring fee?")
    expect(tab.turns).to_have_count(0)

    tab.page.get_by_label("Groq API key").fill(KEY)
    tab.button("Save key").click()
    expect(tab.page.get_by_label("Model", exact=True)).to_have_value(MODEL)
    tab.ask("What is the mooring fee?")
    chats = [call for call in wire.calls if call.provider == "groq" and call.body]
    assert chats[-1].headers["authorization"] == f"Bearer {KEY}"

    tab.button("Key").click()
    expect(tab.page.get_by_label("Groq API key")).to_have_value("")
    kept = tab.page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    assert KEY not in tab.page.content() + kept
    tab.button("Forget key").click()
    expect(tab.page.locator(".provider-help")).to_contain_text("Groq needs a key")


def test_ollama_from_failing_to_a_pulled_model(tab, wire, monkeypatch):
    card, privacy = tab.page.locator(".provider-help"), tab.page.locator(".privacy")
    wire.list_failure = Failure(500)
    tab.page.get_by_label("Provider").select_option("ollama")
    expect(card).to_contain_text("Ollama is not ready")

    wire.list_failure, wire.models = None, {}
    rest = threading.Event()
    half = {"status": "pulling a", "digest": "sha256:a", "total": 2_000_000, "completed": 1_000_000}
    monkeypatch.setattr(wire, "pull_steps", [half, rest, {"status": "success"}])
    tab.button("Check again").click()
    card.get_by_role("button", name="Download").click()
    expect(card).to_contain_text("1.0 MB of 2.0 MB")
    wire.models["big:cloud"] = {"remote_host": "https://cloud.invalid"}
    rest.set()
    expect(card).to_be_hidden()
    expect(privacy).to_have_text("stays on this computer")

    tab.page.get_by_label("Model", exact=True).select_option("big:cloud")
    expect(privacy).to_have_text("sent to Ollama's cloud")


def test_a_tab_keeps_its_writer_and_says_so_when_another_turns_on_a_second_opinion(open_tab, wire):
    tab, other = open_tab(), open_tab()
    privacy = tab.page.locator(".provider-picker .privacy")
    expect(privacy).to_have_text("stays on this computer")
    other.ask("What is the mooring fee?")
    other.page.get_by_label("Provider").select_option("openai")
    expect(other.page.locator(".provider-picker .privacy")).to_have_text("sent to OpenAI")
    tab.reload()
    expect(tab.page.get_by_label("Provider")).to_have_value("compatible")

    for always, said in [(True, "sent to Groq for a second opinion"), (False, "stays on this computer")]:
        other.choose("Second opinion")
        other.dialog.get_by_label("Reviewer").select_option("groq" if always else "compatible")
        expect(other.dialog).to_contain_text("The text is sent to Groq" if always else "The text stays")
        other.page.get_by_label("After every answer").set_checked(always)
        other.confirm("Only save")
        expect(privacy).to_contain_text([said])
        expect(privacy).to_have_count(1)

    tab.button("Evaluate").click()
    tab.button("New evaluation").click()
    privacy = tab.page.locator(".configurations .privacy")
    expect(privacy).to_have_text("stays on this computer")
    tab.page.get_by_text("More options").click()
    tab.page.get_by_label("Have a model judge").check()
    tab.page.locator(".judge").get_by_label("Service").select_option("anthropic")
    expect(privacy).to_contain_text("sent to Anthropic for judging")
    tab.page.locator(".configurations").get_by_text("Settings").click()
    tab.page.get_by_label("Embedder").fill("ollama:big:cloud")
    expect(privacy).to_contain_text(["Anthropic", "sent to Ollama's cloud for embedding"])


def test_the_wait_is_remembered_and_goes_with_a_question(tab):
    sent = []
    tab.page.on("request", lambda request: sent.append(request.post_data or ""))
    wait = tab.page.get_by_label("Wait", exact=True)
    expect(wait).to_have_value("balanced")
    wait.select_option("thorough")
    tab.ask("What is the mooring fee?")
    assert any("mooring fee" in body and '"wait":"thorough"' in body for body in sent)
    tab.reload()
    expect(wait).to_have_value("thorough")
    tab.page.get_by_label("Provider").select_option("quotes")
    expect(wait).to_have_count(0)
