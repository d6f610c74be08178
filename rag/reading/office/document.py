"""Puts a text document or a presentation together from its body and what stands around it."""

import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field

from rag.errors import ReadError
from rag.reading.blocks import Reading
from rag.reading.office.tiles import Tile, with_grids
from rag.reading.parts import Part, one_line, struck_warnings, to_blocks
from rag.reading.textual.formatting import Strikes

MIN_CHARS_PER_PICTURE = 500

# Not linear: it sees lines of under 20 characters.
_PAGE_NUMBER = re.compile(r"\W*(?:page\s*)?\d*(?:\s*(?:of|/)\s*\d*)?\W*", re.IGNORECASE)

MAX_CAPTION_CHARS = 40
MAX_NAMED_SLIDES = 20


@dataclass
class TextDocument:
    body: list[Part]
    strikes: Strikes
    headers: list[str] = field(default_factory=list)
    footers: list[str] = field(default_factory=list)
    text_boxes: list[str] = field(default_factory=list)  # those whose place in the body is not known
    comments: list[str] = field(default_factory=list)
    pictures: int = 0
    objects: int = 0  # other files that are embedded in it

    def reading(self) -> Reading:
        parts = [*margin_parts(self.headers), *self.body, Part("", "heading", 1)]  # the rest is in no section
        parts += [*map(Part, self.text_boxes), *margin_parts(self.footers), *comment_parts(self.comments)]
        reading = Reading(to_blocks(parts))
        reading.warnings += picture_warnings(self.pictures, reading) + struck_warnings(self.strikes.count)
        if self.objects:
            reading.warnings.append(
                f"Embedded objects, such as sheets or other files, were not read ({self.objects})."
            )
        return reading


def margin_parts(lines: Iterable[str]) -> list[Part]:
    """Each line of the page headers or footers once, without bare page numbers."""
    distinct = dict.fromkeys(map(one_line, lines))
    return [Part(line) for line in distinct if not (len(line) < 20 and _PAGE_NUMBER.fullmatch(line))]


def comment_parts(comments: Iterable[str]) -> list[Part]:
    return [Part(f"Comment: {text}") for text in map(one_line, comments) if text]


def picture_warnings(pictures: int, reading: Reading) -> list[str]:
    """With so little text beside them, the pictures are likely to be the content."""
    if sum(len(block.text) for block in reading.blocks) >= pictures * MIN_CHARS_PER_PICTURE:
        return []
    return [f"Text in its pictures ({pictures}) was not read. To have it read, add them as image files."]


@dataclass
class Slide:
    parts: list[Part] = field(default_factory=list)
    footers: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    has_picture: bool = False
    has_unread_object: bool = False
    is_damaged: bool = False

    @property
    def is_mainly_picture(self) -> bool:
        body = sum(len(part.text) for part in self.parts if part.kind != "heading")
        return self.has_picture and body < MAX_CAPTION_CHARS


def new_divider() -> str:
    """anydoc runs all slides together, so a slide with this text is put in front of each."""
    return uuid.uuid4().hex


def deal_out(parts: list[Part], divider: str, slides: list[Slide]) -> None:
    if sum(part.text == divider for part in parts) != len(slides):
        raise ReadError("The file is damaged: its slides cannot be told apart.")
    index = -1
    for part in parts:
        if part.text == divider:
            index += 1
        else:
            slides[max(0, index)].parts.append(part)


def slides_reading(slides: list[Slide], struck_places: int = 0) -> Reading:
    reading = Reading([], pages=len(slides), warnings=struck_warnings(struck_places))
    seen: set[str] = set()
    for number, slide in enumerate(slides, 1):
        footers = margin_parts(line for line in slide.footers if line not in seen)
        seen.update(slide.footers)
        # A title is the section of its whole slide, wherever it comes in the order of drawing.
        parts = sorted(with_grids(slide.parts, slide.tiles), key=lambda part: part.kind != "heading")
        reading.blocks += to_blocks([*parts, *footers, *comment_parts(slide.comments)], page=number)
    for problem, affected in {
        "Damaged and not read": [slide.is_damaged for slide in slides],
        "Text in pictures was not read": [slide.is_mainly_picture for slide in slides],
        "An embedded object or chart was not read": [slide.has_unread_object for slide in slides],
    }.items():
        if numbers := [str(number) for number, is_affected in enumerate(affected, 1) if is_affected]:
            more = f" and {len(numbers) - MAX_NAMED_SLIDES} more" if len(numbers) > MAX_NAMED_SLIDES else ""
            noun = "slides" if len(numbers) > 1 else "slide"
            reading.warnings.append(f"{problem}: {noun} {', '.join(numbers[:MAX_NAMED_SLIDES])}{more}.")
    return reading
