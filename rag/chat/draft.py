"""An answer while it is being made."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from rag.grounding.citations import cite
from rag.types import Answer, Outcome, Source, Usage


@dataclass
class Draft:
    provider: str
    model: str | None
    conversation_id: str | None
    started: float
    text: str = ""
    sources: list[Source] = field(default_factory=list)
    outcome: Outcome = "stopped"  # until it ends in some other way
    usage: Usage = field(default_factory=Usage)
    notices: list[str] = field(default_factory=list)
    timings: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.timings[stage] = time.perf_counter() - start

    def write(self, text: str) -> None:
        self.timings.setdefault("first_token", time.perf_counter() - self.started)
        self.text += text

    def answer(self) -> Answer:
        text, sentences = cite(self.text.strip(), self.sources)
        used = {n for sentence in sentences for n in sentence.citations}
        timings = self.timings | {"total": time.perf_counter() - self.started}
        return Answer(
            answer=text,
            outcome=self.outcome,
            sources=[source for source in self.sources if source.n in used],
            sentences=sentences,
            conversation_id=self.conversation_id,
            provider=self.provider,
            model=self.model,
            usage=self.usage,
            timings={stage: round(seconds, 3) for stage, seconds in timings.items()},
            notice=" ".join(self.notices) or None,
        )
