import io
import threading

import pytest
from PIL import Image

from rag.library.ingestion import queue
from rag.reading.worker import ReaderProcess
from rag.types import LOCAL_USER
from tests.support.asking import passages_for
from tests.support.pdfs import draw_pdf, photograph, scanned, write
from tests.support.waiting import settled

TYPED = "The lighthouse is painted every third summer."
SCANNED = "The ferry leaves the harbour at seven every morning."
STAMPED = "The orchard opens in the last week of August."


def says(text):
    return lambda canvas: write(canvas, text, size=12)


def png(picture):
    picture.save(file := io.BytesIO(), "png")
    return file.getvalue()


def pages_found(services, query, text):
    return [found.pages for found in passages_for(services, query) if text in found.text]


@pytest.fixture
def held(monkeypatch):
    """Stops OCR halfway through its first page, until the test lets it go on."""
    reached, go_on = threading.Event(), threading.Event()
    recognize = ReaderProcess.recognize

    def slowly(self, path, pages, progress):
        def report(share):
            progress(share)
            if share > 0:
                reached.set()
                go_on.wait(60)

        return recognize(self, path, pages, report)

    monkeypatch.setattr(ReaderProcess, "recognize", slowly)
    yield reached, go_on
    go_on.set()


def test_text_pages_are_searchable_while_scans_are_read(services, held, tmp_path, monkeypatch):
    def stamped(canvas):
        scanned(says(STAMPED))(canvas)
        write(canvas, "Received by the registry", y=400)

    monkeypatch.setattr(queue, "SCAN_BATCH", 1)
    reached, go_on = held
    path = draw_pdf(tmp_path / "mixed.pdf", scanned(says(SCANNED)), says(TYPED), stamped)
    added = services.library.add(LOCAL_USER, path.name, io.BytesIO(path.read_bytes()), None)

    assert reached.wait(120)
    waiting = services.library.document(LOCAL_USER, added.id)
    assert (waiting.status, waiting.activity) == ("searchable", "Reading scanned pages, 2 left")
    assert 0 < waiting.progress < 1
    (pages,) = pages_found(services, "lighthouse", TYPED)
    assert 2 in pages and pages_found(services, "ferry", SCANNED) == []

    go_on.set()
    done = settled(services, added.id)
    assert (done.status, done.pages, done.warnings) == ("ready", 3, [])
    passages = services.library.passages(LOCAL_USER, added.id)
    text = "\n".join(passage.text for passage in passages)
    assert text.splitlines() == [SCANNED, TYPED, STAMPED, "Received by the registry"]
    assert pages_found(services, "ferry", SCANNED)[0][0] == 1
    assert pages_found(services, "orchard", STAMPED)[0][-1] == 3


def test_an_image_is_read(services, add):
    document = add("notice.png", png(photograph(says(SCANNED))))
    assert (document.status, document.warnings) == ("ready", [])
    assert pages_found(services, "when does the boat go", SCANNED) == [[1]]


def test_an_image_without_text_fails_and_says_so(add):
    document = add("sky.png", png(Image.radial_gradient("L")))
    assert document.status == "failed" and "OCR found no text" in document.error
