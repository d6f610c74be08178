"""A document's first lines, which say what it is, and the title among them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from rag.reading.blocks import Block

OPENING = 8_000  # characters
LONGEST_TITLE = 200
TITLE_LINES = 12  # a title is among so many
# Stamps and labels that stand where a title would.
_NO_TITLE = re.compile(
    r"(?:exhibit|annex|appendix|schedule|attachment|page|chapter|section|article|§) ?[\dA-Z.()-]{1,10}"
    r"(?: of \d+)?"
    r"|(?:table of )?contents|abstract|introduction|(?:strictly |private (?:and|&) )?confidential|draft"
    r"|execution (?:version|copy)(?: confidential)?|for immediate release|(?:news|press) release"
    r"|(?:recommended|suggested) citation|[☐☑☒•].{0,200}|(?:file |our |your )?ref\b[^:]{0,10}: .{0,200}"
    r"|\[.{0,200}\]|\(.{0,200}\)|.{0,200}:|[\W\d_]{0,200}|\d{1,2}(?:\.\d{1,2}){0,3}[.)]? .{0,200}",
    re.IGNORECASE,
)
_RUNS_ON = re.compile(
    r"(?:\b(?:of|on|in|for|and|the|to|with|via|from|by|an?|der|die|das|und|für|von)|[,&-])$", re.IGNORECASE
)
_CONTINUES = re.compile(r"(?:of|on|in|for|and|to|with|via|from) ", re.IGNORECASE)


@dataclass
class Opening:
    blocks: Sequence[Block]  # all of the document's
    pages: int
    suffix: str  # of the file's name

    @cached_property
    def whole(self) -> str:
        return "\n".join(block.text for block in self.blocks)

    @cached_property
    def lines(self) -> list[str]:
        """One for each of the first blocks."""
        lines, left = [], OPENING
        for block in self.blocks:
            if left <= 0:
                break
            lines.append(" ".join(block.text[:left].split()))
            left -= len(block.text) + 1
        return lines

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def display_lines(self) -> list[int]:
        """The places of the short lines at the top that could be a title."""
        places = []
        for place, (line, block) in enumerate(zip(self.lines[:TITLE_LINES], self.blocks, strict=False)):
            is_sentence = block.kind != "heading" and line.endswith((".", ";", ",")) and not line.isupper()
            is_text = block.kind in ("heading", "paragraph") and len(line) <= LONGEST_TITLE
            if is_text and not is_sentence and not _NO_TITLE.fullmatch(line):
                places.append(place)
        return places

    @cached_property
    def title_lines(self) -> range:
        """The first heading of the first page, or else a short first line."""
        first_page = [at for at in self.display_lines if self.blocks[at].page == self.blocks[0].page]
        for place in first_page:
            if self.blocks[place].kind == "heading" and all(len(line) < 300 for line in self.lines[:place]):
                end = place + 1
                while end in first_page and self.blocks[end].kind == "heading" and self._runs_on(end):
                    end += 1
                return range(place, end)
        if first_page[:1] == [0] and len(self.lines) > 1 and len(self.lines[0].split()) <= 12:
            return range(0 if ": " in self.lines[0] or self.lines[0][0].islower() else 1)
        return range(0)

    @property
    def title(self) -> str | None:
        return " ".join(self.lines[place] for place in self.title_lines)[:LONGEST_TITLE] or None

    def _runs_on(self, place: int) -> bool:
        return bool(_RUNS_ON.search(self.lines[place - 1][-10:]) or _CONTINUES.match(self.lines[place]))
