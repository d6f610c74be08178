"""`services.evaluations`: everything that the page, the API and the command line do with evaluations.

Bad input raises `InvalidInput`, an unknown id `NotFound`, and a wrong moment `Conflict`. A run may be named
by the start of its id. The `async` methods may ask a provider; the others only use the catalog.
"""

from collections.abc import Sequence
from typing import IO

from rag.evaluation import comparison, drafting, export, questions
from rag.evaluation.marks import Marks
from rag.evaluation.planning import Planner, check_access
from rag.evaluation.prices import Prices
from rag.evaluation.promotion import Promotion
from rag.evaluation.reports import Reports
from rag.evaluation.runner import Runner
from rag.evaluation.saved import SavedEvaluations
from rag.evaluation.shapes import (
    Case,
    Comparison,
    Configuration,
    Decision,
    Detail,
    Export,
    ExportFormat,
    Mark,
    Plan,
    Price,
    Result,
    Run,
    Saved,
)
from rag.evaluation.workshop import Workshop
from rag.types import SearchMode, User


class Evaluations:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._prices = Prices(workshop.catalog.preferences)
        self._reports = Reports(workshop.catalog, self._prices)
        self._planner = Planner(workshop)
        self._marks = Marks(workshop)
        self._promotion = Promotion(workshop)
        self._saved = SavedEvaluations(workshop, self._planner, self._reports)
        self._runner = Runner(workshop, self._saved)

    def read_questions(self, user: User, name: str, data: bytes) -> list[Case]:
        """From a JSON Lines or CSV file. An error names the line and the cause."""
        return questions.read(name, data)

    def marked_questions(self, user: User, collection: str | None = None) -> list[Case]:
        """From the chat answers in this collection that were marked right, or corrected. May be empty."""
        return self._marks.cases(user, collection)

    async def draft_questions(
        self,
        user: User,
        collection: str | None = None,
        count: int = 20,
        provider: str | None = None,
        model: str | None = None,
    ) -> list[Case]:
        """A language model writes up to `count`, a call each. They are model-labelled."""
        writer = await self._workshop.providers.resolve(user, provider, model)
        return await drafting.draft(self._workshop.live.library, user, collection, count, writer)

    def mark(
        self, user: User, conversation_id: str, message_id: str, right: bool, correction: str | None = None
    ) -> Mark:
        """Marks a chat answer. A wrong one becomes a question only with a correction."""
        return self._marks.mark(user, conversation_id, message_id, right, correction)

    def unmark(self, user: User, conversation_id: str, message_id: str) -> None:
        self._marks.unmark(user, conversation_id, message_id)

    def marks(self, user: User, conversation_id: str) -> list[Mark]:
        return self._marks.of(user, conversation_id)

    def add_file(self, user: User, stream: IO[bytes]) -> str:
        """Keeps a file outside the library, and gives its id for `Plan.files`."""
        return self._workshop.catalog.evaluation_cache.add_file(user.id, stream)

    async def start(self, user: User, plan: Plan) -> list[Run]:
        """Queues a run for each configuration, and returns. They go one at a time: poll `run` or `runs`."""
        return self._begun(user, await self._planner.queue(user, plan))

    def runs(self, user: User) -> list[Run]:
        """Newest first."""
        return self._reports.runs(user)

    def run(self, user: User, run_id: str) -> Run:
        """With its progress, and its figures so far."""
        return self._reports.run(user, run_id)

    def results(self, user: User, run_id: str) -> list[Result]:
        """One for each question, in order."""
        return self._reports.results(user, run_id)

    def detail(self, user: User, run_id: str, position: int) -> Detail:
        return self._reports.detail(user, run_id, position)

    def stop(self, user: User, run_id: str) -> Run:
        """It becomes `interrupted`, and keeps what it has done."""
        self._runner.stop(self._reports.record(user, run_id).id)
        return self.run(user, run_id)

    def resume(self, user: User, run_id: str) -> Run:
        """Goes on with an interrupted run, or asks a finished run's errors again."""
        check_access(self._workshop.catalog, self._reports.record(user, run_id))
        self._planner.requeue(self.run(user, run_id))
        return self._begun(user, [run_id])[0]

    def delete(self, user: User, run_id: str) -> None:
        """With the files, answers and vectors that no other run uses. Decisions on it stay in the log."""
        found = self.stop(user, run_id)
        self._workshop.catalog.evaluation_runs.delete(found.id)

    def compare(self, user: User, run_ids: Sequence[str]) -> Comparison:
        """One or more runs. The first is the baseline."""
        return comparison.compare(self._reports, user, run_ids)

    def plot(self, user: User, run_ids: Sequence[str], against: str = "total_seconds") -> str:
        """Quality against `total_seconds` or `cost`, as escaped SVG that takes the page's text colour."""
        return export.plot([self.run(user, run_id) for run_id in run_ids], against)

    def export(self, user: User, run_ids: Sequence[str], format: ExportFormat) -> Export:
        compared = self.compare(user, run_ids)
        return export.write(compared, {run.id: self.results(user, run.id) for run in compared.runs}, format)

    def prices(self, user: User) -> list[Price]:
        """A model that is not listed has an unknown cost, unless it runs on this computer's Ollama."""
        return self._prices.table(user)

    def set_prices(self, user: User, prices: Sequence[Price]) -> list[Price]:
        """Replaces the table. Earlier runs' costs follow it."""
        return self._prices.replace(user, prices)

    async def promote(self, user: User, run_id: str, why: str) -> Decision:
        """Makes a finished run's configuration the default. Show the decision's notices."""
        return await self._promotion.approve(user, self.run(user, run_id), why)

    def reject(self, user: User, run_id: str, why: str) -> Decision:
        return self._promotion.reject(user, self.run(user, run_id), why)

    def rollback(self, user: User, why: str, decision_id: int | None = None) -> Decision:
        """Undoes a rejection, or the latest approval that still stands. Without an id: the latter."""
        return self._promotion.roll_back(user, why, decision_id)

    def decisions(self, user: User) -> list[Decision]:
        """Newest first."""
        return self._promotion.log(user)

    def defaults(self, user: User) -> Configuration:
        """The search mode, passages, chunking and embedder in force. `providers` knows the rest."""
        return self._workshop.in_force(user)

    def search_mode(self, user: User) -> SearchMode:
        return self.defaults(user).mode or "mix"

    def save(self, user: User, plan: Plan, on_change: bool = False, spare_others: bool = False) -> Saved:
        """Under the plan's name, in place of an earlier one of that name. It needs a collection.

        With `spare_others`, or if the plan gives no name, another collection's stays, and this gets a number.
        """
        return self._saved.save(user, plan, on_change, spare_others or "name" not in plan.model_fields_set)

    def saved(self, user: User) -> list[Saved]:
        return self._saved.all(user)

    async def rerun(self, user: User, saved: str) -> list[Run]:
        """Starts a saved evaluation, given by name or id."""
        return self._begun(user, await self._saved.queue(user, saved))

    def set_webhook(self, user: User, saved: str, address: str | None) -> Saved:
        """Where summaries of its runs are posted. None removes it."""
        return self._saved.set_webhook(user, saved, address)

    def delete_saved(self, user: User, saved: str) -> None:
        self._saved.delete(user, saved)

    def watch(self) -> None:
        """From now on, reruns saved evaluations whose collection changes. For a process that stays."""
        self._runner.watch()

    def close(self) -> None:
        self._runner.close()

    def _begun(self, user: User, run_ids: Sequence[str]) -> list[Run]:
        self._runner.wake()
        return [self.run(user, run_id) for run_id in run_ids]
