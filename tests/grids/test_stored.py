"""Stored grids, with a stand-in for the filling."""

import io
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from rag.errors import Conflict, Forbidden, InvalidInput, NotFound, ProviderError
from rag.grids import filling, job, service
from rag.grids.columns import checked_columns
from rag.grids.types import Cell
from rag.library.ingestion import queue
from rag.models.encoders.scheduling import Rank, _rank
from rag.reading.blocks import Block, Reading
from rag.services import Services
from rag.settings import Settings
from rag.teams.access import Share
from rag.types import LOCAL_USER as ME
from rag.types import Column
from storage.errors import StorageError
from tests.durability.test_forgetting import remembered_secrets
from tests.support.files import zipped
from tests.support.grids import Filler, values
from tests.support.teams import hash_cheaply, join
from tests.support.waiting import eventually, settled
from tests.support.wire import WireServer

FILES = {"a.txt": "Law: Ohio. Term: 2 years. Fee: 5.", "b.txt": "Law: Utah. Term: 9 days."}
COLUMNS = [Column(name="Law"), Column(name="Term")]
WHOLE = {"a.txt": ["Ohio", "2 years"], "b.txt": ["Utah", "9 days"]}


@pytest.fixture(scope="module")
def shared(tmp_path_factory, encoders):
    with WireServer() as wire:
        providers = wire.settings("groq") | wire.settings("openai") | {"llm_provider": "quotes"}
        with Services(Settings(data_dir=tmp_path_factory.mktemp("grids"), **providers), encoders) as opened:
            hash_cheaply(opened)
            yield opened, {name: join(opened, name)[0] for name in ("ada", "ben")}


