import asyncio
import gc
import logging
import re
import tempfile
import threading
from contextlib import aclosing
from types import FunctionType, ModuleType

import httpx
import pytest

from rag import events
from rag.chat.redaction import ALL_REMOVED, PART_REMOVED
from rag.evaluation.types import Case, Configuration, RunPlan
from rag.types import LOCAL_USER, Question, Review
from tests.cli.conftest import environment, rag  # noqa: F401
from tests.durability.libraries import put, settle
from tests.support.asking import ask
from tests.support.evaluating import ended
from tests.support.files import zipped
from tests.support.pdfs import make_pdf
from tests.support.scripted import settings, wire  # noqa: F401
from ui.server import background_api

SECRET = re.compile("zorblax", re.IGNORECASE)  # in no name and no question
MERGER = (
    "# Zorblax terms\n\nThe buyer of the shipyard is Zorblax Holdings.\n\n"
    "# Zorblax notice\n\nThe notice period for Zorblax is 45 days.\n"
)
SALES = "Region,Zorblax code,Revenue\nZorblaxia,a1,10\nSouth,a2,20\nZorblaxia,a3,3\n"
BEES = "The hives are inspected every ninth day in summer. The notice period for the bees is 10 days.\n"
BUYER = "The buyer of the shipyard is Zorblax Holdings [1]."
WHO = "Who is the buyer of the shipyard?"


