"""The charts of slides and Word documents as tables, with their numbers as the chart shows them."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.sax.saxutils import quoteattr

from lxml import etree

from rag.reading.office.convert import Inserts, office_document, plain_text
from rag.reading.office.package import Package, drawn_text
from rag.reading.parts import Part, one_line
from rag.reading.tables.structure import table_rows

_Points = dict[int, tuple[str, str]]  # by its place, each value with its number format

_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?(?:[eE][-+]?\d{1,2})?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_LITERAL = re.compile(r'"[^"]{0,40}"|\\.|\[[^\]]{0,40}\]')
_STAND_IN = (
    '<chartSpace xmlns="http://schemas.openxmlformats.org/drawingml/2006/chart" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><chart><title><tx><rich>'
    "<a:p><a:r><a:t>{}</a:t></a:r></a:p></rich></tx></title></chart></chartSpace>"
)
_SHEETS = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def take_charts(package: Package, owner: str, inserts: Inserts) -> None:
    """anydoc would give dates as 45658.0, and 35% as 0.35."""
    for name in package.related_of_kind(owner, "chart"):
        try:
            parts = chart_parts(package.xml(name))
        except etree.XMLSyntaxError:
            continue  # a damaged chart must not cost the document
        package.replace(name, _STAND_IN.format(inserts.add(parts)).encode())


def category_header(categories: list[str]) -> str:
    return "Date" if categories and all(map(_ISO_DATE.match, categories)) else "Category"


def chart_parts(root: etree._Element) -> list[Part]:
    axes = {_setting(axis, "axId"): axis for axis in root.iter("{*}catAx", "{*}dateAx", "{*}valAx")}
    tables: dict[tuple[str, tuple[tuple[int, tuple[str, str]], ...]], list[tuple[str, _Points]]] = {}
    captions = [_title(root.find("{*}chart"))]
    for number, series in enumerate(root.iterfind(".//{*}plotArea/*/{*}ser"), 1):
        plot = series.getparent()
        across, up = [*(axes.get(axis.get("val")) for axis in plot.iterfind("{*}axId")), None, None][:2]
        is_scatter = series.find("{*}yVal") is not None
        categories = _categories(series.find("{*}xVal" if is_scatter else "{*}cat"), across)
        # The axis of such a chart shows shares, whatever the values are.
        scale = None if _setting(plot, "grouping") == "percentStacked" else up
        labels = _own_format(series.find("{*}dLbls")) or _own_format(plot.find("{*}dLbls"))
        name = " ".join(text.text or "" for text in series.iterfind("{*}tx//{*}v")) or f"Series {number}"
        # Series with other categories, as in a scatter chart, are tables of their own.
        key = (_title(across) or ("X" if is_scatter else ""), tuple(categories.items()))
        columns = tables.setdefault(key if categories or not tables else next(iter(tables)), [])
        columns.append((name, _points(series.find("{*}yVal" if is_scatter else "{*}val"), scale, labels)))
        if sizes := _points(series.find("{*}bubbleSize")):
            columns.append((f"{name} size", sizes))
        captions.append(_title(up))
    points = {point for _, categories in tables for _, point in categories}
    points.update(point for columns in tables.values() for _, column in columns for point in column.values())
    shown = _shown(
        points, any(flag.get("val", "1") in {"1", "true"} for flag in root.iterfind("{*}date1904"))
    )
    parts = [Part(caption)] if (caption := ", ".join(dict.fromkeys(filter(None, captions)))) else []
    for (corner, labelled), columns in tables.items():
        names = {place: shown[point] for place, point in labelled}
        header = [corner or category_header(list(names.values())), *(one_line(name) for name, _ in columns)]
        rows = [
            [names.get(place, "" if names else str(place + 1))]
            + [shown[column[place]] if place in column else "" for _, column in columns]
            for place in sorted(set(names).union(*(column for _, column in columns)))
        ]
        parts += table_rows([header], rows, is_marked=True)
    return parts


def _setting(element: etree._Element, name: str) -> str | None:
    setting = element.find(f"{{*}}{name}")
    return None if setting is None else setting.get("val")


def _title(element: etree._Element | None) -> str:
    title = None if element is None else element.find("{*}title")
    return "" if title is None else one_line(" ".join(drawn_text(title)) or title.findtext(".//{*}v", ""))


def _own_format(element: etree._Element | None) -> str:
    """That of an axis or of the data labels, unless it only follows the data's."""
    own = None if element is None else element.find("{*}numFmt")
    code = "" if own is None or own.get("sourceLinked") in {"1", "true"} else own.get("formatCode", "")
    return "" if code.lower() == "general" else code


