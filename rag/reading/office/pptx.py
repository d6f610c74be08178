"""PowerPoint 2007 and later."""

from pathlib import Path

from lxml import etree

from rag.reading.blocks import Progress, Reading
from rag.reading.office.document import Slide, deal_out, new_divider, office_parts, slides_reading
from rag.reading.office.package import (
    MIN_PICTURE_BYTES,
    Package,
    attribute,
    drawn_text,
    open_package,
    relations_of,
)
from rag.reading.parts import raised

_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_DIVIDER = (
    '<sld xmlns="http://schemas.openxmlformats.org/presentationml/2006/main" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><cSld><spTree><sp><txBody>'
    "<a:p><a:r><a:t>{}</a:t></a:r></a:p></txBody></sp></spTree></cSld></sld>"
)


def read_pptx(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        main = (package.related_of_kind("", "officeDocument") or ["ppt/presentation.xml"])[0]
        presentation, links = package.xml(main), package.xml(relations_of(main))
        related = package.related(main)
        divider = new_divider()
        package.replace(f"{divider}.xml", _DIVIDER.format(divider).encode())
        link = {"Id": divider, "Type": f"{_RELATIONS}/slide", "Target": f"/{divider}.xml"}
        etree.SubElement(links, links.tag.removesuffix("s"), link)
        slides = []
        entries = presentation.findall("{*}sldIdLst/{*}sldId")
        for entry in entries:
            slides.append(_slide(package, related.get(attribute(entry, "id"), ("", ""))[1]))
            entry.addprevious(etree.Element(entry.tag, {f"{{{_RELATIONS}}}id": divider}))
            progress(len(slides) / len(entries) / 2)
        if slides:
            package.replace(main, presentation)
            package.replace(relations_of(main), links)
            deal_out(office_parts(package.mended(), "pptx"), divider, slides)
    return slides_reading(slides)


def _slide(package: Package, name: str) -> Slide:
    """What anydoc leaves out of a slide."""
    if name not in package.sizes:
        return Slide(is_damaged=True)
    try:
        root = package.xml(name)
    except etree.XMLSyntaxError:
        package.replace(name, b"<damaged/>")
        return Slide(is_damaged=True)
    for run in root.iterfind(".//{*}r/{*}rPr[@baseline]"):
        if run.get("baseline")[:1] not in "-0" and (text := run.getparent().find("{*}t")) is not None:
            text.text = raised(text.text or "")
            package.replace(name, root)
    footers = (shape for shape in root.iter("{*}sp") if shape.find(".//{*}ph[@type='ftr']") is not None)
    comments = (package.xml(part) for part in package.related_of_kind(name, "comments"))
    pictures = package.related_of_kind(name, "image")
    return Slide(
        footers=[line for shape in footers for line in drawn_text(shape)],
        comments=[
            comment.findtext("{*}text") or " ".join(drawn_text(comment))
            for part in comments
            for comment in part.iter("{*}cm")
        ],
        has_picture=any(package.sizes[picture] >= MIN_PICTURE_BYTES for picture in pictures),
        has_unread_object=bool(package.related_of_kind(name, "oleObject", "package", "chartEx")),
    )
