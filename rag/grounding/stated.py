"""Holds each figure, date and time of a claim against those that the sources state."""

from collections.abc import Sequence

from rag.grounding.evidence import ClaimSearch, spans_of
from rag.grounding.exact import Details
from rag.grounding.findings import Context, Finding
from rag.grounding.mentions import Name


def stated_findings(
    claim: str, search: ClaimSearch, passages: Sequence[str], context: Context
) -> list[Finding]:
    details, findings = Details(claim, search, passages), []
    for said in details.claimed:
        if isinstance(said, Name):
            continue
        if not (fault := details._fault(said, False)):
            pieces = [found.piece for found in details._fitting(said)[:1]]
            findings.append(Finding(said.start, said.end, "supported", spans_of(pieces)))
        elif fault.against:
            findings.append(
                Finding(said.start, said.end, "contradicted", (fault.against.span,), fault.reason)
            )
        else:
            findings.append(Finding(said.start, said.end, "unsupported", reason=fault.reason))
    return findings
