"""Makes a stored review grid of an answer's table."""

from rag.chat.conversations import Conversations
from rag.chat.tabulating.layout import grid_of, lines_of
from rag.errors import NotFound
from rag.grids.service import Grids
from rag.grids.types import Grid
from rag.library.documents import Library
from rag.types import User


class AnswerGrids:
    def __init__(self, library: Library, conversations: Conversations, grids: Grids) -> None:
        self._library = library
        self._conversations = conversations
        self._grids = grids

    def create(
        self, user: User, conversation_id: str, message_id: str, name: str | None = None, start: bool = False
    ) -> Grid:
        """Its cells are kept. Rows that were not read, or have changed, wait for `resume` unless `start`."""
        _, answer = self._conversations.answer(user, conversation_id, message_id)
        if not (grid := grid_of(answer)):
            raise NotFound("This answer has no table of documents to open as a grid.")
        lines = {each.origin.document_id: each for each in lines_of(answer, grid)}
        for collection in self._library.collections(user):
            if held := {x.id: x for x in self._library.scope(user, collection.name) if x.id in lines}:
                break
        else:
            raise NotFound("The documents of this table have been deleted, or are no longer shared with you.")
        return self._grids.create(
            user,
            grid.columns,
            name=name,
            collection=collection.name,
            documents=[key for key in lines if key in held],
            provider=answer.provider,
            model=answer.model,
            start=start,
            filled={
                key: lines[key].cells for key, x in held.items() if x.sha256 == lines[key].origin.version
            },
        )
