"""A stretch of a source that can be quoted."""

from dataclasses import dataclass
from itertools import pairwise

from rag.reading.blocks import SECTION_SEPARATOR
from rag.reading.tables.model import tables_in
from rag.reading.tables.rows import has_cells
from rag.text.sentences import whole_sentence_spans
from rag.types import Source

_STOPS = tuple('.!?:;。！？؟।"”’)')


@dataclass(frozen=True)
class Quote:
    source: Source
    start: int
    end: int
    said: str = ""  # a table's row or cell as a sentence, since bare cells mean nothing
    markdown: str = ""  # how it is shown, already escaped, if not as one plain paragraph

    @property
    def raw(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def text(self) -> str:
        return self.said or " ".join(self.raw.split())


def quotes_in(source: Source) -> list[Quote]:
    """Its sentences and table rows, without its headings and table headers unless it has nothing else."""
    quotes, titles, offset = [], [], 0
    for table in tables_in(source.text):
        quotes += [Quote(source, row.start, row.end, table.say(row)) for row in table.rows]
        titles += [Quote(source, row.start, row.end) for row in table.sub_headings]
    headings = source.section.split(SECTION_SEPARATOR)
    for line, following in pairwise([*source.text.split("\n"), ""]):
        is_short = len(line) < 60 and not line.endswith(_STOPS) and ": " not in line
        is_title = is_short and (len(following) > max(60, 2 * len(line)) or has_cells(following))
        if has_cells(line):
            pass
        elif line in headings or (is_title and not any(char.isdigit() for char in line[4:])):
            titles.append(Quote(source, offset, offset + len(line)))
        else:
            quotes += [
                Quote(source, offset + start, offset + end) for start, end in whole_sentence_spans(line)
            ]
        offset += len(line) + 1
    return sorted(quotes or titles, key=lambda quote: quote.start)
