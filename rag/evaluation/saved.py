"""Saved evaluations: plans that run again on a call, or when their collection changes."""

import itertools
import logging
import re
from collections.abc import Sequence

from rag.errors import Conflict, FootnoteError, InvalidInput, NotFound
from rag.evaluation import questions, versions, webhook
from rag.evaluation.planning import UNSHARED, Planner, checked_cases
from rag.evaluation.reports import Reports
from rag.evaluation.shapes import Case, Plan, Saved
from rag.evaluation.workshop import Workshop
from rag.teams.access import may_read, user_with_id
from rag.text import names
from rag.types import User, require_admin
from storage.documents import DocumentRecord
from storage.evaluations import RunRecord
from storage.evaluations_records import SavedRecord

log = logging.getLogger(__name__)


class SavedEvaluations:
    def __init__(self, workshop: Workshop, planner: Planner, reports: Reports) -> None:
        self._catalog = workshop.catalog
        self._store = workshop.catalog.evaluation_saved
        self._library = workshop.live.library
        self._planner = planner
        self._reports = reports
        self._last_seen: dict[str, str] = {}

    def save(self, user: User, plan: Plan, on_change: bool, spare_others: bool) -> Saved:
        if plan.files is not None:
            raise InvalidInput("A saved evaluation follows a collection, so it cannot have files of its own.")
        records = self._library.scope(user, plan.collection)
        if not records:
            raise InvalidInput("There are no documents to evaluate on. Add some first.")
        for configuration in plan.configurations:
            self._planner.check(user, configuration)
        # Tied to documents, not contents: the questions must outlive a new version of a file.
        ids, texts = {record.name: record.id for record in records}, []
        for case in checked_cases(plan.questions, ids):
            quoted = sorted(ids[name] for name in questions.files_of(case))
            texts.append(
                (versions.digest("saved", user.id, case, quoted), case.model_dump(mode="json"), quoted)
            )
        name = names.title(plan.name, "saved evaluation")
        collection_id = self._library.collection_id(user, plan.collection)
        saved_id = self._store.put(
            user.id,
            self._own_name(user, name, collection_id) if spare_others else name,
            texts,
            collection_id=collection_id,
            plan=plan.model_dump(mode="json", exclude={"name", "questions", "collection"}),
            on_change=on_change,
            snapshot=_snapshot(records),
        )
        return _saved(self._find(user, saved_id))

    def all(self, user: User) -> list[Saved]:
        return [_saved(record) for record in self._store.where(owner_id=user.id)]

    def set_webhook(self, user: User, saved: str, address: str | None) -> Saved:
        if address is not None:
            require_admin(user, "set webhooks")
            webhook.host(address := address.strip())
        self._store.change(self._find(user, saved).id, webhook=address, problem=None)
        return _saved(self._find(user, saved))

    def delete(self, user: User, saved: str) -> None:
        self._store.delete(self._find(user, saved).id)

    async def queue(self, user: User, saved: str) -> list[str]:
        record = self._find(user, saved)
        if not may_read(self._catalog, user.id, record.collection_id):
            raise NotFound(f"“{record.name}” cannot run. {UNSHARED}")
        records = self._library.scope(user, record.collection)
        present = {each.name for each in records}
        cases = map(Case.model_validate, self._store.questions(record.id))
        if not (left := [case for case in cases if questions.files_of(case) <= present]):
            raise Conflict(f"“{record.name}” has no questions left: their documents have been deleted.")
        plan = Plan(**record.plan, name=record.name, questions=left, collection=record.collection)
        run_ids = await self._planner.queue(user, plan, record.id)
        self._store.change(record.id, snapshot=_snapshot(records), problem=None)
        return run_ids

    async def queue_changed(self) -> bool:
        """Those whose collection has changed, and has been the same and indexed for two looks."""
        queued = False
        for record in self._store.where(on_change=True):
            user = user_with_id(self._catalog, record.owner_id)
            is_unshared = not may_read(self._catalog, user.id, record.collection_id)
            if is_unshared != (record.problem == UNSHARED):
                self._store.change(record.id, problem=UNSHARED if is_unshared else None)
            if is_unshared:
                continue
            records = self._library.scope(user, record.collection)
            now, before = _snapshot(records), self._last_seen.get(record.id)
            self._last_seen[record.id] = now
            is_settled = now == before and all(each.status in ("ready", "failed") for each in records)
            if is_settled and now != record.snapshot:
                try:
                    queued |= bool(await self.queue(user, record.id))
                except FootnoteError as error:
                    self._store.change(record.id, snapshot=now, problem=error.message)
        return queued

    def report(self, run: RunRecord) -> None:
        for record in self._store.where(id=run.saved_id):
            if not record.webhook:
                continue
            try:
                require_admin(user_with_id(self._catalog, record.owner_id), "use webhooks")
                webhook.post(record.webhook, self._reports.describe(run))
            except FootnoteError as error:
                log.warning("The webhook of a saved evaluation failed. The evaluation shows why.")
                self._store.change(record.id, problem=error.message)

    def _own_name(self, user: User, name: str, collection_id: str | None) -> str:
        """The name, bare or numbered, that this collection already has. Else the first free one."""
        taken = {record.name: record.collection_id for record in self._store.where(owner_id=user.id)}
        for each, holder in taken.items():
            if holder == collection_id and re.fullmatch(rf"{re.escape(name)}( \(\d+\))?", each):
                return each
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        free = next(each for each in itertools.chain([name], numbered) if each not in taken)
        return names.title(free, "saved evaluation")

    def _find(self, user: User, saved: str) -> SavedRecord:
        for record in self._store.where(owner_id=user.id):
            if saved in (record.id, record.name):
                return record
        raise NotFound(f"There is no saved evaluation “{saved}”.")


def _snapshot(records: Sequence[DocumentRecord]) -> str:
    return versions.snapshot({record.name: record.sha256 for record in records})


def _saved(record: SavedRecord) -> Saved:
    shown = {"webhook": webhook.host(record.webhook) if record.webhook else None}
    return Saved.model_validate(record.plan | record._asdict() | shown)
