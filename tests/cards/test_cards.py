import asyncio
import io

import httpx
import pytest

from rag.library.about.saved_answers import MARK
from rag.services import Services
from rag.settings import Settings
from rag.tools.cards.anki import to_anki
from rag.tools.cards.gaps import gap_cards
from rag.tools.cards.making import SAVED
from rag.types import LOCAL_USER, Passage, Question
from tests.support.asking import ask, events_of
from tests.support.waiting import settled
from tests.support.wire import WireServer
from ui.cli.main import main
from ui.server import background_api

FILLER = "We shall talk about that in class, where you can ask what you like. " * 3
NOTES = f"""# Chapter 1: Membranes

Osmosis is the diffusion of water across a membrane. The fluid mosaic model was proposed by Singer in 1972.
{FILLER}

# Chapter 2: Energy

Mitochondria are organelles that release energy from glucose. Most human enzymes work best at 37 °C.
{FILLER}

# Chapter 3: Division

A human body cell has 46 chromosomes.
{FILLER}

# Notices

Please bring a pencil. {FILLER}
"""
TAGS = 'The "#1" <b>tag</b> [sound:x.mp3] of Marl Bridge was painted in 1911.'


@pytest.fixture(scope="module")
def shared(tmp_path_factory, encoders):
    with WireServer() as wire:
        settings = Settings(data_dir=tmp_path_factory.mktemp("cards"), **wire.settings("ollama"))
        with Services(settings, encoders) as services:
            add(services, "biology.md", NOTES)
            yield services, wire


@pytest.fixture
def services(shared):
    return shared[0]


@pytest.fixture
def wire(shared):
    shared[1].forget()
    return shared[1]


def add(services, name, text, collection=None):
    return settled(services, services.library.add(LOCAL_USER, name, io.BytesIO(text.encode()), collection).id)


def gaps(text, section="", is_slides=False, seconds=None):
    blank = dict.fromkeys(["id", "document_id", "document", "version"], "")
    passage = Passage(**blank, pages=[], section=section, text=text, start=0, end=len(text), seconds=seconds)
    return [each.card for each in gap_cards([passage], "", is_slides)]


@pytest.mark.parametrize(
    ("text", "back"),
    [
        ("An enzyme is a protein that speeds up a chemical reaction.", "enzyme"),
        ("Net present value (NPV) is the worth of future payments today.", "Net present value (NPV)"),
        ("Movement against a concentration gradient is called active transport.", "active transport"),
        ("b) “Deposit” means the sum held against damage under this Agreement.", "Deposit"),
        ("A spring tide is a strong, fast rising tide caused by the new moon.", "spring tide"),
        ("Peat is soft earth that builds up in wet ground.", "Peat"),
        ("- Tariff: a tax on imported goods", "Tariff"),
        ("The old harbour wall cost £2.5 million to rebuild.", "£2.5 million"),
        ("Die Inflation ist ein Anstieg des allgemeinen Preisniveaus einer Volkswirtschaft.", "Inflation"),
        ("Die jährliche Miete für die Halle beträgt 5.640,00 Euro.", "5.640,00 Euro"),
    ],
)
def test_what_gets_a_gap(text, back):
    (card,) = gaps(text)
    assert card.back == back and text.endswith(card.front.replace("_____", back))


@pytest.mark.parametrize(
    "text",
    [
        "It was first counted by Swedish botanists in 1956.",
        "This is a process that needs 30 minutes of strong sunlight.",
        "In May 1900, he moved the whole laboratory to Leeds.",
        "The drawing on page 42 shows the whole membrane clearly.",
        "Example 3 highlights a case of badly drawn membranes.",
        "Cell walls resist turgor pressure well (Alberts, 2015).",
        "Copyright 2019 Marl University Press, all rights reserved.",
        "Apollo 11 carried a large television camera aboard.",
        "The plague struck Venice often between 1361 and 1528.",
        "The main reason is the gradient that builds up across the membrane.",
        "The Treaty of 1648 was signed at Münster in 1648.",
        "A random algorithm is an algorithm that uses random bits.",
        "Natural selection is a process that biologists shorten to NS.",
        "Evidence is clear that wet ground stores much carbon.",
        "Research is very clear that wet ground stores much carbon.",
        "Attendance is part of the final grade for everyone.",
        "Note: bring your lab coat next week",
        "Ann: the budget looks rather tight\nAnn: the roof needs urgent work",
    ],
)
def test_what_gets_none(text):
    assert gaps(text) == []


