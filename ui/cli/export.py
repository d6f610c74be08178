"""`rag export`."""

from argparse import Namespace
from pathlib import Path
from urllib.parse import quote

from rag.errors import NotFound
from rag.settings import Settings
from rag.text.wording import count
from ui.cli import output
from ui.cli.client import Client


def export(settings: Settings, args: Namespace) -> int:
    with Client(settings) as client:
        conversation, message = args.conversation or _latest(client), None
        if args.answer:
            answers = client.get(_route(conversation))["messages"][1::2]
            if args.answer > len(answers):
                raise NotFound(f"The conversation has only {count(len(answers), 'answer')}.")
            message = answers[args.answer - 1]["id"]
        write_word(client, args.output, conversation, message)
    output.either(args.json, {"file": args.output}, f"Wrote {args.output}.")
    return 0


def write_word(client: Client, file: str, conversation: str, message: str | None) -> None:
    route = _route(conversation) + (f"/messages/{message}" if message else "")
    Path(file).write_bytes(client.download(f"{route}/docx"))


def _route(conversation: str) -> str:
    return f"/rag/conversations/{quote(conversation, safe='')}"


def _latest(client: Client) -> str:
    if not (conversations := client.get("/rag/conversations")["conversations"]):
        raise NotFound("There is no conversation yet. `rag ask` starts one.")
    return str(conversations[0]["id"])
