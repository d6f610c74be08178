"""The log, as JSON lines or as text. It holds nothing of the user's.

An exception or a library may quote a document, a question or a key, and no pattern finds those. So only
what is known to be harmless is written: a message that stands in the source code, Footnote's own numbers,
what is marked `Public`, and the types and places of exceptions.
"""

import inspect
import io
import json
import logging
import os
import re
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any, TextIO

from rag.characters import Public

log = logging.getLogger(__name__)

OURS = ("rag", "storage", "ui")
HIDDEN = "[hidden]"
WITHHELD = "A message was withheld, since it may quote private text."
PASSWORD_IN_URL = re.compile(r"(?<=://)[^/\s]*@")


@contextmanager
def private_log(form: str, *, lasting: bool) -> Iterator[None]:
    """Takes over the process's logging. `form` is LOG_FORMAT.

    A `lasting` process also logs its routine work, and keeps libraries from printing to standard error.
    """
    handler = _Handler(sys.stderr, as_json=form == "json" or (form == "auto" and not sys.stderr.isatty()))
    with ExitStack() as undo:

        def replace(owner: object, name: str, value: object) -> None:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)

        logging.root.addHandler(handler)
        undo.callback(logging.root.removeHandler, handler)
        replace(warnings, "showwarning", _log_warning)
        replace(threading, "excepthook", _log_uncaught)
        replace(sys, "unraisablehook", _log_uncaught)
        if lasting:
            replace(sys, "stderr", _Printed(sys.stderr))
            for logger in map(logging.getLogger, OURS):
                undo.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.INFO)
        yield


class _Handler(logging.StreamHandler):
    def __init__(self, stream: TextIO, as_json: bool) -> None:
        super().__init__(stream)
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        return json.dumps(entry) if self._as_json else _readable(entry)

    def handleError(self, record: logging.LogRecord) -> None:
        """Logging's own would print the record's arguments. The usual cause is a closed pipe."""


def _entry(record: logging.LogRecord) -> dict[str, Any]:
    ours = _is_ours(record.name)
    fields: dict[str, object] = {}
    if isinstance(record.args, Mapping) and "%(" in str(record.msg):
        fields = {name: _shown(value, ours) for name, value in record.args.items()}
    message = WITHHELD
    if _stands_in_source(record):
        message = str(record.msg)
        given = record.args if isinstance(record.args, tuple) else (record.args,)
        with suppress(TypeError, ValueError, KeyError):  # a hidden value does not fit `%d`
            message %= fields or tuple(_shown(value, ours) for value in given)
    entry: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "at": _place(record.pathname, record.lineno),
        "message": message.strip(),
    }
    if ours and fields:
        entry["fields"] = fields
    if record.exc_info and record.exc_info[1]:
        entry["errors"] = [_described(error) for error in _with_causes(record.exc_info[1])]
    return entry


def _readable(entry: Mapping[str, Any]) -> str:
    clock = datetime.fromisoformat(entry["time"]).astimezone().strftime("%H:%M:%S")
    where = "" if _is_ours(entry["logger"]) and entry["message"] != WITHHELD else f" ({entry['at']})"
    lines = [f"{clock} {entry['level']:<7} {entry['message']}{where}"]
    for number, error in enumerate(entry.get("errors", [])):
        lines.append(f"  {'from ' if number else ''}{error['type']}")
        lines += (f"    {frame}" for frame in error["stack"])
    return "\n".join(lines)


def _stands_in_source(record: logging.LogRecord) -> bool:
    """Whether the message is a constant of the function that logged it, and so was not put together."""
    frame = inspect.currentframe()
    while frame and (frame.f_code.co_filename, frame.f_lineno) != (record.pathname, record.lineno):
        frame = frame.f_back
    return frame is not None and any(constant is record.msg for constant in frame.f_code.co_consts)


def _shown(value: object, ours: bool) -> object:
    if isinstance(value, BaseException):
        return _kind(value)
    if isinstance(value, Public):
        return PASSWORD_IN_URL.sub("", value)
    # A library's number may be a cell of a sheet.
    return value if ours and isinstance(value, int | float | None) else HIDDEN


def _with_causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for each in found:
        members = each.exceptions if isinstance(each, BaseExceptionGroup) else ()
        for cause in (*members, each.__cause__ or each.__context__):
            if cause is not None and not any(cause is seen for seen in found):
                found.append(cause)
    return found


def _described(error: BaseException) -> dict[str, Any]:
    codes = ((frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__))
    stack = [f"{_place(code.co_filename, line)} {code.co_name}" for code, line in codes]
    return {"type": _kind(error), "stack": stack}


def _kind(error: BaseException) -> str:
    name = type(error).__name__
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{name} ({os.strerror(error.errno)})"
    return name


def _place(path: str, line: int) -> str:
    """Short of the home folder, which names the user."""
    return f"{'/'.join(PurePath(path).parts[-2:])}:{line}"


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] in OURS


def _log_warning(_message: object, category: type, filename: str, line: int, *_rest: object) -> None:
    log.warning("%s at %s", Public(category.__name__), Public(_place(filename, line)))


def _log_uncaught(report: Any) -> None:
    if not isinstance(report.exc_value, SystemExit):
        log.error("Nothing caught this failure", exc_info=report.exc_value)


class _Printed(io.TextIOBase):
    """In place of standard error, where Gradio prints tracebacks and some libraries have handlers."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._latest: tuple[str, int, int] | None = None

    def write(self, text: str) -> int:
        frame = inspect.currentframe()
        writer = frame.f_back.f_globals.get("__name__", "") if frame and frame.f_back else ""
        if _is_ours(writer):
            return self._stream.write(text)
        error = sys.exception()
        occasion = writer, id(error), int(time.monotonic())
        if text.strip() and occasion != self._latest:  # a traceback comes line by line
            self._latest = occasion
            log.warning("What %s printed was withheld.", Public(writer), exc_info=error)
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return False  # so that no library draws a progress bar here
