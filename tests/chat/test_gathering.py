"""What a model is given, and what the answer says was read."""

import pytest

from rag.grounding.declining import DeclineFilter
from rag.settings import Settings
from rag.text.language import CANNOT_ANSWER
from rag.text.tokens import count_tokens
from rag.tools.figures import for_period
from rag.types import LOCAL_USER
from tests.support.asking import ask, events_of
from tests.support.office import FILES, contract, filler, report
from tests.support.pdfs import make_pdf
from tests.support.texts import LEASE

LAWS = ["Norway", "Austria", "Chile", "Kenya", "Ontario", "Texas", "Japan"]


@pytest.fixture
def settings(tmp_path, wire):
    hosted = wire.settings("openai") | wire.settings("anthropic")
    return Settings(data_dir=tmp_path / "data", **hosted | wire.settings("ollama"))


def sent(wire):
    return wire.requests[-1]["messages"][-1]["content"]


async def test_a_document_that_fits_is_read_whole_and_not_found_says_so(services, add, wire, tmp_path):
    pages = [f"# Part {n}\nThe caretaker of house {n} sweeps its yard on day {n}." for n in range(1, 13)]
    add("houses.pdf", make_pdf(tmp_path / "houses.pdf", pages).read_bytes())
    wire.default = "NOT_FOUND"
    done = await ask(services, "What does the caretaker earn?")
    assert all(f"house {n} " in sent(wire) for n in range(1, 13))
    assert (done.outcome, done.answer) == ("not_found", CANNOT_ANSWER)
    assert done.coverage == "Read all 12 pages of houses.pdf."


async def test_a_look_up_stays_small_and_a_broad_request_gets_everything(services, add, wire):
    add("lease.md", LEASE + filler(40))
    done = await ask(services, "What is the monthly rent?", provider="openai")
    assert "2,400" in sent(wire) and count_tokens(sent(wire)) < 2500 and done.coverage.startswith("Searched")
    assert "never total" in sent(wire) and len(wire.requests) == 1
    done = await ask(
        services, "Draft a welcome letter that explains the caretaker's duties", provider="openai"
    )
    assert sent(wire).count("Routine ") >= 40 and done.coverage == "Read all of lease.md."


async def test_each_document_gets_its_share_of_a_small_prompt(services, add, wire):
    for n, law in enumerate(LAWS):
        add(f"{n}.md", contract(f"Supplier{n} Ltd", "timber", law, padding=6))
    done = await ask(services, "Which of the contracts are governed by a law outside Europe?", route="search")
    assert all(f"laws of {law}" in sent(wire) for law in LAWS) and "was given" not in (done.notice or "")
    assert "Supplier: Supplier3 Ltd" in sent(wire)
    done = await ask(services, "Which of the contracts renew by themselves?", route="search", wait="quick")
    read = sent(wire).count("<document>")
    assert read < len(LAWS) and f"was given {read} of the 7 documents" in done.notice


async def test_a_ratio_gets_its_statements_and_a_statement_comes_whole(services, add, wire):
    add("osprey.md", report("Osprey Foods Corporation", "OSPF", 2024, 1200, padding=30))
    await ask(services, "What is the inventory turnover?")
    assert "Cost of sales | 7,200" in sent(wire) and "Inventories | 522" in sent(wire)
    done = await ask(services, "Show me the P&L", route="search")
    assert "Net sales | 12,000" in sent(wire) and "Net income | 933" in sent(wire)
    assert "Read all of the income statement of osprey.md." in done.coverage


async def test_a_clause_a_figure_and_a_list_come_whole(services, add, wire):
    items = "\n\n".join(
        f"({c}) " + f"Item {c} is stored at the depot until it is collected. " * 5 for c in "abcdefgh"
    )
    caption = "## Results\n\nFigure 2: Rainfall by month.\n\n"
    add(
        "terms.md",
        f"{filler(15)}## Ending\n\n7.2 The Seller may end this at once for:\n\n"
        f"{items}\n\n7.3 Other.\n\n{filler(15)}{caption}",
    )
    for question in ("What applies under 7.2?", "For what may the Seller end this at once?"):
        await ask(services, question, route="search")
        assert all(f"({c}) Item {c}" in sent(wire) for c in "abcdefgh")
    await ask(services, "What does fig. 2 show?", route="search")
    assert "Rainfall by month" in sent(wire)


async def test_a_mail_brings_its_thread(services, add, wire):
    add(
        "routines.md",
        filler(30) + "".join(f"## Picnic {n}\n\nNo picnic is held on staff day {n}.\n\n" for n in range(9)),
    )
    for name in ("m1.eml", "m2.eml"):
        add(name, FILES[name])
    await ask(services, "Where will the summer picnic be held?")
    assert "the lake instead" in sent(wire)


