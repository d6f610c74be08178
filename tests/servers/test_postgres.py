import socket
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from rag.chat.engine import ChatEngine
from rag.errors import Conflict
from rag.types import LOCAL_USER, Question
from storage.database import Database
from storage.errors import FolderInUse, StorageError
from storage.schema import metadata
from tests.support.waiting import eventually, settled

FERRY = "The ferry leaves at noon."


def test_the_migrations_build_the_schema_and_a_newer_one_is_refused(url):
    with closing(Database(url)) as database, database.write() as sql:
        differences = compare_metadata(MigrationContext.configure(sql), metadata)
        assert [(kind, table.name) for kind, table in differences] == [("remove_table", "sharing")]
        sql.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(StorageError, match="newer Footnote"):
        Database(url)


def test_a_read_sees_one_moment_and_a_failed_write_leaves_nothing(url):
    count, add = text("SELECT count(*) FROM users"), text("INSERT INTO users VALUES (:id)")
    with closing(Database(url)) as database:
        with database.read() as reading:
            assert reading.scalar(count) == 0
            with database.write() as sql:
                sql.execute(add, {"id": "kept"})
            assert reading.scalar(count) == 0
        with pytest.raises(KeyError), database.write() as sql:
            sql.execute(add, {"id": "undone"})
            raise KeyError
        with database.read() as reading:
            assert (reading.scalar(count), database.revision) == (1, 1)


def test_a_library_and_its_conversations(start, url, put, texts):
    services = start(database_url=url, qdrant_url=None)
    first = settled(services, put(services, "The ferry leaves at one.\nA null \0 and a 100% 'quote' 船."))
    assert services.library.passages(LOCAL_USER, first.id)[1].text.endswith("and a 100% 'quote' 船.")
    assert settled(services, put(services, FERRY)).id == first.id
    answer = ChatEngine(services.chat, LOCAL_USER, Question(question="")).ask("When does the ferry leave?")
    assert "noon" in answer.answer
    assert [each.id for each in services.conversations.list(LOCAL_USER, "FERRY")] == [answer.conversation_id]
    services.library.create_collection(LOCAL_USER, "Other")
    with pytest.raises(Conflict):
        services.library.rename_collection(LOCAL_USER, "Other", "My documents")
    with pytest.raises(FolderInUse):  # the embedded index has one owner
        start(database_url=url, qdrant_url=None)
    services.library.remove(LOCAL_USER, first.id)
    assert texts(services) == [] and not services.folder.catalog.exists()
    eventually(lambda: not list(services.folder.originals.iterdir()))


def test_a_database_that_is_down_is_named_and_used_again_when_it_is_back(start, postgres, url, put, texts):
    services = start(database_url=url, qdrant_url=None)
    settled(services, put(services, FERRY))
    postgres.stop()
    try:
        for attempt in (lambda: texts(services), lambda: put(services, "The crane is red.", "crane.txt")):
            with pytest.raises(StorageError, match="DATABASE_URL cannot be reached"):
                attempt()
    finally:
        postgres.start()
    assert settled(services, put(services, "The crane is red.", "crane.txt")).status == "ready"
    assert texts(services)[0] == FERRY


def test_a_folder_is_never_used_with_another_catalog(start, postgres, url, put, tmp_path):
    with start(database_url=url, qdrant_url=None) as services:
        settled(services, put(services, FERRY))
    start(data_dir=tmp_path / "own", qdrant_url=None).close()
    for changes, cause in [
        ({}, "is in PostgreSQL"),
        ({"database_url": postgres.empty_database("other")}, "different libraries"),
        ({"database_url": url, "data_dir": tmp_path / "new"}, "different libraries"),
        ({"database_url": url, "data_dir": tmp_path / "own"}, "a library of its own"),
    ]:
        with pytest.raises(StorageError, match=cause):
            start(qdrant_url=None, **changes)
    assert [path.read_text() for path in services.folder.originals.iterdir()] == [FERRY]


def test_a_backup_moves_a_library_there(start, url, put, texts, tmp_path):
    with start(data_dir=tmp_path / "laptop", qdrant_url=None) as services:
        settled(services, put(services, FERRY))
        services.backups.write(LOCAL_USER, tmp_path / "all.zip")
    with start(database_url=url, qdrant_url=None) as services:
        pass
    services.backups.restore(LOCAL_USER, tmp_path / "all.zip")
    services = start(database_url=url, qdrant_url=None)
    assert settled(services, put(services, "The crane is red.", "crane.txt")).status == "ready"
    assert texts(services)[0] == FERRY
    assert services.backups.write(LOCAL_USER, tmp_path / "again.zip").documents == 2


def test_a_wrong_address_is_explained_without_its_password(postgres):
    here = f"footnote:hunter2@127.0.0.1:{postgres.port}/postgres"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url, cause in [
            ("hunter2", "must have the form"),
            (f"mysql://{here}", "must have the form"),
            (f"postgresql://{here}?sslmode=sometimes", "takes only"),
            (f"postgresql://{here}?sslmode=require", "refuses SSL"),
            (f"postgresql://{here}?channel_binding=require", "refuses SSL"),
            (f"postgresql://{here.replace(':hunter2', '')}", "asks for a password"),
            (f"postgres://{here}", "password authentication failed"),
            (f"postgresql://footnote:hunter2@127.0.0.1:{closed.getsockname()[1]}/a", "cannot be reached"),
        ]:
            with pytest.raises(StorageError, match=cause) as raised:
                Database(url)
            assert "hunter2" not in str(raised.value)
