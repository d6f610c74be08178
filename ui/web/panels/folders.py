"""The folders that the open collection follows."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from rag.services import Services
from rag.text.wording import count
from rag.types import User
from ui.web.bridge import Json
from ui.web.templating import render

MOST_SKIPPED = 50  # listed for a folder


class FolderActions:
    def __init__(self, services: Services) -> None:
        self.folders = services.folders
        self.all: list[Callable[..., Any]] = [
            self.list_folders,
            self.add_folder,
            self.sync_folder,
            self.watch_folder,
            self.remove_folder,
        ]

    def list_folders(self, user: User, collection: str) -> Json:
        """`version` changes when a sync has changed documents."""
        folders = self.folders.listed(user, collection) if user.is_admin else []
        rows = [(folder, PurePath(folder.path).name or folder.path) for folder in folders]
        return {
            "html": render("folder_list.html", rows=rows, most_skipped=MOST_SKIPPED),
            "allowed": user.is_admin,
            "total": len(folders),
            "version": " ".join(str(folder.synced_at) for folder in folders),
        }

    def add_folder(self, user: User, collection: str, path: str, watch: bool) -> str:
        return self.folders.add(user, path, collection, watch).id

    def sync_folder(
        self, user: User, id: str, allow_empty: bool = False, bring_back: list[str] | None = None
    ) -> str | None:
        """What to tell the user. A problem is shown in the folder's row."""
        report = self.folders.sync(user, id, allow_empty, bring_back=bring_back or ())
        if report.folder.problem:
            return None
        done = f"Synced {count(len(report.changes), 'change')}." if report.changes else "Nothing changed."
        changing = f" Skipped {count(len(report.unsettled), 'file')} still being written."
        return done + (changing if report.unsettled else "")

    def watch_folder(self, user: User, id: str, watch: bool) -> None:
        self.folders.set_watched(user, id, watch)

    def remove_folder(self, user: User, id: str) -> None:
        self.folders.remove(user, id)
