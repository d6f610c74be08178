import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from storage import database
from storage.database import Database
from storage.errors import FolderInUse, StorageError
from storage.folder import DataFolder
from storage.schema import metadata


def test_the_migrations_build_the_schema(tmp_path):
    with Database(tmp_path / "catalog").read() as sql:
        assert compare_metadata(MigrationContext.configure(sql), metadata) == []


def test_a_catalog_from_a_newer_version_is_refused_untouched(tmp_path):
    Database(tmp_path / "catalog").close()
    connection = sqlite3.connect(tmp_path / "catalog", isolation_level=None)
    connection.execute("UPDATE alembic_version SET version_num = '9999'")
    connection.close()
    before = (tmp_path / "catalog").read_bytes()
    with pytest.raises(StorageError, match="newer Footnote"):
        Database(tmp_path / "catalog")
    assert (tmp_path / "catalog").read_bytes() == before


def test_a_file_that_is_no_catalog_is_named(tmp_path):
    (tmp_path / "catalog").write_bytes(b"not a database" * 100)
    with pytest.raises(StorageError, match=r"catalog.*not a database"):
        Database(tmp_path / "catalog")


def test_one_owner_at_a_time(tmp_path):
    first, second = DataFolder(tmp_path), DataFolder(tmp_path)
    first.acquire()
    first.announce("http://127.0.0.1:1234", "pass")
    with pytest.raises(FolderInUse, match=r"127\.0\.0\.1:1234"):
        second.acquire()
    first.release()
    second.acquire()
    assert second.address() is None


def test_a_newer_catalog_that_was_killed_keeps_its_log_too(tmp_path):
    Database(tmp_path / "catalog").close()
    with closing(sqlite3.connect(tmp_path / "catalog", isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    (killed := tmp_path / "killed").mkdir()
    for name, data in before.items():
        (killed / name).write_bytes(data)
    with pytest.raises(StorageError, match="newer Footnote"):
        Database(killed / "catalog")
    assert before["catalog-wal"] and {path.name: path.read_bytes() for path in killed.iterdir()} == before


def test_the_hook_comes_before_an_upgrade_and_can_stop_it(tmp_path, monkeypatch):
    def refuse(_connection):
        raise StorageError("No room for a backup.")

    for _new_then_current in range(2):
        Database(tmp_path / "catalog", refuse).close()
    steps = []
    monkeypatch.setattr(database, "SCHEMA_VERSION", "9999")
    monkeypatch.setattr(database, "upgrade", lambda _, version: steps.append(version))
    with pytest.raises(StorageError, match="No room"):
        Database(tmp_path / "catalog", refuse)
    Database(tmp_path / "catalog", lambda _: steps.append("backup")).close()
    assert steps == ["backup", "9999"]


def test_those_that_share_a_folder_and_one_that_owns_it_keep_each_other_out(tmp_path):
    first, second, owner = (DataFolder(tmp_path) for _ in range(3))
    first.acquire(shared=True)
    second.acquire(shared=True)
    first.release()
    with pytest.raises(FolderInUse):
        owner.acquire()
    second.release()
    owner.acquire()
    with pytest.raises(FolderInUse):
        first.acquire(shared=True)
