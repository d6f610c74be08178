"""The `rag` command. It exits with 0 on success, 1 on a failure, and 2 on a usage error."""

from argparse import Namespace
from importlib import import_module

from rag.errors import FootnoteError, Unavailable
from storage.errors import StorageError
from ui.cli import output
from ui.cli.arguments import build_parser
from ui.cli.interrupts import INTERRUPTED, bounded_interrupt


def main(argv: list[str] | None = None) -> int:
    output.tolerate_any_text()
    try:
        args = build_parser().parse_args(argv)
    except SystemExit as ending:  # argparse has printed the help, or the fault
        return int(ending.code or 0)
    try:
        with bounded_interrupt():
            from rag.settings import Settings

            command = getattr(import_module(f"ui.cli.{args.module}"), args.function)
            return int(command(Settings.from_env(), args))
    except KeyboardInterrupt:
        output.remark("rag: Interrupted.")
        return INTERRUPTED
    except FootnoteError as error:
        return _fail(args, error.type, error.message)
    except (StorageError, OSError) as error:
        return _fail(args, Unavailable.type, str(error))


def _fail(args: Namespace, kind: str, message: str) -> int:
    if args.json:
        output.result_json({"error": {"type": kind, "message": message}})
    output.remark(f"rag: {message}")
    return 1
