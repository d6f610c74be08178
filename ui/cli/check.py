"""`rag check`."""

import sys
import time
from argparse import Namespace
from collections.abc import Iterable
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from rag.characters import storable
from rag.errors import FootnoteError, InvalidInput, Unavailable
from rag.grounding.tally import NO_STATEMENT, tally
from rag.settings import Settings
from rag.types import Checked
from ui.cli import output
from ui.cli.client import Client
from ui.cli.progress import Bar, Bars, watching_models
from ui.cli.questions import filters, print_verdicts

FOUND_WRONG = 1
LINE_EVERY_SECONDS = 5.0  # of progress, where no bar can be drawn


def check(settings: Settings, args: Namespace) -> int:
    name, stream = _opened(args.file)
    with stream, Client(settings) as client, watching_models(client) as bars:
        bars.show("check", {"check": Bar(f"Reading {name}", None)})
        asked = client.post("/rag/check/read", files={"file": (name, stream)}) | filters(args)
        asked |= {"question": args.question, "documents": args.documents}
        asked["collection"] = client.collection(args.collection)
        with closing(client.events("/rag/check/stream", asked)) as events:
            checked = _follow(events, bars)
    if args.json:
        output.result_json(checked.model_dump(mode="json"))
    else:
        print_verdicts(checked.text, checked.sentences, checked.sources, lead="")
    if checked.notice:
        output.remark(checked.notice)
    counted = tally(checked.sentences, checked.text)
    if counted is None or not counted.checked:
        output.remark(f"rag: {'Nothing could be checked.' if counted else NO_STATEMENT}")
        return int(args.failure_code)
    passing = ["supported"] if args.strict else ["supported", "unsupported", "unchecked"]
    return 0 if counted.verdict in passing else FOUND_WRONG


def _opened(given: str) -> tuple[str, IO[bytes]]:
    if given == "-":
        return "standard input", BytesIO(sys.stdin.buffer.read())
    try:
        file = Path(given).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InvalidInput(f"“{given}” cannot be opened: {error.strerror}.") from None
    if file.seekable():
        return storable(Path(given).name), file
    with file:  # a pipe, whose length the request could not declare
        return storable(Path(given).name), BytesIO(file.read())


def _follow(events: Iterable[tuple[str, Any]], bars: Bars) -> Checked:
    next_line = 0.0
    for name, data in events:
        if name == "done":
            return Checked.model_validate(data)
        if name == "error":
            raise FootnoteError(data["error"]["message"], type=data["error"]["type"])
        label = f"Checked {data['done']:,} of {data['total']:,}"
        bars.show("check", {"check": Bar(label, data["done"] / data["total"])})
        if not bars.visible and (time.monotonic() > next_line or data["done"] == data["total"]):
            next_line = time.monotonic() + LINE_EVERY_SECONDS
            output.remark(label)
    raise Unavailable("Footnote stopped before the check was finished.")