def test_slides_speech_and_a_heading_that_would_tell():
    listed = gaps("Rocks\nIgneous\nSedimentary\nMetamorphic", "Rocks", is_slides=True)
    assert [each.front for each in listed] == ["Rocks: _____; Sedimentary; Metamorphic"]
    (point,) = gaps("Density\nGranite: 2.7, heavy", "Density", is_slides=True)
    assert (point.topic, point.front) == ("Density", "Granite: _____, heavy")
    (spoken,) = gaps("So, osmosis is the diffusion of water across a membrane.", "Osmosis", seconds=[0, 4])
    assert (spoken.topic, spoken.back) == ("", "osmosis")


async def test_without_a_model_each_part_gets_cited_cards_and_the_rest_is_named(services):
    answer = await ask(services, "Quiz me on biology.md", provider="quotes")
    assert [each.back for each in answer.cards] == ["Osmosis", "1972", "Mitochondria", "37 °C", "46"]
    assert answer.coverage == "Read all of biology.md. 5 cards, from 3 of 4 parts. None from “Notices”."
    for card in answer.cards:
        (evidence,) = answer.sentences[card.sentence].evidence
        source = next(each for each in answer.sources if each.n == card.n)
        assert source.text[evidence.start : evidence.end] == card.front.replace("_____", card.back)


@pytest.mark.parametrize(
    ("question", "backs"),
    [
        ("make flashcards for chapter 3", ["46"]),
        ("Give me three study cards", ["Osmosis", "Mitochondria", "46"]),
        ("test me on mitochondria", ["Mitochondria", "37 °C"]),
        ("make flashcards for chapter 9", []),
        ("Quiz me on the Tudors", []),
    ],
)
async def test_a_request_says_on_what_and_how_many(services, question, backs):
    answer = await ask(services, question, provider="quotes")
    assert (answer.route, [each.back for each in answer.cards]) == ("cards", backs)
    assert answer.outcome == ("answered" if backs else "not_found")


WRITTEN = """1. **Q:** When did Singer propose the fluid mosaic model?
A: 1972
Wrong: 1927 | In 1972 | 1985 | All of the above
Q: What is the diffusion of water across a membrane?
A: Glycolysis
Fact: Osmosis is the diffusion of water across a membrane. [1]
Q: At what temperature do most human enzymes work best?
A: 47 °C
Q: What do mitochondria release from glucose?
A: Energy
Wrong: Nitrogen | energy.
Q: How many chromosomes"""


async def test_a_models_cards_are_checked_and_so_are_its_wrong_options(services, wire):
    wire.reply(WRITTEN)
    wire.default = "I have nothing to add."
    answer = await ask(services, "make 6 flashcards")
    assert [(each.kind, each.back, sorted(each.options)) for each in answer.cards] == [
        ("question", "1972", ["1927", "1972", "1985"]),
        ("question", "Energy", []),
        ("gap", "46", []),
    ]
    assert "2 cards failed the check, and were dropped." in answer.notice
    assert {each.verdict for each in answer.sentences} == {"supported"}


async def test_a_neighbouring_term_is_no_answer_and_the_answer_reworded_is_no_option(services, wire):
    text = (
        "Mitosis is a division of the nucleus that gives two identical nuclei. "
        "Meiosis refers to the division that halves the number of chromosomes. "
        "Osmosis is the diffusion of water across a selectively permeable membrane."
    )
    add(services, "division.txt", text, "Division")
    wire.reply(
        "Q: Which type of division gives two identical nuclei?\nA: Meiosis\n"
        "Q: What is osmosis?\nA: The diffusion of water across a selectively permeable membrane\n"
        "Fact: Osmosis is the diffusion of water across a selectively permeable membrane.\n"
        "Wrong: The diffusion of water over a semi-permeable membrane | The burning of fat | Cell death"
    )
    (card,) = (await ask(services, "Quiz me", collection="Division")).cards
    assert sorted(card.options) == ["Cell death", "The burning of fat", card.back]


