"""E-books, whose chapters are web pages."""

import re
from pathlib import Path

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.decode import decode
from rag.reading.office.document import picture_warnings
from rag.reading.office.package import Package, open_package, resolved
from rag.reading.parts import Part, struck_warnings, to_blocks
from rag.reading.textual.formatting import Strikes
from rag.reading.textual.html import fragment_parts

_ENCRYPTION = "META-INF/encryption.xml"
# In XHTML "<title/>" is empty. To an HTML parser it would hold the rest of the chapter.
_SELF_CLOSED = re.compile(r"<(?!br\b)([a-z][a-z0-9]*)(\s[^<>]*)?/>")


def read_epub(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        parts, chapters = _contents(package)
        if _ENCRYPTION in package.sizes:
            locked = package.xml(_ENCRYPTION).iter("{*}CipherReference")
            if {resolved("", entry.get("URI", "")) for entry in locked} & set(chapters):
                raise ReadError("The book is locked by DRM or a password. Add a copy that is not locked.")
        warnings = []
        strikes = Strikes()
        styles = b"".join(map(package.read, package.names(r".*\.css"))).decode("utf-8-sig", "replace")
        for index, name in enumerate(chapters):
            try:
                text, doubts = decode(package.read(name))
            except ReadError:
                warnings.append(f"Its part {name} is missing or damaged.")
                continue
            parts += fragment_parts(_SELF_CLOSED.sub(r"<\1\2></\1>", text), strikes, styles)
            warnings += doubts
            progress(index / len(chapters))
        reading = Reading(to_blocks(parts), warnings=list(dict.fromkeys(warnings)))
        reading.warnings += picture_warnings(package.pictures(), reading) + struck_warnings(strikes.count)
    return reading


def _contents(package: Package) -> tuple[list[Part], list[str]]:
    """The book's title and authors, and the names of its chapters in reading order."""
    root = package.xml("META-INF/container.xml").find(".//{*}rootfile")
    index = "" if root is None else root.get("full-path", "")
    book = package.xml(index)
    opening = [Part(title.text or "", "heading", 1) for title in book.findall(".//{*}title")[:1]]
    opening += [Part(author.text or "") for author in book.iter("{*}creator")]
    items = {item.get("id"): item for item in book.iter("{*}item")}
    listed = (items[entry.get("idref")] for entry in book.iter("{*}itemref") if entry.get("idref") in items)
    pages = (item for item in listed if not item.get("media-type", "").startswith("image/"))
    return opening, list(dict.fromkeys(resolved(index, item.get("href", "")) for item in pages))
