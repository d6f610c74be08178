import io
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from rag.errors import Conflict, FootnoteError, Forbidden, InvalidInput, NotFound, Unauthorized
from rag.services import Services
from rag.teams import sessions
from rag.teams.access import Share
from rag.types import LOCAL_USER
from storage.database import now
from tests.support.asking import ask
from tests.support.evaluating import files_holding
from tests.support.teams import PASSWORD, join
from ui.server import allowed_host


def outcome(services, name, password, address="a"):
    try:
        return services.sessions.identify(services.sessions.sign_in(name, password, address)).name
    except FootnoteError as error:
        return error.type


def later(monkeypatch, **delay):
    then = now() + timedelta(**delay)
    for module in ("rag.teams.sessions", "storage.accounts"):
        monkeypatch.setattr(f"{module}.now", lambda: then)


async def test_the_first_account_gets_what_was_there_and_opens_the_network(services, add):
    add("fees.txt", "A mooring costs $12 a night.")
    await ask(services, "What does a mooring cost?")
    assert services.sessions.identify("any key that a client sends") == LOCAL_USER
    with pytest.raises(InvalidInput, match="rag users add"):
        allowed_host(services, "0.0.0.0", in_container=False)

    (ada, token), (ben, _) = join(services, "Ada"), join(services, "ben")

    assert (ada.name, ada.is_admin, ben.is_admin) == ("ada", True, False)
    assert [len(services.library.documents(user)) for user in (ada, ben)] == [1, 0]
    assert [len(services.conversations.list(user)) for user in (ada, ben)] == [1, 0]
    assert allowed_host(services, "0.0.0.0", in_container=False) == "0.0.0.0"
    with pytest.raises(Unauthorized):
        services.sessions.identify(None)
    session = services.sessions.sign_in(" ADA ", PASSWORD, "a")
    assert files_holding(services.folder.root, "$argon2id$")
    assert not any(files_holding(services.folder.root, secret) for secret in (PASSWORD, token, session))


def test_bad_names_and_passwords_are_refused(services, team):
    for name in ("", "a b", "a/b", "*", "аda", "..", "x" * 65):
        with pytest.raises(InvalidInput, match="name"):
            services.accounts.add(LOCAL_USER, name, PASSWORD)
    with pytest.raises(InvalidInput, match="8 to"):
        services.accounts.add(LOCAL_USER, "dee", "short")
    with pytest.raises(Conflict, match="already"):
        services.accounts.add(LOCAL_USER, "BEN", PASSWORD)
    services.library.create_collection(team[1], "dee/2024")
    with pytest.raises(Conflict, match="begins with"):
        services.accounts.add(LOCAL_USER, "dee", PASSWORD)
    services.accounts.add(LOCAL_USER, "eve", "caf\u00e9 au lait")
    assert outcome(services, "eve", "cafe\u0301 au lait") == "eve"
    assert outcome(services, "nobody\x00\ud800", "\ud800") == "unauthorized"


def test_guesses_are_limited_even_in_parallel_and_lock_out_nobody_else(services, team, monkeypatch):
    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(lambda _: outcome(services, "ben", "a guess"), range(12)))
    assert (outcomes.count("unauthorized"), outcomes.count("rate_limited")) == (5, 7)
    assert outcome(services, "ben", PASSWORD) == "rate_limited"
    assert outcome(services, "ben", PASSWORD, "elsewhere") == "ben"
    assert outcome(services, "cy", PASSWORD) == "cy"

    sprayed = [outcome(services, f"name{n}", "a guess", "b") for n in range(31)]
    spread = [outcome(services, "cy", "a guess", f"host{n}") for n in range(51)]
    assert (sprayed.index("rate_limited"), spread.index("rate_limited")) == (30, 50)
    later(monkeypatch, minutes=16)
    assert outcome(services, "ben", PASSWORD) == "ben"


