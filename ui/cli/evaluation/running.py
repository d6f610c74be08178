"""`rag eval run`, `resume` and `make`."""

import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote

from rag.errors import InvalidInput
from rag.evaluation.shapes import Case, Comparison, Run
from rag.library.files import find_files
from rag.settings import Settings
from rag.text.wording import count
from rag.vendors import QUOTES
from ui.cli import output
from ui.cli.client import Client
from ui.cli.evaluation import printing
from ui.cli.progress import Bar, watching_models

POLL_SECONDS = 0.25
REMARK_SECONDS = 15  # between lines of progress, where there is no terminal for bars
TRIED = ("mode", "passages", "chunk_strategy", "chunk_size", "chunk_overlap", "embedding_model")


def run(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        name = args.name or (Path(args.questions).stem if args.questions else "Marked answers")
        planned = plan(client, args, name)
        return follow(client, client.post("/rag/eval/runs", json=planned, repeatable=False)["runs"], args)


def resume(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        return follow(client, [client.post(f"{route(args.run)}/resume")], args)


def make(settings: Settings, args: Namespace) -> int:
    if args.output and (Path(args.output).exists() or not Path(args.output).parent.is_dir()):
        raise InvalidInput(f"{args.output} exists already, or its folder does not. Name a new file.")
    with Client(settings) as client:
        collection = client.collection(args.collection)
        if args.marked:
            made = _marked(client, collection)
        else:
            provider, model = client.provider_and_model(*(args.provider or ()))
            output.remark(f"Drafting {count(args.count, 'question')}, with a call to the model for each.")
            wanted = {"collection": collection, "count": args.count, "provider": provider, "model": model}
            made = client.post("/rag/eval/questions/draft", json=wanted)["questions"]
    lines = "\n".join(Case.model_validate(case).model_dump_json(exclude_defaults=True) for case in made)
    if args.output:
        Path(args.output).write_text(lines + "\n", "utf-8")
    if args.json:
        output.result_json({"questions": made})
    elif not args.output:
        output.result(lines)
    advice = "" if args.marked else " They are model-labelled: read them before you rely on them."
    output.remark(f"Made {count(len(made), 'question')}.{advice}")
    return 0


def route(run_id: str) -> str:
    return f"/rag/eval/runs/{quote(run_id, safe='')}"


def plan(client: Client, args: Namespace, name: str) -> dict[str, Any]:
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


def follow(client: Client, started: Sequence[dict[str, Any]], args: Namespace) -> int:
    """Waits for the runs, prints their figures, and gives the exit code."""
    ids = [each["id"] for each in started]
    try:
        _wait_for(client, ids)
    except KeyboardInterrupt:
        for run_id in reversed(ids):
            if client.post(f"{route(run_id)}/stop")["status"] == "interrupted":
                output.remark(f"To go on: rag eval resume {run_id[: printing.SHORT_ID]}")
        raise
    compared = client.get("/rag/eval/comparison", run=ids)
    comparison = Comparison.model_validate(compared)
    if args.json:
        output.result_json(compared)
    else:
        printing.comparison(comparison)
    complaints = []
    for each in comparison.runs:
        if each.errors:
            results = client.get(f"{route(each.id)}/results")["results"]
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


def _wait_for(client: Client, ids: Sequence[str]) -> None:
    told = time.monotonic()
    with watching_models(client) as bars:
        for run_id in ids:
            while (now := Run.model_validate(client.get(route(run_id)))).status in ("queued", "running"):
                label = f"{now.label}: {now.activity or 'Waiting'}"
                bars.show("run", {run_id: Bar(label, now.finished / now.questions)})
                if not bars.visible and time.monotonic() - told > REMARK_SECONDS:
                    told = time.monotonic()
                    output.remark(label)
                # The figures take time to work out, which would show in the run's own timings.
                time.sleep(POLL_SECONDS + min(now.finished / 20, 3))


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
