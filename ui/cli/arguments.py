"""The command line's grammar. It imports little, so that help and usage errors come at once."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from datetime import date

from rag.providers.vendors import QUOTES, VENDORS
from rag.version import __version__


def build_parser() -> ArgumentParser:
    """Each command is the function of its name in the module `ui.cli.<module>`."""
    parser = ArgumentParser(prog="rag", description="Footnote: cited answers from your own documents.")
    parser.add_argument("--version", action="version", version=f"footnote-rag {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(
        name: str, module: str, summary: str, *shared: Callable[[ArgumentParser], None]
    ) -> ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.set_defaults(module=module, json=False)
        for add_option in shared:
            add_option(added)
        return added

    serve = command("serve", "serve", "open the app and its HTTP API")
    serve.add_argument("--host", default="127.0.0.1", help="a loopback address (default: %(default)s)")
    serve.add_argument(
        "--port", type=_number(0, 65535), default=7860, help="0 takes any (default: %(default)s)"
    )
    serve.add_argument("--no-browser", action="store_true", help="do not open a browser")

    ingest = command("ingest", "documents", "add files and folders, and wait for them", _collection, _json)
    ingest.add_argument("paths", nargs="+", type=_path, metavar="PATH")

    asking = _collection, _doc, _filters, _json
    search = command("search", "questions", "find passages, with no language model", *asking)
    search.add_argument("query", type=_text, metavar="QUERY")
    search.add_argument("--size", type=_number(1, 100), metavar="N", help="how many passages")

    ask = command("ask", "questions", "answer a question, with sources", *asking)
    ask.add_argument("question", type=_text, metavar="QUESTION")
    ask.add_argument("--provider", type=str.lower, choices=[*VENDORS, QUOTES], help="default: LLM_PROVIDER")
    ask.add_argument("--model", type=_text, help="one of the provider's models")
    ask.add_argument("--conversation", type=_text, metavar="ID", help="follow up on an earlier answer")

    command("docs", "documents", "list a collection's documents", _collection, _json)
    remove = command("remove", "documents", "delete a document from the library", _collection, _json)
    remove.add_argument("name", type=_text, metavar="NAME", help="its name, as in `rag docs`, or its id")
    command("reindex", "documents", "redo the documents that failed or are out of date", _json)
    command("doctor", "doctor", "check the stores, models and providers", _json)
    return parser


def _collection(parser: ArgumentParser) -> None:
    parser.add_argument("--collection", "--index", type=_text, metavar="C", help="default: RAG_COLLECTION")


def _doc(parser: ArgumentParser) -> None:
    help = "only in this document; may be repeated"
    parser.add_argument("--doc", dest="documents", action="append", type=_text, metavar="NAME", help=help)


def _filters(parser: ArgumentParser) -> None:
    help = "only in files with this ending, such as pdf; may be repeated"
    parser.add_argument(
        "--type", dest="file_types", action="extend", type=_endings, metavar="ENDING", help=help
    )
    for option, side in (("from", "after"), ("to", "before")):
        help = f"only in files added on or {side} this day"
        parser.add_argument(f"--{option}", dest=f"added_{option}", type=_day, metavar="YYYY-MM-DD", help=help)


def _json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the HTTP API's JSON")


def _path(given: str) -> str:
    if not given:  # an unset shell variable, which would mean the working folder
        raise ArgumentTypeError("it is empty")
    return given


def _text(given: str) -> str:
    if not given.strip():
        raise ArgumentTypeError("it is empty")
    try:
        given.encode()
    except UnicodeEncodeError:
        raise ArgumentTypeError("it is not text in this terminal's encoding") from None
    return given


def _endings(given: str) -> list[str]:
    return [_text(ending) for ending in given.split(",")]


def _day(given: str) -> date:
    try:
        return date.fromisoformat(given)
    except ValueError:
        raise ArgumentTypeError(f"{given!r} is not a day such as 2025-03-31") from None


def _number(least: int, most: int) -> Callable[[str], int]:
    def parse(given: str) -> int:
        if not (given.isdecimal() and least <= int(given) <= most):
            raise ArgumentTypeError(f"{given!r} is not a number from {least} to {most}")
        return int(given)

    return parse
