"""The containers that office formats and books are packed in: ZIP, and Microsoft's older OLE."""

import io
import posixpath
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote

from lxml import etree
from olefile import OleFileIO
from olefile.olefile import OleFileError

from rag.errors import ReadError

MAX_UNPACKED_BYTES = 256 * 2**20
MIN_PICTURE_BYTES = 10_000  # a smaller one is an icon or a logo

_MEDIA = re.compile(
    r"(?!Thumbnails/|docProps/).*\.(?:png|jpe?g|gif|bmp|tiff?|webp|[ew]m[fz]|wdp|svg|mp[34]|m4[av]|mov|avi|wmv|wav)",
    re.IGNORECASE,
)


class Package:
    """Its parts can be replaced, to give anydoc a mended copy."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._replaced: dict[str, bytes] = {}
        self.sizes = {member.filename: member.file_size for member in archive.infolist()}
        if sum(size for name, size in self.sizes.items() if not _MEDIA.fullmatch(name)) > MAX_UNPACKED_BYTES:
            limit = MAX_UNPACKED_BYTES // 2**20
            raise ReadError(
                f"Unpacked and without pictures, the file is larger than the limit of {limit} MB."
            )

    def names(self, pattern: str) -> list[str]:
        return sorted(name for name in self.sizes if re.fullmatch(pattern, name))

    def pictures(self) -> int:
        return sum(size >= MIN_PICTURE_BYTES for name, size in self.sizes.items() if _MEDIA.fullmatch(name))

    def read(self, name: str) -> bytes:
        if name not in self.sizes:
            raise ReadError(f"The file is damaged: its part {name} is missing.")
        return self._archive.read(name)

    def latest(self, name: str) -> bytes:
        return self._replaced.get(name) or self.read(name)

    def xml(self, name: str) -> etree._Element:
        return _parsed(self.read(name))

    def related(self, name: str) -> dict[str, tuple[str, str]]:
        """By their ids, the kind and the name of the parts that an Office part refers to."""
        if relations_of(name) not in self.sizes:
            return {}
        return {
            link.get("Id"): (link.get("Type", "").rpartition("/")[2], resolved(name, link.get("Target", "")))
            for link in self.xml(relations_of(name)).iterfind("{*}Relationship")
            if link.get("TargetMode") != "External"
        }

    def related_of_kind(self, name: str, *kinds: str) -> list[str]:
        return [part for kind, part in self.related(name).values() if kind in kinds and part in self.sizes]

    def replace(self, name: str, content: bytes | etree._Element) -> None:
        self._replaced[name] = (
            content if isinstance(content, bytes) else etree.tostring(content, encoding="UTF-8")
        )

    def mended(self) -> bytes:
        """The copy, without the pictures that anydoc would hold in memory."""
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as target:
            for name in self.sizes | self._replaced:
                if name in self._replaced:
                    target.writestr(name, self._replaced[name])
                else:
                    target.writestr(name, b"" if _MEDIA.fullmatch(name) else self.read(name))
        return copy.getvalue()


@contextmanager
def open_package(path: Path) -> Iterator[Package]:
    with path.open("rb") as file:
        is_flat = file.read(2) != b"PK"
    try:
        with zipfile.ZipFile(_zipped(path) if is_flat else path) as archive:
            yield Package(archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError, etree.XMLSyntaxError) as error:
        raise ReadError(f"The file is cut short or damaged ({error}).") from None


def _parsed(xml: bytes) -> etree._Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, huge_tree=True))


def _zipped(path: Path) -> io.BytesIO:
    """A flat OpenDocument file is all the parts of a package in one."""
    root = _parsed(path.read_bytes())
    etree.strip_elements(root, "{*}binary-data")
    whole, data = root.tag, io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for part in ("content", "styles"):
            root.tag = f"{whole}-{part}"
            archive.writestr(f"{part}.xml", etree.tostring(root, encoding="UTF-8"))
    return data


def relations_of(name: str) -> str:
    folder, file = posixpath.split(name)
    return posixpath.join(folder, "_rels", f"{file}.rels")


def resolved(base: str, reference: str) -> str:
    """The name of the part that `reference`, found in the part `base`, points to."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(base), unquote(reference))).lstrip("/")


def attribute(element: etree._Element, name: str) -> str:
    """An attribute that has a namespace, whichever that is."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def drawn_text(root: etree._Element) -> list[str]:
    """The paragraphs of the shapes in an Office drawing."""
    etree.strip_elements(root, "{*}Fallback")
    runs = (paragraph.iter("{*}t", "{*}br") for paragraph in root.iter("{*}p"))
    return [text for pieces in runs if (text := "".join(piece.text or " " for piece in pieces).strip())]


@contextmanager
def open_ole(source: Path | BinaryIO) -> Iterator[OleFileIO]:
    try:
        with OleFileIO(str(source) if isinstance(source, Path) else source) as container:
            yield container
    except (OleFileError, struct.error, LookupError, ValueError):
        raise ReadError("The file is cut short or damaged. Copy or download it again.") from None


def stream(container: OleFileIO, name: str) -> bytes:
    """Empty if there is none of that name."""
    if not container.exists(name):
        return b""
    data = container.openstream(name).read()
    if len(data) < container.get_size(name):
        raise ReadError("The file is cut short. Copy or download it again.")
    return data
