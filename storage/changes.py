"""Which documents the latest writes to a SQLite catalog touched, so that no long list is read anew."""

import sqlite3
from collections import deque

MOST = 5_000  # changes that are remembered

# Temporary, so they belong to the connection and are not in the file. A cascade fires them too.
_TOUCHED = {
    "INSERT ON documents": "(new.id)",
    "UPDATE ON documents": "(new.id)",
    "DELETE ON documents": "(old.id)",
    "UPDATE ON contents": "(id) FROM documents WHERE content_id = new.id OR previous_content_id = new.id",
    "UPDATE ON collections": "(id) FROM documents WHERE collection_id = new.id",
}


class Changes:
    def __init__(self) -> None:
        self.revision = 0
        self._log = deque[tuple[int, str]](maxlen=MOST)

    def watch(self, connection: sqlite3.Connection) -> None:
        """Call it once for each connection that writes, outside any transaction."""
        connection.create_function("touched", 1, lambda key: self._log.append((self.revision + 1, key)))
        for number, (event, touched) in enumerate(_TOUCHED.items()):
            connection.execute(
                f"CREATE TEMP TRIGGER IF NOT EXISTS touch_{number} AFTER {event} "
                f"BEGIN SELECT touched{touched}; END"
            )

    def since(self, revision: int) -> set[str] | None:
        """The documents' ids, or None if they are too many. A write that was rolled back counts too."""
        log = self._log.copy()
        if len(log) == log.maxlen and log[0][0] > revision:
            return None
        return {key for when, key in log if when > revision}
