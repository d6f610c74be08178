"""The pictures and charts of PPTX and ODP slides. A region is a picture's place among its slide's."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lxml import etree
from PIL import Image

from rag.errors import ReadError
from rag.library.viewing.highlights import Rect
from rag.pictures.labels import opening
from rag.pictures.types import FORMS, REDRAWN, Entry
from rag.reading.image import load_page
from rag.reading.office.charts import chart_parts
from rag.reading.office.package import Package, attribute, drawn_text, open_package, resolved
from rag.reading.parts import one_line
from rag.reading.tables.rows import split_cells

FORMATS = ("pptx", "odp")
LEAST_AREA = 12  # square centimetres; icons and logos are smaller
MOST_BYTES = 100 * 2**20
CHART_WIDTH = 640

_CENTIMETRES = {"cm": 1, "mm": 0.1, "in": 2.54, "pt": 2.54 / 72}
_EMU = 360_000  # in a centimetre


class _Shape(NamedTuple):
    box: Rect | None  # in centimetres; None if its layout places it
    text: str  # of a text box, or a picture's description
    part: str = ""  # the picture's or chart's file; none for a text box
    is_chart: bool = False
    crop: Rect = Rect(0, 0, 0, 0)  # the share that is cut off each side


def find(path: Path, kind: str, number: int) -> list[Entry]:
    with open_package(path) as package:
        pictures, texts = _slide(package, kind, number)
        captions = [each for each in texts if (label := opening(each.text)) and label.kind != "table"]
        entries = []
        for place, picture in enumerate(pictures, 1):
            own = [x.text for x in captions if min(pictures, key=lambda y: _distance(x, y)) is picture]
            title, rows = _chart(package, kind, picture.part) if picture.is_chart else ("", [])
            forms = _forms(package.xml(picture.part)) if picture.is_chart else []
            cells = (cell for row in rows[:20] for cell in row)
            words = " ".join([*forms, picture.text, title, *cells]).strip()
            entries.append(
                Entry(number, f"{REDRAWN * picture.is_chart}{place}", own[0] if own else title, words)
            )
        return entries


def draw(path: Path, kind: str, number: int, region: str, pixels: int) -> Image.Image:
    with open_package(path) as package:
        pictures = _slide(package, kind, number)[0]
        picture = next(
            (x for at, x in enumerate(pictures, 1) if region == f"{REDRAWN * x.is_chart}{at}"), None
        )
        if picture is None:
            raise ReadError("A whole slide cannot be drawn, and this one has no such picture.")
        if picture.is_chart:
            return _redrawn(*_chart(package, kind, picture.part))
        if picture.part.lower().endswith((".emf", ".wmf", ".svg", ".svm")):
            raise ReadError("It is a vector drawing. Export the slides as a PDF, and add that.")
        if package.sizes[picture.part] > MOST_BYTES:
            raise ReadError(f"It is larger than the limit of {MOST_BYTES // 2**20} MB.")
        image = load_page(io.BytesIO(package.read(picture.part)), 1, pixels)
    left, top, right, bottom = picture.crop  # what the author cut off is not on the slide
    box = (left * image.width, top * image.height, (1 - right) * image.width, (1 - bottom) * image.height)
    return image.crop(box) if box[2] - box[0] >= 1 and box[3] - box[1] >= 1 else image


def _slide(package: Package, kind: str, number: int) -> tuple[list[_Shape], list[_Shape]]:
    """Its pictures, and its text boxes."""
    shapes = list(_of_pptx(package, number) if kind == "pptx" else _of_odp(package, number))
    pictures = [each for each in shapes if each.part in package.sizes]
    large = [
        x
        for x in pictures
        if not x.box or (x.box.right - x.box.left) * (x.box.bottom - x.box.top) > LEAST_AREA
    ]
    return large, [each for each in shapes if not each.part]


def _of_pptx(package: Package, number: int) -> Iterator[_Shape]:
    main = (package.related_of_kind("", "officeDocument") or ["ppt/presentation.xml"])[0]
    entry = package.xml(main).findall("{*}sldIdLst/{*}sldId")[number - 1]
    name = package.related(main).get(attribute(entry, "id"), ("", ""))[1]
    root, related = package.xml(name), package.related(name)
    etree.strip_elements(root, "{*}Fallback")
    for shape in root.iter("{*}pic", "{*}graphicFrame", "{*}sp"):
        named, box = shape.find(".//{*}cNvPr"), _frame(shape)
        if named is not None and named.get("hidden") in ("1", "true"):
            continue
        described = "" if named is None else one_line(named.get("descr", ""))
        if (chart := shape.find(".//{*}graphicData/{*}chart")) is not None:
            if (link := related.get(attribute(chart, "id"))) and link[0] == "chart":
                yield _Shape(box, described, link[1], is_chart=True)
        elif (fill := shape.find(".//{*}blip")) is not None:
            if link := related.get(attribute(fill, "embed")):
                cut = shape.find(".//{*}srcRect")
                sides = (0 if cut is None else max(_number(cut.get(side)), 0) / 100_000 for side in "ltrb")
                yield _Shape(box, described, link[1], crop=Rect(*sides))
        else:
            yield _Shape(box, one_line(" ".join(drawn_text(shape))))


def _frame(shape: etree._Element) -> Rect | None:
    """A group scales what it holds."""
    corner, size = shape.find(".//{*}xfrm/{*}off"), shape.find(".//{*}xfrm/{*}ext")
    if corner is None or size is None:
        return None
    x, y, width, height = (
        _number(each.get(key)) / _EMU
        for each, key in zip([corner, corner, size, size], ("x", "y", "cx", "cy"), strict=True)
    )
    for group in shape.iterancestors("{*}grpSp"):
        outer, inner = group.find("{*}grpSpPr/{*}xfrm/{*}ext"), group.find("{*}grpSpPr/{*}xfrm/{*}chExt")
        if outer is not None and inner is not None and _number(inner.get("cx")):
            scale = _number(outer.get("cx")) / _number(inner.get("cx"))
            width, height = width * scale, height * scale
    return Rect(x, y, x + width, y + height)


def _of_odp(package: Package, number: int) -> Iterator[_Shape]:
    page = package.xml("content.xml").findall(".//{*}presentation/{*}page")[number - 1]
    etree.strip_elements(page, "{*}notes")
    for frame in page.iter("{*}frame", "{*}custom-shape"):
        x, y, width, height = (_length(attribute(frame, key)) for key in ("x", "y", "width", "height"))
        box, described = Rect(x, y, x + width, y + height), one_line(frame.findtext("{*}desc") or "")
        images = [resolved("", attribute(each, "href")) for each in frame.iterfind("{*}image")]
        if (chart := frame.find("{*}object")) is not None:
            part = resolved("", f"{attribute(chart, 'href')}/content.xml")
            if part in package.sizes and package.xml(part).find(".//{*}plot-area") is not None:
                yield _Shape(box, described, part, is_chart=True)
        elif images and frame.find("{*}table") is None:
            yield _Shape(box, described, images[-1])  # a vector drawing comes before its bitmap
        else:
            yield _Shape(box, _text(frame))


def _chart(package: Package, kind: str, part: str) -> tuple[str, list[list[str]]]:
    """Its title, and its data under a header."""
    root = package.xml(part)
    if kind == "odp":
        title = root.find(".//{*}chart/{*}title")
        rows = [[_text(cell) for cell in row] for row in root.iter("{*}table-row")]
        return "" if title is None else _text(title), rows
    parts = chart_parts(root)
    rows = [
        split_cells(each.text) for each in parts if each.kind == "row" and each.header == parts[-1].header
    ]
    return parts[0].text if parts and parts[0].kind != "row" else "", rows


def _forms(chart: etree._Element) -> list[str]:
    """Such as "pie". PPTX tells it by an element's name, and ODP by a class."""
    drawn = [etree.QName(each).localname for each in chart.iterfind(".//{*}plotArea/*")]
    drawn += [attribute(each, "class") for each in chart.iterfind(".//{*}chart")]
    said = " ".join(drawn).lower()
    return [form for form, marks in FORMS.items() if any(mark in said for mark in marks)]