@pytest.fixture
def filler(monkeypatch):
    monkeypatch.setattr(filling, "fill", filler := Filler())
    monkeypatch.setattr(service, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(job, "WAIT_SECONDS", 0.01)
    yield filler
    filler.go.set()


class Desk:
    """Ada's collection of two documents. `desk.stop(...)` is `grids.stop(ada, the grid's id, ...)`."""

    def __init__(self, services, collection, filler):
        self.services, self.grids, self.collection, self.filler = services, services.grids, collection, filler
        self.ids = {}
        for name, text in FILES.items():
            self.add(name, text)

    def add(self, name, text, wait=True):
        stream = io.BytesIO(text.encode() if isinstance(text, str) else text)
        self.ids[name] = self.services.library.add(ME, name, stream, self.collection).id
        return wait and settled(self.services, self.ids[name])

    def begin(self, hold=None, columns=COLUMNS, **options):
        self.filler.hold = hold
        self.id = self.grids.create(ME, columns, collection=self.collection, **options).id
        assert not hold or self.filler.held.wait(10)

    def make(self, **options):
        self.begin(**options)
        return self.end()

    def end(self):
        self.filler.go.set()
        grid = self.wait(10)
        self.filler.go.clear()
        self.asked, self.filler.asked = self.filler.asked, []
        return grid

    def __getattr__(self, method):
        return lambda *more, **options: getattr(self.grids, method)(ME, self.id, *more, **options)


@pytest.fixture
def desk(shared, filler, request):
    return Desk(shared[0], request.node.name, filler)


@pytest.fixture
def ben(shared):
    return shared[1]["ben"]


def share(desk, access):
    desk.services.sharing.set(ME, desk.collection, Share(user="ben", access=access))


def test_cells_fill_as_they_finish_and_a_stop_keeps_them(desk):
    desk.begin(hold=("a.txt", "Term"))
    begun = {"a.txt": ["Ohio", "pending"], "b.txt": ["pending", "pending"]}
    grid = desk.get()
    assert (grid.status, grid.activity, values(grid)) == ("running", "Document 1 of 2", begun)
    grid = desk.stop()
    assert (grid.status, grid.error, grid.pending, values(grid)) == ("stopped", None, 3, begun)
    assert desk.estimate_pending().cells == 3
    desk.resume()
    grid = desk.end()
    assert (grid.status, values(grid), desk.asked.count(("a.txt", "Law"))) == ("done", WHOLE, 1)
    assert desk.resume().status == "done"


def test_a_run_that_an_earlier_process_left_is_stopped(desk, monkeypatch):
    desk.begin(hold=("a.txt", "Term"))
    monkeypatch.setattr(desk.grids._runs, "_here", "a later process")
    grid = desk.get()
    assert (grid.status, grid.pending) == ("stopped", 3) and "closed before" in grid.error.message
    desk.resume()
    assert values(desk.end()) == WHOLE


KILLED = """
import sys, time
from rag.grids import filling
from rag.reading.blocks import Block, Reading
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER
from tests.support.grids import Filler

filling.fill = filler = Filler()
filler.hold = ("a.txt", "Term")
Services(Settings(data_dir=sys.argv[1], llm_provider="quotes")).grids.resume(LOCAL_USER, sys.argv[2])
print(filler.held.wait(60), flush=True)
time.sleep(60)
"""


@pytest.mark.slow
def test_after_a_kill_it_is_stopped_and_resumes_when_asked(settings, encoders, filler):
    with Services(settings, encoders) as services:
        grid = Desk(services, None, filler).make(start=False)
    command = [sys.executable, "-c", KILLED, settings.data_dir, grid.id]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as child:
        said = child.stdout.readline()
        child.kill()
    assert said.strip() == b"True"
    with Services(settings, encoders) as services:
        grid = services.grids.get(ME, grid.id)
        assert (grid.status, grid.pending, filler.asked) == ("stopped", 3, [])
        assert "closed before it finished" in grid.error.message
        services.grids.resume(ME, grid.id)
        assert values(services.grids.wait(ME, grid.id, 10)) == WHOLE and len(filler.asked) == 3


def test_a_failed_cell_fails_alone_and_is_retried_alone(desk, filler):
    filler.trouble = {(name, "Law"): Cell(state="failed", reason="It broke.") for name in FILES}
    grid = desk.make()
    assert values(grid) == {"a.txt": ["failed", "2 years"], "b.txt": ["failed", "9 days"]}
    assert (grid.status, grid.failed) == ("done", 2)
    desk.add_columns([Column(name="Fee")], start=False)
    desk.retry(["b.txt"], ["law"])
    assert desk.end().status == "stopped" and desk.asked == [("b.txt", "Law")]
    desk.retry()
    assert desk.end().failed == 0 and desk.asked == [("a.txt", "Law")]


@pytest.mark.parametrize("kind", ["rate_limited", "auth"])
def test_what_would_fail_every_cell_stops_it_and_loses_nothing(kind, desk, filler):
    filler.trouble = {("b.txt", "Term"): ProviderError("The daily limit is used up.", type=kind)}
    grid = desk.make()
    assert (grid.status, grid.error.type, grid.error.message) == (
        "stopped",
        kind,
        "The daily limit is used up.",
    )
    assert values(grid) == WHOLE | {"b.txt": ["Utah", "pending"]}
    desk.resume()
    assert (values(grid := desk.end()), grid.error, desk.asked) == (WHOLE, None, [("b.txt", "Term")])


def test_a_providers_error_fails_the_row_without_more_calls(desk, filler):
    filler.trouble = {("a.txt", "Law"): ProviderError("It broke off.", type="stream_cut")}
    assert values(desk.make()) == WHOLE | {"a.txt": ["failed", "failed"]}
    assert len(filler.models) == 2 and desk.cell("a.txt", "Term").reason == "It broke off."


def test_a_grid_whose_ending_cannot_be_stored_does_not_run_for_ever(desk, filler, monkeypatch):
    def full(*_):
        raise StorageError("The disk is full.")

    monkeypatch.setattr(desk.grids._store, "end_run", full)
    filler.trouble = {("a.txt", "Law"): StorageError("The disk is full.")}
    assert desk.make().status == "stopped"


def test_only_what_is_new_is_computed(desk):
    desk.make()
    desk.change_column("Law", Column(name="Governing law"))
    desk.reorder_columns(["Term", "Governing law"])
    desk.rename("Leases")
    grid = desk.end()
    assert (grid.name, values(grid)["a.txt"], desk.asked) == ("Leases", ["2 years", "Ohio"], [])
    desk.change_column("Term", Column(question="Fee"))
    assert values(desk.end()) == {"a.txt": ["5", "Ohio"], "b.txt": ["not_found", "Utah"]}
    assert desk.asked == [("a.txt", "Fee"), ("b.txt", "Fee")]
    desk.add("c.txt", "Law: Iowa.")
    assert desk.new_documents() == [desk.ids["c.txt"]]
    desk.remove_column("Term")
    desk.add_documents()
    desk.remove_documents(["a.txt"])
    assert (values(desk.end()), desk.asked) == ({"b.txt": ["Utah"], "c.txt": ["Iowa"]}, [("c.txt", "Law")])


def test_changes_in_mid_run(desk):
    desk.add("c.txt", "Law: Iowa.")
    desk.begin(hold=("b.txt", "Term"), documents=list(FILES))
    desk.change_column("Term", Column(question="Fee"))  # the answer that is on its way is to the old question
    desk.add_documents(["c.txt"])
    desk.add_columns([Column(name="Again", question="Law")])
    desk.add_columns([Column(name="Priced first")], start=False)
    grid = desk.end()
    assert values(grid) == {
        "a.txt": ["Ohio", "5", "Ohio", "pending"],
        "b.txt": ["Utah", "not_found", "Utah", "pending"],
        "c.txt": ["Iowa", "not_found", "Iowa", "pending"],
    }
    assert (grid.status, len(desk.asked), desk.estimate_pending().cells) == ("stopped", 4 + 7, 3)


def test_a_changed_document_is_stale_until_it_is_refreshed(desk):
    desk.make()
    for column in ("Law", "Term"):
        desk.review("a.txt", column)
    desk.add("a.txt", "Law: Texas. Term: 2 years.")
    assert (values(grid := desk.get()), [row.stale for row in grid.rows]) == (WHOLE, [True, False])
    desk.refresh()
    row = desk.end().rows[0]
    assert [(cell.value, cell.reviewed) for cell in row.cells] == [("Texas", False), ("2 years", True)]
    assert not row.stale and desk.asked == [("a.txt", "Law"), ("a.txt", "Term")]


def test_a_document_that_changes_while_it_is_asked_is_asked_again(desk):
    desk.begin(hold=("a.txt", "Law"))
    desk.add("a.txt", "Law: Texas. Term: 2 years.")
    assert values(grid := desk.end())["a.txt"] == ["Texas", "2 years"] and not grid.rows[0].stale


def test_a_new_reading_and_a_new_name_leave_it_usable(desk, monkeypatch):
    library = desk.services.library
    desk.add("c.txt", "Law: Guam.")
    [row] = desk.make(documents=["c.txt"]).rows
    [record] = library.scope(ME, desk.collection, ["c.txt"])
    monkeypatch.setattr(queue, "READER_VERSION", queue.READER_VERSION + 1)
    monkeypatch.setattr(queue.ReaderProcess, "read", lambda *_: Reading([Block("Preamble. Law: Guam.")]))
    library._catalog.contents.advance(record.content_id, "ready", "queued")
    library._queue.wake()
    settled(desk.services, record.id)
    assert library.passages(ME, record.id)[0].id != row.cells[0].sources[0].id
    library.rename(ME, record.id, "guam.txt")
    [row] = desk.get().rows
    [source] = row.cells[0].sources
    assert (row.document, source.document, row.stale) == ("guam.txt", "guam.txt", False)
    assert desk.services.viewer.place(ME, source).file == "same"


@pytest.mark.parametrize("how", ["document", "collection", "grid"])
def test_deleting_takes_the_quotes_even_in_mid_run(how, desk):
    services = desk.services

    def is_on_disk(text):
        return any(text in path.read_bytes() for path in services.folder.root.glob("catalog.*"))

    desk.add("0.txt", "Law: Zorblax. Term: Zorblax days.")
    desk.begin(hold=("0.txt", "Term"))
    desk.correct("0.txt", "Law", "Zorblaxia")
    desk.review("0.txt", "Law")
    assert is_on_disk(b"Zorblaxia")
    if how == "grid":
        desk.delete()
        assert not is_on_disk(b"Zorblaxia")
    if how == "collection":
        services.library.delete_collection(ME, desk.collection)
    else:
        services.library.remove(ME, desk.ids["0.txt"])
    desk.filler.go.set()
    eventually(lambda: not services.jobs.is_busy(job.GridJob))
    assert not is_on_disk(b"Zorblax")
    if how == "document":
        assert values(desk.get()) == WHOLE and remembered_secrets(services) == []
    else:
        with pytest.raises(NotFound, match="no such grid"):
            desk.get()


def test_documents_are_waited_for_and_those_without_text_say_so(desk, monkeypatch):
    desk.add("empty.txt", "")
    desk.add("post.zip", zipped({"c.txt": b"Law: Iowa."}))
    gate, read = threading.Event(), queue.ReaderProcess.read
    monkeypatch.setattr(queue.ReaderProcess, "read", lambda *given: gate.wait(10) and read(*given))
    desk.add("0.txt", "Law: Maine.", wait=False)
    desk.add("late.zip", zipped({"d.txt": b"Law: Idaho."}), wait=False)
    desk.begin(columns=COLUMNS[:1])
    eventually(lambda: desk.summary().activity == "Waiting for 2 documents to be read", 10)
    gate.set()
    found = {name: value for name, [value] in values(desk.end()).items()}
    assert found == {
        "0.txt": "Maine",
        "a.txt": "Ohio",
        "b.txt": "Utah",
        "empty.txt": "failed",
        "late.zip": "failed",
        "post.zip/c.txt": "Iowa",
    }
    assert desk.cell("empty.txt", "Law").reason == "It could not be read. The file is empty."
    assert "is an archive" in desk.cell("late.zip", "Law").reason and len(desk.new_documents()) == 1


def test_nothing_overwrites_a_correction(desk, filler):
    def law():
        cell = desk.cell("a.txt", "Law")
        return cell.value, cell.found, cell.corrected, cell.reviewed, cell.unsure

    desk.begin(hold=("a.txt", "Law"))
    desk.correct("a.txt", "Law", "Peru")  # while Footnote is at that very cell
    desk.review("a.txt", "Law")
    desk.end()
    assert law() == ("Peru", "Ohio", True, True, False)
    filler.trouble = {("a.txt", "Law"): ProviderError("It broke off.")}
    desk.rerun(["a.txt"], ["Law"])
    assert desk.end().failed == 0 and law() == ("Peru", None, True, True, False)
    desk.rerun()
    desk.end()
    assert law() == ("Peru", "Ohio", True, True, False)
    desk.add("a.txt", "Law: Texas. Term: 2 years.")
    desk.refresh()
    desk.end()
    assert law() == ("Peru", "Texas", True, False, True)
    desk.review("a.txt", "Law")
    assert law() == ("Peru", "Texas", True, True, False)
    desk.change_column("Law", Column(question="Term"))
    desk.end()
    assert law() == ("Peru", "2 years", True, False, True)
    with pytest.raises(Conflict, match="would lose 1 correction"):
        desk.change_column("Law", Column(type="date"))
    desk.review("a.txt", "Law")
    desk.undo_correction("a.txt", "Law")
    assert law() == ("2 years", None, False, False, False)


def test_a_correction_is_of_the_columns_type(desk):
    desk.make(columns=[Column(name="Signed", type="date")], start=False)
    with pytest.raises(Conflict, match="no result to review"):
        desk.review("a.txt", "Signed")
    with pytest.raises(InvalidInput):
        desk.correct("a.txt", "Signed", "soon")
    assert desk.correct("a.txt", "Signed", "31 March 2027").value == "2027-03-31"
    assert desk.review("a.txt", "Signed").reviewed
    cell = desk.correct("a.txt", "Signed", None)
    assert (cell.state, cell.value, cell.corrected, cell.reviewed) == ("not_found", None, True, False)
    for place in [("z.txt", "Signed"), ("a.txt", "Sealed")]:
        with pytest.raises(NotFound, match="The grid has no"):
            desk.correct(*place, None)


def test_it_follows_the_collections_sharing(desk, ben):
    grids, theirs = desk.grids, f"ada/{desk.collection}"
    desk.make()
    with pytest.raises(NotFound):
        grids.get(ben, desk.id)
    share(desk, "read")
    grid = grids.get(ben, desk.id)
    assert (values(grid), grid.collection, grid.may_change) == (WHOLE, theirs, False)
    for change in [
        grids.delete,
        grids.stop,
        grids.rerun,
        lambda *it: grids.correct(*it, "a.txt", "Law", None),
    ]:
        with pytest.raises(Forbidden, match="reading only"):
            change(ben, desk.id)

    own = grids.wait(ben, grids.create(ben, COLUMNS, collection=theirs).id, 10)
    assert (values(own), own.private, own.may_change) == (WHOLE, True, True)
    assert [each.id for each in grids.list(ben, theirs)] == [own.id, desk.id]
    assert [each.id for each in grids.list(ME, desk.collection)] == [desk.id]
    share(desk, "write")
    assert grids.correct(ben, desk.id, "a.txt", "Law", "Peru").corrected
    share(desk, "none")
    assert not {own.id, desk.id} & {each.id for each in grids.list(ben)}


def test_a_run_ends_with_its_users_right(desk, ben, filler):
    share(desk, "write")
    desk.make(start=False)
    filler.hold = ("a.txt", "Term")
    desk.grids.resume(ben, desk.id)
    assert filler.held.wait(10)
    share(desk, "read")
    grid = desk.end()
    assert (grid.status, grid.error.type, grid.pending, len(desk.asked)) == ("stopped", "forbidden", 3, 2)


def test_text_goes_only_to_a_provider_that_the_acting_user_chose(desk, ben, filler):
    share(desk, "write")
    desk.begin(hold=("b.txt", "Law"), provider="groq")
    with pytest.raises(Conflict, match="Someone else is filling this grid with groq"):
        desk.grids.add_columns(ben, desk.id, [Column(name="Fee")])
    assert len(desk.stop().columns) == 2
    desk.grids.resume(ben, desk.id)
    assert desk.end().provider == "quotes"
    desk.rerun(["a.txt"])
    desk.end()
    assert filler.models == [(None, "groq"), (None, "groq"), ("ben", "quotes"), (None, "groq")]


def test_another_provider_takes_over_what_is_left(desk, filler):
    desk.begin(hold=("b.txt", "Law"), provider="groq")
    with pytest.raises(InvalidInput, match="no provider named"):
        desk.rerun(provider="acme")
    with pytest.raises(Conflict, match="You are filling this grid with groq"):
        desk.rerun(["a.txt"], provider="openai")  # b.txt would go there too
    desk.resume(provider="openai")
    grid = desk.end()
    assert (values(grid), grid.provider, grid.model) == (WHOLE, "openai", "wire-model")
    assert [provider for _, provider in filler.models] == ["groq", "groq", "openai"]


def test_a_hosted_model_fills_several_rows_at_once(desk):
    desk.begin(hold=("a.txt", "Law"), provider="openai")
    eventually(lambda: values(desk.get()) == WHOLE | {"a.txt": ["pending", "pending"]}, 10)
    assert values(desk.end()) == WHOLE


def test_a_rerun_that_is_stopped_loses_nothing(desk, filler):
    desk.make()
    filler.hold = ("b.txt", "Law")
    desk.rerun()
    assert filler.held.wait(10)
    grid = desk.stop()
    assert (values(grid), grid.status, desk.estimate_pending().cells) == (WHOLE, "stopped", 2)
    assert [cell.waiting for row in grid.rows for cell in row.cells] == [False, False, True, True]
    assert desk.cell("b.txt", "Law").sources
    desk.resume()
    assert (values(grid := desk.end()), grid.status) == (WHOLE, "done")


def test_a_poll_gives_what_has_changed(desk):
    desk.begin(hold=("b.txt", "Term"))
    light = desk.get(light=True)
    cell = light.rows[0].cells[0]
    assert (cell.sources, cell.quote.text) == ([], "Law: Ohio")
    assert desk.cell("a.txt", "Law").sources[0].text == FILES["a.txt"]
    assert desk.changes(light.revision).cells == []
    desk.end()
    found = desk.changes(light.revision)
    assert [(each.document_id, each.cell.value) for each in found.cells] == [(desk.ids["b.txt"], "9 days")]
    assert (found.status, found.grid) == ("done", None)
    desk.services.library.remove(ME, desk.ids["a.txt"])
    for since in (found.revision, "", "9" * 5000):
        assert list(values(desk.changes(since).grid)) == ["b.txt"]


def test_cells_that_are_given_are_not_computed_again(desk):
    first = desk.make()
    desk.add("a.txt", "Law: Texas. Term: 2 years.")
    filled = {
        first.rows[0].document_id: first.rows[0].cells,
        desk.ids["b.txt"]: [first.rows[1].cells[0], Cell()],
    }
    grid = desk.make(filled=filled)
    assert (values(grid), desk.asked) == (WHOLE, [("b.txt", "Term")])
    assert [row.stale for row in grid.rows] == [True, False]


def test_it_is_filled_as_background_work(desk, monkeypatch):
    async def fill(*_):
        yield 0, Cell(state="filled", value=str(_rank.get() == Rank.BACKGROUND))

    monkeypatch.setattr(filling, "fill", fill)
    assert values(desk.make(columns=COLUMNS[:1]))["a.txt"] == ["True"]


def test_limits_on_rows(desk, monkeypatch):
    with pytest.raises(InvalidInput, match="at least one document"):
        desk.make(documents=[])
    monkeypatch.setattr(service, "MOST_ROWS", 1)
    desk.make(documents=["a.txt"])
    for too_many in (desk.add_documents, desk.make):
        with pytest.raises(InvalidInput, match="1 documents at most, and this has 2"):
            too_many()


@pytest.mark.parametrize(
    ("columns", "problem"),
    [
        ([], "at least one column"),
        ([{"name": "Law"}, {"question": " ?\n"}], "Column 2 needs a question"),
        ([{"name": "Law"}, {"name": "LAW ", "question": "Which?"}], "Two columns are called “LAW”"),
        ([{"name": "Kind", "type": "choice"}], "different choices"),
        ([{"name": "Kind", "type": "choice", "choices": ["a", "A", " "]}], "different choices"),
        ([{"name": "Kind", "choices": ["a", "b"]}], "must be `choice`"),
        ([{"name": "x" * 101}], "100 characters at most"),
        ([{"question": "x" * 1001}], "1,000 characters at most"),
        ([{"name": f"Item {n}"} for n in range(51)], "50 columns at most"),
    ],
)
def test_bad_columns_are_refused(columns, problem):
    with pytest.raises(InvalidInput, match=problem):
        checked_columns([Column(**each) for each in columns])


def test_a_name_and_a_question_stand_in_for_each_other():
    short, long = checked_columns([Column(name=" Law\n"), Column(question="Who pays " * 20)])
    assert (short.name, short.question) == ("Law", "Law")
    assert long.name.endswith("…") and len(long.name) <= 100 and len(long.question) == 179
