"""An answer's table, or its chart, as a file."""

from collections import defaultdict
from typing import Literal

from rag.errors import NotFound
from rag.grounding.tally import doubt_line, doubted
from rag.results.chart import chart_of
from rag.results.drawing import draw
from rag.results.svg import to_svg
from rag.text.csv_text import to_csv
from rag.types import Answer, Table

Format = Literal["csv", "xlsx", "png", "svg"]
MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "png": "image/png",
    "svg": "image/svg+xml",
}
WIDTH = 680  # pixels


def with_doubts(table: Table, answer: Answer) -> Table:
    """With a last column for what is not confirmed, if anything is."""
    if not (doubts := doubted(answer.sentences)):
        return table
    lines = answer.answer.count("\n") + 1
    is_whole_answer = answer.answer.startswith("|") and lines == len(table.rows) + 2
    stored = enumerate(table.grid.rows if table.grid else ())
    known = {answer.sentences[cell.sentence].start: place for place, row in stored for cell in row.cells}
    of_row = defaultdict[int | None, list[str]](list)
    for each in doubts:
        row = answer.answer.count("\n", 0, each.start) - 2 if is_whole_answer else None
        of_row[known.get(each.start, row)].append(doubt_line(each))
    rows = [[*row, " ".join(of_row[None] + of_row[place])] for place, row in enumerate(table.rows)]
    return table.model_copy(update={"columns": [*table.columns, "Not confirmed"], "rows": rows})


def to_file(table: Table | None, format: Format) -> bytes:
    if table is None:
        raise NotFound("This answer has no table.")
    if format == "csv":
        return to_csv([table.columns, *table.rows]).encode()
    if format == "xlsx":
        from rag.results.xlsx import to_xlsx  # these libraries would slow every start

        return to_xlsx(table)
    if (chart := chart_of(table)) is None:
        raise NotFound(
            "This answer has no chart: that needs two or more rows, each with a label and a figure."
        )
    if format == "svg":
        return to_svg(draw(chart, WIDTH), is_file=True).encode()
    from rag.results.png import to_png

    return to_png(draw(chart, WIDTH))