async def test_a_follow_up_repeats_the_start_of_the_prompt(services, add, wire):
    add("lease.md", LEASE + filler(40))
    first = await ask(services, "What is the monthly rent?")
    documents = sent(wire).rpartition("</source>")[0]
    await ask(services, "When is it due?", conversation_id=first.conversation_id)
    assert sent(wire).startswith(documents[: len(documents) * 2 // 3])


async def test_only_whole_documents_are_marked_for_a_providers_cache(services, add, wire):
    add("lease.md", LEASE + filler(40))
    await ask(services, "What is the monthly rent?", provider="anthropic")
    assert "cache_control" not in str(wire.requests[-1])
    await ask(services, "Draft a welcome letter that explains the caretaker's duties", provider="anthropic")
    assert "cache_control" in sent(wire)[0] and "Draft a" not in sent(wire)[0]["text"]


async def test_the_model_is_asked_unless_plainly_nothing_bears_on_the_question(services, add, wire):
    add("lease.md", LEASE + "\n## Security\n\nThe tenant lodges 7,200 euros, which is repaid on leaving.\n")
    assert (await ask(services, "Who won the Battle of Lepanto?")).outcome == "not_found"
    assert wire.requests == []
    await ask(services, "How large is the deposit?")
    assert "7,200" in sent(wire)


async def test_a_sentence_is_cited_among_many_sources(services, add, wire):
    add("lease.md", filler(40) + LEASE)
    wire.default = "The monthly rent is 2,400 euros. The monthly rent is 9,100 euros [2]."
    events = await events_of(services, "Draft a welcome letter for the tenant", provider="openai")
    given, done = next(each.sources for each in events if each.name == "sources"), events[-1]
    right, wrong = done.sentences
    assert len(given) > 20 and (right.verdict, wrong.verdict) == ("supported", "contradicted")
    assert right.evidence[0].text == "The monthly rent is 2,400 euros."
    assert ["2,400" in each.text for each in done.sources if each.n in right.citations] == [True]
    assert wrong.citations == [2, *right.citations]


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("NOT_FOUND", CANNOT_ANSWER),
        ("**NOT\\_FOUND**.", CANNOT_ANSWER),
        (
            "Rent is due [1]. Deposit: NOT FOUND\nNo more.",
            f"Rent is due [1]. Deposit: {CANNOT_ANSWER}\nNo more.",
        ),
        ("NOTICE was *not* found in NO", "NOTICE was *not* found in NO"),
    ],
)
def test_the_fixed_word_is_replaced_however_it_is_streamed(reply, shown, size):
    declining = DeclineFilter("What is the rent?", "")
    parts = [declining.feed(reply[at : at + size]) for at in range(0, len(reply), size)]
    assert "".join(parts) + declining.finish() == shown


async def test_a_refusal_is_in_the_questions_language_and_a_documents_own_word_stays(services, add, wire):
    add("api.md", "# Errors\n\nA missing user gives the error code NOT_FOUND.")
    wire.reply("A missing user gives the error code NOT_FOUND [1].")
    done = await ask(services, "Which error code does a missing user give?")
    assert done.outcome == "answered" and "NOT_FOUND" in done.answer
    wire.reply("NOT_FOUND\n")
    assert (await ask(services, "Which error code does a locked user give?")).outcome == "not_found"
    declining = DeclineFilter("Wie hoch ist die Miete?", "")
    assert (declining.feed("NOT_FOUND") + declining.finish()).startswith("Ich kann")


async def test_forgetting_reaches_a_document_that_was_given_but_not_found(services, add, wire):
    add("lease.md", LEASE + filler(30))
    note = add("note.md", "Zebras graze at Okapi Falls.")
    done = await ask(services, "Draft a letter on the caretaker's gutters and hinges", provider="openai")
    assert "Okapi" in sent(wire) and not any("note.md" in each.place for each in done.trace.ranks)
    services.forgetting.remove_document(LOCAL_USER, note.id, True)
    assert "Okapi" not in str(services.conversations.messages(LOCAL_USER, done.conversation_id))


async def test_a_copy_is_named_and_a_file_that_failed_is_said_to_have(services, add, wire):
    add("a.md", LEASE), add("b.md", LEASE), add("broken.pdf", b"%PDF-1.7 cut")
    await ask(services, "Is the rent in a.md that of b.md?", route="search")
    assert "b.md is a copy of a.md" in sent(wire)
    assert "broken.pdf could not be read" in (await ask(services, "What is the rent in broken.pdf?")).answer


async def test_the_statement_is_of_the_quarter_and_company_that_are_asked_about(services, add):
    reports = {"a": ("General Mill", "Q1"), "b": ("General Mill", "Q2"), "c": ("General Motor", "Q2")}
    for n, (name, (company, quarter)) in enumerate(reports.items()):
        added = add(f"{name}.md", report(f"{company} Inc.", name.upper() * 3, 2024, 1000 + n))
        services.library.correct(LOCAL_USER, added.id, {"period": f"{quarter} 2024"})
    context = services.tools.context(LOCAL_USER, None)

    def chosen(question):
        return sorted(each.name[0] for each in for_period(context, context.scope, question))

    assert chosen("net income in the first quarter of 2024") == ["a", "c"]
    assert chosen("Q1 vs Q2") == ["a", "b", "c"] and chosen("net income") == ["b", "c"]


async def test_a_model_without_tools_is_given_the_computed_figure(services, add, wire):
    add("osprey.md", report("Osprey Foods Corporation", "OSPF", 2024, 1200, padding=30))

    def reply(request):
        source = request["messages"][-1]["content"].split("<source>")[1]
        return f"The operating margin in 2024 was 10.06% {source.split()[0]}."

    wire.default = reply
    done = await ask(services, "What was the operating margin in 2024?")
    assert done.sentences[0].verdict == "supported" and any(each.calculation for each in done.sources)
