"""What the parts of the checker are told about a claim, and what they find out."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rag.grounding.evidence import Span
from rag.types import Verdict


@dataclass(frozen=True)
class Context:
    """What stands around a claim. None of it is evidence."""

    question: str = ""
    before: tuple[str, ...] = ()  # the text's earlier claims, in order
    after: tuple[str, ...] = ()  # the next ones, which may give a figure's working
    # The claim's words that only say which document it is about, such as "Acme's" or "the Acme lease".
    subject: tuple[str, ...] = ()
    roles: Mapping[str, str] = field(default_factory=dict)  # in that document, as {"Tenant": "Acme Ltd"}
    items: tuple[str, ...] = ()  # of the list or table that it leads in to


@dataclass(frozen=True)
class Finding:
    """Of one figure, date or comparison in a claim."""

    start: int  # in the claim
    end: int
    verdict: Verdict
    evidence: tuple[Span, ...] = ()  # if it is contradicted, the conflicting words
    reason: str | None = None
    working: str | None = None  # such as "33,325 − 8,343 = 24,982"
    # The claim's stems that the evidence accounts for: the figure's row, column, period and operation.
    explained: frozenset[str] = frozenset()
    prose: str = ""  # a cell or a result as a plain sentence, with the figure as the claim writes it
