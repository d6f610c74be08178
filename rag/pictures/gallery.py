"""A document's pictures, for a user who may read it. The file is opened only in the viewer's worker."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from rag.errors import InvalidInput, ReadError
from rag.library.origins import provenance
from rag.library.viewing.viewer import Viewer
from rag.pictures.labels import Label, opening, possible_captions
from rag.pictures.types import WHOLE, Entry
from rag.reading.blocks import BLOCK_SEPARATOR, SECTION_SEPARATOR, Block, placed
from rag.tools.base import ToolContext
from rag.types import Picture, Source, User
from storage.documents import DocumentRecord

PIXELS = 1_200_000  # providers scale a larger image down
MOST_OPENED = 12  # pages that may have one caption
LONGEST_CAPTION = 1500  # characters
SLIDES = (".pptx", ".pptm", ".ppsx", ".potx", ".odp")


class Gallery:
    """Nothing is stored, and what is found is remembered only until the library changes."""

    def __init__(self, context: ToolContext, record: DocumentRecord) -> None:
        self._context, self._kit, self.record = context, context.kit, record

    @property
    def page_word(self) -> str:
        is_deck = self.record.name.lower().endswith(SLIDES)
        return "slide" if is_deck or self._kit.library.about(self.record).kind == "slides" else "page"

    @cached_property
    def labels(self) -> dict[tuple[str, str], list[int | None]]:
        """By kind and number, the pages that may have its caption."""

        def find() -> dict[tuple[str, str], list[int | None]]:
            pages = defaultdict(list)
            # Not `_blocks`, or one question would hold every document in memory.
            for block in self._kit.library.reading(self._context.user, self.record.id).blocks:
                for label in possible_captions(block.text):
                    pages[label.kind, label.number].append(block.page)
            return {key: list(dict.fromkeys(found)) for key, found in pages.items()}

        return self._kit.search.remembered(("labels", self.record.served_id), find)

    def on_page(self, page: int | None) -> list[Entry] | None:
        """None if the format's pictures cannot be had. Raises `ReadError`."""
        if page is None or not 1 <= page <= self.record.pages:
            return [] if self.record.pages else None

        def find() -> list[Entry] | None:
            blocks = (block for _, block in self._blocks if block.page == page)
            scanned = [(block.text[box[0] : box[1]], box[2:]) for block in blocks for box in block.boxes]
            found = self._kit.viewer.inspect(
                self._context.user, self.record.id, "rag.pictures.files:find", page, scanned
            )
            return found and [Entry(*each) for each in found]

        return self._kit.search.remembered(("pictures", self.record.served_id, page), find)

    def numbered(self, label: Label, pages: Sequence[int] = ()) -> list[Entry] | None:
        """A document that has no "Figure" may call its figures "Chart". None as for `on_page`."""
        kinds = {kind for kind, _ in self.labels} - {"table"}
        kinds = {label.kind} if label.kind in {*kinds, "exhibit", "table"} else kinds
        if self._kit.library.about(self.record).kind == "contract":
            kinds -= {"exhibit"}  # there it is an annex
        likely = dict.fromkeys(
            page for kind in sorted(kinds) for page in self.labels.get((kind, label.number), ())
        )
        found = []
        for page in [each for each in likely if not pages or each in pages][:MOST_OPENED]:
            if (entries := self.on_page(page)) is None:
                return None
            found += [
                x
                for x in entries
                if (own := opening(x.caption)) and own.kind in kinds and own.number == label.number
            ]
        if label.kind == "exhibit":  # a bare "Exhibit 21" heads an annex
            found = [each for each in found if len(each.caption.split()) > 2]
        return [each for each in found if each.region != WHOLE] or found

    def captions(self) -> list[tuple[int, str]]:
        """The blocks that open as a figure's caption does, with their pages."""
        blocks = ((block, opening(block.text)) for _, block in self._blocks)
        return [(x.page, x.text) for x, label in blocks if x.page and label and label.kind != "table"]

    def charted(self) -> list[int]:
        """The slides that may have a chart, since its data are read as rows."""
        if not self.record.name.lower().endswith(SLIDES):
            return []
        return list(dict.fromkeys(x.page for _, x in self._blocks if x.page and x.kind == "row"))

    def heading(self, page: int) -> str:
        return next((x.text for _, x in self._blocks if x.page == page and x.kind == "heading"), "")

    def source(self, entry: Entry) -> Source:
        """Its text is its caption, or else its slide's title. It has no number yet."""
        record, label, word = self.record, opening(entry.caption), self.page_word
        start, block, text = self._as_read(
            entry.page, entry.caption or self.heading(entry.page) * (word == "slide")
        )
        # A transformation may have taken words out, which the file still has.
        if not text and label and not self._kit.library.is_transformed(self._context.user, record.id):
            text = entry.caption
        text = text[:LONGEST_CAPTION]
        unnamed = word.capitalize() if entry.region == WHOLE else f"Picture on {word}"
        origin: dict[str, Any] = {"document_id": record.id, "document": record.name, "version": record.sha256}
        name = label.written if label else f"{unnamed} {entry.page}"
        return Source(
            **origin,
            **provenance(record),
            id=f"{record.id}-picture-{entry.page}-{entry.region}",
            n=0,
            pages=[entry.page],
            section=SECTION_SEPARATOR.join(block.section),
            text=text,
            start=start,
            end=start + len(text),
            picture=Picture(
                **origin,
                page=entry.page,
                region=entry.region,
                name=name,
                caption=text,
            ),
        )

    def _as_read(self, page: int, caption: str) -> tuple[int, Block, str]:
        """Its start, block and text in the reading, whose hyphens are mended. Empty if it is not there."""
        blocks = [(start, block) for start, block in self._blocks if block.page == page]
        text = BLOCK_SEPARATOR.join(block.text for _, block in blocks)
        places = [at for at, letter in enumerate(text) if letter.isalnum()]
        wanted = "".join(filter(str.isalnum, caption))
        first = "".join(text[at] for at in places).find(wanted)
        if not wanted or first < 0:
            return 0, Block(""), ""
        start, end = places[first], places[first + len(wanted) - 1] + 1
        while text[end : end + 1].strip():  # its closing marks
            end += 1
        own = next(block for at, block in reversed(blocks) if at <= blocks[0][0] + start)
        return blocks[0][0] + start, own, text[start:end]

    @cached_property
    def _blocks(self) -> list[tuple[int, Block]]:
        return list(placed(self._kit.library.reading(self._context.user, self.record.id).blocks))


def draw(viewer: Viewer, user: User, picture: Picture) -> bytes:
    """A JPEG. Raises `NotFound` once the document is gone, and `Conflict` once its file has changed."""
    return draw_region(viewer, user, picture.document_id, picture.page, picture.region, picture.version)


def draw_region(
    viewer: Viewer, user: User, document_id: str, page: int, region: str, version: str | None = None
) -> bytes:
    viewer.check_page(user, document_id, page, version)
    try:
        drawn = viewer.inspect(user, document_id, "rag.pictures.files:draw", page, region, PIXELS)
    except ReadError as error:
        raise InvalidInput(f"The picture cannot be drawn. {error.message}") from error
    return base64.b64decode(drawn)
