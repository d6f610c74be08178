"""Takes struck-through text out of an XLSX workbook, before its cells are read."""

from lxml import etree

from rag.reading.office.package import Package


def remove_struck(package: Package, workbook: str, sheets: list[str]) -> int:
    """Gives the number of places: rows with struck cells, and texts that are struck in part."""
    styles = _struck_styles(package, workbook)
    places = 0
    texts = [
        part for part in package.related_of_kind(workbook, "sharedStrings") if b"strike" in package.read(part)
    ]
    for part in texts + [part for part in sheets if styles and part in package.sizes]:
        root = package.xml(part)
        runs = [run for run in root.iter("{*}r") if _is_struck(run.find("{*}rPr"))]
        cells = [cell for cell in root.iter("{*}c") if cell.get("s") in styles and len(cell)]
        for element in (*runs, *cells):
            del element[:]
            element.attrib.pop("t", None)
        if runs or cells:
            places += len(runs) + len({cell.getparent() for cell in cells})
            package.replace(part, root)
    return places


def _struck_styles(package: Package, workbook: str) -> set[str]:
    for part in package.related_of_kind(workbook, "styles"):
        if b"strike" in package.read(part):
            root = package.xml(part)
            fonts = {str(at) for at, font in enumerate(root.iterfind("{*}fonts/{*}font")) if _is_struck(font)}
            formats = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
            return {str(at) for at, each in formats if each.get("fontId") in fonts}
    return set()


def _is_struck(font: etree._Element | None) -> bool:
    strike = None if font is None else font.find("{*}strike")
    return strike is not None and strike.get("val") not in ("0", "false")
