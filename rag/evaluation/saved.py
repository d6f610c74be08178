"""Saved evaluations: plans that run again on a call or when their collection changes, and their webhooks."""

import html
import http.client
import itertools
import json
import logging
import re
import urllib.error
import urllib.request
from collections.abc import Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from rag.errors import Conflict, FootnoteError, InvalidInput, NotFound, Unavailable
from rag.evaluation import questions, versions
from rag.evaluation.context import EvaluationContext
from rag.evaluation.planning import UNSHARED, checked_cases, checked_configuration
from rag.evaluation.types import Case, Run, RunPlan, Saved
from rag.teams.access import may_read, user_with_id
from rag.text import names
from rag.text.markdown import escape
from rag.text.wording import count
from rag.types import User, require_admin
from storage.catalog import Catalog
from storage.documents import DocumentRecord
from storage.evaluations import SavedRecord

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
TEAMS_HOSTS = (".logic.azure.com", ".powerplatform.com", ".webhook.office.com")
LOOPBACK = ("localhost", "127.0.0.1", "::1")
HEADLINE = ("correct", "recall@5", "supported", "total_seconds", "cost")


class SavedEvaluations:
    def __init__(
        self, context: EvaluationContext, start: Callable[[User, RunPlan, str], Awaitable[list[Run]]]
    ) -> None:
        self._context = context
        self._catalog = context.catalog
        self._store = context.catalog.evaluation_saved
        self._library = context.live.library
        self._start = start
        self._last_seen: dict[str, str] = {}

    def save(self, user: User, plan: RunPlan, on_change: bool = False, spare_others: bool = False) -> Saved:
        """Under the plan's name, in place of an earlier one of that name.

        With `spare_others`, or if the plan gives no name, another collection's stays, and this gets a number.
        """
        if plan.files is not None:
            raise InvalidInput("A saved evaluation follows a collection, so it cannot have files of its own.")
        records = self._library.scope(user, plan.collection)
        if not records:
            raise InvalidInput("There are no documents to evaluate on. Add some first.")
        for configuration in plan.configurations:
            checked_configuration(self._context, user, configuration)
        # Tied to documents, not contents: the questions must outlive a new version of a file.
        ids, texts = {record.name: record.id for record in records}, []
        for case in checked_cases(plan.questions, ids):
            quoted = sorted(ids[name] for name in questions.files_of(case))
            texts.append(
                (versions.digest("saved", user.id, case, quoted), case.model_dump(mode="json"), quoted)
            )
        name = names.title(plan.name, "saved evaluation")
        collection_id = self._library.collection_id(user, plan.collection)
        if spare_others or "name" not in plan.model_fields_set:
            name = self._own_name(user, name, collection_id)
        saved_id = self._store.put(
            user.id,
            name,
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
            webhook_host(address := address.strip())
        self._store.change(self._find(user, saved).id, webhook=address, problem=None)
        return _saved(self._find(user, saved))

    def delete(self, user: User, saved: str) -> None:
        self._store.delete(self._find(user, saved).id)

    async def rerun(self, user: User, saved: str, fresh: bool = False) -> list[Run]:
        """By its name or id. `fresh`: reuse no answer this time, whatever its plan says."""
        record = self._find(user, saved)
        if not may_read(self._catalog, user.id, record.collection_id):
            raise NotFound(f"“{record.name}” cannot run. {UNSHARED}")
        records = self._library.scope(user, record.collection)
        present = {each.name for each in records}
        cases = map(Case.model_validate, self._store.questions(record.id))
        if not (left := [case for case in cases if questions.files_of(case) <= present]):
            raise Conflict(f"“{record.name}” has no questions left: their documents have been deleted.")
        plan = RunPlan(**record.plan, name=record.name, questions=left, collection=record.collection)
        plan.fresh |= fresh
        runs = await self._start(user, plan, record.id)
        self._store.change(record.id, snapshot=_snapshot(records), problem=None)
        return runs

    async def rerun_changed(self) -> None:
        """Those whose collection has changed, and has been the same and indexed for two looks."""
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
                    await self.rerun(user, record.id)
                except FootnoteError as error:
                    self._store.change(record.id, snapshot=now, problem=error.message)

    def report(self, run: Run) -> None:
        for record in self._store.where(id=run.saved_id):
            if not record.webhook:
                continue
            try:
                require_admin(user_with_id(self._catalog, record.owner_id), "use webhooks")
                _post(record.webhook, run)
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


def triggered_by(catalog: Catalog, user: User, collection: str | None) -> list[tuple[User, Saved]]:
    """Anybody's that run when the collection changes, each after its owner. Others' are not for showing.

    Unless it names one that the user can read, `collection` means all of those.
    """
    records = [record for record in catalog.evaluation_saved.where(on_change=True) if record.questions]
    ids = {each.name: each.id for each, _ in catalog.collections.visible(user.id)} if records else {}
    wanted = {ids[collection]} if collection in ids else set(ids.values())
    return [
        (user_with_id(catalog, record.owner_id), _saved(record))
        for record in records
        if record.collection_id in wanted and may_read(catalog, record.owner_id, record.collection_id)
    ]


def _snapshot(records: Sequence[DocumentRecord]) -> str:
    return versions.snapshot({record.name: record.sha256 for record in records})


def _saved(record: SavedRecord) -> Saved:
    shown = {"webhook": webhook_host(record.webhook) if record.webhook else None}
    return Saved.model_validate(record.plan | record._asdict() | shown)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_arguments: Any, **_options: Any) -> None:
        return None


def webhook_host(address: str) -> str:
    """Raises unless it is an address that may be posted to."""
    try:
        parts = urlsplit(address)
        is_safe = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
        is_plain = (
            address.isascii() and address.isprintable() and " " not in address and "@" not in parts.netloc
        )
        if is_safe and is_plain and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise InvalidInput("A webhook's address starts with https://, and has no spaces, user name or password.")


def _summary(run: Run) -> str:
    """Figures only: no question, answer or document's name."""
    lines = [f"Footnote evaluation “{run.name}” ({run.label}): {run.status}"]
    lines.append(f"{run.finished:,} of {count(run.questions, 'question')}, {count(run.errors, 'error')}")
    for figure in map(run.figure, HEADLINE):
        lines.append(f"{figure.label}: {figure.text}" + (f" ({figure.interval})" if figure.interval else ""))
    return "\n".join(lines)


def webhook_payload(address: str, text: str) -> dict[str, Any]:
    if not webhook_host(address).endswith(TEAMS_HOSTS):
        return {"text": html.escape(text, quote=False)}  # or <!channel> in a name would call everyone
    blocks = [{"type": "TextBlock", "text": escape(line), "wrap": True} for line in text.splitlines()]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": blocks}
    kind = "application/vnd.microsoft.card.adaptive"
    return {"type": "message", "attachments": [{"contentType": kind, "content": card}]}


def _post(address: str, run: Run) -> None:
    """The address is a secret, so no message holds it. With urllib, since httpx would log it."""
    body = json.dumps(webhook_payload(address, _summary(run))).encode()
    request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
    proxies = urllib.request.ProxyHandler({} if webhook_host(address) in LOOPBACK else None)
    try:
        urllib.request.build_opener(_NoRedirects, proxies).open(request, timeout=TIMEOUT_SECONDS).close()
    except urllib.error.HTTPError as error:
        error.close()
        raise Unavailable(f"The webhook at {webhook_host(address)} answered {error.code}.") from None
    except (OSError, ValueError, http.client.HTTPException):
        raise Unavailable(f"The webhook at {webhook_host(address)} could not be reached.") from None
