"""Opens a source at its place in the user's document."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from rag.errors import Conflict, InvalidInput, NotFound, ReadError
from rag.library.documents import Library
from rag.library.viewing.excerpts import Piece, excerpt, plain_blocks
from rag.library.viewing.highlights import Rect, Span, scan_highlights, scan_turns, within
from rag.library.viewing.recordings import Recording, media_type, recording
from rag.reading.blocks import BLOCK_SEPARATOR, Block, Reading, placed
from rag.reading.worker import IDLE_SECONDS, ReaderProcess
from rag.text.wording import page_word
from rag.types import Passage, User

CONTEXT_CHARS = 1200  # shown on each side of a passage
MIN_PIXELS, MAX_PIXELS = 10_000, 16_000_000  # of a drawn page
SECONDS_A_PAGE = 30.0


@dataclass
class Place:
    file: Literal["same", "changed", "gone"]
    text: list[Piece]  # the passage in its surroundings, or alone if the document no longer has it
    quote: list[str]
    page: int | None = None  # set if the page can be drawn
    pages: int = 0
    highlights: list[Rect] = field(default_factory=list)  # empty if the quote was not found on the page
    turns: int = 0  # clockwise quarters that set the page upright; the highlights are not turned
    problem: str | None = None  # why the page cannot be drawn
    recording: Recording | None = None


class Viewer:
    def __init__(self, library: Library) -> None:
        self._library = library
        # A user's file is opened only there, under limits on time and memory. It starts at the first page.
        self._worker = ReaderProcess(stall_seconds=SECONDS_A_PAGE, idle_seconds=5 * IDLE_SECONDS)

    def place(self, user: User, passage: Passage, quotes: Sequence[Span] = ()) -> Place:
        """`quotes` are spans of the passage's text. Without any, all of it is quoted."""
        text = passage.text
        quotes = within(quotes, 0, len(text)) or [(0, len(text))]
        place = Place("same", excerpt(plain_blocks(text), quotes), [text[start:end] for start, end in quotes])
        try:
            document = self._library.document(user, passage.document_id)
        except NotFound:
            place.file = "gone"
            return place
        if document.version != passage.version:
            place.file = "changed"
            return place

        # A repeated table header stands before the passage's own text, and may be from another page.
        header = max(len(text) - (passage.end - passage.start), 0)
        own = text[header:]
        spans = within(quotes, header, len(text)) or [(0, len(own))]
        reading = self._library.reading(user, document.id)
        start = _start_in(reading, passage, own)
        blocks = [Block(own, page=passage.pages[0] if passage.pages else None)]
        if start is not None:
            blocks, spans = reading.blocks, [(start + first, start + last) for first, last in spans]
            window = start - CONTEXT_CHARS, start + len(own) + CONTEXT_CHARS
            place.text = excerpt(blocks, spans, window, by_page=page_word(document.name) == "slide")
        if passage.seconds:
            found = spans if start is not None else []
            place.recording = recording(
                self._media_type(user, document.id), reading.blocks, found, passage.seconds[0]
            )
        if passage.pages and 1 <= passage.pages[0] <= document.pages:
            try:
                highlights = self._highlights(user, passage, blocks, spans)
                place.turns = self._turns(user, document.id, passage.pages[0], blocks) if highlights else 0
            except ReadError as error:
                highlights, place.problem = None, error.message
            if highlights is not None:
                place.page, place.pages, place.highlights = passage.pages[0], document.pages, highlights
        return place

    def recording(self, user: User, document_id: str) -> Recording | None:
        """All of it so far. None for a document without times."""
        if not self._library.document(user, document_id).seconds:
            return None
        return recording(self._media_type(user, document_id), self._library.reading(user, document_id).blocks)

    def media(self, user: User, document_id: str, version: str | None = None) -> tuple[Path, str]:
        """A recording's file, and the type to play it as."""
        if version not in (None, self._library.document(user, document_id).version):
            raise Conflict("The file has changed since.")
        path, name = self._library.original(user, document_id)
        if not (found := media_type(path, name)):
            raise NotFound(f"“{name}” is no recording.")
        return path, found

    def draw_page(
        self,
        user: User,
        document_id: str,
        page: int,
        pixels: int,
        version: str | None = None,
        upright: bool = False,
    ) -> bytes:
        """A JPEG of about `pixels` in all. An image is never enlarged. Nothing is kept."""
        self.check_page(user, document_id, page, version)
        if not MIN_PIXELS <= pixels <= MAX_PIXELS:
            raise InvalidInput(f"A page is drawn with {MIN_PIXELS:,} to {MAX_PIXELS:,} pixels.")
        try:
            turns = 0
            if upright:
                turns = self._turns(user, document_id, page, self._library.reading(user, document_id).blocks)
            return base64.b64decode(
                self.inspect(user, document_id, "rag.library.viewing.pages:draw", page, pixels, turns)
            )
        except ReadError as error:
            raise InvalidInput(f"Page {page} cannot be drawn. {error.message}") from error

    def check_page(self, user: User, document_id: str, page: int, version: str | None) -> None:
        document = self._library.document(user, document_id)
        if version not in (None, document.version):
            raise Conflict("The file has changed since.")
        if not 1 <= page <= document.pages:
            raise NotFound(f"“{document.name}” has no page {page}.")

    def inspect(self, user: User, document_id: str, function: str, *arguments: Any) -> Any:
        """Runs "module:function" on the original file, in the worker. Raises `ReadError`."""
        path, _ = self._library.original(user, document_id)
        return self._worker.call(function, path, *arguments)

    def close(self) -> None:
        self._worker.close()

    def _media_type(self, user: User, document_id: str) -> str | None:
        return media_type(*self._library.original(user, document_id))

    def _turns(self, user: User, document_id: str, page: int, blocks: Sequence[Block]) -> int:
        if scanned := [block for block in blocks if block.page == page and block.boxes]:
            return scan_turns(scanned)
        return int(self.inspect(user, document_id, "rag.library.viewing.pages:typed_turns", page))

    def _highlights(
        self, user: User, passage: Passage, blocks: Sequence[Block], spans: Sequence[Span]
    ) -> list[Rect] | None:
        page = passage.pages[0]
        on_page = [(offset, block) for offset, block in placed(blocks) if block.page == page]
        start, blocks = on_page[0][0] if on_page else 0, [block for _, block in on_page]
        # A scan may have typed text too, such as a stamp. Blanks keep the offsets of what OCR read.
        typed = BLOCK_SEPARATOR.join(" " * len(b.text) if b.boxes else b.text for b in blocks)
        spans = within(spans, start, start + len(typed))
        scanned = scan_highlights(blocks, spans)
        if scanned and not any(typed[first:last].strip() for first, last in spans):
            return scanned
        found = self.inspect(
            user, passage.document_id, "rag.library.viewing.pages:locate", page, typed, spans
        )
        return None if found is None else scanned + [Rect(*edges) for edges in found]


def _start_in(reading: Reading, passage: Passage, own: str) -> int | None:
    """Offsets move when OCR adds earlier pages, or a newer reader reads the same file again."""
    text = reading.text
    on_its_page = [
        (offset, offset + len(block.text))
        for offset, block in placed(reading.blocks)
        if not passage.pages or block.page in passage.pages
    ]
    if not (on_its_page and own):
        return None
    first, last = on_its_page[0][0], on_its_page[-1][1]
    if first <= passage.start < last and text.startswith(own, passage.start):
        return passage.start
    found = text.find(own, first, last)
    return found if found >= 0 else None
