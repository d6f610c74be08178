"""OpenDocument text and slides, and the mending that all its formats need before anydoc reads them."""

import re
from collections.abc import Iterator
from copy import deepcopy
from datetime import date, timedelta
from itertools import islice
from pathlib import Path

from lxml import etree

from rag.reading.blocks import Progress, Reading
from rag.reading.detect import protected
from rag.reading.office.charts import category_header
from rag.reading.office.convert import HEADER_ROW, SAMPLE_ROWS, office_parts, stands_out
from rag.reading.office.document import Slide, TextDocument, deal_out, new_divider, slides_reading
from rag.reading.office.package import MIN_PICTURE_BYTES, Package, attribute, open_package, resolved
from rag.reading.office.tiles import Tile
from rag.reading.textual.formatting import Strikes, check_box, struck, superscript, symbol_font

TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
DRAW = "{urn:oasis:names:tc:opendocument:xmlns:drawing:1.0}"
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_POINTS = {"cm": 72 / 2.54, "mm": 7.2 / 2.54, "in": 72, "pt": 1}
_MANIFEST = "META-INF/manifest.xml"


def read_odt(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        content = odf_content(package)
        comments = take_comments(content)
        _fill_in_forms(content)
        _mark_headers(content)
        objects = show_objects(package, content)
        _lift_frames(content)
        _end_shape_names(content)
        package.replace("content.xml", content)
        progress(0.3)
        strikes = Strikes()
        return TextDocument(
            office_parts(package.mended(), "odt", strikes),
            strikes,
            *_margins(package, strikes),
            comments=comments,
            pictures=package.pictures(),
            objects=objects,
        ).reading()


def odf_content(package: Package) -> etree._Element:
    if _MANIFEST in package.sizes and b"encryption-data" in package.read(_MANIFEST):
        raise protected()
    content = package.xml("content.xml")
    etree.strip_elements(content, f"{TEXT}page-number", with_tail=False)
    _mend_spans(content, _text_styles(package, content))
    return content


def _text_styles(package: Package, root: etree._Element) -> dict[str, dict[str, str]]:
    """By style, the settings for text that it has or inherits."""
    has_shared = "styles.xml" in package.sizes and not root.tag.endswith("styles")
    shared = package.xml("styles.xml").iterfind("{*}styles/{*}style") if has_shared else ()
    fonts = {
        attribute(font, "name"): attribute(font, "font-family") for font in root.iterfind("*/{*}font-face")
    }
    styles: dict[str, dict[str, str]] = {}
    for style in (*shared, *root.iterfind("*/{*}style")):
        own = {
            key.rpartition("}")[2]: value
            for each in style.iterchildren("{*}text-properties")
            for key, value in each.items()
        }
        if font := own.get("font-name"):
            own["font-family"] = fonts.get(font, font)
        styles[attribute(style, "name")] = styles.get(attribute(style, "parent-style-name"), {}) | own
    return styles


def _mend_spans(root: etree._Element, styles: dict[str, dict[str, str]]) -> None:
    """Spell out symbols and raise superscripts."""
    fonts = {name: font for name, style in styles.items() if (font := symbol_font(style.get("font-family")))}
    raised = {
        name for name, style in styles.items() if re.match("super|[1-9]", style.get("text-position", ""))
    }
    for span in root.iter(f"{TEXT}span", f"{TEXT}p") if fonts or raised else ():
        name = span.get(f"{TEXT}style-name")
        if name in fonts or name in raised:
            while not span.text and len(span) == 1 and span[0].get(f"{TEXT}style-name") not in fonts:
                span = span[0]
            text = (span.text or "").translate(fonts.get(name, {}))
            span.text = superscript(text) if name in raised else text


def _fill_in_forms(content: etree._Element) -> None:
    """anydoc reads neither the check boxes and lists that came from Word, nor form controls."""
    shown = {}
    for field in content.iter("{*}fieldmark"):
        settings = [(attribute(each, "name"), attribute(each, "value")) for each in field]
        entries = [value for name, value in settings if name == "Dropdown_ListEntry"]
        is_box = attribute(field, "type").endswith("CHECKBOX")
        chosen = {str(at): entry for at, entry in enumerate(entries)}.get(
            dict(settings).get("Dropdown_Selected", "0"), ""
        )
        shown[field] = check_box(("Checkbox_Checked", "true") in settings) if is_box else chosen
    controls = {
        attribute(each, "id"): each
        for form in content.iter("{*}form")
        for each in form.iterchildren(etree.Element)
    }
    for place in content.iter(f"{DRAW}control"):
        if (control := controls.get(attribute(place, "control"))) is not None:
            shown[place] = _control_text(control)
    for element, text in shown.items():
        if element.getparent().tag.startswith(TEXT):
            element.clear(keep_tail=True)
            element.tag, element.text = f"{TEXT}span", text


def _control_text(control: etree._Element) -> str:
    match etree.QName(control).localname:
        case "checkbox" | "radio":
            is_ticked = (
                attribute(control, "current-state") == "checked"
                or attribute(control, "current-selected") == "true"
            )
            return f"{check_box(is_ticked)}{attribute(control, 'label')} "
        case "listbox":
            chosen = (each for each in control if attribute(each, "current-selected") == "true")
            return f" {', '.join(attribute(each, 'label') for each in chosen)} "
        case "password" | "hidden":
            return ""
    return f" {attribute(control, 'current-value')} "


def _mark_headers(content: etree._Element) -> None:
    colours = {
        attribute(style.getparent(), "name"): attribute(style, "background-color")
        for style in content.iter("{*}table-cell-properties")
    }

    def fill(row: etree._Element) -> str:
        fills = [
            colours.get(cell.get(f"{TABLE}style-name"), "") for cell in row.iterchildren(f"{TABLE}table-cell")
        ]
        return fills[-1] if fills and {"", "transparent", "#ffffff"}.isdisjoint(fills) else ""

    for table in content.iter(f"{TABLE}table"):
        header = table.findall(f"{TABLE}table-header-rows/{TABLE}table-row")
        rows = list(islice(table.iterchildren(f"{TABLE}table-row"), SAMPLE_ROWS))
        for row in header or rows[: stands_out([fill(row) for row in rows])]:
            for paragraph in islice(row.iter(f"{TEXT}p"), 1):
                paragraph.text = HEADER_ROW + (paragraph.text or "")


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
            if inner.find(".//{*}plot-area") is not None:
                _format_chart(inner, table)
            box.append(table)
    return unread


def _format_chart(chart: etree._Element, table: etree._Element) -> None:
    """A chart's table holds bare numbers. Its axes and series say which are dates and percentages."""
    kinds = {
        attribute(style, "name"): style.tag.rpartition("}")[2]
        for style in chart.iter("{*}date-style", "{*}percentage-style")
    }
    kinds = {
        attribute(style, "name"): kinds.get(attribute(style, "data-style-name"), "")
        for style in chart.iter("{*}style")
    }
    axes = {
        attribute(axis, "name"): kinds.get(attribute(axis, "style-name")) for axis in chart.iter("{*}axis")
    }
    is_stacked = any(attribute(style, "percentage") == "true" for style in chart.iter("{*}chart-properties"))
    series = [
        kinds.get(attribute(each, "style-name"))
        or (not is_stacked and axes.get(attribute(each, "attached-axis") or "primary-y"))
        for each in chart.iter("{*}series")
    ]
    has_dates = axes.get("primary-x") == "date-style" or chart.find(".//{*}date-scale") is not None
    header, *rows = [list(row) for row in table.iter(f"{TABLE}table-row")] or [[]]
    if len(series) != len(header) - 1:  # the series lie in rows, or have several columns
        series = series[:1] * len(header) if len(set(series)) == 1 else []

    def show(cell: etree._Element, text: str) -> None:
        cell.clear()
        etree.SubElement(cell, f"{TEXT}p").text = text

    for row in rows:
        for cell, kind in zip(row, ["date-style" * has_dates, *series], strict=False):
            value = attribute(cell, "value") or "".join(cell.itertext()).strip()
            if value == "NaN":
                show(cell, "")
            elif kind == "percentage-style" and re.fullmatch(r"-?\d{1,15}(?:\.\d+)?", value):
                show(cell, f"{float(value) * 100:.12g}%")
            elif kind == "date-style" and re.fullmatch(r"\d{5}(?:\.\d+)?", value):
                show(cell, str(date(1899, 12, 30) + timedelta(float(value))))
    if header and not "".join(header[0].itertext()).strip():
        show(header[0], category_header(["".join(row[0].itertext()) for row in rows if row]))
    if header:
        show(header[0], HEADER_ROW + "".join(header[0].itertext()))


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


def _margins(package: Package, strikes: Strikes) -> tuple[list[str], list[str]]:
    """The lines of the page headers, and those of the footers."""
    if "styles.xml" not in package.sizes:
        return [], []
    root = package.xml("styles.xml")
    styles = _text_styles(package, root)
    _mend_spans(root, styles)
    for span in root.iterfind(f"{{*}}master-styles//{TEXT}span"):
        if styles.get(attribute(span, "style-name"), {}).get("text-line-through-style", "none") != "none":
            span.text = struck(span.text or "")

    def lines(kind: str) -> list[str]:
        margins = root.iter(*(f"{{*}}{kind}{side}" for side in ("", "-left", "-first")))
        shown = (margin for margin in margins if attribute(margin, "display") != "false")
        return [strikes.without(line) for margin in shown for line in paragraphs(margin)]

    return lines("header"), lines("footer")


def _tiles(page: etree._Element) -> Iterator[Tile]:
    for shape in page.iter(f"{DRAW}frame", f"{DRAW}custom-shape", f"{DRAW}rect"):
        sides = [
            re.fullmatch(r"(-?\d{1,9}(?:\.\d+)?)(cm|mm|in|pt)", attribute(shape, side))
            for side in ("x", "y", "width", "height")
        ]
        if all(sides) and not shape.getparent().tag.endswith("notes"):
            lines = [line for line in paragraphs(deepcopy(shape)) if line]
            yield Tile(lines, *(float(side[1]) * _POINTS[side[2]] for side in sides if side))


def read_odp(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        content = odf_content(package)
        footers = {attribute(footer, "name"): footer.text or "" for footer in content.iter("{*}footer-decl")}
        divider = new_divider()
        slides, strikes = [], Strikes()
        for page in list(content.iter(f"{DRAW}page")):
            slide = Slide(comments=take_comments(page), has_unread_object=bool(show_objects(package, page)))
            slide.footers = [footers.get(attribute(page, "use-footer-name"), "")]
            sizes = (package.sizes.get(attribute(image, "href"), 0) for image in page.iter(f"{DRAW}image"))
            slide.has_picture = max(sizes, default=0) >= MIN_PICTURE_BYTES
            slide.tiles = list(_tiles(page))
            slides.append(slide)
            element = etree.Element(page.tag)
            page.addprevious(element)
            for tag in (f"{DRAW}frame", f"{DRAW}text-box", f"{TEXT}p"):
                element = etree.SubElement(element, tag)
            element.text = divider
        package.replace("content.xml", content)
        progress(0.3)
        if slides:
            deal_out(office_parts(package.mended(), "odp", strikes), divider, slides)
    return slides_reading(slides, strikes.count)
