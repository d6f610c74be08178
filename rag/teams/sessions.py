"""Finds out who is asking: by password once, and then by a session or an API token."""

import hashlib
import logging
import secrets
import threading
import unicodedata
from dataclasses import replace
from datetime import timedelta

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from rag.errors import FootnoteError, InvalidInput, Unauthorized
from rag.teams.access import as_user, user_with_id
from rag.text import names
from rag.types import LOCAL_USER, User
from storage.accounts import AccountRecord, Attempts
from storage.catalog import Catalog
from storage.database import now

log = logging.getLogger(__name__)

SESSION = timedelta(days=30)
ATTEMPTS_WITHIN = timedelta(minutes=15)
# The wider limits are higher, so that one person's guesses do not lock out the account or the office.
MOST_ATTEMPTS = Attempts(both=5, address=30, name=50)
SHORTEST, LONGEST = 8, 1024
AT_ONCE = 2  # each hash takes 64 MB


class Passwords:
    """Argon2id hashes."""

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


def new_secret() -> str:
    return f"fn_{secrets.token_urlsafe(32)}"


def digest(secret: str) -> str:
    """A secret is random, so it needs no slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Sessions:
    def __init__(self, catalog: Catalog) -> None:
        self.passwords = Passwords()
        self.folder_pass = new_secret()  # for commands that can read the data folder anyway
        self._catalog = catalog
        self.known_to_be_required = bool(catalog.accounts.where())

    def required(self) -> bool:
        """Whether there are accounts. The first can never be removed, so once true it stays true."""
        if not self.known_to_be_required and self._catalog.database.shared:
            self.known_to_be_required = bool(self._catalog.accounts.where())
        return self.known_to_be_required

    @property
    def needs_catalog(self) -> bool:
        """Whether `identify` may wait for the database."""
        return self.known_to_be_required or self._catalog.database.shared

    def identify(self, secret: str | None) -> User:
        if not self.required():
            return LOCAL_USER
        if not secret:
            raise Unauthorized("Sign in, or send an API token as `Authorization: Bearer TOKEN`.")
        if secrets.compare_digest(digest(secret), digest(self.folder_pass)):
            return replace(user_with_id(self._catalog, LOCAL_USER.id), holds_data=True)
        account = self._catalog.tokens.holder(digest(secret))
        if account is None:
            raise Unauthorized("The token or session is unknown, revoked or expired.")
        return as_user(account)

    def sign_in(self, name: str, password: str, address: str) -> str:
        """Gives the session's secret."""
        account, secret = self.check_password(name, password, address), new_secret()
        self._catalog.tokens.add(account.user_id, digest(secret), None, now() + SESSION)
        return secret

    def sign_out(self, secret: str) -> None:
        self._catalog.tokens.delete(digest=digest(secret), name=None)

    def check_password(self, name: str, password: str, address: str) -> AccountRecord:
        name = names.account_key(name)
        if not self._catalog.attempts.admit(digest(name), address, now() - ATTEMPTS_WITHIN, MOST_ATTEMPTS):
            log.warning("A sign-in was refused after too many wrong passwords.")
            minutes = ATTEMPTS_WITHIN // timedelta(minutes=1)
            raise FootnoteError(
                f"Too many wrong passwords. Wait {minutes} minutes, then try again.", type="rate_limited"
            )
        account = next(iter(self._catalog.accounts.where(name=name)), None)
        matches = self.passwords.matches(account.password_hash if account else None, password)
        if not (account and matches):
            raise Unauthorized("The name or the password is wrong.")
        self._catalog.attempts.forget(name_digest=digest(name), address=address)
        return account
