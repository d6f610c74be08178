"""What every tool is given, and what it gives back.

A tool is a plain function. It takes a `ToolContext`, which holds the user and the documents that it may read,
and then its own arguments. The passages that it finds go into the context's one numbered list.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence, Set
from contextlib import aclosing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol, Self

from rag import events
from rag.errors import NotFound
from rag.grounding.checker import Checker
from rag.grounding.citations import NOT_ASKED, Grounded
from rag.grounding.hearsay import discount
from rag.library.documents import Library
from rag.library.ingestion.indexer import Indexer
from rag.library.listing import narrowed
from rag.library.viewing.viewer import Viewer
from rag.models.encoders.loader import Encoders
from rag.models.providers.base import ChatModel, Finish, Preferences, PromptMessage, Text, Waiting
from rag.models.providers.prices import Prices
from rag.models.providers.thinking import Retraction
from rag.retrieval.intents import Intents
from rag.retrieval.search import Search
from rag.tools.tables.cache import SheetCache
from rag.types import Filters, Outcome, Passage, Source, Step, Table, Trace, Usage, User
from storage.contents import DerivedStore
from storage.documents import DocumentRecord
from storage.records import part_of

Emit = Callable[[events.Event], Awaitable[None]]


class EvidenceList:
    """One answer's sources. It only grows, so a number means the same from the first event to the last."""

    def __init__(self) -> None:
        self._sources: dict[tuple[str, int, str], Source] = {}
        self.next_number = 1

    def __iter__(self) -> Iterator[Source]:
        return iter(list(self._sources.values()))

    def add(self, passage: Passage) -> Source:
        """A passage that is there already keeps its number."""
        self.keep([Source(**dict(passage) | {"n": self.next_number})])
        return self._sources[passage.id, passage.start, passage.text]

    def keep(self, sources: Iterable[Source]) -> None:
        """Under their own numbers, which an earlier answer's marks refer to."""
        for source in sources:
            kept = self._sources.setdefault((source.id, source.start, source.text), source)
            self.next_number = max(self.next_number, kept.n + 1)


@dataclass(frozen=True)
class ToolResult:
    sources: Sequence[Source] = ()
    answer: Grounded = field(default_factory=lambda: Grounded("", []))  # empty if it only finds
    outcome: Outcome = "answered"
    coverage: str | None = None
    notices: Sequence[str] = ()
    table: Table | None = None
    value: str | None = None
    trace: Trace = field(default_factory=Trace)
    nearest: Sequence[Source] | None = None  # to the question, if those are not the first of `sources`
    needs_model: bool = False  # it asks for writing, and there is none
    route: str | None = None  # if another has answered than the one that was planned
    pictures: Sequence[Source] = ()  # to be shown, even if no sentence cites them
    read: Set[str] = frozenset()  # the documents that a summary, an outline or cards are of
    is_stand_in: bool = False  # another answer will take its place, as a model's summary does that of quotes

    def __post_init__(self) -> None:
        discount(self.answer.sentences, self.sources)  # here, so that no tool can forget it

    def so_far(self) -> Self:
        return self

    def final_part(self, known: int) -> Grounded | None:
        return None if self.is_stand_in else self.answer


def reply(text: str, outcome: Outcome = "answered") -> ToolResult:
    """Footnote's own words, which claim nothing."""
    return ToolResult(answer=Grounded(text, []), outcome=outcome)


class Unfinished(Protocol):
    """An answer that may be stopped or saved at any moment."""

    def so_far(self) -> ToolResult:
        """It runs no model: what has not been checked by now is `unchecked`."""

    def final_part(self, known: int) -> Grounded | None:
        """The opening that can no longer change. May be None if it has only the `known` sentences."""


async def _unheard(event: events.Event) -> None:
    pass


