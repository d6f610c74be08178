"""Keys pasted in the page, which serve every user: one file each, which only its owner can read."""

import os
import re
import tempfile
from pathlib import Path

from rag.errors import InvalidInput, Unavailable


def is_well_formed(key: str) -> bool:
    """Anything else cannot go in a header, and the HTTP library's complaint would quote it."""
    return re.fullmatch(r"[!-~]{1,4096}", key) is not None


class KeyStore:
    def __init__(self, data_dir: Path) -> None:
        self._folder = data_dir / "keys"

    def get(self, provider: str) -> str | None:
        try:
            return self._path(provider).read_text("ascii", errors="replace").strip() or None
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Unavailable(f"Cannot read the keys in {self._folder}: {error.strerror}.") from None

    def save(self, provider: str, key: str) -> None:
        key = key.strip()
        if not is_well_formed(key):
            raise InvalidInput("That is not a key: a key is one word of plain characters. Copy it again.")
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, draft = tempfile.mkstemp(dir=self._folder)  # created with mode 0600
            try:
                with os.fdopen(handle, "w", encoding="ascii") as file:
                    file.write(key)
                Path(draft).replace(self._path(provider))
            finally:
                Path(draft).unlink(missing_ok=True)
        except OSError as error:
            raise Unavailable(f"Cannot save the key in {self._folder}: {error.strerror}.") from None

    def forget(self, provider: str) -> None:
        self._path(provider).unlink(missing_ok=True)

    def _path(self, provider: str) -> Path:
        return self._folder / f"{provider}-local"
