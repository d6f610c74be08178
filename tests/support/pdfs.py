"""Makes PDF fixtures."""

from pathlib import Path

from reportlab.lib.pagesizes import letter
from reportlab.lib.utils import simpleSplit
from reportlab.pdfgen.canvas import Canvas

LEFT, TOP, WIDTH = 72, 720, 468


def make_pdf(path: Path, pages: list[str], *, password: str | None = None) -> Path:
    """One page for each string. Each line is a paragraph, or a heading if it begins with '# ' or '## '."""
    canvas = Canvas(str(path), pagesize=letter, encrypt=password)
    for page in pages:
        y: float = TOP
        for paragraph in page.splitlines():
            marks, _, title = paragraph.partition(" ")
            if marks in ("#", "##"):
                y = write(canvas, title, y=y, size=18 if marks == "#" else 14, font="Helvetica-Bold")
            else:
                y = write(canvas, paragraph, y=y)
        if y < 0:
            raise ValueError("That is too much text for one page.")
        canvas.showPage()
    canvas.save()
    return path


def write(
    canvas: Canvas,
    text: str,
    *,
    x: float = LEFT,
    y: float = TOP,
    width: float = WIDTH,
    size: float = 10,
    font: str = "Helvetica",
) -> float:
    """Draws a wrapped paragraph, and returns where the next one goes."""
    canvas.setFont(font, size)
    for line in simpleSplit(text, font, size, width):
        canvas.drawString(x, y, line)
        y -= size * 1.2
    return y - size * 0.8
