"""Web pages, without their scripts and navigation."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from rag.reading.blocks import BlockKind, Progress, Reading
from rag.reading.parts import Part, list_number, one_line, struck_warnings, to_blocks
from rag.reading.tables.markup import Cell, table_parts
from rag.reading.textual.formatting import Strikes, struck, superscript, symbol_font

MAX_COLUMN_SPAN = 100
ICON_PIXELS = 48
MAX_STYLE_RULES = 200  # each is a search of the whole page
# Attributes by which Markdown says that a table's header is only there for the syntax, and that code is CSV.
UNMARKED, DELIMITED = "data-unmarked-header", "data-delimited"

NEVER_TEXT = re.compile(
    "script|style|template|noscript|noframes|noembed|iframe|svg|canvas|audio|video|datalist|title|rp|rt"
)
BLOCK = re.compile(
    "address|article|aside|blockquote|caption|center|dd|details|dialog|div|dl|dt|fieldset|figcaption|figure|"
    "footer|form|header|hgroup|hr|legend|main|menu|nav|p|section|summary|textarea"
)
_FILLED_IN = {"text", "number", "date", "datetime-local", "time", "month", "week", "email", "tel", "url"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_STRUCK_TAGS = {"s", "strike", "del"}
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_STRUCK_STYLE = re.compile(r"text-decoration(?:-line)?\s*:[^;:]{0,40}line-through", re.IGNORECASE)
_RAISED_STYLE = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_FONT_STYLE = re.compile(r"font-family\s*:([^;,]{1,40})", re.IGNORECASE)
_NAVIGATION_NAME = re.compile(
    r"(?<![a-z])(?:nav\w*|menu\w*|breadcrumbs?|sidebar|toc|footer|header|skip|jump|pagination|pager|share|"
    r"social|dropdown|edit\w*)(?![a-z])|(?:nav|links)(?![a-z])",
    re.IGNORECASE,
)
_NOTE_MARK = re.compile(r"\[\s*+\w{0,4}\s*+\d*+\s*+\]|\d{1,3}|[¶#§↩↑^]\ufe0e?")
_SPACES = re.compile(r"\s+")


def read_html(text: str, progress: Progress) -> Reading:
    has_frames = re.search(r"<frame\s", text, re.IGNORECASE)
    warnings = ["Its frames show other files; add those."] if has_frames else []
    strikes = Strikes()
    blocks = to_blocks(page_parts(text, strikes))
    return Reading(blocks, warnings=warnings + struck_warnings(strikes.count))


def page_parts(text: str, strikes: Strikes) -> list[Part]:
    page = parsed(text)
    body = page.body
    parts = html_parts(body, partial(is_furniture, has_main=has_main(page)), strikes) if body else []
    title = page.css_first("head > title")
    if parts and title and not any(part.level == 1 for part in parts):
        parts.insert(0, Part(title.text(), "heading", 1))
    return parts


def fragment_parts(text: str, strikes: Strikes, style_sheet: str = "") -> list[Part]:
    """HTML that is part of something else, such as a mail or a book, and so has no title of its own."""
    body = parsed(text, style_sheet).body
    return html_parts(body, partial(is_furniture, has_main=False), strikes) if body else []


def html_parts(root: LexborNode, skip: Callable[[LexborNode], bool], strikes: Strikes) -> list[Part]:
    """The text under `root`, leaving out the elements for which `skip` is true."""
    return _Walk(skip, strikes).parts_of(root)


def parsed(text: str, style_sheet: str = "") -> LexborHTMLParser:
    """The page, with the rules that strike or raise text copied to the elements that they select."""
    page = LexborHTMLParser(text)
    sheets = "".join([style_sheet, *(style.text() for style in page.tags("style"))])
    if "line-through" not in sheets and "super" not in sheets:
        return page
    sheets = re.sub(r"/\*.*?(?:\*/|\Z)|<!--|-->", "", sheets, flags=re.DOTALL)
    rules = [
        (selector.rpartition(";")[2], found[0])
        for selector, _, style in (rule.partition("{") for rule in sheets.split("}"))
        if (found := _STRUCK_STYLE.search(style) or _RAISED_STYLE.search(style)) and "{" not in style
    ]
    for selector, style in rules[:MAX_STYLE_RULES]:
        with suppress(SelectolaxError):  # as a browser skips a rule that it does not understand
            for node in page.css(selector):
                if style.partition(":")[0] not in (own := node.attributes.get("style") or ""):
                    node.attrs["style"] = f"{style};{own}"
    return page


def telling_style(node: LexborNode) -> str:
    """Those of its styles that change what its text says."""
    style = node.attributes.get("style") or ""
    kept = ["text-decoration:line-through"] * bool(_STRUCK_STYLE.search(style))
    kept += ["vertical-align:super"] * bool(_RAISED_STYLE.search(style))
    named = _FONT_STYLE.search(style)
    family = named[1] if named else node.attributes.get("face") or ""
    if symbol_font(family):
        kept.append("font-family:" + "".join(char for char in family if char.isalnum() or char == " "))
    return ";".join(kept)


def has_main(page: LexborHTMLParser) -> bool:
    return any(main.text().strip() for main in page.css("main, [role=main]"))


def is_furniture(node: LexborNode, has_main: bool) -> bool:
    """Whether an element is hidden, or serves to get around the site."""
    tag, attributes = node.tag, node.attributes
    role = attributes.get("role")
    if tag == "nav" or role in {"navigation", "search", "menu", "menubar"}:
        return True
    if tag == "button":  # but a question in a list of answers is often a button that unfolds its answer
        return len(node.text().split()) < 4
    is_hidden = "hidden" in attributes or _HIDING_STYLE.search(attributes.get("style") or "")
    if is_hidden and role not in {"tabpanel", "region"} and attributes.get("hidden") != "until-found":
        return True
    if attributes.get("aria-hidden") == "true" and tag in {"span", "i", "img"}:
        return True
    is_edge = tag in {"header", "footer"} or role in {"banner", "contentinfo"}
    if is_edge and has_main and not _is_in_content(node) and not node.css_first("h1"):
        return True
    names = f"{attributes.get('id') or ''} {attributes.get('class') or ''}"
    # A name is not enough: a restaurant's "menu" is content.
    is_suspect = is_edge or tag == "aside" or (tag not in _HEADINGS and _NAVIGATION_NAME.search(names))
    return bool(is_suspect) and _is_mostly_links(node) and not node.css_first("h1, main, article")


def _is_in_content(node: LexborNode) -> bool:
    parent = node.parent
    while parent and parent.is_element_node:
        if parent.tag in {"main", "article", "section"} or parent.attributes.get("role") == "main":
            return True
        parent = parent.parent
    return False


def _is_mostly_links(node: LexborNode) -> bool:
    def letters(element: LexborNode) -> int:
        return len("".join(element.text().split()))

    if node.tag == "a":
        return node.text().strip().lower().startswith(("skip to", "jump to"))
    return sum(map(letters, node.css("a[href]"))) > 0.6 * letters(node)


def _number(node: LexborNode, attribute: str, default: int) -> int:
    value = (node.attributes.get(attribute) or "").strip()
    return int(value) if re.fullmatch(r"-?[0-9]{1,9}", value) else default


def _delimited_parts(text: str) -> list[Part]:
    """None if its rows are in doubt, so that it stays as it was written."""
    from rag.reading.sheets.delimited import read_delimited

    reading = read_delimited(text, lambda share: None)
    return [
        Part(b.text, "row", header=b.header, values=b.values, is_summary=b.is_summary)
        if b.kind == "row"
        else Part(b.text)
        for b in reading.blocks
        if not reading.warnings
    ]


def _children(node: LexborNode) -> list[LexborNode]:
    """A caption comes before its table, also where it is shown below."""
    children = list(node.iter(include_text=True))
    if node.tag == "figure" and node.css_first("table"):
        children.sort(key=lambda child: child.tag != "figcaption")
    return children


@dataclass
class _List:
    style: str  # "" for bullets
    number: int
    step: int


class _Walk:
    """Keeps its own stack, since unclosed tags nest old pages thousands deep."""

    def __init__(self, skip: Callable[[LexborNode], bool], strikes: Strikes, is_struck: bool = False) -> None:
        self.skip = skip
        self.strikes = strikes
        self.open_strikes = [True] * is_struck
        self.parts: list[Part] = []
        self.words: list[str] = []
        self.lists: list[_List] = []
        self.marker = ""
        self.kind: BlockKind = "paragraph"
        self.level = 0

    def parts_of(self, root: LexborNode) -> list[Part]:
        stack: list[LexborNode | Callable[[], object]] = [self._end_block]
        stack += reversed(list(root.iter(include_text=True)))
        while stack:
            node = stack.pop()
            if callable(node):
                node()
            elif node.is_text_node:
                text = node.text_content or ""
                self._add(text if self.kind == "code" else _SPACES.sub(" ", text))
            elif node.is_element_node and not self._is_skipped(node):
                attributes = node.attributes
                style = attributes.get("style") or ""
                if node.tag in _STRUCK_TAGS or (style and _STRUCK_STYLE.search(style)):
                    self.open_strikes.append(True)
                    stack.append(self.open_strikes.pop)
                is_styled = style or "face" in attributes
                if not (is_styled and self._took_styled(node, style)) and not self._took_whole(node):
                    stack += self._open(node)
                    stack += reversed(_children(node))
        return self.parts

    def _add(self, text: str) -> None:
        self.words.append(struck(text) if self.open_strikes else text)

    def _took_styled(self, node: LexborNode, style: str) -> bool:
        if node.tag not in {"span", "font"}:
            return False
        family = _FONT_STYLE.search(style)
        if font := symbol_font(family[1] if family else node.attributes.get("face")):
            self._add(_SPACES.sub(" ", node.text()).translate(font))
        elif not _RAISED_STYLE.search(style):
            return False
        elif not self._is_note_mark(node):
            self._add(superscript(_SPACES.sub(" ", node.text())))
        return True

    def _is_skipped(self, node: LexborNode) -> bool:
        return bool(NEVER_TEXT.fullmatch(node.tag or "")) or self.skip(node)

    def _took_whole(self, node: LexborNode) -> bool:
        match node.tag:
            case "br":
                self.words.append("\n")
            case "img":
                # One or two words name an icon or a file, and would break the sentence around them.
                alt = node.attributes.get("alt") or ""
                if len(alt.split()) > 2 and _number(node, "width", ICON_PIXELS + 1) > ICON_PIXELS:
                    self._add(f" {one_line(alt)} ")
            case "input" if node.attributes.get("type") == "checkbox":
                self._add("☑ " if "checked" in node.attributes else "☐ ")
            case "input" if node.attributes.get("type") == "radio":
                self._add("◉ " if "checked" in node.attributes else "○ ")
            case "input" if (node.attributes.get("type") or "text").lower() in _FILLED_IN:
                self._add(f" {node.attributes.get('value') or ''} ")
            case "select":
                self._add(f" {', '.join(option.text() for option in node.css('option[selected]'))} ")
            case "math" if formula := node.attributes.get("alttext"):
                self._add(formula)
            case "annotation":
                pass
            case "sup" | "a" if self._is_note_mark(node):
                pass  # "[3]" in a passage would be taken for a citation
            case "sup":
                self._add(superscript(_SPACES.sub(" ", node.text())))
            case "pre" if DELIMITED in node.attributes and (rows := _delimited_parts(node.text())):
                self._end_block()
                self.parts += rows
            case "table":
                self._end_block()
                self._table(node)
            case _:
                return False
        return True

    def _is_note_mark(self, node: LexborNode) -> bool:
        link = node.css_first("a[href*='#']")
        mark = node.text().strip() if link else ""
        # A bare number in a link is a cross-reference, such as "see clause 4", unless it is raised.
        return bool(_NOTE_MARK.fullmatch(mark)) and (node.tag != "a" or not mark.isdigit())

    def _open(self, node: LexborNode) -> list[Callable[[], object]]:
        """Begin an element, and give the steps that end it, last first."""
        tag = node.tag or ""
        if self.kind != "paragraph" and not (self.kind == "heading" and tag in {"p", *_HEADINGS}):
            if BLOCK.fullmatch(tag) or tag == "li":
                return [partial(self.words.append, "\n")]
            return []
        if tag in _HEADINGS or tag == "pre":
            self._end_block()
            self.kind, self.level = ("code", 0) if tag == "pre" else ("heading", _HEADINGS[tag])
            return [self._end_kind]
        if tag in {"ul", "ol"}:
            self._end_block()
            is_reversed = "reversed" in node.attributes
            first = _number(
                node, "start", sum(item.tag == "li" for item in node.iter()) if is_reversed else 1
            )
            style = (node.attributes.get("type") or "1") if tag == "ol" else ""
            self.lists.append(_List(style, first, -1 if is_reversed else 1))
            return [self.lists.pop, self._end_block]
        if tag == "li":
            self._end_block()
            if self.lists and (within := self.lists[-1]).style:
                number = _number(node, "value", within.number)
                self.marker = f"{list_number(number, within.style)}. "
                within.number = number + within.step
            return [self._end_item]
        if BLOCK.fullmatch(tag):
            self._end_block()
            if self.kind == "heading" and self.parts and self.parts[-1].kind == "heading":
                self.kind = "paragraph"  # the heading's tag was never closed
            return [self._end_block]
        return []

    def _end_block(self) -> None:
        text = self.strikes.without("".join(self.words))
        self.words.clear()
        if text.strip():
            level = self.level if self.kind == "heading" else 0
            self.parts.append(Part(self.marker + text, self.kind, level, depth=len(self.lists)))
            self.marker = ""

    def _end_kind(self) -> None:
        self._end_block()
        self.kind = "paragraph"

    def _end_item(self) -> None:
        self._end_block()
        self.marker = ""

    def _table(self, table: LexborNode) -> None:
        rows: list[list[Cell]] = []
        is_header: list[bool] = []
        for group in self._shown(table):
            if group.tag == "caption":
                self.parts += self._inside(group)
                continue
            for row in self._shown(group):
                cells = [cell for cell in self._shown(row) if cell.tag in {"td", "th"}]
                if row.tag == "tr":
                    rows.append([self._cell(cell, row, group) for cell in cells])
                    is_header.append(group.tag == "thead" or all(cell.tag == "th" for cell in cells))
        if table.attributes.get("role") == "presentation":
            self.parts += [part for row in rows for cell in row for part in cell.parts]
        else:
            self.parts += table_parts(
                rows, len(list(takewhile(bool, is_header))), UNMARKED not in table.attributes
            )

    def _shown(self, node: LexborNode) -> list[LexborNode]:
        return [child for child in node.iter() if child.is_element_node and not self._is_skipped(child)]

    def _cell(self, cell: LexborNode, *around: LexborNode) -> Cell:
        columns = min(max(1, _number(cell, "colspan", 1)), MAX_COLUMN_SPAN)
        return Cell(self._inside(cell, *around), columns, max(1, _number(cell, "rowspan", 1)))

    def _inside(self, node: LexborNode, *around: LexborNode) -> list[Part]:
        styles = ";".join([each.attributes.get("style") or "" for each in (node, *around)])
        is_struck = bool(self.open_strikes or _STRUCK_STYLE.search(styles))
        return _Walk(self.skip, self.strikes, is_struck).parts_of(node)
