"""What the library says today of the documents that an answer cites."""

from bisect import bisect_right
from functools import cache

from rag.errors import NotFound
from rag.library.documents import Library
from rag.reading.blocks import Block, placed
from rag.types import Evidence, Origin, Source, User


class Originals:
    """It remembers what it has looked up, so it serves one export."""

    def __init__(self, library: Library, user: User) -> None:
        self._library, self._user = library, user
        self._version, self._blocks = cache(self._current_version), cache(self._placed_blocks)

    def fate(self, origin: Source | Origin) -> str:
        """Empty if the document is as it was."""
        version = self._version(origin.document_id) if origin.document_id else origin.version
        if version is None:
            return f"{origin.document} has since been deleted, or is no longer shared."
        return "" if version == origin.version else f"{origin.document} has changed since this was written."

    def place(self, source: Source, quotes: list[Evidence]) -> str:
        """The page or the moment of the quotes themselves, where their passage has several."""
        if not (quotes and (source.seconds or source.pages[1:])) or source.is_query or self.fate(source):
            return source.place
        blocks, held = self._blocks(source.document_id), []
        shift = source.end - len(source.text)  # a repeated table header may stand before its own text
        for quote in quotes:
            at = bisect_right(blocks, shift + quote.start, key=lambda each: each[0]) - 1
            last = bisect_right(blocks, shift + quote.end - 1, key=lambda each: each[0])
            rest = blocks[at][1].text[shift + quote.start - blocks[at][0] :] if at >= 0 else ""
            if not (rest and quote.text.startswith(rest[: len(quote.text)])):  # it has been read anew
                return source.place
            held += [block for _, block in blocks[at:last]]
        pages = sorted({each.page for each in held if each.page}) or source.pages
        return source.model_copy(update={"pages": pages, "seconds": held[0].seconds or source.seconds}).place

    def _current_version(self, document_id: str) -> str | None:
        try:
            return self._library.document(self._user, document_id).version
        except NotFound:
            return None

    def _placed_blocks(self, document_id: str) -> list[tuple[int, Block]]:
        return list(placed(self._library.reading(self._user, document_id).blocks))
