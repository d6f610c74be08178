"""Word documents. anydoc reads the body; this adds what it leaves out and mends what it misreads."""

import re
from collections.abc import Iterator
from copy import copy
from functools import cache
from itertools import islice, takewhile
from pathlib import Path

from lxml import etree

from rag.reading.blocks import Progress, Reading
from rag.reading.office.charts import take_charts
from rag.reading.office.convert import CAPTION, HEADER_ROW, SAMPLE_ROWS, Inserts, office_parts, stands_out
from rag.reading.office.document import TextDocument
from rag.reading.office.package import Package, open_package
from rag.reading.parts import one_line
from rag.reading.textual.formatting import Strikes, check_box, struck, superscript, symbol_font

# Word's usual and its strict format differ in their namespace, so names are matched in any.
_NOT_SHOWN = ("{*}Fallback", "{*}moveFrom", "{*}del")
_OFF = {"0", "false", "off"}
_NO_FILL = {None, "auto", "FFFFFF", "ffffff"}
_RAISED_BY = 4  # half points; less only nudges a letter into line
_FIGURE = re.compile(r"\s*+(?:fig|abb|illustr|image|chart|diagram|photo|equation)", re.IGNORECASE)


def read_docx(path: Path, progress: Progress) -> Reading:
    with open_package(path) as package:
        styles, strikes, inserts = _Styles(package), Strikes(), Inserts()
        warnings, objects = _mend(package, styles, inserts)
        progress(0.3)
        body = office_parts(package.mended(), "docx", strikes, inserts)
        progress(0.8)

        def parts(name: str) -> Iterator[etree._Element]:
            for root in map(package.xml, package.names(rf"word/{name}\d*\.xml")):
                _mend_text(root, styles)
                yield root

        def lines(root: etree._Element) -> list[str]:
            return [one_line(strikes.without(text)) for text in _paragraphs(root, styles)]

        reading = TextDocument(
            body,
            strikes,
            headers=[line for root in parts("header") for line in lines(root)],
            footers=[line for root in parts("footer") for line in lines(root)],
            comments=[
                " ".join(lines(each)) for root in parts("comments") for each in root.iterfind("{*}comment")
            ],
            pictures=package.pictures(),
            objects=objects,
        ).reading()
    reading.warnings += warnings
    return reading


def _attribute(element: etree._Element | None, name: str = "val") -> str | None:
    return None if element is None else element.get(f"{{{etree.QName(element).namespace}}}{name}")


def _sibling(element: etree._Element, name: str, text: str | None = None) -> etree._Element:
    """A new element in the same namespace."""
    new = etree.Element(f"{{{etree.QName(element).namespace}}}{name}")
    if text is not None:
        new.text = text
        new.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
    return new


def _is_on(element: etree._Element | None) -> bool:
    return element is not None and _attribute(element) not in _OFF


class _Styles:
    def __init__(self, package: Package) -> None:
        styles = (
            package.xml("word/styles.xml").iterfind("{*}style") if "word/styles.xml" in package.sizes else ()
        )
        self._by_id = {_attribute(style, "styleId"): style for style in styles}
        self._found: dict[tuple[str | None, str], etree._Element | None] = {}

    def setting(self, name: str | None, path: str) -> etree._Element | None:
        """One that the style has or inherits."""
        if (name, path) not in self._found:
            self._found[name, path] = None  # a circle of styles must not loop for ever
            if name and (style := self._by_id.get(name)) is not None:
                own = style.find(path)
                self._found[name, path] = (
                    self.setting(_attribute(style.find("{*}basedOn")), path) if own is None else own
                )
        return self._found[name, path]

    def of_run(self, run: etree._Element, setting: str) -> etree._Element | None:
        """Its own setting, or that of its character style, or that of its paragraph's style."""
        path = f"{{*}}rPr/{{*}}{setting}"
        found = run.find(path)
        if found is None:
            found = self.setting(_attribute(run.find("{*}rPr/{*}rStyle")), path)
        if found is None and (paragraph := next(run.iterancestors("{*}p"), None)) is not None:
            found = self.setting(_attribute(paragraph.find("{*}pPr/{*}pStyle")), path)
        return found


