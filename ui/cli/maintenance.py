"""`rag doctor`, `backup` and `restore`. They also serve a library that no longer opens."""

import asyncio
import sys
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rag.library.backups import Backup, Backups
from rag.settings import Settings
from rag.text.wording import count
from rag.types import LOCAL_USER
from storage.errors import FolderInUse, StorageError
from ui.cli import output
from ui.cli.client import Client
from ui.cli.progress import watching_models


def doctor(settings: Settings, args: Namespace) -> int:
    with ExitStack() as opened:
        try:
            client = opened.enter_context(Client(settings))
        except FolderInUse:  # nothing is wrong with it
            raise
        except StorageError as cause:  # no API can start, so this is the one call that does without
            from rag.ops.doctor import examine_unopened

            return _show(asyncio.run(examine_unopened(settings, cause)).model_dump(mode="json"), args)
        if args.add_again:
            _add_again(client)
        with watching_models(client):
            provider, model = client.provider_and_model()
            report = client.get("/rag/doctor", provider=provider, model=model)
        code = _show(report, args)
        if report.get("set_aside") and not args.json and _is_wanted(report["set_aside"]):
            _add_again(client)
        return code


def _show(report: Any, args: Namespace) -> int:
    checks = report["checks"]
    if args.json:
        output.result_json(report)
    else:
        width = max(len(check["name"]) for check in checks)
        for check in checks:
            output.result(f"{check['status']:9}{check['name']:{width}}  {output.one_line(check['detail'])}")
    if problems := [check["name"] for check in checks if check["status"] == "problem"]:
        output.remark(f"rag: Fix before use: {', '.join(problems)}.")
    return 1 if problems else 0


def _is_wanted(files: int) -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    output.remark(f"Add the {count(files, 'file')} that Footnote set aside to the library again? [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _add_again(client: Client) -> None:
    if added := client.post("/rag/recovered")["documents"]:
        output.remark(f"Added {count(len(added), 'file')} to the collection “{added[0]['collection']}”.")
    else:
        output.remark("No files are set aside.")


def backup(settings: Settings, args: Namespace) -> int:
    made = Backups(settings).write(LOCAL_USER, Path(args.file))
    return _report(made, args, f"Backed up {_contents(made)} to {made.file}.")


def restore(settings: Settings, args: Namespace) -> int:
    restored = Backups(settings).restore(LOCAL_USER, Path(args.file))
    words = f"Restored {_contents(restored)}, as of {restored.made_at.astimezone():%Y-%m-%d %H:%M}."
    if restored.replaced:
        words += f"\nThe library that was here is kept in {restored.replaced}."
    return _report(restored, args, words)


def _contents(backup: Backup) -> str:
    return f"{count(backup.documents, 'document')} and {count(backup.conversations, 'conversation')}"


def _report(backup: Backup, args: Namespace, words: str) -> int:
    output.either(args.json, backup.model_dump(mode="json"), words)
    if backup.login_removed:
        output.remark("warning: This backup has no accounts, so there is no login until `rag users add`.")
    for name in backup.lost:
        output.remark(f"warning: {name}: Its file was missing or damaged, so the backup has only its text.")
    return 0
