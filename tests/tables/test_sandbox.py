import pytest

from rag.tools.tables.database import MOST_ROWS, QueryFailed, run
from rag.tools.tables.sandbox import run_confined

TABLES = {"t": [("a", "BIGINT", ["1", "2", None])]}


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t",
        "SELECT 1; DROP TABLE t",
        "COPY t TO '{folder}/out.csv'",
        "ATTACH '{folder}/other.db'",
        "LOAD '{folder}/mine.duckdb_extension'",
        "SET enable_external_access = true",
    ],
)
def test_only_one_select_runs(tmp_path, query):
    with pytest.raises(QueryFailed, match="single SELECT"):
        run(TABLES, [query.format(folder=tmp_path)])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("source", ["read_text('{0}')", "read_csv('{0}')", "glob('{0}')"])
def test_files_cannot_be_read(tmp_path, source):
    path = tmp_path / "private.csv"
    path.write_text("a\n1\n")
    with pytest.raises(QueryFailed, match="disabled"):
        run(TABLES, [f"SELECT * FROM t, {source.format(path)}"])


def test_nothing_is_fetched_or_spilled():
    names = ["enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions"]
    query = "SELECT " + ", ".join(f"current_setting('{name}')" for name in [*names, "temp_directory"])
    assert run(TABLES, [query])[0]["rows"] == [["False", "False", "False", ""]]


def test_a_long_result_is_cut():
    [result] = run(TABLES, ["SELECT * FROM range(5000)"])
    assert (len(result["rows"]), result["cut"]) == (MOST_ROWS, True)


@pytest.mark.parametrize(
    ("limit", "cause"), [({"seconds": 0.5}, "longer than"), ({"megabytes": 20}, "memory")]
)
async def test_limits(limit, cause):
    with pytest.raises(QueryFailed, match=cause):
        await run_confined(TABLES, "SELECT sum(hash(i)) FROM range(10000000000) r(i)", **limit)
