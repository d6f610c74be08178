"""Measures a review grid's cells with no language model, as `score.py grid` does.

python -m benchmarks.grids DATA_FOLDER EVALUATION_FOLDER [SET ...] [--half developed|held-out] [--misses]

The sets are `cuad-grid`; `other-columns`, which asks other-columns.json of the same contracts and is
model-labelled; and `contractnli`, whose statements are asked as yes/no columns. Every second document by
name is held out.
"""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from benchmarks.retrieval import load
from rag.evaluation.metrics import is_found
from rag.evaluation.types import EvidenceLabel
from rag.grids.local import LocalReading
from rag.grids.types import Cell
from rag.services import Services
from rag.settings import Settings
from rag.text.words import tokens
from rag.tools.search import find
from rag.types import LOCAL_USER, Column

SETS = {"cuad-grid": "cuad", "other-columns": "cuad", "contractnli": "contractnli"}  # and their documents
NAME_LENGTH = 8  # by which other-columns.json knows a contract


class Label(NamedTuple):
    file: str
    column: Column
    is_present: bool
    value: str | None = None
    evidence: tuple[dict[str, Any], ...] = ()

    def is_met_by(self, cell: Cell) -> bool:
        return (cell.state == "filled" and cell.value != "no") == self.is_present

    def is_given_by(self, cell: Cell) -> bool:
        wanted, given = (" ".join(tokens(x or "")) for x in ((self.value or "").split(",")[0], cell.value))
        return f" {wanted} " in f" {given} "

    def is_cited_by(self, cell: Cell) -> bool:
        return any(is_found(EvidenceLabel(**each), cell.sources[:2]) for each in self.evidence)


def labels(folder: Path, name: str, files: list[str]) -> Iterator[Label]:
    if name == "cuad-grid":
        columns = json.loads((folder / name / "grid.json").read_text("utf-8"))["columns"]
        named = {each["name"]: Column(**each) for each in columns}
        for x in _lines(folder / name / "cells.jsonl"):
            yield Label(x["file"], named[x["column"]], x["present"], x["value"], tuple(x["evidence"]))
        return
    questions = _lines(folder / SETS[name] / "questions.jsonl")
    if name == "contractnli":
        for x in questions:
            column = Column(name="", question=x["question"].removeprefix("Is this true? "), type="yes_no")
            yield Label(x["scope"][0], column, x["answers"] == ["Yes"], None, tuple(x["evidence"]))
        return
    plan = json.loads(Path(__file__).with_name("other-columns.json").read_text("utf-8"))
    evidence = {(x["scope"][0], x["meta"]["type"]): tuple(x["evidence"]) for x in questions}
    for file in files:
        for column, value in zip(plan["columns"], plan["cells"][file[:NAME_LENGTH]], strict=True):
            cited, is_typed = evidence.get((file, column["name"]), ()), column["type"] != "yes_no"
            yield Label(file, Column(**column), value not in (None, "no"), value if is_typed else None, cited)


def measure(services: Services, folder: Path, name: str, half: str | None, show_misses: bool) -> str:
    paths = sorted((folder / SETS[name] / "docs").iterdir())
    collection, files = load(services, SETS[name], paths), [path.name for path in paths]
    kept = {"developed": files[::2], "held-out": files[1::2]}.get(half or "", files)
    asked = sorted((x for x in labels(folder, name, files) if x.file in kept), key=lambda x: x.file)
    results, cell_seconds, search_seconds = [], 0.0, []
    for file, own in groupby(asked, key=lambda x: x.file):
        context = replace(services.tools.context(LOCAL_USER, collection, [file]), focus=())
        reading = LocalReading(context, context.scope[0])
        for label in own:
            start = time.perf_counter()
            results.append((label, reading.cell(label.column)))
            cell_seconds += time.perf_counter() - start
        start = time.perf_counter()
        find(context, f"{label.column.question} Please quote it.")
        search_seconds.append(time.perf_counter() - start)

    def is_right(label: Label, cell: Cell) -> bool:
        return label.is_met_by(cell) and (not label.value or label.is_given_by(cell))

    for label, cell in results if show_misses else ():
        if not is_right(label, cell):
            quote, wanted = cell.quote.text[:200] if cell.quote else "", label.value or label.is_present
            print(f"  {label.file[:NAME_LENGTH]} {label.column.question} {wanted} -> {cell.value}", end="")
            print(f" | {cell.reason} | {quote}")
    found = _mean([x.is_met_by(cell) for x, cell in results if x.is_present])
    absent = _mean([x.is_met_by(cell) for x, cell in results if not x.is_present])
    cited = [x.is_cited_by(cell) for x, cell in results if x.is_present and x.is_met_by(cell) and x.evidence]
    return (
        f"{name}: {len(results)} cells, balanced accuracy {(found + absent) / 2:.3f} "
        f"(present {found:.2f}, absent {absent:.2f}), "
        f"value right {_mean([is_right(x, cell) for x, cell in results if x.value]):.2f}, "
        f"cites the clause {_mean(cited):.2f}; unsure {_mean([cell.unsure for _, cell in results]):.2f}, "
        f"the others right {_mean([is_right(x, cell) for x, cell in results if not cell.unsure]):.2f}; "
        f"{1000 * cell_seconds / len(results):.0f} ms a cell, {1000 * median(search_seconds):.0f} ms a search"
    )


def _mean(values: list[bool]) -> float:
    return fmean(values) if values else float("nan")


def _lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("evaluation", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--half", choices=["developed", "held-out"])
    parser.add_argument("--misses", action="store_true")
    given = parser.parse_args()
    with Services(Settings.from_env(data_dir=given.data)) as services:
        services.checker.wait_until_ready()
        for name in given.sets:
            print(measure(services, given.evaluation, name, given.half, given.misses), flush=True)


if __name__ == "__main__":
    main()
