"""How many questions about tables are answered without a language model, and how many of those rightly.

    python -m benchmarks.tables SET [--show even] [--provider ollama --limit N] [--texts SET...]

A set is a folder with `docs/` and `questions.jsonl`. With `--provider`, a model writes the query for the
first N of the other questions. `--texts` lists the questions of other sets that would be taken from search if
these sheets were in their collection.
"""

import argparse
import asyncio
import json
import re
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from benchmarks.retrieval import load
from rag.reading.formats import read_file
from rag.reading.tables.values import typed
from rag.services import Services
from rag.settings import Settings
from rag.tools.base import Progress
from rag.tools.tables import words
from rag.tools.tables.choosing import table_question
from rag.tools.tables.database import QueryResult
from rag.tools.tables.planning import compute, plan
from rag.tools.tables.sheets import Sheet, Sheets
from rag.tools.tables.text_to_sql import QueryWriter
from rag.types import LOCAL_USER

Item = dict[str, Any]


def questions(folder: Path) -> list[Item]:
    return [json.loads(line) for line in (folder / "questions.jsonl").read_text("utf-8").split("\n") if line]


def normal(text: str) -> str:
    cell = typed([text])
    value = cell.values[0] or ""
    return f"{float(value):.2f}" if cell.kind == "number" else words.key(value)


def is_right(result: QueryResult, answers: list[str]) -> bool:
    """The result's first column must be the labelled answer: no more and no less."""
    cells = list(dict.fromkeys(row[0] or "" for row in result["rows"]))
    found = sorted(map(normal, cells))
    return any(found in ([normal(each)], sorted(map(normal, re.split(", ", each)))) for each in answers)


def share(right: int, of: int) -> str:
    return f"{right} of {of} ({right / max(of, 1):.1%})"


def without_model(items: list[Item], sheets: dict[str, Sheet], show: str | None) -> list[Item]:
    """Gives the questions that were not taken."""
    left, marks = [], dict[str, list[bool]](even=[], odd=[])
    for index, item in enumerate(items):
        name, half = item["scope"][0], "odd" if index % 2 else "even"
        if made := plan([item["question"]], sheets[name], name):
            result = compute(made).result
            marks[half].append(is_right(result, item["answers"]))
            if half == show:
                print(marks[half][-1], item["question"], item["answers"], result["rows"][:3], made.heading)
        else:
            left.append(item)
    for half, some in (*marks.items(), ("all", marks["even"] + marks["odd"])):
        print(f"{half}: took {len(some)}, right {share(sum(some), len(some))}")
    return left


async def with_model(items: list[Item], sheets: dict[str, Sheet], provider: str, name: str | None) -> None:
    from rag.models.providers.registry import Providers

    with tempfile.TemporaryDirectory() as folder:
        nothing_kept: Any = SimpleNamespace(get=lambda *_: None, set=lambda *_: None)
        providers = Providers(Settings.from_env(data_dir=Path(folder)), nothing_kept)
        model = await providers.resolve(LOCAL_USER, provider, name)
        if model is None:
            raise SystemExit("Name a provider with a language model.")
        ran = right = 0
        for item in items:
            writing = QueryWriter(model, item["question"], [(item["scope"][0], sheets[item["scope"][0]])])
            await writing.run(Progress())
            mark = bool(writing.result and is_right(writing.result, item["answers"]))
            ran, right = ran + bool(writing.result), right + mark
            print(mark, item["question"], item["answers"], repr(writing.sql), writing.failure, flush=True)
    print(f"{model.model}: ran {share(ran, len(items))}, right {share(right, len(items))}")


def wrongly_taken(folder: Path, sheets: list[Path]) -> None:
    with tempfile.TemporaryDirectory() as data, Services(Settings.from_env(data_dir=Path(data))) as services:
        collection = load(services, folder.name, [*sheets, *sorted((folder / "docs").iterdir())])
        context, items = services.tools.context(LOCAL_USER, collection), questions(folder)
        taken = [item["question"] for item in items if table_question(context, item["question"], [])]
    print(f"{folder.name}: taken from search {share(len(taken), len(items))}", *taken, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--show", choices=["even", "odd"], help="print that half's results")
    parser.add_argument("--provider")
    parser.add_argument("--model")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--texts", type=Path, nargs="+", default=[])
    options = parser.parse_args()
    paths = sorted((options.set / "docs").iterdir())
    readings = {path.name: read_file(path, path.name, lambda _: None) for path in paths}
    sheets = {name: max(Sheets(each).all(), key=lambda sheet: sheet.rows) for name, each in readings.items()}
    left = without_model(questions(options.set), sheets, options.show)
    for folder in options.texts:
        wrongly_taken(folder, paths)
    if options.provider:
        asyncio.run(with_model(left[: options.limit], sheets, options.provider, options.model))


if __name__ == "__main__":
    main()