class Progress:
    """The one way in which a step tells what it is doing, and what that has cost."""

    def __init__(self, emit: Emit = _unheard, may_unsay: bool = True) -> None:
        self.emit = emit
        self.may_unsay = may_unsay  # False if the reader shows only what is final
        self.usage = Usage()
        self.timings: dict[str, float] = {}
        self.current: Unfinished = ToolResult(outcome="stopped")
        self.streamed = ""
        self.steps: list[Step] = []
        self.on_given: Callable[[Sequence[Passage]], None] = lambda _: None  # to a model, for cells
        self.loop: asyncio.AbstractEventLoop | None = None  # on which `emit` runs, for `announce`
        self._started = time.perf_counter()
        self._sources_shown = -1
        self._sentences_shown = 0

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = self.elapsed
        try:
            yield
        finally:
            self.timings[stage] = self.timings.get(stage, 0) + self.elapsed - start

    async def status(self, stage: events.Stage, message: str) -> None:
        await self.emit(events.Status(stage=stage, message=message))

    def announce(self, message: str) -> None:
        """`status`, from a thread."""
        if self.loop and not self.loop.is_closed():
            asyncio.run_coroutine_threadsafe(self.status("searching", message), self.loop)

    async def step(self, tool: str, summary: str) -> None:
        """It makes the tokens so far void."""
        self.streamed = ""
        self.steps.append(Step(tool=tool, summary=summary))
        await self.emit(events.StepTaken(tool=tool, summary=summary))

    async def token(self, text: str) -> None:
        self.timings.setdefault("first_token", self.elapsed)
        self.streamed += text
        await self.emit(events.Token(text=text))

    async def note(self, part: Waiting | Finish) -> None:
        """What a model's stream holds beside text: a countdown, or the tokens that were used."""
        if isinstance(part, Waiting):
            message = f"{part.reason.rstrip('.')}. Trying again in {part.seconds} s"
            await self.emit(events.Status(stage="waiting", message=message, seconds=part.seconds))
            return
        for name, tokens in part.usage:
            if tokens is not None:
                setattr(self.usage, name, (getattr(self.usage, name) or 0) + tokens)

    async def show(self, result: ToolResult) -> None:
        """Sends what is new in an answer that was not streamed from a model. Stop keeps the latest."""
        was_streamed, self.current = not isinstance(self.current, ToolResult), result
        if was_streamed:
            return
        given = [] if result.outcome == "not_found" else list(result.sources)
        if len(given) > self._sources_shown:
            self._sources_shown = len(given)
            await self.emit(events.Sources(sources=given))
        # Tokens cannot be taken back, so a stand-in stays until `Done` replaces it.
        if result.answer.text.startswith(self.streamed):
            for line in result.answer.text[len(self.streamed) :].splitlines(keepends=True):
                await self.token(line)
        if not result.is_stand_in and (new := result.answer.sentences[self._sentences_shown :]):
            self._sentences_shown += len(new)
            await self.emit(events.Verification(sentences=new))


async def complete(
    model: ChatModel, messages: Sequence[PromptMessage], progress: Progress, longest: int | None = None
) -> str:
    """A reply that is for Footnote, and is not streamed. The request is ended after `longest` characters."""
    text = ""
    async with aclosing(model.stream(messages)) as parts:
        async for part in parts:
            if isinstance(part, Text):
                text = part.text if isinstance(part, Retraction) else text + part.text
                if longest and len(text) >= longest:
                    break
            elif isinstance(part, Waiting | Finish):
                await progress.note(part)
    return text


@dataclass(frozen=True)
class Toolkit:
    """The parts of one library that tools work with."""

    library: Library
    search: Search
    checker: Checker
    derived: DerivedStore
    sheets: SheetCache
    intents: Intents
    encoders: Encoders
    prices: Prices
    viewer: Viewer

    @classmethod
    def of(
        cls,
        library: Library,
        search: Search,
        indexer: Indexer,
        checker: Checker,
        derived: DerivedStore,
        encoders: Encoders,
        preferences: Preferences,
        viewer: Viewer,
    ) -> Self:
        sheets = SheetCache(library)
        indexer.on_change(sheets.sweep)
        return cls(
            library,
            search,
            checker,
            derived,
            sheets,
            Intents(encoders),
            encoders,
            Prices(preferences),
            viewer,
        )

    def context(
        self,
        user: User,
        collection: str | None,
        documents: Sequence[str] | None = None,
        filters: Filters | None = None,
        excluded: Iterable[str] = (),
    ) -> "ToolContext":
        """Raises unless the user may read all that is named."""
        unsynced = self.library.count_unsynced(user, collection)  # first, or a change could be in neither
        scope, left_out = self.library.scope(user, collection, documents), frozenset(excluded)
        only = filters or Filters()
        if left_out or any(getattr(only, name) is not None for name in Filters.model_fields):
            named, key = scope, (left_out, only.model_dump_json(include=set(Filters.model_fields)))
            scope = part_of(named, key, lambda: (x for x in narrowed(named, only) if x.id not in left_out))
        return ToolContext(self, user, collection, scope, unsynced=unsynced)

    def context_for(self, user: User, document: str, collection: str | None) -> "ToolContext":
        """An id is found in any collection, so that a search's hit can be opened as it is."""
        with suppress(NotFound):
            collection = self.library.document(user, document).collection
        return self.context(user, collection)


@dataclass(frozen=True)
class ToolContext:
    kit: Toolkit
    user: User
    collection: str | None
    scope: Sequence[DocumentRecord]
    model: ChatModel | None = None  # None: quotes
    verify: bool = True
    evidence: EvidenceList = field(default_factory=EvidenceList)
    progress: Progress = field(default_factory=Progress)
    # The scope, if the question has narrowed it. Empty if it has not, and None until that is decided.
    focus: Sequence[DocumentRecord] | None = None
    ticked: Sequence[DocumentRecord] = ()  # the scope before it was narrowed, if it has been
    researches: bool = False  # whether the model is offered tools
    is_new_subject: bool = False  # it has left the documents that the earlier questions were about
    named_as: Sequence[str] = ()  # the question's words that only say which documents it means
    unsynced: int = 0  # changes in the collection's folders that the scope does not show yet

    @property
    def unchecked(self) -> str | None:
        """Why sentences are not checked, if they are not."""
        return None if self.verify else NOT_ASKED
