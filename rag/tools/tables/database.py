"""Runs SELECTs in a DuckDB that holds the given tables and can reach nothing else.

It imports nothing of the product, because it is also the program of the process that runs a model's query.
"""

import json
import sys
from collections.abc import Sequence
from datetime import datetime, time
from decimal import Decimal
from typing import Any, TypedDict

MOST_ROWS = 1000
LONGEST_CELL = 500  # characters
CONFIG: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # never spill a document's text to disk
    "memory_limit": "768MB",
    "threads": 1,
}

Tables = dict[str, list[tuple[str, str, list[str | None]]]]  # each column's name, type and values


class QueryResult(TypedDict):
    columns: list[str]
    rows: list[list[str | None]]
    numeric: list[bool]
    cut: bool  # there are more rows


class QueryFailed(Exception):
    pass


def run(tables: Tables, queries: Sequence[str]) -> list[QueryResult]:
    import duckdb

    try:
        with duckdb.connect(":memory:", config=CONFIG) as database:
            for name, columns in tables.items():
                shape = ", ".join(f'"{column}" {sql_type}' for column, sql_type, _ in columns)
                database.execute(f'CREATE TABLE "{name}" ({shape})')
                # JSON is the quick way in that needs neither a file nor pandas.
                lists = ", ".join(["""unnest(from_json(?, '["VARCHAR"]'))"""] * len(columns))
                database.execute(
                    f'INSERT INTO "{name}" SELECT {lists}', [json.dumps(values) for *_, values in columns]
                )
            database.execute("SET enable_progress_bar = false")
            database.execute("SET lock_configuration = true")
            database.execute("BEGIN TRANSACTION READ ONLY")
            for query in queries:
                kinds = [each.type for each in database.extract_statements(query)]
                if kinds != [duckdb.StatementType.SELECT]:
                    raise QueryFailed("Only a single SELECT is allowed.")
            return [_fetch(database.execute(query)) for query in queries]
    except duckdb.Error as error:
        raise QueryFailed(" ".join(str(error).split("\n\nLINE")[0].split())[:400]) from None


def tables_named(query: str) -> dict[str, bool]:
    """In lower case, each with whether a WITH clause defines that name. The query is only parsed."""
    import duckdb

    named: list[str] = []
    defined: set[str] = set()

    def note(node: dict[str, Any]) -> dict[str, Any]:
        if node.get("type") == "BASE_TABLE":
            named.append(node["table_name"].lower())
        defined.update(each["key"].lower() for each in node.get("cte_map", {}).get("map", ()))
        return node

    try:
        with duckdb.connect(":memory:", config=CONFIG) as database:
            tree = database.execute("SELECT json_serialize_sql(?::VARCHAR)", [query]).fetchall()[0][0]
        parsed = json.loads(tree, object_hook=note)
    except (duckdb.Error, RecursionError, ValueError):
        raise QueryFailed("The query could not be read.") from None
    if parsed["error"] and parsed["error_type"] == "parser":
        raise QueryFailed(f"Parser Error: {parsed['error_message'][:300]}")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise QueryFailed("Only a single SELECT is allowed.")
    return {name: name in defined for name in named}


def _fetch(cursor: Any) -> QueryResult:
    columns = [column[0] for column in cursor.description]
    rows = cursor.fetchmany(MOST_ROWS + 1)
    cells = [list(map(_text, row)) for row in rows[:MOST_ROWS]]
    for at in range(len(columns)):  # date_trunc gives a month as a timestamp
        if all(
            row[at] is None or (isinstance(row[at], datetime) and row[at].time() == time()) for row in rows
        ):
            for row in cells:
                row[at] = (row[at] or "")[:10] or None
    return QueryResult(
        columns=columns,
        rows=cells,
        numeric=[any(type(row[at]) in (int, float, Decimal) for row in rows) for at in range(len(columns))],
        cut=len(rows) > MOST_ROWS,
    )


def _text(value: object) -> str | None:
    if isinstance(value, float):
        value = Decimal(f"{value:.15g}")
    if isinstance(value, Decimal):
        return f"{value:f}"
    return None if value is None else str(value)[:LONGEST_CELL]


if __name__ == "__main__":
    try:
        json.dump(run(*json.load(sys.stdin))[0], sys.stdout)
    except QueryFailed as failure:
        json.dump(str(failure), sys.stdout)
