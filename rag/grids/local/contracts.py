"""Values from a contract's clause of a usual kind."""

from rag.grids.local.document import HOPELESS, NEAR, SURE, Document, Match
from rag.grids.local.outcomes import filled, not_found
from rag.grids.local.own_facts import own_date
from rag.grids.local.picking import end_of_term, pick
from rag.grids.local.yes_or_no import MAY_NOT_BE, NEARLY, SURELY
from rag.grids.types import Cell
from rag.library.about.contracts import OF_ANOTHER
from rag.retrieval.clauses import AskedClause
from rag.text.keywords import terms
from rag.text.words import content_stems, tokens
from rag.tools.quotes.parts import asks_for_a_span
from rag.types import Column

# For a column that is only a heading. A clause of another kind is then given by its opening words.
_QUESTIONS = {
    "governing law": "Which law governs the agreement?",
    "courts": "Which courts have jurisdiction?",
    "term": "How long is the term of the agreement?",
    "renewal": "For how long is the agreement renewed?",
    "notice to stop renewal": "How much notice is needed to prevent renewal?",
    "termination for convenience": "How much notice is needed to terminate?",
    "limitation of liability": "What amount is liability limited to?",
    "payment deadline": "When is payment due?",
    "interest on late payment": "What is the rate of interest?",
    "warranty period": "How long does the warranty last?",
}
_NOUNS = {"date": "date", "number": "number", "money": "sum", "choice": "one of the choices"}


def from_clause(document: Document, column: Column, asked: AskedClause) -> Cell:
    if asked.kind == "agreement date" and (dated := own_date(document, column)):
        return dated
    matches = document.clauses(asked)
    if (phrase := " ".join(content_stems(tokens(column.question)))).count(
        " "
    ):  # such as "the notice period is"
        matches = [_if_named(each, phrase) for each in matches]
    odds = {id(each.statement): each.odds for each in matches}
    if asked.kind == "agreement date":
        matches = [each for each in matches if not OF_ANOTHER.search(each.statement.text)]
    if not (found := [each.statement for each in matches if each.odds > 0]):
        near = [each.statement for each in matches if each.odds > NEAR]
        return not_found(document, near, NEARLY if near else None)
    question = column.question if asks_for_a_span(column.question) else _QUESTIONS.get(asked.kind)
    if asked.kind == "term" and column.type == "date":
        picked = end_of_term(document, column, found)
    elif question or column.type != "text":
        picked = pick(document, column, question or column.question, found)
    else:
        picked = None
    if not picked and column.type != "text":
        return not_found(
            document, found, f"This seems to be the clause, but it gives no {_NOUNS[column.type]}."
        )
    value, statement, doubt = picked or (found[0].own, found[0], None)
    said = set(terms(f"{statement.heading} {statement.text}"))
    if asked.belief < SURELY and (missing := [x for x in asked.unusual if not said.issuperset(terms(x))]):
        doubt = doubt or f"The clause does not speak of “{' '.join(missing)}”."
    return filled(value, [statement, *found], doubt or (MAY_NOT_BE if odds[id(statement)] < SURE else None))


def _if_named(match: Match, phrase: str) -> Match:
    is_named = match.odds > HOPELESS and phrase in " ".join(content_stems(tokens(match.statement.text)))
    return match._replace(odds=max(match.odds, SURE / 2)) if is_named else match
