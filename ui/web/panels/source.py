"""The pane that shows where a citation points."""

import re
from itertools import groupby

from rag.errors import NotFound
from rag.services import Services
from rag.types import Source, User
from ui.web.bridge import Json
from ui.web.templating import render

# The readers' separator. A row whose first cell is empty begins with it, less the space.
CELL_BOUNDARY = re.compile(r"(?:^| )\|(?= )")


class SourceActions:
    def __init__(self, services: Services) -> None:
        self.library = services.library

    def show_source(self, user: User, source: Source) -> Json:
        """The passage is the answer's own copy, so it outlives a change to its file."""
        try:
            versions = {passage.version for passage in self.library.passages(user, source.document_id)}
            file = "same" if source.version in versions else "changed"
        except NotFound:
            file = "gone"
        return {
            "html": render("source_passage.html", source=source, blocks=to_blocks(source.text), file=file)
        }


def to_blocks(text: str) -> list[str | list[list[str]]]:
    """Paragraphs, and tables as rows of cells. One line with a bar in it is not yet a table."""
    blocks: list[str | list[list[str]]] = []
    for has_cells, group in groupby(text.splitlines(), lambda line: bool(CELL_BOUNDARY.search(line))):
        lines = list(group)
        if has_cells and len(lines) > 1:
            blocks.append([[cell.strip() for cell in CELL_BOUNDARY.split(line)] for line in lines])
        else:
            blocks.extend(line for line in lines if line.strip())
    return blocks
