"""PowerPoint 2007 and later."""

import re
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from rag.reading.blocks import Progress, Reading
from rag.reading.office.charts import take_charts
from rag.reading.office.convert import Inserts, office_parts
from rag.reading.office.document import Slide, deal_out, new_divider, slides_reading
from rag.reading.office.package import (
    MIN_PICTURE_BYTES,
    Package,
    attribute,
    drawn_text,
    open_package,
    relations_of,
)
from rag.reading.office.tiles import Tile
from rag.reading.textual.formatting import Strikes, superscript, symbol_font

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
        slides, strikes, inserts = [], Strikes(), Inserts()
        entries = presentation.findall("{*}sldIdLst/{*}sldId")
        for entry in entries:
            slides.append(_slide(package, related.get(attribute(entry, "id"), ("", ""))[1], inserts))
            entry.addprevious(etree.Element(entry.tag, {f"{{{_RELATIONS}}}id": divider}))
            progress(len(slides) / len(entries) / 2)
        if slides:
            package.replace(main, presentation)
            package.replace(relations_of(main), links)
            deal_out(office_parts(package.mended(), "pptx", strikes, inserts), divider, slides)
    return slides_reading(slides, strikes.count)


def _slide(package: Package, name: str, inserts: Inserts) -> Slide:
    """What anydoc leaves out of a slide."""
    if name not in package.sizes:
        return Slide(is_damaged=True)
    try:
        root = package.xml(name)
    except etree.XMLSyntaxError:
        package.replace(name, b"<damaged/>")
        return Slide(is_damaged=True)
    if _mend_runs(root):
        package.replace(name, root)
    for notes in package.related_of_kind(name, "notesSlide"):
        if re.search(rb"baseline=\"[1-9]|Symbol|dings", package.read(notes)) and _mend_runs(
            page := package.xml(notes)
        ):
            package.replace(notes, page)
    take_charts(package, name, inserts)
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
        tiles=list(_tiles(root.find(".//{*}spTree"))),
        has_picture=any(package.sizes[picture] >= MIN_PICTURE_BYTES for picture in pictures),
        has_unread_object=bool(package.related_of_kind(name, "oleObject", "package", "chartEx")),
    )


def _mend_runs(root: etree._Element) -> bool:
    """Spell out symbols and raise superscripts. Says whether there were any."""
    is_changed = False
    for style in root.iterfind(".//{*}r/{*}rPr"):
        is_raised = style.get("baseline", "0")[:1] not in "-0"
        if not (is_raised or len(style)) or (run := style.getparent().find("{*}t")) is None:
            continue
        fonts = {
            etree.QName(font).localname: font.get("typeface")
            for font in style.iterchildren("{*}sym", "{*}latin")
        }
        # The font for symbols is used for the private-use characters only.
        symbols = symbol_font(fonts.get("sym"))
        text = "".join(sign.translate(symbols) if sign >= "\uf000" else sign for sign in run.text or "")
        text = text.translate(symbol_font(fonts.get("latin")))
        text = superscript(text) if is_raised else text
        is_changed |= text != (run.text or "")
        run.text = text
    return is_changed


def _tiles(group: etree._Element | None) -> Iterator[Tile]:
    """The text boxes, also those of groups that have not been moved or scaled since they were made."""
    for shape in () if group is None else group.iterchildren("{*}sp", "{*}grpSp"):
        frame = shape.find("*/{*}xfrm")
        place = [] if frame is None else [value for part in frame for _, value in sorted(part.items())]
        if shape.tag.endswith("grpSp"):
            yield from _tiles(shape) if place[:4] == place[4:] else ()
        elif len(place) == 4 and all(value.removeprefix("-").isdecimal() for value in place):
            yield Tile(drawn_text(shape), *map(float, place))
