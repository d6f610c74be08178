"""Word documents. anydoc reads the body; this adds what it leaves out and mends what it misreads."""

from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from rag.reading.blocks import Progress, Reading
from rag.reading.office.document import TextDocument, office_parts
from rag.reading.office.package import Package, open_package
from rag.reading.parts import one_line, raised

# Word's usual and its strict format differ in their namespace, so names are matched in any.
_NOT_SHOWN = ("{*}Fallback", "{*}moveFrom", "{*}del")


def read_docx(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        warnings, objects = _mend(package)
        progress(0.3)
        body = office_parts(package.mended(), "docx")
        progress(0.8)
        reading = TextDocument(
            body,
            headers=_margins(package, "header"),
            footers=_margins(package, "footer"),
            comments=_comments(package),
            pictures=package.pictures(),
            objects=objects,
        ).reading()
    reading.warnings += warnings
    return reading


def _attribute(element: etree._Element | None, name: str = "val") -> str | None:
    return None if element is None else element.get(f"{{{etree.QName(element).namespace}}}{name}")


def _mend(package: Package) -> tuple[list[str], int]:
    """Gives any warnings, and the number of embedded objects."""
    has_styles = "word/styles.xml" in package.sizes
    numbering = _style_numbering(package.xml("word/styles.xml")) if has_styles else {}
    warnings, objects = [], 0
    for name in package.names(r"word/(?:document\d*|footnotes|endnotes)\.xml"):
        root = package.xml(name)
        _number_by_style(root, numbering)
        _raise_superscripts(root)
        if root.find(".//{*}altChunk") is not None:
            warnings.append("Text inserted from another file was not read. Save it again in Word.")
        objects += len(root.findall(".//{*}OLEObject"))
        package.replace(name, root)
    return warnings, objects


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


def _comments(package: Package) -> list[str]:
    parts = map(package.xml, package.names(r"word/comments\.xml"))
    return [" ".join(_paragraphs(comment)) for part in parts for comment in part.iterfind("{*}comment")]


def _margins(package: Package, kind: str) -> list[str]:
    return [
        line for name in package.names(rf"word/{kind}\d*\.xml") for line in _paragraphs(package.xml(name))
    ]


def _paragraphs(root: etree._Element) -> Iterator[str]:
    etree.strip_elements(root, *_NOT_SHOWN)
    for paragraph in root.iter("{*}p"):
        runs = paragraph.iter("{*}t", "{*}tab", "{*}ptab", "{*}br", "{*}noBreakHyphen")
        # The paragraphs of a text box lie inside another paragraph, and get their own turn.
        own = (run for run in runs if next(run.iterancestors("{*}p")) is paragraph)
        yield one_line("".join(run.text or ("-" if run.tag.endswith("Hyphen") else " ") for run in own))
