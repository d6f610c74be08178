"""Puts a word processor's document together from its body and what stands around it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from rag.reading.blocks import Reading
from rag.reading.parts import Part, one_line, to_blocks

MIN_CHARS_PER_PICTURE = 500

# Not linear: it sees lines of under 20 characters.
_PAGE_NUMBER = re.compile(r"\W*(?:page\s*)?\d*(?:\s*(?:of|/)\s*\d*)?\W*", re.IGNORECASE)


@dataclass
class Document:
    body: list[Part]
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
        reading.warnings += picture_warnings(self.pictures, reading)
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
