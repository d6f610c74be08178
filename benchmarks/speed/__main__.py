"""Measures Footnote's speed and size against the baseline, and prints a Markdown table.

Exits 1 if a row could not be measured. A missed target shows in the table.
"""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.speed import answering, busy, footprint, million, notes, scale, sheets
from benchmarks.speed.bench import QUESTIONS, Bench, Line

# In running order: memory is read before the large upload of `busy`.
ROWS = {
    "start": footprint.start,
    "upload": answering.upload,
    "search": answering.search,
    "memory": footprint.memory,
    "ollama": answering.ollama,
    "sheet": sheets.sheet,
    "busy": busy.busy,
    "notes": notes.notes,
    "scale": scale.scale,
    "documents": scale.documents,
    "recall": million.recall,
    "million": million.million,
    "install": footprint.install,
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, default=list(ROWS), help="default: all")
    add("--pdf", type=Path, help="a company's annual report")
    add("--baseline-python", type=Path, help="the Python of the baseline's environment")
    add("--ollama", metavar="URL", help="the address of a running Ollama")
    add("--model", help="one of its chat models")
    add("--evidence", help="the report's figure for research spending, which the prompt must hold")
    add("--pages", type=positive, help="use only the first pages of the PDF")
    add("--passages", type=positive, default=100_000, help="in the large library (default: %(default)s)")
    add("--keep", type=Path, metavar="FOLDER", help="where the large libraries are built, and used again")
    add("--sheet-rows", type=positive, default=50_000, help="in the large sheet (default: %(default)s)")
    add("--work", nargs="+", choices=busy.WORK, default=list(busy.WORK), help="of `busy` (default: all)")
    add("--questions", type=positive, default=500, help="over which memory is watched (default: %(default)s)")
    add("--searches", type=positive, default=len(QUESTIONS), help="for a median (default: all %(default)s)")
    add("--starts", type=positive, default=2, help="for a median (default: %(default)s)")
    options = parser.parse_args()
    for path in (options.pdf, options.baseline_python):
        if path and not path.is_file():
            parser.error(f"{path} is not a file")
    return options


def show(line: Line) -> None:
    cells = [*line[:-1], {True: "yes", False: "no", None: ""}[line.met]]
    print("|", " | ".join(" ".join(cell.replace("|", "/").split()) for cell in cells), "|", flush=True)


def main() -> int:
    options, failed, times = parse_options(), False, []
    print("| Work | Footnote | Against | Result | Target | Met |\n" + "| --- " * 6 + "|", flush=True)
    with tempfile.TemporaryDirectory(prefix="footnote-speed-") as folder, ExitStack() as opened:
        bench = Bench(options, Path(folder), opened)
        for name in (name for name in ROWS if name in options.rows):
            started = time.perf_counter()
            try:
                for line in ROWS[name](bench):
                    show(line)
            except Exception as error:
                failed = True
                show(Line(name, f"not measured. {type(error).__name__}: {error}"[:300]))
            times.append(f"{name} {time.perf_counter() - started:.0f} s")
    print(f"\nThe rows took: {', '.join(times)}.", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
