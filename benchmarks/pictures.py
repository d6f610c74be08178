"""Finds the captioned figures of some PDFs, and draws each crop on its page for you to judge.

python -m benchmarks.pictures --out sheets paper.pdf report.pdf
"""

import argparse
import re
import time
from pathlib import Path

import pypdfium2 as pdfium
from PIL import Image, ImageDraw

from rag.pictures import pages
from rag.pictures.labels import opening
from rag.pictures.types import WHOLE, Entry

TILE, ACROSS, DOWN = (290, 385), 7, 3
# Not the product's own pattern, so that what it overlooks is counted.
CAPTION = re.compile(r"^ ?(?:Fig(?:ure|\.)|Abbildung|Exhibit) ?(\d[\d.]{0,5}?)[:.] ", re.MULTILINE)


def tile(path: Path, number: int, found: list[Entry]) -> Image.Image:
    image = pages.draw(path, True, number, WHOLE, TILE[0] * TILE[1])
    image.thumbnail((TILE[0] - 2, TILE[1] - 2))
    pen = ImageDraw.Draw(image)
    pen.text((0, 0), f"{path.stem[:30]}, p. {number}", fill="green")
    for entry in found:
        edges = [0, 0, 999, 999] if entry.region == WHOLE else map(int, entry.region.split("-"))
        pen.rectangle(
            [x * size / 1000 for x, size in zip(edges, image.size * 2, strict=True)], None, "red", 2
        )
    return image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the contact sheets")
    options, tiles = parser.parse_args(), []
    for path in options.files:
        with pdfium.PdfDocument(path) as document:
            texts = [page.get_textpage().get_text_range() for page in document]
        expected = {number for text in texts for number in CAPTION.findall(text)}
        numbers, seconds = [], []
        for page in (at for at, text in enumerate(texts, 1) if CAPTION.search(text)):
            start = time.process_time()
            found = [each for each in pages.find(path, True, page, []) if opening(each.caption)]
            seconds.append(time.process_time() - start)
            numbers += [label.number for each in found if (label := opening(each.caption))]
            tiles += [tile(path, page, found)] if found else []
        print(
            f"{path.name}: {len(expected & set(numbers))} of {len(expected)} captions, "
            f"{len(numbers) - len(expected & set(numbers))} others, "
            f"{sum(seconds) / max(len(seconds), 1):.2f} s of processor time a page"
        )
    options.out.mkdir(parents=True, exist_ok=True)
    for first in range(0, len(tiles), ACROSS * DOWN):
        sheet = Image.new("RGB", (ACROSS * TILE[0], DOWN * TILE[1]), "grey")
        for at, image in enumerate(tiles[first : first + ACROSS * DOWN]):
            sheet.paste(image, (at % ACROSS * TILE[0], at // ACROSS * TILE[1]))
        sheet.save(options.out / f"sheet-{first // (ACROSS * DOWN) + 1}.png")


if __name__ == "__main__":
    main()
