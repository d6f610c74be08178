import io

import pytest

from rag.services import Services
from rag.types import LOCAL_USER
from tests.support.teams import PASSWORD, hash_cheaply
from ui.server import background_api


@pytest.fixture
def typing(rag, monkeypatch):
    def run(lines, *arguments, **variables):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return rag("users", *arguments, **variables)

    return run


def test_a_team_is_set_up_and_used_from_the_command_line(stocked, rag, typing, tmp_path):
    hash_cheaply(stocked)
    assert "no accounts" in rag("users").out
    assert "No password was given" in typing([], "add", "ada").err
    assert "everyone must now sign in" in typing([PASSWORD], "add", "ada").out
    assert typing([PASSWORD], "add", "ben", "--json").json()["is_admin"] is False
    assert "bees.txt" in rag("docs").out  # the data folder's holder needs no token
    assert (stocked.folder.root / "pass").stat().st_mode & 0o077 == 0

    afar = {"RAG_URL": stocked.folder.address(), "RAG_DATA_DIR": tmp_path / "laptop"}
    assert "RAG_TOKEN" in rag("docs", **afar).err
    ben = afar | {"RAG_TOKEN": rag("users", "token", "ben").out.strip()}
    shared = "ask", "What does a mooring cost?", "--collection", "ada/My documents"
    assert rag(*shared, **ben).code == 1
    assert rag("users", "share", "ben").out == "ben may read.\n"
    assert "$12" in rag(*shared, **ben).out
    assert "Only an administrator" in rag("users", "role", "ben", "admin", **ben).err
    assert "without RAG_URL" in rag("backup", "all.zip", **ben).err
    assert typing([PASSWORD, "a new password"], "password", "ben", **ben).code == 0
    assert not (tmp_path / "laptop").exists()

    (token,) = rag("users", "tokens", "ben", "--json").json()["tokens"]
    assert rag("users", "revoke", "ben", token["id"]).code == 0
    assert "RAG_TOKEN" in rag(*shared, **ben).err
    assert rag("users", "remove", "ben").code == 0
    assert rag("users").out == "ada  an administrator\n"


def test_share_means_the_default_collection_of_the_running_app(settings, encoders, rag):
    with Services(settings.model_copy(update={"collection": "Work"}), encoders) as app, background_api(app):
        hash_cheaply(app)
        app.library.create_collection(LOCAL_USER, settings.collection)
        for name in ("ada", "ben"):
            app.accounts.add(LOCAL_USER, name, PASSWORD)
        assert rag("users", "share", "ben").code == 0
        assert [each.user for each in app.sharing.of(LOCAL_USER, "Work")] == ["ben"]
        assert app.sharing.of(LOCAL_USER, settings.collection) == []


def test_a_bad_address_or_token_is_named_and_not_repeated(rag):
    for variables in (
        {"RAG_URL": "example.org"},
        {"RAG_URL": "http://ada:secret@h"},
        {"RAG_TOKEN": "se cret"},
    ):
        ran = rag("docs", **variables)
        assert (ran.code, next(iter(variables)) in ran.err, "cret" in ran.err) == (1, True, False)
