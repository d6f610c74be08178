"""Shows how figures in the three main statements of annual reports are read, beside the pages' images.

    python benchmarks/statements.py FOLDER OUT [--seed 1] [--figures 200] [--whole]

The figures are drawn from the raw text of the pages, so one that reading lost is listed as lost. Each is
boxed and numbered in its page's image in OUT, to be judged for its row label, period, sign and scale.
"""

import argparse
import random
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pypdfium2 as pdfium
from PIL import ImageDraw

from rag.reading.formats import read_file
from rag.reading.tables.model import DocumentTable, tables_of
from rag.reading.tables.values import number

TITLES = {
    "income": re.compile(
        "(?:consolidated)?(?:statements?of(?:income|operations|earnings)|incomestatements?)"
    ),
    "balance": re.compile("(?:consolidated)?(?:balancesheets?|statements?offinancialposition)"),
    "cash": re.compile("(?:consolidated)?(?:statements?ofcashflows?|cashflows?statements?)"),
}
ANY_TITLE = re.compile("statement|balancesheet|notesto")
CLOSING = re.compile(r"accompanying\snotes|see\snotes")
FEWEST_FIGURES = 30  # a table of contents has fewer
SCALE = 1.7
FIGURE = re.compile(r"(?<![\w.,/-])(?<![a-z] \()\d(?:[\d,.]*\d)?(?![\w/-])")
WORD = re.compile(r"[A-Za-z]{2}")


@dataclass(frozen=True)
class Figure:
    path: Path
    page: int
    digits: str
    nth: int  # among the page's figures with these digits, from the top
    box: tuple[float, float, float, float]


def printed_figures(path: Path, number: int, page: pdfium.PdfPage) -> list[Figure]:
    """Those to the right of their line's last word: not the years, nor figures inside a label."""
    text_page = page.get_textpage()
    text = text_page.get_text_range()
    words = [text_page.get_charbox(match.start(), loose=True) for match in WORD.finditer(text)]
    found = []
    for match in FIGURE.finditer(text):
        left, bottom, _, top = text_page.get_charbox(match.start(), loose=True)
        right = text_page.get_charbox(match.end() - 1, loose=True)[2]
        beside = [box for box in words if box[1] < (top + bottom) / 2 < box[3]]
        in_label = any(box[0] > left - 12 for box in beside) or left < 0.42 * page.get_width()
        is_date = re.fullmatch(r"20[012]\d", match[0]) or text[match.end() : match.end() + 1] == ","
        is_page_number = not beside and abs(left + right - page.get_width()) < 30
        if not (in_label or is_date or is_page_number):
            found.append((match[0], (left, bottom, right, top)))
    found.sort(key=lambda pair: (-round(pair[1][1] / 3), pair[1][0]))
    return [
        Figure(path, number, digits, sum(other == digits for other, _ in found[:at]), box)
        for at, (digits, box) in enumerate(found)
    ]


def statement_figures(path: Path) -> list[Figure]:
    """A statement has its title as one of a page's first lines. The three stand within a few pages."""
    titled = []
    with pdfium.PdfDocument(path) as document:
        texts = [page.get_textpage().get_text_range().lower() for page in document]
        tops = [[re.sub(r"[^a-z]|continued", "", line) for line in text.split("\r")[:10]] for text in texts]
        for at, top in enumerate(tops):
            kinds = [kind for kind, title in TITLES.items() if any(map(title.fullmatch, top))]
            if (
                len(kinds) != 1
                or len(figures := printed_figures(path, at + 1, document[at])) < FEWEST_FIGURES
            ):
                continue
            for more in range(at + 1, min(at + 3, len(texts))):  # it may go on with no title
                if CLOSING.search(texts[more - 1]) or ANY_TITLE.search("".join(tops[more][:5])):
                    break
                figures += printed_figures(path, more + 1, document[more])
            titled.append((at, kinds[0], figures))
    for first, _, _ in titled:
        near = [entry for entry in titled if first <= entry[0] < first + 8]
        if {kind for _, kind, _ in near} == set(TITLES):
            return [figure for _, _, figures in near for figure in figures]
    raise SystemExit(f"The three statements were not found in {path.name}.")


def said(figure: Figure, tables: list[DocumentTable]) -> str:
    cells = [
        (table, row, name, cell)
        for table in tables
        for row in table.rows
        if row.page == figure.page
        for name, cell in table.named_cells(row)[1:]
        if FIGURE.findall(cell) == [figure.digits]
    ]
    if figure.nth >= len(cells):
        return "LOST"
    table, row, name, cell = cells[figure.nth]
    label = " › ".join(filter(None, [row.group, row.cells[0]]))
    return f"{label} | {name} | {number(cell, comma=False)} | {table.unit}"


def draw_page(figures: dict[int, Figure], out: Path) -> None:
    first = next(iter(figures.values()))
    with pdfium.PdfDocument(first.path) as document:
        page = document[first.page - 1]
        picture, height = page.render(scale=SCALE).to_pil().convert("RGB"), page.get_height()
    pen = ImageDraw.Draw(picture)
    for label, figure in figures.items():
        left, bottom, right, top = figure.box
        box = [SCALE * edge for edge in (left - 4, height - top, right + 4, height - bottom)]
        pen.rectangle(box, outline="red")
        pen.text((box[0] - 3, box[1]), str(label), fill="red", anchor="ra", font_size=12)
    picture.save(out / f"{first.path.stem}-{first.page}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="its files named *10K.pdf are taken")
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--figures", type=int, default=200)
    parser.add_argument("--whole", action="store_true", help="also print each page's text as it was read")
    options = parser.parse_args()

    everything = [f for path in sorted(options.folder.glob("*10K.pdf")) for f in statement_figures(path)]
    drawn = sorted(random.Random(options.seed).sample(range(len(everything)), options.figures))
    pages: dict[Path, dict[int, dict[int, Figure]]] = defaultdict(lambda: defaultdict(dict))
    for label, at in enumerate(drawn, 1):
        pages[everything[at].path][everything[at].page][label] = everything[at]
    options.out.mkdir(parents=True, exist_ok=True)
    lost: list[Figure] = []
    for path, sampled in pages.items():
        reading = read_file(path, path.name, lambda share: None)
        tables = tables_of(reading)
        lost += [figure for figure in everything if figure.path == path and said(figure, tables) == "LOST"]
        for page, figures in sampled.items():
            print(f"\n{path.stem}-{page}")
            draw_page(figures, options.out)
            if options.whole:
                print(*(f"    {block.text}" for block in reading.blocks if block.page == page), sep="\n")
            for label, figure in figures.items():
                print(f"{label}. {figure.digits}: {said(figure, tables)}")
    print(f"\n{len(drawn)} of {len(everything):,} figures were drawn.")
    print(f"Of them all, {len(lost)} are in no table's cell:")
    print(*(f"{figure.path.stem}-{figure.page}: {figure.digits}" for figure in lost), sep="\n")


if __name__ == "__main__":
    main()
