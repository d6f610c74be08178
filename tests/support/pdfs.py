"""Makes PDF fixtures."""

import io
from collections.abc import Callable
from pathlib import Path

import pypdfium2 as pdfium
from PIL import Image
from reportlab.lib.pagesizes import letter
from reportlab.lib.utils import ImageReader, simpleSplit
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


def draw_pdf(path: Path, *pages: Callable[[Canvas], object]) -> Path:
    """Each function draws one page."""
    canvas = Canvas(str(path), pagesize=letter)
    for draw in pages:
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return path


def write_table(canvas: Canvas, rows: list[list[str]], *, y: float = TOP, step: float = 80) -> float:
    """The first column is set left, and the others right. Returns where the next paragraph goes."""
    canvas.setFont("Helvetica", 10)
    for label, *cells in rows:
        canvas.drawString(LEFT, y, label)
        for column, cell in enumerate(cells):
            canvas.drawRightString(300 + step * column, y, cell)
        y -= 15
    return y - 20


def draw_scan(canvas: Canvas, width: float = letter[0], height: float = letter[1]) -> None:
    """A picture without text, which fills the page unless it is given a size."""
    canvas.drawImage(ImageReader(Image.linear_gradient("L")), 0, 0, width, height)


def photograph(draw: Callable[[Canvas], object], *, dpi: int = 120) -> Image.Image:
    """The page that `draw` draws, as pixels."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=letter)
    draw(canvas)
    canvas.showPage()
    canvas.save()
    with pdfium.PdfDocument(file.getvalue()) as document:
        return document[0].render(scale=dpi / 72).to_pil().convert("RGB")


def scanned(draw: Callable[[Canvas], object]) -> Callable[[Canvas], object]:
    """Draws the same page with no text layer."""
    return lambda canvas: canvas.drawImage(ImageReader(photograph(draw)), 0, 0, *letter)


def make_mapped_pdf(path: Path, content: str, letters: dict[str, str]) -> Path:
    """One page in Helvetica as /F, whose glyphs stand for other letters, so that no font file is needed."""
    pairs = "".join(
        f"<{ord(code):02X}> <{text.encode('utf-16-be').hex()}>\n" for code, text in letters.items()
    )
    mapping = (
        f"1 begincodespacerange <00> <FF> endcodespacerange {len(letters)} beginbfchar\n{pairs}endbfchar"
    )
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 5 0 R"
        " /Resources << /Font << /F 4 0 R >> >> >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode 6 0 R >>",
        *(f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream" for stream in (content, mapping)),
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    path.write_bytes(f"%PDF-1.4\n{body}trailer << /Root 1 0 R >>\n%%EOF\n".encode("latin-1"))
    return path
