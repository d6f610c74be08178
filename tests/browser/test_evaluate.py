import json
import threading

from playwright.sync_api import expect

from tests.support.waiting import eventually

FEE = "The mooring fee is $5 a night [1]."
QUESTIONS = "question,answer\nWhat is the mooring fee?,$5\nHow long may visiting boats stay?,ten nights\n"


def upload(tab, name, text):
    with tab.page.expect_file_chooser() as chooser:
        tab.page.get_by_role("button", name="From a file").click()
    chooser.value.set_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def test_run_compare_promote_and_roll_back(tab, wire, monkeypatch):
    def half_wrong(request):
        asked = request["messages"][-1]["content"]
        return "Boats may stay for 40 weeks [1]." if "How long" in asked else FEE

    monkeypatch.setattr(wire, "default", half_wrong)
    page, view = tab.page, tab.page.get_by_role("region", name="Evaluate")
    tab.button("Evaluate").click()
    tab.button("New evaluation").click()
    upload(tab, "bad.jsonl", '{"question": "Why?", "answers": ["So"]}\n{oops')
    expect(view.get_by_role("alert")).to_contain_text("line 2", ignore_case=True)
    upload(tab, "harbour.csv", QUESTIONS)
    expect(view.locator(".cases")).to_contain_text("2 questions")
    tab.button("Add another to compare").click()
    second = view.locator(".configurations > li").last
    expect(second.get_by_label("Service")).to_have_value("quotes")
    second.get_by_text("Settings").click()
    second.get_by_label("Way of searching").select_option("hybrid")
    tab.button("Start").click()
    runs = view.locator(".runs > li[data-status=done]", has_text="harbour.csv")
    expect(runs).to_have_count(2)

    runs.get_by_role("button", name="wire-model").click()
    expect(view.locator(".headline")).to_contain_text("50%")
    expect(view.get_by_text("ROUGE-L", exact=True)).to_be_hidden()
    view.get_by_text("All figures", exact=True).click()
    expect(view.get_by_text("ROUGE-L", exact=True)).to_be_visible()
    tab.reload()
    expect(view.locator(".headline")).to_contain_text("50%")
    miss = view.locator(".result")
    expect(miss).to_contain_text(["How long may visiting boats stay?"])
    miss.click()
    expect(tab.source.locator(".diagnosis")).to_contain_text("Generation")
    expect(tab.source.locator(".answer")).to_contain_text("40 weeks")
    expect(tab.source.locator(".prompt pre").last).to_contain_text("Pebble Harbour")

    tab.button("Runs").click()
    for place in range(2):
        runs.nth(place).get_by_role("checkbox").check()
    tab.button("Compare").click()
    page.go_back()
    expect(runs).to_have_count(2)
    page.go_forward()
    expect(view.locator(".plots svg").first).to_contain_text("quotes")
    expect(view.locator(".better .result")).to_contain_text(["How long may visiting boats stay?"])
    expect(view.locator(".worse")).to_have_count(0)
    size = page.viewport_size
    page.set_viewport_size({"width": 375, "height": 700})
    eventually(lambda: view.locator(".compared").first.evaluate("e => e.scrollWidth <= e.clientWidth"))
    page.set_viewport_size(size)
    with page.expect_download() as download:
        tab.button("Export as JSON").click()
    assert len(json.loads(download.value.path().read_text(encoding="utf-8"))["runs"]) == 2

    view.locator("th", has_text="quotes").get_by_role("button", name="Make default").click()
    tab.confirm("Approve", "It is <b>right</b>")
    expect(view.locator(".decisions > li").first).to_contain_text("It is <b>right</b>")
    expect(page.get_by_label("Provider")).to_have_value("quotes")
    expect(page.locator(".mode")).to_have_text("Hybrid")
    tab.button("Roll back").click()
    tab.confirm("Roll back", "Too dry")
    expect(view.locator(".decisions > li").first).to_contain_text("Rolled back")
    expect(page.get_by_label("Provider")).to_have_value("compatible")
    expect(page.locator(".mode")).to_have_text("")


