"""How many changes this process has seen in each synced folder, and has not taken in yet."""


class Unsynced:
    def __init__(self) -> None:
        self._counts: dict[tuple[str, str], int] = {}

    def __bool__(self) -> bool:
        return bool(self._counts)

    def note(self, collection_id: str, folder_id: str, changes: int) -> None:
        if changes:
            self._counts[collection_id, folder_id] = changes
        else:
            self._counts.pop((collection_id, folder_id), None)

    def of(self, collection_id: str | None) -> int:
        return sum(changes for (key, _), changes in self._counts.copy().items() if key == collection_id)
