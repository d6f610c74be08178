"""Holds "made a profit" and "was loss-making" against the sign of the year's result."""

import re
from collections.abc import Iterator

from rag.figures.words import key_of
from rag.grounding.derived.case import Case
from rag.grounding.derived.values import RATE, Value
from rag.grounding.findings import Finding
from rag.grounding.stated.values import outcome
from rag.text.words import stems_of

_OUTCOME = re.compile(
    r"\b(?P<not>(?:did not|didn['’]t) )?(?:ma[dk]e|report|post|record|earn|turn|incur|ha[dv])\w{0,3} an? "
    r"(?P<line>net |operating |gross )?(?:profit|(?P<loss>loss))\b(?! (?:on|of|from|margin|before))"
    r"|\b(?:was|were|is|remained) (?P<no>not )?(?:profitable|(?P<lossy>unprofitable|loss-making))\b"
)
_LINES = {"operating ": "operating income", "gross ": "gross profit"}


def outcome_findings(case: Case) -> Iterator[Finding]:
    """With no more said, a profit is the one after all costs."""
    for clause in case.clauses:
        if clause.figures or not (said := _OUTCOME.search(case.claim, clause.start, clause.end)):
            continue
        rows = case.tables.named(_LINES.get(said["line"], "net income").split())
        results = [
            value
            for row in rows
            if row.is_whole and row.entries and None not in row.values
            for year in case.years(clause) or [max(filter(None, row.values))]
            if (value := row.values.get(year)) and value.number and value.unit != RATE
        ]
        # "The ferries were profitable" is not of the whole firm.
        words = stems_of(clause.text) - stems_of(said[0]) - case.idle
        years = case.years(clause)
        results = [each for each in results if words <= clause.explained(each.stems, years)]
        is_loss = bool(said["loss"] or said["lossy"]) != bool(said["not"] or said["no"])
        wrong = [each for each in results if _is_a_loss(each) != is_loss]
        if wrong:
            value, is_sure = wrong[0], len(wrong) == len(results)
            reason = (
                f"The source shows a {'profit' if is_loss else 'loss'} in {max(value.years)}: "
                f"{value.name}, {value.shown}."
            )
            yield Finding(*said.span(), "contradicted" if is_sure else "unsupported", value.spans, reason)
        elif results:
            spans = tuple(dict.fromkeys(span for each in results for span in each.spans))
            yield Finding(*said.span(), "supported", spans, explained=stems_of(clause.text))


def _is_a_loss(value: Value) -> bool:
    """A row called "Net loss" may print it without a sign."""
    return value.number < 0 or outcome(frozenset(key_of(value.name))) == "loss"