def _redrawn(title: str, rows: list[list[str]]) -> Image.Image:
    """A slide stores a chart's data, and no picture of it."""
    # These are slow to import, and few pictures need them.
    from rag.results import drawing
    from rag.results.chart import MOST_BARS, MOST_SERIES, Chart, Series
    from rag.results.columns import columns_of
    from rag.results.png import to_png
    from rag.types import Table

    columns = columns_of(Table(columns=rows[0], rows=rows[1:])) if rows[1:] else []
    series = [Series(each.title, each.figures, each.unit) for each in columns[1:] if each.figures]
    if not series:
        raise ReadError("Its data make no bar or line chart. Export the slides as a PDF, and add that.")
    names = columns[0]
    note = f"Only the first {MOST_SERIES} of {len(series)} series." if series[MOST_SERIES:] else ""
    is_long = len(names.cells) > max(MOST_BARS // len(series[:MOST_SERIES]), 1)
    places = [float(at) for at in range(len(names.cells))] if is_long else None
    chart = Chart(title, names.cells, [series[:MOST_SERIES]], places, note)
    return Image.open(io.BytesIO(to_png(drawing.draw(chart, CHART_WIDTH)))).convert("RGB")


def _distance(text: _Shape, picture: _Shape) -> float:
    if not (text.box and picture.box):
        return 1e3
    (a, b) = text.box, picture.box
    return max(a.left - b.right, b.left - a.right, 0) + max(a.top - b.bottom, 2 * (b.top - a.bottom), 0)


def _text(element: etree._Element) -> str:
    return one_line(" ".join("".join(each.itertext()) for each in element.iter("{*}p")))


def _length(text: str) -> float:
    return _number(text[:-2]) * _CENTIMETRES.get(text[-2:], 0)


def _number(text: str | None) -> float:
    try:
        return float(text or 0)
    except ValueError:
        return 0
