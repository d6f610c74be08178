"""A stretch of a document as quotes, in its layout."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice

from rag.library.documents import to_passage
from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.rows import kind_of, split_cells
from rag.retrieval.provisions import Span
from rag.text.markdown import escape
from rag.text.sentences import trimmed
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.quote import Quote
from rag.tools.quotes.units.lines import ITEM, Line, Lines, lines_of
from rag.types import About, Source
from storage.documents import DocumentRecord
from storage.records import Scope, by_id


def likeliest_first(asked: Asked, among: Scope, most: int | None = None) -> list["Opened"]:
    """Those that the search found, and then the others, of which only the first `most`."""
    records = by_id(among)
    order = dict.fromkeys([*(each.document_id for each in asked.sources), *islice(records, most)])
    return [Opened(asked, records[key]) for key in order if key in records]


@dataclass(frozen=True)
class Opened:
    """A document that an answer may quote from."""

    asked: Asked
    record: DocumentRecord

    @cached_property
    def lines(self) -> Lines:
        return lines_of(self.asked.context, self.record)

    @cached_property
    def about(self) -> About:
        return self.asked.context.kit.library.about(self.record)

    def quotes(self, span: Span) -> list[Quote]:
        """One for each heading, paragraph, list and table, and each page of those."""
        quotes, text = [], self.lines.text
        cut = [
            Line(start, replace(line.block, text=text[start:end]), line.is_item and start == line.start)
            for line in self.lines.within(span)
            for start, end in trimmed(text, max(line.start, span[0]), min(line.end, span[1]))
        ]
        cut = cut[1:] if cut[1:] and cut[0].text == cut[1].text else cut  # a chapter of one section
        for _, run in groupby(cut, lambda line: line.block.page):
            page = list(run)
            source = self._source(page)
            shift = len(source.text) - source.end  # a table's header may be repeated in front
            points = _points(page) if self.about.kind == "slides" else set()
            for group in self._groups(page, points):
                shown = _markdown(group, group[0].start in points, len(cut) > 1)
                quotes.append(Quote(source, group[0].start + shift, group[-1].end + shift, markdown=shown))
        return quotes

    def shortened(self, span: Span, longest: int) -> Span:
        """Up to the end of a line, or of a sentence if the first line is too long by itself."""
        lines, limit = self.lines, span[0] + longest
        if span[1] <= limit:
            return span
        ends = [x.end for x in lines.within(span) if x.end <= limit and x.block.kind != "heading"]
        ends = ends or [end for _, end in lines.sentences(span)]
        return span[0], max((end for end in ends if end <= limit), default=ends[0])

    def _groups(self, page: Sequence[Line], points: Collection[int]) -> list[list[Line]]:
        def key(line: Line) -> object:
            start = self.lines.paragraph(self.lines.at(line.start))[0]
            if line.block.kind == "paragraph":
                is_listed = line.start in points or self.lines.all[self.lines.at(start)].is_item
                return "list" if is_listed else start
            return line.start if line.block.kind == "heading" else (line.block.kind, line.block.header)

        return [list(group) for _, group in groupby(page, key)]

    def _source(self, page: Sequence[Line]) -> Source:
        """One that has a number already, or else just these lines, as a clause that search brings is."""
        context, start, end = self.asked.context, page[0].start, page[-1].end
        for source in context.evidence:
            is_own = (source.document_id, source.version) == (self.record.id, self.record.sha256)
            is_timely = source.start == start or not source.seconds  # or its time would be another
            if is_own and is_timely and source.start <= start and end <= source.end:
                return source
        stored = context.kit.search.passages_of(self.record)
        first, last = page[0].block, page[-1].block
        passage = next((each for each in stored if each.end > start), stored[-1])._replace(
            start=start,
            end=end,
            text=self.lines.text[start:end],
            pages=[first.page] if first.page else [],
            section=SECTION_SEPARATOR.join(first.section),
            seconds=first.seconds and last.seconds and (first.seconds[0], last.seconds[1]),
        )
        return context.evidence.add(to_passage(passage, self.record))


def _points(slide: Sequence[Line]) -> set[int]:
    """Where its bullet points start. Their marks are not stored, and sentences below them are its notes."""
    lines = [line for line in slide if line.block.kind == "paragraph"]
    while lines and lines[-1].text.endswith(".") and not lines[0].text.endswith("."):
        lines.pop()
    return {line.start for line in lines} if len(lines) > 1 else set()


def _markdown(group: Sequence[Line], is_slide: bool, has_company: bool) -> str:
    first = group[0]
    if first.block.kind == "heading":
        return f"**{escape(first.text)}**"
    if first.block.kind == "row":
        return "\n".join(_table(group))
    if first.block.kind == "code":
        code = "\n".join(line.text for line in group)
        fence = "`" * max(3, 1 + max(len(list(run)) for mark, run in groupby(f"`{code}") if mark == "`"))
        return f"{fence}\n{code}\n{fence}"
    if is_slide or (first.is_item and has_company):
        return "".join(_items(group, is_slide)).strip()
    return ""


def _items(group: Sequence[Line], is_slide: bool) -> Iterator[str]:
    counted = None
    for line in group:
        mark = ITEM.match(line.text) if line.is_item else None
        words = escape(" ".join(line.text[mark.end() if mark else 0 :].split()))
        number = int(mark["number"]) if mark and mark["number"] else None
        if not (mark or is_slide):
            yield f" {words}"
        elif number is None:
            counted = None
            yield f"\n- {words}"
        elif counted in (None, number - 1):
            counted = number
            yield f"\n{number}. {words}"
        else:  # Markdown would renumber it
            yield f"\n- {number}\\. {words}"


def _table(group: Sequence[Line]) -> Iterator[str]:
    header = group[0].block.header.splitlines()
    rows = [split_cells(line.text) for line in group if line.text not in (*header, line.block.header)]
    names = split_cells(header[-1]) if header else []
    width = max(map(len, [names, *rows]))

    def row(cells: Sequence[str]) -> str:
        return (
            f"| {' | '.join(escape(' '.join(cell.split())) for cell in cells)} {'| ' * (width - len(cells))}|"
        )

    figures = [
        any(kind_of(cells[at]) == "number" for cells in rows if at < len(cells)) for at in range(width)
    ]
    yield row(names or [""])
    yield f"|{'|'.join('--:' if is_figure and at else '---' for at, is_figure in enumerate(figures))}|"
    yield from map(row, rows)
