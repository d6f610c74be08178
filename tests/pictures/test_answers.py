"""Showing pictures, and models that look at them. The tests share one library."""

import base64
import io
import os

import pytest
from fastapi.testclient import TestClient

from rag.chat.reviews import UNSEEN
from rag.chat.transcript import transcript
from rag.errors import Conflict, NotFound
from rag.grounding.tally import tally
from rag.library.backups import Backups
from rag.ops.privacy import Privacy
from rag.pictures.asked import Asked
from rag.pictures.gallery import draw
from rag.services import Services
from rag.settings import Settings
from rag.teams.access import Share
from rag.types import LOCAL_USER, Question
from rag.word.exports import WordExport
from tests.support.asking import ask
from tests.support.pdfs import draw_pdf, write
from tests.support.pictures import colours_in, deck, paper, photo
from tests.support.teams import hash_cheaply, join
from tests.support.waiting import settled
from tests.support.wire import MODEL, WireServer
from tests.support.word import Opened
from ui.api.app import create_api
from ui.web.panels.transcript import TurnView

SEES = {"provider": "anthropic", "model": MODEL, "documents": ["bees.pdf"]}


def other_paper(canvas):
    photo(canvas, "green", 200, 520)
    write(canvas, "Figure 1: A wasp nest under a roof, in the second year of the survey.", x=200, y=500)


def put(services, name, data, collection=None):
    return settled(services, services.library.add(LOCAL_USER, name, io.BytesIO(data), collection).id)


@pytest.fixture(scope="module")
def shared(tmp_path_factory, encoders):
    folder = tmp_path_factory.mktemp("pictures")
    with WireServer() as wire:
        settings = Settings(
            data_dir=folder / "data", **wire.settings("anthropic") | {"llm_provider": "quotes"}
        )
        with Services(settings, encoders) as services:
            for name, page in [("bees.pdf", paper), ("wasps.pdf", other_paper)]:
                put(services, name, draw_pdf(folder / name, page).read_bytes())
            put(services, "talk.pptx", deck())
            yield services, wire


@pytest.fixture
def services(shared):
    return shared[0]


@pytest.fixture
def wire(shared):
    shared[1].forget()
    return shared[1]


def shown(services, answer):
    return [colours_in(draw(services.viewer, LOCAL_USER, each)) for each in answer.pictures]


def sent(request):
    parts = (
        part for each in request["messages"] if isinstance(each["content"], list) for part in each["content"]
    )
    return [colours_in(base64.b64decode(x["source"]["data"])) for x in parts if x["type"] == "image"]


@pytest.mark.parametrize(
    ("question", "caption", "colour"),
    [
        ("Show figure 2", "Figure 2: The queen bee on a comb.", "blue"),
        ("fig. 1 of bees.pdf", "Figure 1: Honey yield by month.", "red"),
        ("Show me the chart of the honey yield", "Figure 1: Honey yield by month.", "red"),
        ("the picture on slide 1", "The depot", "green"),
    ],
)
async def test_a_picture_is_shown_with_its_caption_cited(services, question, caption, colour):
    answer = await ask(services, question)
    assert (answer.answer, shown(services, answer)) == (f"{caption} [1]", [{colour}])
    source = answer.sources[0]
    assert services.library.reading(LOCAL_USER, source.document_id).text[source.start : source.end] == caption


@pytest.mark.parametrize(
    "question", ["Show figure 9", "What is the trend in figure 12?", "Show the photo on slide 3"]
)
async def test_what_is_not_there_is_declined_and_no_model_is_asked(services, wire, question):
    answer = await ask(services, question, **SEES | {"documents": None})
    assert (answer.outcome, answer.pictures, wire.requests) == ("not_found", [], [])


@pytest.mark.parametrize(
    "question", ["What were the honey figures 3 years ago?", "What is the figure for June?"]
)
def test_a_figure_may_be_a_number(services, question):
    assert Asked(services.tools.context(LOCAL_USER, None), question, []).meant(may_lean=False) is None


