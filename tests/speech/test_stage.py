"""Recordings in the library, with a scripted model: each part is a minute, and holds one sentence."""

import asyncio
import io
import threading
import zipfile
from email.message import EmailMessage

import pytest
from fastapi.testclient import TestClient

from rag.errors import ReadError
from rag.library.backups import Backups
from rag.library.ingestion import queue
from rag.models.encoders.whisper import ROLE
from rag.reading.speech import transcriber
from rag.reading.worker import ReaderClosed, ReaderProcess
from rag.services import Services
from rag.teams.access import Share
from rag.tools.cards.anki import LISTEN, to_anki
from rag.tools.cards.making import MISHEARD
from rag.tools.documents import still_being_read
from rag.types import LOCAL_USER as USER
from rag.types import Column
from tests.support.asking import ask, passages_for
from tests.support.recordings import CLIP, recording, silence
from tests.support.teams import bearer, hash_cheaply, join
from tests.support.waiting import eventually, settled
from ui.api.app import create_api

SAID = ["The ferry leaves at noon.", "The orchard opens in August.", "The lighthouse is painted red."]


def lasting(seconds):
    return recording(silence(seconds), "flac", "flac")


LECTURE, MEMO = lasting(170), lasting(9)


class Script:
    def __init__(self):
        self.starts, self.parts = [], {}
        self.hold_at, self.held, self.go_on = None, threading.Event(), threading.Event()

    def __call__(self, worker, function, path, model, start, most, language, progress):
        self.starts.append(start)
        assert language == ("en" if start else None)
        if start == self.hold_at:
            progress(start + 25)
            self.held.set()
            while not self.go_on.wait(0.01):
                if worker._closed:
                    raise ReaderClosed
        part = self.parts.get(start, {})
        if isinstance(part, Exception):
            raise part
        cues = [(start + 2, start + 6, SAID[int(start // 60)])]
        return {"cues": cues, "unclear": [], "damaged": [], "resume": start + 60, "language": "en"} | part


@pytest.fixture(autouse=True)
def script(monkeypatch, encoders):
    script = Script()
    monkeypatch.setattr(ReaderProcess, "call", lambda *given, **named: script(*given, **named))
    monkeypatch.setattr(encoders._slots[ROLE.name], "_model", "scripted")
    return script


def put(services, name, data):
    return services.library.add(USER, name, io.BytesIO(data)).id


def said(services, document_id):
    return [(each.seconds[0], each.text) for each in services.library.segments(USER, document_id)]


def test_a_long_one_is_searched_as_it_goes_and_resumes_from_a_backup(settings, encoders, script, tmp_path):
    script.hold_at = 60
    with Services(settings, encoders) as services:
        lecture = put(services, "lecture.flac", LECTURE)
        assert script.held.wait(60)
        document = services.library.document(USER, lecture)
        assert (document.status, document.activity) == ("searchable", "Transcribing, 1:25 of 2:50")
        assert document.progress == 0.5
        assert [each.seconds for each in passages_for(services, "When does the ferry leave?")] == [[2, 6]]
        assert "lecture.flac is still being read" in still_being_read(services.library.scope(USER, None))
        assert settled(services, put(services, "note.txt", b"A note that does not wait.")).status == "ready"
        services.backups.write(USER, tmp_path / "backup.zip")
    script.hold_at = None
    elsewhere = settings.model_copy(update={"data_dir": tmp_path / "other"})
    Backups(elsewhere).restore(USER, tmp_path / "backup.zip")
    with Services(elsewhere, encoders) as services:
        assert settled(services, lecture).status == "ready"
        assert said(services, lecture) == list(zip((2, 62, 122), SAID, strict=True))
        assert script.starts == [0, 60, 60, 120]


def test_a_newer_reader_keeps_the_transcript(services, add, script, monkeypatch):
    memo = add("memo.flac", MEMO).id
    monkeypatch.setattr(queue, "READER_VERSION", queue.READER_VERSION + 1)
    services.library.reread()
    eventually(lambda: not services.library.older(USER))
    monkeypatch.setattr(queue, "READER_VERSION", queue.READER_VERSION + 1)
    services.library.reindex(USER)
    assert settled(services, memo).status == "ready"
    assert said(services, memo) == [(2, SAID[0])] and script.starts == [0]


def test_what_is_missing_is_said_and_the_rest_is_kept(services, add, script):
    script.parts = {
        0: {"cues": [(55, 59, "The ferry leaves")], "unclear": [(10, 30)]},
        60: {"cues": [(60, 62, "at noon.")]},
        120: ReadError("It stalled."),
    }
    document = add("lecture.flac", LECTURE)
    assert said(services, document.id) == [(55, SAID[0])]
    assert document.warnings == [
        "From 2:00 on, it could not be transcribed. It stalled. `rag reindex` tries the rest again.",
        "The speech at 0:10–0:30 could not be made out.",
    ]
    script.parts, script.starts = {}, []
    assert services.library.reindex(USER) == 1
    assert settled(services, document.id).warnings == document.warnings[1:]
    assert said(services, document.id) == [(55, SAID[0]), (122, SAID[2])] and script.starts == [120]
    assert services.library.reindex(USER) == 0
    script.parts = {0: {"cues": []}}
    assert add("quiet.flac", MEMO).error == queue.NO_SPEECH


def test_one_that_is_deleted_meanwhile_leaves_nothing(services, script):
    script.hold_at = 60
    lecture = put(services, "lecture.flac", LECTURE)
    assert script.held.wait(60)
    services.library.remove(USER, lecture)
    script.go_on.set()
    assert settled(services, put(services, "memo.flac", MEMO)).status == "ready"
    assert script.starts == [0, 60, 0] and len(services.indexer.index().counts()) == 1


def test_those_in_an_archive_in_a_mail_in_a_synced_folder_are_transcribed(services, tmp_path):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("memo.flac", MEMO)
    mail = EmailMessage()
    mail["Subject"] = "Voicemail"
    mail.add_attachment(archive.getvalue(), "application", "zip", filename="calls.zip")
    mail.add_attachment(lasting(8), "audio", "flac", filename="call.flac")
    (folder := tmp_path / "inbox").mkdir()
    (folder / "mail.eml").write_bytes(bytes(mail))
    services.folders.sync(USER, services.folders.add(USER, str(folder), None).id)
    eventually(lambda: [each.status for each in services.library.documents(USER)] == ["ready"] * 3)
    for member in services.library.documents(USER)[1:]:
        assert said(services, member.id) == [(2, SAID[0])]


def test_a_shared_one_is_played_and_fills_a_grid_until_the_share_ends(services, script):
    hash_cheaply(services)
    (ada, _), (ben, token) = (join(services, name) for name in ("ada", "ben"))
    script.hold_at = 60
    lecture = services.library.add(ada, "lecture.flac", io.BytesIO(LECTURE), "Talks").id
    assert script.held.wait(60)
    services.sharing.set(ada, "Talks", Share(user="ben", access="write"))
    column = Column(question="What colour is the lighthouse painted?")
    grid = services.grids.create(ben, [column], collection="ada/Talks").id
    script.go_on.set()  # the answer is in the last part, for which the grid must wait
    (cell,) = services.grids.wait(ben, grid, 60).rows[0].cells
    assert (cell.state, cell.time) == ("filled", "2:02") and "red" in cell.value

    web = TestClient(create_api(services), "http://localhost", headers=bearer(token))
    media, segments = (f"/rag/documents/{lecture}/{route}" for route in ("media", "segments"))
    assert web.get(media, headers={"Range": "bytes=0-3"}).content == b"fLaC"
    assert [each["text"] for each in web.get(segments).json()["segments"]] == SAID
    services.sharing.set(ada, "Talks", Share(user="ben", access="none"))
    assert [web.get(path).status_code for path in (media, segments, f"/rag/grids/{grid}")] == [404] * 3
    assert web.post("/rag/dictation", content=b"", headers=bearer("wrong")).status_code == 401


def test_a_bad_clip_is_refused_and_so_is_all_when_it_is_off(services, add, encoders, monkeypatch):
    silent = {"cues": [], "language": None}
    monkeypatch.setattr(ReaderProcess, "call", lambda *given: silent)
    monkeypatch.setattr(transcriber, "LARGEST_CLIP_MB", 1)
    web = TestClient(create_api(services), "http://localhost")
    clip = CLIP.read_bytes()
    for body, cause in (
        (b"", "empty"),
        (b"#EXTM3U", "no recording"),
        (clip * 40, "1 MB"),
        (clip, "No speech"),
    ):
        reply = web.post("/rag/dictation", content=body)
        assert reply.is_client_error and cause in reply.text
    monkeypatch.setitem(encoders._slots, ROLE.name, None)
    assert "SPEECH_MODEL=off" in web.post("/rag/dictation", content=clip).text
    assert "SPEECH_MODEL=off" in add("memo.flac", MEMO).error


def test_a_summary_leaves_out_asides_and_a_topic_is_quoted(services, add, script):
    asides = [
        "Okay, can everybody hear me at the back?",
        "Yeah, that's a good point.",
        "Good point, okay then.",
    ]
    points = [
        "A glacier forms where more snow falls than melts.",
        "Now, erosion.",
        "Rocks frozen into the glacier scrape the valley floor.",
        "The debris left by a glacier is called a moraine.",
    ]
    script.parts = {0: {"cues": [(n, n + 1, text) for n, text in enumerate(asides + points)]}}
    add("notes.txt", "The canteen closes at three.")
    assert add("week3.flac", MEMO).about.model_dump(exclude_defaults=True) == {
        "kind": "recording",
        "language": "en",
    }
    summary, topic, named = (
        asyncio.run(ask(services, question))
        for question in (
            "Summarise the video",
            "What did she say about erosion?",
            "What did Bo say about erosion?",
        )
    )
    assert [each.text for each in summary.sentences] == [points[0], *points[2:]]
    assert points[2] in topic.answer and topic.sources[0].seconds
    assert named.outcome == "not_found"


async def test_cards_and_summaries_cite_each_sentences_own_time_and_cards_say_to_listen(
    services, add, script
):
    spoken = {
        1: "Welcome to the harbour lecture, everyone.",
        3: "The old harbour wall cost 250 dollars to rebuild.",
        6: "The tall harbour lighthouse was first lit in 1911.",
    }
    script.parts = {0: {"cues": [(at, at + 2, text) for at, text in spoken.items()]}}
    add("memo.flac", MEMO)
    cards, summary = await ask(services, "Make flashcards"), await ask(services, "Summarise memo.flac")
    for answer in (cards, summary):
        sources = {each.n: each for each in answer.sources}
        quotes = [(sources[x.n], x) for each in answer.sentences for x in each.evidence]
        assert len(quotes) > 1
        assert all(spoken[y.seconds[0]] == y.text[x.start : x.end] == x.text for y, x in quotes)
    assert MISHEARD in cards.notice and f"memo.flac, 0:06. {LISTEN}" in to_anki(cards)
    add("talk.vtt", f"WEBVTT\n\n00:01.000 --> 00:03.000\n{spoken[6]}\n".encode())
    subtitled = await ask(services, "Make flashcards from talk.vtt")
    assert MISHEARD not in subtitled.notice and LISTEN not in to_anki(subtitled)
