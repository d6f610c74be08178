"""`rag sync`."""

import json
import os
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rag.characters import storable
from rag.errors import FootnoteError, InvalidInput, NotFound
from rag.library.sync.reports import FileChange, Folder, SyncReport
from rag.settings import Settings
from rag.text.wording import count
from ui.cli import documents, output
from ui.cli.client import Client
from ui.cli.progress import Bar, watching_models

TO_CONFIRM = "If the files were deleted on purpose, sync it with --allow-empty."
TO_BRING_BACK = "Its document was removed. --bring-back NAME syncs it again."
RETRY_SECONDS = 5.0


def sync(settings: Settings, args: Namespace) -> int:
    if settings.url:
        raise InvalidInput(
            "RAG_URL is set, and that Footnote cannot see this machine's folders. "
            "Run `rag sync` on its own machine without RAG_URL, or upload the files with `rag ingest`."
        )
    if args.folder is None and (args.watch or args.stop or args.allow_empty or args.bring_back):
        output.remark("rag sync: error: --watch, --stop, --allow-empty and --bring-back need a folder, DIR")
        return 2
    with Client(settings) as client:
        if args.folder is None:
            return _list(client, args)
        path = os.path.realpath(os.path.expanduser(args.folder))  # noqa: PTH111 (Path's fails on ~nobody)
        if storable(path) != path:
            raise InvalidInput(f"The folder's path, {path!a}, is not text in this system's encoding.")
        if args.stop:
            return _stop(client, path, args)
        wanted = {"path": path, "collection": client.collection(args.collection)}
        folder = Folder.model_validate(client.post("/rag/folders", json=wanted))
        return _watch(client, folder, args.json) if args.watch else _once(client, folder, args)


def _list(client: Client, args: Namespace) -> int:
    listing = client.get("/rag/folders", collection=args.collection)
    if args.json:
        output.result_json(listing)
        return 0
    if not listing["folders"]:
        output.remark("No folder is synced. Begin with `rag sync DIR`.")
    for folder in map(Folder.model_validate, listing["folders"]):
        about = f"{count(folder.files, 'file')} in “{folder.collection or '?'}”"
        output.result(f"{'watched' if folder.watched else 'on demand':12}{folder.path}  ({about})")
        for note in _notes(folder):
            output.result(f"{'':12}{output.one_line(note)}")
    return 0


def _stop(client: Client, path: str, args: Namespace) -> int:
    """Without --collection, whichever collection it feeds, if that is only one."""
    listed = map(Folder.model_validate, client.get("/rag/folders", collection=args.collection)["folders"])
    found = [folder for folder in listed if Path(folder.path) == Path(path)]
    if not found:
        raise NotFound(f"The folder {path} is not synced. `rag sync` lists those that are.")
    if len(found) > 1:
        raise InvalidInput(f"The folder {path} feeds {len(found)} collections. Name one with --collection.")
    deleted = client.delete(f"/rag/folders/{found[0].id}")
    output.either(args.json, deleted, f"Stopped syncing {path}. Its documents are kept.")
    return 0


def _once(client: Client, folder: Folder, args: Namespace) -> int:
    with watching_models(client) as bars:
        bars.show("documents", {"looking": Bar(f"Syncing {folder.path}", None)})
        report = _ask(client, folder, allow_empty=args.allow_empty, bring_back=args.bring_back or [])
        folder = report.folder
        if not args.json:
            _print(report.changes)
        for note in _notes(folder):
            output.remark(note)
        for name in report.unsettled:
            output.remark(f"skipped: {name}: It is still changing. The next sync takes it.")
        # Those of an interrupted sync too: without a running app, nobody else would finish them.
        taken = _taken(report.changes)
        listed = documents.listed_in(client, [folder.collection])
        awaited = [each for each in listed if each.id in taken or each.status not in documents.SETTLED]
        finished = documents.wait_for(client, awaited, bars)
    failed = documents.report([each for each in finished if {each.id, each.parent_id} & taken], quiet=True)
    if args.json:
        output.result_json(report.model_dump(mode="json"))
    elif report.changes or not folder.problem:
        kinds = Counter(change.kind for change in report.changes)
        done = ", ".join(f"{number:,} {kind}" for kind, number in kinds.items()) or "Nothing changed"
        output.result(f"{done}. “{folder.collection}” has {count(folder.files, 'file')} from {folder.path}.")
    return 1 if failed or folder.problem or any(each.is_fault for each in folder.skipped) else 0


def _watch(client: Client, folder: Folder, as_json: bool) -> int:
    output.remark(f"Following {folder.path} into “{folder.collection}”. Ctrl-C stops it.")
    if folder.watched:
        output.remark("The app watches it too, and the changes that it takes first are not printed here.")
    told: list[str] = []
    awaited: set[str] = set()
    with suppress(KeyboardInterrupt), watching_models(client):
        while True:
            try:
                report = _ask(client, folder, wait=False)
                notes, pause = _notes(report.folder), report.pause
                if not as_json:
                    _print(report.changes)
                elif report.changes or notes != told:
                    output.result(json.dumps(report.model_dump(mode="json")))
                if folder.problem and not report.folder.problem:
                    output.remark("The folder is followed again.")
                folder = report.folder
                awaited = _still_awaited(client, folder, awaited | _taken(report.changes))
            except FootnoteError as error:
                if error.type != "unavailable":  # a full disk, or a database that restarts
                    raise
                notes, pause = [f"problem: {error.message}"], RETRY_SECONDS
            for note in notes:
                if note not in told:
                    output.remark(note)
            told = notes
            time.sleep(pause)
    return 0


def _still_awaited(client: Client, folder: Folder, ids: set[str]) -> set[str]:
    """Tells of those that failed or have warnings."""
    if not ids:
        return ids
    listed = [each for each in documents.listed_in(client, [folder.collection]) if each.id in ids]
    documents.report([each for each in listed if each.status in documents.SETTLED], quiet=True)
    return {each.id for each in listed if each.status not in documents.SETTLED}


def _ask(client: Client, folder: Folder, **how: bool | list[str]) -> SyncReport:
    return SyncReport.model_validate(client.post(f"/rag/folders/{folder.id}/sync", json=how))


def _taken(changes: Sequence[FileChange]) -> set[str]:
    return {change.document_id for change in changes if change.kind in ("added", "updated")}


def _print(changes: Sequence[FileChange]) -> None:
    for change in changes:
        names = f"{change.old_name} -> {change.name}" if change.old_name else change.name
        output.result(f"{change.kind:12}{output.one_line(names)}")


def _notes(folder: Folder) -> list[str]:
    notes = [f"skipped: {each.name}: {each.reason}" for each in folder.skipped]
    notes += [f"left out: {name}: {TO_BRING_BACK}" for name in folder.left_out]
    if folder.problem:
        notes.append(f"problem: {folder.problem}" + (f" {TO_CONFIRM}" if folder.can_confirm else ""))
    return notes
