"""The actions of `rag eval`."""

import getpass
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rag.errors import FootnoteError, InvalidInput, NotFound
from rag.evaluation.types import Case, CaseResult, Comparison, Detail, Price, Run, Saved
from rag.jobs import UNFINISHED
from rag.library.files import find_files
from rag.settings import Settings
from rag.text.wording import count
from rag.vendors import QUOTES
from ui.cli import evaluation_output as printing
from ui.cli import output
from ui.cli.client import Client
from ui.cli.progress import Bar, watching_models

POLL_SECONDS = 0.25
REMARK_SECONDS = 15  # between lines of progress, where there is no terminal for bars
TRIED = ("mode", "passages", "chunk_strategy", "chunk_size", "chunk_overlap", "embedding_model")


def evaluate(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        return ACTIONS[args.action](client, args) or 0


def run(client: Client, args: Namespace) -> int:
    name = args.name or (Path(args.questions).stem if args.questions else "Marked answers")
    planned = _plan(client, args, name)
    return _follow(client, client.post("/rag/eval/runs", json=planned, repeatable=False)["runs"], args)


def resume(client: Client, args: Namespace) -> int:
    return _follow(client, [client.post(f"{_route(args.run)}/resume")], args)


def repeat(client: Client, args: Namespace) -> int:
    return _follow(client, [client.post(f"{_route(args.run)}/repeat", repeatable=False)], args)


def make(client: Client, args: Namespace) -> None:
    if args.output and (Path(args.output).exists() or not Path(args.output).parent.is_dir()):
        raise InvalidInput(f"{args.output} exists already, or its folder does not. Name a new file.")
    collection = client.collection(args.collection)
    _write_questions(args, _marked(client, collection) if args.marked else _drafted(client, args, collection))


def _drafted(client: Client, args: Namespace, collection: str | None) -> list[Any]:
    provider, model = client.provider_and_model(*(args.provider or ()))
    output.remark(f"Drafting {count(args.count, 'question')}, with a call to the model for each.")
    wanted = {"collection": collection, "count": args.count, "provider": provider, "model": model}
    path = f"/rag/eval/drafts/{client.post('/rag/eval/drafts', json=wanted)['id']}"
    try:
        _wait_for(client, [path])
    except KeyboardInterrupt:
        if made := client.post(f"{path}/stop")["questions"]:
            _write_questions(args, made)
        raise
    draft = client.get(path)
    if error := draft["error"]:
        if not draft["questions"]:
            raise FootnoteError(error["message"], type=error["type"])
        output.remark(f"warning: {error['message']}")
    return list(draft["questions"])


def _write_questions(args: Namespace, made: list[Any]) -> None:
    lines = "\n".join(Case.model_validate(case).model_dump_json(exclude_defaults=True) for case in made)
    if args.output:
        Path(args.output).write_text(lines + "\n", "utf-8")
    if args.json or not args.output:
        output.either(args.json, {"questions": made}, lines)
    advice = "" if args.marked else " They are model-labelled: read them before you rely on them."
    output.remark(f"Made {count(len(made), 'question')}.{advice}")


def _route(run_id: str) -> str:
    return f"/rag/eval/runs/{quote(run_id, safe='')}"


def _plan(client: Client, args: Namespace, name: str) -> dict[str, Any]:
    collection = None if args.docs else client.collection(args.collection)
    if args.marked:
        questions = _marked(client, collection)
    else:
        file = Path(args.questions).name, Path(args.questions).expanduser().read_bytes()
        questions = client.post("/rag/eval/questions/read", files={"file": file})["questions"]
    size = min(args.limit or len(questions), len(questions))
    combinations = product(_models(client, args), *(getattr(args, each) or [None] for each in TRIED))
    judge = client.provider_and_model(*args.judge) if args.judge else None
    return {
        "name": name,
        "questions": [questions[place * len(questions) // size] for place in range(size)],
        "collection": collection,
        "configurations": [
            dict(zip(("provider", "model", *TRIED), (*model, *rest), strict=True))
            for model, *rest in combinations
        ],
        "judge": {"provider": judge[0], "model": judge[1]} if judge else None,
        "per_minute": args.per_minute,
        "fresh": args.fresh,
        "files": _uploaded(client, args.docs) if args.docs else None,
    }


def _follow(client: Client, started: Sequence[dict[str, Any]], args: Namespace) -> int:
    """Waits for the runs, prints their figures, and gives the exit code."""
    ids = [each["id"] for each in started]
    try:
        _wait_for(client, [_route(run_id) for run_id in ids])
    except KeyboardInterrupt:
        for run_id in reversed(ids):
            if client.post(f"{_route(run_id)}/stop")["status"] == "interrupted":
                output.remark(f"To go on: rag eval resume {run_id[: printing.SHORT_ID]}")
        raise
    comparison = _print_comparison(client, args, ids)
    complaints = []
    for each in comparison.runs:
        if each.errors:
            results = client.get(f"{_route(each.id)}/results")["results"]
            first = next(result["error"]["message"] for result in results if result["error"])
            output.remark(f"warning: {each.label}: {count(each.errors, 'error')}. The first: {first}")
        complaints += [f"rag: {each.label}: {complaint}" for complaint in _complaints(each, args.fail_under)]
    for complaint in complaints:
        output.remark(complaint)
    return 1 if complaints else 0


def _complaints(ended: Run, thresholds: Sequence[tuple[str, float]]) -> Iterator[str]:
    again = f"To go on: rag eval resume {ended.id[: printing.SHORT_ID]}"
    if ended.status != "done":
        yield f"{ended.error} {again if ended.status == 'interrupted' else ''}"
        return
    # A figure that leaves questions out must not pass a gate.
    if ended.errors == ended.questions or (ended.errors and thresholds):
        yield f"{count(ended.errors, 'question')} ended in an error. {again}"
    for name, least in thresholds:
        figure = ended.figure(name)
        if figure.value is None:
            yield f"No question gives a value for {name}."
        elif figure.value < least:
            yield f"{name} is {figure.value:.3f}, which is under {least:g}."


def _wait_for(client: Client, paths: Sequence[str]) -> None:
    """Follows the runs or drafts at these routes to their ends."""
    told = time.monotonic()
    with watching_models(client) as bars:
        for path in paths:
            while (now := client.get(path))["status"] in UNFINISHED:
                label = ": ".join(filter(None, [now.get("label"), now["activity"] or "Waiting"]))
                done, wanted = ("drafted", "count") if "drafted" in now else ("finished", "questions")
                bars.show("job", {path: Bar(label, now[done] / now[wanted])})
                if not bars.visible and time.monotonic() - told > REMARK_SECONDS:
                    told = time.monotonic()
                    output.remark(label)
                # A run's figures take time to work out, which would show in its own timings.
                time.sleep(POLL_SECONDS + min(now.get("finished", 0) / 20, 3))


def _models(client: Client, args: Namespace) -> list[tuple[str | None, str | None]]:
    given = args.provider or [(None, None)]
    open_ones = [provider for provider, model in given if model is None and provider != QUOTES]
    if args.model and len(open_ones) != 1:
        raise InvalidInput(
            "--model needs exactly one provider to belong to. Write --provider P:MODEL instead."
        )
    return [
        client.provider_and_model(provider, each)
        for provider, model in given
        for each in (args.model if args.model and model is None and provider != QUOTES else [model])
    ]


def _marked(client: Client, collection: str | None) -> list[Any]:
    if not (marked := client.get("/rag/eval/questions/marked", collection=collection)["questions"]):
        raise InvalidInput("No answer in this collection's conversations is marked right or corrected.")
    return list(marked)


def _uploaded(client: Client, folder: str) -> dict[str, str]:
    ids = {}
    for name, path in find_files([folder]).items():
        with path.open("rb") as stream:
            ids[name] = client.post("/rag/eval/files", files={"file": ("file", stream)})["id"]
    return ids


def list_runs(client: Client, args: Namespace) -> None:
    listing = client.get("/rag/eval/runs")
    empty = "There are no runs yet. Start one with `rag eval run QUESTIONS.jsonl`."
    _list(args, listing, printing.run_rows(listing["runs"]), empty)


def show(client: Client, args: Namespace) -> None:
    run, results = client.get(_route(args.run)), client.get(f"{_route(args.run)}/results")["results"]
    opened = None
    if args.question:
        position = next((each["position"] for each in results if each["id"] == args.question), None)
        if position is None:
            raise NotFound(f"This run has no question with the id “{args.question}”.")
        opened = client.get(f"{_route(args.run)}/results/{position}")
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
        printing.misses([CaseResult.model_validate(result) for result in results])


def compare(client: Client, args: Namespace) -> None:
    ids = args.runs or [run["id"] for run in reversed(client.get("/rag/eval/runs")["runs"][:2])]
    if not ids:
        raise NotFound("There are no runs to compare.")
    _print_comparison(client, args, ids)


def _print_comparison(client: Client, args: Namespace, ids: list[str]) -> Comparison:
    compared = client.get("/rag/eval/comparison", run=ids)
    comparison = Comparison.model_validate(compared)
    if args.json:
        output.result_json(compared)
    else:
        printing.comparison(comparison)
    return comparison


def export(client: Client, args: Namespace) -> None:
    data = client.download("/rag/eval/export", run=args.runs, format=args.output.rpartition(".")[2].lower())
    Path(args.output).expanduser().write_bytes(data)
    output.either(args.json, {"file": args.output}, f"Wrote {args.output}.")


def delete(client: Client, args: Namespace) -> None:
    output.either(args.json, client.delete(_route(args.run)), f"Deleted the run {args.run}.")


def prices(client: Client, args: Namespace) -> None:
    added = [_price(*args.set)] if args.set else []
    gone = [args.remove, *((price.provider, price.model) for price in added)]
    listing = client.get("/rag/eval/prices")
    if args.remove and args.remove not in [(each["provider"], each["model"]) for each in listing["prices"]]:
        raise NotFound("That model has no price.")
    if added or args.remove:
        kept = [each for each in listing["prices"] if (each["provider"], each["model"]) not in gone]
        listing = client.put("/rag/eval/prices", {"prices": kept + [price.model_dump() for price in added]})
    rows = [
        [f"{p['provider']}:{p['model']}", f"{p['input']:g}", f"{p['output']:g}"] for p in listing["prices"]
    ]
    empty = "There are no prices yet. Add one with `rag eval prices --set P:MODEL INPUT OUTPUT`."
    _list(args, listing, [["Model", "$ a million in", "$ a million out"], *rows], empty)


def _list(args: Namespace, listing: dict[str, Any], rows: list[list[str]], empty: str) -> None:
    """The first row names the columns."""
    if args.json:
        output.result_json(listing)
    elif rows[1:]:
        output.table(rows)
    else:
        output.remark(empty)


def _price(name: str, input: str, output: str) -> Price:
    provider, _, model = name.partition(":")
    try:
        return Price(provider=provider.lower(), model=model, input=float(input), output=float(output))
    except ValueError:
        raise InvalidInput("A price is a number of dollars, 0 or more, such as 0.15.") from None


def decide(client: Client, args: Namespace) -> None:
    if args.action == "promote" and (warning := client.get(f"{_route(args.run)}/promote")["everyones"]):
        output.remark(warning)
        if sys.stdin.isatty() and not args.yes:
            output.remark("Go on? [y/N]")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise InvalidInput("Nothing was changed.")
    if args.action == "rollback":
        path, body = "/rag/eval/rollback", {"why": args.why, "decision_id": args.decision}
    else:
        path, body = f"{_route(args.run)}/{args.action}", {"why": args.why}
    made = client.post(path, json=body, repeatable=False)
    lines = [f"{printing.DECIDED[made['action']]}: {made['label']}.", *made["notices"]]
    output.either(args.json, made, "\n".join(lines))


def log(client: Client, args: Namespace) -> None:
    listing = client.get("/rag/eval/decisions")
    empty = "Nothing has been promoted or rejected yet."
    _list(args, listing, printing.decision_rows(listing["decisions"]), empty)


def save(client: Client, args: Namespace) -> None:
    kept = client.post("/rag/eval/saved", json=_plan(client, args, args.name) | {"on_change": args.on_change})
    output.either(args.json, kept, f"Saved {_line(Saved.model_validate(kept))}")


def saved(client: Client, args: Namespace) -> None:
    listing = client.get("/rag/eval/saved")
    lines = [_line(Saved.model_validate(each)) for each in listing["saved"]]
    output.either(args.json, listing, "\n".join(lines) or "There are no saved evaluations.")


def rerun(client: Client, args: Namespace) -> int:
    started = client.post(f"{_saved_route(args.name)}/run{'?fresh=true' * args.fresh}", repeatable=False)[
        "runs"
    ]
    code = _follow(client, started, args)
    for each in client.get("/rag/eval/saved")["saved"]:
        if each["id"] == started[0]["saved_id"] and each["problem"]:
            output.remark(f"warning: {each['problem']}")
    return code


def webhook(client: Client, args: Namespace) -> None:
    """The address is no argument, because the shell's history and the list of processes would show it."""
    address = None
    if not args.remove:
        address = getpass.getpass("The webhook's address: ") if sys.stdin.isatty() else sys.stdin.readline()
    kept = client.put(f"{_saved_route(args.name)}/webhook", {"address": address})
    output.either(args.json, kept, _line(Saved.model_validate(kept)))


def forget(client: Client, args: Namespace) -> None:
    output.either(args.json, client.delete(_saved_route(args.name)), f"Deleted “{args.name}”. Its runs stay.")


def _saved_route(name: str) -> str:
    return f"/rag/eval/saved/{quote(name, safe='')}"


def _line(kept: Saved) -> str:
    parts = [f"“{kept.name}”: {count(kept.questions, 'question')} on “{kept.collection}”"]
    parts += ["runs when that changes"] * kept.on_change
    parts += [f"posts to {kept.webhook}"] * bool(kept.webhook)
    return f"{', '.join(parts)}. {kept.problem or ''}".strip()


ACTIONS: dict[str, Callable[[Client, Namespace], int | None]] = {
    **{each.__name__: each for each in (run, resume, repeat, make, show, compare, export, delete, prices)},
    **{each.__name__: each for each in (log, save, saved, rerun, webhook, forget)},
    "list": list_runs,
    **dict.fromkeys(("promote", "reject", "rollback"), decide),
}
