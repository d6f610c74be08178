"""OpenDocument text and slides, and the mending that all its formats need before anydoc reads them."""

import re
from pathlib import Path

from lxml import etree

from rag.reading.blocks import Progress, Reading
from rag.reading.detect import protected
from rag.reading.office.document import (
    Slide,
    TextDocument,
    deal_out,
    new_divider,
    office_parts,
    slides_reading,
)
from rag.reading.office.package import MIN_PICTURE_BYTES, Package, attribute, open_package, resolved
from rag.reading.parts import raised

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_MANIFEST = "META-INF/manifest.xml"


def read_odt(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        content = odf_content(package)
        comments = take_comments(content)
        objects = show_objects(package, content)
        _lift_frames(content)
        _end_shape_names(content)
        package.replace("content.xml", content)
        progress(0.3)
        return TextDocument(
            office_parts(package.mended(), "odt"),
            headers=_margins(package, "header"),
            footers=_margins(package, "footer"),
            comments=comments,
            pictures=package.pictures(),
            objects=objects,
        ).reading()


def odf_content(package: Package) -> etree._Element:
    if _MANIFEST in package.sizes and b"encryption-data" in package.read(_MANIFEST):
        raise protected()
    content = package.xml("content.xml")
    etree.strip_elements(content, f"{TEXT}page-number", with_tail=False)
    _raise_superscripts(content)
    return content


def _raise_superscripts(content: etree._Element) -> None:
    styles = {
        attribute(properties.getparent(), "name")
        for properties in content.iter("{*}text-properties")
        if re.match("super|[1-9]", attribute(properties, "text-position"))
    }
    for span in content.iter(f"{TEXT}span"):
        if span.get(f"{TEXT}style-name") in styles:
            span.text = raised(span.text or "")


def take_comments(root: etree._Element) -> list[str]:
    """anydoc would run a comment's author, date and text into the sentence that it is about."""
    comments = [" ".join(paragraphs(comment)) for comment in root.iter("{*}annotation") if len(comment)]
    for comment in list(root.iter("{*}annotation")):
        comment.clear(keep_tail=True)
    return comments


def show_objects(package: Package, root: etree._Element) -> int:
    """Put the title and data of each chart or sheet in its frame. Gives the number of other objects."""
    unread = len(list(root.iter(f"{DRAW}object-ole")))
    for embedded in list(root.iter(f"{DRAW}object")):
        name = resolved("", f"{attribute(embedded, 'href')}/content.xml")
        inner = package.xml(name) if name in package.sizes and name != "content.xml" else embedded
        if next(inner.iter("{*}math"), None) is not None:
            continue
        tables = list(inner.iter(f"{TABLE}table"))
        unread += not tables
        frame = embedded.getparent()
        frame[:] = []
        box = etree.SubElement(frame, f"{DRAW}text-box")
        for title in inner.iter("{*}title", "{*}subtitle"):
            box.extend(title.findall(f"{TEXT}p"))
        for table in tables:
            etree.strip_elements(table, f"{DRAW}g")  # where the data came from
            box.append(table)
    return unread


def paragraphs(root: etree._Element) -> list[str]:
    for space in root.iter(f"{TEXT}s", f"{TEXT}tab", f"{TEXT}line-break"):
        space.text = " "
    found = root.iter(f"{TEXT}p", f"{TEXT}h")
    return [" ".join(_own_text(paragraph).split()) for paragraph in found]


def _own_text(element: etree._Element) -> str:
    pieces = (
        ("" if str(child.tag).startswith(DRAW) else _own_text(child)) + (child.tail or "")
        for child in element
    )
    return (element.text or "") + "".join(pieces)


def _lift_frames(content: etree._Element) -> None:
    """A text box that is anchored in a heading would become part of the heading."""
    for heading in list(content.iter(f"{TEXT}h")):
        for frame in reversed(heading.findall(f"{DRAW}*")):
            stand_in = etree.Element(f"{TEXT}span")
            stand_in.tail, frame.tail = frame.tail, None
            heading.replace(frame, stand_in)
            paragraph = etree.Element(f"{TEXT}p")
            paragraph.append(frame)
            heading.addnext(paragraph)


def _end_shape_names(content: etree._Element) -> None:
    """anydoc would run a shape's name and description into its text."""
    for name in content.iter("{*}title", "{*}desc"):
        if name.text and name.getparent().tag.startswith(DRAW):
            name.text += " "


def _margins(package: Package, kind: str) -> list[str]:
    if "styles.xml" not in package.sizes:
        return []
    margins = package.xml("styles.xml").iter(*(f"{{*}}{kind}{side}" for side in ("", "-left", "-first")))
    return [
        line for margin in margins if attribute(margin, "display") != "false" for line in paragraphs(margin)
    ]


def read_odp(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        content = odf_content(package)
        footers = {attribute(footer, "name"): footer.text or "" for footer in content.iter("{*}footer-decl")}
        divider = new_divider()
        slides = []
        for page in list(content.iter(f"{DRAW}page")):
            slide = Slide(comments=take_comments(page), has_unread_object=bool(show_objects(package, page)))
            slide.footers = [footers.get(attribute(page, "use-footer-name"), "")]
            sizes = (package.sizes.get(attribute(image, "href"), 0) for image in page.iter(f"{DRAW}image"))
            slide.has_picture = max(sizes, default=0) >= MIN_PICTURE_BYTES
            slides.append(slide)
            element = etree.Element(page.tag)
            page.addprevious(element)
            for tag in (f"{DRAW}frame", f"{DRAW}text-box", f"{TEXT}p"):
                element = etree.SubElement(element, tag)
            element.text = divider
        package.replace("content.xml", content)
        progress(0.3)
        if slides:
            deal_out(office_parts(package.mended(), "odp"), divider, slides)
    return slides_reading(slides)
