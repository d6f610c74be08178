"""An answer while it is being made."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from rag.grounding.checker import Checker
from rag.grounding.citations import NOT_ASKED, UNFINISHED, Grounded, Grounder
from rag.grounding.declining import declines
from rag.types import Answer, Outcome, Review, Source, Table, Trace, Usage

NEAREST = 3
WHAT_TO_TRY = "Try the words that the document would use, tick more documents, or add the one that has it."


@dataclass
class Draft:
    question: str
    provider: str
    model: str | None
    checker: Checker
    conversation_id: str | None = None
    verify: bool = True
    started: float = field(default_factory=time.perf_counter)
    rewritten: str | None = None  # a follow-up, as the model spelled it out
    wordings: list[str] = field(default_factory=list)  # searched beside the question
    text: str = ""
    sources: list[Source] = field(default_factory=list)
    outcome: Outcome = "stopped"  # until it ends in some other way
    usage: Usage = field(default_factory=Usage)
    route: str = "search"
    coverage: str | None = None
    notices: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)
    grounded: Grounded | None = None  # set by whatever knows its own citations, as the quoter does
    table: Table | None = None
    trace: Trace = field(default_factory=Trace)
    review: Review | None = None
    previous: Answer | None = None

    def __post_init__(self) -> None:
        self.cite_from(self.sources)

    def cite_from(self, sources: Sequence[Source]) -> None:
        self.sources = list(sources)
        self.grounder = Grounder(self.checker, sources, self.question)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.timings[stage] = self.timings.get(stage, 0) + time.perf_counter() - start

    def write(self, text: str) -> None:
        self.timings.setdefault("first_token", time.perf_counter() - self.started)
        self.text += text

    def spend(self, usage: Usage) -> None:
        """An answer may take several model calls."""
        for name, tokens in usage:
            if tokens is not None:
                setattr(self.usage, name, (getattr(self.usage, name) or 0) + tokens)

    def answer(self) -> Answer:
        """As it stands. It runs no model: what has not been checked by now is `unchecked`."""
        grounded = self.grounded or self.grounder.ground(self.text, UNFINISHED if self.verify else NOT_ASKED)
        outcome = self.outcome
        if outcome == "answered" and not self.grounded and declines(grounded.sentences):
            outcome = "not_found"
        cited = {n for sentence in grounded.sentences for n in sentence.citations}
        near = {evidence.n for sentence in grounded.sentences for evidence in sentence.evidence}
        notices = list(self.notices)
        if outcome == "not_found" and self.sources:
            near |= {source.n for source in self.sources[:NEAREST]}
            notices.append(WHAT_TO_TRY)
        timings = self.timings | {"total": time.perf_counter() - self.started}
        return Answer(
            answer=grounded.text,
            outcome=outcome,
            sources=[source for source in self.sources if source.n in cited],
            nearest=[source for source in self.sources if source.n in near - cited],
            sentences=grounded.sentences,
            conversation_id=self.conversation_id,
            provider=self.provider,
            model=self.model,
            usage=self.usage,
            timings={stage: round(seconds, 3) for stage, seconds in timings.items()},
            route=self.route,
            coverage=self.coverage,
            notice=" ".join(notices) or None,
            table=self.table,
            trace=self.trace,
            review=self.review,
            previous=self.previous,
        )
