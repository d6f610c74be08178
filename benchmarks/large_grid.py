"""Times the Review view in Chromium with a large grid, whose cells are seeded and not computed.

Run from the repository: python -m benchmarks.large_grid [--rows N] [--columns N]
"""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

from benchmarks.large_page import fill
from rag.grids.types import Cell, CellQuote
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Column
from tests.support.browser import Tab, chromium
from tests.support.server import running_server
from tests.support.wire import WireServer

VALUES = {
    "money": lambda dice: f"USD {dice.randrange(10**7):,}",
    "yes_no": lambda dice: dice.choice(["yes", "no"]),
    "date": lambda dice: f"{dice.randrange(1990, 2030)}-{dice.randrange(1, 13):02}-15",
    "number": lambda dice: f"{dice.randrange(365)} days",
    "text": lambda dice: f"The laws of harbour {dice.randrange(50)}, as they stand on the day of signing",
}
# Milliseconds from each step until the frame that shows it has been drawn.
TIMED = """async ([step, times]) => {
    const find = (css) => document.querySelector(`.grids ${css}`);
    const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const until = async (test) => { while (!test()) await drawn(); };
    const press = (key) =>
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    const steps = {
        "Open the grid": () => (find("li a").click(), until(() => find("[role=gridcell]"))),
        "Scroll by two rows": () => find(".matrix").scrollBy(0, 96),
        "Jump to other rows": (n) => find(".matrix").scrollTo(0, (n * 7919) % find(".matrix").scrollHeight),
        "Arrow key": () => press("ArrowDown"),
        "Page Down": () => press("PageDown"),
        "Mark as reviewed": () => press("r"),
        "Sort by a sum of money": (n) => {
            find("[role=columnheader]:nth-child(2)").click();
            find(`[data-action=sort][value=${n % 2 ? "up" : "down"}]`).click();
        },
        "Type in the search box": (n) => {
            find(".grid-search input").value = `day-1${n}`;
            find(".grid-search input").dispatchEvent(new Event("input"));
        },
    };
    const spent = [];
    for (let n = 0; n < times; n++) {
        if (step === "Open the grid" && n) find(".grid-bar [data-action=go]").click();
        await new Promise((done) => setTimeout(done, step === "Open the grid" ? 1000 : 60));
        const started = performance.now();
        await steps[step](n);
        await drawn();
        spent.push(performance.now() - started);
    }
    return spent;
}"""
STEPS = {"Open the grid": 5, "Scroll by two rows": 40, "Jump to other rows": 20, "Arrow key": 40}
STEPS |= {"Page Down": 20, "Mark as reviewed": 10, "Sort by a sum of money": 10, "Type in the search box": 5}


def seed(settings: Settings, width: int) -> None:
    dice, types = random.Random(0), list(VALUES)
    columns = [Column(name=f"Point {n + 1}", question="Which?", type=types[n % 5]) for n in range(width)]
    with Services(settings) as services:
        filled = {}
        for record in services.library.scope(LOCAL_USER, None):
            passage = services.library.passages(LOCAL_USER, record.id)[0]
            quote = CellQuote(text=passage.text[:15], start=0, end=15)
            found = Cell(state="filled", sources=[passage], quote=quote, verdict="supported")
            filled[record.id] = [
                found.model_copy(update={"value": VALUES[each.type](dice), "unsure": dice.random() < 0.1})
                for each in columns
            ]
        services.grids.create(LOCAL_USER, columns, name="Seeded", provider="quotes", filled=filled)


def measure(tab: Tab) -> None:
    """The work is the processor time of the page's thread, which other programs do not lengthen."""
    tools = tab.page.context.new_cdp_session(tab.page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def worked() -> float:
        metrics = {each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]}
        return 1000 * metrics["TaskDuration"]

    print("| Step | Until it is drawn: median | Slowest | The page's work |\n| --- | --- | --- | --- |")
    for step, times in STEPS.items():
        before = worked()
        spent = tab.page.evaluate(TIMED, [step, times])
        figures = (statistics.median(spent), max(spent), (worked() - before) / times)
        print(f"| {step} | {' | '.join(f'{each:.0f} ms' for each in figures)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500)
    parser.add_argument("--columns", type=int, default=20)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, WireServer() as wire:
        settings = Settings(data_dir=Path(scratch), **wire.settings("compatible"))
        fill(settings, args.rows, turns=2)
        seed(settings, args.columns)
        with running_server(Path(scratch), wire.environment("compatible")) as server, chromium() as browser:
            tab = Tab(browser.new_context(viewport={"width": 1440, "height": 900}), server.url)
            tab.button("Review").click()
            tab.page.get_by_role("link", name="Seeded").wait_for()
            measure(tab)
            if tab.faults:
                raise SystemExit(tab.faults)


if __name__ == "__main__":
    main()
