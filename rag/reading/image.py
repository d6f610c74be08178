"""Checks a picture file. Its text is left to OCR."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageOps

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading

MAX_PIXELS = 120_000_000  # of one page
MAX_PAGES = 20_000
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "GIF", "BMP")
_TOO_LARGE = f"This image has more than the limit of {MAX_PIXELS // 10**6} million pixels. Scale it down."


def read_image(path: Path, progress: Progress = lambda share: None) -> Reading:
    with _opened(path) as image:
        # The further frames of other formats are an animation or a camera's previews.
        frames = getattr(image, "n_frames", 1)
        total = frames if image.format == "TIFF" else 1
        if total > MAX_PAGES:
            raise ReadError(f"This image has {total:,} pages, and the limit is {MAX_PAGES:,}. Split it up.")
        for number in range(total, 0, -1):
            _turn_to(image, number)
            if number in (1, total):  # a cut shows at one end; OCR reports on the pages between
                image.load()
            progress(1 - (number - 1) / total)
        animated = frames > total and image.format != "MPO"
    notes = ["Only the first frame of this animation was read."] if animated else []
    return Reading([], pages=total, warnings=notes, scans=list(range(1, total + 1)))


def load_page(path: Path | BinaryIO, number: int, most_pixels: int) -> Image.Image:
    """As a viewer displays it, in RGB."""
    with _opened(path) as image:
        _turn_to(image, number)
        across, down = image.info.get("dpi", (0, 0))
        stretch = float(across) / float(down) if across and down else 1.0  # a fax's pixels are not square
        width, height = image.width, image.height * (stretch if 0.2 < stretch < 5 else 1)
        scale = min(1.0, (most_pixels / (width * height)) ** 0.5)
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        image.load()
        if (image.width > image.height) != (width > height / stretch):  # Pillow turns a TIFF as it loads
            size = size[::-1]
        page = _in_eight_bits(image).resize(size, Image.Resampling.LANCZOS, reducing_gap=2)
        return _on_paper(ImageOps.exif_transpose(page))


@contextmanager
def _opened(path: Path | BinaryIO) -> Iterator[Image.Image]:
    with path.open("rb") if isinstance(path, Path) else path as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # `_turn_to` has our own limit
        # Pillow only warns of a TIFF that ends within its list of pages.
        warnings.filterwarnings("error", "(?i).*(corrupt exif|truncated file)", module="PIL.Tiff")
        if file.read(2) not in (b"II", b"MM"):
            warnings.simplefilter("ignore")
        try:
            with Image.open(file, formats=_FORMATS) as image:
                yield image
        except Image.DecompressionBombError as error:
            raise ReadError(_TOO_LARGE) from error
        except (OSError, ValueError, SyntaxError, EOFError, TypeError, struct.error, UserWarning) as error:
            raise ReadError("This image is damaged or cut short. Save or scan it again.") from error


def _turn_to(image: Image.Image, number: int) -> None:
    image.seek(number - 1)
    if image.width * image.height > MAX_PIXELS:
        raise ReadError(_TOO_LARGE)


def _in_eight_bits(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # `convert` alone would clip all but the darkest tones to white
        deep = image.convert("F")
        brightest = deep.getextrema()[1]
        return deep.point(lambda tone: tone * (255 / (brightest or 1))).convert("L")  # type: ignore[operator]
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")


def _on_paper(image: Image.Image) -> Image.Image:
    """What is transparent becomes white, or black behind writing that is itself light."""
    if image.mode != "RGBA":
        return image.convert("RGB")
    opacity = image.getchannel("A")
    tones = image.convert("L").histogram(opacity)
    light = sum(tones[200:]) > 0.98 * sum(tones)
    paper = Image.new("RGB", image.size, "black" if light else "white")
    paper.paste(image, mask=opacity)
    return paper
