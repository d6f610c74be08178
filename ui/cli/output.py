"""What the commands write. Results go to standard output, and all else to standard error."""

import errno
import io
import json
import os
import re
import sys
from collections.abc import Sequence
from typing import Any, TextIO

# A document could otherwise move the cursor, retitle the window or fill the clipboard.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202d\u202e]")


def harmless(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return harmless(" ".join(text.split()))


def tolerate_any_text() -> None:
    """A console's encoding may lack a document's characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def result(text: str = "") -> None:
    _write(sys.stdout, harmless(text))


def table(rows: Sequence[Sequence[str]]) -> None:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        result("  ".join(map(str.ljust, row, widths)).rstrip())


def result_json(value: Any) -> None:
    _write(sys.stdout, json.dumps(value, indent=2))  # ASCII, so it is valid in any encoding


def either(as_json: bool, value: Any, text: str) -> None:
    if as_json:
        result_json(value)
    else:
        result(text)


def remark(text: str) -> None:
    _write(sys.stderr, one_line(text))


def _write(stream: TextIO, text: str) -> None:
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # Windows reports a closed pipe as the latter
            raise
        # The reader has had enough, as `head` does. The work goes on, and the flush at exit must not fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
