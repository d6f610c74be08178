"""The rows about questions during each kind of background work.

The same questions are timed while idle before and after it, once their one-off work is done. None is one
that the server remembers, and before each the work has time to take all cores again.
"""

import io
import random
import threading
import time
import wave
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import mean

import pypdfium2 as pdfium

from benchmarks.speed.bench import QUESTIONS, REPORTS, Bench, Line, duration, within
from benchmarks.speed.processes import ROOT, Server, seconds, wait_until

Running = Iterator[Callable[[], bool]]  # gives one function: whether the work is under way

OTHER = "Background"
PAUSE = 0.3  # seconds
CLIP, CLIPS, RATE = ROOT / "tests/support/ferry.webm", 100, 16_000
SCANNED_PAGES = 8


@contextmanager
def _uploaded(server: Server, files: dict[str, bytes], activity: str) -> Running:
    ids = server.upload(files, OTHER)

    def is_running() -> bool:
        listed = server.call("GET", "/rag/documents", params={"collection": OTHER})["documents"]
        if errors := [each["error"] for each in listed if each["status"] == "failed"]:
            raise RuntimeError(errors[0])
        return any((each["activity"] or "").startswith(activity) for each in listed)

    try:
        wait_until(is_running)
        yield is_running
    finally:
        for each in ids:
            server.call("DELETE", f"/rag/documents/{each}")


def _text(bench: Bench, paragraphs: int, seed: int) -> bytes:
    chance = random.Random(seed)
    return "\n\n".join(" ".join(chance.choices(bench.words, k=150)) + "." for _ in range(paragraphs)).encode()


@contextmanager
def reading(bench: Bench) -> Running:
    """Copies of the report, so it takes in the reading processes, the cutting and the keyword index."""
    pdf = bench.pdf.read_bytes()
    files = {f"{n}.pdf": pdf + f"\n% {n}".encode() for n in range(2 + len(bench.questions))}
    with _uploaded(bench.server, files, "Reading") as is_running:
        yield lambda: is_running() or time.sleep(0.05) or is_running()  # it may be between two files


@contextmanager
def embedding(bench: Bench) -> Running:
    with _uploaded(bench.server, {"large.txt": _text(bench, 1500, 0)}, "Indexing") as is_running:
        yield is_running


@contextmanager
def ocr(bench: Bench) -> Running:
    with pdfium.PdfDocument(bench.pdf) as document:
        numbers = (n % len(document) for n in range(SCANNED_PAGES))
        pages = [document[n].render(scale=2, grayscale=True).to_pil() for n in numbers]
    pages[0].save(scan := io.BytesIO(), "PDF", save_all=True, append_images=pages[1:], resolution=144)
    with _uploaded(bench.server, {"scan.pdf": scan.getvalue()}, "Reading scanned") as is_running:
        time.sleep(3)  # its models load
        yield is_running


@contextmanager
def transcription(bench: Bench) -> Running:
    import av

    with av.open(CLIP) as clip:
        resample = av.AudioResampler("s16", "mono", RATE).resample
        sound = b"".join(x.to_ndarray().tobytes() for frame in clip.decode(audio=0) for x in resample(frame))
    with wave.open(recording := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(sound * CLIPS)
    with _uploaded(bench.server, {"talk.wav": recording.getvalue()}, "Transcribing") as is_running:
        time.sleep(5)  # its model loads
        yield is_running


@contextmanager
def _job(server: Server, route: str) -> Running:
    try:
        wait_until(is_running := lambda: server.call("GET", route)["status"] == "running")
        time.sleep(1)
        yield is_running
    finally:
        server.call("POST", f"{route}/stop")
        server.call("DELETE", route)


@contextmanager
def grid(bench: Bench) -> Running:
    asked = [f"{each[:-1]} in {year}?" for year in range(2016, 2019) for each in QUESTIONS]
    asked += [f"Does the report mention {word}?" for word in sorted(set(bench.words[::97]))[-20:]]
    columns = [{"question": each, "type": "yes_no" if each.startswith("Does") else "text"} for each in asked]
    random.Random(0).shuffle(columns)
    made = bench.server.call("POST", "/rag/grids", json={"collection": REPORTS, "columns": columns})
    with _job(bench.server, f"/rag/grids/{made['id']}") as is_running:
        yield is_running


@contextmanager
def evaluation(bench: Bench) -> Running:
    asked = [f"{each[:-1]} in {year}?" for year in range(2000, 2019) for each in QUESTIONS]
    cases = [{"id": str(n), "question": each, "answers": ["unknown"]} for n, each in enumerate(asked)]
    plan = {"collection": REPORTS, "questions": cases}
    (run,) = bench.server.call("POST", "/rag/eval/runs", json=plan)["runs"]
    with _job(bench.server, f"/rag/eval/runs/{run['id']}") as is_running:
        yield is_running


@contextmanager
def _repeated(step: Callable[[], object]) -> Running:
    finished = threading.Event()

    def repeat() -> None:
        while not finished.is_set():
            step()

    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(repeat)
        try:
            yield lambda: not work.done()
        finally:
            finished.set()
        work.result()


@contextmanager
def summary(bench: Bench) -> Running:
    def summarise() -> None:
        if bench.server.ask(bench.unasked("Summarise the report."), REPORTS)["route"] != "summary":
            raise RuntimeError("No summary was made.")

    with _repeated(summarise) as is_running:
        yield is_running


WORK = {each.__name__: each for each in (reading, embedding, ocr, transcription, grid, evaluation, summary)}


def busy(bench: Bench) -> Iterator[Line]:
    server = bench.server

    def timed(is_running: Callable[[], bool] = lambda: True) -> list[float]:
        times = []
        for question in bench.questions:
            time.sleep(PAUSE)
            if not is_running():
                raise RuntimeError("The work was over before the questions were.")
            times.append(seconds(server.ask, bench.unasked(question), REPORTS))
        return times

    for question in bench.questions:
        server.ask(question, REPORTS)
    before, stalls = timed(), []

    def probe() -> None:
        time.sleep(0.1)
        stalls.append(seconds(server.call, "GET", "/healthz"))

    for name in bench.options.work:
        with WORK[name](bench) as is_running, _repeated(probe):
            during = timed(is_running)
        wait_until(server.is_idle)  # the pages or minutes under way are finished first
        for question in bench.questions:
            server.ask(bench.unasked(question), REPORTS)  # and what that made it forget is made again
        after = timed()
        work = f"A question during background work: {name}"
        yield within(work, mean(during), "idle", mean(before + after), 1.25)
        before = after
    yield Line("The server's longest stall during that work", duration(max(stalls)))
