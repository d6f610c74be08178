"""A question with what its search found, and the three outcomes that it may have."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag.grounding.citations import Grounded
from rag.retrieval.search import Found
from rag.text.language import cannot_answer
from rag.tools.base import ToolContext, ToolResult
from rag.tools.gathering.briefing import searched
from rag.tools.quotes.layout import NOTICE, as_answer
from rag.tools.quotes.quote import Quote
from rag.types import Source, Turn

UNSURE = "The closest passages are shown, but they are not an answer."


@dataclass(frozen=True)
class Asked:
    context: ToolContext  # a further passage gets its number from `context.evidence.add`
    question: str
    history: Sequence[Turn]
    found: Found
    sources: Sequence[Source]  # `found.passages` and then `found.further`, numbered

    @property
    def hits(self) -> Sequence[Source]:
        return self.sources[: len(self.found.passages)]

    def answered(self, quotes: Sequence[Quote], value: str | None = None, *notices: str) -> ToolResult:
        sources = self._with([quote.source for quote in quotes])
        return ToolResult(
            sources,
            as_answer(quotes, self.context.verify, value),
            coverage=searched(self.context.scope, len(sources)),
            notices=[*notices, NOTICE],
            value=value,
        )

    def absent(self, *reasons: str) -> ToolResult:
        """Says what was read, and shows nothing else."""
        return self._declined([], reasons)

    def unsure(self, nearest: Sequence[Source], *reasons: str) -> ToolResult:
        return self._declined(nearest, [*reasons, UNSURE])

    def _declined(self, nearest: Sequence[Source], notices: Sequence[str]) -> ToolResult:
        sources = self._with(nearest)
        return ToolResult(
            sources,
            Grounded(cannot_answer(self.question), []),
            "not_found",
            searched(self.context.scope, len(sources)),
            notices,
            nearest=nearest,
        )

    def _with(self, more: Sequence[Source]) -> list[Source]:
        return list({source.n: source for source in (*self.sources, *more)}.values())
