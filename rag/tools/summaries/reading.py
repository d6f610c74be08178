"""Takes a model through the parts of a summary, in as few calls as the wait and its plan allow."""

import asyncio
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rag.errors import ProviderError
from rag.models.providers.base import ChatModel
from rag.models.providers.model import count_prompt
from rag.tools.base import ToolContext
from rag.tools.forecast import announce
from rag.tools.summaries.condensing import (
    GROUP_TOKENS,
    OVERALL,
    SENTENCE_TOKENS,
    WITH_OPENING,
    Condenser,
    Note,
    Task,
)
from rag.tools.summaries.extracting import telling
from rag.tools.summaries.parts import SummaryPart, pages_of
from rag.types import Passage
from storage.documents import DocumentRecord

ALONE, A_PART, OPENING = 7, 3, 2  # sentences: on a short text, on a part, and on the whole
FEWEST_NOTES, MOST_NOTES = 2, 8  # sentences: on one of several prompts, and on a part before it is shortened
# The most prompts of passages, and the most tokens in them. A thorough summary reads everything.
MOST_READ = {"quick": (3, 12_000), "balanced": (7, 150_000)}
LEAST_REFUSED = 1000  # tokens; half of less would leave no room


@dataclass(frozen=True)
class Written:
    opening: list[Note]
    parts: list[list[Note]]
    read: int  # passages
    blanks: int  # prompts that the model wrote nothing on