def test_sessions_and_tokens_end(services, team, monkeypatch):
    ada, ben, cy = team

    def is_live(secret):
        try:
            return bool(services.sessions.identify(secret))
        except Unauthorized:
            return False

    def sign_in(password=PASSWORD):
        return services.sessions.sign_in("ben", password, "a")

    left, kept, made = sign_in(), sign_in(), services.tokens.add(ben, "Script")
    services.sessions.sign_out(left)
    assert (is_live(left), is_live(kept), is_live(made.token)) == (False, True, True)
    with pytest.raises(NotFound):
        services.tokens.revoke(cy, made.id)
    services.tokens.revoke(ada, made.id, "ben")
    assert not is_live(made.token)

    token = services.tokens.add(ben, "Script").token
    with pytest.raises(Forbidden, match="current password is wrong"):
        services.accounts.set_password(ben, "ben", "a new password", "a guess")
    services.accounts.set_password(ben, "ben", "a new password", PASSWORD)
    assert (is_live(kept), is_live(token)) == (False, True)
    session = sign_in("a new password")
    later(monkeypatch, days=sessions.SESSION.days + 1)
    assert (is_live(session), is_live(token)) == (False, True)
    services.accounts.set_password(ada, "ben", PASSWORD)
    assert not is_live(token)


def test_another_administrator_cannot_take_the_first_accounts_place(services, team):
    dee, token = join(services, "dee", is_admin=True)
    for attempt, refusal in [
        (lambda: services.accounts.set_password(dee, "ada", "a new password"), Forbidden),
        (lambda: services.tokens.add(dee, "Mine now", "ada"), Forbidden),
        (lambda: services.backups.temporary(dee), Forbidden),
        (lambda: services.accounts.set_admin(dee, "ada", False), Conflict),
        (lambda: services.accounts.remove(dee, "ada"), Conflict),
    ]:
        with pytest.raises(refusal):
            attempt()
    services.accounts.set_admin(team[0], "dee", False)
    assert not services.sessions.identify(token).is_admin


def test_removing_an_account_loses_no_document_unasked(services, team):
    ada, ben, cy = team
    for user in team:
        services.library.add(user, f"{user.name}.txt", io.BytesIO(f"Kept by {user.name}.".encode()))
    token = services.tokens.add(ben, "Script").token
    with pytest.raises(Conflict, match="--give-to"):
        services.accounts.remove(ada, "ben")

    services.sharing.set(ben, None, Share(user="ada", access="read"))
    pending = services.evaluations.add_file(ada, io.BytesIO(b"For a run that has not begun."))
    services.accounts.remove(ada, "ben", give_to="ada")
    assert services.sharing.of(ada, "My documents (ben)") == []
    assert pending in services.library._catalog.evaluation_cache.uploads(ada.id)
    original = services.library.original(cy, services.library.documents(cy)[0].id)[0]
    services.accounts.remove(ada, "cy", delete_collections=True)

    assert [each.name for each in services.library.documents(ada, "My documents (ben)")] == ["ben.txt"]
    assert [each.name for each in services.accounts.all(ada)] == ["ada"]
    assert not original.exists()
    with pytest.raises(Unauthorized):
        services.sessions.identify(token)


def test_a_restored_backup_has_the_accounts_but_no_tokens(settings, encoders, tmp_path):
    with Services(settings, encoders) as services:
        services.backups.write(LOCAL_USER, tmp_path / "alone.zip")
        _, token = join(services, "ada")
        services.backups.write(LOCAL_USER, tmp_path / "backup.zip")
    assert services.backups.restore(LOCAL_USER, tmp_path / "alone.zip").login_removed
    assert not services.backups.restore(LOCAL_USER, tmp_path / "backup.zip").login_removed
    with Services(settings, encoders) as services:
        assert outcome(services, "ada", PASSWORD) == "ada"
        with pytest.raises(Unauthorized):
            services.sessions.identify(token)
