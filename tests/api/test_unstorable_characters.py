"""NUL and half a surrogate pair, by the ways in that the OpenAPI schema does not describe."""

import io
import json
from contextlib import closing

import pytest
from fastapi.testclient import TestClient
from llama_index.core.llms import ChatMessage
from pydantic import SecretStr
from sqlalchemy import bindparam, text, types

from rag import Footnote, FootnoteError, footnote
from rag.chat.engine import ChatEngine
from rag.library.backups import Backups
from rag.services import Services
from rag.types import LOCAL_USER, Question
from storage.database import Database
from tests.support.postgres import postgres  # noqa: F401
from tests.support.teams import hash_cheaply
from tests.support.waiting import settled
from ui.api.app import create_api

ODD, MENDED = "ferry \0 \ud800 \\u0000", "ferry \ufffd \ufffd \\u0000"
FERRY = "The ferry leaves at six."
JSON = {"content-type": "application/json"}


@pytest.mark.parametrize("encoding", ["escaped", "utf-8", "utf-16"])
def test_whatever_is_mounted_on_the_api_as_the_page_is_gets_mended_text(services, encoding):
    app = create_api(services)

    @app.post("/echo/{name}")
    def echo(name: str, word: str, body: dict):
        return ascii([name, word, body])

    body = json.dumps({"data": [{ODD: [ODD, "😀"]}]}, ensure_ascii=encoding == "escaped")
    content = body.encode(encoding.replace("escaped", "ascii"), "surrogatepass")
    response = TestClient(app, "http://localhost").post("/echo/a%00?word=%00", content=content, headers=JSON)
    assert response.json() == ascii(["a\ufffd", "\ufffd", {"data": [{MENDED: [MENDED, "😀"]}]}])


def test_a_password_is_taken_as_it_is(services):
    hash_cheaply(services)
    client = TestClient(create_api(services), "http://localhost")
    client.post("/rag/users", content=json.dumps({"name": "ada", "password": ODD}), headers=JSON)
    assert services.sessions.sign_in("ada", ODD, "here")


def test_the_python_api_answers_or_says_what_is_wrong(services, add, wire, monkeypatch):
    add("ferry.txt", FERRY)
    monkeypatch.setattr(footnote, "Services", lambda *_, **__: services)
    library = Footnote(services.settings)
    assert library.search(ODD)[0].text == FERRY
    assert library.ask(f"When does the {ODD} leave?", model=ODD).model == MENDED
    history = [ChatMessage(role="user", content=ODD), ChatMessage(role="assistant", content=ODD)]
    library.chat().chat("When does the ferry leave?", history)
    assert f"<answer>\n{MENDED}\n" in wire.requests[-1]["messages"][-1]["content"]
    for call in (
        lambda: library.remove(ODD),
        lambda: library.documents(ODD),
        lambda: library.search("ferry", documents=[ODD]),
        lambda: library.search("ferry", collection=ODD),
        *(
            lambda option=option: library.ask("When?", **option)
            for option in ({"documents": [ODD]}, {"conversation_id": ODD}, {"provider": ODD})
        ),
    ):
        with pytest.raises(FootnoteError) as caught:
            call()
        assert caught.value.type in ("not_found", "invalid_input") and caught.value.message.encode()


def test_postgresql_can_look_into_any_json_that_is_stored(postgres):  # noqa: F811
    with closing(Database(postgres.empty_database(), migrate=False)) as database, database.read() as sql:
        given = bindparam("value", {"a": "\0 \\u0000 \\\0", "b": 1}, types.JSON)
        found = sql.scalar(text("SELECT CAST(:value AS json) ->> 'a'").bindparams(given))
    assert found == "\ufffd \\u0000 \\\ufffd"


def test_stored_nuls_do_not_stop_a_delete(settings, encoders, postgres, tmp_path):  # noqa: F811
    """They come from a backup of SQLite, or an earlier release stored them."""

    def put_nuls(location):
        with closing(Database(location)) as database, database.write() as sql:
            (stored,) = sql.scalars(
                text("SELECT CAST(answer AS text) FROM messages WHERE answer IS NOT NULL")
            )
            spoiled = json.dumps(json.loads(stored) | {"notice": "a\0b"})
            sql.execute(text("UPDATE messages SET answer = :it WHERE answer IS NOT NULL"), {"it": spoiled})

    with Services(settings, encoders) as services:
        document = settled(
            services, services.library.add(LOCAL_USER, "ferry.txt", io.BytesIO(FERRY.encode())).id
        )
        ChatEngine(services.chat, LOCAL_USER, Question(question="", provider="quotes")).ask(
            "When does the ferry leave?"
        )
        put_nuls(services.folder.catalog)
        services.backups.write(LOCAL_USER, tmp_path / "backup.zip")
    served = settings.model_copy(
        update={"database_url": SecretStr(postgres.empty_database()), "data_dir": tmp_path / "served"}
    )
    Backups(served).restore(LOCAL_USER, tmp_path / "backup.zip")
    assert postgres.run("SELECT max(answer ->> 'notice') FROM messages", "library") == [["a\ufffdb"]]
    with Services(served, encoders) as services:
        put_nuls(served.database_url.get_secret_value())
        assert services.forgetting.leftovers(LOCAL_USER).answers == 0
        assert services.forgetting.remove_document(LOCAL_USER, document.id, True).answers == 1
