"""The actions of `rag grid`."""

import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rag.errors import InvalidInput, NotFound
from rag.grids.column_files import column_from, is_type, read_column_file
from rag.grids.types import Cell, Grid
from rag.grids.values import SILENT_NO, is_silent_no
from rag.settings import Settings
from rag.text.wording import cite_pages, count
from ui.cli import output
from ui.cli.client import Client
from ui.cli.progress import Bar, watching_models

POLL_SECONDS = 0.25
REMARK_SECONDS = 15  # between lines of progress, where there is no terminal for bars
SHORT_ID = 8
WIDEST = 32  # characters of a value in the table
DOUBTED = {"unsupported": "not confirmed", "contradicted": "contradicted"}


def grid(settings: Settings, args: Namespace) -> int:
    if "column" in args:  # before the library is opened, which takes a while
        args.columns = [each.model_dump() for each in _columns(args)]
    if (file := getattr(args, "output", None)) and not Path(file).expanduser().parent.is_dir():
        raise InvalidInput(f"“{file}” cannot be written, since its folder does not exist.")
    with Client(settings) as client:
        return ACTIONS[args.action](client, args) or 0


def _columns(args: Namespace) -> list[Any]:
    columns = read_column_file(Path(args.file)) if args.file else []
    for words in args.column or []:
        is_named = len(words) > 1 and not is_type(words[1])
        name, question, *rest = words if is_named else ["", *words]
        try:
            columns.append(
                column_from(
                    {"name": name, "question": question, "type": "".join(rest[:1]), "choices": rest[1:]}
                )
            )
        except InvalidInput as error:
            raise InvalidInput(f"--column “{words[0]}”: {error.message} Put a question in quotes.") from None
    return columns


def make(client: Client, args: Namespace) -> int:
    if not (args.columns or args.set):
        raise InvalidInput(
            "Give the columns with --set, --columns or --column. `rag grid sets` lists the sets."
        )
    provider, model = client.provider_and_model(args.provider, args.model)
    plan = {"columns": args.columns, "column_set": args.set, "provider": provider, "model": model}
    plan |= {"collection": client.collection(args.collection), "documents": args.documents}
    if not _agreed(args, client.post("/rag/grids/estimate", json=plan)):
        return 0
    name = args.name or args.set or (Path(args.file).stem if args.file else None)
    return _follow(
        client, args, client.post("/rag/grids", json=plan | {"name": name}, repeatable=False)["id"]
    )


def fill(client: Client, args: Namespace) -> int:
    """Resumes it, after whatever the action makes pending, so that the estimate is of all that is sent."""
    grid_id = _id(client, args.grid)
    route, waiting = _route(grid_id), {"start": False}
    if args.action in ("retry", "refresh"):
        client.post(f"{route}/{args.action}", json=waiting)
    elif args.action == "add":
        if not (args.columns or args.set or args.documents or args.new):
            raise InvalidInput("Give columns to add, or --doc, or --new.")
        if args.documents or args.new:
            client.post(
                f"{route}/documents", json=waiting | {"documents": None if args.new else args.documents}
            )
        if args.columns or args.set:
            added = {"columns": args.columns, "column_set": args.set}
            client.post(f"{route}/columns", json=waiting | added, repeatable=False)
    # Without these options the grid keeps its model, whatever LLM_PROVIDER says now.
    provider, model = (
        client.provider_and_model(args.provider, args.model) if args.provider else (None, args.model)
    )
    if not _agreed(args, client.get(f"{route}/estimate", provider=provider, model=model)):
        return 0
    client.post(f"{route}/resume", json={"provider": provider, "model": model})
    return _follow(client, args, grid_id)


def _agreed(args: Namespace, estimate: dict[str, Any]) -> bool:
    if getattr(args, "estimate", False):
        output.either(args.json, estimate, estimate["summary"])
        return False
    output.remark(estimate["summary"])
    if args.yes or estimate["dollars"] == 0 or not (sys.stdin.isatty() and output.is_terminal(sys.stderr)):
        return True
    output.remark("Start? [y/N]")
    if not (is_agreed := sys.stdin.readline().strip().lower() in ("y", "yes")):
        output.remark("Nothing was sent." + " Its cells wait for `rag grid resume`." * ("grid" in args))
    return is_agreed


