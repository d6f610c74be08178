"""Who fills a grid, with which model, and whether that is still going on."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple

from anyio.from_thread import start_blocking_portal

from rag.errors import Conflict
from rag.grids.job import BEAT_SECONDS, GridJob
from rag.jobs import JobRunner
from rag.models.providers.base import ChatModel
from rag.models.providers.registry import Providers
from rag.tools.base import Toolkit
from rag.types import User
from rag.vendors import QUOTES
from storage.database import new_id, now
from storage.grids import GridEdit, GridRecord, GridStore, Key

SILENCE = timedelta(seconds=4 * BEAT_SECONDS)  # after which another process's job counts as killed


class Choice(NamedTuple):
    model: ChatModel | None

    @property
    def names(self) -> list[str | None]:
        """The provider's and the model's."""
        return [self.model.provider, self.model.model] if self.model else [QUOTES, None]


Start = Callable[[GridEdit, Collection[Key]], None]


class Runs:
    def __init__(self, store: GridStore, tools: Toolkit, providers: Providers, jobs: JobRunner) -> None:
        self._store = store
        self._tools = tools
        self._providers = providers
        self._runner = jobs
        self._here = new_id()  # how this process's runs begin
        self._lost: set[str] = set()  # runs that have ended, though that could not be stored

    def is_running(self, record: GridRecord) -> bool:
        if record.run is None:
            return False
        if record.run.startswith(self._here):
            return record.run not in self._lost
        return self._store.shared and record.seen_at is not None and now() - record.seen_at < SILENCE

    def choose(
        self, user: User, record: GridRecord | None, provider: str | None, model: str | None
    ) -> Choice:
        """What is named, or else this user's last choice for the grid, or else for the chat.

        Never another user's: text goes only where the one who sends it has chosen.
        """
        if record and user.id in record.choices:
            earlier, its_model = record.choices[user.id]
            if not provider or provider.strip().lower() == earlier:
                provider, model = earlier, model or its_model
        with start_blocking_portal() as portal:  # the caller may have a loop running, as a notebook does
            return Choice(portal.call(self._providers.resolve, user, provider, model))

    @contextmanager
    def starting(self, user: User, choice: Choice | None) -> Iterator[Start]:
        """Around a transaction. It is given a way to have pending cells filled, unless `choice` is None."""
        jobs: list[GridJob] = []

        def start(grid: GridEdit, keys: Collection[Key]) -> None:
            if choice is None or not keys:
                return
            record = grid.record
            last, is_running = record.choices[record.chooser], self.is_running(record)
            if is_running and last == choice.names:
                grid.set(keys, state="due")
                return
            is_own = record.chooser == user.id
            # Taking over would send the rest of the run to a provider that was chosen for these cells alone.
            if is_running and not (is_own and {x.key for x in grid.cells(states=["due"])} <= set(keys)):
                raise Conflict(
                    f"{'You are' if is_own else 'Someone else is'} filling this grid with "
                    f"{' '.join(filter(None, last))}. "
                    "Choose that too, or stop the grid, or wait until it is done."
                )
            if not is_running:
                grid.end_run()  # or what a stopped run had left would be filled too
            run = f"{self._here}-{new_id()}"
            choices = record.choices | {user.id: choice.names}
            grid.change(run=run, seen_at=now(), activity="Waiting to start", chooser=user.id, choices=choices)
            grid.set(keys, state="due")
            jobs.append(GridJob(run, record.id, self._store, self._tools, user, choice.model, self._lost))

        yield start
        for job in jobs:
            self._runner.submit(job)

    def end(self, record: GridRecord) -> None:
        """Waits for the job if it is in this process. Another process's ends at its next check."""
        if record.run:
            self._runner.stop(record.run)
