"""Times the PDF reader against bare pdfium and pypdf, and checks how it grows with the number of pages.

    python benchmarks/pdf_reading.py FILE_OR_FOLDER...

Needs pypdf. Times are processor time. Exits 1 if a target is missed.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pypdfium2 as pdfium

from rag.reading.pdf.reader import read_pdf

LEAST_SPEED_UP = 4  # over pypdf
MOST_GROWTH = 12  # in time, from 160 pages to 1,600
MOST_MEGABYTES = 1000


def read_with_pdfium(path: Path) -> None:
    with pdfium.PdfDocument(path) as document:
        for page in document:
            page.get_textpage().get_text_range()
            page.close()


def read_with_pypdf(path: Path) -> None:
    import pypdf

    for page in pypdf.PdfReader(path).pages:
        page.extract_text()


def seconds(read: Callable[[Path], object], paths: list[Path]) -> float:
    start = time.process_time()
    for path in paths:
        read(path)
    return time.process_time() - start


def count_pages(path: Path) -> int:
    with pdfium.PdfDocument(path) as document:
        return len(document)


def write_long_pdf(paths: list[Path], copies: int, target: Path) -> None:
    """The same 160 pages, `copies` times over."""
    with pdfium.PdfDocument.new() as long:
        for copy in range(1, copies + 1):
            while len(long) < 160 * copy:
                for path in paths:
                    with pdfium.PdfDocument(path) as source:
                        if wanted := min(len(source), 160 * copy - len(long)):
                            long.import_pages(source, list(range(wanted)))
        long.save(target)


def time_and_megabytes(path: Path) -> tuple[float, float]:
    taken = seconds(read_pdf, [path])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return taken, peak / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, help="PDFs with text, or folders of them")
    given = parser.parse_args().paths
    paths = [pdf for path in given for pdf in (sorted(path.rglob("*.pdf")) if path.is_dir() else [path])]
    if not paths:
        parser.error("no PDFs were found")

    # Each step has a fresh process, so that the peak memory is the reader's own.
    growth = []
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        for copies in (1, 10):
            long = Path(folder, f"{copies}.pdf")
            pool.apply(write_long_pdf, (paths, copies, long))
            growth.append(pool.apply(time_and_megabytes, (long,)))
    (short_time, _), (long_time, megabytes) = growth

    pages = sum(map(count_pages, paths))
    ours, bare, other = (seconds(read, paths) for read in (read_pdf, read_with_pdfium, read_with_pypdf))
    print(f"{len(paths)} files, {pages:,} pages")
    for name, taken in (("Footnote", ours), ("bare pdfium", bare), ("pypdf", other)):
        print(f"  {name:12}{pages / taken:6.0f} pages a second")
    print(f"{other / ours:.1f} times as fast as pypdf (target: at least {LEAST_SPEED_UP})")
    print(f"{ours / bare:.1f} times the cost of bare pdfium")
    print(f"160 pages in {short_time:.2f} s, 1,600 in {long_time:.2f} s")
    print(f"  {long_time / short_time:.1f} times as long (target: at most {MOST_GROWTH})")
    print(f"  {megabytes:.0f} MB at the peak (target: under {MOST_MEGABYTES:,})")
    met = (
        other >= LEAST_SPEED_UP * ours
        and long_time <= MOST_GROWTH * short_time
        and megabytes < MOST_MEGABYTES
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
