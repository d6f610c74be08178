"""`rag eval save`, `saved`, `rerun`, `webhook` and `forget`."""

import getpass
import sys
from argparse import Namespace
from urllib.parse import quote

from rag.evaluation.shapes import Saved
from rag.settings import Settings
from rag.text.wording import count
from ui.cli import output
from ui.cli.client import Client
from ui.cli.evaluation.running import follow, plan


def save(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        kept = client.post(
            "/rag/eval/saved", json=plan(client, args, args.name) | {"on_change": args.on_change}
        )
    output.either(args.json, kept, f"Saved {_line(Saved.model_validate(kept))}")
    return 0


def saved(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        listing = client.get("/rag/eval/saved")
    lines = [_line(Saved.model_validate(each)) for each in listing["saved"]]
    output.either(args.json, listing, "\n".join(lines) or "There are no saved evaluations.")
    return 0


def rerun(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        started = client.post(f"{_route(args.name)}/run", repeatable=False)["runs"]
        code = follow(client, started, args)
        for each in client.get("/rag/eval/saved")["saved"]:
            if each["id"] == started[0]["saved_id"] and each["problem"]:
                output.remark(f"warning: {each['problem']}")
    return code


def webhook(settings: Settings, args: Namespace) -> int:
    """The address is no argument, because the shell's history and the list of processes would show it."""
    address = None
    if not args.remove:
        address = getpass.getpass("The webhook's address: ") if sys.stdin.isatty() else sys.stdin.readline()
    with Client(settings) as client:
        kept = client.put(f"{_route(args.name)}/webhook", {"address": address})
    output.either(args.json, kept, _line(Saved.model_validate(kept)))
    return 0


def forget(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        output.either(args.json, client.delete(_route(args.name)), f"Deleted “{args.name}”. Its runs stay.")
    return 0


def _route(name: str) -> str:
    return f"/rag/eval/saved/{quote(name, safe='')}"


def _line(kept: Saved) -> str:
    parts = [f"“{kept.name}”: {count(kept.questions, 'question')} on “{kept.collection}”"]
    parts += ["runs when that changes"] * kept.on_change
    parts += [f"posts to {kept.webhook}"] * bool(kept.webhook)
    return f"{', '.join(parts)}. {kept.problem or ''}".strip()
