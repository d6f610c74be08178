"""Times the page in Chromium with a large library and a long chat.

Run from the repository: python -m benchmarks.large_page [--documents N] [--turns N] [--keep FOLDER]

One document and one answer are made as usual, and their rows are copied, so nothing else is embedded.
"""

import argparse
import asyncio
import hashlib
import io
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from playwright.sync_api import expect
from sqlalchemy import insert, select

from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from storage import schema
from storage.database import Database, new_id
from tests.support.asking import ask
from tests.support.browser import Tab, chromium
from tests.support.server import running_server
from tests.support.waiting import settled
from tests.support.wire import WireServer

FACTS = [f"Berth {n} at Pebble Harbour costs ${n + 4} a night." for n in range(1, 5)]
FILLER = "Visiting boats report to the harbour office, which opens at dawn and closes at dusk. " * 9
QUESTION = "What do the berths cost?"
WATCH = """() => {
    window.longest = 0;
    const note = (list) => list.getEntries().forEach(({duration}) => (longest = Math.max(longest, duration)));
    new PerformanceObserver(note).observe({type: "longtask"});
}"""


def fill(settings: Settings, documents: int, turns: int) -> None:
    text = "".join(f"# Berth {n}\n\n{fact} {FILLER}\n\n" for n, fact in enumerate(FACTS, start=1))
    with Services(settings) as services:
        settled(services, services.library.add(LOCAL_USER, "berths.md", io.BytesIO(text.encode())).id)
        asyncio.run(ask(services, QUESTION))
        settled(services, services.library.add(LOCAL_USER, "log.txt", io.BytesIO(b"Calm and clear.")).id)
    with closing(Database(services.folder.catalog)) as database, database.write() as sql:
        content, document, passage = (
            dict(sql.execute(select(table).order_by(key.desc())).mappings().all()[0])
            for table, key in (
                (schema.contents, schema.contents.c.id),
                (schema.documents, schema.documents.c.content_id),
                (schema.passages, schema.passages.c.id),
            )
        )
        numbers = range(1000, 1000 + documents - 2)
        hashes = {n: hashlib.sha256(str(n).encode()).hexdigest() for n in numbers}
        sql.execute(insert(schema.contents), [content | {"id": n, "sha256": hashes[n]} for n in numbers])
        sql.execute(insert(schema.passages), [passage | {"id": n, "content_id": n} for n in numbers])
        named = [{"id": new_id(), "content_id": n, "name": f"logs/{n // 100}/day-{n}.txt"} for n in numbers]
        sql.execute(insert(schema.documents), [document | each for each in named])
        pair = sql.execute(select(schema.messages).order_by("position")).mappings().all()
        copies = [{**pair[n % 2], "id": new_id(), "position": n} for n in range(2, 2 * turns)]
        sql.execute(insert(schema.messages), copies)
    with Services(settings) as services:
        services.indexer.index()


def measure(tab: Tab, wire: WireServer, pictures: Path) -> None:
    page, search = tab.page, tab.page.get_by_label("Find a document")
    page.evaluate(WATCH)

    def timed(label: str, act: Callable[[], object], wait: Callable[[], object] = lambda: None) -> None:
        page.evaluate("longest = 0")
        started = time.perf_counter()
        act()
        wait()
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        print(f"| {label} | {time.perf_counter() - started:.2f} s | {page.evaluate('longest'):.0f} ms |")

    def shown(selector: str) -> Callable[[], object]:
        return lambda: page.wait_for_function("(css) => document.querySelector(css)", arg=selector)

    def answer() -> None:
        wire.reply(" ".join(FACTS), delay=0.02)
        page.keyboard.press("Enter")
        shown(".turn[aria-busy]")()
        page.wait_for_function("() => !document.querySelector('.turn[aria-busy]')")

    print("| Step | Until it shows | Longest task over 50 ms |\n| --- | --- | --- |")
    timed("Find a document", lambda: search.fill("day-1001"), shown(".document:only-child"))
    timed("Clear that", lambda: search.fill(""), shown(".documents [data-action=more]"))
    timed("Untick a document", page.locator(".document input").last.uncheck)
    timed("Open the chat", tab.conversations.last.locator("a").click, shown(".turn:last-child .citation"))
    page.locator("#dock textarea").focus()
    timed(f"Type {len(QUESTION)} characters", lambda: page.keyboard.type(QUESTION))
    timed("Get a scripted answer", answer)
    timed("Open a source", tab.answer.locator(".citation").first.click, shown("#source mark"))
    page.screenshot(path=pictures / "page.png")
    expect(tab.turns.last).to_contain_text(FACTS[0][:-1])
    if tab.faults:
        raise SystemExit(tab.faults)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=5000)
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="keep the library and a screenshot here, and use it again")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, WireServer(" ".join(FACTS)) as wire:
        folder = (args.keep or Path(scratch)).absolute()
        if not (folder / "data").exists():
            fill(
                Settings(data_dir=folder / "data", **wire.settings("compatible")), args.documents, args.turns
            )
        with running_server(folder / "data", wire.environment("compatible")) as server, chromium() as browser:
            measure(Tab(browser.new_context(), server.url), wire, folder)


if __name__ == "__main__":
    main()