@dataclass
class Reading:
    """For one answer."""

    context: ToolContext
    model: ChatModel
    parts: Sequence[tuple[DocumentRecord, SummaryPart]]
    length: int | None
    language: str | None
    afresh: bool
    prefix: str  # of each status
    given: list[Passage] = field(default_factory=list)  # to the model, so far
    _forecast: str = ""
    _refused: int = 0  # the tokens of a prompt that failed

    async def run(self) -> Written:
        budget = await asyncio.to_thread(self._budget)
        try:
            return await self._within(budget)
        except ProviderError as error:
            if error.type != "too_large":
                raise
        return await self._within(min(budget, max(self._refused, LEAST_REFUSED)) // 2)

    def _budget(self) -> int:
        """As before for this text, since the stored replies would not fit the prompts of a new speed."""
        limits = self.model.limits
        keeps = limits.tokens_a_second and not self.afresh
        before = self.context.kit.derived.get(*self._budget_key) if keeps else None
        return min(int(before or limits.prompt_tokens), limits.prompt_tokens)

    @property
    def _budget_key(self) -> tuple[int, str]:
        (record, first), (_, last), model = self.parts[0], self.parts[-1], self.model
        text = f"{first.passages[0].id}:{last.passages[-1].id}"
        return record.served_id, f"summary-budget:{model.provider}:{model.model}:{model.limits.wait}:{text}"

    async def _within(self, budget: int) -> Written:
        condenser = Condenser(self.context, self.model, budget, self.afresh)
        with self.context.progress.timed("retrieval"):
            tasks = await asyncio.to_thread(self._tasks, condenser)
            cost = await asyncio.to_thread(self._cost, condenser, tasks)
        self._forecast = await announce(self.context.progress, self.model, *cost)
        notes: list[Note] = []
        for done, task in enumerate(tasks):
            self.given += [note.passages[0] for note in task.notes]
            names = {self.parts[note.part][0].name for note in task.notes}
            where = [*names, pages_of([note.passages[0] for note in task.notes])]
            what = ", ".join(filter(None, where)) if len(names) == 1 else f"{len(names)} documents"
            notes += await self._write(condenser, task, f"reading {what} ({done / len(tasks):.0%})")
            if not done:
                await asyncio.to_thread(self.context.kit.derived.put, *self._budget_key, str(budget))

        opening: list[Note] = []
        parts = [[note for note in notes if note.part == place] for place in range(len(self.parts))]
        if len(tasks) > 1:
            most = self._sentences if len(parts) == 1 else self._sentences + 1 if self.length else MOST_NOTES
            for place, written in enumerate(parts):
                if len(parts) == 1 or len(written) > most:
                    parts[place] = await self._shorten(
                        condenser, Task(written, self._sentences, self.language)
                    )
            if len(parts) > 1:
                kept = [note for written in parts for note in written]
                opening = await self._shorten(condenser, Task(kept, OPENING, self.language, OVERALL))
        elif len(parts) > 1 and notes and parts[notes[0].part][1:]:
            opening = [parts[notes[0].part].pop(0)]
        read = {(note.part, note.passages[0].id, note.passages[0].start) for t in tasks for note in t.notes}
        return Written(opening, parts, len(read), condenser.blanks)

    @property
    def _sentences(self) -> int:
        """On each part."""
        return (self.length or ALONE) if len(self.parts) == 1 else 1 if self.length else A_PART

    def _tasks(self, condenser: Condenser) -> list[Task]:
        """The calls that read passages."""
        limits = self.model.limits
        documents = len({record.id for record, _ in self.parts})
        calls, tokens = MOST_READ.get(limits.wait, (None, None))
        # A prompt of its own keeps a document's facts from straying, and lets the reply be stored.
        apart = calls is None or documents <= calls
        pools = [
            [
                Note(each.text, (each,), place, record.served_id, "" if apart else record.name)
                for each in part.passages
            ]
            for place, (record, part) in enumerate(self.parts)
        ]
        batches = condenser.batches([note for pool in pools for note in pool], apart)
        if calls and tokens:
            calls = 1 if limits.tokens_a_day else calls  # one full request is already 4% of a free Groq day
            costs = [[condenser.cost(note) for note in pool] for pool in pools]
            total, most = sum(map(sum, costs)), min(tokens, calls * condenser.room)
            if total > most or len(batches) > max(calls, documents):
                most -= (calls - 1) * total // sum(map(len, costs))  # a passage is not split between prompts
                chosen = telling([part for _, part in self.parts], costs, most - GROUP_TOKENS * len(pools))
                notes = [pool[at] for pool, places in zip(pools, chosen, strict=True) for at in places]
                batches = condenser.batches(notes, apart)

        sizes = [0] * len(pools)
        for batch in batches:
            for note in batch:
                sizes[note.part] += 1
        tasks = []
        for batch in batches:
            wanted = math.ceil(round(sum(self._sentences / sizes[note.part] for note in batch), 6))
            if len(batches) == 1 and len(pools) > 1:
                tasks.append(Task(batch, wanted + 1, self.language, WITH_OPENING))
            elif len(batches) == 1 or (self.length and len(pools) > 1):
                tasks.append(Task(batch, wanted, self.language))
            else:  # notes that will be shortened stay in the sources' language, where words lead back to them
                language = self.language if len(pools) > 1 else None
                tasks.append(Task(batch, max(wanted, FEWEST_NOTES), language, spare=1))
        most = max(condenser.most_sentences, self.length or 0)
        return [replace(task, sentences=min(task.sentences, most)) for task in tasks]

    def _cost(self, condenser: Condenser, tasks: Sequence[Task]) -> tuple[int, int, int]:
        """The calls that are still to be made, and the tokens that they read and write."""
        new = [task for task in tasks if condenser.stored(task) is None]
        read = sum(count_prompt(task.messages, count=self.model.count_tokens) for task in new)
        written = SENTENCE_TOKENS * sum(task.sentences for task in new)
        if not new or len(tasks) == 1:
            return len(new), read, written
        notes = [0.0] * len(self.parts)
        for task in tasks:
            for note in task.notes:
                notes[note.part] += task.sentences / len(task.notes)
        long = [each for each in notes if each > MOST_NOTES] if len(notes) > 1 else []
        further = 1 + sum(math.ceil(SENTENCE_TOKENS * each / condenser.room) for each in long)
        return len(new) + further, read + written, written + further * A_PART * SENTENCE_TOKENS

    async def _shorten(self, condenser: Condenser, task: Task) -> list[Note]:
        """In as many rounds as it takes for the notes to fit one prompt."""
        notes, doing = task.notes, "putting its notes together"
        while len(batches := await asyncio.to_thread(condenser.batches, notes)) > 1:
            notes = []
            for batch in batches:  # notes on notes must be fewer, or a wordy model would never finish
                fewer = Task(batch, min(MOST_NOTES, max(1, len(batch) // 2)), None)
                notes += await self._write(condenser, fewer, doing)
        return await self._write(condenser, replace(task, notes=batches[0]), doing) if batches else []

    async def _write(self, condenser: Condenser, task: Task, doing: str) -> list[Note]:
        status = ". ".join(filter(None, [f"{self.prefix}{self.model.model} is {doing}", self._forecast]))
        await self.context.progress.status("generating", status)
        try:
            return await condenser.write(task)
        except ProviderError:
            self._refused = count_prompt(task.messages, count=self.model.count_tokens)
            raise