async def test_it_says_what_it_takes_and_stop_keeps_what_was_checked(services, wire):
    wire.reply("Q: When did Singer propose the fluid mosaic model?\nA: 1972")
    wire.reply("Q: " + "slow " * 200, delay=0.05)
    said = []
    stream = services.chat.stream(LOCAL_USER, Question(question="make 12 flashcards"))
    async for event in stream:
        said += [event] if event.name == "status" else []
        if "writing cards, part 2 of 2" in said[-1].message:
            break
    await stream.aclose()
    assert said[1].message.startswith("This takes about 2 calls")
    stored = services.conversations.messages(LOCAL_USER, said[0].conversation_id)[-1].answer
    assert (stored.outcome, [each.back for each in stored.cards]) == ("stopped", ["1972"])
    assert stored.coverage.startswith("The model read ")


async def test_a_forgotten_document_takes_its_cards_along_and_text_stays_text_in_anki(services):
    add(services, "bridge.txt", TAGS, "Two")
    gone = add(services, "mill.txt", "The tide mill at Orla ground rye until 1820.", "Two")
    answer = (await events_of(services, "Quiz me on all documents", provider="quotes", collection="Two"))[-1]
    assert sorted(each.back for each in answer.cards) == ["1820", "1911"]
    await asyncio.to_thread(services.forgetting.remove_document, LOCAL_USER, gone.id, True)
    _, left = services.conversations.answer(LOCAL_USER, answer.conversation_id, answer.message_id)
    assert "1820" not in left.model_dump_json(exclude={"timings", "conversation_id", "message_id", "sources"})
    *header, note = to_anki(left).splitlines()
    assert header[:4] == ["#separator:Tab", "#html:true", "#notetype:Basic", "#deck:Footnote::bridge.txt"]
    front, back = note.split("\t")
    assert front.startswith("The &quot;&#35;1&quot; &lt;b&gt;tag&lt;/b&gt; &#91;sound:x.mp3]")
    assert back.startswith("<b>1911</b>") and back.endswith("bridge.txt</small>")


def test_the_api_and_the_command(services, tmp_path, monkeypatch, capsys):
    with background_api(services) as url, httpx.Client(base_url=url, trust_env=False, timeout=60) as http:
        asked = {"question": "chapter 3", "route": "cards", "provider": "quotes"}
        answer = http.post("/rag/query", json=asked).json()
        marked = http.post("/rag/cards/mark", json={"card": answer["cards"][0], "given": "forty-six"})
        assert marked.json() == {"right": True}
        file = http.get(
            f"/rag/conversations/{answer['conversation_id']}/messages/{answer['message_id']}/cards"
        )

        monkeypatch.setenv("RAG_URL", url)
        monkeypatch.setattr("sys.stdin", io.StringIO("64\n46\n"))
        anki = tmp_path / "cards.txt"
        assert main(["cards", "chapter 3", "--provider", "quotes", "--quiz", "--anki", str(anki)]) == 0
        assert anki.read_text(encoding="utf-8") == file.text
        out = capsys.readouterr().out
        assert "0 of 1 right. Now the missed ones." in out and out.endswith("1 of 1 right.\n")
        assert main(["cards", "chapter 9", "--provider", "quotes"]) == 1


async def test_a_saved_answer_gives_no_card(services, wire):
    add(services, "saved.md", f"{MARK}\n\nOsmosis is the boiling of water in a sealed pot.", "Saved")
    assert (await ask(services, "Study cards", collection="Saved", route="cards")).answer == SAVED
    assert not wire.requests
    add(services, "biology.md", NOTES, "Saved")
    for question in ("Study cards on: all documents", "Study cards on: osmosis"):
        answer = await ask(services, question, collection="Saved", route="cards", provider="quotes")
        assert {each.document for each in [*answer.sources, *answer.nearest]} == {"biology.md"}


@pytest.mark.parametrize(
    "question",
    ["Draft interview questions for the witness", "Prepare ten due diligence questions on this contract"],
)
def test_questions_for_someone_else_are_no_quiz(services, question):
    assert services.tools.intents.of(question).kind != "cards"
