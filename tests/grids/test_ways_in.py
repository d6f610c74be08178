"""The routes, the command and the Python API, on one library. How a cell is filled is not their concern."""

import asyncio
import io
import json
import os
import subprocess
import sys
from datetime import date
from unittest.mock import Mock, patch

import pytest
from fastapi.testclient import TestClient
from openpyxl import load_workbook

from rag import Column, Footnote, FootnoteError, footnote
from rag.grids import filling
from rag.grids.columns import checked_columns
from rag.grids.types import Cell, CellQuote, Estimate
from rag.services import Services
from rag.settings import Settings
from rag.types import LOCAL_USER, Passage, User
from tests.support.server import ROOT, clean_environment
from tests.support.waiting import settled
from ui.api.app import create_api
from ui.cli import grids
from ui.cli.main import main
from ui.server import background_api

RENTS = {"leases/a.txt": "$900", "b.txt": "EUR 1,200"}
RENT = {"name": "Rent / month", "question": "What is the rent?", "type": "money"}
TROUBLE = set()


async def fill(context, record, columns):
    [passage] = context.kit.search.passages_of(record)
    source = Passage(**dict(context.kit.library.passages(context.user, record.id)[0]))
    for index, _ in enumerate(columns):
        while "slow" in TROUBLE:
            await asyncio.sleep(0.01)
        quote = CellQuote(text=passage.text, start=0, end=len(passage.text))
        found = Cell(state="filled", value=RENTS[record.name], sources=[source], quote=quote, unsure=True)
        yield index, Cell(state="failed", reason="It broke.") if record.name in TROUBLE else found


@pytest.fixture(scope="module")
def library(tmp_path_factory, encoders):
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), llm_provider="quotes")
    with (
        Services(settings, encoders) as services,
        background_api(services),
        patch.object(filling, "fill", fill),
    ):
        for name, rent in RENTS.items():
            text = io.BytesIO(f"The rent is {rent}.".encode())
            settled(services, services.library.add(LOCAL_USER, name, text).id)
        yield services


@pytest.fixture
def rag(library, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(grids, "POLL_SECONDS", 0.01)
    with patch.dict(os.environ, clean_environment(library.settings.data_dir), clear=True):
        yield lambda *arguments: (main(["grid", *arguments]), *capsys.readouterr())
    TROUBLE.clear()


def values(grid):
    return {row["document"]: [cell["value"] for cell in row["cells"]] for row in grid["rows"]}


def test_a_grids_life_over_http(library):
    client = TestClient(create_api(library), "http://localhost")
    assert client.post("/rag/grids/estimate", json={"column_set": "invoices"}).json()["cells"] == 14
    made = client.post("/rag/grids", json={"name": "Büro", "columns": [RENT], "documents": ["leases/a.txt"]})
    assert (made.status_code, made.json()["name"]) == (202, "Büro")
    route = f"/rag/grids/{made.json()['id']}"

    def call(method, path, **body):
        library.grids.wait(LOCAL_USER, made.json()["id"])
        return client.request(method, route + path, json=body or None).json()

    assert call("GET", "")["rows"][0]["cells"][0]["sources"][0]["text"] == "The rent is $900."
    assert len(call("GET", "/new-documents")["documents"]) == 1
    assert call("POST", "/documents", start=False)["pending"] == call("GET", "/estimate")["cells"] == 1
    call("POST", "/resume")
    cell = {"document": "leases/a.txt", "column": RENT["name"]}
    assert "not a sum" in call("PUT", "/correction", **cell, value="a lot")["error"]["message"]
    assert call("PUT", "/correction", **cell, value="£1k")["found"] == "$900"
    assert call("PUT", "/review", **cell)["reviewed"]
    call("POST", "/rerun")
    assert values(call("GET", "")) == {"leases/a.txt": ["GBP 1,000"], "b.txt": ["EUR 1,200"]}
    [column] = call("PATCH", "/columns/Rent / month", name="Rent")["columns"]
    assert (column["name"], column["type"], column["question"]) == ("Rent", "money", RENT["question"])
    assert values(call("DELETE", "/documents/leases/a.txt")) == {"b.txt": ["EUR 1,200"]}
    file = client.get(f"{route}/export")
    assert file.headers["content-disposition"].endswith("B%C3%BCro.xlsx")
    assert load_workbook(io.BytesIO(file.content))["Review"]["B2"].value == 1200
    call("DELETE", "")
    assert client.get(route).status_code == 404


def test_the_command_estimates_makes_retries_and_exports(rag, library, tmp_path):
    before, column = library.grids.list(LOCAL_USER), ("--column", "Rent", "What is the rent?", "money")
    code, out, _ = rag("make", "--set", "annual-reports", *column, "--estimate", "--json")
    assert (code, json.loads(out)["cells"], library.grids.list(LOCAL_USER)) == (0, 18, before)
    TROUBLE.add("b.txt")
    code, out, err = rag("make", *column, "--name", "Rents")
    assert (code, err.startswith("2 cells"), "It broke. To try again" in err) == (1, True, True)
    assert sorted(map(str.split, out.splitlines()[1:])) == [
        ["b.txt", "(failed)"],
        ["leases/a.txt", "$900", "?"],
    ]
    TROUBLE.clear()
    code, _, err = rag("retry", "rents", "-o", "out.csv")
    assert (code, err.startswith("1 cell:")) == (0, True)
    assert 'b.txt,1200,EUR,"The rent is EUR 1,200."' in (tmp_path / "out.csv").read_text("utf-8")
    (tmp_path / "more.txt").write_text("How much?\n")
    assert (
        values(json.loads(rag("add", "Rents", "--columns", "more.txt", "--json")[1]))["b.txt"]
        == ["EUR 1,200"] * 2
    )
    assert "  Rent: $900 ?\n    “The rent is $900.”" in rag("show", "Rents", "--quotes")[1]
    assert "done    4 of 4" in rag("list")[1]
    assert rag("save-set", "../Mine", "--grid", "Rents")[1] == "Saved “../Mine”, with 2 columns.\n"
    assert (rag("delete", "Rents")[0], library.grids.list(LOCAL_USER)) == (0, before)
    assert "What is the rent?" in rag("sets", "../mine")[1]
    assert (rag("delete-set", "../Mine")[0], "Mine" in rag("sets")[1]) == (0, False)


def test_ctrl_c_stops_the_grid_and_it_can_be_resumed(rag, library):
    TROUBLE.add("slow")
    with patch.object(grids, "Bar", side_effect=KeyboardInterrupt):
        code, _, err = rag("make", "--column", "What is the rent?", "money")
    grid = library.grids.list(LOCAL_USER)[0]
    assert (code, grid.status, f"rag grid resume {grid.id[:8]}" in err) == (130, "stopped", True)
    TROUBLE.clear()
    assert (rag("resume", grid.id[:8])[0], library.grids.summary(LOCAL_USER, grid.id).status) == (0, "done")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("make", "Give the columns"),
        ("make --set leases", "There are: Contracts"),
        ("make --column Who pays rent", "Put a question in quotes"),
        ("make --columns none.csv", "cannot be opened"),
        ("make --set papers -o none/a.csv", "folder does not exist"),
        ("show none", "There is no grid"),
        ("delete-set papers", "comes with Footnote"),
    ],
)
def test_the_command_names_a_fault(rag, arguments, cause):
    code, _, err = rag(*arguments.split())
    assert (code, cause in err) == (1, True), err


