"""An answer's Markdown as Word's paragraphs, lists and tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node

from rag.chat.markup import SENTENCE_EDGE, answer_parser, tagged
from rag.word.elements import Element, Paragraph, add, is_right_to_left
from rag.word.notes import Notes
from rag.word.package import A4, BULLETS, INDENT, LEVELS, MARGIN, WordFile

MOST_COLUMNS = 63  # Word opens no file with a wider table
MOST_UPRIGHT = 7  # with more columns, the pages lie on their side
LONG_CELL = 300  # characters; its row may run over a page's end
_LOOKS = {"strong": "Strong", "em": "Emphasis", "s": "strike"}
_STOP = re.compile(r"[.,;:!?]{1,3}+(?!\w)|[。，；：！？、،؛؟]")


@dataclass(frozen=True)
class _Within:
    style: str = "BodyText"
    lists: int = 0
    quotes: int = 0

    @property
    def indent(self) -> int:
        return INDENT * min(self.lists + self.quotes, LEVELS)


class Body:
    def __init__(self, file: WordFile, notes: Notes, top_heading: int) -> None:
        self._file, self._notes, self._top_heading = file, notes, top_heading
        self._headings: list[str] = []  # the tags of those that the text is under
        self._is_rtl = is_right_to_left(notes.answer.answer)
        self._sentence: int | None = None  # the one that is being written
        self._owed: list[tuple[int, int | None]] = []  # citations, each with its sentence
        self._runs: dict[int, list[Element]] = {}  # of each sentence

    def write(self) -> dict[int, list[Element]]:
        """Gives the runs of each sentence that is shown, by its index."""
        answer = self._notes.answer
        env = {"places": self._notes.sources}
        tokens = _parser().parse(tagged(answer.answer, answer.sentences, with_starts=True), env)
        self._blocks(Node(tokens).children, _Within())
        return self._runs

    def _blocks(self, nodes: Sequence[Node], within: _Within) -> None:
        body = self._file.body
        for node in nodes:
            if node.type == "paragraph":
                leads_in = node.next_sibling is not None and node.next_sibling.type in ("table", "fence")
                self._paragraph(body, node, within.style, indent=within.indent, keep_with_next=leads_in)
            elif node.type == "heading":  # no level is skipped, whichever a model chose
                self._headings = [*(each for each in self._headings if each < node.tag), node.tag]
                self._paragraph(body, node, f"Heading{self._top_heading + len(self._headings) - 1}")
            elif node.type in ("bullet_list", "ordered_list"):
                self._list(node, within)
            elif node.type == "blockquote":
                self._blocks(node.children, replace(within, style="Quote", quotes=within.quotes + 1))
            elif node.type == "table":
                rows = [row.children for part in node.children for row in part.children]
                for start in range(0, len(rows[0]), MOST_COLUMNS):
                    self._table([row[start : start + MOST_COLUMNS] for row in rows])
            elif node.type == "hr":
                Paragraph(body, "Rule")
            else:
                self._text(
                    Paragraph(body, "HTMLPreformatted", indent=within.indent), node.content.rstrip("\n")
                )

    def _list(self, node: Node, within: _Within) -> None:
        level, style, number = min(within.lists, LEVELS - 1), "ListBullet", BULLETS
        if node.type == "ordered_list":
            style, number = "ListNumber", self._file.numbered_list(level, int(node.attrs.get("start", 1)))
        for item in node.children:
            blocks = list(item.children)
            if blocks and blocks[0].type == "paragraph":
                self._paragraph(self._file.body, blocks.pop(0), style, number=(number, level))
            else:
                Paragraph(self._file.body, style, self._is_rtl, number=(number, level))
            self._blocks(blocks, replace(within, style="ListContinue", lists=within.lists + 1))

    def _table(self, rows: Sequence[Sequence[Node]]) -> None:
        is_wide = len(rows[0]) > MOST_UPRIGHT
        self._file.is_landscape |= is_wide
        texts = [[_plain(cell) for cell in row] for row in rows]
        widths = _widths(texts, A4[is_wide] - 2 * MARGIN)
        table = add(self._file.body, "tbl")
        add(properties := add(table, "tblPr"), "tblStyle", val="TableGrid")
        if self._is_rtl:
            add(properties, "bidiVisual")
        add(properties, "tblW", w=5000, type="pct")
        add(properties, "tblLook", val="0420")  # its first row is a header
        grid = add(table, "tblGrid")
        for width in widths:
            add(grid, "gridCol", w=width)
        for at, cells in enumerate(rows):
            properties = add(row := add(table, "tr"), "trPr")
            if max(map(len, texts[at])) < LONG_CELL:
                add(properties, "cantSplit")
            if not at:
                add(properties, "tblHeader")
            for cell, width in zip(cells, widths, strict=True):
                add(properties := add(box := add(row, "tc"), "tcPr"), "tcW", w=width, type="dxa")
                if not at:
                    add(properties, "shd", val="clear", color="auto", fill="EFEFEF")
                align = str(cell.attrs.get("style", "")).partition(":")[2]
                self._paragraph(
                    box, cell, "TableText", ["Strong"] * (not at), align=align, keep_with_next=not at
                )
        Paragraph(self._file.body, "AfterTable")  # or Word would join it to a table that follows

    def _paragraph(
        self, parent: Element, node: Node, style: str, looks: Sequence[str] = (), **layout: Any
    ) -> None:
        text = _plain(node)
        # Items and headings line up with their neighbours, whatever their own script.
        is_rtl = self._is_rtl
        if style == "TableText" or (style in ("BodyText", "Quote") and any(map(str.isalpha, text))):
            is_rtl = is_right_to_left(text)  # laid out from the right, -5 would be 5-
        if style == "TableText" and is_rtl != self._is_rtl:  # Word's "left" is where a line starts
            layout["align"] = {"right": "left", "center": "center"}.get(layout["align"], "right")
        paragraph = Paragraph(parent, style, is_rtl, **layout)
        looks, unlinked = list(looks), ""
        for token in _inline(node):
            kind, _, edge = token.type.rpartition("_")
            if token.type == "citation":
                self._owed += [(n, self._sentence) for n in token.meta["numbers"]]
            elif kind in _LOOKS:
                (looks.append if edge == "open" else looks.remove)(_LOOKS[kind])
            elif token.type == "link_open":
                self._cite(paragraph)
                address = str(token.attrs["href"])
                unlinked = "" if self._file.open_link(paragraph, address) else address
            elif token.type == "link_close":
                paragraph.target = paragraph.element
                self._write(paragraph, f" ({unlinked})" * bool(unlinked), looks)
            else:
                shown = [*looks, *["Hyperlink"] * (paragraph.target is not paragraph.element)]
                if token.type == "code_inline":
                    shown.append("HTMLCode")
                self._text(paragraph, "\n" if token.type.endswith("break") else token.content, shown)
        self._cite(paragraph)

    def _text(self, paragraph: Paragraph, text: str, looks: Sequence[str] = ()) -> None:
        first, *rest = SENTENCE_EDGE.split(text)
        self._write(paragraph, first, looks)
        for is_start, index, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            self._sentence = int(index) if is_start else None
            self._write(paragraph, after, looks)

    def _write(self, paragraph: Paragraph, text: str, looks: Sequence[str]) -> None:
        stop = _STOP.match(text) if self._owed else None  # a footnote's mark follows the full stop
        runs = paragraph.write(stop[0], looks) if stop else []
        if text := text[stop.end() if stop else 0 :]:
            self._cite(paragraph)
            runs += paragraph.write(text, looks)
        if runs and self._sentence is not None:
            self._runs.setdefault(self._sentence, []).extend(runs)

    def _cite(self, paragraph: Paragraph) -> None:
        for at, (n, sentence) in enumerate(dict.fromkeys(self._owed)):
            if at:  # or 1 and 2 would read as 12
                paragraph.write(",", ["FootnoteReference"])
            self._file.footnote(paragraph, self._notes.footnote(n, sentence))
        self._owed = []


@cache
def _parser() -> MarkdownIt:
    return answer_parser().disable("text_join")  # so that entities cannot spell a sentence's edge


def _inline(node: Node) -> list[Token]:
    token = node.children[0].token
    return (token and token.children) or []


def _plain(node: Node) -> str:
    return SENTENCE_EDGE.sub("", "".join(token.content for token in _inline(node)))


def _widths(rows: Sequence[Sequence[str]], room: int) -> list[int]:
    """Room for each column's longest word, and more for long text."""
    shares = []
    for cells in zip(*rows, strict=True):
        word = max((len(word) for cell in cells for word in cell.split()), default=0)
        shares.append(4 + max(min(word, 24), min(max(map(len, cells)), 200) ** 0.75))
    return [round(room * share / sum(shares)) for share in shares]
