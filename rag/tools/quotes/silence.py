"""A contract that lacks the clause which is asked for must not get its nearest sentence."""

from rag.retrieval.clauses import ClauseScores, clause_asked
from rag.tools.base import ToolResult
from rag.tools.focus import kinds_of, without_names
from rag.tools.quotes.asked import Asked
from rag.tools.quotes.clauses import sentences_of
from storage.documents import DocumentRecord
from storage.records import with_ids

PLAINLY = 0.9  # the belief that a question is about a kind of clause
ABSENT = -1.5  # the clause finder's odds
LONGEST_SCANNED = 1000  # passages


def unless_silent(asked: Asked, result: ToolResult) -> ToolResult:
    context, kit = asked.context, asked.context.kit
    cited = {n for sentence in result.answer.sentences for n in sentence.citations}
    quoted = {source.document_id for source in result.sources if source.n in cited}
    records = with_ids(context.scope, quoted)
    if not records or asked.found.asked_for or not all(_is_scanned(asked, each) for each in records):
        return result
    clause = clause_asked(without_names(context, asked.question), kit.intents.embedder())
    if not clause or clause.belief < PLAINLY:
        return result
    for record in records:
        sentences = sentences_of(kit.library.passages(context.user, record.id))
        scores = ClauseScores([(each.source.section[-60:], each.text) for each in sentences])
        if any(odds > ABSENT for _, odds in scores.best(clause.kind)):
            return result
    nearest = [source for source in result.sources if source.n in cited]
    return asked.unsure(nearest, f"No clause on {clause.kind} was found in the whole text.")


def _is_scanned(asked: Asked, record: DocumentRecord) -> bool:
    is_english = asked.context.kit.library.about(record).language in ("en", None)
    return is_english and record.passages <= LONGEST_SCANNED and "contract" in kinds_of(asked.context, record)
