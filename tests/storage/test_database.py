import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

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
    first.announce("http://127.0.0.1:1234")
    with pytest.raises(FolderInUse, match=r"127\.0\.0\.1:1234"):
        second.acquire()
    first.release()
    second.acquire()
    assert second.address() is None
