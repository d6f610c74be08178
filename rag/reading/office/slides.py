"""Presentations. A slide is a page."""

import uuid
from dataclasses import dataclass, field

from rag.errors import ReadError
from rag.reading.blocks import Reading
from rag.reading.office.document import comment_parts, margin_parts
from rag.reading.parts import Part, to_blocks

MAX_CAPTION_CHARS = 40
MAX_NAMED_SLIDES = 20


@dataclass
class Slide:
    parts: list[Part] = field(default_factory=list)
    footers: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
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


def slides_reading(slides: list[Slide]) -> Reading:
    reading = Reading([], pages=len(slides))
    seen: set[str] = set()
    for number, slide in enumerate(slides, 1):
        footers = margin_parts(line for line in slide.footers if line not in seen)
        seen.update(slide.footers)
        # A title is the section of its whole slide, wherever it comes in the order of drawing.
        parts = sorted(slide.parts, key=lambda part: part.kind != "heading")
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
