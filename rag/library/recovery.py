"""Where the catalog and the original files disagree, and adding the files that were set aside again."""

from typing import NamedTuple

from rag.errors import Forbidden
from rag.library.documents import Library
from rag.types import LOCAL_USER, Document, User
from storage.catalog import Catalog
from storage.errors import explained
from storage.folder import DataFolder
from storage.originals import hashes_in

COLLECTION = "Recovered"


class Missing(NamedTuple):
    files: int  # of all users
    names: list[str]  # of the documents that this user can see


class Recovery:
    def __init__(self, folder: DataFolder, catalog: Catalog, library: Library) -> None:
        self._folder = folder
        self._contents = catalog.contents
        self._library = library

    def missing(self, user: User) -> Missing:
        # Asked before and after, since a file may be added or deleted meanwhile.
        lost = (self._contents.in_use() - hashes_in(self._folder.originals)) & self._contents.in_use()
        collections = self._library.collections(user) if lost else []
        records = (record for each in collections for record in self._library.scope(user, each.name))
        return Missing(len(lost), [record.name for record in records if record.sha256 in lost])

    def set_aside(self) -> list[str]:
        """Their hashes. One that has been uploaded again needs no adding."""
        return sorted(hashes_in(self._folder.set_aside) - self._contents.in_use())

    def add_again(self, user: User) -> list[Document]:
        """Their names, collections and owners were in the catalog that is gone."""
        if user != LOCAL_USER:
            raise Forbidden("These may be any user's files, so only the first account may add them again.")
        added: list[Document] = []
        for sha256 in self.set_aside():
            path = self._folder.set_aside / sha256
            with explained(f"{path} could not be added again"):
                with path.open("rb") as file:
                    added.append(self._library.add(user, f"recovered-{sha256[:12]}", file, COLLECTION))
                path.unlink()
        return added
