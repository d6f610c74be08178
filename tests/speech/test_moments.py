"""Times in questions, citations and checks. Subtitles have them without a model."""

import io

import pytest
from fastapi.testclient import TestClient

from rag.chat.transcript import for_clipboard, source_list
from rag.grids import export
from rag.grids.types import Cell
from rag.retrieval.moments import named_times
from rag.services import Services
from rag.settings import Settings
from rag.tools.gathering.units import asked_for
from rag.tools.prompts import quote_source
from rag.types import LOCAL_USER, Answer
from tests.support.waiting import settled
from ui.api.app import create_api
from ui.mcp.results import Cited

SAID = {
    "00:05": "Welcome to this lecture on lighthouses.",
    "04:00": "Early lights burned wood in open fires.",
    "12:05": "The largest lens weighed six tons.",
    "12:30": "The foghorn is tested on Mondays.",
    "20:00": "Your essay is due on the ninth of March.",
}
VTT = "WEBVTT\n\n" + "".join(f"{at}.000 --> {at[:-1]}9.000\n{text}\n\n" for at, text in SAID.items())


@pytest.fixture(scope="module")
def services(tmp_path_factory, encoders):
    with Services(
        Settings(data_dir=tmp_path_factory.mktemp("times"), llm_provider="quotes"), encoders
    ) as opened:
        settled(opened, opened.library.add(LOCAL_USER, "talk.vtt", io.BytesIO(VTT.encode())).id)
        yield opened


@pytest.fixture(scope="module")
def client(services):
    with TestClient(create_api(services), "http://localhost") as client:
        yield client


def ask(client, question):
    return Answer.model_validate(client.post("/rag/query", json={"question": question}).json())


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("What is said at 12:30, and at 1:02:03?", ["12:30", "1:02:03"]),
        ("Between 5:00 and 7:30", ["5:00–7:30"]),
        ("At 5:00 and 7:30", ["5:00", "7:30"]),
        ("The first twenty-five minutes", ["0:00–25:00"]),
        ("The last half hour", ["1:30:00–2:00:00"]),
        ("Minutes 5 to 10", ["5:00–10:00"]),
        ("At the 12 minute mark, or 20 minutes in?", ["12:00", "20:00"]),
        ("Is lunch at 12:30 pm for 20 minutes in the hall, as the first minister said?", []),
    ],
)
def test_a_question_names_times(question, names):
    assert [each.name for each in named_times(question, 7200)] == names
    assert named_times(question, 0) == []


def test_what_is_said_at_a_time_is_quoted_and_cited_by_it(client):
    answer = ask(client, "What is said at 12:30?")
    assert [each.text for each in answer.sentences if each.is_quote] == [SAID["12:30"]]
    (source,) = answer.sources
    for shown in for_clipboard(answer), source_list([source]), quote_source(source, None, False):
        assert "talk.vtt, 12:30" in shown
    assert Cited.model_validate(source.model_dump()).time == "12:30"
    assert export._page(Cell(state="filled", sources=[source])) == "at 12:30"
    assert "no speech at 50:00" in ask(client, "What is said at 50:00?").notice


def test_a_model_is_given_the_passages_at_that_time(services):
    context = services.tools.context(LOCAL_USER, None)
    search, (record,) = context.kit.search, context.scope
    (unit,) = asked_for("Why is that said at 4:02?", search.passages_of(record), search.provisions(record))
    assert [each.text for each in unit.passages] == [SAID["04:00"]]


def test_a_summary_keeps_to_the_minutes_that_are_named(client):
    answer = ask(client, "Summarise the first ten minutes")
    assert answer.route == "summary" and "0:00–10:00" in answer.coverage
    assert answer.sources and all(each.seconds[1] < 600 for each in answer.sources)


def test_a_timestamp_is_checked_against_the_time_and_not_the_words(client):
    claims = {
        "At 12:05, the speaker says that the largest lens weighed six tons.": "supported",
        "The foghorn is tested on Mondays (talk.vtt, 12:30).": "supported",
        "At 4:00, the speaker says that the largest lens weighed six tons.": "unsupported",
        "The foghorn is tested on Mondays at 12:30.": "unsupported",
    }
    checked = client.post("/rag/check", json={"text": "\n\n".join(claims)}).json()["sentences"]
    assert {each["text"]: each["verdict"] for each in checked} == claims
    assert checked[2]["reason"] == "This was found, but not at 4:00."


def test_only_a_recording_is_served_for_playing(client, services):
    page = services.library.add(LOCAL_USER, "a.mp4", io.BytesIO(b"<html><script>1</script>Hi"), "Other")
    assert client.get(f"/rag/documents/{page.id}/media").status_code == 404
    wav = b"RIFF\0\0\0\0WAVE<html><script>1</script>"
    address = (
        f"/rag/documents/{services.library.add(LOCAL_USER, 'a.html', io.BytesIO(wav), 'Other').id}/media"
    )
    part = client.get(address, headers={"Range": "bytes=8-11"})
    assert (part.status_code, part.content, part.headers["content-type"]) == (206, b"WAVE", "audio/wav")
    assert part.headers["x-content-type-options"] == "nosniff"
    assert client.get(address, params={"version": "other"}).status_code == 409
