"""XML. Running text is read as paragraphs, and data as records. Nothing is fetched or expanded."""

import html
import re
from collections.abc import Iterator

from lxml import etree

from rag.reading.blocks import Progress, Reading
from rag.reading.parts import Part, one_line, struck_warnings, to_blocks
from rag.reading.sheets.grid import grid_parts
from rag.reading.tables.markup import Cell, table_parts
from rag.reading.textual.formatting import Strikes
from rag.reading.textual.html import fragment_parts
from rag.reading.textual.json import record_parts

MAX_COLUMNS = 16_384

_DECLARATION = re.compile(r"\s*<\?xml\s.*?\?>", re.DOTALL)
_PARAGRAPHS = {"p", "para", "simpara", "paragraph", "title", "head", "h", "td", "th"}
_TITLES = {"title", "article-title", "heading", "h"}
_BREAKS = {*_PARAGRAPHS, "br", "break", "lb", "li", "item", "list-item", "s", "tab", "label", "caption"}
_NEVER_TEXT = {"script", "style", "binary-data", "binaryData", "binary"}
_ESCAPED_HTML = re.compile(r"</(?:p|div|a|li|span|b|strong)>|<br ?/?>")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/=]{60,}\s*){4}|[A-Za-z0-9+/]{240}")
_EXCEL = "{urn:schemas-microsoft-com:office:spreadsheet}"


def read_xml(text: str, progress: Progress) -> Reading:
    parser = etree.XMLParser(
        resolve_entities=False,
        no_network=True,
        recover=True,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
    )
    declaration = _DECLARATION.match(text)  # its encoding no longer holds
    root = etree.fromstring(text[declaration.end() if declaration else 0 :].encode(errors="replace"), parser)
    faults = list(parser.error_log.filter_from_fatals())
    if root is None or faults:
        # Recovery drops text without saying which, so everything between the tags is taken instead.
        pieces = re.split(r"<!\[CDATA\[|\]\]>|<[/!?\w][^<>]*>", text)
        place = f" at line {faults[0].line}" if faults else ""
        warning = f"The XML is cut short or not valid{place}, so it was read without its structure."
        return Reading(to_blocks(Part(html.unescape(piece)) for piece in pieces), warnings=[warning])
    progress(0.3)
    names = {entity.text for entity in root.iter(etree.Entity) if html.unescape(entity.text) == entity.text}
    warnings = [f"Its entities were not expanded: {' '.join(sorted(names)[:5])}"] if names else []
    strikes = Strikes()
    parts = _workbook(root) if root.tag == f"{_EXCEL}Workbook" else _parts(root, 1, strikes)
    blocks = to_blocks(_reported(parts, progress))
    return Reading(blocks, warnings=warnings + struck_warnings(strikes.count))


def _reported(parts: Iterator[Part], progress: Progress) -> Iterator[Part]:
    for count, part in enumerate(parts):
        if count % 10_000 == 0:
            progress(0.5)
        yield part


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _children(element: etree._Element) -> list[etree._Element]:
    return [child for child in element.iterchildren(etree.Element) if _name(child.tag) not in _NEVER_TEXT]


def _text(element: etree._Element, strikes: Strikes) -> str:
    pieces = [element.text or ""]
    for child in element:
        if child.tag is etree.Entity:
            pieces.append(html.unescape(child.text))
        elif _name(child.tag) not in _NEVER_TEXT:
            is_apart = _name(child.tag) in _BREAKS or not (
                _has_own_text(element) or _name(element.tag) in _PARAGRAPHS
            )
            pieces.append(f" {_text(child, strikes)} " if is_apart else _text(child, strikes))
        pieces.append(child.tail or "")
    text = "".join(pieces)
    if _BASE64.match(text.lstrip()):
        return ""
    return (
        " ".join(part.text for part in fragment_parts(text, strikes)) if _ESCAPED_HTML.search(text) else text
    )


def _has_own_text(element: etree._Element) -> bool:
    is_text = (child.tag is etree.Entity or (child.tail or "").strip() for child in element)
    return bool((element.text or "").strip()) or any(is_text)


def _is_running_text(element: etree._Element) -> bool:
    return _name(element.tag) in _PARAGRAPHS or _has_own_text(element)


def _attributes(element: etree._Element, prefix: str = "") -> list[str]:
    own = ((key, value) for key, value in element.items() if "XMLSchema-instance" not in key)
    return [f"{prefix}{_name(key)}: {value}" for key, value in own if value.strip() and len(value) < 2000]


def _is_field(element: etree._Element) -> bool:
    is_leaf = not _children(element) and _name(element.tag) not in _PARAGRAPHS | _TITLES
    return is_leaf and (len(element.attrib) < 2 or _has_own_text(element))


def _parts(element: etree._Element, level: int, strikes: Strikes) -> Iterator[Part]:
    name = _name(element.tag)
    if name == "table" and (rows := element.findall(".//{*}tr") or element.findall(".//{*}row")):
        cells = [[_cell(cell, strikes) for cell in _children(row)] for row in rows]
        if all(_name(cell.tag) in {"td", "th", "entry", "cell"} for row in rows for cell in _children(row)):
            yield from (
                Part(_text(child, strikes))
                for child in element.iterchildren("{*}title", "{*}caption", "{*}head")
            )
            yield from table_parts(cells, sum(_name(row.getparent().tag) == "thead" for row in rows))
            return
    if _is_running_text(element):
        yield Part(one_line(_text(element, strikes)))
        return
    children = _children(element)
    title = next((child for child in children if _name(child.tag) in _TITLES), None)
    if title is not None:
        yield Part(_text(title, strikes), "heading", level)
    fields = _attributes(element, f"{name} ")
    for child in children:
        if _is_field(child):
            text = one_line(_text(child, strikes))
            fields += [f"{_name(child.tag)}: {text}"] if text else []
            fields += _attributes(child, f"{_name(child.tag)} ")
        elif child is not title:
            yield from record_parts(fields)
            fields = []
            yield from _parts(child, level + (title is not None), strikes)
    yield from record_parts(fields)
    if title is not None:
        yield Part("", "heading", level)


def _cell(cell: etree._Element, strikes: Strikes) -> Cell:
    spans = (cell.get(name, "") for name in ("colspan", "rowspan"))
    columns, rows = (int(span) if re.fullmatch("[1-9][0-9]?", span) else 1 for span in spans)
    return Cell([Part(_text(cell, strikes))], columns, rows)


def _workbook(root: etree._Element) -> Iterator[Part]:
    """Excel 2003's XML, which many programs export under the name .xls."""
    for sheet in root.iter(f"{_EXCEL}Worksheet"):
        yield Part(sheet.get(f"{_EXCEL}Name", ""), "heading", 1)
        yield from grid_parts(map(_workbook_row, sheet.iter(f"{_EXCEL}Row")), 2)


def _workbook_row(row: etree._Element) -> list[str]:
    cells: list[str] = []
    for cell in row.iterfind(f"{_EXCEL}Cell"):
        cells += [""] * (min(int(cell.get(f"{_EXCEL}Index", 0)), MAX_COLUMNS) - 1 - len(cells))
        cells.append("".join(cell.itertext()))
        cells += [""] * min(int(cell.get(f"{_EXCEL}MergeAcross", 0)), MAX_COLUMNS)
    return cells
