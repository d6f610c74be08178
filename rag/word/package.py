"""A DOCX file's parts, and the ids and relationships that tie them together.

python-docx writes neither footnotes nor numbering, and each comment there scans all the others.
"""

import io
import zipfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import Environment, FileSystemLoader
from lxml import etree
from markdown_it.common.normalize_url import normalizeLink
from PIL import Image

from rag.word.elements import OFFICE, Element, Paragraph, R, W, add, fit, is_right_to_left, root

AUTHOR = "Footnote"
BULLETS = 1  # the id of the list that all bullets share
INDENT = 425  # twentieths of a point, for each level of a list
LEVELS = 9
A4, MARGIN = (11906, 16838), 1440
WIDEST, TALLEST = 5_700_000, 5_000_000  # of a picture, in 914,400ths of an inch
PIXEL = 6350  # 144 to the inch
LONGEST_ADDRESS = 2000
# Where a comment has a footnote's id, LibreOffice 7.4 shows the footnotes under the wrong numbers.
FIRST_COMMENT = 10_000_000

_PARTS = Environment(loader=FileSystemLoader(Path(__file__).with_name("parts")), autoescape=True)
_NAMED = ("styles", "settings", "numbering", "footnotes", "comments", "footer")


class WordFile:
    def __init__(self, title: str) -> None:
        self._title = " ".join(fit(title).split())[:250]
        self._now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self._document, self._footnotes, self._comments = map(root, ("document", "footnotes", "comments"))
        self.body = add(self._document, "body")
        self.is_landscape = False
        self._links: dict[str, dict[str, str]] = {"document": {}, "footnotes": {}}  # ids, by part and address
        self._images: dict[bytes, str] = {}
        self._lists: list[tuple[int, int]] = []  # each numbered one's level and first number
        self._notes, self._remarks, self._drawings = 0, FIRST_COMMENT, 0
        for number, kind in ((-1, "separator"), (0, "continuationSeparator")):
            note = add(self._footnotes, "footnote", type=kind, id=number)
            add(Paragraph(note, "FootnoteText").run(), kind)

    def paragraph(self, text: str, style: str) -> Paragraph:
        paragraph = Paragraph(self.body, style, is_right_to_left(text))
        paragraph.write(text)
        return paragraph

    def footnote(self, at: Paragraph, pieces: Sequence[tuple[str, str]]) -> Element:
        """Each piece of its text comes with the address that it links to, if any. Gives the mark."""
        self._notes += 1
        if at.ends_in_digit:  # or the mark would read as a power
            at.write("\u202f")
        add(mark := at.run(["FootnoteReference"]), "footnoteReference", id=self._notes)
        is_rtl = is_right_to_left("".join(text for text, address in pieces if not address))
        note = Paragraph(add(self._footnotes, "footnote", id=self._notes), "FootnoteText", is_rtl)
        add(note.run(["FootnoteReference"]), "footnoteRef")
        note.write(" ")
        for text, address in pieces:
            note.write(text, ["Hyperlink"] * self.open_link(note, address, "footnotes"))
            note.target = note.element
        return mark

    def comment(self, first: Element, last: Element, lines: Sequence[str]) -> None:
        """On the runs from the first to the last."""
        self._remarks = number = self._remarks + 1
        comment = add(self._comments, "comment", id=number, author=AUTHOR, date=self._now, initials=AUTHOR[0])
        for at, line in enumerate(lines):
            paragraph = Paragraph(comment, "CommentText", is_right_to_left(line))
            if not at:
                add(paragraph.run(["CommentReference"]), "annotationRef")
            paragraph.write(line)
        first, last = (x.getparent() if x.getparent().tag == W + "hyperlink" else x for x in (first, last))
        start, end = (add(self.body, f"commentRange{edge}", id=number) for edge in ("Start", "End"))
        add(add(reference := add(self.body, "r"), "rPr"), "rStyle", val="CommentReference")
        add(reference, "commentReference", id=number)
        first.addprevious(start)
        last.addnext(end)
        end.addnext(reference)

    def open_link(self, at: Paragraph, address: str, part: str = "document") -> bool:
        """The paragraph's next runs are a link, if the address is one of the web or of mail."""
        if not _can_follow(address := normalizeLink(fit(address))):
            return False
        links = self._links[part]
        at.target = add(at.element, "hyperlink")
        at.target.set(R + "id", links.setdefault(address, f"link{len(links) + 1}"))
        return True

    def numbered_list(self, level: int, start: int) -> int:
        self._lists.append((level, start))
        return BULLETS + len(self._lists)

    def picture(self, image: bytes, description: str) -> None:
        """A PNG or a JPEG."""
        with Image.open(io.BytesIO(image)) as opened:
            (width, height), ending = opened.size, str(opened.format).lower()
        name = self._images.setdefault(image, f"image{len(self._images) + 1}.{ending}")
        scale = min(PIXEL, WIDEST / width, TALLEST / height)
        self._drawings += 1
        size = {"width": round(width * scale), "height": round(height * scale)}
        drawing = _part("picture", id=self._drawings, name=name, description=fit(description), **size)
        Paragraph(self.body, "Figure").run().append(etree.fromstring(drawing))

    def finish(self) -> bytes:
        section = add(self.body, "sectPr")
        add(section, "footerReference", type="default").set(R + "id", "footer")
        width, height = A4[::-1] if self.is_landscape else A4
        add(section, "pgSz", w=width, h=height, orient="landscape" if self.is_landscape else "portrait")
        sides = dict.fromkeys(("top", "right", "bottom", "left"), MARGIN)
        add(section, "pgMar", **sides, header=708, footer=708, gutter=0)

        own = [(name, f"{OFFICE}/{name}", f"{name}.xml") for name in _NAMED]
        own += [
            (name.partition(".")[0], f"{OFFICE}/image", f"media/{name}") for name in self._images.values()
        ]
        core = "http://schemas.openxmlformats.org/package/2006/relationships/metadata/core-properties"
        top = [("main", f"{OFFICE}/officeDocument", "word/document.xml"), ("core", core, "docProps/core.xml")]
        parts = {
            "[Content_Types].xml": _part("types", names=_NAMED),
            "_rels/.rels": _part("relationships", parts=top, links={}),
            "docProps/core.xml": _part("core", title=self._title, now=self._now),
            "word/document.xml": _serialised(self._document),
            "word/_rels/document.xml.rels": _part("relationships", parts=own, links=self._links["document"]),
            "word/footnotes.xml": _serialised(self._footnotes),
            "word/comments.xml": _serialised(self._comments),
            "word/numbering.xml": _part("numbering", lists=self._lists, indent=INDENT, levels=LEVELS),
            **{f"word/{name}.xml": _part(name) for name in ("styles", "settings", "footer")},
            **{f"word/media/{name}": image for image, name in self._images.items()},
        }
        if links := self._links["footnotes"]:
            parts["word/_rels/footnotes.xml.rels"] = _part("relationships", parts=[], links=links)
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in parts.items():
                archive.writestr(name, content)
        return file.getvalue()


def _can_follow(address: str) -> bool:
    """Word would open files and network shares too, and takes a malformed address for damage."""
    try:
        parts = urlsplit(address)
        host = parts.hostname if parts.scheme in ("http", "https") and parts.port != 0 else None
    except ValueError:
        return False
    host = parts.path.partition("@")[2] if parts.scheme == "mailto" else host
    is_host = all(label.replace("-", "").replace("_", "").isalnum() for label in (host or "").split("."))
    return is_host and len(address) <= LONGEST_ADDRESS


def _part(template: str, **values: object) -> bytes:
    written = _PARTS.get_template(f"{template}.xml").render(values, w=W.strip("{}"), office=OFFICE)
    return _serialised(etree.fromstring(written, etree.XMLParser(remove_blank_text=True)))


def _serialised(element: Element) -> bytes:
    return bytes(etree.tostring(element, xml_declaration=True, encoding="UTF-8", standalone=True))
