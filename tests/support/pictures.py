"""Pages and slides with figures. Each picture has one colour, by which a test knows it."""

import io

import numpy as np
from PIL import Image
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Cm
from reportlab.lib.utils import ImageReader

from tests.support.pdfs import write

COLOURS = {"red": (220, 30, 30), "green": (30, 170, 30), "blue": (30, 30, 220)}
PROSE = (
    "The hives were weighed every morning, and the keeper wrote each result into the log of that week. " * 3
)


def bars(canvas, colour, x, y, width=180, height=120):
    """A vector chart, with its labels as text. `y` is its foot."""
    canvas.saveState()
    canvas.setFont("Helvetica", 8)
    for place, month in enumerate(["May", "June", "July"]):
        canvas.drawString(x + 10 + place * width / 3, y - 10, month)
    canvas.lines([(x, y, x + width, y), (x, y, x, y + height)])
    canvas.setFillColorRGB(*(each / 255 for each in COLOURS[colour]))
    for place, share in enumerate([0.5, 0.9, 0.7]):
        canvas.rect(x + 8 + place * width / 3, y, width / 4, height * share, stroke=0, fill=1)
    canvas.restoreState()


def photo(canvas, colour, x, y, width=180, height=120):
    canvas.drawImage(ImageReader(Image.new("RGB", (30, 20), COLOURS[colour])), x, y, width, height)


def paper(canvas):
    write(canvas, f"{PROSE} Figure 9 of another study is often cited. Wild colonies are rare.")
    bars(canvas, "red", 200, 520)
    write(canvas, "Figure 1: Honey yield by month.", x=200, y=490)
    write(canvas, PROSE, y=455)
    photo(canvas, "blue", 200, 270)
    write(canvas, "Figure 2: The queen bee on a comb.", x=200, y=250)
    write(canvas, PROSE, y=215)


def png(colour, other=None):
    """`other` fills its right half."""
    image, file = Image.new("RGB", (200, 100), COLOURS[colour]), io.BytesIO()
    image.paste(COLOURS[other or colour], (100, 0, 200, 100))
    image.save(file, "PNG")
    return io.BytesIO(file.getvalue())


def deck():
    """A cropped photo beside a logo, a chart, and a slide of text."""
    slides, file = Presentation(), io.BytesIO()
    first, second, third = (slides.slides.add_slide(slides.slide_layouts[5]) for _ in range(3))
    first.shapes.title.text, second.shapes.title.text, third.shapes.title.text = (
        "The depot",
        "Sales",
        "Thanks",
    )
    first.shapes.add_picture(png("blue"), Cm(1), Cm(1), Cm(2))
    first.shapes.add_picture(png("green", "red"), Cm(4), Cm(5), Cm(12)).crop_right = 0.55
    data = CategoryChartData()
    data.categories = ["2023", "2024"]
    data.add_series("Jars", [120, 150])
    second.shapes.add_chart(XL_CHART_TYPE.PIE, Cm(2), Cm(5), Cm(15), Cm(10), data)
    slides.save(file)
    return file.getvalue()


def colours_in(image):
    image = Image.open(io.BytesIO(image)) if isinstance(image, bytes) else image
    pixels = np.asarray(image.convert("RGB")).astype(int)
    return {name for name, colour in COLOURS.items() if (abs(pixels - colour).sum(axis=2) < 40).mean() > 0.01}
