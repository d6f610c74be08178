"""Argon2id hashes of passwords."""

import threading
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from rag.errors import InvalidInput

SHORTEST, LONGEST = 8, 1024
AT_ONCE = 2  # each hash takes 64 MB


class Passwords:
    def __init__(self) -> None:
        self._hasher = PasswordHasher()
        self._turns = threading.Semaphore(AT_ONCE)

    def hash(self, password: str) -> str:
        if not SHORTEST <= len(password) <= LONGEST:
            raise InvalidInput(f"A password needs {SHORTEST} to {LONGEST:,} characters.")
        with self._turns:
            return self._hasher.hash(_spelling(password))

    def matches(self, hashed: str | None, password: str) -> bool:
        """Takes as long without a hash, so that the time does not tell which names exist."""
        with self._turns:
            if hashed is None:
                self._hasher.hash(_spelling(password))
                return False
            try:
                return self._hasher.verify(hashed, _spelling(password))
            except (VerificationError, InvalidHashError):
                return False


def _spelling(password: str) -> bytes:
    # Keyboards differ in how they spell an accent.
    return unicodedata.normalize("NFKC", password[: LONGEST + 1]).encode(errors="surrogatepass")
