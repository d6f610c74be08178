"""Cells that say whether a document has, allows or requires a thing."""

import math
import re
from collections.abc import Sequence

from rag.grids.local.document import MOST_WEIGHED, NEAR, SURE, Document, Leaning, Match, logit
from rag.grids.local.outcomes import NEARLY, filled, no_clause, not_found
from rag.grids.local.statements import Statement
from rag.grids.types import Cell
from rag.grounding.questions import proposition
from rag.retrieval.clauses import AskedClause
from rag.retrieval.clauses.features import roots
from rag.text.keywords import terms

BARE = 5  # words; with no more, what is not a question is a heading
DENIED = 0.5  # the belief that a question asks the other way round
SURELY = 0.9  # the belief that a question is about a kind of clause
LIKELY = 0.6  # the entailment model's belief
CERTAINLY = 0.9
OTHER_POINT = 0.25  # the share of a question's words that the clauses lack
SHORT = 160  # characters

_DENIES = re.compile(r"\b(?:no|not|non|never|neither|nothing|without|freely)\b", re.IGNORECASE)

MAY_NOT_BE = "This may not be the clause that is asked about."
NOT_SAID = "This is on the point, but does not plainly say so."
FOREIGN = "Without a language model, a document that is not in English is read less well."
NO_MODEL = "It was found by its words alone, since the checker is off or does not read this language."


def by_clause(document: Document, question: str, asked: AskedClause) -> Cell:
    """The clause's being there answers it, unless the question sets a condition of its own."""
    matches = document.clauses(asked)
    found = [each.statement for each in matches if each.odds > 0]
    near = [each.statement for each in matches if NEAR < each.odds <= 0]
    # What any such clause would say to it. The entailment model is reliable on two short sentences.
    follows = (proposition(question) or len(asked.words) > BARE) and lean(document, asked.meaning, question)
    is_general = bool(follows and follows.yes > LIKELY)
    is_denied = follows.no > LIKELY if follows else asked.denial > DENIED
    conditions = [] if is_general else conditions_in(document, asked)
    is_named = any(_is_a_name(word) and word in asked.unusual for word in conditions)
    said = set(terms(" ".join(each.text for each in found)))
    missing = [word for word in conditions if not said.issuperset(terms(word))]
    is_other = asked.belief < SURELY or (found and len(missing) > OTHER_POINT * len(set(terms(question))))
    if (is_named and not found) or (conditions and not is_named and is_other):
        return by_meaning(document, question, found)
    if not found and (denial := _denial(document, asked, None if is_denied else proposition(question))):
        return filled("yes", [denial], NOT_SAID) if is_denied else filled("no", [denial])
    if not found:  # Silence on assigning is not leave to assign.
        return no_clause(document, matches, None if is_denied else "no")
    doubt = MAY_NOT_BE if matches[0].odds < SURE else None
    if conditions or (not (is_general or is_denied) and (asked.is_narrower or asked.denial > DENIED)):
        return _as_worded(document, question, missing, is_denied, found, doubt)
    return filled("no" if is_denied else "yes", [*found, *near], doubt)


def _denial(document: Document, asked: AskedClause, claim: str | None) -> Statement | None:
    """Such as "This lease does not renew." The model sees one in many a long sentence."""
    wanted = set(terms(f"{asked.kind} {asked.meaning}")) - set(terms("party other agreement"))
    short = (x for x in document.statements if len(x.text) < SHORT and _DENIES.search(x.text))
    shared = [(len(wanted.intersection(terms(each.text))), each) for each in short]
    named = set(roots(asked.kind))
    for _, each in sorted(shared, key=lambda pair: -pair[0])[:MOST_WEIGHED]:
        is_on_it = not named.isdisjoint(roots(each.text)) and not wanted.isdisjoint(terms(each.text))
        if is_on_it and (document.lean(each.text, claim or asked.meaning) or Leaning()).no > CERTAINLY:
            return each
    return None


def conditions_in(document: Document, asked: AskedClause) -> list[str]:
    """The question's words that are not usual for its kind of clause, or that name one of the parties."""
    parties = set(terms(" ".join([*document.about.roles, *document.about.names]))) - set(terms("party"))
    return [word for word in asked.words if word in asked.unusual or not parties.isdisjoint(terms(word))]


def by_meaning(document: Document, question: str, clauses: Sequence[Statement] = ()) -> Cell:
    """For any question. `clauses` are of the kind that it seems to be about.

    The weights were fitted on the halves of cuad-grid and contractnli that are not held out.
    """
    weighed = []
    for near in document.nearest(question, clauses)[:MOST_WEIGHED]:
        leaning = lean(document, near.statement.text, question)
        stance = 0.2 * logit(leaning.yes) - 0.1 * logit(leaning.no) if leaning else 0
        odds = 3.7 * near.share + 0.05 * near.fit + stance + 0.4 * (near.statement in clauses) - 1.7
        weighed.append((Match(near.statement, odds), leaning))
    weighed.sort(key=lambda pair: -pair[0].odds)
    statements = [match.statement for match, _ in weighed]
    (_, odds), leaning = weighed[0] if weighed else ((None, -math.inf), None)
    if odds <= 0 and not (leaning and leaning.no > LIKELY and odds > -0.7):
        is_judged = document.is_whole and bool(leaning)
        return not_found(document, statements, NEARLY if odds > -0.7 else None, "no" if is_judged else None)
    if leaning is None:
        return filled("yes", statements, NO_MODEL)
    if leaning.no > LIKELY:
        return filled("no", statements, "This seems to say no, but may be about something else.")
    return filled("yes", statements, None if leaning.yes > LIKELY and odds > 1 else NOT_SAID)


def in_another_language(document: Document, question: str) -> Cell:
    """The models for other languages are weaker, so every such cell is unsure."""
    nearest = document.nearest(question)[:MOST_WEIGHED]
    near = [each.statement for each in nearest]
    for statement in (each.statement for each in nearest if each.fit > 0 or each.share > 0.5):
        if (lean(document, statement.text, question) or Leaning()).yes > LIKELY:
            return filled("yes", [statement, *near], FOREIGN)
    return not_found(document, near, FOREIGN)


def lean(document: Document, text: str, question: str) -> Leaning | None:
    """None if no model can say. A bare topic asks whether there is such a thing."""
    claim = proposition(question) or (question if len(question.split()) > BARE else f"There is {question}")
    return document.lean(text, claim.rstrip("?"))


def _as_worded(
    document: Document,
    question: str,
    missing: Sequence[str],
    is_denied: bool,
    found: Sequence[Statement],
    doubt: str | None,
) -> Cell:
    """As in "Is it under Ohio law?" or "Can the Buyer audit?". The clauses lack its `missing` words."""
    weighed = [(lean(document, each.text, question) or Leaning(), each) for each in found[:MOST_WEIGHED]]
    leaning, best = max(weighed, key=lambda pair: pair[0].yes)
    lacks_a_name = any(map(_is_a_name, missing))
    check = f"It has such a clause. Check it for “{' '.join(missing)}”." if missing else None
    if leaning.yes > LIKELY:
        return filled("yes", [best, *found], check or doubt)
    if lacks_a_name and weighed[0][0].no > LIKELY:
        return filled("no", found, doubt)
    return filled("no" if lacks_a_name or is_denied else "yes", found, check or NOT_SAID)


def _is_a_name(word: str) -> bool:
    """Or a figure."""
    return not word[0].islower()
