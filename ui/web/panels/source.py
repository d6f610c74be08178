"""The pane that shows where a citation points."""

from rag.errors import NotFound
from rag.services import Services
from rag.types import Source, User
from ui.web.bridge import Json
from ui.web.templating import render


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
        return {"html": render("source_passage.html", source=source, file=file)}