def _categories(source: etree._Element | None, axis: etree._Element | None) -> _Points:
    levels = [] if source is None else source.findall(".//{*}lvl")
    if not levels:
        return _points(source, axis)
    inner, *outer = map(_points, levels)
    for groups in outer:  # a group is named at its first member only
        group = ""
        for place in sorted(inner):
            group = groups.get(place, (group,))[0]
            inner[place] = (f"{group} {inner[place][0]}", "")
    return inner


def _points(source: etree._Element | None, axis: etree._Element | None = None, labels: str = "") -> _Points:
    if source is None:
        return {}
    is_text = source.find(".//{*}numCache") is None and source.find("{*}numLit") is None
    code = source.findtext(".//{*}formatCode") or "General"
    if code.lower() == "general" and axis is not None:
        # An axis rounds far more than its points may be, so it only tells what kind they are.
        own = _LITERAL.sub("", _own_format(axis)).lower()
        code = "yyyy-mm-dd" if axis.tag.endswith("dateAx") or "yy" in own else "%" if "%" in own else code
    return {
        int(point.get("idx")): (value, "" if is_text else labels or point.get("formatCode") or code)
        for point in source.iter("{*}pt")
        if point.get("idx", "").isdecimal() and (value := point.findtext("{*}v"))
    }


def _shown(points: set[tuple[str, str]], counts_from_1904: bool) -> dict[tuple[str, str], str]:
    shown, formatted = {}, []
    for value, code in points:
        if not code or not _NUMBER.fullmatch(value):
            shown[value, code] = one_line(value)
        elif code == "%":
            shown[value, code] = f"{float(value) * 100:.12g}%"
        else:
            shown[value, code] = f"{float(value):.15g}"
            formatted += [(value, code)] if code.lower() != "general" else []
    for (value, code), text in zip(formatted, _as_cells(formatted, counts_from_1904), strict=False):
        # A format may show a loss only by its colour.
        lacks_sign = float(value) < 0 and not set(text) & set("-−–(")
        shown[value, code] = ("-" * lacks_sign + text) if text else shown[value, code]
    return shown


def _as_cells(points: list[tuple[str, str]], counts_from_1904: bool) -> Iterator[str]:
    """anydoc applies number formats only in a workbook, so it is given one."""
    if not points:
        return
    styles = {code: index for index, code in enumerate(dict.fromkeys(code for _, code in points))}
    formats = "".join(
        f'<numFmt numFmtId="{200 + n}" formatCode={quoteattr(code)}/>' for code, n in styles.items()
    )
    uses = "".join(f'<xf numFmtId="{200 + n}"/>' for n in styles.values())
    rows = "".join(  # the second cell keeps a row whose number is hidden
        f'<row r="{n}"><c r="A{n}" s="{styles[code]}"><v>{value}</v></c><c r="B{n}" t="b"><v>1</v></c></row>'
        for n, (value, code) in enumerate(points, 1)
    )

    def links(**targets: str) -> str:
        each = (f'<Relationship Id="{k}" Type="{_RELATIONS}/{k}" Target="{v}"/>' for k, v in targets.items())
        namespace = _RELATIONS.replace("officeDocument", "package")
        return f'<Relationships xmlns="{namespace}">{"".join(each)}</Relationships>'

    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as book:
        book.writestr("_rels/.rels", links(officeDocument="xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", links(worksheet="sheet.xml", styles="styles.xml"))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook {_SHEETS} xmlns:r="{_RELATIONS}"><workbookPr date1904="{counts_from_1904:d}"/>'
            '<sheets><sheet name="s" sheetId="1" r:id="worksheet"/></sheets></workbook>',
        )
        book.writestr(
            "xl/styles.xml",
            f"<styleSheet {_SHEETS}><numFmts>{formats}</numFmts><cellXfs>{uses}</cellXfs></styleSheet>",
        )
        book.writestr("xl/sheet.xml", f"<worksheet {_SHEETS}><sheetData>{rows}</sheetData></worksheet>")
    for block in office_document(data.getvalue(), "xlsx").blocks:
        for first, *others in block.table.grid if block.table else ():
            yield one_line(plain_text(first.cell.blocks)) if first.cell and others else ""