def _mend(package: Package, styles: _Styles, inserts: Inserts) -> tuple[list[str], int]:
    """Gives any warnings, and the number of embedded objects."""
    warnings, objects = [], 0
    for name in package.names(r"word/(?:document\d*|footnotes|endnotes)\.xml"):
        root = package.xml(name)
        _accept_deletions(root)
        _mend_text(root, styles)
        _number_by_style(root, styles)
        for table in list(root.iter("{*}tbl")):
            _mend_table(table, styles)
        take_charts(package, name, inserts)
        if root.find(".//{*}altChunk") is not None:
            warnings.append("Text inserted from another file was not read. Save it again in Word.")
        objects += len(root.findall(".//{*}OLEObject"))
        package.replace(name, root)
    return warnings, objects


def _accept_deletions(root: etree._Element) -> None:
    """anydoc leaves out deleted text, but keeps its row, and its paragraph with the list number."""
    for mark in list(root.iter("{*}del", "{*}moveFrom")):
        if (properties := mark.getparent()) is None:
            continue  # it went with its paragraph
        if properties.tag.endswith("}trPr"):
            row = properties.getparent()
            if row.getparent() is not None:
                row.getparent().remove(row)
        elif properties.tag.endswith("}rPr") and (style := properties.getparent()).tag.endswith("}pPr"):
            paragraph = style.getparent()
            following = next(paragraph.itersiblings("{*}p", "{*}tbl", "{*}sdt"), None)
            etree.strip_elements(paragraph, "{*}del", "{*}moveFrom")
            if following is not None and following.tag == paragraph.tag:
                # Its end was deleted, so what is left of it runs into the next.
                at = int(following.find("{*}pPr") is not None)
                following[at:at] = [child for child in paragraph if child is not style]
                paragraph.getparent().remove(paragraph)


def _number_by_style(root: etree._Element, styles: _Styles) -> None:
    """anydoc ignores the level that a style names, and would number clause 1.2 as 3."""
    for style in list(root.iter("{*}pStyle")):
        name, properties = _attribute(style), style.getparent()
        level, list_id = (
            styles.setting(name, f"{{*}}pPr/{{*}}numPr/{{*}}{each}") for each in ("ilvl", "numId")
        )
        if level is not None and list_id is not None and properties.find("{*}numPr") is None:
            properties.append(_sibling(style, "numPr"))
            properties[-1].extend([copy(level), copy(list_id)])


def _mend_text(root: etree._Element, styles: _Styles) -> None:
    """Write out as plain characters what anydoc would drop, or would take for other characters."""
    for run in _special_runs(root, styles):
        font = symbol_font(_font_name(styles.of_run(run, "rFonts")))
        is_raised = _attribute(styles.of_run(run, "vertAlign")) == "superscript" or _is_lifted(run)
        for text in run.iterfind("{*}t"):
            shown = (text.text or "").translate(font)
            text.text = superscript(shown) if is_raised else shown
    for sign in list(root.iter("{*}sym", "{*}noBreakHyphen", "{*}ptab")):
        shown = _symbol(sign) if sign.tag.endswith("sym") else "-" if sign.tag.endswith("Hyphen") else " "
        sign.getparent().replace(sign, _sibling(sign, "t", shown))
    for field in list(root.iter("{*}ffData")):
        if shown := _choice(field):
            field.getparent().addprevious(_sibling(field, "t", shown))


def _special_runs(root: etree._Element, styles: _Styles) -> set[etree._Element]:
    """Those that may be raised or in a symbol font. Looking at every run would take long."""

    @cache
    def is_special(style: str | None) -> bool:
        font = _font_name(styles.setting(style, "{*}rPr/{*}rFonts"))
        return bool(symbol_font(font)) or styles.setting(style, "{*}rPr/{*}vertAlign") is not None

    w = f"{{{etree.QName(root).namespace}}}"
    found = list(root.iter(f"{w}vertAlign", f"{w}position"))
    found += [
        fonts
        for fonts in root.iter(f"{w}rFonts")
        if symbol_font(fonts.get(f"{w}ascii") or fonts.get(f"{w}hAnsi"))
    ]
    found += [style for style in root.iter(f"{w}rStyle", f"{w}pStyle") if is_special(style.get(f"{w}val"))]
    return {run for setting in found for run in setting.getparent().getparent().iter(f"{w}r")}


def _font_name(fonts: etree._Element | None) -> str | None:
    return _attribute(fonts, "ascii") or _attribute(fonts, "hAnsi")


