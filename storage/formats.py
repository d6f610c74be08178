"""The format versions of a library, which are its catalog's migrations, and the tables of each."""

from typing import Any

from sqlalchemy import JSON, MetaData, create_engine, event

from storage import database
from storage.errors import StorageError
from storage.schema import metadata


def known_versions() -> list[str]:
    """Oldest first. A migration's file begins with its version."""
    return sorted(path.name[:4] for path in (database.MIGRATIONS / "versions").glob("[0-9]*.py"))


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
        tables.reflect(sql, only=lambda name, _: name != database.VERSION_TABLE)
    engine.dispose()
    return tables


def _keep_nulls(_inspector: object, _table: object, column: dict[str, Any]) -> None:
    if isinstance(column["type"], JSON):
        column["type"] = JSON(none_as_null=column["nullable"])