def _follow(client: Client, args: Namespace, grid_id: str) -> int:
    """Waits for the grid, prints it, and gives the exit code."""
    route, told = _route(grid_id), time.monotonic()
    try:
        with watching_models(client) as bars:
            while (now := client.get(f"{route}/summary"))["status"] == "running":
                done = now["total"] - now["pending"]
                label = " · ".join(
                    filter(None, [f"{done:,} of {count(now['total'], 'cell')}", now["activity"]])
                )
                bars.show("grid", {grid_id: Bar(label, done / max(now["total"], 1))})
                if not bars.visible and time.monotonic() - told > REMARK_SECONDS:
                    told = time.monotonic()
                    output.remark(label)
                time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        output.remark(f"To go on: rag grid resume {grid_id[:SHORT_ID]}")
        client.post(f"{route}/stop")
        raise
    ended = _print(client, args, grid_id)
    if args.output:
        _write(client, grid_id, args.output)
        output.remark(f"Wrote {args.output}.")
    return int(ended.status != "done" or ended.failed > 0)


def show(client: Client, args: Namespace) -> None:
    _print(client, args, _id(client, args.grid), args.quotes)


def _print(client: Client, args: Namespace, grid_id: str, with_quotes: bool = False) -> Grid:
    given = client.get(_route(grid_id), light=None if args.json else "true")
    shown, short = Grid.model_validate(given), grid_id[:SHORT_ID]
    if args.json:
        output.result_json(given)
    elif with_quotes:
        _print_quotes(shown)
    else:
        rows = [[row.document + " (stale)" * row.stale, *map(_brief, row.cells)] for row in shown.rows]
        output.table([["Document", *(_cut(each.name) for each in shown.columns)], *rows])
    cells = [cell for row in shown.rows for cell in row.cells]
    states = Counter("corrected" if cell.corrected else cell.state.replace("_", " ") for cell in cells)
    counts = [f"{number:,} {state}" for state, number in states.most_common()]
    if unsure := sum(map(_is_unsure, cells)):
        counts.append(f"{unsure:,} unsure, marked ?")
    output.remark(" · ".join([f"Grid {short} is {shown.status}", *counts]))
    if shown.error:
        output.remark(f"rag: {shown.error.message}")
    if shown.status == "stopped":
        output.remark(f"To go on: rag grid resume {short}")
    if failed := [cell for cell in cells if cell.state == "failed" and not cell.corrected]:
        output.remark(f"The first failure: {failed[0].reason} To try again: rag grid retry {short}")
    if any(row.stale for row in shown.rows):
        output.remark(f"Documents have changed. To read them again: rag grid refresh {short}")
    return shown


def _print_quotes(shown: Grid) -> None:
    for row in shown.rows:
        output.result(output.one_line(row.document) + " (stale)" * row.stale)
        for column, cell in zip(shown.columns, row.cells, strict=True):
            marks = [DOUBTED.get(cell.verdict), "corrected" * cell.corrected, "reviewed" * cell.reviewed]
            said = ", ".join(filter(None, marks))
            lines = [f"{column.name}: {_brief(cell, str)}" + f" ({said})" * bool(said)]
            if cell.quote:
                where = cite_pages(row.document, cell.page) if cell.page else cell.time
                lines.append(f"“{cell.quote.text}”" + f" ({where})" * bool(where))
            for at, line in enumerate(filter(None, [*lines, cell.coverage, cell.reason])):
                output.result(("    " if at else "  ") + output.one_line(line))


