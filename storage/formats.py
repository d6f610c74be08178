"""The format version of a library, which is its catalog's last migration, and the tables of each version."""

from typing import Any

from sqlalchemy import JSON, Connection, MetaData, create_engine, event, inspect, text

from storage import database
from storage.errors import StorageError
from storage.schema import metadata

VERSION_TABLE = "alembic_version"


def known_versions() -> list[str]:
    """Oldest first. A migration's file begins with its version."""
    return sorted(path.name[:4] for path in (database.MIGRATIONS / "versions").glob("[0-9]*.py"))


def version_of(sql: Connection) -> str | None:
    """None for an empty catalog."""
    if not inspect(sql).has_table(VERSION_TABLE):
        return None
    version: str | None = sql.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return version


def tables_of(version: str) -> MetaData:
    """Those of an earlier version are found by running its migrations on an empty database."""
    if version == database.SCHEMA_VERSION:
        return metadata
    if version not in known_versions():
        raise StorageError(
            f"The library has format {version}, from a newer Footnote, and was left untouched. "
            "Upgrade Footnote to use it."
        )
    tables = MetaData()
    event.listen(tables, "column_reflect", _keep_nulls)
    engine = create_engine("sqlite://")
    with engine.begin() as sql:
        database.upgrade(sql, version)
        tables.reflect(sql, only=lambda name, _: name != VERSION_TABLE)
    engine.dispose()
    return tables


def _keep_nulls(_inspector: object, _table: object, column: dict[str, Any]) -> None:
    if isinstance(column["type"], JSON):
        column["type"] = JSON(none_as_null=column["nullable"])
