"""`rag eval list`, `show`, `compare`, `export`, `delete` and `prices`."""

from argparse import Namespace
from pathlib import Path

from rag.errors import InvalidInput, NotFound
from rag.evaluation.shapes import Comparison, Detail, Price, Result, Run
from rag.settings import Settings
from ui.cli import output
from ui.cli.client import Client
from ui.cli.evaluation import printing
from ui.cli.evaluation.running import route


def list_runs(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        listing = client.get("/rag/eval/runs")
    if args.json:
        output.result_json(listing)
    elif not listing["runs"]:
        output.remark("There are no runs yet. Start one with `rag eval run QUESTIONS.jsonl`.")
    else:
        header = ["Run", "Started", "Name", "Configuration", "Status", "Questions", "Correct"]
        printing.table([header, *(_row(Run.model_validate(run)) for run in listing["runs"])])
    return 0


def show(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        run, results = client.get(route(args.run)), client.get(f"{route(args.run)}/results")["results"]
        opened = None
        if args.question:
            position = next((each["position"] for each in results if each["id"] == args.question), None)
            if position is None:
                raise NotFound(f"This run has no question with the id “{args.question}”.")
            opened = client.get(f"{route(args.run)}/results/{position}")
    if args.json:
        output.result_json(opened or run | {"results": results})
    elif opened:
        printing.detail(Detail.model_validate(opened))
    else:
        shown = Run.model_validate(run)
        printing.comparison(Comparison(runs=[shown], contrasts=[]))
        if shown.error:
            output.result(shown.error)
        printing.provenance(shown)
        printing.misses([Result.model_validate(result) for result in results])
    return 0


def compare(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        ids = args.runs or [run["id"] for run in reversed(client.get("/rag/eval/runs")["runs"][:2])]
        if not ids:
            raise NotFound("There are no runs to compare.")
        compared = client.get("/rag/eval/comparison", run=ids)
    if args.json:
        output.result_json(compared)
    else:
        printing.comparison(Comparison.model_validate(compared))
    return 0


def export(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        data = client.download(
            "/rag/eval/export", run=args.runs, format=args.output.rpartition(".")[2].lower()
        )
    Path(args.output).expanduser().write_bytes(data)
    output.either(args.json, {"file": args.output}, f"Wrote {args.output}.")
    return 0


def delete(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        output.either(args.json, client.delete(route(args.run)), f"Deleted the run {args.run}.")
    return 0


def prices(settings: Settings, args: Namespace) -> int:
    added = [_price(*args.set)] if args.set else []
    gone = [args.remove, *((price.provider, price.model) for price in added)]
    with Client(settings) as client:
        listing = client.get("/rag/eval/prices")
        if args.remove and args.remove not in [
            (each["provider"], each["model"]) for each in listing["prices"]
        ]:
            raise NotFound("That model has no price.")
        if added or args.remove:
            kept = [each for each in listing["prices"] if (each["provider"], each["model"]) not in gone]
            listing = client.put(
                "/rag/eval/prices", {"prices": kept + [price.model_dump() for price in added]}
            )
    if args.json:
        output.result_json(listing)
    elif not listing["prices"]:
        output.remark("There are no prices yet. Add one with `rag eval prices --set P:MODEL INPUT OUTPUT`.")
    else:
        rows = (
            [f"{p['provider']}:{p['model']}", f"{p['input']:g}", f"{p['output']:g}"]
            for p in listing["prices"]
        )
        printing.table([["Model", "$ a million in", "$ a million out"], *rows])
    return 0


def _price(name: str, input: str, output: str) -> Price:
    provider, _, model = name.partition(":")
    try:
        return Price(provider=provider.lower(), model=model, input=float(input), output=float(output))
    except ValueError:
        raise InvalidInput("A price is a number of dollars, 0 or more, such as 0.15.") from None


def _row(run: Run) -> list[str]:
    return [
        run.id[: printing.SHORT_ID],
        f"{run.created_at.astimezone():%Y-%m-%d %H:%M}",
        run.name,
        run.label,
        run.status,
        f"{run.finished} of {run.questions}",
        run.figure("correct").text,
    ]
