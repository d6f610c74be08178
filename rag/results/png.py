"""A drawing as PNG, in the server's fonts. The page makes its own from the SVG, in the reader's."""

import io
import os
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path as File

from PIL import Image, ImageDraw, ImageFont, features

from rag.errors import InvalidInput
from rag.results.drawing import COLOURS, Box, Drawing, Path, Words
from rag.results.svg import BORDER

SCALE = 4  # it is drawn at this size and then halved, since Pillow's lines are not smoothed
FOLDERS = (
    *("/usr/share/fonts", "/usr/local/share/fonts", "$HOME/.local/share/fonts", "$HOME/.fonts"),
    *("/System/Library/Fonts", "/Library/Fonts", "$HOME/Library/Fonts", "$WINDIR/Fonts"),
)
PREFERRED = ("notosans-regular", "dejavusans", "segoeui", "arial", "liberationsans-regular")
INSTEAD = "Or download the SVG, or the PNG in the page."

Font = ImageFont.FreeTypeFont


def to_png(drawing: Drawing) -> bytes:
    size = drawing.width + 2 * BORDER, round(drawing.height) + 2 * BORDER
    image = Image.new("RGB", (size[0] * SCALE, size[1] * SCALE), "white")
    pen, fonts = ImageDraw.Draw(image), _Fonts()
    for shape in drawing.shapes:
        colour = COLOURS[shape.colour]
        if isinstance(shape, Path):
            pen.line([_at(*each) for each in shape.points], colour, round(shape.width * SCALE), "curve")
        elif isinstance(shape, Box):
            corners = _at(shape.x, shape.y), _at(shape.x + shape.width, shape.y + shape.height)
            pen.rounded_rectangle(corners, shape.radius * SCALE, colour)
        else:
            _write(pen, shape, fonts)
    file = io.BytesIO()
    image.reduce(2).save(file, "PNG")
    return file.getvalue()


def _at(x: float, y: float) -> tuple[float, float]:
    return (x + BORDER) * SCALE, (y + BORDER) * SCALE


def _write(pen: ImageDraw.ImageDraw, words: Words, fonts: "_Fonts") -> None:
    text = words.text.replace("−", "-").replace("–", "-")  # which Pillow's own font lacks
    needs_shaping = any(unicodedata.bidirectional(c) in ("R", "AL") or "\u0900" <= c < "\u1100" for c in text)
    if needs_shaping and not features.check("raqm"):
        raise InvalidInput(f"The server cannot join this script's letters. Install libfribidi0. {INSTEAD}")
    runs = [(run, font.font_variant(size=words.size * SCALE)) for run, font in fonts.runs(text)]
    x, y = _at(words.x, words.y)
    x -= sum(font.getlength(run) for run, font in runs) * ("start", "middle", "end").index(words.anchor) / 2
    for run, font in runs:
        pen.text((x, y), run, COLOURS[words.colour], font, "ls")
        x += font.getlength(run)


class _Fonts:
    """Pillow draws a box for a letter that its one font lacks, so each text needs a font that has them."""

    def __init__(self) -> None:
        self._loaded: list[Font] = []
        self._unloaded = _installed()
        self._has = cache(_has)

    def runs(self, text: str) -> list[tuple[str, Font]]:
        if font := self._having(text):
            return [(text, font)]
        runs = []
        for font, letters in groupby(text, self._having):
            run = "".join(letters)
            if font is None:
                cure = "Install one, such as fonts-noto or fonts-noto-cjk."
                raise InvalidInput(f"The server has no font for “{run[0]}”. {cure} {INSTEAD}")
            runs.append((run, font))
        return runs

    def _having(self, text: str) -> Font | None:
        for font in self._loaded:
            if all(self._has(font, char) for char in text):
                return font
        for font in self._unloaded:
            self._loaded.append(font)
            if all(self._has(font, char) for char in text):
                return font
        return None


def _has(font: Font, char: str) -> bool:
    is_unseen = unicodedata.category(char) in ("Zs", "Cf") or "\ufe00" <= char <= "\ufe0f"
    return is_unseen or bytes(font.getmask(char)) != bytes(font.getmask("\U0010fffd"))


def _installed() -> Iterator[Font]:
    """The plain ones first. Pillow's own, for a server that has none, is only for ASCII."""
    folders = [File(os.path.expandvars(each)) for each in FOLDERS]
    files = [file for each in folders for file in each.rglob("*.[ot]t[fc]")]

    def order(file: File) -> tuple[bool, bool, bool, str]:
        name = file.stem.lower()
        is_styled = any(style in name for style in ("bold", "italic", "oblique", "light", "thin", "black"))
        return name not in PREFERRED, is_styled, "sans" not in name, name

    for file in sorted(files, key=order):
        with suppress(OSError):  # damaged, or of pictures in one size
            yield ImageFont.truetype(file, 16)
    if isinstance(own := ImageFont.load_default(16), Font):
        yield own
