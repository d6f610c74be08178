"""The `rag` command. It exits with 0 on success, 1 on a failure (`check`: 3), and 2 on a usage error."""

import logging
import os
import signal
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

from rag.errors import FootnoteError, InvalidInput, Unavailable
from rag.ops.logs import private_log
from storage.errors import StorageError
from ui.cli import output
from ui.cli.arguments import build_parser

if TYPE_CHECKING:
    from rag.settings import Settings

LASTING = ("serve", "worker")
ON_THE_SERVER = ("backup", "restore")
INTERRUPTED = 130  # as a shell reports Ctrl-C
GRACE_SECONDS = 4.0


def main(argv: list[str] | None = None) -> int:
    # NumPy's products are small here, and after each its threads would spin on the models' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    output.tolerate_any_text()
    try:
        args = build_parser().parse_args(argv)
    except SystemExit as ending:  # argparse has printed the help, or the fault
        return int(ending.code or 0)
    try:
        with _bounded_interrupt():
            from rag.settings import Settings

            settings = Settings.from_env()
            with private_log(settings.log_format, lasting=args.command in LASTING):
                return _run(settings, args)
    except KeyboardInterrupt:
        output.remark("rag: Interrupted.")
        return INTERRUPTED
    except FootnoteError as error:
        return _fail(args, error.type, error.message)
    except (StorageError, OSError) as error:
        return _fail(args, Unavailable.type, str(error))


def _run(settings: "Settings", args: Namespace) -> int:
    if settings.url and args.command in ON_THE_SERVER:
        raise InvalidInput(f"`rag {args.command}` needs the data folder. Run it there, without RAG_URL.")
    try:
        return int(getattr(import_module(f"ui.cli.{args.module}"), args.function)(settings, args))
    except (FootnoteError, StorageError, OSError):
        raise
    except Exception as error:  # Python's own report would print its message, which may quote anything
        from rag.events import to_failure

        failure = to_failure(error)
        return _fail(args, failure.type, failure.message)


def _fail(args: Namespace, kind: str, message: str) -> int:
    if args.json:
        output.result_json({"error": {"type": kind, "message": message}})
    output.remark(f"rag: {message}")
    return int(args.failure_code)


@contextmanager
def _bounded_interrupt() -> Iterator[None]:
    """Ctrl-C ends a command soon, even while a thread downloads a model. The stores survive a sudden end."""

    def interrupt(*_signal: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second one ends it at once
        deadline = threading.Timer(GRACE_SECONDS, os._exit, [INTERRUPTED])
        deadline.daemon = True
        deadline.start()
        raise KeyboardInterrupt

    logging.getLogger("uvicorn.error").addFilter(_is_news)
    # A background job is meant to ignore it, and only the main thread may set a handler.
    ours = threading.current_thread() is threading.main_thread()
    if ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_news(record: logging.LogRecord) -> bool:
    """uvicorn logs each request that it cancels while stopping as an error, with a traceback."""
    cancelled = record.exc_info and not isinstance(record.exc_info[1], Exception | None)
    return not cancelled and "graceful shutdown exceeded" not in str(record.msg)
