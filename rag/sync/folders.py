"""`services.folders`: the folders that collections follow."""

from rag.library import Library
from rag.settings import Settings
from storage.catalog import Catalog


class SyncedFolders:
    def __init__(self, settings: Settings, catalog: Catalog, library: Library) -> None:
        pass

    def watch(self) -> None:
        pass

    def close(self) -> None:
        pass