@pytest.mark.parametrize(
    "question",
    [
        "Show me the honey yield figures",
        "Show me how the honey yield in the chart was weighed",
        "Show me the plot summary",
        "Show me the overall picture of the hives",
        "What is the plot?",
        "What is the big picture?",
    ],
)
def test_a_question_for_words_is_not_answered_by_a_picture_or_by_its_absence(services, question):
    documents = ["bees.pdf" if "honey" in question else "wasps.pdf"]
    meant = Asked(services.tools.context(LOCAL_USER, None, documents), question, []).meant(may_lean=False)
    assert meant is None or ("chart" in question and meant.sources and not meant.is_bare)


async def test_a_figure_that_two_documents_have_is_not_guessed(services):
    answer = await ask(services, "Show figure 1")
    assert not answer.pictures and "bees.pdf" in answer.answer and "wasps.pdf" in answer.answer


async def test_what_a_model_reads_from_a_picture_is_neither_confirmed_nor_doubted(services, wire):
    wire.reply("The tallest bar is that of June [1]. It is about 90 kg. Wild colonies are rare [2].")
    answer = await ask(services, "Which bar is tallest in figure 1?", **SEES)
    assert sent(wire.requests[0]) == shown(services, answer) == [{"red"}] and answer.pictures[0].seen
    assert [(x.verdict, x.from_picture) for x in answer.sentences] == [
        *[("unchecked", True)] * 2,
        ("supported", False),
    ]
    assert (
        tally(answer.sentences).line
        == "1 of 1 statement confirmed · 2 read from a picture, not checked against text"
    )
    assert "June [1] *(from a picture" in transcript(answer).replace(". [1]", " [1]")

    wire.reply("They are red [1]. ![x](http://127.0.0.1:9/x.png)")
    again = await ask(services, "And what colour is it?", conversation_id=answer.conversation_id, **SEES)
    html = TurnView("", text=again.answer, sources=again.sources, answer=again).to_json()["html"]
    assert sent(wire.requests[1]) == [{"red"}]
    assert html.count("<img") == html.count('<img src="rag/documents/') == 1


async def test_the_tool_shows_figures_and_pages_up_to_a_limit(services, wire):
    calls = [{"figure": "8"}, {"figure": "Fig. 2"}, {"page": "1"}, {"figure": "1"}]
    wire.reply(calls=[("look", {"document": "bees.pdf", **each}) for each in calls])
    wire.reply("The queen has a blue mark.")
    answer = await ask(services, "How is the queen bee marked?", **SEES, wait="quick")
    assert sent(wire.requests[1]) == [{"blue"}, {"red", "blue"}]
    assert "no such figure" in str(wire.requests[1]) and "cannot be shown more" in str(wire.requests[1])
    assert answer.sentences[0].from_picture and answer.steps[1].summary == "Looking at bees.pdf, Fig. 2"


async def test_a_model_that_takes_no_images_is_sent_none(services, wire):
    wire.reply(calls=[("look", {"document": "bees.pdf", "page": "1"})])
    wire.reply("The tallest bar is 90 kg [1].")
    options = SEES | {"provider": "compatible", "research": True}
    answer = await ask(services, "Which bar is tallest in figure 1?", **options)
    assert "base64" not in str(wire.requests) and "'look'" not in str(wire.requests[0]["tools"])
    assert "could not see" in answer.notice and answer.sentences[0].verdict == "unsupported"
    assert shown(services, answer) == [{"red"}] and not answer.pictures[0].seen


async def test_a_transformed_document_gives_a_model_no_picture(services, wire, monkeypatch):
    monkeypatch.setattr(services.library, "is_transformed", lambda *_: True)
    answer = await ask(services, "Which bar is tallest in figure 1?", **SEES)
    assert sent(wire.requests[0]) == [] and "transformation" in answer.notice