@pytest.mark.parametrize(("typed", "made"), [("\n", 0), ("y\n", 1)])
def test_in_a_terminal_it_asks_before_it_spends_money(rag, library, monkeypatch, typed, made):
    before = len(library.grids.list(LOCAL_USER))
    priced = Estimate(cells=2, calls=2, tokens=9, seconds=1, dollars=0.5, summary="It costs about $0.50.")
    monkeypatch.setattr(library.grids, "estimate", lambda *_, **__: priced)
    monkeypatch.setattr(sys, "stdin", Mock(readline=lambda: typed))
    monkeypatch.setattr(grids.output, "is_terminal", Mock(side_effect=[True, False]))
    assert rag("make", "--column", "What is the rent?")[2].startswith("It costs about $0.50.\nStart?")
    assert len(library.grids.list(LOCAL_USER)) == before + made


def test_the_command_starts_light():
    probe = "import sys, ui.cli.grids; print({'numpy', 'sqlalchemy', 'llama_index'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], cwd=ROOT, text=True) == "set()\n"


def test_column_sets_are_each_users_own(library):
    sets, columns = library.column_sets, [Column(**RENT)]
    for each in sets.list(LOCAL_USER):
        assert checked_columns(each.columns) == each.columns and 6 <= len(each.columns) <= 9
    sets.save(LOCAL_USER, "Leases ", columns)
    for name, cause in (("LEASES", "You have a column set"), ("contracts", "comes with Footnote")):
        with pytest.raises(FootnoteError, match=cause):
            sets.save(LOCAL_USER, name, columns)
    sets.save(LOCAL_USER, "LEASES", sets.get(LOCAL_USER, "papers").columns, replace=True)
    assert [(x.name, len(x.columns)) for x in sets.list(LOCAL_USER) if not x.shipped] == [("Leases", 7)]
    assert all(each.shipped for each in sets.list(User("another")))
    sets.delete(LOCAL_USER, "leases")


def test_the_python_api(library, tmp_path):
    with patch.object(footnote, "Services", return_value=library):
        api = Footnote(library.settings).grids
    assert api.estimate("Papers", documents=["b.txt"]).cells == 7
    grid = api.create([Column(**RENT), {"name": "Due", "question": "When?", "type": "date"}, "Who?"])
    assert (grid.status, [each.name for each in grid.columns]) == ("done", [RENT["name"], "Due", "Who?"])
    assert api.correct(grid, "b.txt", "Due", date(2027, 3, 31)).value == "2027-03-31"
    api.export(grid.id, tmp_path / "a.csv")
    assert ",2027-03-31," in (tmp_path / "a.csv").read_text("utf-8")
    with pytest.raises(FootnoteError, match=r"must end in \.xlsx"):
        api.export(grid, tmp_path / "a.pdf")
