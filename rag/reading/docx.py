"""Word documents. anydoc reads the body; this adds what it leaves out and mends what it misreads."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from rag.errors import ReadError
from rag.reading.blocks import Progress, Reading
from rag.reading.office import office_parts
from rag.reading.parts import Part, one_line, raised, to_blocks

MAX_UNPACKED_BYTES = 256 * 2**20

_BODY = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_PICTURE = re.compile(r"word/media/")
_PAGE_NUMBER = re.compile(r"\W*(?:page\s*)?\d*(?:\s*(?:of|/)\s*\d+)?\W*", re.IGNORECASE)
# Word's usual and its strict format differ in their namespace, so names are matched in any.
_NOT_SHOWN = ("{*}Fallback", "{*}moveFrom", "{*}del")


def read_docx(path: Path, progress: Progress) -> Reading:
    try:
        with zipfile.ZipFile(path) as package:
            members = [member for member in package.infolist() if not _PICTURE.match(member.filename)]
            if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES // 2**20
                raise ReadError(
                    f"Unpacked and without pictures, the file is larger than the limit of {limit} MB."
                )
            mended, warnings = _mended(package)
            progress(0.3)
            parts = office_parts(mended, "docx")
            progress(0.8)
            parts = [*_margins(package, "header"), *parts, *_closing_parts(package)]
    except (zipfile.BadZipFile, zlib.error, EOFError, UnicodeDecodeError, etree.XMLSyntaxError) as error:
        raise ReadError(f"The file is cut short or damaged ({error}).") from None
    return Reading(to_blocks(parts), warnings=warnings)


def _xml(package: zipfile.ZipFile, name: str) -> etree._Element:
    return etree.fromstring(package.read(name), etree.XMLParser(resolve_entities=False, huge_tree=True))


def _attribute(element: etree._Element | None, name: str = "val") -> str | None:
    return None if element is None else element.get(f"{{{etree.QName(element).namespace}}}{name}")


def _mended(package: zipfile.ZipFile) -> tuple[bytes, list[str]]:
    """A copy for anydoc, without the pictures that it would hold in memory, and any warnings."""
    names = package.namelist()
    numbering = _style_numbering(_xml(package, "word/styles.xml")) if "word/styles.xml" in names else {}
    warnings = []
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for name in dict.fromkeys(names):
            if _BODY.fullmatch(name):
                root = _xml(package, name)
                _number_by_style(root, numbering)
                _raise_superscripts(root)
                if root.find(".//{*}altChunk") is not None:
                    warnings.append("Text inserted from another file was not read. Save it again in Word.")
                target.writestr(name, etree.tostring(root, encoding="UTF-8"))
            else:
                target.writestr(name, b"" if _PICTURE.match(name) else package.read(name))
    return copy.getvalue(), warnings


def _style_numbering(styles: etree._Element) -> dict[str | None, tuple[str, str]]:
    """The list and the level of each paragraph style that names or inherits both."""
    by_id = {_attribute(style, "styleId"): style for style in styles.iterfind("{*}style")}

    def inherited(style: etree._Element | None, setting: str) -> str | None:
        for _ in by_id:  # a circle of styles must not loop for ever
            if style is None:
                break
            if (value := _attribute(style.find(f"{{*}}pPr/{{*}}numPr/{{*}}{setting}"))) is not None:
                return value
            parent = _attribute(style.find("{*}basedOn"))
            style = by_id.get(parent) if parent else None
        return None

    return {
        name: (list_id, level)
        for name, style in by_id.items()
        if (list_id := inherited(style, "numId")) and (level := inherited(style, "ilvl"))
    }


def _number_by_style(root: etree._Element, numbering: dict[str | None, tuple[str, str]]) -> None:
    """anydoc ignores the level that a style names, and would number clause 1.2 as 3."""
    for style in list(root.iter("{*}pStyle")):
        properties = style.getparent()
        if _attribute(style) in numbering and properties.find("{*}numPr") is None:
            list_id, level = numbering[_attribute(style)]
            w = f"{{{etree.QName(style).namespace}}}"
            number = etree.SubElement(properties, f"{w}numPr")
            etree.SubElement(number, f"{w}ilvl", {f"{w}val": level})
            etree.SubElement(number, f"{w}numId", {f"{w}val": list_id})


def _raise_superscripts(root: etree._Element) -> None:
    for alignment in root.iter("{*}vertAlign"):
        if _attribute(alignment) == "superscript":
            for text in alignment.getparent().getparent().iterfind("{*}t"):
                text.text = raised(text.text or "")


def _closing_parts(package: zipfile.ZipFile) -> Iterator[Part]:
    yield Part("", "heading", 1)  # these belong to no section
    yield from _margins(package, "footer")
    if "word/comments.xml" in package.namelist():
        for comment in _xml(package, "word/comments.xml").iterfind("{*}comment"):
            if text := " ".join(_paragraphs(comment)).strip():
                yield Part(f"Comment: {text}")


def _margins(package: zipfile.ZipFile, kind: str) -> list[Part]:
    """Each line of the page headers or footers once, without bare page numbers."""
    names = sorted(name for name in package.namelist() if re.fullmatch(rf"word/{kind}\d*\.xml", name))
    lines = dict.fromkeys(line for name in names for line in _paragraphs(_xml(package, name)))
    return [Part(line) for line in lines if not (len(line) < 20 and _PAGE_NUMBER.fullmatch(line))]


def _paragraphs(root: etree._Element) -> Iterator[str]:
    etree.strip_elements(root, *_NOT_SHOWN)
    for paragraph in root.iter("{*}p"):
        runs = paragraph.iter("{*}t", "{*}tab", "{*}ptab", "{*}br", "{*}noBreakHyphen")
        # The paragraphs of a text box lie inside another paragraph, and get their own turn.
        own = (run for run in runs if next(run.iterancestors("{*}p")) is paragraph)
        yield one_line("".join(run.text or ("-" if run.tag.endswith("Hyphen") else " ") for run in own))
