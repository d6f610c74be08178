"""A stand-in for the filling of cells, whose documents are sentences of the form `Question: value`."""

import asyncio
import threading

from rag.grids.types import Cell, CellQuote


class Filler:
    def __init__(self):
        self.asked = []  # (document, question) of each cell that was begun
        self.models = []  # for each row: the user's name and the provider
        self.trouble = {}  # (document, question): an exception to raise, or a cell to give, once
        self.hold = None  # (document, question) of the cell to wait in, until `go` is set
        self.held, self.go = threading.Event(), threading.Event()

    async def __call__(self, context, record, columns):
        self.models.append((context.user.name, context.model.provider if context.model else "quotes"))
        [passage] = context.kit.library.passages(context.user, record.id)
        for index, column in enumerate(columns):
            self.asked.append(key := (record.name, column.question))
            if key == self.hold:
                self.hold = None
                self.held.set()
                while not self.go.is_set():
                    await asyncio.sleep(0.002)
            if isinstance(trouble := self.trouble.pop(key, None), Exception):
                raise trouble
            yield index, trouble or _cell(passage, column.question)


def _cell(passage, question):
    start = passage.text.find(f"{question}: ")
    if start < 0:
        return Cell(state="not_found", coverage="Read all of it.")
    line = passage.text[start : passage.text.index(".", start)]
    quote = CellQuote(text=line, start=start, end=start + len(line))
    return Cell(
        state="filled", value=line.split(": ")[1], sources=[passage], quote=quote, verdict="supported"
    )


def values(grid):
    """A cell without a value is given as its state."""
    return {row.document: [cell.value or cell.state for cell in row.cells] for row in grid.rows}
