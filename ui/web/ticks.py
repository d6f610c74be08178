"""Which documents a tab has ticked."""

from pydantic import BaseModel

from rag.library import Library
from rag.types import Question, User


class Ticks(BaseModel):
    """All or none, but for the exceptions. It stays small for any library."""

    all: bool = True
    exceptions: set[str] = set()

    def apply(self, library: Library, user: User, question: Question) -> Question:
        """The question, narrowed to the ticked documents."""
        scope = [] if self.all else library.scope(user, question.collection)
        unticked = self.exceptions if self.all else {record.id for record in scope} - self.exceptions
        documents = None if self.all else [record.id for record in scope if record.id not in unticked]
        return question.model_copy(update={"documents": documents, "excluded": sorted(unticked)})
