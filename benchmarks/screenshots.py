"""Takes the manual's pictures in Chromium, from the samples and examples/, with no language model.

Run from the repository: python -m benchmarks.screenshots [FOLDER]
"""

import argparse
import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import Tab, chromium
from tests.support.server import ROOT, running_server

DESKTOP, PHONE = {"width": 1280, "height": 760}, {"width": 390, "height": 800}
# The system's own font differs from one machine to the next.
FONT = """document.documentElement.style.setProperty("--sans", "Arial, 'Liberation Sans', sans-serif")"""
MOST_BYTES = 150_000
EXAMPLES = ROOT / "examples"
LEASES = [ROOT / "ui/web/samples/Teapot Lane Bakery lease.txt", *sorted(EXAMPLES.glob("leases/*.txt"))]
COLUMNS = [
    ("Rent", "What is the monthly rent?", "money"),
    ("Deposit", "How much is the deposit?", "money"),
    ("Landlord", "Who is the Landlord?", "text"),
]
DRAFT = """Cloudberry Ferries carried 1.2 million passengers this year. Revenue rose to $18.4 million.

Fuel costs fell by 35%, because two ferries were converted to battery power.

A new pier on Little Puffling opens in June. The company also plans a night service."""
QUESTIONS = """question,answer,file
How many days of paid leave do staff get?,28 days,Moonmoth Observatory handbook.md
What is the allowance for a night shift?,$45,Moonmoth Observatory handbook.md
How much did fuel costs fall?,22%,Cloudberry Ferries annual report.pdf
How many sailings did fog cancel?,41,Cloudberry Ferries annual report.pdf
How much is the bakery's deposit?,"$7,200",Teapot Lane Bakery lease.txt
Who repairs the roof?,The Landlord,Teapot Lane Bakery lease.txt
"""


class Camera:
    def __init__(self, tab: Tab, folder: Path) -> None:
        self.page, self.folder = tab.page, folder

    def take(self, name: str) -> None:
        self.page.evaluate("document.activeElement.blur()")
        self.page.mouse.move(0, 0)
        self.page.wait_for_timeout(1500)  # for a toast to go, and a page to be drawn sharp
        picture = Image.open(io.BytesIO(self.page.screenshot())).convert("RGB")
        path = self.folder / f"{name}.png"
        picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(path, optimize=True)
        print(f"{path}: {path.stat().st_size:,} bytes")
        if path.stat().st_size > MOST_BYTES:
            raise SystemExit(f"That is more than {MOST_BYTES:,}.")


def add(tab: Tab, files: list[Path]) -> None:
    before = tab.documents.count()
    tab.drop({file.name: file.read_bytes() for file in files})
    tab.wait_until_ready(before + len(files))


def chat(tab: Tab, camera: Camera) -> None:
    tab.page.locator("[data-action=sample]").first.click()
    tab.wait_for_answer()
    tab.ask("How many sailings did fog cancel?")
    tab.turns.first.locator(".citation").first.click()
    expect(tab.source.locator(".highlight").first).to_be_visible()
    camera.take("chat")
    tab.page.keyboard.press("Escape")
    tab.ask("Who is the captain of the newest ferry?")
    tab.page.set_viewport_size(PHONE)
    tab.turns.last.get_by_role("button", name="More").scroll_into_view_if_needed()
    camera.take("phone")
    tab.page.set_viewport_size(DESKTOP)


def check(tab: Tab, camera: Camera) -> None:
    tab.button("Check").click()
    tab.page.get_by_label("Text to check").fill(DRAFT)
    tab.button("Check the text").click()
    expect(tab.button("Edit the text")).to_be_visible()
    camera.take("check")


def evaluate(tab: Tab, camera: Camera) -> None:
    tab.button("Evaluate").click()
    tab.button("New evaluation").click()
    with tab.page.expect_file_chooser() as chooser:
        tab.page.get_by_role("button", name="From a file").click()
    chooser.value.set_files({"name": "questions.csv", "mimeType": "text/csv", "buffer": QUESTIONS.encode()})
    tab.button("Start").click()
    expect(tab.button("Make default")).to_be_visible(timeout=300_000)
    camera.take("evaluate")


def table_and_library(tab: Tab, camera: Camera) -> None:
    tab.button("New conversation").click()
    add(tab, [EXAMPLES / "ferry-passengers.csv"])
    tab.ask("Total passengers by route")
    expect(tab.turns.locator(".chart")).to_be_visible()
    camera.take("table")
    tab.button("New conversation").click()
    tab.documents.filter(has_text="handbook.md").locator(".about").click()
    expect(tab.source.locator(".passage").first).to_be_visible()
    camera.take("library")
    tab.page.keyboard.press("Escape")


def review(tab: Tab, camera: Camera) -> None:
    page = tab.page
    tab.button("Collection actions").click()
    tab.button("New collection").click()
    tab.confirm("Create", "Leases")
    expect(page.get_by_label("Collection", exact=True)).to_have_value("Leases")
    expect(tab.documents).to_have_count(0)
    add(tab, LEASES)
    tab.button("Review").click()
    tab.button("New grid").click()
    for place, (heading, question, kind) in enumerate(COLUMNS):
        if place:
            tab.button("Another column").click()
        page.get_by_label("What to find").last.fill(question)
        page.get_by_label("Heading").last.fill(heading)
        page.get_by_label("Type", exact=True).last.select_option(kind)
    page.locator(".grid-form [name=title]").fill("Shop leases")
    tab.button("Fill the grid").click()
    expect(page.get_by_text("cells reviewed")).to_be_visible(timeout=300_000)
    page.get_by_role("gridcell").first.click()
    expect(tab.source.locator("mark").first).to_be_visible()
    camera.take("review")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "docs/images")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as data,
        running_server(data, {"LLM_PROVIDER": "quotes"}) as server,
        chromium() as browser,
    ):
        context = browser.new_context(viewport=DESKTOP, device_scale_factor=1.5, reduced_motion="reduce")
        tab = Tab(context, server.url)
        tab.page.evaluate(FONT)
        for scene in (chat, check, evaluate, table_and_library, review):
            scene(tab, Camera(tab, folder))


if __name__ == "__main__":
    main()