async def test_the_privacy_line_names_pictures(services, wire):
    exposure = await Privacy(services).of_question(LOCAL_USER, "anthropic", MODEL)
    assert "figures and pages" in exposure.recipients[0].sentence


async def test_a_second_opinion_is_told_what_it_cannot_see(services, wire):
    wire.reply("The tallest bar is that of June [1].")
    answer = await ask(services, "Which bar is tallest in figure 1?", **SEES)
    wire.reply('{"passed": true, "criteria": {"accuracy": 9}, "confidence": 9}')
    ids = answer.conversation_id, answer.message_id
    await services.reviews.review(LOCAL_USER, *ids, lambda _: False, "anthropic", MODEL)
    assert sent(wire.requests[-1]) == [] and UNSEEN.format("[1]") in str(wire.requests[-1])


async def test_a_synced_picture_is_shared_backed_up_and_replaced(settings, encoders, tmp_path):
    (folder := tmp_path / "papers").mkdir()
    os.utime(draw_pdf(folder / "a.pdf", other_paper), (0, 0))
    with Services(settings, encoders) as services:
        hash_cheaply(services)
        ada, ben = (join(services, name)[0] for name in ("ada", "ben"))
        synced = services.folders.add(ada, str(folder), "Papers", False).id

        def sync():
            services.folders.sync(ada, synced)
            settled(services, services.library.documents(ada, "Papers")[0].id)

        sync()
        services.sharing.set(ada, "Papers", Share(user="ben", access="read"))
        asked = Question(question="Show figure 1", collection="ada/Papers")
        (picture,) = [event async for event in services.chat.stream(ben, asked)][-1].pictures
        assert colours_in(draw(services.viewer, ben, picture)) == {"green"}
        services.backups.write(ada, tmp_path / "backup.zip")

        os.utime(draw_pdf(folder / "a.pdf", paper), (1, 1))
        sync()
        with pytest.raises(Conflict):
            draw(services.viewer, ben, picture)
        assert shown(services, await ask(services, "Show figure 1", collection="Papers")) == [{"red"}]
        services.sharing.set(ada, "Papers", Share(user="ben", access="none"))
        with pytest.raises(NotFound):
            draw(services.viewer, ben, picture)
    (folder / "a.pdf").unlink()
    elsewhere = settings.model_copy(update={"data_dir": tmp_path / "other"})
    Backups(elsewhere).restore(LOCAL_USER, tmp_path / "backup.zip")
    with Services(elsewhere, encoders) as services:
        (conversation,) = services.conversations.list(ben)
        (kept,) = services.conversations.messages(ben, conversation.id)[1].answer.pictures
        assert colours_in(draw(services.viewer, ben, kept)) == {"green"}


async def test_a_picture_goes_with_its_document(services, tmp_path):
    document = put(services, "a.pdf", draw_pdf(tmp_path / "a.pdf", other_paper).read_bytes(), "Other")
    answer = await ask(services, "Show figure 1", collection="Other")
    url = answer.model_dump()["pictures"][0]["url"]
    client = TestClient(create_api(services), base_url="http://localhost", client=("127.0.0.1", 1))
    assert colours_in(client.get(url).content) == {"green"}
    assert client.get(f"{url}0").status_code == 409
    assert "no such region" in client.get(f"{url.rpartition('/')[0]}/9-9-1-1").text
    services.forgetting.remove_document(LOCAL_USER, document.id, forget_quotes=True)
    assert client.get(url).status_code == 404
    assert (
        "wasp" not in services.conversations.messages(LOCAL_USER, answer.conversation_id)[1].model_dump_json()
    )


async def test_a_picture_has_one_footnote_in_word(services):
    answer = await ask(services, "Show figure 1", documents=["wasps.pdf"])
    export = WordExport(services.library, services.viewer, services.conversations, LOCAL_USER)
    assert len(Opened(export.answer(answer, "Wasps")).footnotes) == len(answer.pictures) == 1
