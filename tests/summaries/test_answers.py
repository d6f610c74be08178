from contextlib import aclosing

import pytest

from rag import events
from rag.chat.suggestions import suggest_questions
from rag.text.tokens import count_tokens
from rag.types import LOCAL_USER, Question
from rag.vendors import SMALL
from tests.support.asking import ask, events_of
from tests.support.files import zipped
from tests.support.pdfs import make_pdf
from tests.support.waiting import eventually
from tests.support.wire import Failure, Reply

TOWNS = [a + b for a in ["Ash", "Bram", "Cold", "Dun", "Elm", "Fen", "Glen", "Hart", "Ive", "Kirk"] for b in
         ["ford", "wick", "by", "mere", "stead", "holt"]]  # fmt: skip
CHAPTERS = {0: "Chapter 1 Uplands", 20: "Chapter 2 Marshes", 40: "Chapter 3 Coast"}
LEASE = """# Lease

## Rent

The tenant pays a rent of $900 on the first day of each month. Late rent bears interest at four percent.

## Termination

Either party may end the lease on three months' written notice. The keys are returned on the last day.

## Pets

One cat may be kept in the flat, but no dog.
"""
TERMS = "1. The supplier delivers timber every Monday.\n\n2. The buyer pays within ten days of delivery."


def page(place, town):
    heading = f"# {CHAPTERS[place]}\n" if place in CHAPTERS else ""
    return (
        f"{heading}The council of {town} repaired {place + 11} bridges during the year. "
        f"Floods closed the market of {town} for a week, and traders moved to the school. "
        f"Volunteers from {town} planted willows along the bank to hold the soil. "
        f"The mayor of {town} expects the work on the harbour wall to end next summer. "
        f"A survey of {town} counted more herons than in any earlier season."
    )