@pytest.fixture
def temp(tmp_path, monkeypatch):
    folder = tmp_path / "temp"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def files_with_secret(*folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return sorted(path.name for path in files if SECRET.search(path.read_bytes().decode("latin-1")))


def remembered_secrets(services):
    """Among all the strings that the services can reach, short of going through a module."""
    seen, waiting, found = set(), [services], []
    while waiting:
        each = waiting.pop()
        if id(each) in seen or isinstance(each, type | ModuleType | logging.Logger):
            continue
        seen.add(id(each))
        if isinstance(each, str):
            found += [each] if SECRET.search(each) else []
        elif isinstance(each, FunctionType):
            waiting += each.__closure__ or ()
        else:
            waiting += gc.get_referents(each)
            waiting += list(each) if type(each) is dict else []
    return found


def answers(services, conversation_id):
    messages = services.conversations.messages(LOCAL_USER, conversation_id)
    return [message.answer for message in messages if message.answer]


async def ask_in_every_way(services, wire, collection):  # noqa: F811
    wire.default = BUYER
    conversation, routes = None, set()
    for question, options in [
        (WHO, {}),
        ("Make it shorter", {}),
        ("How often are the hives inspected?", {"documents": ["bees.txt"]}),
        ("Summarise merger.md", {}),
        ("What are the sections of merger.md?", {}),
        ("Which documents do I have?", {}),
        ("Compare the notice periods", {"documents": ["merger.md", "bees.txt"], "provider": "quotes"}),
        ("Total revenue by region", {"route": "table"}),
    ]:
        answer = await ask(services, question, collection=collection, conversation_id=conversation, **options)
        conversation = answer.conversation_id
        routes.add(answer.route)
    assert routes == {"search", "rework", "summary", "outline", "catalog", "compare", "table"}

    # Each alone in its conversation, and citing nothing.
    for provider in ("quotes", "ollama"):
        hard = "What percentage of the revenue is from the South?"
        uncited = await ask(services, hard, collection=collection, provider=provider, route="table")
        assert not uncited.sources and SECRET.search(uncited.model_dump_json())

    wire.reply("Zorblax Holdings paid 900 euros for the moon [1].")
    wrong = await ask(services, WHO, collection=collection)
    _, wrong = services.conversations.answer(LOCAL_USER, wrong.conversation_id, wrong.message_id)
    scores = {"passed": False, "score": 0, "criteria": {}, "confidence": 1, "provider": "p", "model": "m"}
    services.conversations.attach_review(
        LOCAL_USER, wrong, Review(issues=["Zorblax paid nothing."], suggestions=[], **scores)
    )
    fixed = [event async for event in services.chat.fix(LOCAL_USER, wrong.conversation_id, wrong.message_id)]
    assert fixed[-1].previous.review

    services.evaluations.marks.mark(LOCAL_USER, wrong.conversation_id, wrong.message_id, right=True)
    cases = [Case(id="who", question=WHO), *services.evaluations.marks.cases(LOCAL_USER, collection)]
    plan = RunPlan(
        questions=cases,
        collection=collection,
        configurations=[Configuration(), Configuration(chunk_size=100)],
    )
    services.evaluations.saved.save(LOCAL_USER, plan)
    for run in await services.evaluations.start(LOCAL_USER, plan):
        assert ended(services.evaluations, run).status == "done"


@pytest.mark.parametrize(
    "how", ["documents", *(pytest.param(how, marks=pytest.mark.slow) for how in ("collection", "replacing"))]
)
async def test_no_byte_of_a_forgotten_document_is_left(how, temp, services, wire, tmp_path, caplog):  # noqa: F811
    caplog.set_level(logging.INFO)
    pdf = make_pdf(tmp_path / "memo.pdf", ["The shipyard memo mentions Zorblax twice."]).read_bytes()
    files = {"merger.md": MERGER, "sales.csv": SALES, "post.zip": zipped({"memo.pdf": pdf})}
    private = [put(services, name, content, "Deals") for name, content in files.items()]
    put(services, "bees.txt", BEES, "Deals")
    settle(services)
    await ask_in_every_way(services, wire, "Deals")
    assert files_with_secret(services.folder.root) and remembered_secrets(services)

    if how == "documents":
        for document in private:
            assert services.forgetting.remove_document(LOCAL_USER, document.id, forget_quotes=True).answers
    elif how == "collection":
        assert services.forgetting.delete_collection(LOCAL_USER, "Deals", forget_quotes=True).answers
    else:
        assert services.forgetting.leftovers(LOCAL_USER).answers == 0
        services.evaluations.saved.delete(LOCAL_USER, "Evaluation")  # its questions outlive a new version
        for name in files:
            put(services, name, zipped({"memo.txt": b"Nothing."}) if "zip" in name else "A,B\n1,2\n", "Deals")
        settle(services)
        assert services.forgetting.leftovers(LOCAL_USER, remove=True).answers

    assert files_with_secret(services.folder.root, temp) == []
    assert remembered_secrets(services) == []
    assert not SECRET.search(caplog.text)
    assert services.forgetting.leftovers(LOCAL_USER).answers == 0


async def test_what_other_documents_support_stays(services, add, wire):  # noqa: F811
    merger, _ = add("merger.md", MERGER), add("bees.txt", BEES)
    hives = "The hives are inspected every ninth day in summer"
    wire.reply(f"{hives}.")
    wire.reply(f"The buyer of the shipyard is Zorblax Holdings. {hives}.")
    wire.reply("It was Zorblax, as I said.")
    conversation = (await ask(services, "How often are the hives inspected?")).conversation_id
    await ask(services, "Who buys the shipyard, and when are hives inspected?", conversation_id=conversation)
    await ask(services, "Who keeps the bees?", conversation_id=conversation, documents=["bees.txt"])
    unrelated = (await ask(services, "When are hives inspected?", documents=["bees.txt"])).conversation_id
    before, untouched = answers(services, conversation), answers(services, unrelated)

    offered = services.forgetting.quotes_of_document(LOCAL_USER, merger.id)
    assert (offered.answers, offered.conversations) == (3, 1)
    assert services.forgetting.remove_document(LOCAL_USER, merger.id) == offered
    assert answers(services, conversation) == before

    assert services.forgetting.leftovers(LOCAL_USER, remove=True).answers == 3
    other, mixed, echo = answers(services, conversation)
    assert (other.answer, other.sources, other.notice) == (
        before[0].answer,
        before[0].sources,
        before[0].notice,
    )
    ((sentence,), (source,)) = mixed.sentences, mixed.sources
    assert mixed.answer == mixed.answer[sentence.start : sentence.end] == f"{hives}. [{source.n}]"
    assert (source.document, mixed.notice) == ("bees.txt", PART_REMOVED)
    assert (echo.answer, echo.notice) == ("", ALL_REMOVED)
    assert answers(services, unrelated) == untouched


async def test_an_answer_under_way_does_not_bring_quotes_back(services, add, wire):  # noqa: F811
    merger, gate = add("merger.md", MERGER), threading.Event()
    wire.reply(["The buyer of the shipyard ", gate, "is Zorblax Holdings [1]."])
    async with aclosing(services.chat.stream(LOCAL_USER, Question(question=WHO))) as stream:
        async for event in stream:
            if isinstance(event, events.Token) and not gate.is_set():
                await asyncio.to_thread(services.forgetting.remove_document, LOCAL_USER, merger.id, True)
                gate.set()
    assert SECRET.search(event.answer)
    assert files_with_secret(services.folder.root) == []


def test_the_api_and_the_command_line_offer_it(services, add, rag):  # noqa: F811
    ids = {}
    for name in "abcd":
        ids[name] = add(f"{name}.md", f"{MERGER}\nSigned in room {name}.").id
        asyncio.run(ask(services, WHO, provider="quotes", documents=[f"{name}.md"]))
    one = {"answers": 1, "conversations": 1}
    with background_api(services) as url, httpx.Client(base_url=f"{url}/rag", trust_env=False) as http:
        assert http.get(f"/documents/{ids['a']}/quotes").json() == one | {"removed": False}
        deleted = http.delete(f"/documents/{ids['a']}", params={"forget_quotes": True}).json()
        assert deleted == {"deleted": ids["a"], "quotes": one | {"removed": True}}
        assert "`rag forget`" in rag("remove", "b.md").err
        assert "1 answer in 1 conversation" in rag("remove", "c.md", "--forget-quotes").out
        assert http.get("/quotes").json() == one | {"removed": False}
        assert http.delete(f"/documents/{ids['d']}").json()["quotes"] == one | {"removed": False}
        assert files_with_secret(services.folder.root)
        assert "2 answers in 2 conversations" in rag("forget").out
        assert files_with_secret(services.folder.root) == []
