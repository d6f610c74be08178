"""Approves, rejects and rolls back a run's configuration, and logs who did it, when and why."""

import threading
from datetime import UTC
from typing import Any

from rag.chat.defaults import CHANGE_INDEX, INDEX_FIELDS
from rag.errors import Conflict, InvalidInput, NotFound
from rag.evaluation.context import EvaluationContext
from rag.evaluation.reports import Reports
from rag.evaluation.types import Configuration, Decision, Effects, Run
from rag.settings import Settings
from rag.types import User, require_admin
from storage.evaluations import DecisionRecord

LONGEST_REASON = 2000
IN_FORCE = "This run is the default already."
_CALLED = {
    "chunk_strategy": "the way documents are cut",
    "chunk_size": "the passage size",
    "chunk_overlap": "the overlap",
    "embedding_model": "the embedder",
}


class Promotion:
    def __init__(self, context: EvaluationContext, reports: Reports) -> None:
        self._reports = reports
        self._store = context.catalog.evaluation_decisions
        self._providers = context.providers
        self._defaults = context.defaults
        self._deciding = threading.Lock()

    def effects(self, user: User, run_id: str) -> Effects:
        """To be shown before `approve`. It raises what that would."""
        run = self._reports.run(user, run_id)
        self._check(user, run)
        now = self._defaults.configured.model_dump(include=set(INDEX_FIELDS)) | self._defaults.index()
        changes = [
            f"{_CALLED[name]} from {now[name]} to {value}"
            for name in INDEX_FIELDS
            if user.is_admin and (value := getattr(run.configuration, name)) != now[name]
        ]
        everyones = (
            f"For every user and collection, this also changes {' and '.join(changes)}. "
            "That takes a restart, and then all documents must be indexed again."
        )
        yours = f"“{run.label}” will answer your questions from now on."
        return Effects(yours=yours, everyones=everyones if changes else None)

    def is_in_force(self, user: User, run: Run) -> bool:
        """Not once the user has picked another model, or an administrator another chunking."""
        standing = (each for each in self._store.of(user.id) if not each.undone)
        latest = next((each.entry for each in standing if each.entry["action"] == "approved"), None)
        if latest is None or latest["run_id"] != run.id:
            return False
        chosen, options = run.configuration, self._defaults.search_options(user)
        return (
            self._providers.is_chosen(user, chosen.provider, chosen.model)
            and (options.mode, options.passages) == (chosen.mode, chosen.passages)
            and self._index_of(chosen) == self._defaults.index()
        )

    async def approve(self, user: User, run_id: str, why: str) -> Decision:
        """Makes a finished run's configuration the default. Show the decision's notices."""
        run = self._reports.run(user, run_id)
        entry, chosen = _entry("approved", run, why), run.configuration
        self._check(user, run)
        provider = await self._providers.current(user)
        model = (await self._providers.state(user, chosen.provider or provider)).model
        index = self._index_of(chosen)
        with self._deciding:
            if self.is_in_force(user, run):  # two requests at once
                raise Conflict(IN_FORCE)
            moves_index = user.is_admin and index != self._defaults.index()
            before = {
                "provider": provider,
                "model": model,  # that of the promoted provider
                "answering": self._defaults.answering(user),
                "index": self._defaults.index() if moves_index else None,
            }
            self._providers.choose(user, chosen.provider or provider, chosen.model)
            answering = chosen.model_dump(include={"mode", "passages"})
            self._defaults.set(user, answering, index if moves_index else None)
            notices = self._overridden(chosen) + self._index_notices()
            return self._record(user, entry | {"before": before, "index": index, "notices": notices})

    def reject(self, user: User, run_id: str, why: str) -> Decision:
        run = self._reports.run(user, run_id)
        entry = _entry("rejected", run, why)
        if any(
            each.run_id == run.id and each.action == "approved" and not each.undone for each in self.log(user)
        ):
            raise Conflict("This run has been promoted. Roll that back instead.")
        return self._record(user, entry)

    def roll_back(self, user: User, why: str, decision_id: int | None = None) -> Decision:
        """Undoes a rejection, or the latest approval that still stands. Without an id: the latter."""
        why = _reason(why)
        with self._deciding:
            standing = [each for each in self._store.of(user.id) if not each.undone]
            approvals = [each for each in standing if each.entry["action"] == "approved"]
            rejections = [each for each in standing if each.entry["action"] == "rejected"]
            named = [each for each in approvals + rejections if each.id == decision_id]
            if decision_id is None:
                named = approvals
            if not named:
                raise NotFound("There is no such decision to roll back.")
            undone, notices = named[0], []
            if undone in approvals[1:]:
                raise Conflict("A later approval stands. Roll that back first.")
            if before := undone.entry.get("before"):
                in_force = self._defaults.index()
                if before["index"] is not None and undone.entry.get("index", in_force) != in_force:
                    raise Conflict("Another administrator has changed the chunking or the embedder since.")
                self._defaults.set(user, before["answering"], before["index"])
                self._providers.choose(user, undone.entry["configuration"]["provider"], before["model"])
                self._providers.choose(user, before["provider"])
                notices = self._index_notices()
            entry = undone.entry | {"action": "rolled_back", "why": why, "notices": notices, "before": None}
            return self._record(user, entry, undoes=undone.id)

    def log(self, user: User) -> list[Decision]:
        return [_decision(record) for record in self._store.of(user.id)]

    def _check(self, user: User, run: Run) -> None:
        if run.status != "done" or run.errors == run.questions:
            raise Conflict("Only a run that has finished, with some answers, can be promoted.")
        if run.in_force:
            raise Conflict(IN_FORCE)
        if any(getattr(run.configuration, x) != getattr(self._defaults.settings, x) for x in INDEX_FIELDS):
            require_admin(user, CHANGE_INDEX)

    def _index_of(self, chosen: Configuration) -> dict[str, Any]:
        """What it sets otherwise than the settings do."""
        values = chosen.model_dump(include=set(INDEX_FIELDS))
        return {name: x for name, x in values.items() if x != getattr(self._defaults.configured, name)}

    def _record(self, user: User, entry: dict[str, Any], undoes: int | None = None) -> Decision:
        return _decision(self._store.add(user.id, entry | {"who": user.name or user.id}, undoes=undoes))

    def _overridden(self, chosen: Configuration) -> list[str]:
        wanted = {
            "llm_provider": chosen.provider,
            f"{chosen.provider}_model": chosen.model,
            "top_k_chunks": chosen.passages,
        }
        return [
            f"{Settings.variable(name)}={set_to} overrides this after a restart. Remove it to keep this."
            for name, value in wanted.items()
            if (set_to := getattr(self._defaults.configured, name, None)) not in (None, value)
        ]

    def _index_notices(self) -> list[str]:
        configured, promoted = self._defaults.configured, self._defaults.index()
        notices, pending = [], []
        for name in INDEX_FIELDS:
            variable, value = Settings.variable(name), promoted.get(name, getattr(configured, name))
            if name in promoted and name in configured.model_fields_set:
                notices.append(
                    f"{variable}={getattr(configured, name)} overrides the promoted {value}. Remove it."
                )
            if value != getattr(self._defaults.settings, name):
                pending.append(f"{variable} {value}")
        if pending:
            notices.append(f"Not in use yet: {', '.join(pending)}. Restart Footnote, then run `rag reindex`.")
        return notices


def _entry(action: str, run: Run, why: str) -> dict[str, Any]:
    return {
        "action": action,
        "run_id": run.id,
        "label": run.label,
        "why": _reason(why),
        "configuration": run.configuration.model_dump(),
    }


def _reason(why: str) -> str:
    if not 0 < len(why.strip()) <= LONGEST_REASON:
        raise InvalidInput(f"Say why, in at most {LONGEST_REASON:,} characters. It goes in the log.")
    return why.strip().encode(errors="replace").decode()


def _decision(record: DecisionRecord) -> Decision:
    when = record.created_at.replace(tzinfo=UTC)
    return Decision.model_validate(
        {"who": record.owner_id} | record.entry | {"id": record.id, "when": when, "undone": record.undone}
    )
