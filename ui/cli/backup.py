"""`rag backup` and `restore`. They work on the stores, so they also serve a library that no longer opens."""

from argparse import Namespace
from pathlib import Path

from rag.library.backups import Backup, Backups
from rag.settings import Settings
from rag.text.wording import count
from rag.types import LOCAL_USER
from ui.cli import output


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