def test_marked_answers_become_a_saved_evaluation_that_stops_and_resumes(tab, wire):
    view = tab.page.get_by_role("region", name="Evaluate")
    wire.reply(FEE)
    tab.ask("What is the mooring fee?")
    tab.choose("Mark as right")
    expect(tab.turns.locator(".tally")).to_contain_text("Marked as right")
    wire.reply("Boats may stay for 40 weeks [1].")
    tab.ask("How long may visiting boats stay?")
    tab.choose("Correct this answer")
    tab.confirm("Save", "ten nights")
    expect(tab.turns.last.locator(".correction")).to_contain_text("ten nights")
    tab.button("More").first.click()
    tab.button("Edit the expected answer").click()
    tab.confirm("Save", "$5")
    expect(tab.turns.first.locator(".expected")).to_contain_text("$5")

    tab.button("Evaluate").click()
    tab.button("Prices").click()
    tab.button("Add a price").click()
    price = view.locator(".prices li").last
    price.get_by_label("Service").select_option("compatible")
    for label, value in [("Model name", "wire-model"), ("Tokens in", "1000"), ("Tokens out", "2000")]:
        price.get_by_label(label).fill(value)
    tab.button("Save prices").click()
    expect(tab.page.locator(".toasts")).to_have_text("Prices saved")

    tab.button("New evaluation").click()
    tab.page.get_by_role("button", name="From the chat").click()
    expect(view.locator(".cases")).to_contain_text("2 questions")
    view.get_by_label("Ask afresh").check()
    view.get_by_text("More options").click()
    view.get_by_label("Save it").check()
    view.get_by_label("webhook").fill(f"{wire.url}/hook/secret")
    wire.reply([threading.Event()])
    tab.button("Start").click()
    while len(wire.requests) < 3:
        expect(view.get_by_role("alert")).to_have_count(0)
        tab.page.wait_for_timeout(50)
    tab.button("Stop").click()
    expect(view).to_contain_text("Interrupted after 0 of 2")
    tab.button("Resume").click()
    expect(view.locator(".headline")).to_contain_text("$")
    tab.button("Reject").click()
    tab.confirm("Reject", "Wrong twice")
    expect(view.locator(".decisions > li").first).to_contain_text("Rejected")

    tab.button("Saved").click()
    expect(view.locator(".saved")).to_contain_text("posts to 127.0.0.1")
    expect(view.locator(".saved")).not_to_contain_text("secret")
    expect(view.locator(".saved")).to_contain_text("The text stays on this computer")
    tab.button("Delete").click()
    tab.confirm("Delete")
    expect(view.locator(".saved")).to_contain_text("None yet")


def test_drafted_questions_are_called_model_labelled_and_can_be_left_out(tab, wire):
    view = tab.page.get_by_role("region", name="Evaluate")
    tab.button("Evaluate").click()
    tab.button("New evaluation").click()
    tab.page.get_by_role("button", name="Drafted").click()
    expect(view.locator(".drafter")).to_contain_text("stays on this computer")
    view.get_by_label("How many").fill("1")
    wire.reply("Question: What", ending="hang")
    wire.disconnected.clear()
    asked = len(wire.requests)
    tab.button("Draft questions").click()
    expect(view.locator(".drafting")).to_contain_text("Question 1 of 1")
    eventually(lambda: len(wire.requests) > asked)
    tab.button("Stop drafting").click()
    expect(view.get_by_role("alert")).to_contain_text("It was stopped.")
    assert wire.disconnected.wait(30)

    wire.reply("Question: What is the mooring fee at Pebble Harbour?\nAnswer: $5 a night")
    tab.button("Draft questions").click()
    view.get_by_text("1 question, model-labelled").click()
    expect(tab.button("Start")).to_be_enabled()
    tab.button("Leave this question out").click()
    expect(view.locator(".cases")).to_be_hidden()
    expect(tab.button("Start")).to_be_disabled()
