"""PDF pages whose quoted words are drawn in blue, so that pixels tell where a highlight belongs."""

import io

import numpy as np
import pypdfium2 as pdfium
from PIL import Image


def write_lines(canvas, lines, *, x=72, y=700, size=12):
    """Words between asterisks are blue. They may run over lines."""
    blue = False
    for line in lines:
        text = canvas.beginText(x, y)
        text.setFont("Helvetica", size)
        for index, part in enumerate(line.split("*")):
            blue ^= index > 0
            text.setFillColorRGB(0, 0, blue)
            text.textOut(part)
        canvas.drawText(text)
        y -= size * 1.4


def altered(path, *, rotation=0, crop=None):
    """The file's bytes, with every page turned and cropped."""
    saved = io.BytesIO()
    with pdfium.PdfDocument(path) as document:
        for page in document:
            page.set_rotation(rotation)
            if crop:
                page.set_cropbox(*crop)
        document.save(saved)
    return saved.getvalue()


def coverage(picture, rects):
    """The share of the blue ink under `rects`, and the black ink there as a share of the blue."""
    pixels = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB")).astype(int)
    height, width, _ = pixels.shape
    blue, black = pixels[..., 2] - pixels[..., 0] > 110, pixels.max(axis=2) < 110
    under = np.zeros_like(blue)
    for left, top, right, bottom in rects:
        under[round(top * height) : round(bottom * height), round(left * width) : round(right * width)] = True
    assert blue.sum() > 50
    return (blue & under).sum() / blue.sum(), (black & under).sum() / blue.sum()


def assert_covers_the_blue(picture, rects, stray=0.05):
    covered, black = coverage(picture, rects)
    assert covered > 0.97
    assert black < stray
