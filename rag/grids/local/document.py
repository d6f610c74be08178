"""One document as statements, and those of them that are likeliest for a question."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from rag.grids.local.labels import Labelled, are_a_bills, labelled_in
from rag.grids.local.statements import Statement, statements_in
from rag.retrieval.clauses import AskedClause, ClauseScores
from rag.retrieval.ranking import Parts
from rag.text.keywords import query_terms, terms
from rag.text.wording import count
from rag.tools.base import ToolContext
from rag.tools.focus import kinds_of
from rag.tools.focus.contracts import may_be_a_contract
from rag.tools.search import find
from rag.types import Passage
from storage.documents import DocumentRecord

LONGEST_WHOLE = 3000  # passages; a longer document is only searched
LONGEST_FORM = 12  # passages
SEARCHED = 6  # passages
MOST_SCORED = 10  # statements, by the cross-encoder
LONGEST_READ = 700  # characters of a statement, by a model
MOST_WEIGHED = 3  # statements, by the entailment model
HOPELESS, PLAIN = -3.0, 5.0  # the clause finder's odds
SURE, NEAR = 1.0, -1.0  # a match's odds, between which its cell is unsure
_FIRST_STAGE = Parts(rerank=False, tidy=False)


class Match(NamedTuple):
    statement: Statement
    odds: float  # a logit, from the line at which it counts as found


class Leaning(NamedTuple):
    """The entailment model's beliefs."""

    yes: float = 0.0
    no: float = 0.0


class Near(NamedTuple):
    statement: Statement
    share: float  # of the question's words, the rare ones counting for more
    fit: float  # the cross-encoder's logit


class Document:
    def __init__(self, context: ToolContext, record: DocumentRecord) -> None:
        self.context, self.record = context, record
        self.about = context.kit.library.about(record)
        self.is_english = self.about.language in ("en", None)
        self.is_whole = record.passages <= LONGEST_WHOLE

    @cached_property
    def is_a_contract(self) -> bool:
        """An English one, since the clause finder knows no other."""
        kit, kinds = self.context.kit, kinds_of(self.context, self.record)
        is_one = (
            "contract" in kinds if kinds else may_be_a_contract(kit.library, self.context.user, self.record)
        )
        return is_one and self.is_english and self.is_whole and not self.is_a_bill

    @cached_property
    def is_a_bill(self) -> bool:
        """An invoice or a receipt. It may have no title, and its "From" and "To" pass for a memo's."""
        kind = self.about.kind
        return kind == "invoice" or (
            kind in (None, "memo", "letter", "spreadsheet") and are_a_bills(self.labelled)
        )

    @property
    def coverage(self) -> str:
        passages = count(self.record.passages, "passage")
        if self.is_whole:
            return f"Looked through the whole document ({passages})."
        return f"Searched its {passages}, and read the likeliest {SEARCHED}."

    @cached_property
    def passages(self) -> list[Passage]:
        return self.context.kit.library.passages(self.context.user, self.record.id)

    @cached_property
    def statements(self) -> list[Statement]:
        return statements_in(self.passages)

    def clauses(self, asked: AskedClause) -> list[Match]:
        """The likeliest first. The entailment model has a say on those that the words leave in doubt."""
        matches: list[Match] = []
        for place, by_words in self._scores.best(asked.kind):
            statement, is_settled = self.statements[place], any(each.odds > SURE for each in matches)
            is_weighed = HOPELESS < by_words < PLAIN and not is_settled and len(matches) < MOST_WEIGHED
            leaning = self.lean(statement.text, asked.meaning) if is_weighed else None
            matches.append(
                Match(statement, 0.82 * by_words + 0.34 * logit(leaning.yes if leaning else 0.5) - 0.8)
            )
        return sorted(matches, key=lambda each: -each.odds)

    def lean(self, text: str, claim: str) -> Leaning | None:
        """None if no model can say. Unlike an answer, a cell waits for the model's download."""
        checker = self.context.kit.checker
        if checker.wait_until_ready() and not self.is_english:
            checker.wait_for_other_languages()
        inference = checker.infer(text[:LONGEST_READ], claim)
        return inference and Leaning(math.exp(inference.entailment), math.exp(inference.contradiction))

    @cached_property
    def labelled(self) -> list[Labelled]:
        """In a longer document, a label is that of some part."""
        return labelled_in(self.passages) if self.record.passages <= LONGEST_FORM else []

    def nearest(self, question: str, favoured: Sequence[Statement] = ()) -> list[Near]:
        """The likeliest first."""
        found = find(self.context, question, SEARCHED, "hybrid", parts=_FIRST_STAGE)
        statements = self.statements if self.is_whole else statements_in(found.passages)
        held = self._terms if self.is_whole else list(map(_terms_of, statements))
        asked = set(query_terms(question)) if not self.is_english else set(terms(question))
        counts = Counter(term for each in held for term in each & asked)
        if not self.is_english:  # a word is stemmed as in each language, and only one of those can be there
            asked = set(counts) | set(terms(question))
        rarity = {term: math.log1p(len(held) / (1 + counts[term])) for term in asked}
        shares = [sum(map(rarity.__getitem__, each & asked)) / (sum(rarity.values()) or 1) for each in held]

        def promise(place: int) -> float:
            start = statements[place].quote.source.start
            ranks = (rank for rank, hit in enumerate(found.passages) if hit.start <= start < hit.end)
            is_favoured = any(each is statements[place] for each in favoured)
            return shares[place] + 0.5 / (1 + next(ranks, SEARCHED + 2)) + 0.25 * is_favoured

        places = sorted(range(len(statements)), key=promise, reverse=True)
        if found.multilingual and not self.is_english:  # it must find what shares no word with the question
            places = places[: 3 * MOST_SCORED]
            fits = found.multilingual(question, [statements[place].text[:LONGEST_READ] for place in places])
        else:
            places = places[:MOST_SCORED]
            fits = self._fits(question, [statements[place] for place in places])
        near = [Near(statements[place], shares[place], fit) for place, fit in zip(places, fits, strict=True)]
        return sorted(near, key=lambda each: -each.fit - 8 * each.share) if any(fits) else near

    def _fits(self, question: str, statements: Sequence[Statement]) -> list[float]:
        reranker = self.context.kit.encoders.reranker()
        if not (reranker and statements) or (reranker.english_only and not self.is_english):
            return [0.0] * len(statements)
        return reranker.score(question, [f"{each.heading} {each.text}"[:LONGEST_READ] for each in statements])

    @cached_property
    def _terms(self) -> list[set[str]]:
        return list(map(_terms_of, self.statements))

    @cached_property
    def _scores(self) -> ClauseScores:
        return ClauseScores([(each.heading, each.text) for each in self.statements])


def logit(belief: float) -> float:
    return min(max(math.log(max(belief, 1e-6) / max(1 - belief, 1e-6)), -6), 4)


def _terms_of(statement: Statement) -> set[str]:
    return set(terms(f"{statement.heading} {statement.text}"))