@pytest.fixture(scope="module", autouse=True)
def library(add, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pdfs")
    add("county.pdf", make_pdf(folder / "a.pdf", [page(*each) for each in enumerate(TOWNS)]).read_bytes())
    gappy = ["The roof was mended in May.", "", "The cellar is still damp."]
    add("survey.pdf", make_pdf(folder / "b.pdf", gappy).read_bytes(), "home")
    add("broken.pdf", b"%PDF-1.4 and nothing more", "home")
    add("*terms*.txt", TERMS, "home")
    add("flat.md", LEASE, "home")


def cited_pages(done):
    pages = {source.n: source.pages[0] for source in done.sources}
    return [pages[n] for sentence in done.sentences for n in sentence.citations]


def assert_whole(services, done):
    pages = cited_pages(done)
    assert min(pages) <= 6 and max(pages) >= 55 and any(21 <= page <= 40 for page in pages)
    assert (done.route, done.outcome, done.coverage) == ("summary", "answered", "Read all 60 pages.")
    real = {each.id: each.text for each in services.library.passages(LOCAL_USER, done.sources[0].document_id)}
    assert all(real[source.id] == source.text for source in done.sources)
    for each in done.sentences:
        assert each.verdict == "supported" and all(
            each.text in real[s.id] for s in done.sources if s.n in each.citations
        )
        assert done.answer[each.start : each.end] == f"{each.text} [{each.citations[0]}]"


async def test_quotes_cover_the_start_the_middle_and_the_end_in_order(services):
    done = await ask(services, "What is this about?")
    assert_whole(services, done)
    assert cited_pages(done) == sorted(cited_pages(done))
    assert "Chapter 2 Marshes" in done.answer and "No language model" in done.notice


async def test_a_model_is_given_every_page_and_citations_survive_without_marks(services, wire, model):
    stream = await events_of(services, "Summarise county.pdf", **model)
    assert_whole(services, stream[-1])
    assert stream[-1].notice is None
    prompts = ["".join(message["content"] for message in each["messages"]) for each in wire.requests]
    assert all(any(f"A survey of {town} counted" in prompt for prompt in prompts) for town in TOWNS)
    assert max(map(count_tokens, prompts)) <= SMALL.prompt_tokens
    assert any("county.pdf, pages" in each.message for each in stream if isinstance(each, events.Status))
    first = next(each for each in stream if isinstance(each, events.Sources))
    assert all(source in first.sources for source in stream[-1].sources if source.n <= len(first.sources))

    again = await ask(services, "Give me an overview", **model)
    assert (again.answer, len(wire.requests)) == (stream[-1].answer, len(prompts))


async def test_a_model_with_a_large_window_streams_only_its_own_summary(services, wire):
    stream = await events_of(services, "Summarise", provider="openai")
    assert_whole(services, stream[-1])
    assert "".join(each.text for each in stream if isinstance(each, events.Token)) == stream[-1].answer
    wire.fail(401)
    failed = await ask(services, "Summarise pages 2-3", provider="openai")
    assert (failed.error.type, failed.partial.answer, failed.partial.coverage) == ("auth", "", None)


async def test_in_another_language_the_models_marks_lead_to_the_passages(services, wire, model):
    wire.reply("Der Rat hat die Brücken in diesem Jahr repariert [2].")
    done = await ask(services, "Fasse die Seiten 4 bis 5 zusammen", **model)
    assert "Write in German" in wire.requests[0]["messages"][-1]["content"]
    assert cited_pages(done) == [5] and done.sentences[0].verdict == "unchecked"


async def test_notes_are_reduced_to_the_length_that_was_asked_for(services, wire, model):
    done = await ask(services, "Summarise the document in three sentences", **model)
    assert_whole(services, done)
    assert len(done.sentences) == 3 and "[1] Note" in wire.requests[-1]["messages"][-1]["content"]


async def test_a_stopped_summary_keeps_its_quotes_and_resumes(services, wire, model):
    usual = wire.default
    wire.default = lambda request: usual(request) if len(wire.requests) != 3 else Failure(429, retry_after=30)
    shown, conversation = "", None
    async with aclosing(services.chat.stream(LOCAL_USER, Question(question="Summarise", **model))) as stream:
        async for event in stream:
            shown += getattr(event, "text", "")
            conversation = conversation or event.conversation_id
            if getattr(event, "stage", "") == "waiting":
                break
    kept = services.conversations.messages(LOCAL_USER, conversation)[-1].answer
    assert (kept.outcome, kept.answer) == ("stopped", shown) and max(cited_pages(kept)) >= 55
    assert "quotes" in kept.notice

    assert_whole(services, await ask(services, "Summarise", **model))
    assert wire.requests[3] == wire.requests[2] and wire.requests.count(wire.requests[0]) == 1


async def test_a_request_that_is_too_large_is_made_again_in_halves(services, wire, model):
    wire.fail(413, "Request too large")
    done = await ask(services, "Summarise pages 1-8", **model)
    assert done.outcome == "answered" and all(town in str(wire.requests[1:]) for town in TOWNS[:8])
    assert len(str(wire.requests[1])) < len(str(wire.requests[0]))


async def test_what_a_model_makes_up_is_flagged_and_a_quote_stands_by_it(services, wire, model):
    wire.default = Reply(
        "The tenant pays a rent of $4,000 each month [1]. The landlord must", ending="truncated"
    )
    done = await ask(services, "Summarise the rent section", collection="home", **model)
    made_up, quote = done.sentences
    assert made_up.verdict in ("unsupported", "contradicted") and made_up.citations
    assert quote.text in LEASE and quote.citations and "a quote is added" in done.notice
    assert "Termination" not in wire.requests[0]["messages"][-1]["content"]


async def test_stored_replies_go_with_their_document(services, add, wire, model, monkeypatch):
    document, stored, put = add("note.txt", "The gate is locked at dusk.", "brief"), [], services.derived.put
    monkeypatch.setattr(services.derived, "put", lambda *row: (stored.append(row[:2]), put(*row)))
    await ask(services, "tl;dr", collection="brief", **model)
    assert "dusk" in services.derived.get(*stored[0])
    services.library.remove(LOCAL_USER, document.id)
    eventually(lambda: services.derived.get(*stored[0]) is None)


@pytest.mark.parametrize(
    ("question", "pages", "coverage"),
    [
        (
            "Summarise chapter two",
            range(21, 41),
            "Read all of “Chapter 2 Marshes” (county.pdf, pages 21–40).",
        ),
        (
            "Key points of pages 7 to 9 of county.pdf",
            range(7, 10),
            "Read pages 7–9 of county.pdf, which has 60 pages.",
        ),
        (
            "Summarise the last two pages",
            range(59, 61),
            "Read pages 59–60 of county.pdf, which has 60 pages.",
        ),
    ],
)
async def test_a_part_of_a_document(services, question, pages, coverage):
    done = await ask(services, question)
    assert done.coverage == coverage and done.sentences and set(cited_pages(done)) <= set(pages)


async def test_a_clause_without_a_heading(services):
    done = await ask(services, "Summarise clause 2", collection="home")
    assert "ten days" in done.answer and "Monday" not in done.answer


async def test_what_was_not_read_is_said(services):
    done = await ask(services, "Summarise the survey", collection="home")
    assert done.coverage == "Read 2 of 3 pages. No text was read on page 2."
    beyond = await ask(services, "Summarise pages 70-80")
    assert beyond.outcome == "not_found" and "has only 60 pages" in beyond.answer


@pytest.mark.parametrize("with_model", [False, True])
async def test_the_collection(services, model, with_model):
    done = await ask(
        services, "Summarise all my documents", collection="home", **(model if with_model else {})
    )
    assert {source.document for source in done.sources} == {"survey.pdf", "*terms*.txt", "flat.md"}
    assert done.coverage == "Read 3 of 4 documents. No text was read on page 2 of survey.pdf."
    assert "broken.pdf could not be read" in done.notice


async def test_a_topic_is_searched_for_and_an_unclear_document_asked_about(services):
    home = {"collection": "home"}
    for question in ("Summarise the termination rights", "Summarise the termination rights in the contract"):
        assert (await ask(services, question, **home)).route == "search"
    assert "Which document" in (await ask(services, "Summarise this document", **home)).answer
    ticked = await ask(services, "Summarise this document", documents=["flat.md"], **home)
    assert ticked.coverage == "Read all of flat.md."
    assert (await ask(services, "anything", route="summary")).coverage == "Read all 60 pages."


async def test_after_an_answer_the_document_is_the_one_it_cited(services):
    first = await ask(services, "How much is the rent?", collection="home")
    later = {"conversation_id": first.conversation_id}
    assert (await ask(services, "Summarise this document", **later)).coverage == "Read all of flat.md."
    assert (await ask(services, "Summarise that", **later)).route != "summary"


async def test_the_outline_has_pages_and_opens_at_each_heading(services):
    done = await ask(services, "What are the chapters?")
    assert done.route == "outline" and cited_pages(done) == [1, 21, 41]
    assert done.answer.splitlines()[1] == "- Chapter 2 Marshes (p. 21) [2]"
    assert [each.evidence[0].text for each in done.sentences] == list(CHAPTERS.values())
    nested = await ask(services, "Outline flat.md", collection="home")
    assert [line.split(" [")[0] for line in nested.answer.splitlines()[:2]] == ["- Lease", "  - Rent"]
    none = await ask(services, "What are the sections of survey.pdf?", collection="home")
    assert (none.outcome, none.answer) == ("not_found", "No headings were found in survey.pdf.")


async def test_the_catalog_leaves_none_out(services):
    done = await ask(services, "Which documents do I have?", collection="home", documents=["flat.md"])
    heading, _, terms, broken, flat, survey = done.answer.splitlines()
    assert (done.route, heading, flat) == ("catalog", "“home” has 4 documents:", "- flat.md")
    assert terms == r"- \*terms\*.txt — not ticked" and "**failed**" in broken and "3 pages" in survey


async def test_every_suggestion_is_answered_from_its_document(services, add):
    add("guide of 2024 (draft).md", LEASE.replace("Rent", "Rent in arrears?"), "new")
    assert len(suggest_questions(services.library, LOCAL_USER, "new")) == 3
    add("stock.csv", "Item,Shelf,Price\nMallet,B2,14\nChisel,A1,9\n", "new")
    questions = suggest_questions(services.library, LOCAL_USER, "new", limit=6)
    assert questions[0] == "What is the Price of Mallet?" and len(set(questions)) == 5
    for question in questions:
        done = await ask(services, question, collection="new")
        assert done.outcome == "answered" and done.sources, question
        assert done.route == "summary" or "14" in done.answer or "B2" in done.answer


async def test_short_and_failed_files_are_not_put_forward(services, add):
    files = {"LEASEHOLDINC.md": LEASE * 5, "signature.txt": "Sent by phone.", "empty.txt": ""}
    for name, text in files.items():
        add(name, text, "mixed")
    assert suggest_questions(services.library, LOCAL_USER, "mixed", 1) == ["What is LEASEHOLDINC.md about?"]
    assert (await ask(services, "Summarise the Leasehold agreement", collection="mixed")).route == "summary"
    assert "in 2 documents" in (await ask(services, "What is the rent?", collection="mixed")).coverage


async def test_an_archive_is_summarised_with_what_it_holds(services, add):
    add("other.txt", "The roof was mended in May.", "packed")
    add("bundle.zip", zipped({"flat.md": LEASE, "terms.txt": TERMS}), "packed")
    eventually(
        lambda: [each.status for each in services.library.documents(LOCAL_USER, "packed")] == ["ready"] * 4
    )
    done = await ask(services, "Summarise bundle.zip", collection="packed")
    assert "$900" in done.answer and "timber" in done.answer and "roof" not in done.answer


EVERYDAY = [
    "whats the gist",
    "Can you break this down into the key points?",
    "I'm about to go into a meeting, give me the short version of this document",
    "sum this up for me",
    "What's this file all about?",
    "main takeaways?",
    "summarzie the pdf",
    "I don't have time to read it, what does it say?",
    "Could I get a high level overview please",
    "Just the highlights of the report",
]


@pytest.mark.parametrize("with_model", [False, True])
async def test_everyday_ways_of_asking(services, model, with_model):
    for question in EVERYDAY:
        done = await ask(services, question, **(model if with_model else {}))
        assert (done.route, done.coverage) == ("summary", "Read all 60 pages."), question


async def test_a_document_is_meant_by_what_it_is(services, add, model):
    parties = "This agreement is made between {} Ltd (the “Supplier”) and Oak Homes Ltd (the “Buyer”)."
    add("a1.md", f"# Timber Supply Agreement\n\n{parties.format('Larchwood')}\n\n{TERMS}", "deals")
    add("a2.md", f"# Catering Agreement\n\n{parties.format('Saffron')}\n\nLunch is served at noon.", "deals")
    for question in ("Summarise the timber deal", "give me the gist of the Larchwood contract in 2 bullets"):
        assert (await ask(services, question, collection="deals")).coverage == "Read all of a1.md."
    for question in ("Summarise the Zephyr contract", "Summarise the payment terms in the timber deal"):
        assert (await ask(services, question, collection="deals")).route == "search"
    assert "Which document" in (await ask(services, "Summarise the contract", collection="deals")).answer
    for question in ("Summarise the contract", "What is each contract about?"):
        assert (await ask(services, question, collection="deals", **model)).route == "search"
