"""Recomputes what a claim has worked out: figures, dates, counts, rises, falls and ranks."""

from collections.abc import Sequence
from functools import cache

from rag.grounding.derived.amounts import amount_findings
from rag.grounding.derived.case import Case
from rag.grounding.derived.comparisons import comparison_findings
from rag.grounding.derived.counts import count_findings
from rag.grounding.derived.dates import date_findings
from rag.grounding.derived.moves import move_findings
from rag.grounding.derived.outcomes import outcome_findings
from rag.grounding.derived.series import Tables
from rag.grounding.evidence import ClaimSearch
from rag.grounding.findings import Context, Finding
from rag.grounding.results import CONSTANTS
from rag.grounding.stated import stated_findings
from rag.text.words import stems_of


def with_derived(
    claim: str, search: ClaimSearch, passages: Sequence[str], context: Context, stated: Sequence[Finding]
) -> list[Finding]:
    """All of the claim's findings: those in `stated` that stand, and its own."""
    tables = Tables(passages)

    @cache
    def solve(other: str) -> Case:
        """Without its own neighbours."""
        alone, its = Context(subject=context.subject), ClaimSearch(other, passages, search.cited)
        case = Case(other, its, passages, alone, stated_findings(other, its, passages, alone), tables, solve)
        amount_findings(case)
        return case

    case = Case(claim, search, passages, context, stated, tables, solve)
    found = [*amount_findings(case), *date_findings(case), *count_findings(case)]
    found += [*comparison_findings(case), *move_findings(case), *outcome_findings(case)]
    passed = {each.start for each in found if each.verdict == "supported"}
    own = [each for each in found if each.verdict != "unsupported" or each.start not in passed]
    standing = [*(each for each in stated if not _is_overruled(claim, each, own)), *own]
    return [each for each in standing if not _is_a_constant(claim, each)]


def _is_a_constant(claim: str, finding: Finding) -> bool:
    """As the 1 of a formula, which no source need give."""
    said, before = claim[finding.start : finding.end], claim[: finding.start].rstrip()
    return "=" in claim and said.isdigit() and int(said) in CONSTANTS and before.endswith(tuple("-−+×*/÷"))


def _is_overruled(claim: str, stated: Finding, own: Sequence[Finding]) -> bool:
    """By a finding on the same words, or on a result of whose row or period they are a part."""
    if stated.verdict == "supported":
        return any(x.verdict != "supported" and x.start == stated.start for x in own)
    words = stems_of(claim[stated.start : stated.end])
    return any((x.start < stated.end and stated.start < x.end) or words <= x.explained for x in own)
