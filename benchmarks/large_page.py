"""Times the page in Chromium with a small library and with a large one, step by step in turn.

Run from the repository: python -m benchmarks.large_page [--documents 200 20000] [--keep FOLDER]

The libraries are made up, with a passage a document, and one file in a hundred has failed. A time is the
median of the rounds, taken in the page from the action until its result has been painted.
"""

import argparse
import hashlib
import re
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

import httpx
from playwright.sync_api import Request, expect
from sqlalchemy import insert, select

from benchmarks.speed import archive
from benchmarks.speed.archive import ARCHIVE, SMALL
from storage import schema
from storage.database import Database, new_id, now
from storage.folder import DataFolder
from tests.support.browser import Tab, chromium
from tests.support.files import zipped
from tests.support.server import running_server
from tests.support.wire import WireServer
from ui.web.panels.library import SAMPLE_FOLDER

QUESTION = "How many days of paid leave do staff get?"
NOTES = 300  # that are added at the end
POLLS = 5
PATIENCE = 300_000  # milliseconds; the first server builds the index

# Does something, and gives the seconds until `shown` is true of the page, and a frame has been painted.
TIMED = """async () => {
    const $ = (css) => document.querySelector(css);
    const put = (css, value, event) => {
        $(css).value = value;
        $(css).dispatchEvent(new Event(event, {bubbles: true}));
    };
    const count = () => $(".tick-all label").textContent, rows = () => $(".documents .rows").textContent;
    const [countBefore, rowsBefore] = [count(), rows()];
    const counted = () => count() !== countBefore;
    const listed = () => $(".document") && rows() !== rowsBefore;
    const started = performance.now();
    %s;
    while (!(%s)) {
        if (performance.now() - started > 120000) throw new Error("It never showed.");
        await new Promise((next) => setTimeout(next, 4));
    }
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return (performance.now() - started) / 1000;
}"""
SEARCH, TICK_ALL = "'.documents .search input'", "$('.tick-all input').click()"
SWITCH = "put('.collections select', '%s', 'change')"
LIST_STEPS = (  # a label, the action, and what it waits for. They leave the page as they found it
    ("Switch to a collection of 20", SWITCH % SMALL, "listed()"),
    ("Switch back", SWITCH % ARCHIVE, "listed()"),
    ("Go to the last page", "put('.paging input', 1e6, 'change')", "listed()"),
    (None, "put('.paging input', 1, 'change')", "listed()"),
    ("Untick one", "$('.document input').click()", "counted()"),
    ("Tick all", TICK_ALL, "counted()"),
    ("Tick none", TICK_ALL, "counted()"),
    (None, TICK_ALL, "counted()"),
    ("Show the failed files", "$('[data-action=failed]').click()", "listed()"),
    (None, "$('[data-action=failed]').click()", "listed()"),
    ("Find one document", f"put({SEARCH}, 'scan-0.pdf', 'input')", "listed()"),
    ("Find nearly all", f"put({SEARCH}, '.txt', 'input')", "listed()"),
    ("Untick all that match", TICK_ALL, "counted()"),
    ("Tick all that match", TICK_ALL, "counted()"),
    ("Untick one of those", "$('.document input').click()", "counted()"),
    (None, "$('[data-action=filter]').click()", "true"),
    ("Filter by day", "put('.filters [name=to]', '2001-01-01', 'change')", "counted()"),
    ("Lift the filter", "$('[data-action=filter]').click()", "counted()"),
)