def _cut(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= WIDEST else f"{line[: WIDEST - 1]}…"


def _brief(cell: Cell, cut: Callable[[str], str] = _cut) -> str:
    value = SILENT_NO if is_silent_no(cell) else cell.value
    return (cut(value) if value else f"({cell.state.replace('_', ' ')})") + " ?" * _is_unsure(cell)


def _is_unsure(cell: Cell) -> bool:
    return cell.unsure and not cell.reviewed


def list_grids(client: Client, args: Namespace) -> None:
    listing = client.get("/rag/grids", collection=args.collection)
    rows = [
        [
            x["id"][:SHORT_ID],
            x["name"],
            x["collection"],
            x["status"],
            f"{x['total'] - x['pending']} of {x['total']}",
        ]
        for x in listing["grids"]
    ]
    if args.json:
        output.result_json(listing)
    elif rows:
        output.table([["Grid", "Name", "Collection", "Status", "Cells"], *rows])
    else:
        output.remark("There are no grids yet. Make one with `rag grid make --set contracts`.")


def stop(client: Client, args: Namespace) -> None:
    stopped = client.post(f"{_route(_id(client, args.grid))}/stop")
    output.either(args.json, stopped, f"“{stopped['name']}” is {stopped['status']}.")


def export(client: Client, args: Namespace) -> None:
    grid_id = _id(client, args.grid)
    if pending := client.get(f"{_route(grid_id)}/summary")["pending"]:
        output.remark(f"warning: It has {count(pending, 'cell')} still to be filled.")
    _write(client, grid_id, args.output)
    output.either(args.json, {"file": args.output}, f"Wrote {args.output}.")


def _write(client: Client, grid_id: str, file: str) -> None:
    data = client.download(f"{_route(grid_id)}/export", format=file.rpartition(".")[2].lower())
    Path(file).expanduser().write_bytes(data)


def delete(client: Client, args: Namespace) -> None:
    grid_id = _id(client, args.grid)
    output.either(args.json, client.delete(_route(grid_id)), f"Deleted the grid {grid_id[:SHORT_ID]}.")


def sets(client: Client, args: Namespace) -> None:
    if args.name:
        found = client.get(_set_route(args.name))
        rows = [[x["name"], " | ".join(x["choices"]) or x["type"], x["question"]] for x in found["columns"]]
        rows.insert(0, ["Column", "Type", "Question"])
    else:
        found = client.get("/rag/column-sets")
        rows = [["Set", "Whose", "Columns"]] + [
            [
                x["name"],
                "shipped" if x["shipped"] else "yours",
                ", ".join(each["name"] for each in x["columns"]),
            ]
            for x in found["column_sets"]
        ]
    if args.json:
        output.result_json(found)
    else:
        output.table(rows)


def save_set(client: Client, args: Namespace) -> None:
    columns = client.get(_set_route(args.set))["columns"] if args.set else []
    if args.grid:
        columns += client.get(_route(_id(client, args.grid)), light="true")["columns"]
    saved = client.put(_set_route(args.name), {"columns": columns + args.columns})
    output.either(
        args.json, saved, f"Saved “{saved['name']}”, with {count(len(saved['columns']), 'column')}."
    )


def delete_set(client: Client, args: Namespace) -> None:
    output.either(args.json, client.delete(_set_route(args.name)), f"Deleted the column set “{args.name}”.")


def _id(client: Client, given: str) -> str:
    """Of the grid with this name, or else the one whose id begins so."""
    grids = client.get("/rag/grids")["grids"]
    named = [each["id"] for each in grids if each["name"].casefold() == given.casefold()]
    found = named or [each["id"] for each in grids if len(given) >= 4 and each["id"].startswith(given)]
    if not found:
        raise NotFound(f"There is no grid “{given}”. `rag grid list` lists them.")
    if len(found) > 1:
        ids = ", ".join(each[:SHORT_ID] for each in found)
        raise InvalidInput(f"“{given}” fits {len(found)} grids. Give one's id: {ids}.")
    return str(found[0])


def _route(grid_id: str) -> str:
    return f"/rag/grids/{grid_id}"


def _set_route(name: str) -> str:
    return f"/rag/column-sets/{quote(name, safe='').replace('.', '%2E')}"  # or ".." would leave the route


ACTIONS: dict[str, Callable[[Client, Namespace], int | None]] = {
    **{each.__name__.replace("_", "-"): each for each in (make, show, stop, export, delete)},
    **{each.__name__.replace("_", "-"): each for each in (sets, save_set, delete_set)},
    **dict.fromkeys(("resume", "retry", "refresh", "add"), fill),
    "list": list_grids,
}
