import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import create_engine

from rag.errors import Unavailable
from rag.library.backups import Backups
from rag.reading.blocks import Block, Reading
from rag.services import Services
from rag.types import LOCAL_USER
from storage import database
from storage.backup import known_versions
from storage.errors import StorageError
from tests.durability.libraries import best_match, fingerprint, inventory
from tests.support.waiting import eventually

TODAY = database.SCHEMA_VERSION
NEXT = f"{int(TODAY) + 1:04}"
RENAMING = "op.execute(\"UPDATE conversations SET title = 'migrated'\")"


def run_sql(settings, statement):
    with closing(sqlite3.connect(settings.data_dir / "catalog.sqlite", isolation_level=None)) as catalog:
        return catalog.execute(statement).fetchall()


@pytest.fixture
def add_migration(tmp_path, monkeypatch):
    def add(*statements):
        folder = shutil.copytree(database.MIGRATIONS, tmp_path / "migrations")
        head = f"from alembic import op\nrevision, down_revision = {NEXT!r}, {TODAY!r}\ndef upgrade():"
        (folder / "versions" / f"{NEXT}_next.py").write_text("\n    ".join([head, *statements]))
        monkeypatch.setattr(database, "MIGRATIONS", folder)
        monkeypatch.setattr(database, "SCHEMA_VERSION", NEXT)

    return add


@pytest.mark.parametrize("version", known_versions())
def test_a_folder_of_each_format_opens_whole(version, unpack, settings, encoders):
    held = unpack(version)
    assert len(held["documents"]) > 5 and held["conversations"] and held["runs"]
    with Services(settings, encoders) as services:
        assert inventory(services) == held
        assert best_match(services, "How often are the bees checked?") == "Straße/蜂.txt"
    assert (settings.data_dir / "backups").exists() == (version != TODAY)


def test_of_an_earlier_library_only_the_subtitles_are_marked_to_be_read_again(unpack, settings):
    unpack("0005")
    ((subtitles,),) = run_sql(settings, "SELECT min(id) FROM contents WHERE pages = 0 AND passages > 0")
    stored = Reading([Block("(00:00:01) Quay four is closed.")]).to_json()
    run_sql(settings, f"UPDATE readings SET reading = '{stored}' WHERE content_id = {subtitles}")
    with create_engine(f"sqlite:///{settings.data_dir / 'catalog.sqlite'}").begin() as connection:
        database.upgrade(connection, "0006")
    assert run_sql(settings, "SELECT id FROM contents WHERE reader_version < 4") == [(subtitles,)]


@pytest.mark.parametrize("version", ["0001", "0002"])
def test_a_released_library_is_read_again_and_keeps_its_conversations(version, unpack, settings, encoders):
    held = unpack(version)
    with Services(settings, encoders) as services:
        services.indexer.index()
        assert services.library.older(LOCAL_USER) > 3
        services.library.reread()
        eventually(lambda: not services.library.older(LOCAL_USER))
        assert services.library.outdated(LOCAL_USER) == 0
        assert inventory(services)["conversations"] == held["conversations"]
        assert best_match(services, "How often are the bees checked?") == "Straße/蜂.txt"


def test_a_migration_takes_a_backup_that_either_version_restores(
    unpack, add_migration, settings, encoders, monkeypatch
):
    held = unpack()
    add_migration(RENAMING)
    Services(settings, encoders).close()
    assert run_sql(settings, "SELECT DISTINCT title FROM conversations") == [("migrated",)]
    (backup,) = (settings.data_dir / "backups").iterdir()

    assert Backups(settings).restore(LOCAL_USER, backup).format == TODAY
    assert run_sql(settings, "SELECT * FROM alembic_version") == [(NEXT,)]
    assert run_sql(settings, "SELECT DISTINCT title FROM conversations") == [("migrated",)]

    monkeypatch.undo()  # back to the earlier Footnote
    Backups(settings).restore(LOCAL_USER, backup)
    with Services(settings, encoders) as services:
        assert inventory(services) == held


@pytest.mark.parametrize("failing", ["backup", "migration"])
def test_after_a_failure_the_old_format_is_whole(failing, unpack, add_migration, settings, encoders):
    unpack()
    before = run_sql(settings, "SELECT * FROM conversations")
    if failing == "backup":
        (settings.data_dir / "backups").write_text("a file in the folder's way")
    add_migration(RENAMING, "op.execute('SELECT * FROM nowhere')" if failing == "migration" else "")
    with pytest.raises((Unavailable, StorageError), match="nowhere" if failing == "migration" else "backup"):
        Services(settings, encoders)
    assert run_sql(settings, "SELECT * FROM conversations") == before
    assert run_sql(settings, "SELECT * FROM alembic_version") == [(TODAY,)]


def test_a_folder_from_a_newer_version_is_refused_untouched(unpack, settings, encoders, tmp_path):
    unpack()
    run_sql(settings, "UPDATE alembic_version SET version_num = '9999'")
    (settings.data_dir / "originals" / "something-new").write_text("of the newer version")
    before = fingerprint(settings.data_dir)
    with pytest.raises(StorageError, match="newer Footnote"):
        Services(settings, encoders)
    with pytest.raises(StorageError, match="newer Footnote"):
        Backups(settings).write(LOCAL_USER, tmp_path / "backup.zip")
    assert fingerprint(settings.data_dir) == before
