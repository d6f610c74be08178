"""What the rows share: the options, a server and a baseline that hold the PDF, and the table's lines."""

import time
from argparse import Namespace
from collections import Counter
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pypdfium2 as pdfium

from benchmarks.speed import archive
from benchmarks.speed.processes import Baseline, Server

REPORTS = "Reports"
PASSAGES_A_DOCUMENT = 50
QUESTIONS = (
    "How much did the company spend on research and development?",
    "How many people does the company employ?",
    "What are the main risks to the business?",
    "Which business segments does the company report?",
    "What dividends were paid to shareholders?",
    "How did net sales change from the year before?",
    "What lawsuits is the company involved in?",
)


class Line(NamedTuple):
    work: str
    footnote: str
    against: str = ""
    result: str = ""
    target: str = ""
    met: bool | None = None


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def faster(work: str, ours: float, theirs: float, least: float | None) -> Line:
    ratio = theirs / ours
    line = Line(work, duration(ours), f"baseline: {duration(theirs)}", f"{ratio:.1f}× as fast")
    return line._replace(target=f"at least {least:g}×", met=ratio >= least) if least else line


def within(work: str, ours: float, name: str, theirs: float, most: float | None) -> Line:
    ratio = ours / theirs
    line = Line(work, duration(ours), f"{name}: {duration(theirs)}", f"{ratio:.2f}× as long")
    return line._replace(target=f"at most {most:g}×", met=ratio <= most) if most else line


def size(work: str, megabytes: float, most: float) -> Line:
    return Line(work, f"{megabytes:,.0f} MB", target=f"at most {most:,} MB", met=megabytes <= most)


def page_texts(pdf: Path) -> list[str]:
    with pdfium.PdfDocument(pdf) as document:
        return [page.get_textpage().get_text_range() for page in document]


class Bench:
    """Each part is made when a row first needs it, and lasts until `opened` closes."""

    def __init__(self, options: Namespace, folder: Path, opened: ExitStack) -> None:
        self.options = options
        self.folder = folder
        self.questions = QUESTIONS[: options.searches]
        self.upload_times: dict[str, float] = {}
        self.baseline_times: dict[str, float] = {}
        self._opened = opened
        self._asked: Counter[str] = Counter()

    def unasked(self, question: str) -> str:
        """The server remembers its work on a question. With another gap in it, it is a new one."""
        self._asked[question] += 1
        return question.replace(" ", " " * (1 + self._asked[question]), 1)

    @cached_property
    def pdf(self) -> Path:
        if self.options.pdf is None:
            raise RuntimeError("This row needs --pdf.")
        if not self.options.pages:
            return self.options.pdf.absolute()
        with pdfium.PdfDocument(self.options.pdf) as whole, pdfium.PdfDocument.new() as part:
            part.import_pages(whole, list(range(min(self.options.pages, len(whole)))))
            part.save(self.folder / self.options.pdf.name)
        return self.folder / self.options.pdf.name

    @cached_property
    def words(self) -> list[str]:
        """Made-up passages draw on these, to have the word frequencies of real text."""
        return [word for text in page_texts(self.pdf) for word in text.split() if word.isalpha()]

    def archive(self, passages: int, documents: int | None = None) -> Path:
        """A made-up library's data folder. One that `--keep` holds already is used again."""
        documents = documents or max(passages // PASSAGES_A_DOCUMENT, 1)
        folder = (self.options.keep or self.folder).absolute() / f"{passages}-in-{documents}"
        if not folder.exists():
            archive.build(folder, passages, documents, self.words)
        return folder

    @cached_property
    def server(self) -> Server:
        files = {self.pdf.name: self.pdf.read_bytes()}
        settings = {"OLLAMA_BASE_URL": self.options.ollama} if self.options.ollama else {}
        server = self._opened.enter_context(closing(Server(self.folder / "library", **settings)))
        server.load_models()
        started = time.perf_counter()
        ids = server.upload(files, REPORTS)
        server.wait_for("searchable", ids, REPORTS)
        self.upload_times["searchable"] = time.perf_counter() - started
        if "[" not in server.ask(QUESTIONS[0], REPORTS)["answer"]:
            raise RuntimeError("The first answer has no citation.")
        self.upload_times["answered"] = time.perf_counter() - started
        server.wait_for("ready", ids, REPORTS)
        self.upload_times["embedded"] = time.perf_counter() - started
        return server

    @cached_property
    def baseline(self) -> Baseline:
        baseline = self._opened.enter_context(closing(Baseline(self.options.baseline_python)))
        self.baseline_times = baseline.call("ingest", pdf=str(self.pdf), question=QUESTIONS[0])
        return baseline