def build(root: Path, documents: int) -> None:
    words = re.findall(
        r"[A-Za-z]+", " ".join(x.read_text("utf-8") for x in SAMPLE_FOLDER.glob("*.[mt][dx]*"))
    )
    failed = max(documents // 100, 1)
    archive.build(root, documents - failed, documents - failed, words)
    with closing(Database(DataFolder(root).catalog)) as database, database.write() as sql:
        collection = sql.scalar(select(schema.collections.c.id).filter_by(name=ARCHIVE))
        state = {
            "status": "failed",
            "error": "The PDF is damaged.",
            "warnings": [],
            "pages": 0,
            "passages": 0,
        }
        for number in range(failed):
            data = f"%PDF-{number}".encode()
            sha256 = hashlib.sha256(data).hexdigest()
            (DataFolder(root).originals / sha256).write_bytes(data)
            content = insert(schema.contents).values(sha256=sha256, size=len(data), **state)
            place = {"collection_id": collection, "name": f"scans/scan-{number}.pdf", "added_at": now()}
            made = sql.scalar(content.returning(schema.contents.c.id))
            sql.execute(
                insert(schema.documents).values(id=new_id(), content_id=made, unpacked=False, **place)
            )


def lengthen(root: Path, conversation: str, turns: int) -> None:
    """Copies the conversation's only turn."""
    with closing(Database(DataFolder(root).catalog)) as database, database.write() as sql:
        messages, (turn,) = (
            sql.execute(select(table).filter_by(conversation_id=conversation)).mappings().all()
            for table in (schema.messages, schema.turns)
        )
        follows = turn["branch"]
        for number in range(1, turns):
            pair = [{**x, "id": new_id(), "position": x["position"] + 2 * number} for x in messages]
            asked, told = (each["id"] for each in sorted(pair, key=lambda each: each["position"]))
            sql.execute(insert(schema.messages), pair)
            place = {"question_id": asked, "answer_id": told, "follows": follows, "branch": asked}
            sql.execute(insert(schema.turns).values({**turn, **place}))
            follows = asked


Steps = Iterator[tuple[str | None, float]]


def steps(tab: Tab, root: Path, options: argparse.Namespace) -> Steps:
    page = tab.page
    page.set_default_timeout(PATIENCE)

    def timed(action: str, shown: str) -> float:
        page.bring_to_front()
        return page.evaluate(TIMED % (action, shown))

    def clocked(work: Callable[[], object]) -> float:
        page.bring_to_front()
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    def reload() -> None:
        page.reload(wait_until="commit")
        page.wait_for_function("document.querySelector('.document')")

    yield "Open the large collection for the first time since the start", timed(SWITCH % ARCHIVE, "listed()")
    httpx.post(f"{tab.url}/rag/search", json={"query": QUESTION, "collection": ARCHIVE}, timeout=None)
    for _ in range(options.rounds):
        page.evaluate("sessionStorage.clear()")
        yield "Open the page", clocked(reload)
        page.wait_for_selector(".welcome [data-action=suggested]")
        for label, action, shown in LIST_STEPS:
            yield label, timed(action, shown)
            page.wait_for_timeout(50)
    page.screenshot(path=root.with_suffix(".png"))

    ask = f"put('#dock textarea', '{QUESTION}', 'input'); $('#dock textarea').form.requestSubmit()"
    for label in None, *["Ask with that selection, until the answer is stored"] * options.rounds:
        tab.button("New conversation").first.click()
        expect(tab.turns).to_have_count(0)
        yield label, timed(ask, "$('.turn:not([aria-busy])')")
        tab.wait_for_answer()
    conversation = page.evaluate("new URLSearchParams(location.search).get('conversation')")
    yield "Bytes of that conversation", len(httpx.get(f"{tab.url}/rag/conversations/{conversation}").content)
    lengthen(root, conversation, options.turns)
    tab.button("New conversation").first.click()
    yield f"Open a chat of {options.turns} turns", timed("$('.conversations .item a').click()", "$('.turn')")
    httpx.delete(f"{tab.url}/rag/conversations/{conversation}")
    tab.button("New conversation").first.click()
    yield from _while_adding(tab, timed)
    if tab.faults:
        raise SystemExit(tab.faults)


def _while_adding(tab: Tab, timed: Callable[[str, str], float]) -> Steps:
    """The two libraries are not at work at once, so the figures are given only at the end."""
    tab.page.bring_to_front()
    notes = zipped({f"{n}.txt": f"Note {new_id()}: berth {n} is free." for n in range(NOTES)})
    with httpx.Client(base_url=f"{tab.url}/rag", timeout=None) as http:
        reply = http.post("/documents", data={"collection": ARCHIVE}, files={"files": ("notes.zip", notes)})
        found = []
        for _ in range(POLLS):
            with tab.page.expect_event("requestfinished", _is_listing) as poll:
                tab.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
            request, sizes = poll.value, poll.value.sizes()
            found += [
                ("A poll while files are added", request.timing["responseEnd"] / 1000),
                ("Bytes of that poll", sizes["requestBodySize"] + sizes["responseBodySize"]),
                ("Tick one meanwhile", timed("$('.document input').click()", "counted()")),
            ]
        http.delete(f"/documents/{reply.json()['documents'][0]['id']}").raise_for_status()
    yield from found


def _is_listing(request: Request) -> bool:
    return '"list_documents"' in (request.post_data or "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, nargs=2, default=[200, 20_000])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument(
        "--keep", type=Path, help="keep the libraries and screenshots here, and use them again"
    )
    options = parser.parse_args()
    figures = defaultdict[str, tuple[list[float], list[float]]](lambda: ([], []))
    with ExitStack() as stack:
        folder = (options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))).absolute()
        wire, browser = stack.enter_context(WireServer("Staff get 25 days.")), stack.enter_context(chromium())
        sides = []
        for documents in options.documents:
            root = folder / f"page-{documents}"
            if not root.exists():
                build(root, documents)
            server = stack.enter_context(running_server(root, wire.environment("compatible")))
            httpx.post(
                f"{server.url}/rag/search", json={"query": QUESTION, "collection": SMALL}, timeout=None
            )
            sides.append(steps(Tab(browser.new_context(), server.url, collection=SMALL), root, options))
        for (label, small), (_, large) in zip(*sides, strict=True):
            if label:
                print(f"{label}: {small:.3f}, {large:.3f}", file=sys.stderr)
                figures[label][0].append(small)
                figures[label][1].append(large)
    print("| Step | {:,} documents | {:,} | Ratio |\n| --- | --- | --- | --- |".format(*options.documents))
    for label, both in figures.items():
        small, large = map(median, both)
        shown = (f"{x:,.0f}" if label.startswith("Bytes") else f"{x * 1000:,.0f} ms" for x in (small, large))
        print(f"| {label} | {' | '.join(shown)} | {large / small:.2f} |")


if __name__ == "__main__":
    main()
