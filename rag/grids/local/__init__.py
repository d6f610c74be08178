"""Fills cells with the small local models alone."""

from rag.grids.local.answers import by_answer
from rag.grids.local.contracts import among_clauses, from_clause
from rag.grids.local.document import Document
from rag.grids.local.outcomes import passages_of
from rag.grids.local.own_facts import own_fact
from rag.grids.local.stances import by_stance
from rag.grids.local.usual import usual_cell
from rag.grids.local.yes_or_no import by_clause, by_meaning, in_another_language
from rag.grids.types import Cell
from rag.retrieval.clauses import AskedClause, clause_asked
from rag.tools.base import ToolContext
from rag.types import Column, Passage
from storage.documents import DocumentRecord


class LocalReading:
    """Of one document. What its columns have in common is worked out once."""

    def __init__(self, context: ToolContext, record: DocumentRecord) -> None:
        self._document = Document(context, record)

    def cell(self, column: Column) -> Cell:
        document, asked = self._document, self._asked(column)
        is_a_contract = document.is_a_contract or document.about.kind == "contract"
        if not is_a_contract and (usual := usual_cell(document, column)):
            return usual
        if column.type == "yes_no":
            if not document.is_english:
                return in_another_language(document, column.question)
            if not is_a_contract:
                return by_stance(document, column.question)
            if asked:
                return by_clause(document, column.question, asked)
            return by_meaning(document, column.question)
        if column.type == "choice" and document.is_a_contract and (chosen := among_clauses(document, column)):
            return chosen
        if own := own_fact(document, column):
            return own
        document.context.kit.encoders.reader()  # unlike an answer, a cell waits for its download
        return from_clause(document, column, asked) if asked else by_answer(document, column)

    def likeliest(self, column: Column, count: int) -> list[Passage]:
        """For a language model to read, if the column asks for a contract's clause of a usual kind."""
        asked = self._asked(column)
        matches = self._document.clauses(asked) if asked else []
        passages = {each.id: each for match in matches for each in passages_of([match.statement])}
        return list(passages.values())[:count]

    def _asked(self, column: Column) -> AskedClause | None:
        if not self._document.is_a_contract:
            return None
        return clause_asked(column.question, self._document.context.kit.intents.embedder())
