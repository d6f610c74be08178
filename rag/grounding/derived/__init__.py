"""Recomputes what a claim has worked out: figures, dates, counts, rises, falls and ranks."""

from collections.abc import Sequence
from functools import cache

from rag.grounding.derived.amounts import amount_findings
from rag.grounding.derived.case import Case
from rag.grounding.derived.series import Tables
from rag.grounding.evidence import ClaimSearch
from rag.grounding.exact import reversed_trend
from rag.grounding.findings import Context, Finding
from rag.grounding.stated import stated_findings
from rag.text.words import content_stems, tokens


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
    own = amount_findings(case)
    if (fault := reversed_trend(claim, search, passages)) and fault.against:
        own.append(Finding(0, len(claim), "contradicted", (fault.against.span,), fault.reason))
    return [*(each for each in stated if not _is_overruled(claim, each, own)), *own]


def _is_overruled(claim: str, stated: Finding, own: Sequence[Finding]) -> bool:
    """By a finding on the same words, or on a result of whose row or period they are a part."""
    if stated.verdict == "supported":
        return False
    words = set(content_stems(tokens(claim[stated.start : stated.end])))
    return any((x.start < stated.end and stated.start < x.end) or words <= x.explained for x in own)
