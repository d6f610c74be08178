"""The `rag` command. It exits with 0 on success, 1 on a failure, and 2 on a usage error."""

from argparse import Namespace
from importlib import import_module
from typing import TYPE_CHECKING

from rag.errors import FootnoteError, InvalidInput, Unavailable
from rag.ops.logs import private_log
from storage.errors import StorageError
from ui.cli import output
from ui.cli.arguments import build_parser
from ui.cli.interrupts import INTERRUPTED, bounded_interrupt

if TYPE_CHECKING:
    from rag.settings import Settings

LASTING = ("serve", "worker")
ON_THE_SERVER = ("backup", "restore")


def main(argv: list[str] | None = None) -> int:
    output.tolerate_any_text()
    try:
        args = build_parser().parse_args(argv)
    except SystemExit as ending:  # argparse has printed the help, or the fault
        return int(ending.code or 0)
    try:
        with bounded_interrupt():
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
    return 1
