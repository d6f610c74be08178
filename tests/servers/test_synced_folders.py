"""Two processes on one PostgreSQL library. `Services` objects stand for them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from rag.types import LOCAL_USER
from tests.sync.conftest import settle, synced  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore:.*[Ll]ocal (mode|Qdrant)")


def test_two_processes_make_each_change_once(start, url, synced, tmp_path):  # noqa: F811
    both = [start(database_url=url) for _ in range(2)]
    folder = synced(both[0], tmp_path / "papers")

    def together():
        with ThreadPoolExecutor() as pool:
            reports = list(pool.map(lambda each: each.folders.sync(LOCAL_USER, folder.id), both))
        assert [(each.unsettled, each.folder.skipped) for each in reports] == [([], [])] * 2
        return sorted(change.kind for report in reports for change in report.changes)

    folder.write({f"in/{number}.txt": f"Ferry {number} sails." for number in range(6)})
    assert together() == ["added"] * 6
    folder.move("in", "out")
    assert together() == ["renamed"] * 6
