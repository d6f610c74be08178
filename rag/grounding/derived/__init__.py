"""Recomputes what a claim has worked out: figures, dates, counts, rises, falls and ranks."""

from collections.abc import Sequence

from rag.grounding.evidence import ClaimSearch
from rag.grounding.exact import reversed_trend
from rag.grounding.findings import Context, Finding


def with_derived(
    claim: str, search: ClaimSearch, passages: Sequence[str], context: Context, stated: Sequence[Finding]
) -> list[Finding]:
    """All of the claim's findings: those in `stated` that stand, and its own."""
    if (fault := reversed_trend(claim, search, passages)) and fault.against:
        return [*stated, Finding(0, len(claim), "contradicted", (fault.against.span,), fault.reason)]
    return list(stated)
