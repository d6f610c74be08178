"""Lines with boxes in, blocks out. Nothing here or in what it imports knows where the lines came from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from rag.reading.blocks import Block
from rag.reading.pdf.cells import find_cells
from rag.reading.pdf.columns import split_flows
from rag.reading.pdf.fields import label_fields
from rag.reading.pdf.headings import Sections
from rag.reading.pdf.lines import Bookmark, Line, Row, Rules, TextPage, group_rows, in_reading_order, joined
from rag.reading.pdf.margins import strip_margins
from rag.reading.pdf.paragraphs import BREAK, Hyphens, Paragraph, runs_on, split_paragraphs, usual_leading
from rag.reading.pdf.tables import PrintedTable, find_tables, read_table


def lay_out(pages: list[TextPage], bookmarks: Sequence[Bookmark] = ()) -> list[Block]:
    body_size, body_bold = _commonest_type(line for page in pages for line in page.lines)
    rows_of = [
        group_rows([line for line in page.lines if not (line.aside or _is_rule(line.text))]) for page in pages
    ]
    strip_margins(pages, rows_of, body_size)

    sections = Sections(list(bookmarks), body_size, body_bold, len(pages))
    blocks: list[Block] = []
    open_table: PrintedTable | None = None
    last_table, last_table_page = open_table, 0
    for page, rows in zip(pages, rows_of, strict=True):
        sections.turn_page(page.number, _commonest_type(page.lines)[0] if len(page.lines) > 5 else body_size)
        parts = _parts(rows, page.rules)
        page_start, path_before = len(blocks), sections.path
        if parts and isinstance(parts[0], list) and last_table_page == page.number - 1:
            open_table = last_table  # footnotes may stand between
        for part, following in pairwise([*parts, None]):
            if isinstance(part, list):
                above = blocks[-1].text if blocks and blocks[-1].kind == "paragraph" else ""
                tops_page = all(block.text in path_before for block in blocks[page_start:])
                open_table = read_table(part, page.rules, open_table, above, tops_page=tops_page)
                last_table, last_table_page = open_table, page.number
                sections.note_text(" ".join(open_table.names))
                blocks += [
                    Block(r.text, r.kind, page.number, sections.path, r.header) for r in open_table.parts
                ]
            elif part:
                next_line = following.lines[0].text if isinstance(following, Paragraph) else ""
                new = _paragraph_blocks(part, next_line, page.number, sections)
                is_running_title = all(block.text in path_before for block in blocks[page_start:] + new)
                if new[0].kind == "heading" and not is_running_title:
                    open_table = last_table = None
                elif len(part.lines) > 1:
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


def _parts(rows: list[Row], rules: Rules) -> list[Paragraph | list[Row]]:
    """Paragraphs, and the rows of each table."""
    parts: list[Paragraph | list[Row]] = []
    for flow in split_flows(rows):
        new = list(_flow_parts(label_fields(find_cells(flow, rules)), rules))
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


def _flow_parts(rows: list[Row], rules: Rules) -> Iterator[Paragraph | list[Row]]:
    left, right = min([row[0].left for row in rows]), max([row[-1].right for row in rows])
    leading = usual_leading([row[0] for row in rows])
    tables = [(start, stop) for start, stop in find_tables(rows, rules) if _is_table(rows, start, stop)]
    done = 0
    for start, stop in [*tables, (len(rows), len(rows))]:
        lines = [row[0] if len(row) == 1 else joined(in_reading_order(row)) for row in rows[done:start]]
        for are_fields, run in groupby(lines, lambda line: line.labelled):
            if are_fields:
                yield from (Paragraph([line]) for line in run)
            else:
                yield from split_paragraphs(list(run), left, right, leading)
        if start < stop:
            yield rows[start:stop]
        done = stop


def _is_table(rows: list[Row], start: int, stop: int) -> bool:
    """One row of two cells is more likely a numbered heading, unless it ends a table from the page before."""
    wide = [row for row in rows[start:stop] if len(row) > 1]
    return len(wide) > 1 or len(wide[0]) > 2 or (start == 0 and wide[0][-1].text[-1].isdigit())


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
