from datetime import timedelta

from rag.grids import filling, job, runs
from rag.types import LOCAL_USER as ME
from rag.types import Column
from tests.support.grids import Filler, values
from tests.support.waiting import eventually


def test_processes_on_one_library_share_a_grid(start, url, put, monkeypatch):
    monkeypatch.setattr(filling, "fill", filler := Filler())
    monkeypatch.setattr(job, "BEAT_SECONDS", 0)
    filler.hold = ("ferry.txt", "Term")
    first = start(database_url=url)
    ferry = put(first, "Law: Ohio. Term: 2 years. Fee: 5.")
    id = first.grids.create(ME, [Column(name="Law"), Column(name="Term")]).id
    assert filler.held.wait(30)

    second = start(database_url=url).grids  # its start interrupts nothing
    assert second.add_columns(ME, id, [Column(name="Fee")]).status == "running" and len(filler.models) == 1

    def seen_at():
        with second._store.view(ME.id, id) as grid:
            return grid.record.seen_at

    before = seen_at()
    eventually(lambda: seen_at() > before, 10)

    with monkeypatch.context() as killed:
        killed.setattr(runs, "SILENCE", timedelta(0))
        assert second.summary(ME, id).status == "stopped"
        second.resume(ME, id)
        assert values(second.wait(ME, id, 10)) == {"ferry.txt": ["Ohio", "2 years", "5"]}
    filler.go.set()
    eventually(lambda: not first.jobs.is_busy(job.GridJob))
    assert second.correct(ME, id, ferry, "Law", "Peru").sources
    assert (values(grid := first.grids.get(ME, id))["ferry.txt"][0], grid.status) == ("Peru", "done")
    first.library.remove(ME, ferry)
    assert second.changes(ME, id, grid.revision).grid.rows == []