def _is_lifted(run: etree._Element) -> bool:
    """Above the word that it ends."""

    def height(each: etree._Element) -> int:
        value = _attribute(each.find("{*}rPr/{*}position")) or ""
        return int(value) if value.isdecimal() else 0

    before = next(run.itersiblings("{*}r", preceding=True), None)
    return (
        before is not None
        and before.findtext("{*}t", "")[-1:].isalnum()
        and height(run) - height(before) >= _RAISED_BY
    )


def _symbol(sign: etree._Element) -> str:
    """One of an unknown font is at least seen to be missing."""
    code = _attribute(sign, "char") or ""
    shown = chr(int(code, 16)) if re.fullmatch("[0-9A-Fa-f]{2,4}", code) else ""
    shown = shown.translate(symbol_font(_attribute(sign, "font")))
    return shown if shown and (shown.isprintable() or shown == "\xa0") else "\ufffd"


def _choice(field: etree._Element) -> str:
    """The state of a check box or a drop-down list. What was typed into a field is in the text already."""
    if (box := field.find("{*}checkBox")) is not None:
        state = box.find("{*}checked")
        return check_box(_is_on(box.find("{*}default") if state is None else state))
    entries = {
        str(at): _attribute(entry) for at, entry in enumerate(field.iterfind("{*}ddList/{*}listEntry"))
    }
    for run in field.getparent().getparent().itersiblings("{*}r") if entries else ():
        if run.findtext("{*}t", "").strip():
            return ""  # some programs also write the choice as the field's result
        if _attribute(run.find("{*}fldChar"), "fldCharType") == "end":
            break
    chosen = _attribute(field.find("{*}ddList/{*}result")) or _attribute(field.find("{*}ddList/{*}default"))
    return entries.get(chosen or "0") or ""


def _mend_table(table: etree._Element, styles: _Styles) -> None:
    """Free the rows of content controls, which anydoc would skip, and mark the header and the caption."""
    while (control := next(table.iterchildren("{*}sdt", "{*}customXml"), None)) is not None:
        at = table.index(control)
        table[at : at + 1] = (
            control.findall("{*}sdtContent/*") if control.tag.endswith("sdt") else list(control)
        )
    rows = list(islice(table.iterchildren("{*}tr"), SAMPLE_ROWS))
    header = list(takewhile(lambda row: _is_on(row.find("{*}trPr/{*}tblHeader")), rows))
    rows = rows[len(rows) > 0 and len(rows[0].findall("{*}tc")) == 1 :]  # without a title
    if not header and rows and _fill(rows[0]) and stands_out([_fill(row) for row in rows]):
        header = rows[:1]
    for row in header:
        _mark(row.find(".//{*}p"), HEADER_ROW)
    for beside in (table.getprevious(), table.getnext()):
        style = None if beside is None else _attribute(beside.find("{*}pPr/{*}pStyle"))
        is_caption = (_attribute(styles.setting(style, "{*}name")) or "").lower() in {
            "caption",
            "table caption",
        }
        if is_caption and not _FIGURE.match("".join(beside.itertext("{*}t", with_tail=False))):
            _mark(beside, CAPTION)


def _fill(row: etree._Element) -> str | None:
    """The colour of a row in which all cells are filled. The corner of a header often is not."""
    cells = row.findall("{*}tc")
    fills = [_attribute(cell.find("{*}tcPr/{*}shd"), "fill") for cell in cells[len(cells) > 2 :]]
    return fills[-1] if fills and _NO_FILL.isdisjoint(fills) else None


def _mark(paragraph: etree._Element | None, mark: str) -> None:
    if paragraph is not None:
        run = _sibling(paragraph, "r")
        run.append(_sibling(paragraph, "t", mark))
        paragraph.insert(int(paragraph.find("{*}pPr") is not None), run)


def _paragraphs(root: etree._Element, styles: _Styles) -> Iterator[str]:
    def shown(piece: etree._Element) -> str:
        is_struck = any(_is_on(styles.of_run(piece.getparent(), line)) for line in ("strike", "dstrike"))
        return struck(piece.text or " ") if is_struck else piece.text or " "

    etree.strip_elements(root, *_NOT_SHOWN)
    for paragraph in root.iter("{*}p"):
        pieces = paragraph.iter("{*}t", "{*}tab", "{*}br")
        # The paragraphs of a text box lie inside another paragraph, and get their own turn.
        yield "".join(shown(piece) for piece in pieces if next(piece.iterancestors("{*}p")) is paragraph)
