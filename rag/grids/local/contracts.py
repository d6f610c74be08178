"""Values from a contract's clause of a usual kind."""

import re
from collections.abc import Set

from rag.grids.local.document import HOPELESS, SURE, Document, Match
from rag.grids.local.outcomes import filled, no_clause, not_found
from rag.grids.local.own_facts import own_date
from rag.grids.local.picking import MOST_CHOICES, end_of_term, pick
from rag.grids.local.statements import Statement
from rag.grids.local.yes_or_no import MAY_NOT_BE, SURELY
from rag.grids.types import Cell
from rag.library.about.contracts import OF_ANOTHER
from rag.retrieval.clauses import AskedClause, clause_asked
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
PLAINLY = 0.7  # the belief that a choice names a kind of clause
_NOUNS = {"date": "date", "number": "number", "money": "sum", "choice": "one of the choices"}
_PAYMENTS = frozenset(terms("rent salary wage premium"))  # unlike "fee" or "price", no other word will do
_PLACE = r"[A-Z][a-z]{2,20}(?: (?:and |of )?[A-Z][a-z]{2,20}){0,3}"
_LAW_OF = re.compile(rf"\blaws? of (?:the )?(?:(?i:state|commonwealth|province) of )?(?={_PLACE})")
_PLACES_LAW = re.compile(rf"(?!The |This |Applicable |Governing )\b({_PLACE}) law\b")


def among_clauses(document: Document, column: Column) -> Cell | None:
    """If each choice is a kind of clause, as "Court" and "Arbitration" are."""
    embedder = document.context.kit.intents.embedder()
    kinds = {choice: clause_asked(choice, embedder) for choice in column.choices[:MOST_CHOICES]}
    asked = {choice: each for choice, each in kinds.items() if each and each.belief > PLAINLY}
    if len({each.kind for each in asked.values()}) < max(2, len(asked), len(kinds) - 2):  # "Both", "Other"
        return None
    best = [(match, choice) for choice, each in asked.items() for match in document.clauses(each)[:1]]
    best.sort(key=lambda pair: -pair[0].odds)
    if not (found := [(match, choice) for match, choice in best if match.odds > 0]):
        return no_clause(document, [match for match, _ in best])
    (first, value), *others = found
    doubt = f"It may be {others[0][1]} instead." if others else MAY_NOT_BE if first.odds < SURE else None
    return filled(value, [match.statement for match, _ in found], doubt)


def from_clause(document: Document, column: Column, asked: AskedClause) -> Cell:
    if asked.kind == "agreement date" and (dated := own_date(document, column)):
        return dated
    matches = document.clauses(asked)
    phrase = " ".join(content_stems(tokens(column.question)))
    if " " in phrase:  # such as "the notice period is"
        matches = [_if_named(each, phrase) for each in matches]
    if asked.kind == "fees" and (payments := _PAYMENTS.intersection(terms(column.question))):
        matches = [each for each in matches if _is_for(each.statement, payments, column.question)]
    odds = {id(each.statement): each.odds for each in matches}
    if asked.kind == "agreement date":
        matches = [each for each in matches if not OF_ANOTHER.search(each.statement.text)]
    if not (found := [each.statement for each in matches if each.odds > 0]):
        return no_clause(document, matches)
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
    if asked.kind == "governing law":
        value = _place_in(value, statement)
    said = set(terms(f"{statement.heading} {statement.text}"))
    if asked.belief < SURELY and (missing := [x for x in asked.unusual if not said.issuperset(terms(x))]):
        doubt = doubt or f"The clause does not speak of “{' '.join(missing)}”."
    return filled(value, [statement, *found], doubt or (MAY_NOT_BE if odds[id(statement)] < SURE else None))


def _if_named(match: Match, phrase: str) -> Match:
    is_named = match.odds > HOPELESS and phrase in " ".join(content_stems(tokens(match.statement.text)))
    return match._replace(odds=max(match.odds, SURE / 2)) if is_named else match


def _is_for(statement: Statement, payments: Set[str], question: str) -> bool:
    offers_others = not {"fee", "price"}.isdisjoint(terms(question))
    return offers_others or not payments.isdisjoint(terms(f"{statement.heading} {statement.text}"))


def _place_in(value: str, statement: Statement) -> str:
    """So that "laws of the State of Ohio" and "Ohio law" are sorted and filtered together."""
    if value == statement.own and (found := _LAW_OF.search(value)):
        return re.findall(_PLACE, value[found.end() :])[0]
    if found := _PLACES_LAW.search(value):
        return found[1]
    found = _LAW_OF.search(f"law of {value}" if "law" not in value else value)
    return found.string[found.end() :] if found else value
