"""Lines with boxes in, blocks out. Nothing here or in what it imports knows where the lines came from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from rag.reading.blocks import Block
from rag.reading.pdf.headings import Sections
from rag.reading.pdf.lines import Bookmark, Line, Row, TextPage, group_rows, in_reading_order, joined
from rag.reading.pdf.paragraphs import BREAK, Hyphens, Paragraph, runs_on, split_paragraphs, usual_leading
from rag.reading.pdf.regions import split_flows, strip_margins
from rag.reading.pdf.tables import PrintedTable, find_cells, find_tables, read_table, same_columns


def lay_out(pages: list[TextPage], bookmarks: Sequence[Bookmark] = ()) -> list[Block]:
    body_size, body_bold = _commonest_type(line for page in pages for line in page.lines)
    rows_of = [
        group_rows([line for line in page.lines if not (line.aside or _is_rule(line.text))]) for page in pages
    ]
    strip_margins(pages, rows_of, body_size)

    sections = Sections(list(bookmarks), body_size, body_bold, len(pages))
    blocks: list[Block] = []
    open_table: PrintedTable | None = None
    for page, rows in zip(pages, rows_of, strict=True):
        sections.turn_page(page.number, _commonest_type(page.lines)[0] if len(page.lines) > 5 else body_size)
        for part, following in pairwise([*_parts(rows), None]):
            if isinstance(part, PrintedTable):
                _carry_header(open_table, part)
                open_table = part
                blocks += _table_blocks(part, page.number, sections)
            elif part:
                next_line = following.lines[0].text if isinstance(following, Paragraph) else ""
                new = _paragraph_blocks(part, next_line, page.number, sections)
                if len(part.lines) > 1 or new[0].kind == "heading":
                    open_table = None
                blocks += new
        blocks += [
            Block(line.text, "paragraph", page.number, sections.path) for line in page.lines if line.aside
        ]
    return _mend_hyphens(blocks)


def _is_rule(text: str) -> bool:
    """As a typewriter draws one."""
    return text.startswith(("----", "====")) and not text.strip("-= ")


def _commonest_type(lines: Iterable[Line]) -> tuple[float, bool]:
    letters: dict[tuple[float, bool], int] = defaultdict(int)
    for line in lines:
        letters[line.size, line.bold] += len(line.text)
    return max(letters, key=letters.__getitem__, default=(10.0, False))


def _parts(rows: list[Row]) -> list[Paragraph | PrintedTable]:
    parts: list[Paragraph | PrintedTable] = []
    for flow in split_flows(rows):
        new = list(_flow_parts(find_cells(flow)))
        if (
            parts
            and isinstance(parts[-1], Paragraph)
            and isinstance(new[0], Paragraph)
            and runs_on(parts[-1], new[0])
        ):
            parts[-1].lines += new[0].lines
            del new[0]
        parts += new
    return parts


def _flow_parts(rows: list[Row]) -> Iterator[Paragraph | PrintedTable]:
    left, right = min([row[0].left for row in rows]), max([row[-1].right for row in rows])
    leading = usual_leading([row[0] for row in rows])
    tables = [(start, stop) for start, stop in find_tables(rows) if _is_table(rows, start, stop)]
    done = 0
    for start, stop in [*tables, (len(rows), len(rows))]:
        lines = [row[0] if len(row) == 1 else joined(in_reading_order(row)) for row in rows[done:start]]
        if lines:
            yield from split_paragraphs(lines, left, right, leading)
        if start < stop:
            yield read_table(rows[start:stop], [line.text for line in lines[-3:]])
        done = stop


def _is_table(rows: list[Row], start: int, stop: int) -> bool:
    """One row of two cells is more likely a numbered heading, unless it ends a table from the page before."""
    wide = [row for row in rows[start:stop] if len(row) > 1]
    return len(wide) > 1 or len(wide[0]) > 2 or (start == 0 and wide[0][-1].text[-1].isdigit())


def _carry_header(before: PrintedTable | None, table: PrintedTable) -> None:
    """A table that goes on after a page break, or after a long label, need not repeat its header."""
    if not before or not before.header or not same_columns(before.columns, table.columns):
        return
    if table.head and table.head == before.head:
        table.header = before.header
    elif not table.header or table.guessed:
        table.rows[:0] = table.head
        table.head, table.header = [], before.header


def _table_blocks(table: PrintedTable, page: int, sections: Sections) -> list[Block]:
    sections.note_text(table.header)
    head = [Block(text, "row", page, sections.path) for text in table.head]
    return head + [Block(text, "row", page, sections.path, table.header) for text in table.rows]


def _paragraph_blocks(paragraph: Paragraph, following: str, page: int, sections: Sections) -> list[Block]:
    text = paragraph.text
    blocks = []
    if heading := sections.take_heading(paragraph, text, following):
        blocks.append(Block(heading, "heading", page, sections.path))
    if rest := text[len(heading) :].lstrip():
        sections.note_text(rest)
        blocks.append(Block(rest, "paragraph", page, sections.path))
    return blocks


def _mend_hyphens(blocks: list[Block]) -> list[Block]:
    mend = Hyphens([block.text for block in blocks]).mend
    return [
        Block(mend(block.text), block.kind, block.page, tuple(map(mend, block.section)), mend(block.header))
        if BREAK in block.text or BREAK in block.header or BREAK in "".join(block.section)
        else block
        for block in blocks
    ]
