"""`rag eval promote`, `reject`, `rollback` and `log`."""

from argparse import Namespace
from typing import Any

from rag.evaluation.shapes import Decision
from rag.settings import Settings
from ui.cli import output
from ui.cli.client import Client
from ui.cli.evaluation import printing
from ui.cli.evaluation.running import route

DONE = {"approved": "Promoted", "rejected": "Rejected", "rolled_back": "Rolled back"}


def decide(settings: Settings, args: Namespace) -> int:
    return _send(settings, args, f"{route(args.run)}/{args.action}", {"why": args.why})


def rollback(settings: Settings, args: Namespace) -> int:
    return _send(settings, args, "/rag/eval/rollback", {"why": args.why, "decision_id": args.decision})


def log(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        listing = client.get("/rag/eval/decisions")
    if args.json:
        output.result_json(listing)
    elif not listing["decisions"]:
        output.remark("Nothing has been promoted or rejected yet.")
    else:
        rows = (_row(Decision.model_validate(each)) for each in listing["decisions"])
        printing.table([["", "When", "Who", "Decision", "Run", "Configuration", "Why"], *rows])
    return 0


def _send(settings: Settings, args: Namespace, path: str, body: dict[str, Any]) -> int:
    with Client(settings) as client:
        made = client.post(path, json=body, repeatable=False)
    output.either(args.json, made, "\n".join([f"{DONE[made['action']]}: {made['label']}.", *made["notices"]]))
    return 0


def _row(decision: Decision) -> list[str]:
    return [
        str(decision.id),
        f"{decision.when.astimezone():%Y-%m-%d %H:%M}",
        decision.who,
        DONE[decision.action] + " (undone)" * decision.undone,
        decision.run_id[: printing.SHORT_ID],
        decision.label,
        decision.why,
    ]
