"""The rows about what Footnote costs a computer: starting, memory and disk."""

import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from statistics import median

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.speed.bench import REPORTS, Bench, Line, size, within
from benchmarks.speed.processes import PATIENCE, ROOT, Server, seconds, wait_until
from rag.models.encoders.memory import REST_SECONDS

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
# Without the time that Python takes to end, or the MCP SDK, which Gradio loads if it is there.
IMPORT_GRADIO = "import os, sys; sys.modules['mcp'] = None; import gradio; os._exit(0)"
MOST_GROWTH = 0.05
NOTES = 20
TEXT_MODELS = 4
CLAIM = "The company says that its business and its spending have changed."


def start(bench: Bench) -> Iterator[Line]:
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        raise RuntimeError("This row needs Chromium on PATH.")
    imports, served, usable = [], [], []
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=program).new_context()
        context.set_default_timeout(PATIENCE * 1000)
        for run in range(1 + bench.options.starts):
            page = context.new_page()
            started = time.perf_counter()
            with closing(Server(bench.folder / "start")) as server:
                wait_until(server.is_listening)
                page.goto(server.url, wait_until="commit")
                served.append(time.perf_counter() - started)
                page.get_by_role("textbox", name="Question", exact=True).wait_for()
                page.locator(".documents .rows li").first.wait_for(state="attached")
                usable.append(time.perf_counter() - started)
                page.close()
            if run:
                imports.append(seconds(subprocess.run, [sys.executable, "-c", IMPORT_GRADIO], check=True))
    # The first start makes the data folder and fills the system's file cache.
    gradio = median(imports)
    yield within("Start until the page is served", median(served[1:]), "`import gradio`", gradio, None)
    yield within("Start until the page is usable", median(usable[1:]), "`import gradio`", gradio, 1.7)


def memory(bench: Bench) -> Iterator[Line]:
    server, count = bench.server, bench.options.questions
    for question in bench.questions:
        server.ask(question, REPORTS)
        # Whole passages, as when a model's answer is checked: the checker's memory grows with their length.
        passages = server.search(question, REPORTS)
        server.call("POST", "/rag/verify", json={"text": CLAIM, "passages": [" ".join(passages)]})
    if (loaded := server.loaded_models()) is not None and loaded < TEXT_MODELS:
        raise RuntimeError(f"Only {loaded} of the {TEXT_MODELS} text models are loaded.")
    yield size("Memory with the embedder, reranker, checker and reader in use", server.megabytes(), 750)
    time.sleep(REST_SECONDS + 2)
    yield size("The same, at rest", server.megabytes(), 750)

    # Short notes, so that hundreds of questions take about a minute.
    notes = {f"{pier}.txt": f"The ferry from pier {pier} leaves at noon.".encode() for pier in range(NOTES)}
    server.wait_for("ready", server.upload(notes, "Notes"), "Notes")
    readings = []
    for number in range(count):
        answer = server.ask(bench.unasked(f"When does the ferry leave pier {number % NOTES}?"), "Notes")
        if answer["outcome"] != "answered":
            raise RuntimeError(f"Question {number} was not answered.")
        if number in (count // 10, count - 1):
            readings.append(server.megabytes())
    growth = readings[-1] / readings[0] - 1
    yield Line(
        f"Memory after {count} questions",
        f"{readings[-1]:,.0f} MB",
        f"after {count // 10 + 1}: {readings[0]:,.0f} MB",
        f"{growth:+.1%}",
        f"at most {MOST_GROWTH:+.0%}",
        growth <= MOST_GROWTH,
    )


def install(_bench: Bench) -> Iterator[Line]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    files = {
        Path(str(file.locate()))
        for name in _with_dependencies(project["dependencies"])
        for file in importlib.metadata.files(name) or ()
    }
    files |= {Path(importlib.util.cache_from_source(str(file))) for file in files if file.suffix == ".py"}
    total = sum(file.stat().st_size for file in files if file.is_file())
    yield size("Install, without models and test tools", total / 1e6, 1100)


def _with_dependencies(requirements: list[str]) -> set[str]:
    seen: set[tuple[str, str]] = set()
    waiting = [(Requirement(text), "") for text in requirements]
    while waiting:
        wanted, for_extra = waiting.pop()
        if wanted.marker and not wanted.marker.evaluate({"extra": for_extra}):
            continue
        name = canonicalize_name(wanted.name)
        for extra in ("", *wanted.extras):
            if (name, extra) not in seen and next(iter(importlib.metadata.distributions(name=name)), None):
                seen.add((name, extra))
                waiting += [(Requirement(text), extra) for text in importlib.metadata.requires(name) or ()]
    return {name for name, _ in seen}
