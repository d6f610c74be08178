"""Helpers change how long a PDF takes, and nothing else."""

import threading
from contextlib import closing

import psutil
import pytest

from rag.reading.pdf import parallel
from rag.reading.pdf.pages import Pages
from rag.reading.worker import ReaderEnded, ReaderProcess
from tests.support.pdfs import draw_pdf, write

TOTAL = 12


@pytest.fixture
def pdf(tmp_path):
    def page(canvas):
        write(canvas, f"Größe {canvas.getPageNumber()}", x=72, y=700)
        canvas.line(72, 690, 300, 690)
        canvas.line(150, 600, 150, 720)

    return draw_pdf(tmp_path / "a.pdf", *[page] * TOTAL)


def in_order(pdf):
    with closing(Pages(pdf)) as pages:
        return [pages.read(number) for number in range(1, TOTAL + 1)]


@pytest.mark.parametrize("crashes", [False, True])
def test_a_helper_gives_the_same_pages_and_is_gone_afterwards(pdf, monkeypatch, crashes):
    expected, before, helped = in_order(pdf), psutil.Process().children(), []
    has_pages, call, grow = threading.Event(), ReaderProcess.call, parallel._Team.grow

    def watched(helper, function, path, numbers, **more):
        if numbers:
            helped.extend(numbers)
            has_pages.set()
            if crashes:
                raise ReaderEnded("It was killed.")
        return call(helper, function, path, numbers, **more)

    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    monkeypatch.setattr(parallel._Team, "grow", lambda team, _: (grow(team, 60), has_pages.wait(60)))
    monkeypatch.setattr(ReaderProcess, "call", watched)
    steps = []
    assert parallel.read_pages(pdf, TOTAL, steps.append) == expected
    assert TOTAL in helped and steps == sorted(steps)
    assert set(psutil.Process().children()) <= set(before)


def test_a_short_file_starts_no_helper(pdf, monkeypatch):
    monkeypatch.setattr(parallel, "usable_cores", lambda: 8)
    monkeypatch.setattr(parallel, "ReaderProcess", None)
    assert parallel.read_pages(pdf, TOTAL, lambda _: None) == in_order(pdf)
