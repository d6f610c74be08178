"""Accounts for tests."""

from argon2 import PasswordHasher

from rag.types import LOCAL_USER

PASSWORD = "correct horse"


def hash_cheaply(services):
    services.sessions.passwords._hasher = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)


def join(services, name, is_admin=False):
    """Adds an account. Gives its user, as a request would, and an API token."""
    services.accounts.add(LOCAL_USER, name, PASSWORD, is_admin)
    token = services.tokens.add(LOCAL_USER, "Tests", name).token
    return services.sessions.identify(token), token


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
